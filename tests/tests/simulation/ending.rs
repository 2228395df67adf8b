//! What a run or a resume may hand back.

use serde_json::Value;
use toolkit_runtime::{Conversation, Error, ErrorKind, Outcome};

use crate::agents::MAX_STEPS;
use crate::world::World;

pub(crate) type Ended = Result<Outcome, Error>;

impl World {
    /// Counts how a run or resume ended, and checks what it hands back.
    pub(crate) fn note(&self, ended: &Ended) {
        let effect = match ended {
            Ok(Outcome::Paused(_)) => "paused".into(),
            Ok(Outcome::Refused(_)) => "refused".into(),
            Ok(Outcome::Stopped(stop)) => format!("stopped {:?}", stop.reason()),
            Ok(_) => "finished".into(),
            Err(error) => format!("error {:?}", error.kind()),
        };
        self.state().sees(effect.split('(').next().unwrap());
        let is_sound = match ended {
            Ok(outcome) => outcome.steps() <= MAX_STEPS,
            Err(error) => !matches!(
                error.kind(),
                ErrorKind::Config | ErrorKind::Context | ErrorKind::Format
            ),
        };
        self.check(is_sound, || format!("{ended:?}"));
        // A turn that could not close the pause before it hands that conversation back as it was.
        let is_unstarted = |error: &Error| {
            matches!(error.kind(), ErrorKind::Store | ErrorKind::Busy)
                && error
                    .conversation()
                    .is_some_and(|it| serde_json::to_value(it).unwrap()["provisional"] == true)
        };
        if !matches!(ended, Ok(Outcome::Paused(_)))
            && !ended.as_ref().is_err_and(is_unstarted)
            && let Some(conversation) = conversation_of(ended)
        {
            self.outputs_of(conversation);
        }
    }

    pub(crate) fn outputs_of(&self, conversation: &Conversation) -> Vec<(usize, String)> {
        let parse = |item: &serde_json::value::RawValue| serde_json::from_str(item.get()).unwrap();
        let items: Vec<Value> = conversation.items().map(parse).collect();
        self.state().outputs_in(&items, true)
    }
}

pub(crate) fn conversation_of(ended: &Ended) -> Option<&Conversation> {
    ended
        .as_ref()
        .map_or_else(Error::conversation, |it| Some(it.conversation()))
}
