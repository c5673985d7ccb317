//! A `[panels.NAME]` table.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, de::IgnoredAny};
use toml::Spanned;

use super::mistake::Mistake;
use super::tables::{Result, Table};
use super::{DefaultConnections, idle};
use crate::base::{Encoding, Name, Period, Several, digest};
use crate::panels::{Files, KINDS, Panel, Parser, Query, Reads, Registered};
use crate::rows::{Catalog, Field, Steps, Style};
use crate::sources::{Own, Pattern, ReadAs, Source};
use crate::store::Key;

/// What panels may name beside their own settings.
pub struct Surroundings<'a> {
    pub files: &'a mut Files,
    pub connections: &'a BTreeSet<Name>,
    pub defaults: &'a DefaultConnections,
    pub catalog: &'a Catalog,
    /// What lies from here on in the text is the console's.
    pub console_from: usize,
}

/// What every panel takes.
#[derive(Deserialize, JsonSchema)]
pub struct Shared {
    title: Option<String>,
    empty: Option<String>,
    max_age: Option<Period>,
    #[schemars(extend("default" = true))]
    alarms: Option<bool>,
    #[schemars(extend("default" = false))]
    public: Option<bool>,
}

/// Where a panel's rows come from.
#[derive(Deserialize, JsonSchema)]
pub struct Origin {
    key: Option<Key>,
    keys: Option<Pattern>,
    list: Option<Name>,
    from: Option<Own>,
    #[schemars(with = "Option<String>", extend("format" = "metric"))]
    metric: Option<Spanned<String>>,
    #[schemars(with = "Option<Encoding>")]
    encoding: Option<Spanned<Encoding>>,
    #[schemars(with = "Option<ReadAs>")]
    read_as: Option<Spanned<ReadAs>>,
    rows: Option<Field>,
}

/// What a panel takes from each row.
#[derive(Deserialize, JsonSchema)]
pub struct Picks {
    field: Option<Several<Field>>,
    label: Option<Field>,
    names: Option<BTreeMap<String, String>>,
}

impl Surroundings<'_> {
    fn default_connection(&self, reads: Reads) -> Option<Name> {
        match reads {
            Reads::OwnData => None,
            Reads::ForeignKeys => self.defaults.of_keys.clone(),
            Reads::MainReadings => self.defaults.of_readings.clone(),
        }
    }

    pub fn files_for(&mut self, setting: &Range<usize>) -> &mut Files {
        self.files.takes_only_uploads = setting.start >= self.console_from;
        self.files
    }
}

pub fn parse(id: Name, mut table: Table, around: &mut Surroundings) -> Result<Panel> {
    let span = table.span.clone();
    let spans = table.spans();
    let Shared { title, empty, max_age, alarms, public } =
        table.take_together(&["title", "empty", "max_age", "alarms", "public"])?;
    // The console's own notes, for when the panel is changed back to a kind that it had.
    table.take::<IgnoredAny>("other_kinds")?;
    let Registered { name: kind, parser, .. } = *kind_of(&id, &mut table)?;
    if kind == "frame" && span.start >= around.console_from {
        return Err(Mistake::new(
            span,
            "a frame and its `url` can only be set in the settings file",
        ));
    }
    let raises_alarms = alarms.unwrap_or(true);
    let written = table.digest();
    let files_before = around.files.asked.len();
    let named_connection = match parser {
        Parser::Special(_, true) | Parser::Rows(_) => {
            connection(table.take("connection")?, around.connections)?
        }
        _ => None,
    };
    let mistake = |cause| Mistake::new(span.clone(), cause);
    let options = match parser {
        Parser::Special(parse, _) => table.rest(parse)?,
        Parser::Fixed(parse) => {
            table.rest(parse)?(Query { kind, ..Query::default() }, around.files_for(&span))
                .map_err(mistake)?
        }
        Parser::Rows(parse) => {
            let mut query = query(kind, &mut table)?;
            query.named_connection = named_connection.clone();
            query.connection =
                named_connection.clone().or_else(|| around.default_connection(query.reads()));
            let query = query.with_metrics_formats(around.catalog);
            query.style.check().map_err(|cause| mistake(cause.english()))?;
            table.rest(parse)?(query, around.files_for(&span)).map_err(mistake)?
        }
    };
    let connection = named_connection.or_else(|| around.default_connection(options.reads()));
    let digest = digest((written, &around.files.asked[files_before..]));
    let panel = Panel {
        id,
        kind,
        title,
        empty,
        connection,
        max_age,
        raises_alarms,
        is_public: public == Some(true),
        options,
        digest,
    };
    idle::check(&panel, &spans)?;
    Ok(panel)
}

fn kind_of(id: &Name, table: &mut Table) -> Result<&'static Registered> {
    let kinds = KINDS.iter().map(|kind| kind.name);
    let stated: Option<Spanned<String>> = table.take("kind")?;
    let wanted = stated.as_ref().map_or(&**id, |kind| kind.get_ref());
    Registered::named(wanted).ok_or_else(|| match &stated {
        Some(stated) => Mistake::unknown(stated.span(), "kind", wanted, kinds),
        None => table.missing(
            "kind",
            format!("the panel {id} needs a `kind`: {}", kinds.collect::<Vec<_>>().join(", ")),
        ),
    })
}

fn connection(named: Option<Spanned<String>>, known: &BTreeSet<Name>) -> Result<Option<Name>> {
    let find = |named: Spanned<String>| match known.get(&named.get_ref()[..]) {
        Some(name) => Ok(name.clone()),
        None if known.is_empty() => Err(Mistake::new(
            named.span(),
            format!("there is no table [connections.{}]", named.get_ref()),
        )),
        None => Err(Mistake::unknown(
            named.span(),
            "connection",
            named.get_ref(),
            known.iter().map(|name| &**name),
        )),
    };
    named.map(find).transpose()
}

fn query(kind: &'static str, table: &mut Table) -> Result<Query> {
    let Origin { key, keys, list, from, metric, encoding, read_as, rows } = table
        .take_together(&["key", "keys", "list", "from", "metric", "encoding", "read_as", "rows"])?;
    let sources = [
        key.map(Source::Key),
        keys.map(Source::Keys),
        list.map(Source::List),
        from.map(Source::From),
    ];
    // Release 0.1.0 let `featured` have both `key` and `list`, and took the key.
    if sources.iter().flatten().count() > 1 && kind != "featured" {
        return Err(Mistake::new(
            table.span.clone(),
            "give only one of `key`, `keys`, `list` and `from`",
        ));
    }
    let mut source = sources.into_iter().flatten().next();
    if let Some(encoding) = encoding {
        let misplaced =
            || Mistake::new(encoding.span(), "`encoding` goes only with `key`, `keys` or `list`");
        let encoded = source.and_then(|source| source.encoded(*encoding.get_ref()));
        source = Some(encoded.ok_or_else(misplaced)?);
    }
    if let Some(read_as) = read_as {
        let misplaced = || Mistake::new(read_as.span(), "`read_as` goes only with `key` or `keys`");
        let read = source.and_then(|source| source.read_as(*read_as.get_ref()));
        source = Some(read.ok_or_else(misplaced)?);
    }
    if let Some(metric) = metric {
        if source != Some(Source::From(Own::Devices)) {
            return Err(Mistake::new(metric.span(), "`metric` goes only with from = \"devices\""));
        }
        source = Some(Source::From(Own::Metric(metric.get_ref().trim().to_owned())));
    }
    let Picks { field, label, names } = table.take_together(&["field", "label", "names"])?;
    let query = Query {
        kind,
        source,
        connection: None,
        named_connection: None,
        rows_at: rows,
        steps: table.take_together::<Steps>(Steps::NAMES)?,
        fields: field.unwrap_or_default().0,
        label,
        kinds_fields: Vec::new(),
        names: names.unwrap_or_default(),
        style: table.take_together::<Style>(Style::NAMES)?,
        counter: None,
    };
    Ok(query.with_states_naming_groups())
}
