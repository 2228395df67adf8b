//! Errors as servers report them.

use std::borrow::Cow;

use serde::Deserialize;

use super::{Lazy, parse_object};
use crate::{Error, ErrorKind};

/// An error in the server's own words.
#[derive(Default)]
pub(crate) struct Fault {
    pub(crate) message: String,
    pub(crate) code: Option<String>,
    pub(crate) kind: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct FaultFields<'a> {
    #[serde(rename = "type")]
    kind: Lazy<'a>,
    code: Lazy<'a>,
    message: Lazy<'a>,
    error: Lazy<'a>,
}

impl Fault {
    /// Reads an error body or event, flat or nested. Anything else is its own message.
    pub(crate) fn parse(body: &str) -> Self {
        let fields: FaultFields<'_> = parse_object(body).unwrap_or_default();
        let fault = Self::of(fields.error).or_else(|| Self::from_fields(&fields));
        fault.unwrap_or_else(|| Self {
            message: body.to_owned(),
            ..Self::default()
        })
    }

    pub(super) fn of(error: Lazy<'_>) -> Option<Self> {
        let fields = error.get().unwrap_or(FaultFields {
            message: error,
            ..FaultFields::default()
        });
        Self::from_fields(&fields)
    }

    /// `kind` is `Api` for an HTTP error, and `ResponseFailed` for one after the status line.
    pub(crate) fn into_error(self, kind: ErrorKind) -> Error {
        let what = match kind {
            ErrorKind::Api => "the server refused the request",
            _ => "the response failed",
        };
        let mut error = Error::new(kind, format!("{what}: {}", self.message));
        error.server_mut().code = self.code;
        error.server_mut().error_type = self.kind;
        error
    }

    fn from_fields(fields: &FaultFields<'_>) -> Option<Self> {
        let number = || fields.code.get::<i64>().map(|code| code.to_string());
        let code = fields
            .code
            .non_empty_text()
            .map(Cow::into_owned)
            .or_else(number);
        let message = fields.message.non_empty_text();
        (code.is_some() || message.is_some()).then(|| Self {
            message: message.map_or_else(|| "no reason given".into(), Cow::into_owned),
            code,
            kind: fields.kind.text().map(Cow::into_owned),
        })
    }
}
