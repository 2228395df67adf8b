//! Ending a run, in good order or not, with a conversation that is valid to send.

use toolkit_core::Cutoff;

use super::failures;
use super::run::{Ending, Fate, Run, State, Turn};
use super::{Action, Machine};
use crate::outcome::Snapshot;
use crate::{Answer, Error, ErrorKind, Outcome, Pause, Stop, StopReason, ToolChoice};

impl Machine {
    /// Ends the run now. A call that has not started gets `not_run`, and a destructive one that
    /// has not been reported gets `outcome_unknown`.
    pub fn stop(&mut self, reason: StopReason) {
        let text = String::new();
        self.end(Ending::Stopped { reason, text });
    }

    /// Ends the run as [`stop`](Self::stop) does, but without an outcome. Its pause is closed.
    pub fn abandon(&mut self) {
        self.end(Ending::Abandoned);
    }

    pub(super) fn end(&mut self, ending: Ending) {
        if self.run.has_ended() {
            return;
        }
        self.suspend();
        self.answer_open_calls();
        self.run.ending = Some(ending);
        self.run.is_paused = false;
        self.keep_saved();
    }

    /// Takes back what has been planned and not begun, leaving a run that can go on later.
    pub(crate) fn suspend(&mut self) {
        if let Some(Action::Start(job)) = self.held.take()
            && let Some(slot) = self
                .run
                .turn
                .slots
                .iter_mut()
                .find(|it| it.call.is(&job.call))
        {
            slot.state = State::Waiting;
        }
        self.discard();
        self.attempt = None;
    }

    fn answer_open_calls(&mut self) {
        for index in 0..self.run.turn.slots.len() {
            match self.run.turn.slots[index].state {
                State::Waiting | State::Preparing => {
                    self.skip(index, failures::not_started(), Fate::Skipped);
                }
                State::Reading | State::Interrupted | State::Writing(_) => {
                    self.cut_off(index, Cutoff::Interruption);
                }
                State::Done { .. } => {}
            }
        }
        self.close_turn();
    }

    /// How the run ended, or why it waits. A run that had not come that far is cancelled.
    ///
    /// # Errors
    ///
    /// If the model never gave the answer or the call that was demanded, or the run was abandoned.
    pub fn into_outcome(mut self) -> Result<Outcome, Error> {
        if !self.run.is_paused {
            self.stop(StopReason::Cancelled);
        }
        self.run.into_outcome()
    }

    /// Attaches the conversation so far to `error`, with an output for every call.
    pub fn fail(mut self, error: Error) -> Error {
        self.suspend();
        self.answer_open_calls();
        self.run.attach_to(error)
    }
}

impl Run {
    /// [`Machine::into_outcome`] without an agent, for a run that has ended or paused.
    ///
    /// # Errors
    ///
    /// As [`Machine::into_outcome`]. A run that is under way is [`Busy`](ErrorKind::Busy).
    pub fn into_outcome(mut self) -> Result<Outcome, Error> {
        if !self.is_paused && !self.has_ended() {
            return Err(Error::busy());
        }
        if self.is_paused {
            let (id, pending) = (self.pause_id(self.steps), self.undecided());
            let turn: Turn = std::mem::take(&mut self.turn);
            turn.append_outputs(&mut self.conversation.history);
            let snapshot = self.into_snapshot();
            return Ok(Outcome::Paused(Pause {
                id,
                pending,
                snapshot,
            }));
        }
        let ending = self.ending.replace(Ending::Abandoned);
        let snapshot = self.into_snapshot();
        let error = match ending {
            Some(Ending::Answered(text)) => {
                return Ok(Outcome::Finished(Answer {
                    text,
                    value: (),
                    snapshot,
                }));
            }
            Some(Ending::Refused(text)) => {
                return Ok(Outcome::Refused(Answer {
                    text,
                    value: (),
                    snapshot,
                }));
            }
            Some(Ending::Stopped { reason, text }) => {
                return Ok(Outcome::Stopped(Stop {
                    reason,
                    text,
                    snapshot,
                }));
            }
            Some(Ending::InvalidAnswer(name)) => Error::new(
                ErrorKind::InvalidAnswer,
                format!("the model's answers did not fit `{name}`; the conversation says how"),
            ),
            Some(Ending::ToolChoiceIgnored) => Error::new(
                ErrorKind::ToolChoiceIgnored,
                "the model kept answering without the call that `tool_choice` demands; the server may not support it",
            ),
            Some(Ending::Abandoned) | None => Error::pause_closed(),
        };
        Err(error.with_snapshot(snapshot))
    }

    /// Attaches the conversation and usage of a run that has ended to `error`.
    pub fn attach_to(self, error: Error) -> Error {
        error.with_snapshot(self.into_snapshot())
    }

    pub(super) fn into_snapshot(self) -> Box<Snapshot> {
        let provisional = self.is_resumable();
        let mut conversation = self.conversation;
        conversation.provisional |= provisional;
        conversation.history.seal();
        let mut settings = self.settings;
        // Going on from here must not force the call a second time.
        if self.is_choice_met {
            settings.tool_choice = Some(ToolChoice::Auto);
        }
        Box::new(Snapshot {
            conversation,
            message: None,
            usage: self.usage,
            steps: self.steps,
            settings,
        })
    }
}
