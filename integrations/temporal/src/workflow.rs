//! The workflow: its life from one checkpoint to the next, and the messages that it takes.
//!
//! A pause continues as new, and then only waits. So however long it lasts, and whatever is
//! deployed meanwhile, there is nothing to replay that depends on the agent.

use std::pin::pin;
use std::time::{Duration, SystemTime};

use futures_util::future::{Either, select};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{
    ApplicationFailure, CancellableFuture as _, ContinueAsNewOptions, SyncWorkflowContext,
    TimerResult, WorkflowContext, WorkflowContextView, WorkflowResult, WorkflowTermination,
};
use toolkit_runtime::machine::{Executor, Machine};
use toolkit_runtime::{Decisions, Error, ErrorKind, Outcome};

use crate::BoxError;
use crate::checkpoint::{Checkpoint, MAX_PAYLOAD_BYTES, busy, check_owner, check_size, json_size};
use crate::driver::{Driver, End};

/// The refusal of an update that came with the execution's first task, before its input was read.
pub(crate) const NOT_READY: &str = "the workflow is starting; send the update again";
const MAX_DECISIONS_BYTES: usize = 64_000;

#[workflow]
pub(crate) struct AgentRun {
    pub(crate) executor: Executor,
    state: Option<State>,
}

pub(crate) struct State {
    pub(crate) owner: String,
    pub(crate) machine: Machine,
    /// Since when the execution has been waiting for a person, while it is.
    waits_since: Option<SystemTime>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Resume {
    pub(crate) owner: String,
    pub(crate) pause_id: String,
    pub(crate) decisions: Decisions,
}

#[workflow_methods]
#[allow(
    clippy::needless_pass_by_value,
    clippy::ptr_arg,
    reason = "the SDK fixes the signatures of handlers"
)]
impl AgentRun {
    #[run(name = "toolkit.run")]
    pub(crate) async fn run(
        ctx: &mut WorkflowContext<Self>,
        start: Checkpoint,
    ) -> WorkflowResult<Checkpoint> {
        let Checkpoint { owner, run, .. } = start;
        let machine = match ctx.state(|it| it.executor.machine(run.clone())) {
            Ok(machine) => machine,
            Err(error) => return finish(ctx, Checkpoint::new(owner, run, Some(error))),
        };
        let waits_since = ctx.info().start_time().filter(|_| run.is_paused());
        drop(run);
        let state = State {
            owner,
            machine,
            waits_since,
        };
        ctx.state_mut(|it| it.state = Some(state));
        if waits_since.is_some() {
            wait_for_a_person(ctx).await;
        }
        match Driver::new(ctx).drive().await {
            End::Ended(error) => finish(ctx, ctx.state_mut(|it| it.state().checkpoint(error))),
            End::GoesOn => {
                let next = fitting(ctx.state_mut(|it| it.state().checkpoint(None)))?;
                match ctx.continue_as_new(next, ContinueAsNewOptions::default())? {}
            }
        }
    }

    /// The run as it stands.
    #[query]
    pub(crate) fn checkpoint(&self, _: &WorkflowContextView) -> Result<Checkpoint, BoxError> {
        Ok(self.state.as_ref().ok_or(NOT_READY)?.checkpoint(None))
    }

    /// The pause as `{"id", "pending"}` or null, for Temporal's UI and other languages.
    #[query]
    pub(crate) fn pause(&self, _: &WorkflowContextView) -> Result<Option<Box<RawValue>>, BoxError> {
        let run = self.state.as_ref().ok_or(NOT_READY)?.machine.run();
        Ok(match run.clone().into_outcome() {
            Ok(Outcome::Paused(pause)) => Some(to_raw_value(&pause)?),
            _ => None,
        })
    }

    #[update_validator(resume)]
    fn check_resume(&self, _: &WorkflowContextView, resume: &Resume) -> Result<(), BoxError> {
        self.validate(&resume.owner, |state| {
            if json_size(&resume.decisions) > MAX_DECISIONS_BYTES {
                let message = format!(
                    "the decisions take more than {MAX_DECISIONS_BYTES} bytes; shorten the reasons"
                );
                return Err(Error::new(ErrorKind::InvalidDecision, message));
            }
            state
                .machine
                .run()
                .check_decisions(&resume.pause_id, &resume.decisions)
        })
    }

    /// Returns the id of the execution whose end will tell what came of the decisions.
    #[update]
    pub(crate) fn resume(
        &mut self,
        ctx: &mut SyncWorkflowContext<Self>,
        resume: Resume,
    ) -> Result<String, BoxError> {
        // With no worker up at the deadline, an update can overtake the timer.
        let has_expired = self.time_to_wait(ctx.workflow_time()) == Some(Duration::ZERO);
        let state = self.state();
        state.waits_since = None;
        if has_expired {
            state.machine.abandon();
        } else {
            state.machine.decide(&resume.pause_id, &resume.decisions)?;
        }
        Ok(ctx.run_id().to_owned())
    }

    #[update_validator(abandon)]
    fn check_abandon(&self, _: &WorkflowContextView, owner: &String) -> Result<(), BoxError> {
        self.validate(owner, |state| state.waits_since.map(drop).ok_or_else(busy))
    }

    #[update]
    pub(crate) fn abandon(&mut self, _: &mut SyncWorkflowContext<Self>, _owner: String) {
        let state = self.state();
        state.waits_since = None;
        state.machine.abandon();
    }
}

impl AgentRun {
    pub(crate) fn new(executor: Executor) -> Self {
        let state = None;
        Self { executor, state }
    }

    pub(crate) fn state(&mut self) -> &mut State {
        let state = self.state.as_mut();
        state.expect("`run` sets the state first, and validators refuse updates until then")
    }

    /// A refusal carries nothing but text, so that text is the error's JSON.
    fn validate(
        &self,
        caller: &str,
        check: impl FnOnce(&State) -> Result<(), Error>,
    ) -> Result<(), BoxError> {
        let state = self.state.as_ref().ok_or(NOT_READY)?;
        match check_owner(&state.owner, caller).and_then(|()| check(state)) {
            Ok(()) => Ok(()),
            Err(error) => Err(serde_json::to_string(&error)?.into()),
        }
    }

    fn time_to_wait(&self, now: Option<SystemTime>) -> Option<Duration> {
        let waited = now?.duration_since(self.state.as_ref()?.waits_since?);
        Some(
            self.executor
                .keeps_pauses_for()
                .saturating_sub(waited.unwrap_or_default()),
        )
    }
}

/// The SDK's macro demands this, and never calls it for a workflow that has a factory.
impl Default for AgentRun {
    fn default() -> Self {
        unreachable!("the workflow is registered with a factory")
    }
}

impl State {
    fn checkpoint(&self, error: Option<Error>) -> Checkpoint {
        Checkpoint::new(self.owner.clone(), self.machine.run().clone(), error)
    }
}

/// Returns after an update, a cancellation or the pause's expiry.
async fn wait_for_a_person(ctx: &WorkflowContext<AgentRun>) {
    let left = ctx.state(|it| it.time_to_wait(ctx.workflow_time()));
    let expiry = pin!(ctx.timer(timer_for(left.unwrap_or_default())));
    let is_woken = |it: &AgentRun| it.state.as_ref().is_some_and(|it| it.waits_since.is_none());
    match select(pin!(ctx.wait_condition(is_woken)), expiry).await {
        Either::Left((_, expiry)) => expiry.cancel(),
        Either::Right((TimerResult::Fired, _)) => ctx.state_mut(|it| it.state().machine.abandon()),
        Either::Right(_) => {}
    }
    ctx.state_mut(|it| it.state().waits_since = None);
}

/// Temporal has no timer of zero, nor of `Duration::MAX`.
pub(crate) fn timer_for(duration: Duration) -> Duration {
    duration.clamp(
        Duration::from_millis(1),
        Duration::from_hours(100 * 365 * 24),
    )
}

/// Ends the workflow under the status that fits, always with the checkpoint.
fn finish(ctx: &WorkflowContext<AgentRun>, end: Checkpoint) -> WorkflowResult<Checkpoint> {
    let end = fitting(end)?;
    match &end.error {
        Some(error) => Err(ApplicationFailure::builder(error.to_string())
            .details(end)
            .build()
            .into()),
        None if ctx.cancellation_token().is_cancelled() => {
            Err(WorkflowTermination::cancelled_with_details(end))
        }
        None => Ok(end),
    }
}

/// A payload past the limit would fail the workflow's task for ever.
fn fitting(checkpoint: Checkpoint) -> WorkflowResult<Checkpoint> {
    check_size(&checkpoint, MAX_PAYLOAD_BYTES).map_err(ApplicationFailure::non_retryable)?;
    Ok(checkpoint)
}
