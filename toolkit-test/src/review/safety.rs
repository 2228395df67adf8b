//! The rules about what a model is trusted with.

use std::collections::BTreeMap;
use std::time::Duration;

use toolkit_core::Effect;

use super::names::Phrase;
use super::view::{Parameter, ToolView};
use super::words::{self, Action, any_among, is_among};
use super::{Finding, Rule};

const FILTERS: &str = "filter filters query where condition criteria selector pattern glob prefix matching \
                       older newer before since until overdue";
const TARGETS: &str = "id ids number uuid sku path";
/// What strangers write.
const OUTSIDE_DATA: &str = "web webpage website url email mail inbox ticket comment tweet";
const MAX_TIMEOUT: Duration = Duration::from_mins(2);

pub(super) fn check(tool: &ToolView) -> impl Iterator<Item = Finding> {
    let waivers = tool.waivers.iter().map(|waiver| {
        Finding::on_path(
            tool,
            waiver.path(),
            Rule::AuthWaiver,
            &format!(
                "is declared to be no credential or identity: \"{}\"",
                waiver.reason()
            ),
            "check the reason and accept it here; if it does not hold, use `#[inject]`",
        )
    });
    waivers
        .chain(catch_all(tool))
        .chain(destructive_filter(tool))
        .chain(unmarked_outside_data(tool))
        .chain(long_running(tool))
}

fn unmarked_outside_data(tool: &ToolView) -> Option<Finding> {
    let phrase = Phrase::of(tool).filter(|it| it.action.reads())?;
    // `get_ticket_count` and `get_customer_email` return no stranger's text.
    let singular = |word: &'_ String| word.strip_suffix('s').unwrap_or(word).to_owned();
    let nouns: Vec<_> = phrase.after.iter().map(singular).collect();
    let is_outside = match &nouns[..] {
        [noun] => is_among(noun, OUTSIDE_DATA),
        [first, .., last] => first == "web" || last == "comment",
        [] => false,
    };
    (is_outside && tool.is_open_world == Some(false)).then(|| {
        Finding::on(
            tool,
            Rule::UnmarkedOutsideData,
            "reads what outsiders write, and is not `open_world`",
            "add `open_world` beside its effect, which marks the result as untrusted",
        )
    })
}

fn long_running(tool: &ToolView) -> Option<Finding> {
    let timeout = tool.timeout.filter(|&it| it > MAX_TIMEOUT)?;
    Some(Finding::on(
        tool,
        Rule::LongRunning,
        &format!("may take {timeout:?}"),
        "start the work and return a job id, and offer a `get_job_status` tool",
    ))
}

fn catch_all(tool: &ToolView) -> Option<Finding> {
    let named = |names| {
        tool.top_level()
            .filter(move |it| is_among(&it.words.join("_"), names))
    };
    let takes_text = |names| named(names).any(|it| it.is_free_text);
    let is_named_so = |names| {
        any_among(&tool.words, names) && (tool.takes_any_text || takes_text("query input code"))
    };
    let what = if takes_text("endpoint api_path")
        || (named("method http_method verb").next().is_some() && takes_text("url uri"))
        || (takes_text("path")
            && (takes_text("method http_method") || any_among(&tool.words, "api http rest")))
    {
        "request"
    } else if takes_text("sql graphql") || is_named_so("sql graphql") {
        "query"
    } else if takes_text("command cmd script") || is_named_so("shell bash exec eval") {
        "command"
    } else {
        return None;
    };
    Some(Finding::on(
        tool,
        Rule::CatchAll,
        &format!("takes any {what}"),
        "declare one tool for each task, with typed parameters and its own effect",
    ))
}

fn destructive_filter(tool: &ToolView) -> Option<Finding> {
    // A filter that is created or saved is content, and selects nothing.
    let stores =
        Phrase::of(tool).is_some_and(|it| matches!(it.action, Action::Create | Action::Save));
    if stores || tool.effect != Some(Effect::Destructive) {
        return None;
    }
    let is_bulk = any_among(&tool.words, "all every matching");
    let acts_on_many = tool.words.last().is_some_and(|word| words::is_plural(word));
    // The `customer_id` of `delete_invoices` narrows the filter, and is no target.
    let names_target = |it: &Parameter| {
        let is_id = it.words.last().is_some_and(|word| is_among(word, TARGETS));
        is_id && (it.path.ends_with('s') || !(it.is_optional || acts_on_many || is_bulk))
    };
    let is_filter = |it: &&Parameter| {
        any_among(&it.words, FILTERS)
            || (acts_on_many && any_among(&it.words, "status state after tag label id"))
    };
    let fault = match tool.top_level().find(is_filter) {
        _ if tool.top_level().any(names_target) => return None,
        Some(filter) => format!("is destructive, and picks its targets by `{}`", filter.path),
        None if is_bulk => "is destructive, and names no target".to_owned(),
        None => return None,
    };
    Some(Finding::on(
        tool,
        Rule::DestructiveFilter,
        &fault,
        "take the ids to act on, and let a `read_only` tool find them",
    ))
}

pub(super) fn injected_names(tools: &[ToolView]) -> Vec<Finding> {
    let mut injectors = BTreeMap::new();
    for tool in tools {
        for name in &tool.injected {
            injectors
                .entry(subject(&words::of_name(name)))
                .or_insert((tool, name));
        }
    }
    let parameters = tools
        .iter()
        .flat_map(|tool| tool.parameters.iter().map(move |it| (tool, it)));
    let found = parameters.filter_map(|(tool, parameter)| {
        let (injector, name) = injectors.get(&subject(&parameter.words))?;
        Some(Finding::on_parameter(
            tool,
            parameter,
            Rule::InjectedElsewhere,
            &format!(
                "comes from the model, but `{}` injects `{name}`",
                injector.name
            ),
            "mark it `#[inject]` here too, or rename it if it means something else",
        ))
    });
    found.collect()
}

/// `workspace`, `workspace_id` and `workspaceId` all name one thing.
fn subject(words: &[String]) -> String {
    match words {
        [subject @ .., last] if last == "id" && !subject.is_empty() => subject.join("_"),
        _ => words.join("_"),
    }
}
