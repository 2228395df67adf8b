//! The input as a conversation: calls with their outputs, reasoning with what follows it.

use std::collections::HashSet;

use hyper::StatusCode;
use serde_json::Value;

use super::{ApiError, Catalog, Checked, Ledger, Request};
use crate::json::text;
use crate::server::ledger::Follower;
use crate::server::model::{SEAL_PREFIX, seal};

pub(super) fn check(request: &Request, catalog: &Catalog<'_>, ledger: &Ledger) -> Checked {
    let Some(earlier) = ledger.context(request) else {
        let id = text(&request.json()["previous_response_id"]);
        return Err(
            ApiError::new(format!("Previous response with id '{id}' not found."))
                .code("previous_response_not_found")
                .param("previous_response_id"),
        );
    };
    let input = request.input();
    let mut ids: HashSet<&str> = earlier.iter().map(|item| text(&item["id"])).collect();
    for (index, item) in input.iter().enumerate() {
        check_id(item, &mut ids, ledger)?;
        match text(&item["type"]) {
            "reasoning" => {
                check_readable(item, request, ledger)?;
                check_follower(item, input.get(index + 1), ledger)?;
            }
            "function_call" | "custom_tool_call" => check_namespace(item, index, catalog, ledger)?,
            _ => {}
        }
    }
    check_pairs(earlier.iter().chain(input))
}

fn invalid_input(message: String) -> ApiError {
    ApiError::new(message).param("input")
}

/// An id is new to the conversation, and comes after the reasoning that led to it.
fn check_id<'a>(item: &'a Value, ids: &mut HashSet<&'a str>, ledger: &Ledger) -> Checked {
    let id = text(&item["id"]);
    if id.is_empty() {
        return Ok(());
    }
    if !ids.insert(id) {
        return Err(invalid_input(format!(
            "Duplicate item found with id {id}. Remove duplicate items from your input and try again."
        )));
    }
    match ledger.reasoned_by.get(id) {
        Some(reasoning) if !reasoning.is_empty() && !ids.contains(reasoning.as_str()) => {
            Err(invalid_input(format!(
                "Item '{id}' of type '{}' was provided without its required 'reasoning' item: '{reasoning}'.",
                item["type"].as_str().unwrap_or("message"),
            )))
        }
        _ => Ok(()),
    }
}

/// Reasoning is either stored or sent back intact. What another service issued cannot be judged.
fn check_readable(item: &Value, request: &Request, ledger: &Ledger) -> Checked {
    let id = text(&item["id"]);
    let issued = ledger.reasoning.get(id);
    let Some(content) = item["encrypted_content"].as_str() else {
        if issued.map_or(request.is_stored(), |issued| issued.is_stored) {
            return Ok(());
        }
        return Err(invalid_input(format!(
            "Item with id '{id}' not found. Items are not persisted when `store` is set to false. \
             Try again with `store` set to true, or remove this item from your input."
        ))
        .status(StatusCode::NOT_FOUND));
    };
    let is_intact = content == seal(id)
        || issued.map_or(!content.starts_with(SEAL_PREFIX), |issued| {
            issued.seals.iter().any(|seal| seal == content)
        });
    if is_intact {
        return Ok(());
    }
    Err(ApiError::new(format!(
        "The encrypted content for item {id} could not be verified."
    ))
    .code("invalid_encrypted_content"))
}

fn check_follower(item: &Value, next: Option<&Value>, ledger: &Ledger) -> Checked {
    let id = text(&item["id"]);
    let is_followed =
        next.is_some_and(
            |next| match ledger.reasoning.get(id).map(|issued| &issued.follower) {
                Some(Follower::Id(follower)) => next["id"] == **follower,
                Some(Follower::Missing) => false,
                Some(Follower::Anonymous) | None => is_from_model(next),
            },
        );
    if is_followed {
        return Ok(());
    }
    Err(invalid_input(format!(
        "Item '{id}' of type 'reasoning' was provided without its required following item."
    )))
}

fn is_from_model(item: &Value) -> bool {
    item["role"]
        .as_str()
        .map_or(!text(&item["type"]).ends_with("_call_output"), |role| {
            role == "assistant"
        })
}

fn check_namespace(call: &Value, index: usize, catalog: &Catalog<'_>, ledger: &Ledger) -> Checked {
    let name = text(&call["name"]);
    let as_sent = ledger.namespaced.get(text(&call["call_id"])).copied();
    let needs_one = as_sent.unwrap_or_else(|| {
        catalog
            .find(name)
            .is_some_and(|tool| tool.namespace().is_some())
    });
    if !needs_one || call["namespace"].is_string() {
        return Ok(());
    }
    Err(ApiError::new(format!(
        "Missing namespace for {kind} '{name}'. It does not exist in the default namespace. \
         Round-trip the model's {kind} item with its namespace field included.",
        kind = text(&call["type"]),
    ))
    .param(format!("input[{index}].namespace")))
}

fn check_pairs<'a>(items: impl Iterator<Item = &'a Value>) -> Checked {
    const FUNCTION: &str = "function call";
    const CUSTOM: &str = "custom tool call";
    const SEARCH: &str = "tool search call";

    let mut called = HashSet::new();
    let mut unanswered = Vec::new();
    // The server answers its own tool searches.
    for item in items.filter(|item| item["execution"] != "server") {
        let Some(id) = item["call_id"].as_str() else {
            continue;
        };
        let (is_output, kinds): (bool, &[&str]) = match text(&item["type"]) {
            "function_call" => (false, &[FUNCTION]),
            "custom_tool_call" => (false, &[CUSTOM]),
            "tool_search_call" => (false, &[SEARCH]),
            // OpenAI takes a function's output as the answer to a search.
            "function_call_output" => (true, &[FUNCTION, SEARCH]),
            "custom_tool_call_output" => (true, &[CUSTOM]),
            "tool_search_output" => (true, &[SEARCH]),
            _ => continue,
        };
        let kind = kinds[0];
        if !is_output {
            called.insert((kind, id));
            if item["async"] != true {
                unanswered.push((kind, id));
            }
        } else if kinds.iter().any(|kind| called.contains(&(kind, id))) {
            unanswered.retain(|(kind, call_id)| !(*call_id == id && kinds.contains(kind)));
        } else {
            return Err(invalid_input(format!(
                "No tool call found for {kind} output with call_id {id}."
            )));
        }
    }
    match unanswered.first() {
        Some((kind, id)) => Err(invalid_input(format!(
            "No tool output found for {kind} {id}."
        ))),
        None => Ok(()),
    }
}
