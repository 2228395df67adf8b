//! What the server has said, which later requests are held to.

use std::collections::HashMap;

use serde_json::Value;

use super::Request;
use crate::json::{list, text};

#[derive(Default)]
pub(super) struct Ledger {
    /// Everything up to the end of a stored response, by its id.
    responses: HashMap<String, Vec<Value>>,
    conversations: HashMap<String, Vec<Value>>,
    pub reasoning: HashMap<String, Reasoning>,
    /// The id of the reasoning item that came right before an item, by that item's id.
    pub reasoned_by: HashMap<String, String>,
    /// Whether a call was sent with a namespace, by `call_id`.
    pub namespaced: HashMap<String, bool>,
}

#[derive(Default)]
pub(super) struct Reasoning {
    pub seals: Vec<String>,
    pub is_stored: bool,
    pub follower: Follower,
}

/// The item that came after a reasoning item in its response.
#[derive(Default)]
pub(super) enum Follower {
    #[default]
    Missing,
    Anonymous,
    Id(String),
}

impl Ledger {
    /// The stored items that precede the request's input, or `None` if it names an unknown
    /// response. An unknown conversation is a new one.
    pub(super) fn context(&self, request: &Request) -> Option<&[Value]> {
        if let Some(id) = request.json()["previous_response_id"].as_str() {
            return self.responses.get(id).map(Vec::as_slice);
        }
        let conversation = request
            .conversation()
            .and_then(|id| self.conversations.get(id));
        Some(conversation.map_or(&[], Vec::as_slice))
    }

    pub(super) fn record(&mut self, request: &Request, response: &Value) {
        let output = list(&response["output"]);
        // A script may use an id again; its latest use is the one that counts.
        for item in output {
            self.reasoned_by.remove(text(&item["id"]));
        }
        for (index, item) in output.iter().enumerate() {
            if let Some(call_id) = item["call_id"].as_str() {
                self.namespaced
                    .insert(call_id.to_owned(), item["namespace"].is_string());
            }
            if item["type"] == "reasoning" {
                self.record_reasoning(item, output.get(index + 1), request.is_stored());
            }
        }
        if request.is_stored() {
            let items = [
                self.context(request).unwrap_or_default(),
                request.input(),
                output,
            ]
            .concat();
            if let Some(id) = request.conversation() {
                self.conversations.insert(id.to_owned(), items.clone());
            }
            self.responses
                .insert(text(&response["id"]).to_owned(), items);
        }
    }

    fn record_reasoning(&mut self, item: &Value, next: Option<&Value>, is_stored: bool) {
        let id = text(&item["id"]);
        let reasoning = self.reasoning.entry(id.to_owned()).or_default();
        reasoning
            .seals
            .extend(item["encrypted_content"].as_str().map(str::to_owned));
        reasoning.is_stored = is_stored;
        reasoning.follower = match next.map(|next| text(&next["id"])) {
            None => Follower::Missing,
            Some("") => Follower::Anonymous,
            Some(follower) => {
                self.reasoned_by.insert(follower.to_owned(), id.to_owned());
                Follower::Id(follower.to_owned())
            }
        };
    }
}
