use std::fmt;

use serde::ser::SerializeStruct as _;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;
use toolkit_core::Proposal;

/// A destructive call that waits for a decision. What it shows is what will run.
///
/// It serialises for an approval card as
/// `{"status": "needs_confirmation", "id", "tool", "summary", "arguments", "needs_person"}`.
#[derive(Clone)]
pub struct PendingCall {
    pub(crate) id: String,
    pub(crate) proposal: Proposal,
    pub(crate) takes_text: bool,
    pub(crate) needs_person: bool,
}

/// All of a [`PendingCall`] for serde, where the card leaves out the fingerprint.
#[derive(Serialize, Deserialize)]
#[serde(remote = "PendingCall")]
pub(crate) struct WholePendingCall {
    id: String,
    proposal: Proposal,
    takes_text: bool,
    needs_person: bool,
}

impl PendingCall {
    /// The id to [approve](Decisions::approve) or [deny](Decisions::deny).
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The tool's name.
    pub fn tool(&self) -> &str {
        self.proposal.tool()
    }

    /// All the arguments as JSON, checked and with defaults resolved. For a custom tool, its text.
    pub fn arguments(&self) -> &str {
        self.proposal.arguments()
    }

    /// What will happen, in words for a person, free of control characters.
    pub fn summary(&self) -> &str {
        self.proposal.summary()
    }

    /// Whether an earlier call to this tool in the conversation ended as `outcome_unknown`.
    /// A rule's approval then counts for nothing, and the person should check what happened.
    pub fn needs_person(&self) -> bool {
        self.needs_person
    }
}

impl Serialize for PendingCall {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut call = serializer.serialize_struct("PendingCall", 6)?;
        call.serialize_field("status", "needs_confirmation")?;
        call.serialize_field("id", self.id())?;
        call.serialize_field("tool", self.tool())?;
        call.serialize_field("summary", self.summary())?;
        match serde_json::from_str::<&RawValue>(self.arguments()) {
            Ok(json) if !self.takes_text => call.serialize_field("arguments", json)?,
            _ => call.serialize_field("arguments", self.arguments())?,
        }
        call.serialize_field("needs_person", &self.needs_person)?;
        call.end()
    }
}

impl fmt::Debug for PendingCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PendingCall")
            .field("id", &self.id())
            .field("tool", &self.tool())
            .finish_non_exhaustive()
    }
}

/// Who made a [`Decision`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Decider {
    /// A person, with their name if the application gave it.
    Person(Option<String>),
    /// The application's [approver](crate::AgentBuilder::approver), by itself.
    Rule,
}

/// The record of an approval or denial.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decision {
    denial: Option<String>,
    decider: Decider,
}

impl Decision {
    /// Whether the call may run.
    pub fn is_approved(&self) -> bool {
        self.denial.is_none()
    }

    /// The reason for a denial, which the model is told.
    pub fn reason(&self) -> Option<&str> {
        self.denial.as_deref()
    }

    /// Who decided.
    pub fn decider(&self) -> &Decider {
        &self.decider
    }
}

/// A person's decisions on some or all calls of a [`Pause`](crate::Pause).
///
/// Each decision is final, and repeating it is harmless. A call left out stays paused.
///
/// ```
/// # use toolkit_runtime::Decisions;
/// # let (first, second) = ("a", "b");
/// let decisions = Decisions::new().approve(first).deny(second, "Too much.").by("manager-3");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
pub struct Decisions {
    denials: Vec<(String, Option<String>)>,
    person: Option<String>,
}

impl Decisions {
    /// No decisions. Resuming with none continues an interrupted run, or returns its outcome.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets the call run, once.
    pub fn approve(mut self, id: impl Into<String>) -> Self {
        self.denials.push((id.into(), None));
        self
    }

    /// Refuses the call. The model is told `reason`.
    pub fn deny(mut self, id: impl Into<String>, reason: impl Into<String>) -> Self {
        self.denials.push((id.into(), Some(reason.into())));
        self
    }

    /// Records who decided, who need not be the run's owner.
    pub fn by(mut self, person: impl Into<String>) -> Self {
        self.person = Some(person.into());
        self
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, Decision)> {
        self.denials.iter().map(|(id, denial)| {
            let decision = Decision {
                denial: denial.clone(),
                decider: Decider::Person(self.person.clone()),
            };
            (id.as_str(), decision)
        })
    }
}

/// What an [approver](crate::AgentBuilder::approver) says about one call.
///
/// It is recorded as a rule's decision, unless [`by`](Self::by) names the person who was asked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
pub struct Verdict(pub(crate) Option<Decision>);

impl Verdict {
    /// Lets the call run, once.
    pub fn approve() -> Self {
        Self::rule(None)
    }

    /// Refuses the call. The model is told `reason`.
    pub fn deny(reason: impl Into<String>) -> Self {
        Self::rule(Some(reason.into()))
    }

    /// Leaves the decision to a person, by pausing the run.
    pub fn pause() -> Self {
        Self(None)
    }

    /// Records that this person decided, at a terminal for example.
    pub fn by(mut self, person: impl Into<String>) -> Self {
        if let Some(decision) = &mut self.0 {
            decision.decider = Decider::Person(Some(person.into()));
        }
        self
    }

    fn rule(denial: Option<String>) -> Self {
        let decider = Decider::Rule;
        Self(Some(Decision { denial, decider }))
    }
}
