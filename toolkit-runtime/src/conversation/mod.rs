mod doubts;
mod history;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

pub(crate) use self::doubts::{Doubts, Write};
pub(crate) use self::history::History;
use crate::machine::failures;
use crate::version::Version;
use crate::wire::item::{Fields, ItemType, UsedIds};
use crate::wire::output::{Recipient, Reply};
use crate::{Error, ErrorKind, id};

/// Everything said so far, in the form that the model reads.
///
/// Keep it between turns and pass it to [`Input::after`](crate::Input::after). It serialises as
/// versioned JSON, and clones share their bytes. Keep it on the server: whoever can edit it can
/// put words in the model's mouth, though never run a destructive tool.
///
/// A clone is the same conversation, with at most one pause and one writing run at a time. A turn
/// on an older copy starts after any later run that wrote or paused. To go back, or to use one as
/// the start of several, [`fork`](Self::fork) it.
///
/// ```
/// # use toolkit_runtime::{Conversation, Input};
/// # include!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/doctest.rs"));
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let (agent, ctx) = (agent([says("Hello, Ann."), says("Ann.")]), toolkit_core::Context::new());
/// let first = agent.run("I am Ann.", &ctx).await?;
/// let saved = serde_json::to_string(first.conversation())?;
///
/// let conversation: Conversation = serde_json::from_str(&saved)?;
/// let second = agent.run(Input::new("Who am I?").after(conversation), &ctx).await?;
/// assert_eq!(second.conversation().len(), 4);
/// # Ok(()) }
/// ```
#[derive(Clone, Serialize, Deserialize)]
pub struct Conversation {
    version: Version<1>,
    id: String,
    /// How many runs led here, which tells an outdated copy from a current one.
    pub(crate) generation: u64,
    stored: Stored,
    /// This copy was handed out while its run could still go on in the store.
    pub(crate) provisional: bool,
    pub(crate) doubts: Doubts,
    /// The index of the first item that the newest compaction has not made redundant.
    pub(crate) replay_from: usize,
    pub(crate) chain: Option<Chain>,
    /// Last, as a conversation is in its run, for [`History::splice_into`].
    #[serde(rename = "items")]
    pub(crate) history: History,
    #[serde(skip)]
    used_ids: Option<UsedIds>,
}

/// The part of a conversation that the server holds.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Chain {
    pub(crate) response_id: String,
    pub(crate) items: usize,
}

/// Whether the store may know more than this copy. Clones share the flag, so the one that a
/// caller kept learns of a write even when the run is dropped and returns nothing.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "bool", into = "bool")]
struct Stored(Arc<AtomicBool>);

impl From<bool> for Stored {
    fn from(stored: bool) -> Self {
        Self(Arc::new(stored.into()))
    }
}

impl From<Stored> for bool {
    fn from(stored: Stored) -> Self {
        stored.0.load(Relaxed)
    }
}

impl Conversation {
    /// An empty conversation.
    pub fn new() -> Self {
        Self {
            version: Version,
            id: id::unguessable(),
            generation: 0,
            stored: Stored::default(),
            provisional: false,
            doubts: Doubts::default(),
            replay_from: 0,
            chain: None,
            history: History::default(),
            used_ids: None,
        }
    }

    /// A conversation from Responses API input items, such as those that another loop kept.
    /// A call without an output is given one, which says that its outcome is unknown.
    ///
    /// # Errors
    ///
    /// If an item is not a JSON object.
    pub fn from_items<T: Serialize>(items: impl IntoIterator<Item = T>) -> Result<Self, Error> {
        let mut conversation = Self::new();
        for (index, item) in items.into_iter().enumerate() {
            let item = to_raw_value(&item).ok();
            let Some(item) = item.filter(|item| item.get().starts_with('{')) else {
                let message = format!("item {index} is not a JSON object");
                return Err(Error::new(ErrorKind::Format, message));
            };
            conversation.history.push(&item);
        }
        conversation.answer_open_calls();
        Ok(conversation)
    }

    /// An id that lasts through all turns. It is not a secret.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The items in order, each as its Responses API JSON.
    pub fn items(&self) -> impl Iterator<Item = &RawValue> {
        self.history.items()
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.history.len()
    }

    /// Whether nothing has been said.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A separate conversation that starts with the same items.
    #[must_use]
    pub fn fork(&self) -> Self {
        Self {
            id: id::unguessable(),
            stored: Stored::default(),
            ..self.clone()
        }
    }

    /// Drops all but the last `turns` turns, of which at least one is kept.
    ///
    /// A turn is a user message and all that follows it, so a call is never parted from its
    /// output or its reasoning. System and developer messages before the first turn are kept.
    pub fn keep_last_turns(&mut self, turns: usize) {
        let starts = self.turn_starts();
        if let Some(&start) = starts.iter().nth_back(turns.saturating_sub(1)) {
            self.drop_before(start);
        }
    }

    /// Drops the oldest turns until the rest take at most `bytes` of JSON, or one turn is left.
    /// It cuts as [`keep_last_turns`](Self::keep_last_turns) does.
    pub fn trim_to_bytes(&mut self, bytes: usize) {
        if self.history.size_from(0) <= bytes {
            return;
        }
        let starts = self.turn_starts();
        let too_large = starts.partition_point(|&start| self.history.size_from(start) > bytes);
        if let Some(&start) = starts.get(too_large).or(starts.last()) {
            self.drop_before(start);
        }
    }

    fn turn_starts(&self) -> Vec<usize> {
        let from_user = |(index, item)| Fields::of(item)?.has_role("user").then_some(index);
        self.items().enumerate().filter_map(from_user).collect()
    }

    fn drop_before(&mut self, start: usize) {
        let instructs = |item: &&RawValue| {
            Fields::of(item).is_some_and(|it| it.has_role("system") || it.has_role("developer"))
        };
        let preamble = self.items().take_while(instructs).count();
        if start > preamble {
            let kept = self.items().take(preamble).chain(self.items().skip(start));
            self.history = kept.collect();
            let compacted = self.replay_from.checked_sub(start);
            self.replay_from = compacted.map_or(0, |offset| preamble + offset);
            self.chain = None;
            self.used_ids = None;
        }
    }

    pub(crate) fn is_stored(&self) -> bool {
        self.stored.clone().into()
    }

    pub(crate) fn mark_stored(&self) {
        self.stored.0.store(true, Relaxed);
    }

    /// Takes over what must not be forgotten of another branch of this conversation.
    pub(crate) fn follow(&mut self, other: &Self) {
        self.doubts.merge(&other.doubts);
        self.generation = self.generation.max(other.generation);
    }

    /// As [`follow`](Self::follow), for a run that has already begun.
    pub(crate) fn supersede(&mut self, other: &Self) {
        self.follow(other);
        self.generation = self.generation.max(other.generation.saturating_add(1));
    }

    /// The ids of all items so far, found on first use.
    pub(crate) fn used_ids(&mut self) -> &mut UsedIds {
        let history = &self.history;
        self.used_ids
            .get_or_insert_with(|| history.fields().collect())
    }

    /// Answers calls whose run is no longer there to say what became of them.
    pub(crate) fn answer_open_calls(&mut self) {
        let mut open = BTreeMap::new();
        for (index, item) in self.history.fields().enumerate() {
            let Some(call_id) = item.call_id() else {
                continue;
            };
            match item.item_type() {
                ItemType::Call(kind) => {
                    let tool = item.name().unwrap_or_default().into_owned();
                    open.insert(
                        call_id.into_owned(),
                        (index, tool, Recipient::new(kind, &item)),
                    );
                }
                ItemType::CallOutput => _ = open.remove(&*call_id),
                _ => {}
            }
        }
        let mut open: Vec<_> = open.into_iter().collect();
        open.sort_by_key(|(_, (index, ..))| *index);
        for (call_id, (_, tool, recipient)) in open {
            let reply = Reply::Fresh(Arc::new(failures::record_lost().into()));
            recipient.append(&call_id, &reply, &mut self.history);
            self.doubts.require_person(&tool);
        }
    }
}

impl Default for Conversation {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Conversation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Conversation")
            .field("id", &self.id)
            .field("items", &self.len())
            .finish_non_exhaustive()
    }
}
