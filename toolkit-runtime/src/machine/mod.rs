//! The loop as a state machine without I/O, for code that drives it in its own way: a durable
//! workflow, or an eval that never runs a handler. Most programs only need [`Agent`].
//!
//! A [`Machine`] says what to do next, and takes the results. It reads no clock and draws no
//! random number, so the same results always lead to the same actions.
//!
//! ```
//! use toolkit_core::{Context, Invocation, registry, tool};
//! use toolkit_runtime::machine::{Action, Report, Run};
//! use toolkit_runtime::{Agent, Client, Outcome};
//!
//! /// Count the shelves.
//! #[tool(read_only)]
//! async fn count_shelves() -> u32 { 12 }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let client = Client::new("unused")?;
//! let agent = Agent::builder(client, "gpt-6-luna", registry![count_shelves]?).build()?;
//! let mut scripted = [
//!     r#"{"output": [{"type": "function_call", "call_id": "c", "name": "count_shelves"}]}"#,
//!     r#"{"output": [{"type": "message", "role": "assistant", "content": "Twelve."}]}"#,
//! ].into_iter();
//!
//! let mut machine = agent.machine(Run::new("How many shelves?"))?;
//! loop {
//!     match machine.next_action() {
//!         Action::Ask => machine.respond(scripted.next().unwrap())?,
//!         Action::Start(job) => {
//!             let (arguments, ctx) = (job.call.arguments(), Context::new());
//!             let output = job.tool.call(arguments, &ctx, Invocation::new()).await;
//!             machine.report(&job.call, Report::Output(output));
//!         }
//!         Action::Save | Action::Wait => {}
//!         Action::Done => break,
//!     }
//! }
//! let Outcome::Finished(answer) = machine.into_outcome()? else { panic!() };
//! assert_eq!(answer.text(), "Twelve.");
//! # Ok(()) }
//! ```
//!
//! [`Agent`]: crate::Agent

mod ask;
mod decide;
mod end;
mod extract;
pub(crate) mod failures;
mod plan;
mod receive;
mod run;
mod schedule;
mod settle;

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use toolkit_core::{Approval, Output, Proposal, Tool, WholeOutput};

use self::ask::Attempt;
pub(crate) use self::plan::{AnswerFormat, Limits, Plan, StepTools, Terms};
pub use self::run::Run;
pub use crate::driver::{Executor, Order};
pub use crate::wire::request::Request;
use crate::{Activity, Call, Error, PendingCall, Verdict};

/// One [`Run`] under the rules of one agent. [`Agent::machine`](crate::Agent::machine) makes it.
pub struct Machine {
    plan: Arc<Plan>,
    terms: Arc<Terms>,
    answer_format: Option<Arc<AnswerFormat>>,
    run: Run,
    attempt: Option<Attempt>,
    asks_for_ciphertext: bool,
    is_watched: bool,
    needs_saving: bool,
    /// The action that waits for a save.
    held: Option<Action>,
    activities: VecDeque<Activity>,
}

/// What a driver is to do next.
#[derive(Debug)]
pub enum Action {
    /// Send [`Machine::request`], and pass the reply to [`Machine::respond`].
    Ask,
    /// Start this job. Others may follow before it is [reported](Machine::report).
    Start(Job),
    /// Persist [`Machine::run`] before asking for another action. A write is handed out only
    /// after its start has been saved, which is what keeps it from running twice.
    Save,
    /// Nothing can start until a job is reported, or more of the response arrives.
    Wait,
    /// The run has ended or paused: see [`Machine::into_outcome`].
    Done,
}

/// Work on one call.
#[derive(Debug)]
#[non_exhaustive]
pub struct Job {
    /// The call to report on.
    pub call: Call,
    /// The tool that it names.
    pub tool: Tool,
    /// What to do with it.
    pub work: Work,
}

/// The kinds of [`Job`].
#[derive(Debug)]
pub enum Work {
    /// Run a read, and report its [`Output`](Report::Output).
    Read,
    /// Run a write, and report its [`Output`](Report::Output). Never drop it halfway.
    Write {
        /// Unique across runs, and the same for a retry of an unresolved call.
        idempotency_key: String,
        /// For a destructive tool, the value that [`Tool::call_approved`] demands.
        approval: Option<Approval>,
    },
    /// Report what [`Tool::propose`] returns: [`Proposed`](Report::Proposed), or its error as
    /// the [`Output`](Report::Output).
    Propose,
    /// Report what the agent's approver says, as [`Reviewed`](Report::Reviewed).
    Review(PendingCall),
}

/// How a [`Job`] ended.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Report {
    /// The call's output. Any job may end so.
    Output(#[serde(with = "WholeOutput")] Output),
    /// The destructive call is fit to be decided on.
    Proposed(Proposal),
    /// The approver's verdict.
    Reviewed(Verdict),
    /// The job took too long.
    TimedOut,
    /// The driver gave the job up. A read is started again if the run goes on.
    Interrupted,
    /// The job died without a result.
    Crashed,
}

impl Machine {
    pub(crate) fn new(
        plan: Arc<Plan>,
        answer_format: Option<Arc<AnswerFormat>>,
        mut run: Run,
    ) -> Self {
        if run.steps == 0 {
            run.answer_type = answer_format.as_ref().map(|format| format.name.clone());
        }
        let mut machine = Self {
            terms: plan.terms(&run.settings, answer_format.as_deref()),
            plan,
            answer_format,
            run,
            attempt: None,
            asks_for_ciphertext: true,
            is_watched: true,
            needs_saving: false,
            held: None,
            activities: VecDeque::new(),
        };
        machine.recover();
        machine.void_outdated_proposals();
        machine
    }

    pub(crate) fn check_settings(&self) -> Result<(), Error> {
        self.check_answer_type()?;
        // Once under way, a run outlives the tools that its settings name.
        if self.run.steps > 0 {
            return Ok(());
        }
        self.plan.check_settings(&self.run.settings, &self.terms)
    }

    pub(crate) fn check_answer_type(&self) -> Result<(), Error> {
        let offered = self.answer_format.as_ref().map(|format| &format.name);
        match &self.run.answer_type {
            wanted if wanted.as_ref() == offered => Ok(()),
            Some(name) => Err(Error::config(format!(
                "this run answers with `{name}`; resume it through `answering::<{name}>()`"
            ))),
            None => Err(Error::config(
                "this run answers in text; resume it without `answering`",
            )),
        }
    }

    /// What to do next. Call it until it says [`Wait`](Action::Wait) or [`Done`](Action::Done).
    pub fn next_action(&mut self) -> Action {
        let action = self.held.take().unwrap_or_else(|| self.choose_action());
        if std::mem::take(&mut self.needs_saving) {
            self.run.was_saved = true;
            self.held = Some(action);
            return Action::Save;
        }
        if let Action::Start(job) = &action {
            self.hand_out(job);
        }
        action
    }

    fn choose_action(&mut self) -> Action {
        if self.is_at_rest() {
            return Action::Done;
        }
        if let Some(action) = self.schedule() {
            return action;
        }
        if self.attempt.is_some() {
            return Action::Wait;
        }
        self.close_turn();
        if let Some(reason) = self.reached_limit() {
            self.stop(reason);
            return Action::Done;
        }
        self.begin_attempt();
        Action::Ask
    }

    /// Whether the run has ended, or waits for a person.
    pub fn is_at_rest(&self) -> bool {
        self.run.ending.is_some() || self.run.is_paused
    }

    /// What is left of `max_duration`, which the driver enforces.
    pub fn time_left(&self) -> Option<Duration> {
        Some(self.terms.max_duration?.saturating_sub(self.run.time_spent))
    }

    /// Counts `time` against `max_duration`.
    pub fn spend(&mut self, time: Duration) {
        self.run.time_spent = self.run.time_spent.saturating_add(time);
    }

    /// The state to persist.
    pub fn run(&self) -> &Run {
        &self.run
    }

    pub(crate) fn into_run(self) -> Run {
        self.run
    }

    pub(crate) fn run_mut(&mut self) -> &mut Run {
        &mut self.run
    }

    pub(crate) fn terms(&self) -> &Terms {
        &self.terms
    }

    /// Takes the oldest thing that has happened to a call and has not been taken yet.
    pub fn next_activity(&mut self) -> Option<Activity> {
        self.activities.pop_front()
    }

    /// Spares each read a second check of its arguments, which only tells a watcher whether
    /// the call starts or is refused. The model gets the same output.
    pub(crate) fn go_unwatched(&mut self) {
        self.is_watched = false;
    }

    /// Notes a change that a run which has been saved must not lose.
    fn keep_saved(&mut self) {
        self.needs_saving |= self.run.was_saved;
    }
}

impl fmt::Debug for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Machine")
            .field("run", &self.run)
            .finish_non_exhaustive()
    }
}
