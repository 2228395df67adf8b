//! The driver's work in single pieces, for a machine that lives in another process.

use std::fmt;
use std::future::poll_fn;
use std::pin::pin;
use std::time::Duration;

use futures_util::future::{Either, select};
use serde::{Deserialize, Serialize};
use toolkit_core::{Approval, Context, Effect, Proposal};
use tracing::{Instrument as _, Span};

use super::ask::parse_body;
use super::jobs::Jobs;
use super::observer::Observer;
use super::{Session, telemetry};
use crate::approval::WholePendingCall;
use crate::machine::{Job, Machine, Report, Run, Work, failures};
use crate::wire::raw_json;
use crate::{Activity, Call, Error, PendingCall};

/// Carries out a [`Machine`]'s actions one at a time, with an agent's client, tools, timeouts,
/// approver and audit hook. What goes in and comes out serialises, so a durable engine can record
/// it. [`Agent::executor`](crate::Agent::executor) makes it, and it is cheap to clone.
#[derive(Clone)]
pub struct Executor(pub(crate) Session);

/// A [`Job`] that serialises. It carries any approval, so it must never come from a client.
#[derive(Serialize, Deserialize)]
pub struct Order {
    call: Call,
    effect: Effect,
    work: OrderedWork,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum OrderedWork {
    Read,
    Write {
        idempotency_key: String,
        approved: Option<Proposal>,
    },
    Propose,
    Review(#[serde(with = "WholePendingCall")] PendingCall),
}

impl Executor {
    /// As [`Agent::machine`](crate::Agent::machine).
    ///
    /// # Errors
    ///
    /// If the run's settings do not suit the agent.
    pub fn machine(&self, run: Run) -> Result<Machine, Error> {
        let machine = self.0.machine(run);
        machine.check_settings()?;
        Ok(machine)
    }

    /// Checks that `ctx` has all that the run's tools need.
    ///
    /// # Errors
    ///
    /// If it lacks a value that an allowed tool injects, or the owner for a destructive one.
    pub fn check_context(&self, machine: &Machine, ctx: &Context) -> Result<(), Error> {
        self.session(ctx).check_context(machine)
    }

    /// Carries out [`Action::Ask`](crate::machine::Action::Ask) without retries. Returns what
    /// another copy of the machine needs for [`respond`](Machine::respond): the response without
    /// the instructions, tools and settings that it echoes.
    ///
    /// # Errors
    ///
    /// If the request or the response fails.
    pub async fn ask(&self, machine: &mut Machine) -> Result<String, Error> {
        let agent = &self.0.agent;
        let span = telemetry::chat_span(agent, machine.run(), false);
        let first_new_item = machine.run().conversation.len();
        loop {
            agent.prepare(machine);
            match self.attempt(machine, &span).instrument(span.clone()).await {
                Ok(response) => {
                    telemetry::record_output(&span, agent, machine.run(), first_new_item);
                    return Ok(response);
                }
                Err(error) if agent.adapt(machine, &error) => {}
                Err(error) => {
                    telemetry::record_error(&span, &error);
                    return Err(error);
                }
            }
        }
    }

    async fn attempt(&self, machine: &mut Machine, span: &Span) -> Result<String, Error> {
        let mut reply = self.0.agent.client.open(machine.request(false)).await?;
        let result = reply.body().await.and_then(|body| {
            let response = parse_body(&body)?;
            telemetry::record_response(span, &response);
            machine.complete(&response)?;
            Ok(raw_json(&response).to_string())
        });
        result.map_err(|error| reply.explain(error))
    }

    /// Does a job under its timeout. Once `cancelled` completes, the job has two seconds left.
    /// If this agent lacks the tool, or has it with another effect, the call gets `not_run`.
    pub async fn perform(
        &self,
        Order { call, effect, work }: Order,
        conversation_id: &str,
        ctx: &Context,
        cancelled: impl Future<Output = ()>,
    ) -> Report {
        let tool = self.0.agent.plan.toolset.registry.get(call.tool());
        let Some(tool) = tool.filter(|tool| tool.effect() == effect).cloned() else {
            return Report::Output(failures::tool_changed().into());
        };
        let work = work.into();
        let observer = Observer::new(&self.session(ctx), conversation_id);
        let mut jobs = Jobs::default();
        jobs.start(Job { call, tool, work }, &observer);
        let finished = poll_fn(|cx| jobs.poll_report(cx, &observer));
        if let Either::Left(((_, report), _)) = select(finished, pin!(cancelled)).await {
            return report;
        }
        jobs.hurry();
        poll_fn(|cx| jobs.poll_report(cx, &observer)).await.1
    }

    /// Whether the agent has an [audit hook](crate::AgentBuilder::audit).
    pub fn is_audited(&self) -> bool {
        self.0.agent.audit.is_some()
    }

    /// Shows a machine's [activities](Machine::next_activity) to the audit hook.
    pub fn audit(&self, activities: &[Activity], conversation_id: &str, ctx: &Context) {
        let observer = Observer::new(&self.session(ctx), conversation_id);
        for activity in activities {
            observer.audit(activity);
        }
    }

    /// The agent's [`lease`](crate::AgentBuilder::lease).
    pub fn lease(&self) -> Duration {
        self.0.agent.storage.lease
    }

    /// The agent's [`keep_pauses_for`](crate::AgentBuilder::keep_pauses_for).
    pub fn keeps_pauses_for(&self) -> Duration {
        self.0.agent.storage.retention
    }

    fn session(&self, ctx: &Context) -> Session {
        let mut session = self.0.clone();
        session.ctx = ctx.clone();
        session
    }
}

impl From<Job> for Order {
    fn from(Job { call, tool, work }: Job) -> Self {
        let work = match work {
            Work::Read => OrderedWork::Read,
            Work::Write {
                idempotency_key,
                approval,
            } => OrderedWork::Write {
                idempotency_key,
                approved: approval.map(Approval::into_proposal),
            },
            Work::Propose => OrderedWork::Propose,
            Work::Review(pending) => OrderedWork::Review(pending),
        };
        let effect = tool.effect();
        Self { call, effect, work }
    }
}

impl From<OrderedWork> for Work {
    fn from(work: OrderedWork) -> Self {
        match work {
            OrderedWork::Read => Self::Read,
            OrderedWork::Write {
                idempotency_key,
                approved,
            } => Self::Write {
                idempotency_key,
                approval: approved.map(Proposal::approve),
            },
            OrderedWork::Propose => Self::Propose,
            OrderedWork::Review(pending) => Self::Review(pending),
        }
    }
}

impl fmt::Debug for Executor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Executor").finish_non_exhaustive()
    }
}

impl fmt::Debug for Order {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Order")
            .field("call", &self.call)
            .finish_non_exhaustive()
    }
}
