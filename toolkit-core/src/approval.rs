use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Tool;

/// The version of a stored [`Proposal`].
const FORMAT: u32 = 1;

/// A checked call that waits for a decision: exactly what will run, and a summary to show.
///
/// Keep it on the server. Whoever can edit a stored proposal chooses what an approval runs.
///
/// ```
/// use toolkit_core::{Context, Invocation, registry, tool};
///
/// /// Delete one draft for good.
/// #[tool(destructive, summary = "Delete draft {id}")]
/// async fn delete_draft(id: u32) {}
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let (registry, ctx) = (registry![delete_draft]?, Context::new());
/// let output = registry.call("delete_draft", r#"{"id": 7}"#, &ctx).await;
/// let proposal = output.into_proposal().expect("nothing has run");
/// assert_eq!(proposal.summary(), "Delete draft 7");
///
/// // A person says yes.
/// let output = registry.call_approved(proposal.approve(), &ctx).await;
/// assert_eq!(output.text(), "success");
/// # Ok(()) }
/// ```
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proposal {
    version: u32,
    tool: String,
    arguments: String,
    summary: String,
    /// In hex, since not every reader of JSON keeps 64 bits.
    fingerprint: String,
}

impl Proposal {
    pub(crate) fn new(tool: &Tool, arguments: String, summary: String) -> Self {
        Self {
            version: FORMAT,
            tool: tool.name().to_owned(),
            arguments,
            summary,
            fingerprint: fingerprint(tool),
        }
    }

    /// The tool's name.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// All the arguments as JSON, with defaults filled in; for a text tool, the text.
    pub fn arguments(&self) -> &str {
        &self.arguments
    }

    /// One line for a person, without control characters or direction overrides.
    pub fn summary(&self) -> &str {
        &self.summary
    }

    /// Whether `tool` is still the one that was proposed, with the same schema and effect.
    pub fn matches(&self, tool: &Tool) -> bool {
        self.version == FORMAT
            && tool.answers_to(&self.tool)
            && self.fingerprint == fingerprint(tool)
    }

    /// Records a yes.
    pub fn approve(self) -> Approval {
        Approval(self)
    }
}

impl fmt::Debug for Proposal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Proposal")
            .field("tool", &self.tool)
            .finish_non_exhaustive()
    }
}

fn fingerprint(tool: &Tool) -> String {
    format!("{:016x}", tool.fingerprint())
}

/// Leave to run one [`Proposal`]. It cannot be cloned or deserialised, and running uses it up.
#[derive(Debug)]
#[must_use = "nothing runs until the approval is passed to `call_approved`"]
pub struct Approval(pub(crate) Proposal);

impl Approval {
    /// Takes the yes back.
    pub fn into_proposal(self) -> Proposal {
        self.0
    }
}
