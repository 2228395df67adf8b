use crate::error::INTERNAL_ERROR;
use crate::{Effect, ToolError};

/// Why a loop has no result of a call that it started.
///
/// ```
/// use toolkit_core::{Cutoff, Effect};
///
/// assert!(Cutoff::Timeout.error(Effect::Idempotent).is_retryable());
/// assert!(Cutoff::Timeout.error(Effect::Destructive).is_outcome_unknown());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cutoff {
    /// The call took too long.
    Timeout,
    /// The call was cancelled, or its process stopped.
    Interruption,
    /// The task or worker that ran the call was lost.
    Crash,
}

impl Cutoff {
    /// What to tell the model. `effect` is that of the work under way, so a preview is a read.
    pub fn error(self, effect: Effect) -> ToolError {
        if effect == Effect::Destructive {
            return ToolError::outcome_unknown(match self {
                Self::Timeout => "The call took too long",
                Self::Interruption | Self::Crash => "The call was interrupted",
            });
        }
        let (code, message) = match self {
            Self::Timeout => (
                "timeout",
                "The call took too long. Try again, or ask for less.",
            ),
            Self::Interruption => (
                "interrupted",
                "The call was interrupted. It is safe to repeat.",
            ),
            Self::Crash => (
                INTERNAL_ERROR,
                "The tool failed. It is safe to repeat the call.",
            ),
        };
        ToolError::new(code, message).retryable(true)
    }
}
