use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// Writes of a conversation that may or may not have happened.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Doubts {
    unresolved: Vec<Write>,
    /// Destructive tools that only a person may approve from now on.
    needs_person: BTreeSet<String>,
}

/// A write with the key that lets the other side recognise a retry of it.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Write {
    pub(crate) tool: String,
    /// Canonical, so that spelling and key order do not hide a retry.
    pub(crate) arguments: String,
    pub(crate) idempotency_key: String,
}

impl Doubts {
    /// The write for a call: under its old key if it retries an unresolved one.
    pub(crate) fn write(&self, tool: &str, arguments: String, fresh_key: &str) -> Write {
        let mut unresolved = self.unresolved.iter();
        let retried = unresolved.find(|write| write.tool == tool && write.arguments == arguments);
        retried.cloned().unwrap_or_else(|| Write {
            tool: tool.to_owned(),
            arguments,
            idempotency_key: fresh_key.to_owned(),
        })
    }

    pub(crate) fn raise(&mut self, write: Write) {
        if !self.unresolved.contains(&write) {
            self.unresolved.push(write);
        }
    }

    pub(crate) fn resolve(&mut self, write: &Write) {
        self.unresolved.retain(|unresolved| unresolved != write);
    }

    pub(crate) fn require_person(&mut self, tool: &str) {
        self.needs_person.insert(tool.to_owned());
    }

    pub(crate) fn needs_person(&self, tool: &str) -> bool {
        self.needs_person.contains(tool)
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        for write in &other.unresolved {
            self.raise(write.clone());
        }
        self.needs_person.extend(other.needs_person.iter().cloned());
    }
}
