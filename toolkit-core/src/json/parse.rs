use std::borrow::Cow;
use std::cell::Cell;
use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::{Json, Number};
use crate::MAX_ARGUMENT_DEPTH;

/// With `arbitrary_precision`, `serde_json` presents a number as a map with this key.
const NUMBER_KEY: &str = "$serde_json::private::Number";

/// Parses in one pass, and in a slower second one if the first could not see all of a number.
pub(crate) fn parse(text: &str) -> serde_json::Result<Json<'_>> {
    let lost_digits = Cell::new(false);
    let reader = |exact| Reader {
        depth: 0,
        exact,
        lost_digits: &lost_digits,
    };
    let read = |reader: Reader<'_>| {
        let mut deserializer = serde_json::Deserializer::from_str(text);
        let json = reader.deserialize(&mut deserializer)?;
        deserializer.end().map(|()| json)
    };
    let json = read(reader(false));
    if lost_digits.get() {
        read(reader(true))
    } else {
        json
    }
}

#[derive(Clone, Copy)]
struct Reader<'r> {
    depth: usize,
    /// Take each number from its text.
    exact: bool,
    lost_digits: &'r Cell<bool>,
}

impl Reader<'_> {
    fn nested<E: Error>(self) -> Result<Self, E> {
        if self.depth == MAX_ARGUMENT_DEPTH {
            let problem = format_args!("nested more than {MAX_ARGUMENT_DEPTH} levels deep");
            return Err(E::custom(problem));
        }
        let depth = self.depth + 1;
        Ok(Self { depth, ..self })
    }
}

impl<'de> DeserializeSeed<'de> for Reader<'_> {
    type Value = Json<'de>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Json<'de>, D::Error> {
        if !self.exact {
            return deserializer.deserialize_any(self);
        }
        let raw = <&RawValue>::deserialize(deserializer)?;
        if raw.get().starts_with(|c| matches!(c, '-' | '0'..='9')) {
            let number = Number::from_text(raw.get()).map(Json::Number);
            number.ok_or_else(|| D::Error::custom("number out of range"))
        } else {
            raw.deserialize_any(self).map_err(D::Error::custom)
        }
    }
}

impl<'de> Visitor<'de> for Reader<'_> {
    type Value = Json<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Json<'de>, E> {
        Ok(Json::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Json<'de>, E> {
        Ok(Json::Bool(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Json<'de>, E> {
        Ok(Json::Number(Number::Unsigned(value.into())))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Json<'de>, E> {
        Ok(Json::Number(Number::integer(value.into())))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Json<'de>, E> {
        if value.abs() >= Number::INEXACT / 10.0 {
            self.lost_digits.set(true);
        }
        Ok(Json::Number(Number::Float(value)))
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Json<'de>, E> {
        Ok(Json::String(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Json<'de>, E> {
        Ok(Json::String(text.to_owned().into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Json<'de>, A::Error> {
        let reader = self.nested()?;
        let mut items = Vec::new();
        while let Some(item) = seq.next_element_seed(reader)? {
            items.push(item);
        }
        Ok(Json::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Json<'de>, A::Error> {
        let reader = self.nested()?;
        // Room for the parameters of most tools, in one allocation.
        let mut entries = Vec::with_capacity(if self.depth == 0 { 8 } else { 0 });
        while let Some(Key(key)) = map.next_key()? {
            if key == NUMBER_KEY {
                self.lost_digits.set(true);
            }
            entries.push((key, map.next_value_seed(reader)?));
        }
        Ok(Json::Object(entries))
    }
}

#[derive(Deserialize)]
#[serde(transparent)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);
