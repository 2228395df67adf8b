//! Finds pairs of tools that one request could mean.

use std::collections::BTreeSet;

use super::names::Phrase;
use super::view::ToolView;
use super::words::{self, Action, is_among};
use super::{Finding, Rule};

/// What a tool is compared by.
struct Purpose<'a> {
    tool: &'a ToolView,
    action: Option<Action>,
    noun: Vec<&'a str>,
    /// The telling words of the description's first sentence.
    summary: BTreeSet<String>,
}

pub(super) fn check(tools: &[ToolView]) -> Vec<Finding> {
    let purposes: Vec<_> = tools.iter().map(Purpose::of).collect();
    let mut found = Vec::new();
    for (index, first) in purposes.iter().enumerate() {
        for second in &purposes[index + 1..] {
            let (a, b) = (first.tool, second.tool);
            if let Some(likeness) = first.likeness(second)
                && !mentions(a, b)
                && !mentions(b, a)
            {
                let fault = format!("and `{}` {likeness}, and neither names the other", b.name);
                let fix = format!(
                    "merge them, or say in each when to use the other: \"For .., use `{}`.\"",
                    b.name
                );
                found.push(Finding::on(a, Rule::OverlappingTools, &fault, fix).shared_with(b));
            }
        }
    }
    found
}

impl<'a> Purpose<'a> {
    fn of(tool: &'a ToolView) -> Self {
        let phrase = Phrase::of(tool);
        let is_plural = tool.words.last().is_some_and(|word| words::is_plural(word));
        let action = phrase.as_ref().and_then(|phrase| match phrase.action {
            Action::ReadOne if is_plural => Some(Action::ReadMany),
            Action::Destroy => Some(Action::Remove),
            // The verbs of these classes are no synonyms.
            Action::Emit | Action::Change | Action::Neutral => None,
            action => Some(action),
        });
        let sentence = tool
            .description
            .split(['.', '\n'])
            .next()
            .unwrap_or_default();
        let summary = words::of_text(sentence).into_iter();
        let summary = summary.filter(|word| !is_among(word, "a an the of for in on its their one"));
        Self {
            tool,
            action,
            noun: phrase.iter().flat_map(Phrase::noun).collect(),
            summary: summary.map(|word| words::stem(&word).to_owned()).collect(),
        }
    }

    fn likeness(&self, other: &Self) -> Option<&'static str> {
        let acts_alike = match (self.action, other.action) {
            (Some(Action::Save), Some(Action::Create | Action::Update))
            | (Some(Action::Create | Action::Update), Some(Action::Save)) => true,
            (own, others) => own.is_some() && own == others,
        };
        // The same tool of two services differs by its prefix, which is all a model needs.
        let is_twin =
            self.tool.words.len() > 2 && self.tool.words.get(1..) == other.tool.words.get(1..);
        if acts_alike && self.noun == other.noun {
            Some("have names that mean the same")
        } else if acts_alike && (self.covers(other) || other.covers(self)) {
            Some("can make the same change")
        } else if self.summary.len() > 1 && self.summary == other.summary && !is_twin {
            Some("are described alike")
        } else {
            None
        }
    }

    /// As `update_issue` with a `title` covers `update_issue_title`.
    fn covers(&self, narrow: &Self) -> bool {
        let rest = narrow.noun.strip_prefix(&*self.noun).unwrap_or_default();
        let names_rest = |words: &[String]| {
            words
                .iter()
                .map(|word| words::stem(word))
                .eq(rest.iter().copied())
        };
        matches!(narrow.action, Some(Action::Update | Action::Save))
            && self
                .tool
                .top_level()
                .any(|parameter| names_rest(&parameter.words))
    }
}

fn mentions(tool: &ToolView, other: &ToolView) -> bool {
    let mut names = tool
        .description
        .split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-');
    names.any(|name| name == other.name)
}
