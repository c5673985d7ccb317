//! How a kind's options are read, and what they may be.

use std::sync::Arc;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Serialize, de::DeserializeOwned};

use super::derivation::Derivation;
use super::options::Joined;
use super::{Files, KINDS, Kind, Options, Query};
use crate::base::Message;
use crate::base::tree::{Deserializer, Mistake};

/// A kind, under the name that the settings know it by.
pub struct Registered {
    pub name: &'static str,
    pub takes: Takes,
    /// Reads the kind's own options.
    pub parse: fn(Deserializer) -> Result<Unprepared, Mistake>,
    /// The schema of its own options.
    pub schema: fn(&mut SchemaGenerator) -> Schema,
}

/// Which settings a kind takes beside its own options.
#[derive(Clone, Copy, PartialEq)]
pub enum Takes {
    /// A source with its connection, steps, formats and limits.
    Query,
    Connection,
    Nothing,
}

/// A kind's own options, which become a panel's once they are given its query.
pub type Unprepared = Box<dyn FnOnce(Query, &mut Files) -> Result<Arc<Options>, Message>>;

impl Registered {
    pub fn named(name: &str) -> Option<&'static Self> {
        KINDS.iter().find(|kind| kind.name == name)
    }

    /// A kind that draws the rows of whichever source the settings name.
    pub(super) const fn rows<K>(name: &'static str) -> Self
    where
        K: Kind + DeserializeOwned + JsonSchema + Serialize,
    {
        Self {
            name,
            takes: Takes::Query,
            parse: |input| Ok(unprepared(K::deserialize(input)?, script_options)),
            schema: K::json_schema,
        }
    }

    /// A kind that is drawn from its options alone.
    pub(super) const fn fixed<K>(name: &'static str) -> Self
    where
        K: Kind + DeserializeOwned + JsonSchema + Serialize,
    {
        Self { takes: Takes::Nothing, ..Self::rows::<K>(name) }
    }

    /// A kind with a typed source and a template of its own.
    pub(super) const fn typed<K>(name: &'static str, takes: Takes) -> Self
    where
        K: Kind + DeserializeOwned + JsonSchema,
    {
        Self {
            name,
            takes,
            parse: |input| Ok(unprepared(K::deserialize(input)?, |_, _| String::new())),
            schema: K::json_schema,
        }
    }
}

fn unprepared<K: Kind>(mut kind: K, script_options: fn(&K, &Query) -> String) -> Unprepared {
    Box::new(move |mut query, files| {
        kind.prepare(&mut query, files)?;
        let script_options = script_options(&kind, &query);
        let derivation = Derivation::split_from(&mut query)?;
        Ok(Arc::new(Options::new(kind, query, derivation, script_options)))
    })
}

/// A kind's options reach its script beside the formats and limits.
fn script_options<K: Serialize>(kind: &K, query: &Query) -> String {
    let options = Joined { own: kind, shared: &query.style };
    serde_json::to_string(&options).expect("options have only string keys")
}
