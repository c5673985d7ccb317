//! The grammar of Java's Object Serialization Stream Protocol, within limits of depth and memory.

use std::rc::Rc;

use super::class::Class;
use super::input::Input;
use super::object::{self, Extras, Layer};
use super::value::{Shape, VALUE_BYTES, Value};
use super::{Fault, MAX_DEPTH, Result, numbers};
use crate::base::message;

pub mod tag {
    pub const NULL: u8 = 0x70;
    pub const REFERENCE: u8 = 0x71;
    pub const CLASS_DESCRIPTION: u8 = 0x72;
    pub const OBJECT: u8 = 0x73;
    pub const STRING: u8 = 0x74;
    pub const ARRAY: u8 = 0x75;
    pub const CLASS: u8 = 0x76;
    pub const BLOCK: u8 = 0x77;
    pub const END_OF_BLOCKS: u8 = 0x78;
    pub const LONG_BLOCK: u8 = 0x7A;
    pub const EXCEPTION: u8 = 0x7B;
    pub const LONG_STRING: u8 = 0x7C;
    pub const PROXY_DESCRIPTION: u8 = 0x7D;
    pub const ENUM: u8 = 0x7E;
}

const FIRST_HANDLE: i64 = 0x7E_0000;
/// Wrappers and class descriptions nest in the stream, and not in the data.
const MAX_NESTING: usize = 2 * MAX_DEPTH;

/// What a back-reference can point to.
pub enum Handle {
    /// It is still being read, so a reference to it closes a cycle.
    Open,
    Value(Value),
    Class(Rc<Class>),
}

/// A stream that is being read, with the objects that later ones may refer to.
pub struct Stream<'a> {
    pub input: Input<'a>,
    pub handles: Vec<Handle>,
    nesting: usize,
    /// Bytes of memory, for the reading and again for its result.
    allowed: usize,
    spent: usize,
}

impl<'a> Stream<'a> {
    pub fn new(bytes: &'a [u8], allowed: usize) -> Self {
        Self { input: Input(bytes), handles: Vec::new(), nesting: 0, allowed, spent: 0 }
    }

    pub fn only_value(mut self) -> Result<Value> {
        if matches!(self.input.peek()?, tag::BLOCK | tag::LONG_BLOCK) {
            return Err(Fault::NotOneObject);
        }
        match self.value()? {
            _ if !self.input.0.is_empty() => Err(Fault::NotOneObject),
            value if value.weight() > self.allowed => Err(Fault::TooHeavy(self.allowed)),
            value => Ok(value),
        }
    }

    pub fn value(&mut self) -> Result<Value> {
        self.spend(VALUE_BYTES)?;
        match self.input.u8()? {
            tag::NULL => Ok(Value::plain(())),
            tag::REFERENCE => Ok(match self.referenced()? {
                Handle::Open => Value::plain(()),
                Handle::Value(value) => value.clone(),
                Handle::Class(class) => class.name.clone(),
            }),
            tag::STRING => self.shared(|stream| stream.input.text().map(Value::plain)),
            tag::LONG_STRING => self.shared(|stream| stream.input.long_text().map(Value::plain)),
            tag::OBJECT => self.instance(Self::object),
            tag::ARRAY => self.instance(Self::array),
            tag::ENUM => self.instance(|stream, _| stream.value()),
            tag::CLASS => self.instance(|_, class| Ok(class.name.clone())),
            tag::EXCEPTION => Err(Fault::Abandoned),
            _ => Err(Fault::Damaged(message!("an unknown code in place of a value"))),
        }
    }

    /// What a class's own code wrote.
    pub fn extras(&mut self) -> Result<Extras> {
        let mut extras = Extras::default();
        loop {
            let length = match self.input.peek()? {
                tag::END_OF_BLOCKS => return self.input.u8().map(|_| extras),
                tag::BLOCK => self.input.take(2)?[1].into(),
                tag::LONG_BLOCK => self.input.u8().and_then(|_| self.input.count())?,
                _ => {
                    extras.values.push(self.value()?);
                    continue;
                }
            };
            extras.bytes.extend(self.input.take(length)?);
        }
    }

    pub fn referenced(&mut self) -> Result<&Handle> {
        let index = usize::try_from(i64::from(self.input.i32()?) - FIRST_HANDLE).ok();
        let handle = index.and_then(|index| self.handles.get(index));
        handle.ok_or(Fault::Damaged(message!("a reference to nothing")))
    }

    pub fn open_handle(&mut self) -> usize {
        self.handles.push(Handle::Open);
        self.handles.len() - 1
    }

    pub fn spend(&mut self, bytes: usize) -> Result<()> {
        self.spent += bytes;
        if self.spent > self.allowed { Err(Fault::TooHeavy(self.allowed)) } else { Ok(()) }
    }

    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == MAX_NESTING {
            return Err(Fault::TooDeep);
        }
        self.nesting += 1;
        let outcome = read(self);
        self.nesting -= 1;
        outcome
    }

    /// Reads a value that later ones may refer to.
    fn shared(&mut self, read: impl FnOnce(&mut Self) -> Result<Value>) -> Result<Value> {
        let handle = self.open_handle();
        let value = self.nested(read)?;
        if value.depth() > MAX_DEPTH {
            return Err(Fault::TooDeep);
        }
        self.spend(value.own_bytes())?;
        self.handles[handle] = Handle::Value(value.clone());
        Ok(value)
    }

    fn instance(&mut self, read: fn(&mut Self, &Class) -> Result<Value>) -> Result<Value> {
        let class = self.class()?;
        self.shared(|stream| read(stream, &class))
    }

    fn object(&mut self, class: &Class) -> Result<Value> {
        let mut layers = Vec::new();
        for class in class.writers()? {
            let values = class.fields.iter().map(|(letter, _)| self.typed(*letter));
            let values = values.collect::<Result<_>>()?;
            let extras = if class.writes_more() { self.extras()? } else { Extras::default() };
            layers.push(Layer { class, values, extras });
        }
        object::value_of(&layers)
    }

    fn array(&mut self, class: &Class) -> Result<Value> {
        let count = self.input.count()?;
        match class.name().as_bytes() {
            b"[B" => Ok(Value::new(Shape::Bytes(self.input.take(count)?.to_vec()))),
            b"[C" => {
                let units: Vec<_> = (0..count).map(|_| self.input.u16()).collect::<Result<_>>()?;
                Ok(Value::plain(String::from_utf16_lossy(&units)))
            }
            [b'[', letter, ..] => {
                let items = (0..count).map(|_| self.typed(*letter));
                Ok(Value::new(Shape::List(items.collect::<Result<_>>()?)))
            }
            _ => Err(Fault::Damaged(message!("an array of no type"))),
        }
    }

    /// A field or an element, by the letter of its type.
    fn typed(&mut self, letter: u8) -> Result<Value> {
        if matches!(letter, b'L' | b'[') {
            return self.value();
        }
        self.spend(VALUE_BYTES)?;
        numbers::primitive(letter, &mut self.input).map(Value::plain)
    }
}
