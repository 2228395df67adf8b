//! The application's side: starting runs, waiting for them and deciding on their pauses.

use std::fmt;

use temporalio_client::errors::{
    WorkflowInteractionError, WorkflowStartError, WorkflowUpdateError,
};
use temporalio_client::{
    Client, WorkflowCancelOptions, WorkflowExecuteUpdateOptions, WorkflowQueryOptions,
    WorkflowStartOptions,
};
use temporalio_common::{HasWorkflowDefinition, UpdateDefinition};
use toolkit_runtime::machine::Run;
use toolkit_runtime::{Conversation, Decisions, Error, ErrorKind, Input, Outcome, PendingCall};

use crate::checkpoint::{Checkpoint, MAX_RUN_BYTES, busy, check_owner, check_size};
use crate::execution::{Execution, Handle, Phase, decode_failure, pin_to, settled, unavailable};
use crate::workflow::{AgentRun, NOT_READY, Resume};

/// The agent that the workers of one task queue [serve](crate::register). It is cheap to clone,
/// and needs neither the tools nor the model's key.
///
/// Its methods mirror [`Agent`](toolkit_runtime::Agent)'s, with the owner in place of the context.
/// Dropping one of their futures leaves the run going. Where Temporal itself fails, the error is
/// [`ErrorKind::Store`].
#[derive(Clone)]
pub struct DurableAgent {
    client: Client,
    task_queue: String,
}

impl DurableAgent {
    /// The agent on `task_queue`, in the client's namespace.
    pub fn new(client: Client, task_queue: impl Into<String>) -> Self {
        let task_queue = task_queue.into();
        Self { client, task_queue }
    }

    /// [Starts](Self::start) a run, and waits until it ends or pauses.
    ///
    /// # Errors
    ///
    /// As `start` and [`outcome`](Self::outcome).
    pub async fn run(&self, input: impl Into<Input>, owner: &str) -> Result<Outcome, Error> {
        outcome_of(self.launch(input.into(), owner).await?).await
    }

    /// Starts a run, and returns the id of its conversation. If that has a live pause, it is
    /// closed first: results so far are kept, and the other calls get `not_run`.
    ///
    /// # Errors
    ///
    /// If the conversation is another owner's, is being run, or is past
    /// [`MAX_RUN_BYTES`].
    pub async fn start(&self, input: impl Into<Input>, owner: &str) -> Result<String, Error> {
        let input = input.into();
        let id = input.conversation().id().to_owned();
        self.launch(input, owner).await.map(|_| id)
    }

    /// Waits until the conversation's latest run has ended or paused.
    ///
    /// # Errors
    ///
    /// If the run failed, its pause was closed or expired, or it is unknown or another owner's.
    pub async fn outcome(&self, conversation_id: &str, owner: &str) -> Result<Outcome, Error> {
        let execution = self.known(conversation_id, owner).await?;
        match execution.phase {
            Phase::Waiting => execution.start.into_outcome(),
            Phase::Running | Phase::Closed => outcome_of(execution.handle).await,
        }
    }

    /// Goes on from a pause, and waits until the run ends or pauses again.
    ///
    /// It is safe to repeat, also at the same time: a call runs at most once, and each caller
    /// gets the outcome.
    ///
    /// # Errors
    ///
    /// If the pause is unknown, closed or another owner's, a decision does not fit it, or the run
    /// fails.
    pub async fn resume(
        &self,
        pause_id: &str,
        decisions: Decisions,
        owner: &str,
    ) -> Result<Outcome, Error> {
        let workflow = self.workflow(Run::conversation_of(pause_id).ok_or_else(unknown)?);
        let resume = Resume {
            owner: owner.to_owned(),
            pause_id: pause_id.to_owned(),
            decisions,
        };
        let execution = loop {
            if let Some(run_id) = update(&workflow, || AgentRun::resume, &resume).await? {
                return outcome_of(pin_to(&workflow, run_id)).await;
            }
            // The update found a closed execution, which may have been followed by another.
            let execution = self.holding(pause_id, owner).await?;
            if execution.phase == Phase::Closed {
                break execution;
            }
        };
        let end = end_of(execution.handle).await?;
        if end.error.is_none() {
            end.run.check_decisions(pause_id, &resume.decisions)?;
        }
        end.into_outcome()
    }

    /// The calls of a pause that are still undecided, and whose tools the workers still have.
    ///
    /// # Errors
    ///
    /// If the pause is unknown, closed or another owner's, or no worker answers.
    pub async fn pending(&self, pause_id: &str, owner: &str) -> Result<Vec<PendingCall>, Error> {
        let Execution { handle, phase, .. } = self.holding(pause_id, owner).await?;
        let checkpoint = if phase == Phase::Closed {
            end_of(handle).await?
        } else {
            let query = handle.query(AgentRun::checkpoint, (), WorkflowQueryOptions::default());
            query.await.map_err(unavailable)?
        };
        checkpoint.run.pending(pause_id)
    }

    /// Closes a pause for good, and returns the conversation. Calls that have not run get `not_run`.
    ///
    /// # Errors
    ///
    /// If the pause is unknown or another owner's, or is being resumed.
    pub async fn abandon(&self, pause_id: &str, owner: &str) -> Result<Conversation, Error> {
        let end = close(self.holding(pause_id, owner).await?).await?;
        Ok(end.ok_or_else(no_result)?.conversation().clone())
    }

    /// Stops the conversation's run, and waits for its outcome. A write under way sees its
    /// `Cancellation` at the worker's next heartbeat, and then has two seconds to return.
    ///
    /// # Errors
    ///
    /// As [`outcome`](Self::outcome).
    pub async fn cancel(&self, conversation_id: &str, owner: &str) -> Result<Outcome, Error> {
        self.known(conversation_id, owner).await?;
        let workflow = self.workflow(conversation_id);
        match workflow.cancel(WorkflowCancelOptions::default()).await {
            Ok(()) | Err(WorkflowInteractionError::NotFound(_)) => {
                self.outcome(conversation_id, owner).await
            }
            Err(cause) => Err(unavailable(cause)),
        }
    }

    async fn launch(&self, input: Input, owner: &str) -> Result<Handle, Error> {
        let id = input.conversation().id().to_owned();
        // Checked first, so that a message which is too large closes no pause.
        let mut run = Run::new(input.clone());
        check_size(&run, MAX_RUN_BYTES)?;
        if let Some(execution) = self.latest(&id, owner).await?
            && let Some(last) = close(execution).await?
        {
            run = Run::after(last, input);
            check_size(&run, MAX_RUN_BYTES)?;
        }
        let start = Checkpoint::new(owner.to_owned(), run, None);
        let workflow = self.workflow(&id);
        let options = WorkflowStartOptions::new(&self.task_queue, &workflow.info().workflow_id);
        match self
            .client
            .start_workflow(AgentRun::run, start, options.build())
            .await
        {
            Ok(started) => Ok(Handle::new(self.client.clone(), started.info().clone())),
            Err(WorkflowStartError::AlreadyStarted { .. }) => Err(busy()),
            Err(cause) => Err(unavailable(cause)),
        }
    }

    /// One workflow id for all the runs of a conversation, so Temporal allows one at a time.
    fn workflow(&self, conversation_id: &str) -> Handle {
        self.client
            .get_workflow_handle(format!("toolkit-{conversation_id}"))
    }

    async fn latest(&self, conversation_id: &str, owner: &str) -> Result<Option<Execution>, Error> {
        let execution = Execution::latest(&self.workflow(conversation_id)).await?;
        if let Some(execution) = &execution {
            check_owner(&execution.start.owner, owner)?;
        }
        Ok(execution)
    }

    async fn known(&self, conversation_id: &str, owner: &str) -> Result<Execution, Error> {
        self.latest(conversation_id, owner)
            .await?
            .ok_or_else(unknown)
    }

    /// The latest execution of the run that made this pause.
    async fn holding(&self, pause_id: &str, owner: &str) -> Result<Execution, Error> {
        let id = Run::conversation_of(pause_id).ok_or_else(unknown)?;
        let execution = self.known(id, owner).await?;
        execution.start.run.pending(pause_id)?;
        Ok(execution)
    }
}

async fn outcome_of(execution: Handle) -> Result<Outcome, Error> {
    end_of(execution).await?.into_outcome()
}

async fn end_of(execution: Handle) -> Result<Checkpoint, Error> {
    settled(execution).await?.ok_or_else(no_result)
}

/// Ends a run that no worker is driving. `None` if Temporal has no final state of it.
async fn close(
    Execution {
        handle,
        start,
        phase,
    }: Execution,
) -> Result<Option<Run>, Error> {
    match phase {
        Phase::Running => return Err(busy()),
        Phase::Waiting => update(&handle, || AgentRun::abandon, &start.owner)
            .await?
            .ok_or_else(busy)?,
        Phase::Closed => {}
    }
    let end = settled(handle).await?;
    Ok(end.map(|end| end.run).filter(|run| !run.is_paused()))
}

/// `None` if the workflow is not running.
async fn update<U>(
    workflow: &Handle,
    name: fn() -> U,
    input: &U::Input,
) -> Result<Option<U::Output>, Error>
where
    U: UpdateDefinition<Workflow = <AgentRun as HasWorkflowDefinition>::Run, Input: Clone + Send>,
{
    loop {
        let options = WorkflowExecuteUpdateOptions::default();
        match workflow
            .execute_update(name(), input.clone(), options)
            .await
        {
            Ok(output) => return Ok(Some(output)),
            Err(WorkflowUpdateError::NotFound(_)) => return Ok(None),
            Err(WorkflowUpdateError::Failed(failure)) => {
                let refusal = decode_failure(workflow, *failure).await?;
                let message = &refusal.failure().message;
                if message != NOT_READY {
                    let error = serde_json::from_str(message);
                    return Err(error.unwrap_or_else(|_| unavailable(refusal)));
                }
            }
            Err(cause) => return Err(unavailable(cause)),
        }
    }
}

fn unknown() -> Error {
    let message = "Temporal has no such run; it may be past the namespace's retention";
    Error::new(ErrorKind::UnknownPause, message)
}

fn no_result() -> Error {
    let message =
        "the workflow was terminated, or failed without its run; its history shows which calls ran";
    Error::new(ErrorKind::Store, message)
}

impl fmt::Debug for DurableAgent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DurableAgent")
            .field("task_queue", &self.task_queue)
            .finish_non_exhaustive()
    }
}
