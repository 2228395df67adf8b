//! Which call of a turn may start: reads side by side, and each write as a barrier.

use toolkit_core::{Effect, Tool};

use super::run::{Fate, State};
use super::{Action, Job, Machine, Work, failures};
use crate::Activity;

/// What the calls before a given one have come to.
#[derive(Clone, Copy, Default)]
struct Earlier {
    running_reads: usize,
    write_failed: bool,
    denied: bool,
}

impl Machine {
    /// The next thing to do for the turn's calls, or `None` when all have their output.
    pub(super) fn schedule(&mut self) -> Option<Action> {
        let mut earlier = Earlier::default();
        for index in 0..self.run.turn.slots.len() {
            match self.run.turn.slots[index].state {
                State::Reading => earlier.running_reads += 1,
                State::Preparing | State::Writing(_) => return Some(Action::Wait),
                State::Waiting | State::Interrupted => {
                    if let Some(action) = self.take_up(index, earlier) {
                        return Some(action);
                    }
                }
                State::Done { .. } => {}
            }
            let fate = self.run.turn.slots[index].fate();
            earlier.write_failed |= fate == Some(Fate::WriteFailed);
            earlier.denied |= fate == Some(Fate::Denied);
        }
        (earlier.running_reads > 0).then_some(Action::Wait)
    }

    /// `None` if the call got its output without running.
    fn take_up(&mut self, index: usize, earlier: Earlier) -> Option<Action> {
        // Looked up afresh: a redeploy during a pause may have changed the tool or its effect.
        let Some(tool) = self.tool_at(index).cloned() else {
            self.skip(index, failures::tool_changed(), Fate::WriteFailed);
            return None;
        };
        let is_read = tool.effect() == Effect::ReadOnly;
        if is_read && earlier.running_reads < self.plan.limits.concurrent_calls {
            if self.is_watched {
                self.checked_arguments(index, &tool)?;
            }
            return Some(self.start(index, tool, State::Reading, Work::Read));
        }
        if is_read || earlier.running_reads > 0 || !self.run.turn.is_whole {
            return Some(Action::Wait);
        }
        let obstacle = if earlier.write_failed {
            failures::after_failed_write()
        } else if tool.effect() == Effect::Destructive {
            return Some(self.take_up_gated(index, tool));
        } else if earlier.denied {
            failures::after_denial()
        } else {
            let arguments = self.checked_arguments(index, &tool)?;
            return Some(self.start_write(index, tool, arguments));
        };
        self.skip(index, obstacle, Fate::Skipped);
        None
    }

    /// `None` if they are wrong, and the call has been told so.
    fn checked_arguments(&mut self, index: usize, tool: &Tool) -> Option<String> {
        let checked = tool.check(self.run.turn.slots[index].call.arguments());
        checked
            .map_err(|error| self.settle(index, self.plan.error_output(Some(tool), error)))
            .ok()
    }

    fn take_up_gated(&mut self, index: usize, tool: Tool) -> Action {
        if let Some(action) = self.prepare_gated(index) {
            // Saving first finds a full store, or a rival run, before anyone is asked.
            self.needs_saving |= !self.run.was_saved;
            return action;
        }
        let slot = &self.run.turn.slots[index];
        match (&slot.proposal, self.run.decision(slot.call.id())) {
            (Some(proposal), Some(decision)) if decision.is_approved() => {
                self.start_write(index, tool, proposal.arguments().to_owned())
            }
            _ => self.pause(),
        }
    }

    /// Proposes, and has reviewed, the turn's gated calls from `first` on, one at a time, so
    /// that one pause can list them all. Only a preview waits, for an earlier write that no one
    /// is asked about: it could change the data that the preview shows.
    fn prepare_gated(&mut self, first: usize) -> Option<Action> {
        let mut follows_unseen_write = false;
        for (index, slot) in self.run.turn.slots.iter().enumerate().skip(first) {
            let tool = self.tool_at(index);
            follows_unseen_write |= tool.is_some_and(|tool| tool.effect() == Effect::Idempotent);
            let tool = tool
                .filter(|tool| tool.effect() == Effect::Destructive)
                .filter(|tool| !(follows_unseen_write && tool.has_preview()));
            let work = match (&slot.state, tool) {
                (State::Preparing, _) => return Some(Action::Wait),
                _ if slot.fate() == Some(Fate::WriteFailed) => break,
                (State::Waiting | State::Interrupted, Some(_)) if slot.proposal.is_none() => {
                    Work::Propose
                }
                (State::Waiting, Some(_)) if !slot.was_reviewed => {
                    Work::Review(self.run.pending_call(slot)?)
                }
                _ => continue,
            };
            return Some(self.start(index, tool?.clone(), State::Preparing, work));
        }
        None
    }

    fn start_write(&mut self, index: usize, tool: Tool, arguments: String) -> Action {
        let slot = &self.run.turn.slots[index];
        let write = self
            .run
            .conversation
            .doubts
            .write(tool.name(), arguments, slot.call.id());
        let work = Work::Write {
            idempotency_key: write.idempotency_key.clone(),
            approval: slot.proposal.clone().map(toolkit_core::Proposal::approve),
        };
        self.needs_saving = true;
        self.start(index, tool, State::Writing(write), work)
    }

    fn start(&mut self, index: usize, tool: Tool, state: State, work: Work) -> Action {
        let slot = &mut self.run.turn.slots[index];
        slot.state = state;
        let call = slot.call.clone();
        Action::Start(Job { call, tool, work })
    }

    /// Notes that a job has left the machine's hands.
    pub(super) fn hand_out(&mut self, job: &Job) {
        if matches!(job.work, Work::Read | Work::Write { .. }) {
            self.activities
                .push_back(Activity::Started(job.call.clone()));
        }
    }

    /// The tool that a call names, if the run may call it.
    pub(super) fn tool_at(&self, index: usize) -> Option<&Tool> {
        let name = self.run.turn.slots[index].call.tool();
        self.plan
            .toolset
            .registry
            .get(name)
            .filter(|tool| self.terms.allows(tool))
    }
}
