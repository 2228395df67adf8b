//! Everything that the server itself says to the model.

use toolkit_core::ToolError;

use crate::definition::TEXT_KEY;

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
        "Not run: an earlier call to this tool may have taken effect. Only the user can approve another, and this client cannot ask them. Check with a read tool, and tell the user.",
    )
}
