//! A `[panels.NAME]` table.

use std::collections::BTreeMap;

use toml::Spanned;

use super::tables::{Mistake, Result, Table};
use crate::model::{Encoding, Name, Several, digest};
use crate::panels::{Files, KINDS, Panel, Parser, Query};
use crate::rows::{Catalog, Steps, Style};
use crate::sources::{Own, Remote, Source};

/// What panels may name beside their own settings.
pub struct Surroundings<'a> {
    pub files: &'a mut Files,
    pub remotes: &'a BTreeMap<Name, Remote>,
    pub catalog: &'a Catalog,
}

pub fn parse(id: Name, mut table: Table, around: &mut Surroundings) -> Result<Panel> {
    let (span, title, empty) = (table.span.clone(), table.take("title")?, table.take("empty")?);
    let (max_age, (kind, parser)) = (table.take("max_age")?, kind_of(&id, &mut table)?);
    let raises_alarms = table.take("alarms")?.unwrap_or(true);
    let (written, files_before) = (table.digest(), around.files.asked.len());
    let connection = match parser {
        Parser::Special(_, true) | Parser::Rows(_) => {
            connection(table.take("connection")?, around.remotes)?
        }
        _ => None,
    };
    let mistake = |cause| Mistake::new(span.clone(), cause);
    let options = match parser {
        Parser::Special(parse, _) => table.rest(parse)?,
        Parser::Fixed(parse) => {
            table.rest(parse)?(Query { kind, ..Query::default() }, around.files).map_err(mistake)?
        }
        Parser::Rows(parse) => {
            let query = Query { connection: connection.clone(), ..query(kind, &mut table)? };
            let query = query.with_metrics_formats(around.catalog);
            query.style.check().map_err(mistake)?;
            table.rest(parse)?(query, around.files).map_err(mistake)?
        }
    };
    let digest = digest((written, &around.files.asked[files_before..]));
    Ok(Panel { id, kind, title, empty, connection, max_age, raises_alarms, options, digest })
}

fn kind_of(id: &Name, table: &mut Table) -> Result<(&'static str, Parser)> {
    let kinds = KINDS.iter().map(|(kind, _)| *kind);
    let stated: Option<Spanned<String>> = table.take("kind")?;
    let wanted = stated.as_ref().map_or(&**id, |kind| kind.get_ref());
    KINDS.iter().find(|(kind, _)| *kind == wanted).copied().ok_or_else(|| match &stated {
        Some(stated) => Mistake::unknown(stated.span(), "kind", wanted, kinds),
        None => table.missing(
            "kind",
            format!("the panel {id} needs a `kind`: {}", kinds.collect::<Vec<_>>().join(", ")),
        ),
    })
}

pub fn connection(
    named: Option<Spanned<String>>,
    remotes: &BTreeMap<Name, Remote>,
) -> Result<Option<Name>> {
    let find = |named: Spanned<String>| match remotes.get_key_value(&named.get_ref()[..]) {
        Some((name, _)) => Ok(name.clone()),
        None if remotes.is_empty() => Err(Mistake::new(
            named.span(),
            format!("there is no table [connections.{}]", named.get_ref()),
        )),
        None => Err(Mistake::unknown(
            named.span(),
            "connection",
            named.get_ref(),
            remotes.keys().map(|name| &**name),
        )),
    };
    named.map(find).transpose()
}

fn query(kind: &'static str, table: &mut Table) -> Result<Query> {
    let sources = [
        table.take("key")?.map(Source::Key),
        table.take("keys")?.map(Source::Keys),
        table.take("list")?.map(Source::List),
        table.take("from")?.map(Source::From),
    ];
    // Release 0.1.0 let `featured` have both `key` and `list`, and took the key.
    if sources.iter().flatten().count() > 1 && kind != "featured" {
        return Err(Mistake::new(
            table.span.clone(),
            "give only one of `key`, `keys`, `list` and `from`",
        ));
    }
    let mut source = sources.into_iter().flatten().next();
    if let Some(encoding) = table.take::<Spanned<Encoding>>("encoding")? {
        let misplaced =
            || Mistake::new(encoding.span(), "`encoding` goes only with `key`, `keys` or `list`");
        let encoded = source.and_then(|source| source.encoded(*encoding.get_ref()));
        source = Some(encoded.ok_or_else(misplaced)?);
    }
    if let Some(metric) = table.take::<Spanned<String>>("metric")? {
        if source != Some(Source::From(Own::Devices)) {
            return Err(Mistake::new(metric.span(), "`metric` goes only with from = \"devices\""));
        }
        source = Some(Source::From(Own::Metric(metric.get_ref().trim().to_owned())));
    }
    let query = Query {
        kind,
        source,
        connection: None,
        rows_at: table.take("rows")?,
        steps: table.take_together::<Steps>(Steps::NAMES)?,
        fields: table.take_or_default::<Several<_>>("field")?.0,
        label: table.take("label")?,
        names: table.take_or_default("names")?,
        style: table.take_together::<Style>(Style::NAMES)?,
    };
    Ok(query.with_states_naming_groups())
}
