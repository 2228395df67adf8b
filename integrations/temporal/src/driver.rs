//! Carries out a machine's actions as activities. This is workflow code, and so deterministic.

use std::future::pending;
use std::iter;
use std::pin::pin;
use std::time::Duration;

use futures_util::future::select;
use temporalio_common::RetryPolicy;
use temporalio_common::error::IncomingError;
use temporalio_sdk::workflows::join_all;
use temporalio_sdk::{
    ActivityCancellationType, ActivityExecutionError, ActivityOptions, LocalActivityOptions,
    WorkflowCancellationToken, WorkflowContext,
};
use toolkit_core::Effect;
use toolkit_runtime::machine::{Action, Job, Machine, Order, Report, Work};
use toolkit_runtime::{Error, ErrorKind, StopReason};

use crate::activities::{Activities, Task, not_run};
use crate::checkpoint::{MAX_RUN_BYTES, json_size};
use crate::workflow::{AgentRun, timer_for};

/// With Temporal's backoff, about five minutes of them.
const REQUEST_ATTEMPTS: u32 = 10;
const CALL_ATTEMPTS: u32 = 3;
const MAX_BACKOFF: Duration = Duration::from_mins(1);
/// Temporal demands a limit. The worker enforces the real ones, and heartbeats find a lost worker.
const ACTIVITY_TIMEOUT: Duration = Duration::from_hours(30 * 24);
const AUDIT_TIMEOUT: Duration = Duration::from_mins(1);

pub(crate) struct Driver<'a> {
    ctx: &'a WorkflowContext<AgentRun>,
    /// Set by the workflow's cancellation, or by `max_duration`.
    halt: WorkflowCancellationToken,
}

/// How an execution ends.
pub(crate) enum End {
    Ended(Option<Error>),
    /// The run has paused, or its history has grown long.
    GoesOn,
}

impl<'a> Driver<'a> {
    pub(crate) fn new(ctx: &'a WorkflowContext<AgentRun>) -> Self {
        let halt = ctx.cancellation_token().child_token();
        Self { ctx, halt }
    }

    pub(crate) async fn drive(&self) -> End {
        let started = self.ctx.workflow_time();
        let time_budget = pin!(async {
            if let Some(left) = self.machine(|machine| machine.time_left()) {
                self.ctx.timer(timer_for(left)).await;
                self.halt.cancel();
            }
            pending().await
        });
        let end = select(time_budget, pin!(self.act())).await.factor_first().0;
        let spent =
            started.and_then(|started| self.ctx.workflow_time()?.duration_since(started).ok());
        self.machine(|machine| machine.spend(spent.unwrap_or_default()));
        end
    }

    async fn act(&self) -> End {
        let (mut jobs, mut failure) = (Vec::new(), None);
        loop {
            if jobs.is_empty() {
                self.stop_if_halted();
            }
            match self.machine(Machine::next_action) {
                // Temporal records a write's start when it schedules the activity.
                Action::Save => {}
                Action::Start(job) => jobs.push(job),
                Action::Wait => {
                    self.audit().await;
                    self.perform(std::mem::take(&mut jobs)).await;
                }
                Action::Ask => {
                    self.audit().await;
                    if self.halt.is_cancelled() {
                        continue;
                    }
                    if self.ctx.continue_as_new_suggested() {
                        return End::GoesOn;
                    }
                    if let Err(error) = self.ask().await {
                        failure = Some(error);
                        self.machine(Machine::abandon);
                    }
                }
                // An update may arrive during the audit, so look again after it.
                Action::Done if self.audit().await => {}
                Action::Done if self.machine(|machine| machine.run().is_paused()) => {
                    return End::GoesOn;
                }
                Action::Done => return End::Ended(failure),
            }
        }
    }

    fn stop_if_halted(&self) {
        self.machine(|machine| {
            if self.ctx.cancellation_token().is_cancelled() {
                machine.stop(StopReason::Cancelled);
            } else if self.halt.is_cancelled() && !machine.is_at_rest() {
                machine.stop(StopReason::TimeBudget);
            }
        });
    }

    async fn ask(&self) -> Result<(), Error> {
        let items = self.machine(|machine| machine.run().conversation().len());
        let options = self.options(format!("ask-{items}"), REQUEST_ATTEMPTS);
        match self
            .ctx
            .execute_activity(Activities::ask, (), options)
            .await
        {
            Ok(response) => self.machine(|machine| machine.respond(response.get())),
            Err(ActivityExecutionError::Cancelled(_)) if self.halt.is_cancelled() => Ok(()),
            Err(failure) => Err(error_in(&failure).unwrap_or_else(|| {
                let cause = failure
                    .cause()
                    .map_or(failure.to_string(), ToString::to_string);
                Error::new(
                    ErrorKind::Connection,
                    format!("no worker completed the request: {cause}"),
                )
            })),
        }
    }

    /// Reports only when all the jobs have ended, so the order in which they do cannot matter.
    async fn perform(&self, jobs: Vec<Job>) {
        let size = self.machine(|machine| json_size(machine.run()));
        let room = MAX_RUN_BYTES.saturating_sub(size) / jobs.len().max(1);
        let activities = jobs.into_iter().map(|job| {
            let (call, options) = (job.call.clone(), self.options_for(&job));
            let task = self.task((Order::from(job), room));
            let result = self.ctx.execute_activity(Activities::call, task, options);
            async {
                (
                    call,
                    result.await.unwrap_or_else(|failure| report_of(&failure)),
                )
            }
        });
        for (call, report) in join_all(activities).await {
            self.machine(|machine| machine.report(&call, report));
        }
    }

    /// Returns whether there was anything to tell. The activity runs even without a hook, so that
    /// adding one does not change a replay.
    async fn audit(&self) -> bool {
        let news: Vec<_> =
            self.machine(|machine| iter::from_fn(|| machine.next_activity()).collect());
        if news.is_empty() {
            return false;
        }
        let options = LocalActivityOptions::builder()
            .start_to_close_timeout(AUDIT_TIMEOUT)
            .retry_policy(retries(CALL_ATTEMPTS))
            .cancellation_token(WorkflowCancellationToken::new())
            .build();
        let told = self
            .ctx
            .execute_local_activity(Activities::audit, self.task(news), options);
        if told.await.is_err() && !self.ctx.is_replaying() {
            tracing::error!("the audit hook missed some entries");
        }
        true
    }

    fn options_for(&self, job: &Job) -> ActivityOptions {
        let (kind, attempts) = match (&job.work, job.tool.effect()) {
            (Work::Read, _) => ("read", CALL_ATTEMPTS),
            (Work::Propose, _) => ("propose", CALL_ATTEMPTS),
            // A lost review pauses the run, rather than ask someone twice.
            (Work::Review(_), _) => ("review", 1),
            (Work::Write { .. }, Effect::Idempotent) => ("write", CALL_ATTEMPTS),
            (Work::Write { .. }, _) => ("destructive", 1),
        };
        // Replay compares ids, so no call can be handed the recorded result of another.
        let mut options = self.options(format!("{kind}-{}", job.call.id()), attempts);
        options.summary = Some(job.call.tool().to_owned());
        if matches!(job.work, Work::Write { .. }) {
            options.cancellation_token = Some(self.ctx.cancellation_token());
            options.cancellation_type = ActivityCancellationType::WaitCancellationCompleted;
        }
        options
    }

    fn options(&self, id: String, attempts: u32) -> ActivityOptions {
        ActivityOptions::with_start_to_close_timeout(ACTIVITY_TIMEOUT)
            .activity_id(id)
            .heartbeat_timeout(self.ctx.state(|it| it.executor.lease()))
            .retry_policy(retries(attempts))
            .cancellation_token(self.halt.clone())
            .build()
    }

    fn task<T>(&self, work: T) -> Task<T> {
        self.ctx.state_mut(|it| Task {
            owner: it.state().owner.clone(),
            conversation_id: it.state().machine.run().conversation().id().to_owned(),
            work,
        })
    }

    fn machine<R>(&self, act: impl FnOnce(&mut Machine) -> R) -> R {
        self.ctx.state_mut(|it| act(&mut it.state().machine))
    }
}

fn retries(attempts: u32) -> RetryPolicy {
    let policy = RetryPolicy::builder().maximum_interval(MAX_BACKOFF);
    policy.maximum_attempts(attempts).build()
}

/// The error that the activity's last attempt returned, if it lived to.
fn error_in(failure: &ActivityExecutionError) -> Option<Error> {
    match failure.cause()? {
        IncomingError::Application(failure) => failure.details().ok()?,
        _ => None,
    }
}

fn report_of(failure: &ActivityExecutionError) -> Report {
    if matches!(failure, ActivityExecutionError::Cancelled(_)) {
        Report::Interrupted
    } else if error_in(failure).is_some_and(|error| error.kind() == ErrorKind::Context) {
        not_run("a service that the tool needs was unavailable")
    } else {
        Report::Crashed
    }
}
