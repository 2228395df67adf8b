//! All that touches the world: model requests, tool calls and the audit hook.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{BoxFuture, Either, select};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use temporalio_client::WorkflowQueryOptions;
use temporalio_macros::activities;
use temporalio_sdk::ApplicationFailure;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use tokio::time::{sleep, timeout};
use toolkit_core::{Context, Output, ToolError};
use toolkit_runtime::machine::{Action, Executor, Order, Report};
use toolkit_runtime::{Activity, Error, ErrorKind};

use crate::BoxError;
use crate::checkpoint::{Checkpoint, MAX_RUN_BYTES, check_size, json_size};
use crate::workflow::AgentRun;

const CONTEXT_TIMEOUT: Duration = Duration::from_secs(30);
const CONTEXT_ATTEMPTS: u32 = 3;
/// A server that asks for a longer wait gets no retry, rather than hold the conversation.
const MAX_RETRY_WAIT: Duration = Duration::from_hours(1);
/// What a result may take however full the run is.
const LEAST_ROOM: usize = 1024;
/// A report holds an error's message twice, and either copy may need escapes.
const MOST_BYTES_PER_ERROR_CHAR: usize = 16;

type Rebuild = dyn Fn(String) -> BoxFuture<'static, Result<Context, BoxError>> + Send + Sync;

pub(crate) struct Activities {
    executor: Executor,
    rebuild: Arc<Rebuild>,
}

/// An activity's input, with the run that it is for.
#[derive(Serialize, Deserialize)]
pub(crate) struct Task<T> {
    pub(crate) owner: String,
    pub(crate) conversation_id: String,
    pub(crate) work: T,
}

#[activities]
impl Activities {
    /// Takes no input, since history would keep a copy of the conversation for every step. It
    /// queries the workflow instead, and builds the request here.
    #[activity(name = "toolkit.ask")]
    pub(crate) async fn ask(
        self: Arc<Self>,
        ctx: ActivityContext,
    ) -> Result<Box<RawValue>, ActivityError> {
        let asking = pin!(async {
            let workflow = ctx.workflow_handle::<AgentRun>();
            let workflow =
                workflow.ok_or_else(|| ApplicationFailure::non_retryable("no workflow"))?;
            let options = WorkflowQueryOptions::default();
            let checkpoint = workflow.query(AgentRun::checkpoint, (), options).await?;
            let response = self.request(checkpoint).await;
            response.map_err(|error| failure(error, &ctx))
        });
        match self
            .heartbeating(&ctx, select(asking, pin!(ctx.cancelled())))
            .await
        {
            Either::Left((response, _)) => response,
            Either::Right(_) => Err(ActivityError::cancelled()),
        }
    }

    /// Does one job, whose report may take so many bytes. A tool's failure is a report like any
    /// other, so Temporal only retries when the worker or the context was lost.
    #[activity(name = "toolkit.call")]
    pub(crate) async fn call(
        self: Arc<Self>,
        ctx: ActivityContext,
        task: Task<(Order, usize)>,
    ) -> Result<Report, ActivityError> {
        let (order, room) = task.work;
        let calling = async {
            // A call must not begin once the run has been cancelled, or has given it up for lost.
            let context = match select(pin!(ctx.cancelled()), pin!(self.context(task.owner))).await
            {
                Either::Left(_) => return Ok(not_run("the run was stopping")),
                Either::Right((context, _)) => context.map_err(|error| failure(error, &ctx))?,
            };
            let (executor, conversation) = (&self.executor, &task.conversation_id);
            let report = executor.perform(order, conversation, &context, ctx.cancelled());
            Ok(fit(report.await, room.max(LEAST_ROOM)))
        };
        self.heartbeating(&ctx, calling).await
    }

    /// A local activity, whose input history does not keep.
    #[activity(name = "toolkit.audit")]
    pub(crate) async fn audit(
        self: Arc<Self>,
        ctx: ActivityContext,
        task: Task<Vec<Activity>>,
    ) -> Result<(), ActivityError> {
        if self.executor.is_audited() {
            let context = self.context(task.owner).await;
            let context = context.map_err(|error| failure(error, &ctx))?;
            self.executor
                .audit(&task.work, &task.conversation_id, &context);
        }
        Ok(())
    }
}

impl Activities {
    pub(crate) fn new<F>(
        executor: Executor,
        rebuild: impl Fn(String) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Context, BoxError>> + Send + 'static,
    {
        let rebuild: Arc<Rebuild> = Arc::new(move |owner| Box::pin(rebuild(owner)));
        Self { executor, rebuild }
    }

    async fn request(&self, checkpoint: Checkpoint) -> Result<Box<RawValue>, Error> {
        check_size(&checkpoint.run, MAX_RUN_BYTES)?;
        let context = self.context(checkpoint.owner).await?;
        let mut machine = self.executor.machine(checkpoint.run)?;
        self.executor.check_context(&machine, &context)?;
        let action =
            std::iter::repeat_with(|| machine.next_action()).find(|it| !matches!(it, Action::Save));
        if !matches!(action, Some(Action::Ask)) {
            let message = "this worker's agent has no request to send; its limits may be lower than those that the run started under";
            return Err(Error::new(ErrorKind::Config, message));
        }
        let response = self.executor.ask(&mut machine).await?;
        let response = RawValue::from_string(response).map_err(|cause| {
            Error::new(ErrorKind::Protocol, "the response is not JSON").caused_by(cause)
        })?;
        check_size(&response, MAX_RUN_BYTES)?;
        check_size(machine.run(), MAX_RUN_BYTES)?;
        Ok(response)
    }

    /// Runs as a task of its own, because the SDK would put a panic's message into history.
    async fn context(&self, owner: String) -> Result<Context, Error> {
        let rebuild = Arc::clone(&self.rebuild);
        let rebuilding = tokio::spawn(async move {
            let context = timeout(CONTEXT_TIMEOUT, rebuild(owner.clone())).await??;
            Ok::<_, BoxError>(context.owner(owner))
        });
        let context = rebuilding.await.unwrap_or_else(|panic| Err(panic.into()));
        context.map_err(|cause| {
            tracing::error!(?cause, "a run's context could not be rebuilt");
            let message = "the worker could not rebuild the run's context; its log says why";
            Error::new(ErrorKind::Context, message)
        })
    }

    /// Heartbeats tell Temporal that the worker is alive, and bring back a cancellation.
    async fn heartbeating<T>(&self, ctx: &ActivityContext, work: impl Future<Output = T>) -> T {
        let lease = ctx.info().heartbeat_timeout;
        let interval = lease.unwrap_or(self.executor.lease()) / 6;
        let mut work = pin!(work);
        loop {
            if let Either::Left((result, _)) = select(work.as_mut(), pin!(sleep(interval))).await {
                return result;
            }
            // Only encoding the details can fail, and there are none.
            let _ = ctx.record_heartbeat(()).await;
        }
    }
}

/// The failure that tells Temporal whether to retry, and takes `error` to the workflow.
fn failure(error: Error, ctx: &ActivityContext) -> ActivityError {
    let may_recover = error.kind() == ErrorKind::Context && ctx.info().attempt < CONTEXT_ATTEMPTS;
    let wait = error.retry_after().filter(|wait| *wait <= MAX_RETRY_WAIT);
    let may_pass = error.is_retryable() && wait == error.retry_after();
    let failure = ApplicationFailure::builder(error.to_string())
        .non_retryable(!may_pass && !may_recover)
        .maybe_next_retry_delay(wait)
        .details(error);
    ActivityError::application(failure.build())
}

/// Retryable, so that a repeat keeps the idempotency key of any attempt that was lost before.
pub(crate) fn not_run(reason: &str) -> Report {
    let error = ToolError::new("not_run", format!("Not run, because {reason}."));
    Report::Output(error.retryable(true).into())
}

fn fit(report: Report, room: usize) -> Report {
    let size = json_size(&report);
    let message = match &report {
        _ if size <= room => return report,
        Report::Output(output) => match output.error() {
            Some(error) => {
                let chars = room / MOST_BYTES_PER_ERROR_CHAR;
                return Report::Output(Output::failure(error.clone(), chars));
            }
            None => format!(
                "The call succeeded, but its result has {size} bytes and the conversation has room for {room}. If it changed something, do not repeat it. Otherwise ask for less."
            ),
        },
        Report::Proposed(_) => format!(
            "Not run: the call has {size} bytes and the conversation has room for {room}. Send less."
        ),
        _ => return report,
    };
    Report::Output(ToolError::new("output_too_large", message).into())
}
