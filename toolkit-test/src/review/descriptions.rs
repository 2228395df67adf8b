//! The rules for what a tool's description says.

use toolkit_core::Effect;

use super::names::Phrase;
use super::view::ToolView;
use super::words::{Action, regex};
use super::{Finding, Rule};

pub(super) fn check(tool: &ToolView) -> impl Iterator<Item = Finding> {
    [length, shouting, when, returns]
        .into_iter()
        .filter_map(|rule| rule(tool))
}

fn length(tool: &ToolView) -> Option<Finding> {
    let characters = tool.description.chars().count();
    let sentences = 1 + regex!(r"[.!?]\s+[A-Z]|\n\s*[-*] ")
        .find_iter(&tool.description)
        .count();
    (characters > 1000 || (characters > 400 && sentences > 4)).then(|| {
        Finding::on(
            tool,
            Rule::LongDescription,
            &format!("has a description of {characters} characters"),
            "keep to four sentences (what it does, when to use it, what it returns, its limits), and move the rest to the parameters",
        )
    })
}

fn shouting(tool: &ToolView) -> Option<Finding> {
    let order = regex!(
        r"\b(ALWAYS|NEVER|MUST|IMPORTANT|CRITICAL|MANDATORY|DO NOT|DON'T)\b",
        r"|(?i:\balways (use|call) this)",
    );
    let order = order.find(&tool.description)?.as_str();
    Some(Finding::on(
        tool,
        Rule::Shouting,
        &format!("says \"{order}\""),
        "state the condition calmly: \"Use it when ..\"",
    ))
}

fn when(tool: &ToolView) -> Option<Finding> {
    let says_when = regex!(
        r"(?i)\b(use|useful|prefer|instead|when|whenever|once|only (if|for|after)|if (the user|you|an?)|after the user",
        r"|call (it|this)|(best|ideal|perfect|good|meant|intended|not) for|for (questions|requests)|helps? with)\b",
    );
    (!says_when.is_match(&tool.description)).then(|| {
        Finding::on(
            tool,
            Rule::MissingWhen,
            "does not say when to use it",
            "add a sentence such as \"Use it when ..\" or \"For .., use `other_tool`.\"",
        )
    })
}

/// Other writes have nothing to return that a next step depends on.
fn returns(tool: &ToolView) -> Option<Finding> {
    let action = Phrase::of(tool).map(|phrase| phrase.action);
    let has_result = tool.effect == Some(Effect::ReadOnly)
        || action.is_some_and(|action| action.reads() || action == Action::Create);
    let says_what = regex!(
        r"(?i)\b(return(s|ed|ing)?|yields|gives|responds|results?|response|includ(es|ing)|showing",
        r"|with (its|their|each))\b",
    );
    (has_result && !says_what.is_match(&tool.description)).then(|| {
        Finding::on(
            tool,
            Rule::MissingReturns,
            "does not say what it returns",
            "add \"Returns ..\", with the fields and ids that a next call needs",
        )
    })
}
