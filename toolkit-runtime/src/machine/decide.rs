//! The gate: proposals, pauses and decisions.

use std::collections::BTreeMap;

use toolkit_core::{Proposal, ToolError};

use super::run::{Fate, GatedCall, Run, Slot, State};
use super::{Action, Machine, failures};
use crate::wire::item::CallKind;
use crate::{Activity, Decider, Decision, Decisions, Error, ErrorKind, PendingCall, Verdict};

impl Machine {
    pub(super) fn gate(&mut self, index: usize, proposal: Proposal) {
        let slot = &mut self.run.turn.slots[index];
        slot.state = State::Waiting;
        slot.proposal = Some(proposal);
        slot.was_reviewed = !self.plan.has_approver;
        self.run.gated_calls.push(GatedCall {
            id: slot.call.id().to_owned(),
            step: self.run.steps,
            tool: slot.call.tool().to_owned(),
            decision: None,
        });
        let pending = self.run.pending_call(&self.run.turn.slots[index]);
        self.activities.extend(pending.map(Activity::Proposed));
    }

    pub(super) fn review(&mut self, index: usize, Verdict(decision): Verdict) {
        let slot = &mut self.run.turn.slots[index];
        slot.state = State::Waiting;
        slot.was_reviewed = true;
        let needs_person = self.run.conversation.doubts.needs_person(slot.call.tool());
        let is_void =
            |it: &Decision| needs_person && it.is_approved() && *it.decider() == Decider::Rule;
        if let Some(decision) = decision.filter(|decision| !is_void(decision)) {
            self.record(index, decision);
        }
    }

    pub(super) fn pause(&mut self) -> Action {
        if !self.run.paused_steps.contains(&self.run.steps) {
            self.run.paused_steps.push(self.run.steps);
        }
        self.run.is_paused = true;
        self.needs_saving = true;
        Action::Done
    }

    /// Applies a person's decisions on a pause of this run, all or none.
    ///
    /// # Errors
    ///
    /// If the pause is not this run's or was closed, or a decision names a call of another pause
    /// or contradicts an earlier one.
    pub fn decide(&mut self, pause_id: &str, decisions: &Decisions) -> Result<(), Error> {
        self.run.check_decisions(pause_id, decisions)?;
        for (id, decision) in decisions.iter() {
            let mut slots = self.run.turn.slots.iter();
            if let Some(index) =
                slots.position(|it| it.call.id() == id && self.run.is_undecided(it))
            {
                self.record(index, decision);
            }
        }
        // Whoever goes on with an interrupted run has to claim it first.
        self.needs_saving |= !self.is_at_rest();
        Ok(())
    }

    fn record(&mut self, index: usize, decision: Decision) {
        let call = self.run.turn.slots[index].call.clone();
        if let Some(gated) = self
            .run
            .gated_calls
            .iter_mut()
            .rfind(|it| it.id == call.id())
        {
            gated.decision = Some(decision.clone());
        }
        let denial = decision.reason().map(ToolError::denied);
        self.activities.push_back(Activity::Decided(call, decision));
        if let Some(denial) = denial {
            self.skip(index, denial, Fate::Denied);
            // A takeover must not put the call to the approver again.
            self.keep_saved();
        }
        self.run.is_paused = false;
    }

    /// What was shown is what runs, so a proposal dies with the tool that it was made for.
    pub(super) fn void_outdated_proposals(&mut self) {
        for index in 0..self.run.turn.slots.len() {
            let slot = &self.run.turn.slots[index];
            if let (State::Waiting, Some(proposal)) = (&slot.state, &slot.proposal)
                && !self
                    .tool_at(index)
                    .is_some_and(|tool| proposal.matches(tool))
            {
                self.skip(index, failures::tool_changed(), Fate::WriteFailed);
                self.run.is_paused = false;
            }
        }
    }
}

impl Run {
    /// Whether [`Machine::decide`] would take these decisions.
    ///
    /// # Errors
    ///
    /// As [`Machine::decide`].
    pub fn check_decisions(&self, pause_id: &str, decisions: &Decisions) -> Result<(), Error> {
        let step = self.open_pause(pause_id)?;
        let of_pause = self.gated_calls.iter().filter(|call| call.step == step);
        let mut approved: BTreeMap<_, _> = of_pause
            .map(|call| {
                (
                    call.id.as_str(),
                    call.decision.as_ref().map(Decision::is_approved),
                )
            })
            .collect();
        for (id, decision) in decisions.iter() {
            let problem = match approved.get_mut(id) {
                None => "a decision names a call that is not in this pause",
                Some(Some(earlier)) if *earlier != decision.is_approved() => {
                    "a decision contradicts an earlier one, which is final"
                }
                Some(slot) => {
                    *slot = Some(decision.is_approved());
                    continue;
                }
            };
            let message = format!("{problem}; nothing was decided or run");
            return Err(Error::new(ErrorKind::InvalidDecision, message));
        }
        Ok(())
    }

    /// The undecided calls of a pause of this run.
    ///
    /// # Errors
    ///
    /// If the pause is not this run's or was closed.
    pub fn pending(&self, pause_id: &str) -> Result<Vec<PendingCall>, Error> {
        let is_current = self.open_pause(pause_id)? == self.steps;
        Ok(if is_current {
            self.undecided()
        } else {
            Vec::new()
        })
    }

    fn open_pause(&self, pause_id: &str) -> Result<u32, Error> {
        let step = self.paused_at(pause_id).ok_or_else(Error::unknown_pause)?;
        if self.was_abandoned() {
            return Err(Error::pause_closed());
        }
        Ok(step)
    }

    fn is_undecided(&self, slot: &Slot) -> bool {
        matches!(slot.state, State::Waiting)
            && slot.proposal.is_some()
            && self.decision(slot.call.id()).is_none()
    }

    pub(super) fn undecided(&self) -> Vec<PendingCall> {
        let undecided = self
            .turn
            .slots
            .iter()
            .filter(|slot| self.is_undecided(slot));
        undecided
            .filter_map(|slot| self.pending_call(slot))
            .collect()
    }

    pub(super) fn pending_call(&self, slot: &Slot) -> Option<PendingCall> {
        Some(PendingCall {
            id: slot.call.id().to_owned(),
            proposal: slot.proposal.clone()?,
            takes_text: slot.recipient.kind == CallKind::Custom,
            needs_person: self.conversation.doubts.needs_person(slot.call.tool()),
        })
    }
}
