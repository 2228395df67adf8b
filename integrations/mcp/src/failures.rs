//! Everything that the server itself says to the model.

use toolkit_core::{Effect, ToolError};

use crate::definition::TEXT_KEY;

const OUTCOME_UNKNOWN: &str = "outcome_unknown";

/// Why a call ended without a result.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Cutoff {
    Timeout,
    Interruption,
}

pub(crate) fn cut_off(effect: Effect, cause: Cutoff) -> ToolError {
    let (code, what) = match cause {
        Cutoff::Timeout => ("timeout", "The call took too long"),
        Cutoff::Interruption => ("interrupted", "The call was interrupted"),
    };
    if effect == Effect::Destructive {
        let message = format!(
            "{what}, so it may or may not have taken effect. Do not repeat it. Check with a read tool, and tell the user."
        );
        return ToolError::new(OUTCOME_UNKNOWN, message);
    }
    ToolError::new(code, format!("{what}. It is safe to repeat.")).retryable(true)
}

/// Whether a write that failed so may have happened all the same.
pub(crate) fn leaves_doubt(effect: Effect, error: &ToolError) -> bool {
    error.code() == OUTCOME_UNKNOWN || (effect == Effect::Idempotent && error.is_retryable())
}

pub(crate) fn text_expected() -> ToolError {
    let message = format!("Send exactly one argument, `{TEXT_KEY}`, which is a string.");
    ToolError::new("invalid_arguments", message)
}

pub(crate) fn cannot_ask() -> ToolError {
    ToolError::new(
        "not_allowed",
        "Not run: this call needs the user's confirmation, and this client cannot ask for it. Tell the user to use a client that supports MCP elicitation.",
    )
}

pub(crate) fn denied() -> ToolError {
    ToolError::new(
        "denied",
        "The call was denied and did not run. Do not repeat it unless the user asks.",
    )
}

fn not_run(message: &str) -> ToolError {
    ToolError::new("not_run", message)
}

pub(crate) fn not_started() -> ToolError {
    not_run("Not run: the request was cancelled before the call started.")
}

pub(crate) fn unanswered() -> ToolError {
    not_run(
        "Not run: the user was asked to confirm, and gave no answer. Make the call again only if they still want it.",
    )
}

pub(crate) fn confirmation_gone() -> ToolError {
    not_run(
        "This request ran nothing: its confirmation has expired, or was already used. Check whether the call has taken effect before you make it again.",
    )
}

pub(crate) fn another_call() -> ToolError {
    not_run(
        "Not run: the user was asked about a different call. Make this one afresh, so that they are asked about it.",
    )
}

pub(crate) fn still_in_doubt() -> ToolError {
    not_run(
        "Not run: the same call was made before, and may have taken effect. Only the user can approve it again, and this client cannot ask them. Check with a read tool, and tell the user.",
    )
}
