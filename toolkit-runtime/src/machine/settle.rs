//! Giving each call exactly one output, and moving a finished turn into the conversation.

use std::sync::Arc;

use serde_json::Value;
use toolkit_core::{Cutoff, Effect, Output, ToolError};

use super::failures;
use super::run::{Fate, Slot, State, Turn};
use super::{Machine, Report};
use crate::conversation::History;
use crate::wire::output::Reply;
use crate::{Activity, Call, Verdict};

impl Machine {
    /// Takes the result of a [`Job`](super::Job). One that is not [awaited](Self::awaits)
    /// changes nothing.
    pub fn report(&mut self, call: &Call, report: Report) {
        let Some(index) = self.position_of_job(call) else {
            return;
        };
        let slot = &mut self.run.turn.slots[index];
        let is_review = matches!(slot.state, State::Preparing) && slot.proposal.is_some();
        match (report, &slot.state) {
            (Report::Output(output), _) => self.settle(index, output),
            (Report::Proposed(proposal), State::Preparing) if !is_review => {
                self.gate(index, proposal);
            }
            (Report::Interrupted, State::Preparing) => slot.state = State::Waiting,
            (Report::Reviewed(verdict), _) if is_review => self.review(index, verdict),
            _ if is_review => self.review(index, Verdict::pause()),
            (Report::Interrupted, State::Reading) => self.interrupt_read(index),
            (Report::TimedOut, _) => self.cut_off(index, Cutoff::Timeout),
            (Report::Interrupted, _) => self.cut_off(index, Cutoff::Interruption),
            _ => self.cut_off(index, Cutoff::Crash),
        }
    }

    /// Whether a job on this call is still wanted. A read is not once its response has been
    /// discarded or cut short, and the driver can give it up.
    pub fn awaits(&self, call: &Call) -> bool {
        self.position_of_job(call).is_some()
    }

    fn position_of_job(&self, call: &Call) -> Option<usize> {
        self.run.turn.slots.iter().position(|slot| {
            slot.call.is(call)
                && matches!(
                    slot.state,
                    State::Reading | State::Preparing | State::Writing(_)
                )
        })
    }

    /// Accounts for the jobs that were under way when a run was saved. Whoever ran them is gone.
    pub(super) fn recover(&mut self) {
        if !self.run.turn.is_whole {
            self.run.turn = Turn::default();
        }
        for index in 0..self.run.turn.slots.len() {
            let state = &mut self.run.turn.slots[index].state;
            match state {
                State::Reading => *state = State::Interrupted,
                State::Preparing => *state = State::Waiting,
                State::Writing(_) => self.cut_off(index, Cutoff::Interruption),
                State::Waiting | State::Interrupted | State::Done { .. } => {}
            }
        }
    }

    /// Forgets the calls of a response that will never end.
    pub(super) fn drop_turn(&mut self) {
        for index in 0..self.run.turn.slots.len() {
            if matches!(self.run.turn.slots[index].state, State::Reading) {
                self.interrupt_read(index);
            }
        }
        self.run.turn = Turn::default();
    }

    fn interrupt_read(&mut self, index: usize) {
        let output = Arc::new(self.output_of(Cutoff::Interruption.error(Effect::ReadOnly)));
        let slot = &mut self.run.turn.slots[index];
        slot.state = State::Interrupted;
        self.activities
            .push_back(Activity::Finished(slot.call.clone(), output));
    }

    pub(super) fn cut_off(&mut self, index: usize, cause: Cutoff) {
        let slot = &self.run.turn.slots[index];
        let effect = match (&slot.state, &slot.proposal) {
            (State::Writing(_), Some(_)) => Effect::Destructive,
            (State::Writing(_), None) => Effect::Idempotent,
            _ => Effect::ReadOnly,
        };
        self.settle(index, self.output_of(cause.error(effect)));
    }

    /// Gives a call the output that it has earned, by running or by being wrong.
    pub(super) fn settle(&mut self, index: usize, mut output: Output) {
        let slot = &self.run.turn.slots[index];
        let mut is_write = false;
        if let State::Writing(write) = &slot.state {
            is_write = true;
            self.needs_saving = true;
            let doubts = &mut self.run.conversation.doubts;
            if output.error().is_some_and(ToolError::is_outcome_unknown) {
                doubts.require_person(&write.tool);
            }
            if output.error().is_some_and(ToolError::leaves_doubt) {
                doubts.raise(write.clone());
            } else {
                doubts.resolve(write);
            }
        }
        let mut fate = Fate::Succeeded;
        if let Some(error) = output.error() {
            let tool = self.plan.toolset.registry.get(slot.call.tool());
            is_write |= tool.is_some_and(|tool| tool.effect() != Effect::ReadOnly);
            fate = if is_write {
                Fate::WriteFailed
            } else {
                Fate::Failed
            };
            if self.run.failed_calls.contains(&signature(&slot.call)) {
                output = self.plan.error_output(tool, failures::repeated(error));
            }
        }
        self.finish(index, output, fate);
    }

    /// Answers a call that is not to run.
    pub(super) fn skip(&mut self, index: usize, error: ToolError, fate: Fate) {
        self.finish(index, self.output_of(error), fate);
    }

    fn finish(&mut self, index: usize, output: Output, fate: Fate) {
        let output = Arc::new(output);
        let slot = &mut self.run.turn.slots[index];
        let (call, shown) = (slot.call.clone(), Arc::clone(&output));
        self.activities.extend(match slot.state {
            State::Waiting | State::Preparing => Some(Activity::Refused(call, shown)),
            State::Reading | State::Writing(_) => Some(Activity::Finished(call, shown)),
            // Its end has been reported.
            State::Interrupted | State::Done { .. } => None,
        });
        let reply = Reply::Fresh(output);
        slot.state = State::Done { reply, fate };
    }

    pub(super) fn output_of(&self, error: ToolError) -> Output {
        self.plan.error_output(None, error)
    }

    /// Appends the turn's outputs, of which none may be missing, in the order of the calls.
    pub(super) fn close_turn(&mut self) {
        let run = &mut self.run;
        let turn = std::mem::take(&mut run.turn);
        turn.append_outputs(&mut run.conversation.history);
        for slot in &turn.slots {
            match slot.fate() {
                Some(Fate::Succeeded) => {
                    if !run.succeeded_tools.contains(slot.call.tool()) {
                        run.succeeded_tools.insert(slot.call.tool().to_owned());
                    }
                    if !run.failed_calls.is_empty() {
                        run.failed_calls.remove(&signature(&slot.call));
                    }
                }
                Some(Fate::Failed | Fate::WriteFailed) => {
                    run.failed_calls.insert(signature(&slot.call));
                }
                Some(Fate::Denied | Fate::Skipped) | None => {}
            }
        }
    }
}

impl Turn {
    pub(super) fn append_outputs(&self, history: &mut History) {
        let answered = || {
            self.slots
                .iter()
                .filter_map(|slot| Some((slot, slot.reply()?)))
        };
        history.reserve(answered().map(|(_, reply)| reply.size_hint()).sum());
        for (slot, reply) in answered() {
            slot.recipient.append(slot.call.call_id(), reply, history);
        }
    }
}

impl Slot {
    fn reply(&self) -> Option<&Reply> {
        match &self.state {
            State::Done { reply, .. } => Some(reply),
            _ => None,
        }
    }
}

/// The same for calls that differ only in spacing and the order of keys.
fn signature(call: &Call) -> String {
    match serde_json::from_str::<Value>(call.arguments()) {
        Ok(mut arguments) => {
            arguments.sort_all_objects();
            format!("{} {arguments}", call.tool())
        }
        Err(_) => format!("{} {}", call.tool(), call.arguments()),
    }
}
