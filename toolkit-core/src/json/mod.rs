//! The JSON tree that arguments are checked in and decoded from.
//!
//! `serde_json::Value` would drop repeated keys, copy every string and change with the features
//! of the user's build. This tree does none of that.

mod decode;
mod number;
mod parse;

use std::borrow::Cow;

use serde::{Serialize, Serializer};

pub(crate) use self::decode::DecodeError;
pub use self::number::Number;
pub(crate) use self::parse::parse;

pub(crate) type Entry<'a> = (Cow<'a, str>, Json<'a>);

#[derive(Clone, Debug)]
pub(crate) enum Json<'a> {
    Null,
    /// A null that is hidden from serde, so that it applies the field's own default.
    Absent,
    Bool(bool),
    Number(Number),
    String(Cow<'a, str>),
    Array(Vec<Json<'a>>),
    Object(Vec<Entry<'a>>),
}

impl Json<'_> {
    pub(crate) fn entries(&self) -> &[Entry<'_>] {
        match self {
            Json::Object(entries) => entries,
            _ => &[],
        }
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Json<'_>> {
        let entry = self.entries().iter().find(|(name, _)| name == key);
        entry.map(|(_, value)| value)
    }

    /// Roughly its size as text.
    pub(crate) fn weight(&self) -> usize {
        1 + match self {
            Json::String(text) => text.len(),
            Json::Array(items) => items.iter().map(Json::weight).sum(),
            _ => self
                .entries()
                .iter()
                .map(|(key, value)| key.len() + value.weight())
                .sum(),
        }
    }

    pub(crate) fn into_owned(self) -> Json<'static> {
        let own = |text: Cow<'_, str>| Cow::Owned(text.into_owned());
        match self {
            Json::Null => Json::Null,
            Json::Absent => Json::Absent,
            Json::Bool(value) => Json::Bool(value),
            Json::Number(number) => Json::Number(number),
            Json::String(text) => Json::String(own(text)),
            Json::Array(items) => Json::Array(items.into_iter().map(Json::into_owned).collect()),
            Json::Object(entries) => {
                let owned = |(key, value): Entry<'_>| (own(key), value.into_owned());
                Json::Object(entries.into_iter().map(owned).collect())
            }
        }
    }
}

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Json::Null | Json::Absent => serializer.serialize_unit(),
            Json::Bool(value) => value.serialize(serializer),
            Json::Number(number) => number.serialize(serializer),
            Json::String(text) => text.serialize(serializer),
            Json::Array(items) => items.serialize(serializer),
            Json::Object(entries) => {
                let present = entries.iter().filter(|(_, it)| !matches!(it, Json::Absent));
                serializer.collect_map(present.map(|(key, value)| (key, value)))
            }
        }
    }
}

/// Serialises one of this crate's own types, none of which can fail to serialise.
pub(crate) fn write(value: &(impl Serialize + ?Sized)) -> String {
    serde_json::to_string(value).expect("every key is a string")
}

/// As [`write`], onto the end of a buffer.
pub(crate) fn append(to: &mut Vec<u8>, value: &impl Serialize) {
    serde_json::to_writer(to, value).expect("every key is a string");
}
