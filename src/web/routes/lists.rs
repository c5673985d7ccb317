//! The lists that keywall keeps for panels: reading, replacing and deleting them.

use serde_json::{Value as Json, value::RawValue};

use crate::base::budget::Share;
use crate::base::{Name, message, offload};
use crate::sources::lists::{MAX_ITEM_BYTES, MAX_LIST_BYTES, parse_items};
use crate::store::lists::Run;
use crate::store::{KeyType, STEP_BYTES, Store};
use crate::web::paging::{Page, PageWriter, Paging};
use crate::web::reply;
use crate::web::reply::{Problem, Reply};
use crate::web::request::Request;

/// How often a page is read before a list that keeps changing is given up on.
const ATTEMPTS: usize = 3;
const MAX_PAGE_SIZE: u64 = 1000;

routes! {
    /// A page of a list; for viewers only if it is `public`
    getList: GET "/api/v1/lists/{name}" ? page size, Read, page => 200: Page<Json>;
    /// Replace a list atomically
    replaceList: PUT "/api/v1/lists/{name}", Write, replace, Vec<Json>, MAX_LIST_BYTES => 204;
    /// Delete a list
    deleteList: DELETE "/api/v1/lists/{name}", Write, delete => 204;
}

async fn replace(mut request: Request) -> Reply {
    let name = request.name()?;
    request.share.grow(2 * request.body.len().min(STEP_BYTES))?;
    let items = parse_items(&request.body).await.map_err(Problem::bad_request)?;
    request.web.lists.replace(&name, &items).await?;
    Ok(reply::empty(204))
}

async fn page(mut request: Request) -> Reply {
    let name = request.name()?;
    let paging = request.paging(MAX_PAGE_SIZE)?;
    request.admit_unless_public(request.web.wall().public.lists.contains(&name))?;
    for _ in 0..ATTEMPTS {
        if let Some(json) = read_page(&request.web.store, &name, paging, &mut request.share).await?
        {
            return request.answer_large(json);
        }
    }
    Err(Problem::new(
        503,
        message!("the list keeps changing while this page is read; ask for a smaller one"),
    ))
}

/// Reads in steps, so that Redis never holds a large answer. `None` if the list changed meanwhile.
async fn read_page(
    store: &Store,
    name: &Name,
    paging: Paging,
    share: &mut Share,
) -> Result<Option<Vec<u8>>, Problem> {
    let bulk = store.key_size(&store.keys().list(name), KeyType::List).await?;
    let item_bytes = bulk.mean_item_bytes().max(MAX_ITEM_BYTES);
    let page_bytes = bulk.bytes.unwrap_or(usize::MAX).min(item_bytes * paging.size as usize);
    let is_one_step = page_bytes <= STEP_BYTES;
    let step = if is_one_step { paging.size } else { (STEP_BYTES / item_bytes).max(1) as u64 };
    let step_bytes = if is_one_step { page_bytes } else { STEP_BYTES.max(item_bytes) };
    let count = paging.size.min(bulk.length.saturating_sub(paging.first()));
    let expected = (bulk.mean_item_bytes() + 1) * count as usize;
    share.grow_to(expected + 2 * step_bytes)?;

    let mut page = PageWriter::expecting(expected);
    let mut version = None;
    let mut first = paging.first();
    let end = paging.first() + paging.size;
    loop {
        let turn = store.transfer_permit(step_bytes).await;
        let Run { version: current, items } =
            store.list(name).step(first, step.min(end - first)).await?;
        drop(turn);
        if *version.get_or_insert(current) != current {
            return Ok(None);
        }
        let add = |item: &Vec<u8>| match serde_json::from_slice::<&RawValue>(item) {
            Ok(json) => page.add(json),
            Err(_) => page.add(String::from_utf8_lossy(item)),
        };
        offload::in_turn(items.iter().map(Vec::len).sum(), || items.iter().for_each(add)).await;
        first += step;
        if first >= end.min(current.length) {
            return Ok(Some(page.finish(paging, current.length)));
        }
        share.grow_to(page.bytes() + 2 * step_bytes)?;
    }
}

async fn delete(request: Request) -> Reply {
    request.web.store.delete_list(&request.name()?).await?;
    Ok(reply::empty(204))
}
