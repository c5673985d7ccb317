//! Finds `:from` and `:to` in a query, and writes the times that take their place.

use std::ops::Range;

use jiff::{Timestamp, tz::TimeZone};

use super::Engine;
use crate::sources::pull::period::{End, Placeholder, is_in_word};

/// The `:from` and `:to` outside strings, quoted names, comments and `::` casts.
pub fn find(sql: &str, engine: Engine) -> Vec<Placeholder> {
    in_code(sql, engine).filter(|placeholder| placeholder.end != End::Last).collect()
}

/// It is never replaced: `< :to` does its job, and takes in a last fraction of a second too.
pub fn has_last(sql: &str, engine: Engine) -> bool {
    in_code(sql, engine).any(|placeholder| placeholder.end == End::Last)
}

fn in_code(sql: &str, engine: Engine) -> impl Iterator<Item = Placeholder> {
    tokens(sql, engine).filter_map(|token| Placeholder::at(sql, token.start))
}

/// An end that stands in a string or a quoted name, where it is not replaced.
pub fn in_quotes(sql: &str, engine: Engine) -> Option<End> {
    let is_comment = |token: &&str| token.starts_with(['-', '#', '/']);
    let mut code = tokens(sql, engine).map(|token| &sql[token]).filter(|token| !is_comment(token));
    code.find_map(|token| {
        let mut colons = token.match_indices(':').map(|(at, _)| at);
        colons.find_map(|at| {
            let is_apart = !token[..at].ends_with(|sign| is_in_word(sign) || sign == ':');
            Some(Placeholder::at(token, at).filter(|_| is_apart)?.end)
        })
    })
}

/// Where each token is, in bytes.
fn tokens(sql: &str, engine: Engine) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at;
        let rest = Some(&sql[at..]).filter(|rest| !rest.is_empty())?;
        at += match engine {
            Engine::MySql => mysql_token(rest),
            Engine::Postgres => postgres_token(rest),
        };
        Some(start..at)
    })
}

/// It has a type, or PostgreSQL would drop the time of day beside a `date` column. MySQL's is on
/// the wall's clock, as its session is.
pub fn literal(at: i64, zone: &TimeZone, engine: Engine) -> String {
    let time = Timestamp::from_millisecond(at).unwrap_or_default().to_zoned_datetime(zone.clone());
    match engine {
        Engine::MySql => time.strftime("(TIMESTAMP '%F %T')").to_string(),
        Engine::Postgres => time.strftime("(TIMESTAMPTZ '%F %T%:z')").to_string(),
    }
}

/// How many bytes the first token has.
fn mysql_token(sql: &str) -> usize {
    match sql.as_bytes() {
        [b'\'' | b'"', ..] => quoted(sql, true),
        [b'`', ..] => quoted(sql, false),
        [b'#', ..] | [b'-', b'-', ..=b' ', ..] => through(sql, 1, "\n"),
        [b'/', b'*', ..] => through(sql, 2, "*/"),
        _ => plain_token(sql),
    }
}

fn postgres_token(sql: &str) -> usize {
    match sql.as_bytes() {
        [b'\'' | b'"', ..] => quoted(sql, false),
        [b'e' | b'E', b'\'', ..] => 1 + quoted(&sql[1..], true),
        [b'-', b'-', ..] => sql.find(['\n', '\r']).unwrap_or(sql.len()),
        [b'/', b'*', ..] => nested_comment(sql),
        [b'$', ..] => match sql[1..].trim_start_matches(is_in_word).strip_prefix('$') {
            Some(rest) => {
                let tag = &sql[..sql.len() - rest.len()];
                through(sql, tag.len(), tag)
            }
            None => 1,
        },
        _ => plain_token(sql),
    }
}

/// A word, a cast's `::`, or one sign.
fn plain_token(sql: &str) -> usize {
    match sql.chars().next() {
        Some(first) if is_in_word(first) => {
            sql.find(|sign| !is_in_word(sign) && sign != '$').unwrap_or(sql.len())
        }
        _ if sql.starts_with("::") => 2,
        first => first.map_or(0, char::len_utf8),
    }
}

/// Up to and with the first `end` after `start`, or all of it.
fn through(sql: &str, start: usize, end: &str) -> usize {
    sql[start..].find(end).map_or(sql.len(), |at| start + at + end.len())
}

/// `sql` starts with its quotation mark, which stands for itself where it is doubled.
fn quoted(sql: &str, has_escapes: bool) -> usize {
    let bytes = sql.as_bytes();
    let mut at = 1;
    while at < bytes.len() {
        at += match bytes[at] {
            b'\\' if has_escapes => 2,
            mark if mark == bytes[0] && bytes.get(at + 1) == Some(&mark) => 2,
            mark if mark == bytes[0] => return at + 1,
            _ => 1,
        };
    }
    sql.len()
}

fn nested_comment(sql: &str) -> usize {
    let mut depth = 0;
    let mut at = 0;
    while at < sql.len() {
        let (step, length) = match &sql.as_bytes()[at..] {
            [b'/', b'*', ..] => (1, 2),
            [b'*', b'/', ..] => (-1, 2),
            _ => (0, 1),
        };
        depth += step;
        at += length;
        if depth == 0 {
            break;
        }
    }
    at
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sources::pull::period::fill;

    #[test]
    fn only_a_placeholder_in_the_code_is_replaced() {
        let both = [Engine::MySql, Engine::Postgres];
        for (engines, sql, expected) in [
            (&both[..], "at>=:from AND 时间<:to", "at>=1 AND 时间<2"),
            (&both, ":total, :to_day, a::to, :from::date", ":total, :to_day, a::to, 1::date"),
            (&both, "':to''s :to', \":to\", :to", "':to''s :to', \":to\", 2"),
            (&both, "-- it's :to\n:to /* :to ' */ :to", "-- it's :to\n2 /* :to ' */ 2"),
            (&both, "':to", "':to"),
            (&both, "a[1:last] :to", "a[1:last] 2"),
            (&both[..1], r"'\' :to' `:to` :to # :to", r"'\' :to' `:to` 2 # :to"),
            (&both[..1], "1--:to", "1--2"),
            (&both[1..], r"'\' :to E'\' :to' date'\' :to", r"'\' 2 E'\' :to' date'\' 2"),
            (&both[1..], "$$ :to $$ $a$ $$ :to $a$ a$b$ :to", "$$ :to $$ $a$ $$ :to $a$ a$b$ 2"),
            (&both[1..], "/* /* */ :to */ a #> :to", "/* /* */ :to */ a #> 2"),
        ] {
            for engine in engines {
                assert_eq!(fill(sql, &find(sql, *engine), &(1..2), |at| at.to_string()), expected);
            }
        }
    }

    #[test]
    fn an_end_in_quotes_is_found() {
        for (sql, expected) in [
            ("at >= ':from'", Some(End::From)),
            ("at >= :from AND at < \":to 23:59\"", Some(End::To)),
            ("at < :to -- ':to'\n /* :from */", None),
            ("'mail:to', ':total', 'a::to', a::to", None),
        ] {
            for engine in [Engine::MySql, Engine::Postgres] {
                assert_eq!(in_quotes(sql, engine), expected, "{sql}");
            }
        }
    }

    #[test]
    fn any_text_is_read_to_its_end() {
        let mut random = fastrand::Rng::with_seed(29);
        let pieces =
            ["'", "\"", "`", "\\", "$", "e", "时", "：", "/*", "*/", "--", "#", "\n", ":", ":to"];
        for _ in 0..5000 {
            let sql = String::from_iter((0..8).map(|_| random.choice(pieces).unwrap()));
            for engine in [Engine::MySql, Engine::Postgres] {
                assert!(find(&sql, engine).iter().all(|found| &sql[found.place.clone()] == ":to"));
            }
        }
    }
}
