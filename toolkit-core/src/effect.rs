use std::fmt;

use serde::{Deserialize, Serialize};

/// What a tool does to the world. Ordering, retries and approval all follow from it.
///
/// ```
/// use toolkit_core::{Effect, Registry, tool};
///
/// /// Count the drafts.
/// #[tool(read_only)]
/// async fn count_drafts() {}
///
/// /// Delete every draft.
/// #[tool(destructive)]
/// async fn delete_drafts() {}
///
/// let for_guests = Registry::collect()?.filter(|tool| tool.effect() == Effect::ReadOnly)?;
/// assert!(for_guests.get("delete_drafts").is_none());
/// # Ok::<(), toolkit_core::RegistryError>(())
/// ```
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
