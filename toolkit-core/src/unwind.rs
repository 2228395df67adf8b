//! Turns a panic in the application's code into a hidden error.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::task::Poll;

use crate::{BoxFuture, ToolError};

/// Nothing of ours that `run` touched is read after a panic, so unwinding is safe.
pub(crate) fn catch<T>(run: impl FnOnce() -> T) -> Result<T, ToolError> {
    catch_unwind(AssertUnwindSafe(run)).map_err(|panic| {
        let formatted = panic.downcast_ref::<String>().map(String::as_str);
        let message = formatted.or_else(|| panic.downcast_ref().copied());
        ToolError::hiding(format!("panicked: {}", message.unwrap_or("no message")))
    })
}

/// As [`catch`], around each poll of a future.
pub(crate) fn catch_in(
    mut future: BoxFuture<'_, ()>,
) -> impl Future<Output = Result<(), ToolError>> {
    poll_fn(move |task| match catch(|| future.as_mut().poll(task)) {
        Ok(poll) => poll.map(Ok),
        Err(panic) => Poll::Ready(Err(panic)),
    })
}
