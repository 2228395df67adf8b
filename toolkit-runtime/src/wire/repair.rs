//! Makes each item of a response fit to be sent back. One that already is keeps its bytes.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::item::{CallKind, Fields, Id, ItemType, Said, UsedIds};
use super::output::{Recipient, TextMessage};
use super::{parse_object, raw_json};

const MAX_CALL_ID: usize = 64;
const MAX_NAME: usize = 64;

/// An item as it will be replayed, and what it means to the loop.
pub(crate) struct Item {
    pub(crate) json: Box<RawValue>,
    pub(crate) meaning: Meaning,
    /// It cannot be sent back under the id that it came with.
    must_detach: bool,
}

pub(crate) enum Meaning {
    Message(Said),
    Reasoning {
        self_contained: bool,
    },
    Compaction,
    /// Something that we answer: a call, a search or a request for approval.
    Question,
    HostedCall,
    Other,
    /// It would make the next request invalid, and is left out.
    Unusable,
    /// It came before, and is left out.
    Repeated,
}

/// What an item asks of us.
pub(crate) enum Question {
    Call(RequestedCall),
    Search { call_id: String, query: String },
    McpApproval { request_id: String },
}

pub(crate) struct RequestedCall {
    pub(crate) call_id: String,
    pub(crate) name: String,
    pub(crate) namespace: Option<String>,
    /// As the model wrote them, whatever is replayed in their place.
    pub(crate) arguments: String,
    pub(crate) is_cut_short: bool,
    pub(crate) recipient: Recipient,
}

/// Repairs the items of one response.
#[derive(Default)]
pub(crate) struct Repairer {
    pub(crate) ids: UsedIds,
    contents: UsedIds,
    /// Our copy no longer pairs up with the server's, so the server's cannot be chained to.
    pub(crate) diverged: bool,
}

type Edits = Vec<(&'static str, Option<Box<RawValue>>)>;

impl Repairer {
    pub(crate) fn repair(
        &mut self,
        json: &RawValue,
        earlier: &UsedIds,
        fresh_call_id: &dyn Fn() -> String,
    ) -> (Item, Option<Question>) {
        let without_repeated_keys;
        let (json, fields) = if let Some(fields) = Fields::of(json) {
            (json, fields)
        } else {
            without_repeated_keys = edit(json, Edits::new());
            let json = &*without_repeated_keys;
            (json, Fields::of(json).unwrap_or_default())
        };

        let mut edits = Edits::new();
        if fields.created_by {
            edits.push(("created_by", None));
        }
        let item_type = fields.item_type();
        let is_repeat =
            fields.identity().is_some() && !self.contents.insert(Id::Content(json.get()));
        let mut must_detach = !self.claim_id(&fields, earlier);
        let mut question = None;
        let meaning = match item_type {
            _ if is_repeat => Meaning::Repeated,
            ItemType::Message if !fields.speaks_for_us() => {
                if !fields.kind.is("message") {
                    edits.push(("type", Some(raw_json("message"))));
                }
                let said = fields.said();
                must_detach |=
                    !fields.has_role("assistant") || !fields.has_content() || said.is_mended;
                Meaning::Message(said)
            }
            ItemType::Reasoning => {
                if fields.summary.0.is_none() {
                    edits.push(("summary", Some(raw_json(&[(); 0]))));
                }
                let self_contained = fields.is_self_contained();
                Meaning::Reasoning { self_contained }
            }
            ItemType::Call(kind) => {
                let call_id = self.call_id(&fields, earlier, fresh_call_id, &mut edits);
                question = Some(Question::Call(call(kind, call_id, &fields, &mut edits)));
                Meaning::Question
            }
            ItemType::Search => {
                let call_id = self.call_id(&fields, earlier, fresh_call_id, &mut edits);
                let query = fields.arguments.0.map_or("", RawValue::get).to_owned();
                question = Some(Question::Search { call_id, query });
                Meaning::Question
            }
            ItemType::McpApproval if !must_detach && let Some(id) = fields.id() => {
                let request_id = id.into_owned();
                question = Some(Question::McpApproval { request_id });
                Meaning::Question
            }
            ItemType::Compaction => Meaning::Compaction,
            ItemType::HostedCall => Meaning::HostedCall,
            ItemType::Other => Meaning::Other,
            ItemType::Message
            | ItemType::McpApproval
            | ItemType::CallOutput
            | ItemType::ClientAction
            | ItemType::OutputOnly
            | ItemType::Untyped => {
                self.diverged = true;
                Meaning::Unusable
            }
        };
        let json = if edits.is_empty() {
            json.to_owned()
        } else {
            edit(json, edits)
        };
        let item = Item {
            json,
            meaning,
            must_detach,
        };
        (item, question)
    }

    /// Whether the item's id, if it has one, is text that no other item uses.
    fn claim_id(&mut self, fields: &Fields<'_>, earlier: &UsedIds) -> bool {
        match fields.id.text() {
            Some(id) => id.is_empty() || self.claim(Id::Item(&id), earlier),
            None => fields.id.0.is_none(),
        }
    }

    fn claim(&mut self, id: Id<'_>, earlier: &UsedIds) -> bool {
        !earlier.contains(id) && self.ids.insert(id)
    }

    /// The `call_id` to answer under.
    fn call_id(
        &mut self,
        fields: &Fields<'_>,
        earlier: &UsedIds,
        fresh_call_id: &dyn Fn() -> String,
        edits: &mut Edits,
    ) -> String {
        if fields.id.is("") {
            edits.push(("id", None));
        }
        match fields.call_id() {
            Some(id) if id.len() <= MAX_CALL_ID && self.claim(Id::Call(&id), earlier) => {
                id.into_owned()
            }
            _ => {
                let id = fresh_call_id();
                self.ids.insert(Id::Call(&id));
                edits.push(("call_id", Some(raw_json(&id))));
                self.diverged = true;
                id
            }
        }
    }
}

fn call(kind: CallKind, call_id: String, fields: &Fields<'_>, edits: &mut Edits) -> RequestedCall {
    let name = fields.name().unwrap_or_default().into_owned();
    if let Cow::Owned(valid) = valid_name(&name) {
        edits.push(("name", Some(raw_json(&valid))));
    }

    let (key, field) = match kind {
        CallKind::Function => ("arguments", fields.arguments),
        CallKind::Custom => ("input", fields.input),
    };
    let text = field.text();
    let is_text = text.is_some();
    // Some servers send the arguments themselves in place of their JSON text.
    let arguments = text.unwrap_or_else(|| field.0.map_or("", RawValue::get).into());
    let replayed = match kind {
        CallKind::Function => replayable_arguments(&arguments),
        CallKind::Custom => &arguments,
    };
    if !is_text || replayed != arguments {
        edits.push((key, Some(raw_json(replayed))));
    }

    RequestedCall {
        call_id,
        name,
        namespace: fields.namespace.non_empty_text().map(Cow::into_owned),
        arguments: arguments.into_owned(),
        // A custom tool takes any text, so no later check would refuse what stands in for it.
        is_cut_short: fields.status.is("incomplete") || (kind == CallKind::Custom && !is_text),
        recipient: Recipient::new(kind, fields),
    }
}

/// The nearest name that the API accepts, borrowed if `name` is one.
pub(crate) fn valid_name(name: &str) -> Cow<'_, str> {
    let is_valid = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    match name.len() {
        0 => "unnamed".to_owned().into(),
        ..=MAX_NAME if name.chars().all(is_valid) => name.into(),
        _ => {
            let chars = name.chars().take(MAX_NAME);
            chars.map(|c| if is_valid(c) { c } else { '_' }).collect()
        }
    }
}

/// Servers that parse replayed arguments refuse the whole request unless they are an object.
fn replayable_arguments(arguments: &str) -> &str {
    parse_object::<IgnoredAny>(arguments).map_or("{}", |_| arguments)
}

/// Sets and removes top-level fields, leaving the bytes of the others as they are.
fn edit(json: &RawValue, edits: Edits) -> Box<RawValue> {
    let mut fields: BTreeMap<String, Box<RawValue>> =
        serde_json::from_str(json.get()).unwrap_or_default();
    for (key, value) in edits {
        match value {
            Some(value) => fields.insert(key.to_owned(), value),
            None => fields.remove(key),
        };
    }
    raw_json(&fields)
}

/// The items to replay. A server takes reasoning only together with the item after it, so
/// reasoning that is bare, or has lost its follower, goes, and the followers lose their tie to it.
pub(crate) fn replayable(items: Vec<Item>, server_keeps_items: bool) -> Vec<Item> {
    let mut kept = Vec::with_capacity(items.len());
    let mut reasoning = Vec::new();
    let mut detached = false;
    for item in items {
        match item.meaning {
            Meaning::Repeated => continue,
            Meaning::Reasoning { self_contained } => {
                let is_bare = !self_contained && !server_keeps_items;
                detached = is_bare || item.must_detach || (detached && !reasoning.is_empty());
                reasoning.push(item);
                continue;
            }
            Meaning::Unusable => detached |= !reasoning.is_empty(),
            _ if detached || item.must_detach => {
                detached |= !reasoning.is_empty();
                kept.extend(item.detached());
            }
            _ => {
                kept.append(&mut reasoning);
                kept.push(item);
            }
        }
        reasoning.clear();
    }
    kept
}

impl Item {
    /// The same item without the id by which a server would look for its reasoning. A hosted
    /// call is nothing without its id.
    fn detached(self) -> Option<Self> {
        let fields = Fields::of(&self.json).unwrap_or_default();
        let json = match &self.meaning {
            Meaning::Message(said) => {
                let text = said.refusal.as_ref().unwrap_or(&said.text);
                let mut message = TextMessage::new("assistant", text);
                message.phase = fields.phase.0;
                raw_json(&message)
            }
            // Our answer to a request for approval names it by its id.
            _ if fields.id.0.is_none() || fields.item_type() == ItemType::McpApproval => self.json,
            Meaning::HostedCall => return None,
            _ => edit(&self.json, vec![("id", None)]),
        };
        Some(Self { json, ..self })
    }
}
