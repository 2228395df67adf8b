//! The items that we add to a conversation.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use toolkit_core::Output;

use super::item::{CallKind, Fields};
use super::request::write_field;
use super::write_json;
use crate::conversation::History;

#[derive(Serialize)]
#[serde(tag = "type", rename = "message")]
pub(crate) struct TextMessage<'a> {
    role: &'static str,
    content: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) phase: Option<&'a RawValue>,
}

impl<'a> TextMessage<'a> {
    pub(crate) fn new(role: &'static str, content: &'a str) -> Self {
        let phase = None;
        Self {
            role,
            content,
            phase,
        }
    }
}

/// The `output` of a call. It stays as the tool returned it until it enters the history, so it
/// is escaped once.
#[derive(Clone, Serialize)]
#[serde(untagged)]
pub(crate) enum Reply {
    Fresh(#[serde(serialize_with = "serialize_shared")] Arc<Output>),
    Restored(Box<RawValue>),
}

fn serialize_shared<S: serde::Serializer>(output: &Output, to: S) -> Result<S::Ok, S::Error> {
    output.serialize(to)
}

impl Reply {
    /// A little more than the size of most output items, so that one allocation holds a turn.
    pub(crate) fn size_hint(&self) -> usize {
        const ITEM: usize = 128;
        match self {
            Self::Fresh(output) => ITEM + output.size_hint(),
            Self::Restored(json) => ITEM + json.get().len(),
        }
    }
}

impl<'de> Deserialize<'de> for Reply {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Box::deserialize(deserializer).map(Self::Restored)
    }
}

/// What an output item has to repeat from its call, beside the id.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Recipient {
    pub(crate) kind: CallKind,
    caller: Option<Box<RawValue>>,
}

impl Recipient {
    pub(crate) fn new(kind: CallKind, call: &Fields<'_>) -> Self {
        let caller = call.caller.0.map(ToOwned::to_owned);
        Self { kind, caller }
    }

    pub(crate) fn append(&self, call_id: &str, output: &Reply, history: &mut History) {
        history.push_with(|item| {
            item.extend_from_slice(match self.kind {
                CallKind::Function => br#"{"type":"function_call_output""#,
                CallKind::Custom => br#"{"type":"custom_tool_call_output""#,
            });
            write_field(item, "call_id", call_id);
            if let Some(caller) = &self.caller {
                write_field(item, "caller", caller);
            }
            item.extend_from_slice(br#","output":"#);
            match output {
                Reply::Fresh(output) => output.write_json(item),
                Reply::Restored(json) => write_json(item, json),
            }
            item.push(b'}');
        });
    }
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "tool_search_output")]
pub(crate) struct SearchOutput<'a> {
    execution: &'static str,
    status: &'static str,
    call_id: &'a str,
    tools: &'a [Box<RawValue>],
}

impl<'a> SearchOutput<'a> {
    pub(crate) fn new(call_id: &'a str, tools: &'a [Box<RawValue>]) -> Self {
        Self {
            execution: "client",
            status: "completed",
            call_id,
            tools,
        }
    }
}

/// The answer to a hosted MCP server that asks for approval, which no one here can give.
pub(crate) fn mcp_denial(request_id: &str) -> serde_json::Value {
    serde_json::json!({
        "type": "mcp_approval_response",
        "approval_request_id": request_id,
        "approve": false,
    })
}
