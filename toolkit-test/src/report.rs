//! The summary of an agent that goes into a pull request or a design review.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::json;
use toolkit_core::{Effect, Registry, Tool};
use toolkit_runtime::{Agent, Overview};

use crate::check_strict;
use crate::eval::Results;
use crate::printing::{counted, one_line};

/// An agent's tools, strictness, loop, injected values and eval scores. It prints as Markdown.
///
/// ```
/// use toolkit_core::{registry, tool};
/// use toolkit_runtime::{Agent, Client};
/// use toolkit_test::Report;
///
/// /// Send one draft.
/// #[tool(destructive)]
/// async fn send_draft(draft_id: u32) {}
///
/// let agent = Agent::builder(Client::new("unused")?, "model", registry![send_draft]?).build()?;
/// let report = Report::of(&agent).to_string();
/// assert!(report.starts_with("- **Tools (1):** `send_draft` (write, confirmation required)"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Report {
    registry: Registry,
    overview: Overview,
    scores: Vec<String>,
}

impl Report {
    /// Describes `agent`. No request is sent.
    pub fn of<T>(agent: &Agent<T>) -> Self {
        Self {
            registry: agent.registry().clone(),
            overview: agent.overview(),
            scores: Vec::new(),
        }
    }

    /// Adds the scores of an [`Eval`](crate::eval::Eval), with their intervals. It says so if the
    /// tools have changed since.
    pub fn evals(mut self, results: &Results) -> Self {
        let scores = results
            .scores()
            .map(|(metric, it)| format!("{metric} {it}"));
        let calls = results.calls_per_task();
        let calls = calls.map(|it| format!("{:.2} calls per task", it.value));
        let unscored = results.unscored();
        let unscored = (unscored > 0).then(|| format!("{} not run", counted(unscored, "case")));
        let parts: Vec<_> = scores.chain(calls).chain(unscored).collect();
        let age = if results.is_about(&self.registry) {
            ""
        } else {
            " (before the tools last changed)"
        };
        let model = one_line(results.model());
        self.scores
            .push(format!("{model}{age}: {}", parts.join(", ")));
        self
    }

    fn tools(&self) -> String {
        let own = self.registry.tools().iter().map(|tool| {
            let effect = match tool.effect() {
                Effect::ReadOnly => "read",
                Effect::Idempotent => "write",
                Effect::Destructive => "write, confirmation required",
            };
            format!("`{}` ({effect})", tool.name())
        });
        let hosted = self
            .overview
            .hosted
            .iter()
            .map(|name| format!("`{name}` (hosted, not gated)"));
        own.chain(hosted).collect::<Vec<_>>().join(", ")
    }

    fn strictness(&self) -> String {
        let exceptions = self.registry.tools().iter().filter_map(|tool| {
            let fault = match tool.parameters() {
                Some(schema) => format!("is not strict ({})", check_strict(&json!(schema)).err()?),
                None => "takes raw text".to_owned(),
            };
            Some(format!("`{}` {fault}", tool.name()))
        });
        let exceptions: Vec<_> = exceptions.collect();
        match self.registry.tools().len() - exceptions.len() {
            _ if exceptions.is_empty() => "all tools strict".to_owned(),
            strict => format!(
                "{} strict; {}",
                counted(strict, "tool"),
                exceptions.join(", ")
            ),
        }
    }

    fn limits(&self) -> String {
        let it = &self.overview;
        let parallel = if it.parallel_tool_calls {
            format!("parallel on ({} reads at once)", it.max_concurrent_calls)
        } else {
            "parallel off".to_owned()
        };
        let parts = [
            Some(format!("max {} steps", it.max_steps)),
            it.max_calls.map(|calls| format!("max {calls} calls")),
            it.max_total_tokens
                .map(|tokens| format!("max {tokens} tokens")),
            it.max_duration
                .map(|duration| format!("max {duration:?} a run")),
            Some(parallel),
            Some(format!("{:?} a call", it.call_timeout)),
            Some(format!("{} characters a result", it.max_output)),
            it.has_approver
                .then(|| "an approver in code may confirm".to_owned()),
            Some("errors returned as JSON tool output".to_owned()),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }

    fn auth(&self) -> String {
        let mut names_by_type = BTreeMap::<_, Vec<_>>::new();
        for injection in self.registry.tools().iter().flat_map(Tool::injections) {
            let names = names_by_type
                .entry(without_paths(injection.type_name()))
                .or_default();
            let name = format!("`{}`", injection.parameter());
            if !names.contains(&name) {
                names.push(name);
            }
        }
        let injected = names_by_type
            .iter()
            .map(|(ty, names)| format!("{} from `{ty}`", names.join(" and ")));
        let mut line = match injected.collect::<Vec<_>>().join(", ") {
            list if list.is_empty() => "nothing injected".to_owned(),
            list => format!("injected, never from model arguments: {list}"),
        };
        for tool in self.registry.tools() {
            let waivers = tool.waivers().iter();
            line.extend(waivers.map(|it| {
                format!(
                    "; `{}.{}` is waived ({})",
                    tool.name(),
                    it.path(),
                    one_line(it.reason())
                )
            }));
        }
        line
    }

    fn row(&self, tool: &Tool) -> [String; 5] {
        let is_in = |tools: &[Tool]| tools.iter().any(|it| it.name() == tool.name());
        let notes = [
            is_in(&self.overview.deferred).then(|| "deferred".to_owned()),
            (!is_in(&self.overview.live) && !is_in(&self.overview.deferred))
                .then(|| "not allowed".to_owned()),
            tool.is_open_world().then(|| "untrusted output".to_owned()),
            tool.timeout().map(|timeout| format!("{timeout:?} a call")),
            tool.max_output()
                .map(|max| format!("{max} characters a result")),
        ];
        [
            format!("`{}`", tool.name()),
            tool.effect().to_string(),
            json!(tool.definition()).to_string().len().to_string(),
            format!("{}:{}", tool.location().file(), tool.location().line()),
            notes.into_iter().flatten().collect::<Vec<_>>().join(", "),
        ]
    }

    fn table(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows = vec![["Tool", "Effect", "Bytes", "Source", "Notes"].map(str::to_owned)];
        rows.extend(self.registry.tools().iter().map(|tool| self.row(tool)));
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
        let widths: [usize; 5] = std::array::from_fn(|column| width(column).unwrap_or_default());
        rows.insert(1, widths.map(|width| "-".repeat(width)));
        for row in rows {
            for (cell, width) in row.iter().zip(widths) {
                write!(f, "| {cell:width$} ")?;
            }
            writeln!(f, "|")?;
        }
        Ok(())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = self.registry.tools().len() + self.overview.hosted.len();
        writeln!(f, "- **Tools ({count}):** {}", self.tools())?;
        writeln!(f, "- **Strict:** {}", self.strictness())?;
        writeln!(f, "- **Loop:** {}", self.limits())?;
        writeln!(f, "- **Auth:** {}", self.auth())?;
        match &*self.scores {
            [] => writeln!(f, "- **Evals:** none given\n")?,
            scores => writeln!(f, "- **Evals:** {}\n", scores.join("; "))?,
        }
        self.table(f)?;
        write!(
            f,
            "\nThe `tools` array of each request is {} bytes.",
            self.overview.definitions.get().len()
        )
    }
}

/// `Arc<Db>` for `alloc::sync::Arc<app::Db>`.
fn without_paths(type_name: &str) -> String {
    let pieces = type_name.split_inclusive(['<', '(', '[', '&', ' ']);
    pieces
        .filter_map(|piece| piece.rsplit("::").next())
        .collect()
}
