//! Turns a scripted turn into the response object that a model would give.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::Request;
use super::catalog::Catalog;
use super::step::{Ending, Output, Turn};
use crate::json::list;

/// Fixed, so that the same script always gives the same bytes.
const CREATED_AT: u64 = 1_800_000_000;

/// How every `encrypted_content` from this server begins.
pub(super) const SEAL_PREFIX: &str = "scripted-reasoning:";

/// Stands in for encrypted reasoning. Any scripted server can verify it, so a saved conversation
/// can be continued against a new one.
pub(super) fn seal(reasoning_id: &str) -> String {
    format!("{SEAL_PREFIX}{reasoning_id}:sealed")
}

/// The last number given to each kind of id.
#[derive(Default)]
pub(super) struct Model {
    responses: u64,
    messages: u64,
    calls: u64,
}

impl Model {
    /// `earlier` holds the stored items that precede the request's input.
    pub(super) fn respond(&mut self, turn: Turn, request: &Request, earlier: &[Value]) -> Value {
        let history = earlier.iter().chain(request.input());
        let taken = history
            .flat_map(|item| [&item["id"], &item["call_id"]])
            .filter_map(Value::as_str)
            .collect();
        let is_dictated = matches!(turn.output, Output::Items(_));
        let mut output = match turn.output {
            Output::Calls(calls) => self.calls(calls, request, &taken),
            Output::Message(part) => vec![self.message(&part, &taken)],
            Output::Items(items) => items,
        };
        if let (Ending::Incomplete { .. }, false, Some(last)) =
            (&turn.ending, is_dictated, output.last_mut())
        {
            last["status"] = "incomplete".into();
        }
        self.responses += 1;
        let mut response = json!({
            "id": format!("resp_{}", self.responses),
            "object": "response",
            "created_at": CREATED_AT,
            "status": "completed",
            "error": null,
            "incomplete_details": null,
            "usage": {
                "input_tokens": turn.input_tokens,
                "input_tokens_details": {"cached_tokens": 0},
                "output_tokens": turn.output_tokens,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": turn.input_tokens.saturating_add(turn.output_tokens),
            },
        });
        response["output"] = output.into();
        echo_settings(request, &mut response);
        match turn.ending {
            Ending::Completed => {}
            Ending::Incomplete { reason } => {
                response["status"] = "incomplete".into();
                response["incomplete_details"] = json!({"reason": reason});
            }
            Ending::Failed { code, message } => {
                response["status"] = "failed".into();
                response["error"] = json!({"code": code, "message": message});
                response["usage"] = Value::Null;
            }
        }
        response
    }

    fn message(&mut self, part: &Value, taken: &HashSet<&str>) -> Value {
        let number = next_free(&mut self.messages, &["msg"], taken);
        json!({
            "type": "message",
            "id": format!("msg_{number}"),
            "role": "assistant",
            "status": "completed",
            "phase": "final_answer",
            "content": [part],
        })
    }

    fn calls(
        &mut self,
        calls: Vec<(String, Value)>,
        request: &Request,
        taken: &HashSet<&str>,
    ) -> Vec<Value> {
        let catalog = Catalog::of(request);
        let mut items = Vec::new();
        for (name, arguments) in calls {
            let number = next_free(&mut self.calls, &["call", "fc", "ctc", "rs"], taken);
            if items.is_empty() {
                items.push(reasoning(number, request));
            }
            items.push(call(number, &name, arguments, &catalog));
        }
        items
    }
}

/// Skips ids that the conversation already holds, as it does when another server began it.
fn next_free(counter: &mut u64, prefixes: &[&str], taken: &HashSet<&str>) -> u64 {
    loop {
        *counter += 1;
        if !prefixes
            .iter()
            .any(|prefix| taken.contains(format!("{prefix}_{counter}").as_str()))
        {
            return *counter;
        }
    }
}

fn reasoning(number: u64, request: &Request) -> Value {
    let id = format!("rs_{number}");
    let mut item = json!({"type": "reasoning", "id": id, "summary": []});
    if request.json()["reasoning"]["summary"].is_string() {
        item["summary"] = json!([{"type": "summary_text", "text": "A tool can answer this."}]);
    }
    if list(&request.json()["include"])
        .iter()
        .any(|field| field == "reasoning.encrypted_content")
    {
        item["encrypted_content"] = seal(&id).into();
    }
    item
}

fn call(number: u64, name: &str, arguments: Value, catalog: &Catalog<'_>) -> Value {
    let tool = catalog.find(name);
    let (kind, prefix, field) = match tool {
        Some(tool) if tool.kind == "custom" => ("custom_tool_call", "ctc", "input"),
        _ => ("function_call", "fc", "arguments"),
    };
    let mut item = json!({
        "type": kind,
        "id": format!("{prefix}_{number}"),
        "call_id": format!("call_{number}"),
        "name": tool.map_or(name, |tool| tool.name),
        "status": "completed",
    });
    item[field] = if arguments.is_string() {
        arguments
    } else {
        arguments.to_string().into()
    };
    if let Some(namespace) = tool.and_then(|tool| tool.namespace()) {
        item["namespace"] = namespace.into();
    }
    if tool.is_some_and(|tool| tool.is_async) {
        item["async"] = true.into();
    }
    item
}

fn echo_settings(request: &Request, response: &mut Value) {
    let defaults = [
        ("model", json!("scripted")),
        ("instructions", Value::Null),
        ("metadata", json!({})),
        ("parallel_tool_calls", json!(true)),
        ("previous_response_id", Value::Null),
        ("store", json!(true)),
        ("temperature", json!(1.0)),
        ("tool_choice", json!("auto")),
        ("tools", json!([])),
        ("top_p", json!(1.0)),
    ];
    for (setting, default) in defaults {
        response[setting] = request.json().get(setting).cloned().unwrap_or(default);
    }
}
