//! The bytes of each reply.

use serde_json::{Value, json};
use workload::{Delivery, INSTRUCTIONS, MODEL, Script};

/// Bursts of bytes, to be written with a pause between them.
pub type Reply = Vec<String>;

pub const REFUSAL: &[u8] =
    b"HTTP/1.1 400 Bad Request\r\ncontent-length: 0\r\nconnection: close\r\n\r\n";

pub fn build(script: &Script, step: usize) -> Reply {
    let items = script.items(step);
    if !script.streams() {
        let body = response(script, step, &items).to_string();
        let length = body.len();
        return vec![format!(
            "{}content-length: {length}\r\n\r\n{body}",
            head("application/json")
        )];
    }

    let paced = script.delivery == Delivery::Paced && step < script.steps;
    let mut stream = Stream::new();
    for kind in ["created", "in_progress"] {
        stream.event(
            kind,
            &json!({}),
            &json!({"response": response(script, step, &[])}),
        );
    }
    for (index, item) in items.iter().enumerate() {
        stream.item(index, item);
        if paced {
            stream.pause();
        }
    }
    stream.event(
        "completed",
        &json!({}),
        &json!({"response": response(script, step, &items)}),
    );
    stream.finish()
}

fn head(content_type: &str) -> String {
    format!("HTTP/1.1 200 OK\r\ncontent-type: {content_type}\r\nx-request-id: req_scripted\r\n")
}

/// A response object, still in progress if it has no items.
fn response(script: &Script, step: usize, items: &[Value]) -> Value {
    let done = !items.is_empty();
    let usage = json!({
        "input_tokens": 2000,
        "input_tokens_details": {"cached_tokens": 1024, "cache_write_tokens": 0},
        "output_tokens": 200,
        "output_tokens_details": {"reasoning_tokens": 64},
        "total_tokens": 2200,
    });
    let echoes = script.delivery == Delivery::Echoed;
    json!({
        "id": format!("resp_{step:048}"),
        "object": "response",
        "created_at": 1_798_000_000,
        "status": if done { "completed" } else { "in_progress" },
        "error": null,
        "incomplete_details": null,
        "instructions": INSTRUCTIONS,
        "model": MODEL,
        "output": items,
        "parallel_tool_calls": true,
        "store": false,
        "tool_choice": "auto",
        "tools": if echoes { workload::tool_definitions() } else { json!([]) },
        "usage": done.then_some(usage),
        "metadata": {},
    })
}

/// Server-sent events, each in an HTTP chunk of its own.
struct Stream {
    bursts: Reply,
    current: String,
    sequence: usize,
}

impl Stream {
    fn new() -> Self {
        let current = head("text/event-stream") + "transfer-encoding: chunked\r\n\r\n";
        Self {
            bursts: Vec::new(),
            current,
            sequence: 0,
        }
    }

    fn item(&mut self, index: usize, item: &Value) {
        let at_item = json!({"output_index": index});
        let mut place = json!({"item_id": item["id"], "output_index": index});
        let added = |field: &str, empty: Value| {
            let mut item = item.clone();
            (item["status"], item[field]) = (json!("in_progress"), empty);
            json!({"item": item})
        };

        if let Some(arguments) = item["arguments"].as_str() {
            self.event(
                "output_item.added",
                &at_item,
                &added("arguments", json!("")),
            );
            for delta in arguments.split_inclusive([',', ':']) {
                self.event(
                    "function_call_arguments.delta",
                    &place,
                    &json!({"delta": delta}),
                );
            }
            self.event(
                "function_call_arguments.done",
                &place,
                &json!({"arguments": arguments}),
            );
        } else if let Some(text) = item["content"][0]["text"].as_str() {
            place["content_index"] = json!(0);
            let empty =
                json!({"type": "output_text", "text": "", "annotations": [], "logprobs": []});
            self.event("output_item.added", &at_item, &added("content", json!([])));
            self.event("content_part.added", &place, &json!({"part": empty}));
            for delta in text.split_inclusive(' ') {
                let fields = json!({"delta": delta, "logprobs": [], "obfuscation": "Xq3vT8mKz"});
                self.event("output_text.delta", &place, &fields);
            }
            self.event(
                "output_text.done",
                &place,
                &json!({"text": text, "logprobs": []}),
            );
            self.event(
                "content_part.done",
                &place,
                &json!({"part": item["content"][0]}),
            );
        } else {
            self.event("output_item.added", &at_item, &json!({"item": item}));
        }
        self.event("output_item.done", &at_item, &json!({"item": item}));
    }

    fn event(&mut self, kind: &str, place: &Value, fields: &Value) {
        let kind = format!("response.{kind}");
        let mut event = json!({"type": kind, "sequence_number": self.sequence});
        for (key, value) in [place, fields]
            .into_iter()
            .filter_map(Value::as_object)
            .flatten()
        {
            event[key] = value.clone();
        }
        self.sequence += 1;
        self.chunk(&format!("event: {kind}\ndata: {event}\n\n"));
    }

    fn chunk(&mut self, data: &str) {
        self.current
            .extend([&format!("{:x}", data.len()), "\r\n", data, "\r\n"]);
    }

    fn pause(&mut self) {
        self.bursts.push(std::mem::take(&mut self.current));
    }

    fn finish(mut self) -> Reply {
        self.chunk("");
        self.pause();
        self.bursts
    }
}
