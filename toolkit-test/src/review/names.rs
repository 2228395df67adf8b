//! Reads a tool's name as a verb and a noun, and holds the verb against the effect.

use toolkit_core::Effect;

use super::view::ToolView;
use super::words::{self, Action, is_among, regex};
use super::{Finding, Rule};

/// The parts of a name: `service_verb_noun`, or `noun_verb`.
pub(super) struct Phrase<'a> {
    pub(super) verb: &'a str,
    pub(super) action: Action,
    /// The words before the verb.
    pub(super) before: &'a [String],
    pub(super) after: &'a [String],
}

impl<'a> Phrase<'a> {
    pub(super) fn of(tool: &'a ToolView) -> Option<Self> {
        let words = &tool.words;
        // No list holds every verb, but a description nearly always starts with one.
        let opening = words::of_text(&tool.description)
            .into_iter()
            .next()
            .unwrap_or_default();
        let opens = |word: &String| words::stem(word) == words::stem(&opening);
        let known = |word: &String| Action::of(word).is_some();
        // In `refund_get` and `pull_request_read`, the earlier candidates are nouns.
        let ends_in_verb = words
            .last()
            .is_some_and(|last| is_among(last, "get list read write create update delete"));
        let starts_plainly = words.first().is_some_and(|first| {
            opens(first)
                || Action::of(first).is_some_and(|it| !matches!(it, Action::Emit | Action::Neutral))
        });
        let index = if ends_in_verb && !starts_plainly {
            words.len() - 1
        } else {
            words.iter().position(|word| known(word) || opens(word))?
        };
        Some(Self {
            verb: &words[index],
            action: Action::of(&words[index]).unwrap_or(Action::Neutral),
            before: &words[..index],
            after: &words[index + 1..],
        })
    }

    pub(super) fn noun(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.before
            .iter()
            .chain(self.after)
            .map(|word| words::stem(word))
    }
}

pub(super) fn check(tool: &ToolView) -> impl Iterator<Item = Finding> {
    [verb_noun(tool), effect_mismatch(tool)]
        .into_iter()
        .flatten()
}

fn verb_noun(tool: &ToolView) -> Option<Finding> {
    let example = "name the action and its object, as in `create_calendar_event`".to_owned();
    let (fault, fix) = match Phrase::of(tool) {
        _ if tool.words.len() < 2 => ("is a single word", example),
        _ if !regex!("^[a-z][a-z0-9]*(_[a-z0-9]+)+$").is_match(&tool.name) => (
            "is not in snake case",
            format!("name it `{}`", tool.words.join("_")),
        ),
        None => ("has no verb", example),
        Some(Phrase {
            verb,
            before,
            after: [],
            ..
        }) => (
            "ends in its verb",
            format!("put the verb first, as in `{verb}_{}`", before.join("_")),
        ),
        Some(_) => return None,
    };
    let fix = format!("{fix}, and keep the old name as an `alias`");
    Some(Finding::on(tool, Rule::NameNotVerbNoun, fault, fix))
}

fn effect_mismatch(tool: &ToolView) -> Option<Finding> {
    let (
        Phrase {
            verb,
            action,
            after,
            ..
        },
        effect,
    ) = (Phrase::of(tool)?, tool.effect?);
    // As in `get_or_create_user`.
    let has_second_verb = words::any_among(after, "and or");
    let (promise, expected) = match (action, effect) {
        (Action::Neutral, _) => return None,
        (Action::Destroy, Effect::ReadOnly | Effect::Idempotent) => {
            ("cannot be undone", "`destructive`")
        }
        (Action::Emit, Effect::ReadOnly | Effect::Idempotent) => {
            ("reaches the outside world", "`destructive`")
        }
        (_, Effect::ReadOnly) if !action.reads() => {
            ("changes something", "`idempotent` or `destructive`")
        }
        (_, Effect::Idempotent | Effect::Destructive) if action.reads() && !has_second_verb => {
            ("changes nothing", "`read_only`")
        }
        _ => return None,
    };
    Some(Finding::on(
        tool,
        Rule::EffectMismatch,
        &format!("is `{effect}`, but `{verb}` says that it {promise}"),
        format!("declare it {expected}, or choose a verb that says what it does"),
    ))
}
