use std::fmt;

use serde::{Deserialize, Serialize};

/// What a tool does to the world. Ordering, retries and approval all follow from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// Changes nothing.
    ReadOnly,
    /// A write that is safe to repeat.
    Idempotent,
    /// Irreversible or outward-facing: delete, pay, send, deploy. Runs only once approved.
    Destructive,
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
