//! How a stream describes a class: its name, its fields and its parent.

use std::rc::Rc;

use super::stream::{Handle, Stream, tag};
use super::value::Value;
use super::{Fault, MAX_DEPTH, Result};
use crate::base::message;

const HAS_WRITE_METHOD: u8 = 0x01;
const IS_EXTERNALIZABLE: u8 = 0x04;
const WRITES_IN_BLOCKS: u8 = 0x08;

/// The description of a Java class in a stream.
pub struct Class {
    /// Shared, as every object of the class may name it.
    pub name: Value,
    /// Each with the letter of its type.
    pub fields: Vec<(u8, Value)>,
    parent: Option<Rc<Class>>,
    flags: u8,
}

impl Class {
    pub fn name(&self) -> &str {
        self.name.as_str().unwrap_or_default()
    }

    /// The classes that each write a part of an object, in the order in which they do.
    pub fn writers(&self) -> Result<Vec<&Self>> {
        if self.flags & IS_EXTERNALIZABLE != 0 {
            // Without blocks, only the class itself knows where its data ends.
            let has_an_end = self.flags & WRITES_IN_BLOCKS != 0;
            return if has_an_end { Ok(vec![self]) } else { Err(Fault::own_format(self.name())) };
        }
        let mut lineage: Vec<_> = self.lineage().collect();
        lineage.reverse();
        Ok(lineage)
    }

    /// Whether data of its own making may follow its fields.
    pub fn writes_more(&self) -> bool {
        self.flags & (HAS_WRITE_METHOD | IS_EXTERNALIZABLE) != 0
    }

    fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |class| class.parent.as_deref())
    }
}

impl Stream<'_> {
    pub fn class(&mut self) -> Result<Rc<Class>> {
        self.class_or_none()?.ok_or(Fault::Damaged(message!("an object with no class")))
    }

    fn class_or_none(&mut self) -> Result<Option<Rc<Class>>> {
        match self.input.u8()? {
            tag::NULL => Ok(None),
            tag::REFERENCE => match self.referenced()? {
                Handle::Class(class) => Ok(Some(class.clone())),
                _ => Err(Fault::Damaged(message!("a value in place of a class"))),
            },
            tag::CLASS_DESCRIPTION => self.nested(|stream| stream.new_class(Self::named)).map(Some),
            tag::PROXY_DESCRIPTION => self.nested(|stream| stream.new_class(Self::proxy)).map(Some),
            _ => Err(Fault::Damaged(message!("an unknown code in place of a class"))),
        }
    }

    fn new_class(&mut self, start: fn(&mut Self) -> Result<Class>) -> Result<Rc<Class>> {
        let handle = self.open_handle();
        let class = start(self)?;
        // Where RMI would say where the code is.
        self.extras()?;
        let class = Rc::new(Class { parent: self.class_or_none()?, ..class });
        if class.lineage().count() > MAX_DEPTH {
            return Err(Fault::TooDeep);
        }
        self.handles[handle] = Handle::Class(class.clone());
        Ok(class)
    }

    fn named(&mut self) -> Result<Class> {
        let name = Value::plain(self.input.text()?);
        let _version = self.input.i64()?;
        let flags = self.input.u8()?;
        let mut fields = Vec::new();
        for _ in 0..self.input.u16()? {
            let letter = self.input.u8()?;
            let name = Value::plain(self.input.text()?);
            self.spend(name.weight())?;
            if matches!(letter, b'L' | b'[') {
                let _type_name = self.value()?;
            }
            fields.push((letter, name));
        }
        Ok(Class { name, fields, parent: None, flags })
    }

    fn proxy(&mut self) -> Result<Class> {
        for _ in 0..self.input.count()? {
            let _interface = self.input.text()?;
        }
        Ok(Class { name: Value::plain("a proxy"), fields: Vec::new(), parent: None, flags: 0 })
    }
}
