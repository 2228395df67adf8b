//! The JSON of the Responses API: reading what a server sends, and writing what it accepts.

pub(crate) mod event;
pub(crate) mod fault;
pub(crate) mod item;
pub(crate) mod output;
pub(crate) mod repair;
pub(crate) mod request;
pub(crate) mod response;
pub(crate) mod toolset;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

const INFALLIBLE: &str = "wire types have string keys and no failing `Serialize`";

pub(crate) fn write_json(buffer: &mut Vec<u8>, value: &(impl Serialize + ?Sized)) {
    serde_json::to_writer(buffer, value).expect(INFALLIBLE);
}

pub(crate) fn raw_json(value: &(impl Serialize + ?Sized)) -> Box<RawValue> {
    to_raw_value(value).expect(INFALLIBLE)
}

/// A field that is decoded only on demand, so that a surprising type in it spoils nothing else.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Lazy<'a>(#[serde(borrow)] pub(crate) Option<&'a RawValue>);

impl<'a> Lazy<'a> {
    pub(crate) fn get<T: Deserialize<'a>>(self) -> Option<T> {
        serde_json::from_str(self.0?.get()).ok()
    }

    pub(crate) fn text(self) -> Option<Cow<'a, str>> {
        match self.0?.get().strip_prefix('"')?.strip_suffix('"')? {
            plain if !plain.contains('\\') => Some(plain.into()),
            _ => self.get().map(Cow::Owned),
        }
    }

    /// A string that is no [`text`](Self::text) for half a surrogate pair, with U+FFFD in its place.
    pub(crate) fn mended_text(self) -> Option<String> {
        #[derive(Deserialize)]
        struct Bytes<'a>(#[serde(borrow)] Cow<'a, [u8]>);

        self.0.filter(|json| json.get().starts_with('"'))?;
        Some(String::from_utf8_lossy(&self.get::<Bytes<'_>>()?.0).into_owned())
    }

    pub(crate) fn non_empty_text(self) -> Option<Cow<'a, str>> {
        self.text().filter(|text| !text.is_empty())
    }

    pub(crate) fn is(self, expected: &str) -> bool {
        self.text().is_some_and(|text| text == expected)
    }

    /// The elements of an array. Anything else has none.
    pub(crate) fn elements(self) -> Vec<Self> {
        self.get().unwrap_or_default()
    }
}

/// serde would also fill a struct from an array.
pub(crate) fn parse_object<'a, T: Deserialize<'a>>(json: &'a str) -> Option<T> {
    let is_object = json.trim_start().starts_with('{');
    is_object.then(|| serde_json::from_str(json).ok())?
}
