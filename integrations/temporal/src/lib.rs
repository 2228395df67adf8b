//! Runs a [`toolkit_runtime::Agent`] as a [Temporal](https://temporal.io) workflow, so that a run
//! outlives the process that started it and the worker that is running it.
//!
//! Workers [`register`] the agent. Any process starts and resumes runs through a [`DurableAgent`].
//!
//! ```no_run
//! use toolkit_runtime::{Decisions, Outcome};
//! use toolkit_temporal::DurableAgent;
//!
//! # fn ask(_: &str) -> bool { false }
//! # async fn refund(client: toolkit_temporal::client::Client) -> Result<(), toolkit_runtime::Error> {
//! let (agent, owner) = (DurableAgent::new(client, "support"), "acme/user-17");
//! if let Outcome::Paused(pause) = agent.run("Refund INV-7", owner).await?
//!     && let [call] = pause.pending()
//!     && ask(call.summary())
//! {
//!     agent.resume(pause.id(), Decisions::new().approve(call.id()), owner).await?;
//! }
//! # Ok(()) }
//! ```

// The SDK's macros expand to `::futures`, and use only what `futures_util` has.
extern crate futures_util as futures;

mod activities;
mod agent;
mod checkpoint;
mod driver;
mod execution;
mod workflow;

use temporalio_sdk::workflow_replayer::{WorkflowReplayer, WorkflowReplayerOptions};
use temporalio_sdk::{WorkerOptions, WorkflowRegistrationError};
use toolkit_core::Context;
use toolkit_runtime::Agent;
pub use {temporalio_client as client, temporalio_sdk as sdk};

use crate::activities::Activities;
pub use crate::agent::DurableAgent;
pub use crate::checkpoint::MAX_RUN_BYTES;
use crate::workflow::AgentRun;

type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Makes a worker serve `agent` on its task queue, beside any workflows of your own.
///
/// `context` rebuilds a run's [`Context`] from its owner, for each request and call, and gets 30
/// seconds. The owner is set for you. Neither the context nor the text of an error reaches
/// Temporal; errors go to the log.
///
/// The worker's heartbeats are throttled to no less than three in each of the agent's
/// [`lease`](toolkit_runtime::AgentBuilder::lease).
///
/// # Errors
///
/// If the worker has an agent already. Each agent needs a task queue of its own.
pub fn register<T, F>(
    options: &mut WorkerOptions,
    agent: &Agent<T>,
    context: impl Fn(String) -> F + Send + Sync + 'static,
) -> Result<(), WorkflowRegistrationError>
where
    F: Future<Output = Result<Context, BoxError>> + Send + 'static,
{
    let executor = agent.executor();
    let activities = Activities::new(executor.clone(), context);
    let throttle = options.max_heartbeat_throttle_interval;
    options.max_heartbeat_throttle_interval = throttle.min(executor.lease() / 3);
    options
        .register_workflow_with_factory(move || AgentRun::new(executor.clone()))?
        .register_activities(activities);
    Ok(())
}

/// A replayer of runs under `agent`, to check before a deployment that it can take over the runs
/// in flight. A replay calls no tool and sends no request.
///
/// # Errors
///
/// If the SDK cannot set the replayer up.
pub fn replayer<T>(agent: &Agent<T>) -> Result<WorkflowReplayer, BoxError> {
    let executor = agent.executor();
    let options = WorkflowReplayerOptions::new()
        .register_workflow_with_factory(move || AgentRun::new(executor.clone()))?;
    Ok(WorkflowReplayer::new(options.build())?)
}

#[cfg(doctest)]
#[doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]
mod manual {}
