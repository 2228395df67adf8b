//! Lets serde read a checked tree. Strings are lent, so `&str` works even where the JSON had escapes.

use std::{fmt, iter, slice};

use serde::de::value::{BorrowedStrDeserializer, MapAccessDeserializer};
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::{Entry, Json, Number};

/// What a type's own `Deserialize` refused, and where.
#[derive(Debug)]
pub(crate) struct DecodeError {
    /// Such as `.rows[2].sku`.
    pub(crate) path: String,
    pub(crate) message: String,
}

impl DecodeError {
    pub(crate) fn under_key(mut self, key: &str) -> Self {
        self.path = format!(".{key}{}", self.path);
        self
    }

    fn under_index(mut self, index: usize) -> Self {
        self.path = format!("[{index}]{}", self.path);
        self
    }
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for DecodeError {}

impl de::Error for DecodeError {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self {
            path: String::new(),
            message: message.to_string(),
        }
    }
}

impl<'de> Deserializer<'de> for &'de Json<'de> {
    type Error = DecodeError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        match self {
            Json::Null | Json::Absent => visitor.visit_unit(),
            Json::Bool(value) => visitor.visit_bool(*value),
            Json::Number(Number::Unsigned(value)) => match u64::try_from(*value) {
                Ok(value) => visitor.visit_u64(value),
                Err(_) => visitor.visit_u128(*value),
            },
            Json::Number(Number::Negative(value)) => match i64::try_from(*value) {
                Ok(value) => visitor.visit_i64(value),
                Err(_) => visitor.visit_i128(*value),
            },
            Json::Number(Number::Float(value)) => visitor.visit_f64(*value),
            Json::String(text) => visitor.visit_borrowed_str(text),
            Json::Array(items) => Items::visit(items, visitor),
            Json::Object(entries) => visitor.visit_map(Entries(entries)),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        match self {
            Json::Null | Json::Absent => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        visitor: V,
    ) -> Result<V::Value, DecodeError> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, DecodeError> {
        match self {
            Json::String(name) => visitor.visit_enum(BorrowedStrDeserializer::new(name)),
            _ => visitor.visit_enum(MapAccessDeserializer::new(Entries(self.entries()))),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}

struct Items<'de>(iter::Enumerate<slice::Iter<'de, Json<'de>>>);

impl<'de> Items<'de> {
    /// A tuple stops reading once it is full, which would drop the rest.
    fn visit<V: Visitor<'de>>(all: &'de [Json<'de>], visitor: V) -> Result<V::Value, DecodeError> {
        let mut items = Self(all.iter().enumerate());
        let value = visitor.visit_seq(&mut items)?;
        match items.0.next() {
            None => Ok(value),
            Some((read, _)) => Err(de::Error::custom(format_args!(
                "expected {read} items, got {}",
                all.len()
            ))),
        }
    }
}

impl<'de> SeqAccess<'de> for Items<'de> {
    type Error = DecodeError;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, DecodeError> {
        let Some((index, item)) = self.0.next() else {
            return Ok(None);
        };
        match seed.deserialize(item) {
            Ok(value) => Ok(Some(value)),
            Err(error) => Err(error.under_index(index)),
        }
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.0.len())
    }
}

/// The entries that are still to be read.
struct Entries<'de>(&'de [Entry<'de>]);

impl<'de> MapAccess<'de> for Entries<'de> {
    type Error = DecodeError;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, DecodeError> {
        while let [(_, Json::Absent), rest @ ..] = self.0 {
            self.0 = rest;
        }
        let Some((key, _)) = self.0.first() else {
            return Ok(None);
        };
        let key = BorrowedStrDeserializer::new(key);
        seed.deserialize(key).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(
        &mut self,
        seed: V,
    ) -> Result<V::Value, DecodeError> {
        let Some((key, value)) = self.0.split_off_first() else {
            return Err(de::Error::custom("a value was read without its key"));
        };
        match seed.deserialize(value) {
            Ok(value) => Ok(value),
            Err(error) => Err(error.under_key(key)),
        }
    }
}
