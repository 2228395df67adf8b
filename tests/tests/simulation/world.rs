//! What really happened in one episode, and the rules about it.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::Sum;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use fastrand::Rng;
use serde_json::Value;

use crate::fault::Fault;

/// In every error and panic that the model must not see.
pub(crate) const SECRET: &str = "hunter2";
pub(crate) const LEASE: Duration = Duration::from_millis(90);
pub(crate) const CALL_TIMEOUT: Duration = Duration::from_millis(400);

/// What the faults must have led to at some point, or the simulation has lost its teeth.
pub(crate) const EFFECTS: &[&str] = &[
    "output ok",
    "output denied",
    "output internal_error",
    "output interrupted",
    "output invalid_arguments",
    "output not_allowed",
    "output not_found",
    "output not_run",
    "output outcome_unknown",
    "output timeout",
    "output unknown_tool",
    "error Api",
    "error Busy",
    "error Connection",
    "error InvalidDecision",
    "error PauseClosed",
    "error Protocol",
    "error ResponseFailed",
    "error Store",
    "error Timeout",
    "error UnknownPause",
    "error WrongOwner",
    "finished",
    "paused",
    "refused",
    "stopped CallBudget",
    "stopped Cancelled",
    "stopped Incomplete",
    "stopped StepLimit",
    "stopped TimeBudget",
    "stopped TokenBudget",
    "destructive call approved by a person",
    "destructive call approved by a rule",
    "rule overruled after an unknown outcome",
    "retry under the same key",
    "lapsed lease",
    "lapsed lease during a write",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Tool {
    Look,
    Label,
    Erase,
    /// Destructive, with a preview.
    Send,
}

impl Tool {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Look => "look",
            Self::Label => "label",
            Self::Erase => "erase",
            Self::Send => "send",
        }
    }

    pub(crate) fn is_destructive(self) -> bool {
        matches!(self, Self::Erase | Self::Send)
    }
}

/// One call that the model made. Its number is its only argument.
#[derive(Debug)]
pub(crate) struct Job {
    pub(crate) tool: Tool,
    /// What the tool will do wrong.
    pub(crate) fault: Option<Fault>,
    /// The first job of the same response.
    pub(crate) first_sibling: usize,
    /// How often it was sent whole, in a response that completed.
    pub(crate) issued: usize,
    /// How often the model tried it again, in any response.
    pub(crate) retries: usize,
    /// Its request showed an unknown outcome of the same tool.
    pub(crate) follows_unknown: bool,
    pub(crate) person_approves: bool,
    /// Someone was asked about it under the schema of the redeployed tool.
    pub(crate) was_shown_redeployed: bool,
    pub(crate) approved_by: BTreeSet<Approver>,
    /// The idempotency key of each execution.
    pub(crate) executions: Vec<String>,
    pub(crate) successes: usize,
    /// Each output that a request has shown for it.
    pub(crate) outputs: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Approver {
    Person,
    Rule,
}

#[derive(Debug, Default)]
pub(crate) struct Tally {
    pub(crate) episodes: u64,
    pub(crate) runs: u64,
    pub(crate) resumes: u64,
    pub(crate) requests: u64,
    pub(crate) executions: u64,
    pub(crate) faults: BTreeMap<Fault, u64>,
    pub(crate) effects: BTreeMap<String, u64>,
    pub(crate) failures: Vec<String>,
}

impl Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        tallies.fold(Self::default(), |mut sum, tally| {
            sum.episodes += tally.episodes;
            sum.runs += tally.runs;
            sum.resumes += tally.resumes;
            sum.requests += tally.requests;
            sum.executions += tally.executions;
            sum.failures.extend(tally.failures);
            for (fault, count) in tally.faults {
                *sum.faults.entry(fault).or_default() += count;
            }
            for (effect, count) in tally.effects {
                *sum.effects.entry(effect).or_default() += count;
            }
            sum
        })
    }
}

#[derive(Clone)]
pub(crate) struct World(Arc<Mutex<State>>);

pub(crate) struct State {
    pub(crate) seed: u64,
    pub(crate) rng: Rng,
    /// A few faults at a time get further than all at once.
    possible: BTreeSet<Fault>,
    /// Nothing goes wrong any more, and the model only answers.
    pub(crate) is_calm: bool,
    pub(crate) jobs: Vec<Job>,
    /// The items of a reply that was cut, which the model sends again, and their jobs.
    pub(crate) cut_reply: Option<(Vec<Value>, Vec<usize>)>,
    pub(crate) tally: Tally,
    story: Vec<String>,
    violations: Vec<String>,
}

impl World {
    pub(crate) fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let share = rng.u8(15..60);
        let possible = Fault::ALL.iter().filter(|_| rng.u8(..100) < share);
        Self(Arc::new(Mutex::new(State {
            possible: possible.copied().collect(),
            seed,
            rng,
            is_calm: false,
            jobs: Vec::new(),
            cut_reply: None,
            tally: Tally::default(),
            story: Vec::new(),
            violations: Vec::new(),
        })))
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        // An episode has one thread, so waiting could only be a deadlock.
        self.0.try_lock().unwrap()
    }

    pub(crate) fn strikes(&self, fault: Fault) -> bool {
        self.state().strikes(fault)
    }

    pub(crate) fn chance(&self, percent: u8) -> bool {
        self.state().chance(percent)
    }

    pub(crate) fn check(&self, holds: bool, violation: impl FnOnce() -> String) {
        self.state().check(holds, violation);
    }

    /// The episode's counts, with its story if a rule was broken.
    pub(crate) fn verdict(&self) -> Tally {
        let mut state = self.state();
        state.check_jobs();
        if !state.violations.is_empty() {
            let failure = format!(
                "with SIMULATION_SEEDS={}..{}:\n{}\n\nThe episode:\n{}",
                state.seed,
                state.seed + 1,
                state.violations.join("\n"),
                state.story.join("\n"),
            );
            state.tally.failures.push(failure);
        }
        state.tally.episodes = 1;
        std::mem::take(&mut state.tally)
    }
}

impl State {
    pub(crate) fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    pub(crate) fn pick<T, const N: usize>(&mut self, options: [T; N]) -> T {
        self.rng.choice(options).unwrap()
    }

    /// Whether `fault` is to happen. Whoever makes it happen [counts](Self::count) it.
    pub(crate) fn draws(&mut self, fault: Fault) -> bool {
        !self.is_calm && self.possible.contains(&fault) && self.chance(fault.percent())
    }

    pub(crate) fn count(&mut self, fault: Fault) {
        *self.tally.faults.entry(fault).or_default() += 1;
        self.tell(format!("{fault:?}"));
    }

    /// Whether `fault` happens now.
    pub(crate) fn strikes(&mut self, fault: Fault) -> bool {
        let strikes = self.draws(fault);
        if strikes {
            self.count(fault);
        }
        strikes
    }

    pub(crate) fn first_to_strike(&mut self, faults: &[Fault]) -> Option<Fault> {
        faults.iter().copied().find(|&fault| self.strikes(fault))
    }

    pub(crate) fn has_had(&self, faults: &[Fault]) -> bool {
        faults.iter().any(|it| self.tally.faults.contains_key(it))
    }

    pub(crate) fn sees(&mut self, effect: impl Into<String>) {
        let effect = effect.into();
        self.tell(effect.clone());
        *self.tally.effects.entry(effect).or_default() += 1;
    }

    pub(crate) fn tell(&mut self, line: String) {
        self.story.push(line);
    }

    pub(crate) fn check(&mut self, holds: bool, violation: impl FnOnce() -> String) {
        if !holds {
            self.violations.push(violation());
        }
    }

    /// Checks that each call has one output, and returns those of jobs: `ok`, or an error code.
    /// A request that continues a stored response has outputs without their calls.
    pub(crate) fn outputs_in(&mut self, items: &[Value], is_whole: bool) -> Vec<(usize, String)> {
        let mut calls = BTreeMap::new();
        let mut answered = BTreeSet::new();
        let mut outputs = Vec::new();
        for item in items {
            let id = item["call_id"].as_str().unwrap_or_default();
            if item["type"] == "function_call" {
                let is_new = calls.insert(id, item).is_none();
                self.check(is_new, || format!("two calls have the id {id:?}"));
            } else if item["type"] == "function_call_output" {
                self.check(answered.insert(id), || format!("{id} has two outputs"));
                let job = calls
                    .get(id)
                    .and_then(|call| job_in(call["arguments"].as_str()?));
                outputs.extend(job.map(|job| (job, code_of(item["output"].as_str().unwrap()))));
            }
        }
        let are_paired = !is_whole || calls.keys().eq(&answered);
        self.check(are_paired, || {
            format!("calls and outputs differ: {items:?}")
        });
        outputs
    }

    /// Checks a call at the moment that its function is entered.
    pub(crate) fn execute(&mut self, number: usize, tool: Tool, key: &str) {
        self.tally.executions += 1;
        self.tell(format!("{} {number} runs", tool.name()));
        self.jobs[number].executions.push(key.to_owned());
        if tool == Tool::Look {
            return;
        }
        let job = &self.jobs[number];
        let by_person = job.approved_by.contains(&Approver::Person);
        let by_rule = job.approved_by.contains(&Approver::Rule) && !job.follows_unknown;
        let mut others = self.jobs.iter().enumerate().filter(|(it, _)| *it != number);
        let writes_beside = others.clone().filter(|(_, it)| {
            it.first_sibling == job.first_sibling && it.tool != Tool::Look && job.issued == 1
        });
        let mut started_beside = writes_beside.filter(|(_, it)| !it.executions.is_empty());
        let rules = [
            (job.tool == tool, "in another tool"),
            (
                job.executions.len() <= job.issued,
                "more often than the model asked",
            ),
            (
                !tool.is_destructive() || by_person || by_rule,
                "without approval",
            ),
            (
                job.executions.iter().all(|it| it == key),
                "again under another key",
            ),
            (
                others.all(|(_, it)| it.executions.iter().all(|it| it != key)),
                "under another's key",
            ),
            (
                started_beside.all(|(other, it)| other < number && it.successes > 0),
                "out of order, or after a write that had not succeeded",
            ),
        ];
        let is_retry = job.executions.len() > 1;
        for (holds, how) in rules {
            self.check(holds, || format!("write {number} ran {how}"));
        }
        if is_retry {
            self.sees("retry under the same key");
        }
        if tool.is_destructive() {
            let approver = if by_person { "person" } else { "rule" };
            self.sees(format!("destructive call approved by a {approver}"));
        }
    }

    /// Checks that the model was never told what is not so.
    fn check_jobs(&mut self) {
        for (number, job) in self.jobs.iter().enumerate() {
            let may_have_run = job.tool == Tool::Look || job.retries > 0;
            let is_true = |output: &String| match output.as_str() {
                "ok" => job.successes > 0,
                "not_found" => !job.executions.is_empty() || job.fault == Some(Fault::PreviewError),
                "outcome_unknown" => true,
                // These invite a retry, which must never follow a destructive call that started.
                "timeout" | "interrupted" | "internal_error" if !job.tool.is_destructive() => true,
                _ => may_have_run || job.executions.is_empty(),
            };
            if !job.outputs.iter().all(is_true) {
                let violation = format!("the model was misled about job {number}: {job:?}");
                self.violations.push(violation);
            }
        }
    }
}

pub(crate) fn job_in(arguments: &str) -> Option<usize> {
    let number = arguments.strip_prefix(r#"{"job":"#)?.strip_suffix('}')?;
    number.parse().ok()
}

fn code_of(output: &str) -> String {
    let error = output.strip_prefix(r#"{"error":""#);
    let code = error.and_then(|rest| rest.split('"').next());
    code.unwrap_or(output).to_owned()
}
