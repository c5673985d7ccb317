//! The fields of Sparkplug B's protobuf messages that keywall uses. Protobuf skips the others.

use prost::Message;

/// The body of a Sparkplug message.
#[derive(Message)]
pub struct Payload {
    #[prost(uint64, optional, tag = "1")]
    pub timestamp: Option<u64>,
    #[prost(message, repeated, tag = "2")]
    pub metrics: Vec<Metric>,
    #[prost(uint64, optional, tag = "3")]
    pub seq: Option<u64>,
    #[prost(bytes = "vec", tag = "4")]
    pub uuid: Vec<u8>,
    #[prost(bytes = "vec", tag = "5")]
    pub body: Vec<u8>,
}

/// One value, named by its name or its alias.
#[derive(Message)]
pub struct Metric {
    #[prost(string, optional, tag = "1")]
    pub name: Option<String>,
    #[prost(uint64, optional, tag = "2")]
    pub alias: Option<u64>,
    #[prost(uint64, optional, tag = "3")]
    pub timestamp: Option<u64>,
    #[prost(uint32, optional, tag = "4")]
    pub datatype: Option<u32>,
    #[prost(bool, tag = "5")]
    pub is_historical: bool,
    #[prost(bool, tag = "7")]
    pub is_null: bool,
    #[prost(message, optional, boxed, tag = "9")]
    pub properties: Option<Box<Properties>>,
    #[prost(uint32, optional, tag = "10")]
    pub int: Option<u32>,
    #[prost(uint64, optional, tag = "11")]
    pub long: Option<u64>,
    #[prost(float, optional, tag = "12")]
    pub float: Option<f32>,
    #[prost(double, optional, tag = "13")]
    pub double: Option<f64>,
    #[prost(bool, optional, tag = "14")]
    pub boolean: Option<bool>,
    #[prost(string, optional, tag = "15")]
    pub string: Option<String>,
    #[prost(message, optional, boxed, tag = "18")]
    pub template: Option<Box<Template>>,
}

/// A group of metrics, or the definition of such a group.
#[derive(Message)]
pub struct Template {
    #[prost(message, repeated, tag = "2")]
    pub metrics: Vec<Metric>,
    #[prost(bool, tag = "5")]
    pub is_definition: bool,
}

/// A metric's properties: names, and a value for each.
#[derive(Message)]
pub struct Properties {
    #[prost(string, repeated, tag = "1")]
    pub keys: Vec<String>,
    #[prost(message, repeated, tag = "2")]
    pub values: Vec<Property>,
}

/// The value of one property.
#[derive(Message)]
pub struct Property {
    #[prost(uint32, optional, tag = "3")]
    pub int: Option<u32>,
    #[prost(string, optional, tag = "8")]
    pub string: Option<String>,
}

pub const INT8: u32 = 1;
pub const INT16: u32 = 2;
pub const INT32: u32 = 3;
pub const INT64: u32 = 4;
pub const DATE_TIME: u32 = 13;

impl Metric {
    pub fn property(&self, name: &str) -> Option<&Property> {
        let Properties { keys, values } = self.properties.as_deref()?;
        values.get(keys.iter().position(|key| key.eq_ignore_ascii_case(name))?)
    }
}
