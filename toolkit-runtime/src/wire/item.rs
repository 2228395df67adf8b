//! A view of the few fields of an item that the loop reads.

use std::borrow::Cow;
use std::hash::BuildHasher;

use foldhash::HashSet;
use foldhash::quality::FixedState;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use super::Lazy;

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(crate) struct Fields<'a> {
    #[serde(rename = "type")]
    pub(super) kind: Lazy<'a>,
    pub(super) id: Lazy<'a>,
    pub(super) status: Lazy<'a>,
    pub(super) call_id: Lazy<'a>,
    pub(super) name: Lazy<'a>,
    pub(super) namespace: Lazy<'a>,
    pub(super) arguments: Lazy<'a>,
    pub(super) input: Lazy<'a>,
    pub(super) caller: Lazy<'a>,
    pub(super) execution: Lazy<'a>,
    pub(super) role: Lazy<'a>,
    pub(super) phase: Lazy<'a>,
    pub(super) content: Lazy<'a>,
    pub(super) summary: Lazy<'a>,
    pub(super) encrypted_content: Lazy<'a>,
    #[serde(deserialize_with = "is_present")]
    pub(super) created_by: bool,
}

fn is_present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    IgnoredAny::deserialize(deserializer).map(|_| true)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ItemType {
    Message,
    Reasoning,
    Compaction,
    Call(CallKind),
    CallOutput,
    /// A tool search for us to run.
    Search,
    /// A hosted MCP server asks for leave to call one of its tools.
    McpApproval,
    /// A call to a built-in tool that the client would have to carry out.
    ClientAction,
    /// A call that the server has carried out.
    HostedCall,
    /// A server sends it, and refuses it as input.
    OutputOnly,
    /// A type that the loop only replays.
    Other,
    Untyped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CallKind {
    Function,
    Custom,
}

/// What a message says.
#[derive(Default)]
pub(crate) struct Said {
    pub(crate) text: String,
    pub(crate) refusal: Option<String>,
    pub(crate) is_commentary: bool,
    /// The message as it came is not valid Unicode.
    pub(crate) is_mended: bool,
}

impl<'a> Fields<'a> {
    /// `None` unless `item` is an object in which none of these fields repeats.
    pub(crate) fn of(item: &'a RawValue) -> Option<Self> {
        super::parse_object(item.get())
    }

    pub(crate) fn item_type(&self) -> ItemType {
        match self.kind.non_empty_text().as_deref() {
            Some("message") => ItemType::Message,
            Some("reasoning") => ItemType::Reasoning,
            Some("compaction") => ItemType::Compaction,
            Some("function_call") => ItemType::Call(CallKind::Function),
            Some("custom_tool_call") => ItemType::Call(CallKind::Custom),
            Some("function_call_output" | "custom_tool_call_output") => ItemType::CallOutput,
            Some("tool_search_call") if self.execution.is("client") => ItemType::Search,
            Some("mcp_approval_request") => ItemType::McpApproval,
            Some("computer_call" | "local_shell_call" | "apply_patch_call") => {
                ItemType::ClientAction
            }
            Some(kind) if kind.ends_with("_call") && kind != "tool_search_call" => {
                ItemType::HostedCall
            }
            Some("additional_tools") if !self.has_role("developer") => ItemType::OutputOnly,
            Some(_) => ItemType::Other,
            None if self.has_role("assistant") => ItemType::Message,
            None => ItemType::Untyped,
        }
    }

    pub(crate) fn id(&self) -> Option<Cow<'a, str>> {
        self.id.non_empty_text()
    }

    pub(crate) fn call_id(&self) -> Option<Cow<'a, str>> {
        self.call_id.non_empty_text()
    }

    pub(crate) fn name(&self) -> Option<Cow<'a, str>> {
        self.name.text()
    }

    /// What tells this item from the others of its response.
    pub(crate) fn identity(&self) -> Option<Cow<'a, str>> {
        self.id().or_else(|| self.call_id())
    }

    pub(crate) fn has_role(&self, role: &str) -> bool {
        self.role.is(role)
    }

    /// Whether a message has a role that only the application may write under.
    pub(super) fn speaks_for_us(&self) -> bool {
        matches!(
            self.role.text().as_deref(),
            Some("system" | "developer" | "user")
        )
    }

    pub(crate) fn has_arguments(&self) -> bool {
        let arguments = self.arguments.text();
        arguments.is_some_and(|text| !matches!(text.trim(), "" | "{}"))
    }

    pub(super) fn has_content(&self) -> bool {
        let content = self.content.0;
        content.is_some_and(|json| json.get().starts_with(['"', '[']))
    }

    /// Whether a reasoning item holds its reasoning, rather than an id for the server to look up.
    pub(super) fn is_self_contained(&self) -> bool {
        let ciphertext = self.encrypted_content.0;
        ciphertext.is_some_and(|json| json.get() != r#""""#) || !self.content.elements().is_empty()
    }

    pub(super) fn said(&self) -> Said {
        #[derive(Default, Deserialize)]
        #[serde(default, bound(deserialize = "'de: 'a"))]
        struct Part<'a> {
            #[serde(rename = "type")]
            kind: Lazy<'a>,
            text: Lazy<'a>,
            refusal: Lazy<'a>,
        }

        let mut is_mended = false;
        let mut read = |field: Lazy<'a>| {
            let mended = || {
                field
                    .mended_text()
                    .inspect(|_| is_mended = true)
                    .map(Cow::Owned)
            };
            field.text().or_else(mended).unwrap_or_default()
        };
        let mut said = Said {
            text: read(self.content).into_owned(),
            is_commentary: self.phase.is("commentary"),
            ..Said::default()
        };
        for part in self
            .content
            .elements()
            .into_iter()
            .filter_map(Lazy::get::<Part<'_>>)
        {
            if part.kind.is("refusal") {
                *said.refusal.get_or_insert_default() += &read(part.refusal);
            } else if !part.kind.is("reasoning_text") {
                said.text += &read(part.text);
            }
        }
        Said { is_mended, ..said }
    }
}

/// Ids that a further item must not repeat. A hash collision only costs a needless fresh id.
#[derive(Clone, Default)]
pub(crate) struct UsedIds(HashSet<u64>);

#[derive(Clone, Copy, Hash)]
pub(crate) enum Id<'a> {
    Item(&'a str),
    Call(&'a str),
    /// The whole JSON of an item.
    Content(&'a str),
}

impl Id<'_> {
    fn hashed(self) -> u64 {
        FixedState::default().hash_one(self)
    }
}

impl UsedIds {
    pub(crate) fn contains(&self, id: Id<'_>) -> bool {
        self.0.contains(&id.hashed())
    }

    /// Returns whether the id is new.
    pub(crate) fn insert(&mut self, id: Id<'_>) -> bool {
        self.0.insert(id.hashed())
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.0.extend(other.0);
    }
}

impl<'a> FromIterator<Fields<'a>> for UsedIds {
    fn from_iter<I: IntoIterator<Item = Fields<'a>>>(items: I) -> Self {
        let mut used = Self::default();
        for item in items {
            if let Some(call_id) = item.call_id() {
                used.insert(Id::Call(&call_id));
            }
            if let Some(id) = item.id() {
                used.insert(Id::Item(&id));
            }
        }
        used
    }
}
