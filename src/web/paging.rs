//! Lists that are answered a page at a time.

use schemars::JsonSchema;
use serde::Serialize;

use super::reply::Problem;
use super::request::Request;
use crate::base::message;

const DEFAULT_PAGE_SIZE: u64 = 10;
const MAX_PAGE: u64 = 1_000_000_000;

/// Which page is asked for, counted from 1, and how many items a page has.
#[derive(Clone, Copy)]
pub struct Paging {
    pub page: u64,
    pub size: u64,
}

impl Paging {
    /// The index of the page's first item.
    pub fn first(self) -> u64 {
        (self.page - 1) * self.size
    }
}

/// One page of a list, with the length of the whole list.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{T}Page")]
pub struct Page<T> {
    pub items: Vec<T>,
    pub total: u64,
    pub page: u64,
    pub size: u64,
}

/// A `Page` as JSON, with its items written as they are fetched.
pub struct PageWriter {
    json: Vec<u8>,
}

impl PageWriter {
    const START: &[u8] = br#"{"items":["#;

    pub fn expecting(bytes: usize) -> Self {
        let mut json = Vec::with_capacity(bytes + 256);
        json.extend(Self::START);
        Self { json }
    }

    pub fn bytes(&self) -> usize {
        self.json.len()
    }

    pub fn add(&mut self, item: impl Serialize) {
        if self.json.len() > Self::START.len() {
            self.json.push(b',');
        }
        serde_json::to_writer(&mut self.json, &item).expect("items have only string keys");
    }

    pub fn finish(mut self, Paging { page, size }: Paging, total: u64) -> Vec<u8> {
        self.json.extend(format!(r#"],"total":{total},"page":{page},"size":{size}}}"#).bytes());
        self.json
    }
}

impl Request {
    /// Reads `page` and `size` from the query.
    pub fn paging(&self, max_size: u64) -> Result<Paging, Problem> {
        let page = self.positive_number("page", MAX_PAGE)?.unwrap_or(1);
        let size = self.positive_number("size", max_size)?.unwrap_or(DEFAULT_PAGE_SIZE);
        Ok(Paging { page, size })
    }

    fn positive_number(&self, name: &str, max: u64) -> Result<Option<u64>, Problem> {
        let Some(text) = self.query(name) else { return Ok(None) };
        match text.trim().parse() {
            Ok(number) if (1..=max).contains(&number) => Ok(Some(number)),
            _ => Err(Problem::bad_request(message!(
                "`{name}` must be a whole number from 1 to {max}",
                name,
                max
            ))),
        }
    }
}
