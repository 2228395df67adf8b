//! Carries out a [`Machine`]'s actions on tokio.

mod ask;
mod entry;
mod executor;
mod jobs;
mod observer;
mod running;
mod storage;
mod telemetry;

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll};
use std::time::Duration;

use futures_util::future::Either;
use tokio::time::{Instant, Sleep, sleep};

pub(crate) use self::entry::Session;
pub use self::executor::{Executor, Order};
pub(crate) use self::jobs::Approver;
use self::jobs::Jobs;
pub(crate) use self::observer::AuditHook;
use self::observer::Observer;
pub(crate) use self::running::Decode;
pub use self::running::{Event, Events, Running};
use self::storage::Claim;
pub(crate) use self::storage::Storage;
use crate::agent::Shared;
use crate::machine::{Action, Machine, Report};
use crate::{Call, Error, Outcome, StopReason};

struct Driver {
    session: Session,
    machine: Machine,
    observer: Observer,
    jobs: Jobs,
    claim: Claim,
    /// When to renew the lease, while we hold one.
    renewal: Option<Timer>,
    time_budget: Option<Timer>,
    clock: Instant,
}

type Timer = Pin<Box<Sleep>>;

/// Why a run cannot go on in this driver.
enum Halt {
    Stop(StopReason),
    /// The caller dropped the future.
    Dropped,
    /// Someone else has changed the stored run.
    Outraced,
    Failed(Error),
}

enum Wake {
    Halt(Halt),
    Report(Call, Report),
    Renew,
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl Driver {
    /// Boxed, since a future has room for every copy of what is moved through it.
    fn new(session: Session, mut machine: Machine, claim: Claim) -> Box<Self> {
        if session.events.is_none() && session.agent.audit.is_none() {
            machine.go_unwatched();
        }
        let left = machine.time_left();
        Box::new(Self {
            observer: Observer::new(&session, machine.run().conversation.id()),
            session,
            machine,
            jobs: Jobs::default(),
            claim,
            renewal: None,
            time_budget: left.map(|left| Box::pin(sleep(left))),
            clock: Instant::now(),
        })
    }

    fn agent(&self) -> &Arc<Shared> {
        &self.session.agent
    }

    /// Acts until the machine is done.
    async fn drive(&mut self) -> Result<(), Halt> {
        loop {
            match self.next_action() {
                Action::Save => Box::pin(self.save()).await?,
                Action::Done => return Ok(()),
                Action::Ask => self.ask().await?,
                Action::Start(job) => self.jobs.start(job, &self.observer),
                Action::Wait => {
                    let wake = poll_fn(|cx| self.poll_wake(cx)).await;
                    self.handle(wake).await?;
                }
            }
            if !self.machine.is_at_rest()
                && let Some(halt) = self.due_halt()
            {
                return Err(halt);
            }
        }
    }

    /// Reports the machine's activities as well, unless they are yet to be saved.
    fn next_action(&mut self) -> Action {
        let action = self.machine.next_action();
        if !matches!(action, Action::Save) {
            self.observer.publish(&mut self.machine);
        }
        action
    }

    async fn finish(mut self: Box<Self>, result: Result<(), Halt>) -> Result<Outcome, Error> {
        let error = match result {
            Ok(()) => None,
            Err(halt) => Box::pin(self.wind_down(halt)).await,
        };
        match error {
            None => self.machine.into_outcome(),
            Some(error) => Err(self.machine.fail(error)),
        }
    }

    /// Lets a write that has started finish, records it, and gives up the lease.
    async fn wind_down(&mut self, halt: Halt) -> Option<Error> {
        self.machine.suspend();
        self.give_up_unwanted_jobs(|_, _| false);
        if matches!(halt, Halt::Stop(StopReason::Cancelled)) {
            self.jobs.hurry();
        }
        while !self.jobs.is_empty() {
            let wake = poll_fn(|cx| self.poll_work(cx)).await;
            // Losing the lease is no reason to lose the write's result.
            let _ = self.handle(wake).await;
        }
        let was_at_rest = self.machine.is_at_rest();
        if let Halt::Stop(reason) = &halt {
            self.machine.stop(reason.clone());
        } else if !self.machine.run().is_resumable() {
            self.machine.abandon();
        }
        let is_saved = self.release().await;
        self.observer.publish(&mut self.machine);

        let run = self.machine.run_mut();
        let error = match halt {
            // Only the last save had failed. An ending is of use without it, and a pause is not.
            Halt::Failed(_) if was_at_rest && (is_saved || run.has_ended()) => return None,
            Halt::Failed(error) => Some(error),
            Halt::Stop(_) => None,
            Halt::Outraced => Some(Error::busy()),
            Halt::Dropped => Some(Error::pause_closed()),
        };
        // The stored run can still be resumed, and may run what this copy says did not run.
        run.conversation.provisional |= !is_saved && run.has_paused();
        error
    }

    /// Saves the run without a lease, if we hold one. Returns whether it did.
    async fn release(&mut self) -> bool {
        if self.renewal.take().is_none() {
            return false;
        }
        let result = self.store(false).await;
        if let Err(Halt::Failed(error)) = &result {
            tracing::warn!(%error, "the run's last state was not saved; its lease will lapse");
        }
        result.is_ok()
    }

    fn give_up_unwanted_jobs(&mut self, is_wanted: impl Fn(&Machine, &Call) -> bool) {
        for call in self
            .jobs
            .give_up_reads(|call| is_wanted(&self.machine, call))
        {
            self.machine.report(&call, Report::Interrupted);
        }
    }

    async fn save(&mut self) -> Result<(), Halt> {
        self.store(!self.machine.is_at_rest()).await
    }

    async fn store(&mut self, leased: bool) -> Result<(), Halt> {
        let now = Instant::now();
        let spent = now - std::mem::replace(&mut self.clock, now);
        self.machine.spend(spent);
        let run = self.machine.run_mut();
        if !self.session.save(run, &mut self.claim, leased).await? {
            self.renewal = None;
            return Err(Halt::Outraced);
        }
        self.renewal = leased.then(|| Box::pin(sleep(self.renewal_interval())));
        Ok(())
    }

    fn renewal_interval(&self) -> Duration {
        self.agent().storage.lease / 3
    }

    /// Awaits part of a model request, while tending the jobs, the lease and the signals.
    async fn alongside<T>(
        &mut self,
        mut work: Pin<&mut impl Future<Output = T>>,
    ) -> Result<T, Halt> {
        loop {
            let next = poll_fn(|cx| match self.poll_wake(cx) {
                Poll::Ready(wake) => Poll::Ready(Either::Left(wake)),
                Poll::Pending => work.as_mut().poll(cx).map(Either::Right),
            });
            match next.await {
                Either::Left(wake) => self.handle(wake).await?,
                Either::Right(value) => return Ok(value),
            }
            self.start_early_reads();
        }
    }

    fn start_early_reads(&mut self) {
        if self.observer.is_streaming() {
            while let Action::Start(job) = self.next_action() {
                self.jobs.start(job, &self.observer);
            }
        }
    }

    fn due_halt(&self) -> Option<Halt> {
        let is_late = |timer: &Timer| timer.deadline() <= Instant::now();
        let out_of_time = || Halt::Stop(StopReason::TimeBudget);
        let signalled = self.session.signal.halt();
        signalled.or_else(|| {
            self.time_budget
                .as_ref()
                .is_some_and(is_late)
                .then(out_of_time)
        })
    }

    fn poll_wake(&mut self, cx: &mut task::Context<'_>) -> Poll<Wake> {
        if let Some(halt) = self.session.signal.halt() {
            Poll::Ready(Wake::Halt(halt))
        } else if has_fired(&mut self.time_budget, cx) {
            Poll::Ready(Wake::Halt(Halt::Stop(StopReason::TimeBudget)))
        } else {
            self.poll_work(cx)
        }
    }

    fn poll_work(&mut self, cx: &mut task::Context<'_>) -> Poll<Wake> {
        match self.jobs.poll_report(cx, &self.observer) {
            Poll::Ready((call, report)) => Poll::Ready(Wake::Report(call, report)),
            Poll::Pending if has_fired(&mut self.renewal, cx) => Poll::Ready(Wake::Renew),
            Poll::Pending => Poll::Pending,
        }
    }

    async fn handle(&mut self, wake: Wake) -> Result<(), Halt> {
        match wake {
            Wake::Halt(halt) => return Err(halt),
            Wake::Report(call, report) => self.machine.report(&call, report),
            Wake::Renew => match Box::pin(self.store(true)).await {
                // The next save will tell whether the lease has held.
                Err(Halt::Failed(error)) => {
                    tracing::warn!(%error, "the run's lease was not renewed");
                    self.renewal = Some(Box::pin(sleep(self.renewal_interval())));
                }
                result => return result,
            },
        }
        Ok(())
    }
}

fn has_fired(timer: &mut Option<Timer>, cx: &mut task::Context<'_>) -> bool {
    timer
        .as_mut()
        .is_some_and(|timer| timer.as_mut().poll(cx).is_ready())
}
