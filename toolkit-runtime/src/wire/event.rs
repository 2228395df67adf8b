//! The events of a stream.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::fault::Fault;
use super::response::Response;
use super::{Lazy, parse_object};

/// The events that the loop acts on.
pub(crate) enum StreamEvent<'a> {
    Text(Cow<'a, str>),
    Reasoning(Cow<'a, str>),
    Item(Option<usize>, &'a RawValue),
    Terminal(Box<Response<'a>>),
    Error(Fault),
}

#[derive(Deserialize)]
struct Typed<'a> {
    #[serde(rename = "type", borrow, default)]
    kind: Cow<'a, str>,
    #[serde(borrow, default)]
    delta: Lazy<'a>,
    #[serde(borrow, default)]
    error: Lazy<'a>,
}

#[derive(Deserialize)]
struct Delta<'a> {
    #[serde(borrow)]
    delta: Cow<'a, str>,
}

#[derive(Deserialize)]
struct Item<'a> {
    #[serde(borrow, default)]
    output_index: Lazy<'a>,
    item: &'a RawValue,
}

#[derive(Deserialize)]
struct Terminal<'a> {
    #[serde(borrow)]
    response: Option<Response<'a>>,
}

impl<'a> StreamEvent<'a> {
    /// `None` for every other event, keep-alives and `[DONE]` among them.
    ///
    /// `name` repeats the `type` in `data`, unless the server leaves it out. Where it is there,
    /// events that echo all the tools or all the text are passed over unread.
    pub(crate) fn parse(name: &str, data: &'a str) -> Option<Self> {
        if let Some(kind) = name.strip_prefix("response.") {
            return Self::of_kind(kind, data, || Some(parse_object::<Delta<'a>>(data)?.delta));
        }
        let event: Typed<'a> = parse_object(data)?;
        match event.kind.strip_prefix("response.") {
            Some(kind) => Self::of_kind(kind, data, || event.delta.text()),
            None if event.kind == "error" || name == "error" => {
                Some(Self::Error(Fault::parse(data)))
            }
            None => Fault::of(event.error).map(Self::Error),
        }
    }

    fn of_kind(
        kind: &str,
        data: &'a str,
        delta: impl FnOnce() -> Option<Cow<'a, str>>,
    ) -> Option<Self> {
        let mended = || parse_object::<Typed<'a>>(data)?.delta.mended_text();
        let delta = || delta().or_else(|| mended().map(Cow::Owned));
        let event_status = match kind {
            "output_text.delta" | "refusal.delta" => return delta().map(Self::Text),
            "reasoning_summary_text.delta" | "reasoning_text.delta" => {
                return delta().map(Self::Reasoning);
            }
            "output_item.done" => {
                let Item { output_index, item } = parse_object(data)?;
                return Some(Self::Item(output_index.get(), item));
            }
            "error" => return Some(Self::Error(Fault::parse(data))),
            "completed" => None,
            "incomplete" => Some("incomplete"),
            "failed" => Some("failed"),
            _ => return None,
        };
        let mut response = parse_object::<Terminal<'a>>(data)?
            .response
            .unwrap_or_default();
        response.event_status = event_status;
        Some(Self::Terminal(Box::new(response)))
    }
}
