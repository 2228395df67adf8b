//! A request body as a list of shared chunks.

use std::collections::{BTreeMap, VecDeque};
use std::convert::Infallible;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use http_body::{Frame, SizeHint};
use serde::Serialize;
use serde_json::Value;

use super::write_json;
use crate::Error;

/// The JSON body of one `POST /responses`. Its chunks are shared with the agent and the
/// conversation, so making and cloning it copies neither the tools nor the history.
#[derive(Clone)]
pub struct Request {
    pub(crate) chunks: VecDeque<Bytes>,
    pub(crate) is_streamed: bool,
}

impl Request {
    /// A body that was written elsewhere, to send as it is. `is_streamed` repeats its `stream`
    /// field, and chooses the timeouts.
    pub fn from_json(body: impl Into<Bytes>, is_streamed: bool) -> Self {
        Self {
            chunks: [body.into()].into(),
            is_streamed,
        }
    }

    /// The body in one piece.
    pub fn to_vec(&self) -> Vec<u8> {
        let chunks: Vec<&[u8]> = self.chunks.iter().map(AsRef::as_ref).collect();
        chunks.concat()
    }

    fn size(&self) -> usize {
        self.chunks.iter().map(Bytes::len).sum()
    }
}

impl http_body::Body for Request {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        Poll::Ready(self.chunks.pop_front().map(Frame::data).map(Ok))
    }

    fn is_end_stream(&self) -> bool {
        self.chunks.is_empty()
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.size() as u64)
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request")
            .field("bytes", &self.size())
            .finish_non_exhaustive()
    }
}

/// Appends `,"name":value`.
pub(crate) fn write_field(buffer: &mut Vec<u8>, name: &str, value: &(impl Serialize + ?Sized)) {
    buffer.push(b',');
    write_json(buffer, name);
    buffer.push(b':');
    write_json(buffer, value);
}

/// Refuses pass-through fields that would fight the loop.
pub(crate) fn check_fields(fields: &BTreeMap<String, Value>) -> Result<(), Error> {
    for (name, value) in fields {
        let fix = match name.as_str() {
            "model" => "pass it to `Agent::builder`",
            "input" => "pass it to `Agent::run`",
            "tools" => "add to it with `hosted_tool`",
            "tool_choice" => "call `tool_choice`",
            "stream" => "call `Agent::stream`",
            "previous_response_id" | "conversation" => {
                "call `chain_responses` to keep the history on the server"
            }
            "background" if value != false => "background responses are not supported",
            "include" if !value.is_array() => "it takes an array of strings",
            _ => continue,
        };
        return Err(Error::config(format!(
            "the request field `{name}` cannot be set so; {fix}"
        )));
    }
    Ok(())
}
