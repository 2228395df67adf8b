use std::fmt;

use serde::{Deserialize, Serialize};

use crate::error::BoxError;
use crate::settings::Settings;
use crate::{Conversation, Error, ErrorKind, Input, Message, PendingCall, ToolChoice, Usage};

/// How a run ended, or why it waits. `T` is the type of a
/// [typed answer](crate::Agent::answering).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Outcome<T = ()> {
    /// The model answered.
    Finished(Answer<T>),
    /// Destructive calls wait for a person.
    Paused(Pause),
    /// The model declined. The text is its refusal.
    Refused(Answer),
    /// The run ended without an answer, and can go on.
    Stopped(Stop),
}

/// The state that every outcome and every run error carries.
#[derive(Clone, Debug)]
pub(crate) struct Snapshot {
    pub(crate) conversation: Conversation,
    /// A message that is not in the conversation yet.
    pub(crate) message: Option<Message>,
    pub(crate) usage: Usage,
    pub(crate) steps: u32,
    pub(crate) settings: Settings,
}

impl Snapshot {
    /// For a run that failed before it began. The message is kept, so nothing is lost by going on.
    pub(crate) fn unstarted(input: Input) -> Self {
        Self {
            conversation: input.conversation,
            message: input.message,
            usage: Usage::default(),
            steps: 0,
            settings: input.settings,
        }
    }

    pub(crate) fn into_input(self) -> Input {
        Input {
            message: self.message,
            conversation: self.conversation,
            settings: self.settings,
        }
    }
}

/// The accessors of a type that holds a snapshot at `$place`.
macro_rules! snapshot_methods {
    ($self:ident => $borrowed:expr, $owned:expr) => {
        /// The conversation so far.
        pub fn conversation(&$self) -> &Conversation {
            &$borrowed.conversation
        }

        /// The conversation so far, to keep for the next turn.
        pub fn into_conversation($self) -> Conversation {
            $owned.conversation
        }

        /// The tokens that the run has spent, across pauses.
        pub fn usage(&$self) -> Usage {
            $borrowed.usage
        }

        /// The responses that the run has received, across pauses.
        pub fn steps(&$self) -> u32 {
            $borrowed.steps
        }
    };
}

macro_rules! snapshot_of {
    ($outcome:expr) => {
        match $outcome {
            Outcome::Finished(Answer { snapshot, .. })
            | Outcome::Paused(Pause { snapshot, .. })
            | Outcome::Refused(Answer { snapshot, .. })
            | Outcome::Stopped(Stop { snapshot, .. }) => snapshot,
        }
    };
}

impl<T> Outcome<T> {
    snapshot_methods!(self => snapshot_of!(self), snapshot_of!(self));
}

impl Outcome {
    pub(crate) fn decode<T, E>(
        self,
        decode: impl Fn(&str) -> Result<T, E>,
    ) -> Result<Outcome<T>, Error>
    where
        E: Into<BoxError>,
    {
        Ok(match self {
            Self::Finished(answer) => Outcome::Finished(answer.decode(decode)?),
            Self::Paused(pause) => Outcome::Paused(pause),
            Self::Refused(refusal) => Outcome::Refused(refusal),
            Self::Stopped(stop) => Outcome::Stopped(stop),
        })
    }
}

/// The model's last words in a run.
#[derive(Clone)]
pub struct Answer<T = ()> {
    pub(crate) text: String,
    pub(crate) value: T,
    pub(crate) snapshot: Box<Snapshot>,
}

impl<T> Answer<T> {
    /// The text, without any commentary that came before it.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The typed answer.
    pub fn value(&self) -> &T {
        &self.value
    }

    /// Takes the typed answer.
    pub fn into_value(self) -> T {
        self.value
    }

    snapshot_methods!(self => self.snapshot, self.snapshot);
}

impl Answer {
    pub(crate) fn decode<T, E>(
        self,
        decode: impl Fn(&str) -> Result<T, E>,
    ) -> Result<Answer<T>, Error>
    where
        E: Into<BoxError>,
    {
        let Self { text, snapshot, .. } = self;
        match decode(&text) {
            Ok(value) => Ok(Answer {
                text,
                value,
                snapshot,
            }),
            Err(cause) => {
                let message = format!(
                    "the answer cannot be read as `{}`",
                    std::any::type_name::<T>()
                );
                let error = Error::new(ErrorKind::InvalidAnswer, message);
                Err(error.caused_by(cause).with_snapshot(snapshot))
            }
        }
    }
}

impl<T> fmt::Debug for Answer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Answer")
            .field("steps", &self.steps())
            .field("usage", &self.usage())
            .finish_non_exhaustive()
    }
}

/// A run that waits for decisions. Its state is in the agent's store.
///
/// It serialises as `{"id", "pending"}`, which is all that a client needs.
#[derive(Clone, Serialize)]
pub struct Pause {
    pub(crate) id: String,
    pub(crate) pending: Vec<PendingCall>,
    #[serde(skip)]
    pub(crate) snapshot: Box<Snapshot>,
}

impl Pause {
    /// The unguessable id to [resume](crate::Agent::resume) with. It is safe in a URL.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The undecided calls, in the model's order.
    pub fn pending(&self) -> &[PendingCall] {
        &self.pending
    }

    snapshot_methods!(self => self.snapshot, self.snapshot);
}

impl fmt::Debug for Pause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pause")
            .field("pending", &self.pending)
            .finish_non_exhaustive()
    }
}

/// A run that ended without an answer. Every call in its conversation has an output.
#[derive(Clone)]
pub struct Stop {
    pub(crate) reason: StopReason,
    pub(crate) text: String,
    pub(crate) snapshot: Box<Snapshot>,
}

/// Why a run ended without an answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StopReason {
    /// It reached `max_steps`.
    StepLimit,
    /// It reached `max_calls`.
    CallBudget,
    /// It reached `max_total_tokens`.
    TokenBudget,
    /// It reached `max_duration`.
    TimeBudget,
    /// The caller [cancelled](crate::Running::cancel_on) it.
    Cancelled,
    /// The server cut the response short, for this reason: `max_output_tokens` or
    /// `content_filter`, for example. None of the response's calls took effect.
    Incomplete(String),
    /// The model kept sending responses with neither a call nor an answer.
    NoAnswer,
}

impl fmt::Display for StopReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::StepLimit => "the run reached `max_steps`",
            Self::CallBudget => "the run reached `max_calls`",
            Self::TokenBudget => "the run reached `max_total_tokens`",
            Self::TimeBudget => "the run reached `max_duration`",
            Self::Cancelled => "the run was cancelled",
            Self::NoAnswer => "the model sent neither a call nor an answer",
            Self::Incomplete(reason) => {
                let reason = toolkit_core::printable(reason);
                return write!(f, "the response was cut short by {reason:.64}");
            }
        })
    }
}

impl Stop {
    /// Why the run ended.
    pub fn reason(&self) -> &StopReason {
        &self.reason
    }

    /// What an incomplete response had said before it was cut. Otherwise empty.
    pub fn partial_text(&self) -> &str {
        &self.text
    }

    /// The input that goes on with the same settings and fresh limits.
    pub fn proceed(self) -> Input {
        self.snapshot.into_input()
    }

    /// The input that asks for an answer from the work so far, without further calls.
    pub fn wrap_up(self) -> Input {
        self.proceed().tool_choice(ToolChoice::None)
    }

    snapshot_methods!(self => self.snapshot, self.snapshot);
}

impl fmt::Debug for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stop")
            .field("reason", &self.reason)
            .finish_non_exhaustive()
    }
}
