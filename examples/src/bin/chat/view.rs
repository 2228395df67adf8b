//! What the page is told. Reasoning and the rest of the conversation stay on the server.

use serde::Serialize;
use serde_json::Value;
use toolkit_core::Output;
use toolkit_runtime::{Call, Conversation, Event, PendingCall};

/// One line of a streamed reply.
#[derive(Serialize)]
#[serde(tag = "type", content = "value", rename_all = "snake_case")]
pub(crate) enum Update {
    /// More of what the model is saying.
    Text(String),
    Entry(Entry),
    /// The model's response is complete.
    Keep,
    /// The response broke off, so the text since the last `Keep` comes again.
    Discard,
    Error(String),
    /// The whole chat. It ends every reply.
    View(View),
}

#[derive(Serialize)]
pub(crate) struct View {
    pub(crate) script: Option<Script>,
    pub(crate) entries: Vec<Entry>,
    pub(crate) pause: Option<Pause>,
}

#[derive(Serialize)]
pub(crate) struct Script {
    pub(crate) notice: &'static str,
    pub(crate) request: &'static str,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Entry {
    User {
        text: String,
    },
    Model {
        text: String,
    },
    Call {
        id: String,
        tool: String,
        arguments: String,
    },
    Result {
        id: String,
        text: String,
    },
}

#[derive(Serialize)]
pub(crate) struct Pause {
    id: String,
    cards: Vec<Card>,
}

#[derive(Serialize)]
struct Card {
    id: String,
    tool: String,
    summary: String,
    /// As text, because JavaScript would round a large number.
    arguments: String,
    needs_person: bool,
}

impl Update {
    pub(crate) fn of(event: Event) -> Vec<Self> {
        match event {
            Event::Text(text) => vec![Self::Text(text)],
            Event::CallStarted(call) => vec![Self::call(&call)],
            Event::CallFinished(call, output) => vec![Self::result(&call, &output)],
            Event::CallRefused(call, output) => {
                vec![Self::call(&call), Self::result(&call, &output)]
            }
            Event::Usage(_) => vec![Self::Keep],
            Event::Retrying => vec![Self::Discard],
            _ => Vec::new(),
        }
    }

    fn call(call: &Call) -> Self {
        Self::Entry(Entry::Call {
            id: call.call_id().into(),
            tool: call.tool().into(),
            arguments: call.arguments().into(),
        })
    }

    fn result(call: &Call, output: &Output) -> Self {
        Self::Entry(Entry::Result {
            id: call.call_id().into(),
            text: output.text().into(),
        })
    }
}

impl Pause {
    pub(crate) fn new(id: String, pending: &[PendingCall]) -> Self {
        let card = |call: &PendingCall| Card {
            id: call.id().into(),
            tool: call.tool().into(),
            summary: call.summary().into(),
            arguments: call.arguments().into(),
            needs_person: call.needs_person(),
        };
        let cards = pending.iter().map(card).collect();
        Self { id, cards }
    }
}

pub(crate) fn entries(conversation: &Conversation) -> Vec<Entry> {
    let items = conversation.items();
    items
        .filter_map(|item| entry(&serde_json::from_str(item.get()).ok()?))
        .collect()
}

fn entry(item: &Value) -> Option<Entry> {
    let field = |name| text(&item[name]);
    Some(match (item["role"].as_str(), item["type"].as_str()) {
        (Some("user"), _) => Entry::User {
            text: field("content"),
        },
        (Some("assistant"), _) => Entry::Model {
            text: field("content"),
        },
        (_, Some("function_call")) => Entry::Call {
            id: field("call_id"),
            tool: field("name"),
            arguments: field("arguments"),
        },
        (_, Some("function_call_output")) => Entry::Result {
            id: field("call_id"),
            text: field("output"),
        },
        _ => return None,
    })
}

/// A string, or the text of a list of parts.
fn text(value: &Value) -> String {
    match value {
        Value::Array(parts) => parts
            .iter()
            .filter_map(|part| part["text"].as_str().or(part["refusal"].as_str()))
            .collect(),
        whole => whole.as_str().unwrap_or_default().into(),
    }
}
