//! The serialisable state of a run. Its fields are a stored format: changing one takes a new
//! version and a migration.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq as _;
use toolkit_core::Proposal;

use crate::conversation::Write;
use crate::settings::Settings;
use crate::version::Version;
use crate::wire::output::{Recipient, Reply};
use crate::{Call, Conversation, Decision, Input, StopReason, Usage, id};

/// All that there is to know about one run, as versioned JSON.
///
/// It holds approvals and the secret in the run's pause ids, so it must never reach a client.
#[derive(Clone, Serialize, Deserialize)]
pub struct Run {
    version: Version<1>,
    pub(super) id: String,
    /// Apart from `id`, which leaves the process in idempotency keys and logs.
    secret: String,
    pub(crate) settings: Settings,
    pub(crate) answer_type: Option<String>,
    pub(crate) steps: u32,
    pub(super) calls: usize,
    pub(crate) usage: Usage,
    pub(crate) time_spent: Duration,
    pub(super) is_choice_met: bool,
    /// Responses in a row that had to be sent back.
    pub(super) corrections: u8,
    pub(super) succeeded_tools: BTreeSet<String>,
    pub(super) failed_calls: BTreeSet<String>,
    pub(super) gated_calls: Vec<GatedCall>,
    pub(super) paused_steps: Vec<u32>,
    pub(super) turn: Turn,
    pub(super) is_paused: bool,
    pub(super) was_saved: bool,
    pub(super) ending: Option<Ending>,
    pub(crate) conversation: Conversation,
}

/// The calls of the latest response, until all are answered.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Turn {
    /// Whether the response has ended, and its items are in the conversation.
    pub(super) is_whole: bool,
    pub(super) slots: Vec<Slot>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Slot {
    pub(super) call: Call,
    pub(super) recipient: Recipient,
    pub(super) proposal: Option<Proposal>,
    pub(super) was_reviewed: bool,
    pub(super) state: State,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum State {
    Waiting,
    Reading,
    /// A read that was given up.
    Interrupted,
    /// Being proposed or reviewed.
    Preparing,
    Writing(Write),
    Done {
        reply: Reply,
        fate: Fate,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Fate {
    Succeeded,
    Failed,
    /// Stops the turn's later writes.
    WriteFailed,
    /// Stops the turn's later writes, unless they are approved themselves.
    Denied,
    /// Not run, through no fault of its own.
    Skipped,
}

/// The record of a destructive call, which outlives its turn.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct GatedCall {
    pub(super) id: String,
    pub(super) step: u32,
    pub(super) tool: String,
    pub(super) decision: Option<Decision>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Ending {
    Answered(String),
    Refused(String),
    Stopped {
        reason: StopReason,
        text: String,
    },
    InvalidAnswer(String),
    ToolChoiceIgnored,
    /// Closed before it had an outcome.
    Abandoned,
}

impl Run {
    /// A run that has not started. This draws all the randomness that the run will need.
    pub fn new(input: impl Into<Input>) -> Self {
        let Input {
            message,
            mut conversation,
            settings,
        } = input.into();
        if std::mem::take(&mut conversation.provisional) {
            conversation.answer_open_calls();
        }
        if let Some(message) = message {
            message.append_to(&mut conversation.history);
        }
        conversation.generation = conversation.generation.saturating_add(1);
        Self {
            version: Version,
            id: id::unguessable(),
            secret: id::unguessable(),
            settings,
            answer_type: None,
            steps: 0,
            calls: 0,
            usage: Usage::default(),
            time_spent: Duration::ZERO,
            is_choice_met: false,
            corrections: 0,
            succeeded_tools: BTreeSet::new(),
            failed_calls: BTreeSet::new(),
            gated_calls: Vec::new(),
            paused_steps: Vec::new(),
            turn: Turn::default(),
            is_paused: false,
            was_saved: false,
            ending: None,
            conversation,
        }
    }

    /// As [`new`](Self::new), given the last run of the conversation, which has ended. If the
    /// input's copy of the conversation has missed what that run did, it is brought up to date.
    pub fn after(last: Self, input: impl Into<Input>) -> Self {
        let mut input = input.into();
        last.update(&mut input.conversation);
        Self::new(input)
    }

    /// Gives `copy` the history of this ended run, if the caller has missed it.
    pub(crate) fn update(self, copy: &mut Conversation) {
        // Even a run that ended well may have lost its outcome on the way to the caller.
        let is_missed = match self.conversation.generation.cmp(&copy.generation) {
            Ordering::Greater => true,
            Ordering::Equal => copy.provisional,
            Ordering::Less => false,
        };
        if is_missed {
            let outdated = std::mem::replace(copy, self.conversation);
            copy.doubts.merge(&outdated.doubts);
        } else {
            copy.follow(&self.conversation);
        }
    }

    /// The conversation so far, in which calls under way have no output yet.
    pub fn conversation(&self) -> &Conversation {
        &self.conversation
    }

    /// Whether the run waits for a person.
    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    pub(super) fn pause_id(&self, step: u32) -> String {
        format!("{}_{step}_{}", self.conversation.id(), self.secret)
    }

    /// The id of the conversation that a pause id claims to belong to.
    pub fn conversation_of(pause_id: &str) -> Option<&str> {
        let (conversation, _) = pause_id.split_once('_')?;
        id::is_well_formed(conversation).then_some(conversation)
    }

    /// The step at which the run made this pause.
    pub(crate) fn paused_at(&self, pause_id: &str) -> Option<u32> {
        let mut steps = self.paused_steps.iter().copied();
        steps.find(|&step| {
            self.pause_id(step)
                .as_bytes()
                .ct_eq(pause_id.as_bytes())
                .into()
        })
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.ending.is_some()
    }

    /// The text with which the model ended the run.
    pub(crate) fn last_words(&self) -> Option<&str> {
        match self.ending.as_ref()? {
            Ending::Answered(text) | Ending::Refused(text) | Ending::Stopped { text, .. } => {
                Some(text.as_str()).filter(|text| !text.is_empty())
            }
            _ => None,
        }
    }

    pub(crate) fn was_abandoned(&self) -> bool {
        matches!(self.ending, Some(Ending::Abandoned))
    }

    /// Whether someone holds a pause id with which the run can go on.
    pub(crate) fn is_resumable(&self) -> bool {
        !self.has_ended() && self.has_paused()
    }

    pub(crate) fn has_paused(&self) -> bool {
        !self.paused_steps.is_empty()
    }

    pub(super) fn decision(&self, id: &str) -> Option<&Decision> {
        self.gated_calls
            .iter()
            .rfind(|call| call.id == id)?
            .decision
            .as_ref()
    }
}

impl Slot {
    pub(super) fn fate(&self) -> Option<Fate> {
        match self.state {
            State::Done { fate, .. } => Some(fate),
            _ => None,
        }
    }
}

impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run")
            .field("id", &self.id)
            .field("steps", &self.steps)
            .field("conversation", &self.conversation)
            .finish_non_exhaustive()
    }
}
