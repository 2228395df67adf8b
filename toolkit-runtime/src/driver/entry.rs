//! The ways into a run, and the checks that guard each.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc::UnboundedSender;
use tokio::time::{Instant, sleep};
use toolkit_core::{Context, Effect};

use super::observer::Observer;
use super::running::Signal;
use super::storage::{Claim, Loaded};
use super::{Driver, Event, Halt};
use crate::agent::Shared;
use crate::machine::{AnswerFormat, Machine, Run};
use crate::outcome::Snapshot;
use crate::{Answer, Conversation, Decisions, Error, ErrorKind, Input, Outcome, PendingCall};

/// How often a lost race for a record is run again.
const RACES: usize = 16;
/// How long a new turn waits for the conversation's last run to finish its write.
const PATIENCE: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// One use of an agent by one caller.
#[derive(Clone)]
pub(crate) struct Session {
    pub(super) agent: Arc<Shared>,
    pub(super) ctx: Context,
    answer_format: Option<Arc<AnswerFormat>>,
    pub(super) events: Option<UnboundedSender<Event>>,
    pub(super) signal: Signal,
}

impl Session {
    pub(crate) fn new(
        agent: Arc<Shared>,
        answer_format: Option<Arc<AnswerFormat>>,
        ctx: Context,
    ) -> Self {
        Self {
            agent,
            ctx,
            answer_format,
            events: None,
            signal: Signal::default(),
        }
    }

    pub(crate) async fn run(self, mut input: Input) -> Result<Outcome, Error> {
        if input.conversation.is_stored() {
            let catching_up = Box::pin(self.catch_up(&mut input.conversation));
            if let Err(error) = catching_up.await {
                return Err(error.with_snapshot(Snapshot::unstarted(input).into()));
            }
        }
        let mut driver = self.start(input)?;
        let result = driver.drive().await;
        driver.finish(result).await
    }

    fn start(self, input: Input) -> Result<Box<Driver>, Error> {
        let machine = self.machine(Run::new(input));
        match machine
            .check_settings()
            .and_then(|()| self.check_context(&machine))
        {
            Ok(()) => Ok(Driver::new(self, machine, Claim::default())),
            Err(error) => Err(machine.fail(error)),
        }
    }

    pub(crate) async fn resume(
        self,
        pause_id: String,
        decisions: Decisions,
    ) -> Result<Outcome, Error> {
        for _ in 0..RACES {
            let Loaded {
                run,
                claim,
                is_leased,
                ..
            } = self.load_pause(&pause_id).await?;
            let mut machine = self.machine(run);
            machine.decide(&pause_id, &decisions)?;
            if is_leased {
                break;
            }
            machine.check_answer_type()?;
            if !machine.run().has_ended() {
                self.check_context(&machine)?;
            }
            let mut driver = Driver::new(self.clone(), machine, claim);
            match driver.drive().await {
                // Until a save succeeds, the decisions have not been made.
                Err(Halt::Outraced) if !driver.claim.has_saved => {}
                Err(Halt::Failed(error)) if !driver.claim.has_saved => return Err(error),
                result => return driver.finish(result).await,
            }
        }
        Err(Error::busy())
    }

    pub(crate) async fn pending(self, pause_id: &str) -> Result<Vec<PendingCall>, Error> {
        let loaded = self.load_pause(pause_id).await?;
        self.machine(loaded.run).run().pending(pause_id)
    }

    pub(crate) async fn abandon(self, pause_id: &str) -> Result<Conversation, Error> {
        for _ in 0..RACES {
            let loaded = self.load_pause(pause_id).await?;
            if loaded.is_leased {
                break;
            }
            if let Some((run, _)) = self.close(loaded).await? {
                return Ok(run.conversation);
            }
        }
        Err(Error::busy())
    }

    pub(crate) async fn extract(self, input: Input) -> Result<Answer, Error> {
        let machine = self.machine(Run::new(input));
        machine.check_settings()?;
        let mut driver = Driver::new(self, machine, Claim::default());
        driver.machine.next_action();
        match driver.ask().await {
            Ok(()) => driver.machine.into_arguments(),
            Err(Halt::Failed(error)) => Err(driver.machine.fail(error)),
            Err(_) => Err(driver
                .machine
                .fail(Error::new(ErrorKind::Timeout, "`max_duration` has passed"))),
        }
    }

    /// Ends the conversation's stored run, and takes its history if the caller has missed it.
    pub(crate) async fn catch_up(&self, copy: &mut Conversation) -> Result<(), Error> {
        if let Some((run, _)) = self.close_latest(copy.id()).await? {
            run.update(copy);
        }
        Ok(())
    }

    /// Saves a run. Its first save takes the place of the conversation's last.
    pub(super) async fn save(
        &self,
        run: &mut Run,
        claim: &mut Claim,
        leased: bool,
    ) -> Result<bool, Error> {
        let (storage, owner) = (&self.agent.storage, self.ctx.owner_id());
        if claim.has_record() {
            return storage.save(run, owner, claim, leased).await;
        }
        run.conversation.mark_stored();
        for _ in 0..RACES {
            if storage.save(run, owner, claim, leased).await? {
                return Ok(true);
            }
            *claim = Claim::default();
            if let Some((last, its_claim)) = self.close_latest(run.conversation.id()).await? {
                run.conversation.supersede(&last.conversation);
                *claim = its_claim;
            }
        }
        Ok(false)
    }

    pub(super) fn machine(&self, run: Run) -> Machine {
        Machine::new(
            Arc::clone(&self.agent.plan),
            self.answer_format.clone(),
            run,
        )
    }

    pub(super) fn check_context(&self, machine: &Machine) -> Result<(), Error> {
        let has_owner = self
            .ctx
            .owner_id()
            .is_some_and(|owner| !owner.trim().is_empty());
        for tool in self
            .agent
            .plan
            .toolset
            .tools()
            .filter(|tool| machine.terms().allows(tool))
        {
            let checked = tool.check_context(&self.ctx);
            checked.map_err(|error| Error::new(ErrorKind::Context, error.to_string()))?;
            if tool.effect() == Effect::Destructive && !has_owner {
                let message = format!(
                    "`{}` is destructive, so the run needs an owner who alone may resume it; add `.owner(\"tenant/user\")` to the context",
                    tool.name()
                );
                return Err(Error::new(ErrorKind::Context, message));
            }
        }
        Ok(())
    }

    async fn load_pause(&self, pause_id: &str) -> Result<Loaded, Error> {
        let key = Run::conversation_of(pause_id).ok_or_else(Error::unknown_pause)?;
        let loaded = self.agent.storage.load(key).await?;
        let loaded = loaded.filter(|loaded| loaded.run.paused_at(pause_id).is_some());
        self.owned(
            loaded.ok_or_else(Error::unknown_pause)?,
            "the pause belongs to another owner",
        )
    }

    fn owned(&self, loaded: Loaded, or_else: &str) -> Result<Loaded, Error> {
        if loaded.owner.as_deref() == self.ctx.owner_id() {
            Ok(loaded)
        } else {
            Err(Error::new(ErrorKind::WrongOwner, or_else))
        }
    }

    async fn close_latest(&self, conversation_id: &str) -> Result<Option<(Run, Claim)>, Error> {
        const NOT_YOURS: &str =
            "the conversation belongs to another owner; to share one, `fork` it";
        let started = Instant::now();
        while started.elapsed() < PATIENCE {
            let Some(loaded) = self.agent.storage.load(conversation_id).await? else {
                return Ok(None);
            };
            let loaded = self.owned(loaded, NOT_YOURS)?;
            if !loaded.is_leased
                && let Some(closed) = self.close(loaded).await?
            {
                return Ok(Some(closed));
            }
            sleep(POLL_INTERVAL).await;
        }
        Err(Error::busy())
    }

    /// Ends a stored run that no one is driving. `None` if someone else got there first.
    async fn close(
        &self,
        Loaded { run, mut claim, .. }: Loaded,
    ) -> Result<Option<(Run, Claim)>, Error> {
        if run.has_ended() {
            return Ok(Some((run, claim)));
        }
        let mut machine = self.machine(run);
        machine.abandon();
        let saving =
            self.agent
                .storage
                .save(machine.run_mut(), self.ctx.owner_id(), &mut claim, false);
        if !saving.await? {
            return Ok(None);
        }
        Observer::new(self, machine.run().conversation.id())
            .audit_only()
            .publish(&mut machine);
        Ok(Some((machine.into_run(), claim)))
    }
}
