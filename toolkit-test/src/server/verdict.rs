//! How a test departed from its script.

use std::fmt;
use std::panic::Location;

/// Everything that went wrong while a [`ScriptedServer`](crate::ScriptedServer) ran.
#[derive(Clone)]
pub struct ScriptError(pub(super) Vec<Problem>);

/// One thing that went wrong. `request` is an index into
/// [`requests`](crate::ScriptedServer::requests).
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Problem {
    /// OpenAI would have refused a request, so this server did.
    Refused {
        /// Which request.
        request: usize,
        /// The HTTP status of the reply.
        status: u16,
        /// The error's `code`, which many lack.
        code: Option<String>,
        /// The error's `message`.
        message: String,
    },
    /// One of the script's closures panicked.
    Panicked {
        /// The request that it was looking at.
        request: usize,
        /// The panic message.
        message: String,
    },
    /// A request came after the last step.
    Extra {
        /// Which request.
        request: usize,
    },
    /// No request came for a step.
    Unused {
        /// Where the step is written.
        step: &'static Location<'static>,
    },
}

impl ScriptError {
    /// The problems in the order they arose; never empty.
    pub fn problems(&self) -> &[Problem] {
        &self.0
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused {
                request,
                status,
                message,
                ..
            } => {
                write!(
                    f,
                    "requests()[{request}] was refused with {status}: {message}"
                )
            }
            Self::Panicked { request, message } => {
                write!(f, "the script panicked on requests()[{request}]: {message}")
            }
            Self::Extra { request } => write!(f, "requests()[{request}] came after the last step"),
            Self::Unused { step } => write!(f, "no request came for the step at {step}"),
        }
    }
}

impl fmt::Display for ScriptError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the conversation did not follow the script:")?;
        self.0
            .iter()
            .try_for_each(|problem| write!(f, "\n  - {problem}"))
    }
}

/// The same as `Display`, since this is mostly read through `unwrap`.
impl fmt::Debug for ScriptError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for ScriptError {}
