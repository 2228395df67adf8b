use std::convert::Infallible;
use std::error::Error;
use std::time::Duration;
use std::{fmt, iter};

use serde::{Deserialize, Serialize, Serializer};

pub(crate) const INTERNAL_ERROR: &str = "internal_error";
const OUTCOME_UNKNOWN: &str = "outcome_unknown";

/// A failure that is meant for the model: a code, and what to do next.
///
/// It reaches the model as `{"error": code, "message": .., "retryable": ..}`. The text of any
/// other error goes to the log instead. An application's own error type opts in with `From`:
///
/// ```
/// use toolkit_core::ToolError;
///
/// #[derive(Debug)]
/// enum BillingError {
///     NoSuchInvoice,
///     Database(std::io::Error),
/// }
///
/// impl From<BillingError> for ToolError {
///     fn from(error: BillingError) -> Self {
///         match error {
///             BillingError::NoSuchInvoice => Self::new("not_found", "Find the id with list_invoices."),
///             BillingError::Database(cause) => Self::internal(cause),
///         }
///     }
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(transparent)]
pub struct ToolError(Box<Inner>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Inner {
    #[serde(rename = "error")]
    code: String,
    message: String,
    retryable: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_after_seconds: Option<u64>,
    #[serde(skip)]
    cause: Option<String>,
}

impl ToolError {
    /// An error that is not worth retrying. The message should say what to do instead.
    pub fn new(code: impl Into<String>, message: impl Into<String>) -> Self {
        Self(Box::new(Inner {
            code: code.into(),
            message: message.into(),
            retryable: false,
            retry_after_seconds: None,
            cause: None,
        }))
    }

    /// A failure whose cause is for the log only. The model reads `internal_error`, or
    /// `outcome_unknown` if the tool is destructive.
    pub fn internal(cause: impl fmt::Debug) -> Self {
        Self::hiding(format!("{cause:?}"))
    }

    /// `outcome_unknown`: a write may or may not have happened, and is not to be repeated. `what`
    /// opens the message, as in "The bank did not answer".
    pub fn outcome_unknown(what: &str) -> Self {
        let message = format!(
            "{what}, so it may or may not have taken effect. Do not repeat it. Check with a read tool, and tell the user."
        );
        Self::new(OUTCOME_UNKNOWN, message)
    }

    /// `denied`: a person refused the call. The reason may be blank.
    pub fn denied(reason: &str) -> Self {
        let reason = match reason.trim() {
            "" => String::new(),
            reason => format!(" Reason: {reason}"),
        };
        let message = format!(
            "The call was denied and did not run. Do not repeat it unless the user asks.{reason}"
        );
        Self::new("denied", message)
    }

    pub(crate) fn hiding(cause: String) -> Self {
        let message = "The tool failed for a reason of its own. If it fails again, tell the user.";
        let mut error = Self::new(INTERNAL_ERROR, message).retryable(true);
        error.0.cause = Some(cause);
        error
    }

    /// The `ToolError` among the sources of `error`, or else an internal error.
    pub(crate) fn find_in(error: &(dyn Error + 'static)) -> Self {
        let chain = || iter::successors(Some(error), |&error| error.source());
        chain()
            .find_map(|error| error.downcast_ref())
            .cloned()
            .unwrap_or_else(|| {
                Self::hiding(
                    chain()
                        .map(ToString::to_string)
                        .collect::<Vec<_>>()
                        .join(": "),
                )
            })
    }

    /// Says whether the same call may succeed later.
    #[must_use]
    pub fn retryable(mut self, retryable: bool) -> Self {
        self.0.retryable = retryable;
        self.0.retry_after_seconds = self.0.retry_after_seconds.filter(|_| retryable);
        self
    }

    /// Makes the error retryable after a wait, which is rounded up to whole seconds.
    #[must_use]
    pub fn retry_after(mut self, wait: Duration) -> Self {
        self.0.retry_after_seconds = Some(
            wait.as_secs()
                .saturating_add((wait.subsec_nanos() > 0).into()),
        );
        self.retryable(true)
    }

    /// The code, such as `not_found`.
    pub fn code(&self) -> &str {
        &self.0.code
    }

    /// What the model is told.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Whether the same call may succeed later.
    pub fn is_retryable(&self) -> bool {
        self.0.retryable
    }

    /// Whether the code is `outcome_unknown`.
    pub fn is_outcome_unknown(&self) -> bool {
        self.code() == OUTCOME_UNKNOWN
    }

    /// Whether a write that failed so may have happened all the same. A repeat of it then needs
    /// the same [idempotency key](crate::Invocation::idempotency_key).
    pub fn leaves_doubt(&self) -> bool {
        self.is_retryable() || matches!(self.code(), OUTCOME_UNKNOWN | INTERNAL_ERROR)
    }

    pub(crate) fn replace_message(&mut self, message: String) -> String {
        std::mem::replace(&mut self.0.message, message)
    }

    /// Moves a hidden cause to the log, and says whether there was one.
    pub(crate) fn log_cause(&mut self, tool: Option<&str>) -> bool {
        let cause = self.0.cause.take();
        cause
            .inspect(|cause| tracing::error!(tool, ?cause, "a tool failed"))
            .is_some()
    }

    /// The error as one part of a result. The item may have been a payment that went through.
    pub(crate) fn of_item(mut self) -> Self {
        if !self.log_cause(None) {
            return self;
        }
        let message = "This item failed for a reason of its own, and may have taken effect. Check before trying it again.";
        Self::new(self.0.code, message)
    }
}

impl Serialize for ToolError {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // A call's own error has been logged by now, so one with a cause is inside a result.
        match self.0.cause {
            Some(_) => self.clone().of_item().0.serialize(serializer),
            None => self.0.serialize(serializer),
        }
    }
}

impl fmt::Display for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code(), self.message())
    }
}

impl Error for ToolError {}

impl From<Infallible> for ToolError {
    fn from(never: Infallible) -> Self {
        match never {}
    }
}
