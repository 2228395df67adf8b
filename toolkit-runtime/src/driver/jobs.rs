//! The jobs under way. Each is a task, so a tool that blocks or panics holds up nothing else.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll};
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep_until};
use toolkit_core::{Cancellation, Context, Invocation};
use tracing::{Instrument as _, Span};

use super::observer::Observer;
use super::{Timer, telemetry};
use crate::machine::{Job, Report, Work};
use crate::{Activity, Call, PendingCall, Verdict};

/// How long a cancelled run waits for its write to return.
const GRACE: Duration = Duration::from_secs(2);

pub(crate) type Approver =
    Box<dyn Fn(PendingCall, Context) -> BoxFuture<'static, Verdict> + Send + Sync>;

#[derive(Default)]
pub(super) struct Jobs {
    running: Vec<RunningJob>,
    timer: Option<Timer>,
    is_hurried: bool,
}

struct RunningJob {
    call: Call,
    task: JoinHandle<Report>,
    cancellation: Cancellation,
    is_write: bool,
    deadline: Option<Instant>,
    span: Span,
}

impl Jobs {
    pub(super) fn is_empty(&self) -> bool {
        self.running.is_empty()
    }

    pub(super) fn start(&mut self, job: Job, observer: &Observer) {
        let agent = &observer.agent;
        let cancellation = Cancellation::new();
        let invocation = observer
            .forward_progress(Invocation::new().for_request(), &job.call)
            .call_id(job.call.call_id())
            .cancellation(cancellation.clone())
            .max_output(agent.plan.limits.output_chars);
        let timeout = match job.work {
            // The approver may be waiting for a person.
            Work::Review(_) => None,
            _ => Some(job.tool.timeout().unwrap_or(agent.call_timeout)),
        };
        let span = telemetry::tool_span(agent, &job);
        self.running.push(RunningJob {
            call: job.call.clone(),
            is_write: matches!(job.work, Work::Write { .. }),
            task: tokio::spawn(perform(job, invocation, observer).instrument(span.clone())),
            cancellation,
            deadline: timeout.and_then(|timeout| Instant::now().checked_add(timeout)),
            span,
        });
    }

    pub(super) fn poll_report(
        &mut self,
        cx: &mut task::Context<'_>,
        observer: &Observer,
    ) -> Poll<(Call, Report)> {
        let finished = self
            .running
            .iter_mut()
            .enumerate()
            .find_map(|(index, job)| match Pin::new(&mut job.task).poll(cx) {
                Poll::Ready(report) => Some((index, report.unwrap_or(Report::Crashed))),
                Poll::Pending => None,
            });
        let (index, report, is_overdue) = match finished {
            Some((index, report)) => (index, report, false),
            None => match (task::ready!(self.poll_overdue(cx)), self.is_hurried) {
                (index, true) => (index, Report::Interrupted, true),
                (index, false) => (index, Report::TimedOut, true),
            },
        };
        let job = self.running.remove(index);
        telemetry::record_report(&job.span, &observer.agent, &report);
        let call = job.call.clone();
        if is_overdue {
            job.stop_waiting(observer);
        }
        Poll::Ready((call, report))
    }

    fn poll_overdue(&mut self, cx: &mut task::Context<'_>) -> Poll<usize> {
        let deadlines = self.running.iter().enumerate();
        let earliest = deadlines
            .filter_map(|(index, job)| Some((job.deadline?, index)))
            .min();
        let Some((deadline, index)) = earliest else {
            return Poll::Pending;
        };
        let timer = self
            .timer
            .get_or_insert_with(|| Box::pin(sleep_until(deadline)));
        if timer.deadline() != deadline {
            timer.as_mut().reset(deadline);
        }
        timer.as_mut().poll(cx).map(|()| index)
    }

    /// Stops the jobs that change nothing and are not wanted, and returns their calls.
    pub(super) fn give_up_reads(&mut self, is_wanted: impl Fn(&Call) -> bool) -> Vec<Call> {
        let unwanted = self
            .running
            .extract_if(.., |job| !job.is_write && !is_wanted(&job.call));
        let give_up = |job: RunningJob| {
            job.cancellation.cancel();
            job.task.abort();
            job.call
        };
        unwanted.map(give_up).collect()
    }

    /// Asks the jobs to wrap up, and soon stops waiting for them.
    pub(super) fn hurry(&mut self) {
        self.is_hurried = true;
        let soon = Instant::now() + GRACE;
        for job in &mut self.running {
            job.cancellation.cancel();
            job.deadline = Some(job.deadline.map_or(soon, |deadline| deadline.min(soon)));
        }
    }
}

impl Drop for Jobs {
    fn drop(&mut self) {
        self.give_up_reads(|_| false);
    }
}

impl RunningJob {
    /// A write is never dropped halfway: it runs on, and the audit hook hears how it ended.
    fn stop_waiting(self, observer: &Observer) {
        self.cancellation.cancel();
        if !self.is_write {
            return self.task.abort();
        }
        let observer = observer.clone();
        tokio::spawn(async move {
            if let Ok(Report::Output(output)) = self.task.await {
                let (tool, call, failed) =
                    (self.call.tool(), self.call.id(), output.error().is_some());
                tracing::warn!(
                    tool,
                    call,
                    failed,
                    "a write returned after the run had stopped waiting"
                );
                observer.audit(&Activity::FinishedLate(self.call, Arc::new(output)));
            }
        });
    }
}

fn perform(
    Job { call, tool, work }: Job,
    invocation: Invocation,
    observer: &Observer,
) -> impl Future<Output = Report> + use<> {
    let (agent, ctx) = (Arc::clone(&observer.agent), observer.ctx.clone());
    async move {
        Report::Output(match work {
            Work::Read => tool.call(call.arguments(), &ctx, invocation).await,
            Work::Write {
                idempotency_key,
                approval,
            } => {
                let invocation = invocation.idempotency_key(idempotency_key);
                match approval {
                    Some(approval) => tool.call_approved(approval, &ctx, invocation).await,
                    None => tool.call(call.arguments(), &ctx, invocation).await,
                }
            }
            Work::Propose => match tool.propose(call.arguments(), &ctx).await {
                Ok(proposal) => return Report::Proposed(proposal),
                Err(error) => agent.plan.error_output(Some(&tool), error),
            },
            Work::Review(pending) => {
                return Report::Reviewed(match &agent.approver {
                    Some(approver) => approver(pending, ctx).await,
                    None => Verdict::pause(),
                });
            }
        })
    }
}
