use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use toolkit_core::{Effect, Tool};

use crate::{Conversation, Usage};

/// A set of an agent's tools, by name, group or effect.
///
/// ```
/// # use toolkit_core::Effect;
/// # use toolkit_runtime::Tools;
/// let billing_reads = Tools::group("billing").and(Tools::effect(Effect::ReadOnly));
/// let all_but_refunds = Tools::all().except(Tools::named(["refund_invoice"]));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
pub struct Tools(Set);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Set {
    All,
    Named(BTreeSet<String>),
    Group(String),
    Effect(Effect),
    Union(Vec<Set>),
    Intersection(Vec<Set>),
    Not(Box<Set>),
}

impl Tools {
    /// Every tool, hosted ones included.
    pub fn all() -> Self {
        Self(Set::All)
    }

    /// The tools with these names or aliases. A hosted tool goes by its `server_label` if it
    /// has one, and otherwise by its `type`.
    pub fn named<N: Into<String>>(names: impl IntoIterator<Item = N>) -> Self {
        Self(Set::Named(names.into_iter().map(Into::into).collect()))
    }

    /// The tools declared with this `group`.
    pub fn group(group: impl Into<String>) -> Self {
        Self(Set::Group(group.into()))
    }

    /// The tools with this effect. Hosted tools declare none.
    pub fn effect(effect: Effect) -> Self {
        Self(Set::Effect(effect))
    }

    /// The tools in either set.
    pub fn or(self, other: Self) -> Self {
        Self(Set::Union(match self.0 {
            // Kept flat, so that a set built in a loop can still be stored and read back.
            Set::Union(sets) => sets.into_iter().chain([other.0]).collect(),
            set => vec![set, other.0],
        }))
    }

    /// The tools in both sets.
    pub fn and(self, other: Self) -> Self {
        Self(Set::Intersection(match self.0 {
            Set::Intersection(sets) => sets.into_iter().chain([other.0]).collect(),
            set => vec![set, other.0],
        }))
    }

    /// The tools in this set and not in `other`.
    pub fn except(self, other: Self) -> Self {
        self.and(Self(Set::Not(Box::new(other.0))))
    }

    /// Whether `tool` is in the set.
    pub fn contains(&self, tool: &Tool) -> bool {
        self.0.holds(&|leaf| match leaf {
            Set::Named(names) => {
                names.contains(tool.name()) || tool.aliases().any(|alias| names.contains(alias))
            }
            Set::Group(group) => tool.group() == Some(group),
            Set::Effect(effect) => tool.effect() == *effect,
            _ => false,
        })
    }

    pub(crate) fn contains_hosted(&self, name: &str) -> bool {
        self.0
            .holds(&|leaf| matches!(leaf, Set::Named(names) if names.contains(name)))
    }

    /// The first name or group that stands for nothing, in words for an error.
    pub(crate) fn find_unknown(
        &self,
        is_name: &dyn Fn(&str) -> bool,
        is_group: &dyn Fn(&str) -> bool,
    ) -> Option<String> {
        let mut unvisited = vec![&self.0];
        while let Some(set) = unvisited.pop() {
            match set {
                Set::Named(names) => {
                    if let Some(name) = names.iter().find(|name| !is_name(name)) {
                        return Some(format!("tool `{name}`"));
                    }
                }
                Set::Group(group) if !is_group(group) => return Some(format!("group `{group}`")),
                Set::Union(sets) | Set::Intersection(sets) => unvisited.extend(sets),
                Set::Not(set) => unvisited.push(set),
                Set::All | Set::Group(_) | Set::Effect(_) => {}
            }
        }
        None
    }

    /// The intersection, where `None` stands for every tool.
    pub(crate) fn narrow(outer: Option<Self>, inner: Option<Self>) -> Option<Self> {
        outer.into_iter().chain(inner).reduce(Self::and)
    }
}

impl Set {
    fn holds(&self, in_leaf: &dyn Fn(&Self) -> bool) -> bool {
        match self {
            Self::All => true,
            Self::Union(sets) => sets.iter().any(|set| set.holds(in_leaf)),
            Self::Intersection(sets) => sets.iter().all(|set| set.holds(in_leaf)),
            Self::Not(set) => !set.holds(in_leaf),
            leaf => in_leaf(leaf),
        }
    }
}

/// Where a run stands before a request, for
/// [`AgentBuilder::tools_per_step`](crate::AgentBuilder::tools_per_step).
#[derive(Clone, Copy, Debug)]
pub struct NextStep<'a> {
    pub(crate) number: u32,
    pub(crate) usage: Usage,
    pub(crate) succeeded: &'a BTreeSet<String>,
    pub(crate) conversation: &'a Conversation,
}

impl<'a> NextStep<'a> {
    /// The number of the coming request, from 1.
    pub fn number(&self) -> u32 {
        self.number
    }

    /// The tokens that the run has spent.
    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// Whether a call to this tool has succeeded in the run.
    pub fn has_succeeded(&self, tool: &str) -> bool {
        self.succeeded.contains(tool)
    }

    /// The conversation so far.
    pub fn conversation(&self) -> &'a Conversation {
        self.conversation
    }
}
