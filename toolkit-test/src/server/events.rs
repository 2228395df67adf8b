//! A response as a stream of server-sent events, and back.

use std::fmt::Write;

use bytes::Bytes;
use serde_json::{Value, json};

use crate::json::{list, text};

/// Characters in a delta, about a token's worth.
const DELTA_CHARACTERS: usize = 4;
/// Long texts get longer deltas, so that a test of size limits stays quick.
const MAX_DELTAS: usize = 64;

/// The events that lead up to `response`, and the terminal event that carries it.
pub(super) fn stream(response: &Value) -> (Bytes, Bytes) {
    let mut events = Events::default();
    let started = with(
        response,
        json!({"status": "in_progress", "output": [], "usage": null, "error": null, "incomplete_details": null}),
    );
    events.push("created", json!({"response": started}));
    events.push("in_progress", json!({"response": started}));
    for (index, item) in list(&response["output"]).iter().enumerate() {
        events.item(index, item);
    }
    let head = std::mem::take(&mut events.text);
    events.push(text(&response["status"]), json!({"response": response}));
    (head.into(), events.text.into())
}

/// The finished response in a JSON or event-stream body. A stream gives it a second time with the
/// items of its `output_item.done` events, whose encrypted content differs and is just as valid.
pub(super) fn responses_in(body: &[u8]) -> Vec<Value> {
    if let Ok(response) = serde_json::from_slice(body) {
        return vec![response];
    }
    let (mut response, mut done) = (json!({}), Vec::new());
    for line in String::from_utf8_lossy(body).lines() {
        match line
            .strip_prefix("data:")
            .map(serde_json::from_str::<Value>)
        {
            Some(Ok(mut event)) if event["response"].is_object() => {
                response = event["response"].take();
            }
            Some(Ok(mut event)) if event["type"] == "response.output_item.done" => {
                done.push(event["item"].take());
            }
            _ => {}
        }
    }
    let by_item = with(&response, json!({"output": done}));
    // The later one is what the server stores, so it has to be the fuller.
    let mut responses = vec![by_item, response];
    responses.sort_by_key(|response| list(&response["output"]).len());
    responses
}

#[derive(Default)]
struct Events {
    text: String,
    sequence_number: u64,
}

impl Events {
    fn push(&mut self, name: &str, mut event: Value) {
        event["type"] = format!("response.{name}").into();
        event["sequence_number"] = self.sequence_number.into();
        self.sequence_number += 1;
        _ = write!(self.text, "event: response.{name}\ndata: {event}\n\n");
    }

    fn item(&mut self, index: usize, item: &Value) {
        self.push(
            "output_item.added",
            json!({"output_index": index, "item": in_progress(item)}),
        );
        let at = json!({"output_index": index, "item_id": text(&item["id"])});
        match text(&item["type"]) {
            "function_call" => self.deltas("function_call_arguments", &at, item, "arguments"),
            "custom_tool_call" => self.deltas("custom_tool_call_input", &at, item, "input"),
            "message" | "reasoning" => {
                for (index, part) in list(&item["summary"]).iter().enumerate() {
                    self.part(
                        "reasoning_summary_part",
                        &with(&at, json!({"summary_index": index})),
                        part,
                    );
                }
                for (index, part) in list(&item["content"]).iter().enumerate() {
                    self.part(
                        "content_part",
                        &with(&at, json!({"content_index": index})),
                        part,
                    );
                }
            }
            _ => {}
        }
        self.push(
            "output_item.done",
            json!({"output_index": index, "item": item}),
        );
    }

    fn part(&mut self, name: &str, at: &Value, part: &Value) {
        let (deltas, field, extra) = match text(&part["type"]) {
            "output_text" => ("output_text", "text", json!({"logprobs": []})),
            "refusal" => ("refusal", "refusal", Value::Null),
            "summary_text" => ("reasoning_summary_text", "text", Value::Null),
            "reasoning_text" => ("reasoning_text", "text", Value::Null),
            _ => return,
        };
        self.push(
            &format!("{name}.added"),
            with(at, json!({"part": with(part, json!({field: ""}))})),
        );
        self.deltas(deltas, &with(at, extra), part, field);
        self.push(&format!("{name}.done"), with(at, json!({"part": part})));
    }

    fn deltas(&mut self, name: &str, at: &Value, holder: &Value, field: &str) {
        let whole = text(&holder[field]);
        let characters: Vec<char> = whole.chars().collect();
        for delta in characters.chunks(DELTA_CHARACTERS.max(characters.len().div_ceil(MAX_DELTAS)))
        {
            self.push(
                &format!("{name}.delta"),
                with(at, json!({"delta": String::from_iter(delta)})),
            );
        }
        self.push(&format!("{name}.done"), with(at, json!({field: whole})));
    }
}

/// The item as it is announced: empty, and with its encrypted content cut short, as OpenAI's can be.
fn in_progress(item: &Value) -> Value {
    let mut item = item.clone();
    for (field, value) in item.as_object_mut().into_iter().flatten() {
        match (field.as_str(), value) {
            ("status", value) => *value = "in_progress".into(),
            ("arguments" | "input", Value::String(text)) => text.clear(),
            ("content" | "summary", Value::Array(parts)) => parts.clear(),
            ("encrypted_content", Value::String(sealed)) => _ = sealed.pop(),
            _ => {}
        }
    }
    item
}

/// A copy of the object `base` with `fields` set.
fn with(base: &Value, fields: Value) -> Value {
    let mut merged = base.clone();
    if let (Value::Object(merged), Value::Object(fields)) = (&mut merged, fields) {
        merged.extend(fields);
    }
    merged
}
