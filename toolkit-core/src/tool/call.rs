//! What the code that `#[tool]` generates does its work through.

use std::slice;

use serde::Deserialize;

use crate::json::{Entry, Json};
use crate::output::Limits;
use crate::plan::{Problems, Subject};
use crate::provider::{Lease, Source};
use crate::{Context, Invocation, Output, ToolError, inject};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Mode {
    Decode,
    Preview,
    Run,
}

/// What has come of a call so far. It outlives the future, and so a panic.
#[derive(Debug)]
pub(super) struct Record {
    limits: Limits,
    pub(super) problems: Problems,
    /// The function may have been entered.
    pub(super) started: bool,
    pub(super) outcome: Option<Result<Output, ToolError>>,
}

impl Record {
    pub(super) fn new(limits: Limits) -> Self {
        Self {
            limits,
            problems: Problems::default(),
            started: false,
            outcome: None,
        }
    }

    pub(super) fn finish(self) -> Result<Output, ToolError> {
        self.outcome
            .unwrap_or_else(|| Err(self.problems.into_error(Subject::Arguments)))
    }
}

/// One call in progress.
#[derive(Debug)]
pub struct Call<'a> {
    mode: Mode,
    arguments: slice::Iter<'a, Entry<'a>>,
    context: &'a Context,
    invocation: &'a Invocation,
    record: &'a mut Record,
}

/// An argument, unless its problem has been recorded.
#[derive(Debug)]
pub struct Decoded<T>(pub(crate) Option<T>);

impl<T> Decoded<T> {
    /// The argument.
    #[allow(
        clippy::missing_panics_doc,
        reason = "a call with a problem does not proceed"
    )]
    pub fn take(self) -> T {
        self.0.expect("every argument was decoded")
    }
}

impl<'a> Call<'a> {
    pub(super) fn new(
        mode: Mode,
        arguments: &'a Json<'a>,
        context: &'a Context,
        invocation: &'a Invocation,
        record: &'a mut Record,
    ) -> Self {
        Self {
            mode,
            arguments: arguments.entries().iter(),
            context,
            invocation,
            record,
        }
    }

    /// The next argument. Checking has put them in declared order.
    pub fn argument<T: Deserialize<'a>>(&mut self) -> Decoded<T> {
        let Some((name, value)) = self.arguments.next() else {
            return Decoded(None);
        };
        match T::deserialize(value) {
            Ok(value) => Decoded(Some(value)),
            Err(error) => {
                self.record.problems.add_decoding(&error.under_key(name));
                Decoded(None)
            }
        }
    }

    /// Whether to go on, now that the arguments have been decoded.
    pub fn proceeds(&mut self) -> bool {
        self.record.started = self.mode != Mode::Decode && self.record.problems.is_empty();
        self.record.started
    }

    /// Whether to run the preview in place of the tool.
    pub fn previews(&self) -> bool {
        self.mode == Mode::Preview
    }

    /// An injected value.
    #[allow(
        clippy::missing_panics_doc,
        reason = "the context is checked before each call"
    )]
    pub fn lend<T: ?Sized + 'static>(&self) -> &'a T {
        inject::find(self.context, self.invocation).expect("the context was checked")
    }

    /// Asks a provider to begin, and records its error if it cannot.
    pub async fn lease<T: ?Sized + 'static>(&mut self) -> Option<Lease<T>> {
        self.record.started = false;
        let lease = self.lend::<Source<T>>().begin(self.context).await;
        self.record.started = lease.is_ok();
        lease.map_err(|error| self.fail(error)).ok()
    }

    /// Commits a lease if the tool succeeded, and otherwise drops it.
    pub async fn settle<T: ?Sized>(&mut self, lease: Lease<T>) {
        if self.mode == Mode::Run
            && matches!(self.record.outcome, Some(Ok(_)))
            && let Err(error) = lease.commit().await
        {
            self.fail(error);
        }
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.record.limits
    }

    pub(crate) fn finish(&mut self, outcome: Result<Output, ToolError>) {
        self.record.outcome = Some(outcome);
    }

    pub(crate) fn fail(&mut self, error: ToolError) {
        self.finish(Err(error));
    }
}
