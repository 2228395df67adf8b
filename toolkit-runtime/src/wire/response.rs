//! The response object. Whatever the loop does not read is skipped unparsed.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::Lazy;
use super::fault::Fault;
use super::parse_object;
use crate::{Error, ErrorKind, Usage};

/// A response object, without the request settings that it echoes.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(crate) struct Response<'a> {
    pub(crate) id: Lazy<'a>,
    pub(crate) model: Lazy<'a>,
    pub(crate) output: Option<Vec<&'a RawValue>>,
    status: Lazy<'a>,
    error: Lazy<'a>,
    incomplete_details: Lazy<'a>,
    usage: Lazy<'a>,
    /// The status that a terminal event's type gives, which some leave out of the response.
    #[serde(skip)]
    pub(super) event_status: Option<&'static str>,
}

pub(crate) enum Status {
    Completed,
    Incomplete(String),
    Failed(Fault),
    /// Accepted for background work that has not ended.
    Unfinished,
}

impl<'a> Response<'a> {
    pub(crate) fn parse(body: &'a str) -> Result<Self, Error> {
        let has_substance =
            |it: &Self| it.output.is_some() || !matches!(it.status(), Status::Completed);
        let body = body.trim_start_matches('\u{feff}');
        parse_object(body).filter(has_substance).ok_or_else(|| {
            let message = "the reply is not a Responses API response; check that the base URL ends in the API's root, such as `/v1`";
            Error::new(ErrorKind::Protocol, message)
        })
    }

    pub(crate) fn status(&self) -> Status {
        #[derive(Deserialize)]
        struct Details {
            reason: String,
        }

        let status = self.event_status.map(Cow::Borrowed).or(self.status.text());
        match (status.as_deref(), Fault::of(self.error)) {
            (_, Some(fault)) => Status::Failed(fault),
            (Some(status @ ("failed" | "cancelled")), None) => Status::Failed(Fault {
                message: format!("its status is `{status}`"),
                ..Fault::default()
            }),
            (Some("incomplete"), None) => {
                let details = self.incomplete_details.get::<Details>();
                Status::Incomplete(details.map_or_else(|| "unknown".into(), |it| it.reason))
            }
            (Some("queued" | "in_progress"), None) => Status::Unfinished,
            _ => Status::Completed,
        }
    }

    /// Zero where the server's counts are missing or malformed.
    pub(crate) fn usage(&self) -> Usage {
        #[derive(Default, Deserialize)]
        struct Totals {
            input_tokens: Option<u64>,
            output_tokens: Option<u64>,
            input_tokens_details: Option<Details>,
            output_tokens_details: Option<Details>,
        }
        #[derive(Deserialize)]
        struct Details {
            cached_tokens: Option<u64>,
            reasoning_tokens: Option<u64>,
        }

        let totals: Totals = self.usage.get().unwrap_or_default();
        let cached = totals.input_tokens_details.and_then(|it| it.cached_tokens);
        let reasoning = totals
            .output_tokens_details
            .and_then(|it| it.reasoning_tokens);
        Usage {
            input_tokens: totals.input_tokens.unwrap_or(0),
            output_tokens: totals.output_tokens.unwrap_or(0),
            cached_tokens: cached.unwrap_or(0),
            reasoning_tokens: reasoning.unwrap_or(0),
        }
    }
}
