//! A request as the server received it.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use hyper::http::request::Parts;
use serde_json::{Value, json};

use crate::json::{list, text};

/// A request that the server received. Cheap to clone.
#[derive(Clone)]
pub struct Request(Arc<Received>);

struct Received {
    head: Parts,
    body: Bytes,
    json: Value,
    /// The user message that a string `input` is short for.
    shorthand: Option<Value>,
}

impl Request {
    pub(super) fn new(head: Parts, body: Bytes) -> Self {
        let json: Value = serde_json::from_slice(&body).unwrap_or_default();
        let shorthand = json["input"]
            .as_str()
            .map(|text| json!({"type": "message", "role": "user", "content": text}));
        Self(Arc::new(Received {
            head,
            body,
            json,
            shorthand,
        }))
    }

    /// The body as JSON, or null if it is not JSON.
    pub fn json(&self) -> &Value {
        &self.0.json
    }

    /// The body, byte for byte.
    pub fn body(&self) -> &[u8] {
        &self.0.body
    }

    /// The first header of this name, in any case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.0.head.headers.get(name)?.to_str().ok()
    }

    /// The path, without any query.
    pub fn path(&self) -> &str {
        self.0.head.uri.path()
    }

    /// The query string, without its `?`.
    pub fn query(&self) -> Option<&str> {
        self.0.head.uri.query()
    }

    /// The input items. A string `input` is given as one user message.
    pub fn input(&self) -> &[Value] {
        self.0
            .shorthand
            .as_ref()
            .map_or_else(|| list(&self.json()["input"]), std::slice::from_ref)
    }

    /// The `call_id` and text of every function and custom tool output in the input, in order.
    ///
    /// The text of an output made of parts is that of its text parts, joined.
    pub fn outputs(&self) -> Vec<(String, String)> {
        let is_output = |item: &&Value| {
            matches!(
                text(&item["type"]),
                "function_call_output" | "custom_tool_call_output"
            )
        };
        let pair = |item: &Value| {
            let output = match &item["output"] {
                Value::Array(parts) => parts.iter().map(|part| text(&part["text"])).collect(),
                whole => text(whole).to_owned(),
            };
            (text(&item["call_id"]).to_owned(), output)
        };
        self.input().iter().filter(is_output).map(pair).collect()
    }

    pub(super) fn method(&self) -> &hyper::Method {
        &self.0.head.method
    }

    pub(super) fn is_streamed(&self) -> bool {
        self.json()["stream"] == true
    }

    pub(super) fn is_stored(&self) -> bool {
        self.json()["store"] != false
    }

    pub(super) fn conversation(&self) -> Option<&str> {
        let conversation = &self.json()["conversation"];
        conversation.as_str().or(conversation["id"].as_str())
    }
}

/// Leaves out the headers, which may hold a key.
impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} {} {}",
            self.method(),
            self.path(),
            String::from_utf8_lossy(self.body())
        )
    }
}
