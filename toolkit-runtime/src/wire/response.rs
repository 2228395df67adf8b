//! Responses and stream events. Whatever the loop does not read is skipped unparsed.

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
    event_status: Option<&'static str>,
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

    pub(crate) fn usage(&self) -> Usage {
        #[derive(Default, Deserialize)]
        #[serde(default, bound(deserialize = "'de: 'a"))]
        struct Counts<'a> {
            input_tokens: Lazy<'a>,
            output_tokens: Lazy<'a>,
            input_tokens_details: Lazy<'a>,
            output_tokens_details: Lazy<'a>,
            cached_tokens: Lazy<'a>,
            reasoning_tokens: Lazy<'a>,
        }

        let counts = |object: Lazy<'a>| object.get::<Counts<'a>>().unwrap_or_default();
        let count = |number: Lazy<'a>| number.get().unwrap_or_default();
        let totals = counts(self.usage);
        Usage {
            input_tokens: count(totals.input_tokens),
            output_tokens: count(totals.output_tokens),
            cached_tokens: count(counts(totals.input_tokens_details).cached_tokens),
            reasoning_tokens: count(counts(totals.output_tokens_details).reasoning_tokens),
        }
    }
}

/// The stream events that the loop acts on.
pub(crate) enum StreamEvent<'a> {
    Text(Cow<'a, str>),
    Reasoning(Cow<'a, str>),
    Item(Option<usize>, &'a RawValue),
    Terminal(Response<'a>),
    Error(Fault),
}

impl<'a> StreamEvent<'a> {
    /// `None` for every other event, keep-alives and `[DONE]` among them.
    pub(crate) fn parse(data: &'a str) -> Option<Self> {
        #[derive(Default, Deserialize)]
        #[serde(default, bound(deserialize = "'de: 'a"))]
        struct Event<'a> {
            #[serde(rename = "type", borrow)]
            kind: Cow<'a, str>,
            delta: Lazy<'a>,
            output_index: Lazy<'a>,
            item: Lazy<'a>,
            response: Option<Response<'a>>,
            error: Lazy<'a>,
        }

        let event: Event<'a> = parse_object(data)?;
        let event_status = match event.kind.strip_prefix("response.").unwrap_or(&event.kind) {
            "output_text.delta" | "refusal.delta" => return event.delta.text().map(Self::Text),
            "reasoning_summary_text.delta" | "reasoning_text.delta" => {
                return event.delta.text().map(Self::Reasoning);
            }
            "output_item.done" => return Some(Self::Item(event.output_index.get(), event.item.0?)),
            "completed" => None,
            "incomplete" => Some("incomplete"),
            "failed" => Some("failed"),
            "error" => return Some(Self::Error(Fault::parse(data))),
            _ => return Fault::of(event.error).map(Self::Error),
        };
        Some(Self::Terminal(Response {
            event_status,
            ..event.response.unwrap_or_default()
        }))
    }
}
