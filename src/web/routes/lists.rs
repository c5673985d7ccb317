//! Featured lists.

use serde_json::value::{RawValue, to_raw_value};

use crate::lists::parse_items;
use crate::web::reply::{self, Problem, Reply};
use crate::web::request::Request;

const MAX_PAGE_SIZE: u64 = 1000;

pub async fn replace(request: Request) -> Reply {
    let name = request.name()?;
    request
        .web
        .lists
        .replace(&name, &parse_items(&request.body).map_err(Problem::bad_request)?)
        .await?;
    Ok(reply::empty(204))
}

pub async fn page(request: Request) -> Reply {
    let (store, paging) = (&request.web.store, request.paging(MAX_PAGE_SIZE)?);
    let (total, items) =
        store.list_page(&store.keys().list(&request.name()?), paging.first(), paging.size).await?;
    let as_json = |item: &Vec<u8>| -> Option<Box<RawValue>> {
        serde_json::from_slice(item).or_else(|_| to_raw_value(&String::from_utf8_lossy(item))).ok()
    };
    request.answer_large(paging.page(items.iter().filter_map(as_json).collect(), total))
}

pub async fn delete(request: Request) -> Reply {
    request.web.store.delete_list(&request.name()?).await?;
    Ok(reply::empty(204))
}
