//! Taking the arguments of a forced call in place of running it.

use super::run::{Ending, Fate};
use super::{Machine, failures};
use crate::wire::raw_json;
use crate::{Answer, Error, ErrorKind};

impl Machine {
    /// The checked arguments of the first permitted call in the latest response, as JSON.
    pub(crate) fn into_arguments(mut self) -> Result<Answer, Error> {
        let permitted = self
            .run
            .turn
            .slots
            .iter()
            .position(|slot| slot.fate().is_none());
        let Some((index, tool)) = permitted.and_then(|index| Some((index, self.tool_at(index)?)))
        else {
            let (kind, message) = match &self.run.ending {
                Some(Ending::Refused(_)) => (ErrorKind::InvalidAnswer, "the model refused"),
                Some(_) => (ErrorKind::InvalidAnswer, "the response was cut short"),
                None => (
                    ErrorKind::ToolChoiceIgnored,
                    "the model did not make the forced call",
                ),
            };
            return Err(self.fail(Error::new(kind, message)));
        };
        match tool.check(self.run.turn.slots[index].call.arguments()) {
            Ok(checked) => {
                let text = if tool.takes_text() {
                    raw_json(&checked).to_string()
                } else {
                    checked
                };
                self.skip(index, failures::extracted(), Fate::Skipped);
                self.abandon();
                Ok(Answer {
                    text,
                    value: (),
                    snapshot: self.run.into_snapshot(),
                })
            }
            Err(problems) => {
                self.settle(index, self.output_of(problems));
                let message =
                    "the model's arguments do not fit the tool; the conversation says how";
                Err(self.fail(Error::new(ErrorKind::InvalidAnswer, message)))
            }
        }
    }
}
