//! What a caller holds while a run is under way: a future, or a stream of events.

use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};

use futures_util::Stream;
use futures_util::future::BoxFuture;
use tokio::runtime::Handle;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use toolkit_core::{Output, ToolError};

use super::{Halt, Session, telemetry};
use crate::{Call, Error, Outcome, StopReason, Usage};

pub(crate) type Decode<T> = Arc<dyn Fn(&str) -> Result<T, ToolError> + Send + Sync>;

/// What the caller wants of the driver. It needs no waker: the caller sets it, and then polls.
#[derive(Clone, Default)]
pub(super) struct Signal(Arc<OnceLock<Wish>>);

enum Wish {
    Cancel,
    Leave,
}

impl Signal {
    pub(super) fn halt(&self) -> Option<Halt> {
        Some(match self.0.get()? {
            Wish::Cancel => Halt::Stop(StopReason::Cancelled),
            Wish::Leave => Halt::Dropped,
        })
    }
}

/// A run as a future. It owns all that it needs, so it can be spawned.
///
/// Dropping it stops the run, but a write that has started finishes and is recorded.
#[must_use = "a run does nothing until it is awaited"]
pub struct Running<T = ()> {
    run: Option<BoxFuture<'static, Result<Outcome, Error>>>,
    decode: Decode<T>,
    signal: Signal,
    cancel_on: Option<BoxFuture<'static, ()>>,
    /// Known from the first poll on.
    runtime: Option<Handle>,
}

impl<T> Running<T> {
    pub(crate) fn new<F>(
        session: Session,
        decode: Decode<T>,
        run: impl FnOnce(Session) -> F,
    ) -> Self
    where
        F: Future<Output = Result<Outcome, Error>> + Send + 'static,
    {
        let (signal, span) = (
            session.signal.clone(),
            telemetry::agent_span(&session.agent),
        );
        Self {
            run: Some(telemetry::traced(Box::pin(run(session)), span)),
            decode,
            signal,
            cancel_on: None,
            runtime: None,
        }
    }

    /// Cancels the run when `signal` completes. Unlike a drop, this returns the conversation, in
    /// [`Outcome::Stopped`].
    ///
    /// Tools under way see their `Cancellation`. A write gets two seconds to return before its
    /// outcome counts as unknown.
    pub fn cancel_on(mut self, signal: impl Future + Send + 'static) -> Self {
        self.cancel_on = Some(Box::pin(async { drop(signal.await) }));
        self
    }
}

impl<T> Future for Running<T> {
    type Output = Result<Outcome<T>, Error>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = &mut *self;
        this.runtime.get_or_insert_with(Handle::current);
        if this
            .cancel_on
            .take_if(|signal| signal.as_mut().poll(cx).is_ready())
            .is_some()
        {
            let _ = this.signal.0.set(Wish::Cancel);
        }
        // Taken out, so that a run which has panicked is not carried on by `drop`.
        let mut run = this
            .run
            .take()
            .expect("a run was polled after it had ended");
        let Poll::Ready(result) = run.as_mut().poll(cx) else {
            this.run = Some(run);
            return Poll::Pending;
        };
        Poll::Ready(result.and_then(|outcome| outcome.decode(&*this.decode)))
    }
}

impl<T> Drop for Running<T> {
    fn drop(&mut self) {
        if let (Some(run), Some(runtime)) = (self.run.take(), &self.runtime) {
            let _ = self.signal.0.set(Wish::Leave);
            runtime.spawn(run);
        }
    }
}

impl<T> fmt::Debug for Running<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Running").finish_non_exhaustive()
    }
}

/// Something that happened in a streamed run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event<T = ()> {
    /// More of what the model says.
    Text(String),
    /// More of the model's reasoning, or of its summary.
    Reasoning(String),
    /// A call has passed every check, and its tool runs.
    CallStarted(Call),
    /// What a tool has reported through its `Progress`.
    Progress(Call, String),
    /// A call that started has its output.
    CallFinished(Call, Arc<Output>),
    /// A call got this error without running: it was wrong, denied or left over.
    CallRefused(Call, Arc<Output>),
    /// A response has ended, having used these tokens.
    Usage(Usage),
    /// The response broke off and is asked for again. Text and calls since the last
    /// [`Usage`](Self::Usage) may be repeated.
    Retrying,
    /// The outcome, which is the last event.
    Done(Outcome<T>),
}

/// A run as a [`Stream`], which ends after [`Event::Done`] or an error.
///
/// Dropping it is like dropping a [`Running`].
#[must_use = "a run does nothing until it is polled"]
pub struct Events<T = ()> {
    running: Option<Running<T>>,
    queue: UnboundedReceiver<Event>,
    /// Held back until the events before it are out. Boxed to keep the stream `Unpin`.
    result: Option<Box<Result<Outcome<T>, Error>>>,
}

impl<T> Events<T> {
    pub(crate) fn new(mut session: Session, start: impl FnOnce(Session) -> Running<T>) -> Self {
        let (sender, queue) = unbounded_channel();
        session.events = Some(sender);
        Self {
            running: Some(start(session)),
            queue,
            result: None,
        }
    }

    /// As [`Running::cancel_on`].
    pub fn cancel_on(mut self, signal: impl Future + Send + 'static) -> Self {
        self.running = self.running.map(|running| running.cancel_on(signal));
        self
    }

    /// The next event, without the need to import `StreamExt`.
    pub async fn next(&mut self) -> Option<Result<Event<T>, Error>> {
        futures_util::StreamExt::next(self).await
    }
}

impl<T> Stream for Events<T> {
    type Item = Result<Event<T>, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let this = &mut *self;
        if let Ok(event) = this.queue.try_recv() {
            return Poll::Ready(event.retype().map(Ok));
        }
        if let Some(running) = &mut this.running
            && let Poll::Ready(result) = Pin::new(running).poll(cx)
        {
            this.running = None;
            this.result = Some(Box::new(result));
            // A write that was given up may report progress for as long as it likes.
            this.queue.close();
        }
        Poll::Ready(match ready!(this.queue.poll_recv(cx)) {
            Some(event) => event.retype().map(Ok),
            None if this.running.is_some() => return Poll::Pending,
            None => this.result.take().map(|result| result.map(Event::Done)),
        })
    }
}

impl Event {
    /// The driver knows no answer type, and leaves the outcome to the future.
    fn retype<T>(self) -> Option<Event<T>> {
        Some(match self {
            Self::Text(text) => Event::Text(text),
            Self::Reasoning(text) => Event::Reasoning(text),
            Self::CallStarted(call) => Event::CallStarted(call),
            Self::Progress(call, text) => Event::Progress(call, text),
            Self::CallFinished(call, output) => Event::CallFinished(call, output),
            Self::CallRefused(call, output) => Event::CallRefused(call, output),
            Self::Usage(usage) => Event::Usage(usage),
            Self::Retrying => Event::Retrying,
            Self::Done(_) => return None,
        })
    }
}

impl<T> fmt::Debug for Events<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Events").finish_non_exhaustive()
    }
}
