use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use toolkit_core::{Context, Output};

use crate::approval::WholePendingCall;
use crate::{Decision, PendingCall};

/// One call that the model asked for. It is cheap to clone.
#[derive(Clone)]
pub struct Call(Arc<CallData>);

#[derive(Serialize, Deserialize)]
pub(crate) struct CallData {
    pub(crate) id: String,
    pub(crate) call_id: String,
    pub(crate) tool: String,
    pub(crate) arguments: String,
}

impl Call {
    pub(crate) fn new(data: CallData) -> Self {
        Self(Arc::new(data))
    }

    /// Whether both are clones of one call. A retried response repeats ids, but not calls.
    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// The id that the runtime gave the call, unique across runs. Decisions attach to it.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// The `call_id` that pairs the call with its output in the conversation.
    pub fn call_id(&self) -> &str {
        &self.0.call_id
    }

    /// The tool's current name. If there is no such tool, the name that the model asked for,
    /// limited to the characters of a valid name.
    pub fn tool(&self) -> &str {
        &self.0.tool
    }

    /// The arguments as the model wrote them, unchecked.
    pub fn arguments(&self) -> &str {
        &self.0.arguments
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call")
            .field("id", &self.id())
            .field("tool", &self.tool())
            .finish_non_exhaustive()
    }
}

impl Serialize for Call {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Call {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        CallData::deserialize(deserializer).map(Self::new)
    }
}

/// Something that happened to a call.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Activity {
    /// A destructive call was checked and now needs a decision.
    Proposed(#[serde(with = "WholePendingCall")] PendingCall),
    /// A person or a rule decided.
    Decided(Call, Decision),
    /// The call has passed every check, and its tool runs.
    Started(Call),
    /// A call that started has its output.
    Finished(Call, #[serde(with = "shared_output")] Arc<Output>),
    /// The call got this error without running: it was wrong, denied or left over.
    Refused(Call, #[serde(with = "shared_output")] Arc<Output>),
    /// A write returned after the run had stopped waiting for it. The model does not see this.
    FinishedLate(Call, #[serde(with = "shared_output")] Arc<Output>),
}

mod shared_output {
    use toolkit_core::WholeOutput;

    use super::{Arc, Deserializer, Output, Serializer};

    pub(super) fn serialize<S: Serializer>(output: &Output, to: S) -> Result<S::Ok, S::Error> {
        WholeOutput::serialize(output, to)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Arc<Output>, D::Error> {
        WholeOutput::deserialize(from).map(Arc::new)
    }
}

/// What the [audit hook](crate::AgentBuilder::audit) is shown.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct AuditEntry<'a> {
    /// What happened.
    pub activity: &'a Activity,
    /// The [id](crate::Conversation::id) of the conversation.
    pub conversation_id: &'a str,
    /// The run's context, which names the owner.
    pub context: &'a Context,
}
