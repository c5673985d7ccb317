//! The most viewed pages as rows.

use futures_util::future::BoxFuture;
use serde_json::json;

use crate::sources::{Contents, Reader, Request, WallSettings, Want, Watch};
use crate::store::views::PageTotal;
use crate::store::{KeyType, Keys, Result};

/// As many as the ranking holds.
const RANKED_PAGES: usize = 1000;

/// `from = "pages"`: a row for each of the top pages.
pub struct RowReader;

impl Reader for RowReader {
    fn watches(&self, keys: &Keys, _: &WallSettings) -> Vec<Watch> {
        vec![Watch::ours(keys.views("total"), &[KeyType::String])]
    }

    fn read<'a>(&'a mut self, request: Request<'a>) -> BoxFuture<'a, Result<Contents>> {
        let Request { store, settings, .. } = request;
        Box::pin(async move {
            let pages = store.views().top(RANKED_PAGES).await?;
            let all_pages = store.length(&store.keys().views("pages"), KeyType::Hash).await?;
            let row = |PageTotal { id, total }: &PageTotal| {
                let name = settings.page_names.get(id).unwrap_or(id);
                json!({ "name": name, "id": id, "total": total, "@value": total })
            };
            let mut contents = request.answer_with(pages.iter().map(row).collect());
            let ranked = contents.length;
            if all_pages > ranked {
                contents.length = all_pages;
                for (want, part) in &mut contents.parts {
                    part.is_cut = match want {
                        Want::Length => false,
                        Want::First(count) | Want::Highest(count) => *count > ranked,
                        _ => true,
                    };
                }
            }
            Ok(contents)
        })
    }
}
