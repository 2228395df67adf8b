//! A user, who does all that a web client can: twice, late and halfway.

use std::time::Duration;

use futures_util::future::{BoxFuture, join_all};
use futures_util::{FutureExt as _, TryStreamExt as _};
use tokio::time::{sleep, timeout};
use toolkit_core::Context;
use toolkit_runtime::store::Store as _;
use toolkit_runtime::{
    Agent, Conversation, Decisions, ErrorKind, Event, Events, Input, Outcome, Pause, PendingCall,
    ToolChoice,
};

use crate::agents;
use crate::ending::{Ended, conversation_of};
use crate::fault::Fault;
use crate::store::{LATE, Unreliable};
use crate::world::{Approver, CALL_TIMEOUT, LEASE, Tool, World, job_in};

const OWNER: &str = "acme/ada";
/// An episode that takes longer on the paused clock will never end.
const ETERNITY: Duration = Duration::from_mins(20);

#[derive(Clone)]
enum Ask {
    Run(Box<Input>),
    Resume(String, Decisions),
}

pub(crate) struct User {
    world: World,
    store: Unreliable,
    ctx: Context,
    deployed: Agent,
    redeployed: Agent,
    /// The latest copy that the user was given.
    conversation: Conversation,
    /// Earlier copies, as a database would hold them.
    saved: Vec<String>,
}

impl User {
    pub(crate) fn new(world: World, url: &str, http: reqwest::Client) -> Self {
        let store = Unreliable::new(world.clone());
        let [deployed, redeployed] = agents::deploy(&world, &store, url, http);
        Self {
            ctx: Context::new().with(world.clone()).owner(OWNER),
            world,
            store,
            deployed,
            redeployed,
            conversation: Conversation::new(),
            saved: Vec::new(),
        }
    }

    pub(crate) async fn play(mut self) {
        let turns = self.world.state().rng.u8(1..=3);
        let episode = async {
            for _ in 0..turns {
                self.take_turn().await;
            }
            self.settle().await;
        };
        let has_ended = timeout(ETERNITY, episode).await.is_ok();
        self.world.check(has_ended, || "the episode hung".into());
    }

    async fn take_turn(&mut self) {
        let input = self.input();
        let is_doubled = self.world.strikes(Fault::DoubleSubmit);
        let ask = Ask::Run(Box::new(input));
        let mut ended = self.race(vec![ask; 1 + usize::from(is_doubled)]).await;
        let mut resume = None;
        for _ in 0..5 {
            let asks = match ended {
                Some(Ok(Outcome::Paused(pause))) => {
                    let asks = self.decide(&pause).await;
                    resume = asks.first().cloned();
                    asks
                }
                // A resume that broke off is tried again.
                None | Some(Err(_)) if resume.is_some() && self.world.chance(60) => {
                    resume.iter().cloned().collect()
                }
                Some(Err(error)) if self.world.chance(60) => {
                    let input = error.proceed().map(Box::new);
                    input.map(Ask::Run).into_iter().collect()
                }
                Some(Ok(Outcome::Stopped(stop))) if self.world.chance(60) => {
                    let wraps_up = self.world.chance(50);
                    let input = if wraps_up {
                        stop.wrap_up()
                    } else {
                        stop.proceed()
                    };
                    vec![Ask::Run(Box::new(input))]
                }
                _ if resume.is_some() && self.world.strikes(Fault::RepeatedResume) => {
                    resume.take().into_iter().collect()
                }
                _ => Vec::new(),
            };
            if asks.is_empty() {
                break;
            }
            ended = self.race(asks).await;
        }
    }

    fn input(&mut self) -> Input {
        let mut state = self.world.state();
        let current = serde_json::to_string(&self.conversation).unwrap();
        if !self.saved.is_empty() && state.strikes(Fault::StaleCopy) {
            let older = state.rng.choice(&self.saved).unwrap();
            self.conversation = serde_json::from_str(older).unwrap();
        } else if state.chance(30) {
            self.conversation = serde_json::from_str(&current).unwrap();
        }
        self.saved.push(current);

        let mut input = Input::new("Go.").after(self.conversation.clone());
        if state.strikes(Fault::TightLimits) {
            input = match state.rng.u8(..5) {
                0 => input.max_steps(1),
                1 => input.max_calls(2),
                2 => input.max_total_tokens(20),
                3 => input.max_duration(LEASE),
                _ => input.read_only(),
            };
        } else if state.strikes(Fault::ForcedChoice) {
            input =
                input.tool_choice(state.pick([ToolChoice::Required, ToolChoice::tool("erase")]));
        }
        input
    }

    /// What the user does about a pause. Nothing, if it is ignored or abandoned.
    async fn decide(&mut self, pause: &Pause) -> Vec<Ask> {
        let pending = pause.pending();
        self.world
            .check(!pending.is_empty(), || "an empty pause".into());
        let approve_all = |pending: &[PendingCall]| {
            let ids = pending.iter().map(PendingCall::id);
            ids.fold(Decisions::new(), Decisions::approve)
        };
        if self.world.strikes(Fault::WrongOwner) {
            let stranger = self.ctx.clone().owner("globex/ada");
            self.refuse(pause.id(), approve_all(pending), &stranger)
                .await;
        }
        if self.world.strikes(Fault::WrongIds) {
            let (id, _) = pause.id().split_at(pause.id().len() - 1);
            self.refuse(id, approve_all(pending), &self.ctx).await;
            let with_unknown = approve_all(pending).approve("call_0");
            self.refuse(pause.id(), with_unknown, &self.ctx).await;
        }
        if self.world.strikes(Fault::IgnoredPause) {
            return Vec::new();
        }
        if self.world.strikes(Fault::AbandonedPause) {
            if let Ok(conversation) = self.deployed.abandon(pause.id(), &self.ctx).await {
                self.world.outputs_of(&conversation);
                self.conversation = conversation;
                let late = self
                    .deployed
                    .resume(pause.id(), approve_all(pending), &self.ctx);
                self.world.note(&late.await);
            }
            return Vec::new();
        }

        let mut state = self.world.state();
        let mut chosen: Vec<_> = pending.iter().collect();
        if chosen.len() > 1 && state.strikes(Fault::PartialDecision) {
            chosen = vec![state.rng.choice(chosen).unwrap()];
        }
        let mut decisions = Decisions::new();
        for call in chosen {
            let job = &mut state.jobs[job_in(call.arguments()).unwrap()];
            job.was_shown_redeployed |= call.summary().starts_with("after");
            decisions = if job.person_approves {
                job.approved_by.insert(Approver::Person);
                decisions.approve(call.id())
            } else {
                decisions.deny(call.id(), "No.")
            };
        }
        let tabs = if state.strikes(Fault::ConcurrentResumes) {
            3
        } else {
            1
        };
        vec![Ask::Resume(pause.id().to_owned(), decisions); tabs]
    }

    /// Sends a resume that must be refused. No approval in it counts.
    async fn refuse(&self, pause_id: &str, decisions: Decisions, ctx: &Context) {
        use ErrorKind::{InvalidDecision, PauseClosed, Store, UnknownPause, WrongOwner};
        let ended = self.deployed.resume(pause_id, decisions, ctx).await;
        let is_refused = ended.as_ref().is_err_and(|error| {
            [
                WrongOwner,
                UnknownPause,
                InvalidDecision,
                PauseClosed,
                Store,
            ]
            .contains(&error.kind())
                && error.conversation().is_none()
        });
        self.world
            .check(is_refused, || format!("not refused: {ended:?}"));
        self.world.note(&ended);
    }

    /// Sends the asks at once, and keeps what comes back last. `None` if all were dropped.
    async fn race(&mut self, asks: Vec<Ask>) -> Option<Ended> {
        let sending = asks.into_iter().map(|ask| self.disturb(ask));
        let mut all: Vec<_> = join_all(sending).await.into_iter().flatten().collect();
        all.sort_by_key(|ended| conversation_of(ended).is_some());
        let ended = all.pop()?;
        if let Some(conversation) = conversation_of(&ended) {
            self.conversation = conversation.clone();
        }
        Some(ended)
    }

    async fn disturb(&self, ask: Ask) -> Option<Ended> {
        let (fault, moment) = {
            let mut state = self.world.state();
            let fault = [Fault::Drop, Fault::Stall]
                .into_iter()
                .find(|&it| state.draws(it));
            (fault, LEASE * state.rng.u32(..14) / 9)
        };
        let mut running = self.send(ask.clone());
        if let Some(fault) = fault {
            if let Ok(ended) = timeout(moment, &mut running).await {
                return Some(ended);
            }
            self.world.state().count(fault);
            if fault == Fault::Drop {
                return None;
            }
            sleep(LEASE).await;
            let rival = match &ask {
                Ask::Resume(..) if self.world.chance(70) => ask.clone(),
                _ => Ask::Run(Box::new(
                    Input::new("Well?").after(self.conversation.clone()),
                )),
            };
            drop(self.send(rival).await);
        }
        let ended = running.await;
        if let (Ask::Resume(pause_id, decisions), Ok(_)) = (&ask, &ended) {
            self.contradict(pause_id, decisions).await;
        }
        Some(ended)
    }

    /// Approves what has been denied.
    async fn contradict(&self, pause_id: &str, decisions: &Decisions) {
        let decisions = serde_json::to_value(decisions).unwrap();
        let denials = decisions["denials"].as_array().unwrap();
        if let Some(denial) = denials.iter().find(|it| it[1].is_string())
            && self.world.strikes(Fault::Contradiction)
        {
            let approval = Decisions::new().approve(denial[0].as_str().unwrap());
            self.world
                .note(&self.deployed.resume(pause_id, approval, &self.ctx).await);
        }
    }

    fn send(&self, ask: Ask) -> BoxFuture<'_, Ended> {
        let mut state = self.world.state();
        let agent = if state.strikes(Fault::Redeploy) {
            &self.redeployed
        } else {
            &self.deployed
        };
        let moment = state
            .draws(Fault::Cancel)
            .then(|| LEASE * state.rng.u32(..14) / 9);
        let world = self.world.clone();
        let cancel = async move {
            match moment {
                Some(moment) => sleep(moment).await,
                None => std::future::pending().await,
            }
            world.state().count(Fault::Cancel);
        };
        let (streams, ctx) = (state.chance(25), &self.ctx);
        let running = match ask {
            Ask::Run(input) => {
                state.tally.runs += 1;
                state.tell("run".into());
                if streams {
                    last_of(agent.stream(*input, ctx).cancel_on(cancel)).boxed()
                } else {
                    agent.run(*input, ctx).cancel_on(cancel).boxed()
                }
            }
            Ask::Resume(id, decisions) => {
                state.tally.resumes += 1;
                state.tell("resume".into());
                if streams {
                    last_of(agent.resume_stream(&id, decisions, ctx).cancel_on(cancel)).boxed()
                } else {
                    agent.resume(&id, decisions, ctx).cancel_on(cancel).boxed()
                }
            }
        };
        running.inspect(|ended| self.world.note(ended)).boxed()
    }

    /// Once the faults cease, the conversation goes on, with nothing lost and nothing left live.
    async fn settle(&mut self) {
        self.world.state().is_calm = true;
        let is_overdue = self.world.state().has_had(&[Fault::LateChange]);
        sleep(if is_overdue {
            LATE * 2
        } else {
            CALL_TIMEOUT * 3
        })
        .await;

        let recovered = self
            .deployed
            .recover(&mut self.conversation, &self.ctx)
            .await;
        let input = Input::new("Thanks.").after(self.conversation.clone());
        let ended = self.race(vec![Ask::Run(Box::new(input))]).await;
        let record = self.store.inner.load(self.conversation.id()).await.unwrap();
        let outputs = self.world.outputs_of(&self.conversation);

        let mut state = self.world.state();
        let is_over = recovered.is_ok() && matches!(ended, Some(Ok(Outcome::Finished(_))));
        state.check(is_over, || format!("stuck: {recovered:?}, {ended:?}"));
        state.check(!record.is_some_and(|it| it.is_live), || {
            "a run is left live".into()
        });

        // Two turns from one copy are two branches, of which the conversation keeps one.
        if !state.has_had(&[Fault::StaleCopy, Fault::DoubleSubmit, Fault::Stall]) {
            for number in 0..state.jobs.len() {
                let job = &state.jobs[number];
                let has_written = job.tool != Tool::Look && !job.executions.is_empty();
                let is_known = outputs.iter().any(|(job, _)| *job == number);
                state.check(is_known || !has_written, || {
                    format!("write {number} was lost")
                });
            }
        }
    }
}

async fn last_of(events: Events) -> Ended {
    match events.try_collect::<Vec<_>>().await?.pop() {
        Some(Event::Done(outcome)) => Ok(outcome),
        last => panic!("a stream ended with {last:?}"),
    }
}
