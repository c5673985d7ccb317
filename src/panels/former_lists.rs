//! The names of the lists in which earlier releases stored samples. A series that has no history
//! yet takes over what its list holds, so these names must never change.

use super::Query;
use super::view::trend_step_ms;
use crate::base::{Period, digest};
use crate::queues::watched::QueueKeys;
use crate::rows::Field;
use crate::sources::Source;

/// The list of a panel's value, or of the series with this `label`.
pub fn of_value(query: &Query, label: &str, window: Period) -> String {
    let Query { source, named_connection, rows_at, steps, style, .. } = query;
    let field = query.fields.first().map_or("", Field::name);
    let is_plain = named_connection.is_none() && !query.has_steps() && style.scale.is_none();
    let value = match source {
        Some(Source::Key(key)) if is_plain => format!("stat:{key}:{field}"),
        _ => {
            let steps = format!("{:?}", (rows_at, steps, style.scale));
            format!("rows:{:016x}", digest((source, named_connection, steps, field)))
        }
    };
    let group = if label.is_empty() { String::new() } else { format!(":{:016x}", digest(label)) };
    format!("{value}{group}:{}", trend_step_ms(window))
}

/// The list of a queue's ready jobs.
pub fn of_queue(queue: &QueueKeys, window: Period) -> String {
    let owner = if queue.is_ours { "queue" } else { "watch" };
    format!("{owner}:{}:{}", queue.name, trend_step_ms(window))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::Encoding;
    use crate::sources::Pattern;

    #[test]
    fn only_an_encoding_other_than_utf8_renames_a_history() {
        let pattern = Pattern::try_from("a:*".to_owned()).unwrap();
        assert_eq!(digest(&pattern), digest("a:*"));
        for source in [Source::Key("a".to_owned().into()), Source::Keys(pattern)] {
            let name =
                |source| of_value(&Query { source, ..Query::default() }, "", Period::secs(60));
            let encoded = |label: &str| {
                name(source.clone().encoded(Encoding::try_from(label.to_owned()).unwrap()))
            };
            assert_eq!(encoded("utf-8"), name(Some(source.clone())));
            assert_ne!(encoded("GBK"), encoded("utf-8"));
            assert_ne!(encoded("GBK"), encoded("Big5"));
        }
    }
}
