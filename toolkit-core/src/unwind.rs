//! Turns a panic in the application's code into a hidden error.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::ToolError;

/// Nothing of ours that `run` touched is read after a panic, so unwinding is safe.
pub(crate) fn catch<T>(run: impl FnOnce() -> T) -> Result<T, ToolError> {
    catch_unwind(AssertUnwindSafe(run)).map_err(|panic| {
        let formatted = panic.downcast_ref::<String>().map(String::as_str);
        let message = formatted.or_else(|| panic.downcast_ref().copied());
        ToolError::hiding(format!("panicked: {}", message.unwrap_or("no message")))
    })
}
