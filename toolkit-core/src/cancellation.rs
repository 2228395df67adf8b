use std::collections::BTreeMap;
use std::future::poll_fn;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};

/// A request to stop, shared by its clones. It works on any executor.
///
/// A write is never dropped halfway. On a timeout it is signalled through this instead, and should
/// stop at the next point where that is safe.
///
/// ```
/// use toolkit_core::{Cancellation, Context, Invocation, registry, tool};
///
/// /// Rebuild the index, and say how many shards were done.
/// #[tool(idempotent)]
/// async fn reindex(#[inject] stop: &Cancellation) -> usize {
///     (0..100).take_while(|_| !stop.is_cancelled()).count()
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let (registry, stop) = (registry![reindex]?, Cancellation::new());
/// let invocation = Invocation::new().cancellation(stop.clone());
/// stop.cancel();
/// let output = registry.resolve("reindex")?.call("{}", &Context::new(), invocation).await;
/// assert_eq!(output.text(), "0");
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    state: Mutex<State>,
    next_waiter: AtomicU64,
}

#[derive(Debug, Default)]
struct State {
    cancelled: bool,
    waiters: BTreeMap<u64, Waker>,
}

impl Cancellation {
    /// A signal that has not fired.
    pub fn new() -> Self {
        Self::default()
    }

    /// Fires the signal. Doing so again changes nothing.
    pub fn cancel(&self) {
        let mut state = self.state();
        state.cancelled = true;
        let waiters = std::mem::take(&mut state.waiters);
        drop(state);
        waiters.into_values().for_each(Waker::wake);
    }

    /// Whether the signal has fired.
    pub fn is_cancelled(&self) -> bool {
        self.state().cancelled
    }

    /// Waits for the signal.
    pub async fn cancelled(&self) {
        let waiter = Waiter {
            signal: self,
            id: self.0.next_waiter.fetch_add(1, Ordering::Relaxed),
        };
        poll_fn(|task| {
            let mut state = self.state();
            if state.cancelled {
                return Poll::Ready(());
            }
            state.waiters.insert(waiter.id, task.waker().clone());
            Poll::Pending
        })
        .await;
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Removes its waker when dropped, so that waiting in a `select!` loop does not pile them up.
struct Waiter<'a> {
    signal: &'a Cancellation,
    id: u64,
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        self.signal.state().waiters.remove(&self.id);
    }
}
