//! Shares of a whole.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::base::{Message, message};
use crate::panels::{Files, Item, Kind, Query, View};
use crate::rows::{Reduce, Shown, Style, reduce};
use crate::store;

const MOST_SLICES: usize = 8;
const SMALLEST_SHARE: f64 = 0.02;

/// The options of a `donut` panel.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Donut {
    /// From `limit`, which folds the rest into "other" and so keeps the shares true.
    #[serde(skip)]
    most_named: Option<usize>,
}

/// The slices and their sum.
#[derive(Serialize)]
pub struct Data {
    items: Vec<Slice>,
    sum: Shown,
    /// How many rows were left out, since they cannot be shares.
    negative: usize,
    /// How many rows the slice marked `other` stands for.
    folded: usize,
}

/// One share of the whole.
#[derive(Serialize)]
struct Slice {
    #[serde(flatten)]
    item: Item,
    share: f64,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    other: bool,
}

impl Kind for Donut {
    type Memory = ();
    type Data = Data;

    fn prepare(&mut self, query: &mut Query, _: &mut Files) -> Result<(), Message> {
        self.most_named = query.steps.limit.take().map(|limit| limit.0);
        query.check_amounts()
    }

    async fn draw(&self, (): &mut (), view: &mut View<'_>) -> store::Result<Data> {
        let (mut items, numberless): (Vec<_>, Vec<_>) =
            view.items(usize::MAX)?.into_iter().partition(|item| item.shown.value.is_number());
        if let Some(item) = numberless.first().filter(|_| view.query.steps.reduce.is_none()) {
            view.note_unreadable(numberless.len(), message!("{} has no number", item.label));
        }
        let size = |item: &Item| item.shown.value.as_f64().unwrap_or(0.0);
        let negative = items.extract_if(.., |item| size(item) < 0.0).count();
        let mut by_size: Vec<_> = items.iter().map(size).zip(0..).collect();
        by_size.sort_by(|a, b| b.0.total_cmp(&a.0));
        let whole: f64 = items.iter().map(size).sum();
        let share = |item: &Item| if whole > 0.0 { size(item) / whole } else { 0.0 };
        let sum = total(&items, view);
        let shares: Vec<_> = by_size.iter().map(|(_, index)| share(&items[*index])).collect();
        let count = kept(&shares, self.most_named);
        let mut named: Vec<usize> = by_size.iter().take(count).map(|(_, index)| *index).collect();
        // The smallest are folded whatever the order, and `sort` orders those that are left.
        if view.query.steps.sort.is_some() {
            named.sort_unstable();
        }
        let mut rest: Vec<_> = items.into_iter().map(Some).collect();
        let items: Vec<_> = named.into_iter().filter_map(|index| rest[index].take()).collect();
        let folded: Vec<_> = rest.into_iter().flatten().collect();
        let mut slices: Vec<_> = items
            .into_iter()
            .map(|item| Slice { share: share(&item), item, other: false })
            .collect();
        if !folded.is_empty() {
            let item = Item {
                label: "other".into(),
                stored_label: String::new(),
                row: None,
                shown: total(&folded, view),
            };
            slices.push(Slice { share: share(&item), item, other: true });
        }
        Ok(Data { items: slices, sum, negative, folded: folded.len() })
    }
}

/// The values have been scaled already, and a sum is not judged by its parts' limits.
fn total(items: &[Item], view: &View) -> Shown {
    let digits = |item: &Item| match item.shown.text.parse::<f64>() {
        Ok(number) if item.shown.value == number => Json::from(&item.shown.text[..]),
        _ => item.shown.value.to_string().into(),
    };
    let cells: Vec<_> = items.iter().map(digits).collect();
    let style = Style { scale: None, states: None, ..view.query.style.clone() };
    style.show(&reduce(Reduce::Sum, &Vec::from_iter(cells.iter().map(Some)), &style), view.decoder)
}

/// How many of the shares, largest first, get a slice of their own.
fn kept(shares: &[f64], limit: Option<usize>) -> usize {
    let large = shares.iter().filter(|share| **share >= SMALLEST_SHARE).count();
    let count = match large {
        // Folding one share would only hide its name, and folding them all would show nothing.
        _ if large + 1 == shares.len() || large == 0 => shares.len(),
        _ => large,
    };
    let most = if shares.len() > MOST_SLICES { MOST_SLICES - 1 } else { MOST_SLICES };
    count.min(most).min(limit.unwrap_or(usize::MAX))
}

#[cfg(test)]
mod tests {
    #[test]
    fn small_shares_are_folded() {
        for (shares, limit, kept) in [
            (&[][..], None, 0),
            (&[0.0, 0.0], None, 2),
            (&[0.99, 0.01], None, 2),
            (&[0.98, 0.01, 0.01], None, 1),
            (&[0.125; 8], None, 8),
            (&[0.1; 10], None, 7),
            (&[0.01; 100], None, 7),
            (&[0.5, 0.3, 0.2], Some(2), 2),
        ] {
            assert_eq!(super::kept(shares, limit), kept, "{shares:?}");
        }
    }
}
