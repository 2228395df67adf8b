//! Two runs side by side.

use std::collections::{BTreeSet, HashMap};
use std::fmt;

use super::summary::{Table, shown};
use super::{CaseResult, Estimate, Gain, Metric, Results, page};
use crate::printing::counted;

/// What changed between two [`Results`]. It displays as a summary for a terminal.
///
/// It covers the cases that both runs scored, under the same id and with the same request and
/// expectations, so that editing the cases cannot pass for a gain.
///
/// ```
/// # use toolkit_core::{registry, tool};
/// # use toolkit_runtime::Agent;
/// # use toolkit_test::eval::{Cases, Eval, Metric};
/// # use toolkit_test::{ScriptedServer, Step};
/// # /// Tell the time.
/// # #[tool(read_only)]
/// # async fn get_time() {}
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let replies = [Step::answer("Noon, perhaps."), Step::call("get_time", serde_json::json!({}))];
/// let server = ScriptedServer::start(replies).await;
/// let agent = Agent::builder(server.client(), "scripted", registry![get_time]?).build()?;
/// let case = r#"{"request": "What time is it?", "expected_tool": "get_time"}"#;
/// let cases = Cases::parse(case, agent.registry())?;
///
/// let before = Eval::new(&agent).run(&cases).await?;
/// let after = Eval::new(&agent).run(&cases).await?;
/// let gain = after.compare(&before).gain(Metric::Passed).unwrap();
/// assert_eq!((gain.fixed, gain.broken), (1, 0));
/// assert!(gain.change.low < 0.0, "one case proves nothing");
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct Comparison<'a> {
    before: &'a Results,
    after: &'a Results,
    pairs: Vec<(&'a CaseResult, &'a CaseResult)>,
}

impl<'a> Comparison<'a> {
    pub(super) fn new(before: &'a Results, after: &'a Results) -> Self {
        let earlier: HashMap<_, _> = before.cases.iter().map(|it| (&it.id, it)).collect();
        let pairs = after.cases.iter();
        let pairs = pairs.filter_map(|case| Some((*earlier.get(&case.id)?, case)));
        let pairs = pairs.filter(|(old, new)| is_same_task(old, new)).collect();
        Self {
            before,
            after,
            pairs,
        }
    }

    /// How the metric moved, if it applies to any case in both runs.
    pub fn gain(&self, metric: Metric) -> Option<Gain> {
        let marks = self.pairs.iter();
        let marks = marks.filter_map(|(old, new)| old.mark(metric).zip(new.mark(metric)));
        Gain::of(&marks.collect::<Vec<_>>())
    }

    /// The cases that missed before and pass now.
    pub fn fixed(&self) -> impl Iterator<Item = &'a CaseResult> {
        self.turned(true)
    }

    /// The cases that passed before and miss now.
    pub fn broken(&self) -> impl Iterator<Item = &'a CaseResult> {
        self.turned(false)
    }

    fn turned(&self, passes: bool) -> impl Iterator<Item = &'a CaseResult> {
        let pairs = self.pairs.iter();
        let turned =
            pairs.filter(move |(old, new)| old.passed() != passes && new.passed() == passes);
        turned.map(|&(_, new)| new)
    }

    /// The [page](Results::to_html) of the later run, with this comparison in it.
    pub fn to_html(&self) -> String {
        page::render(self.after, Some(self))
    }

    pub(super) fn table(&self) -> Table {
        let mut table = Table::new(&[
            "",
            "before",
            "after",
            "points",
            "95% interval",
            "fixed",
            "broken",
            "p",
        ]);
        for (metric, gain) in Metric::ALL
            .iter()
            .filter_map(|&it| Some((it, self.gain(it)?)))
        {
            let Estimate { value, low, high } = gain.change;
            table.rows.push(vec![
                metric.to_string(),
                gain.before.fraction(),
                gain.after.fraction(),
                format!("{:+.0}", value * 100.0),
                format!("{:+.0} to {:+.0}", low * 100.0, high * 100.0),
                gain.fixed.to_string(),
                gain.broken.to_string(),
                match gain.p_value {
                    ..0.001 => "<0.001".into(),
                    p => format!("{p:.3}"),
                },
            ]);
        }
        let done = self
            .pairs
            .iter()
            .filter(|(old, new)| old.is_done_task() && new.is_done_task());
        let (old, new): (Vec<_>, Vec<_>) =
            done.map(|(a, b)| (a.calls.len(), b.calls.len())).unzip();
        if let Some(means) = Estimate::mean(&old).zip(Estimate::mean(&new)) {
            let (old, new) = (
                format!("{:.2}", means.0.value),
                format!("{:.2}", means.1.value),
            );
            table.rows.push(vec!["calls per task".into(), old, new]);
        }
        table
    }

    /// What was compared, and what is known to differ between the runs.
    pub(super) fn notes(&self) -> Vec<String> {
        let (before, after) = (self.before, self.after);
        let mut notes = vec![format!(
            "Compared with the earlier run on {}.",
            counted(self.pairs.len(), "case")
        )];
        let left_out = after.cases.len() - self.pairs.len();
        if left_out > 0 {
            notes.push(format!(
                "Left out as new, edited or not scored: {}.",
                counted(left_out, "case")
            ));
        }
        if before.model != after.model {
            notes.push(format!("The model was {}.", before.model));
        }
        let names: BTreeSet<_> = before.tools.keys().chain(after.tools.keys()).collect();
        let changed = names
            .into_iter()
            .filter(|&it| before.tools.get(it) != after.tools.get(it));
        let changed: Vec<_> = changed.map(String::as_str).collect();
        if !changed.is_empty() {
            notes.push(format!("Changed tools: {}.", changed.join(", ")));
        }
        if let Some(gain) = self.gain(Metric::Passed).filter(|it| it.fixed != it.broken) {
            notes.push(match gain.p_value {
                ..0.05 => "The change in passed cases is unlikely to be chance.".into(),
                _ => "The change in passed cases could be chance.".into(),
            });
        }
        notes
    }
}

fn is_same_task(old: &CaseResult, new: &CaseResult) -> bool {
    old.failure().or(new.failure()).is_none()
        && (&old.request, &old.history) == (&new.request, &new.history)
        && (&old.expected, old.any_order, old.max_calls)
            == (&new.expected, new.any_order, new.max_calls)
}

impl fmt::Display for Comparison<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for note in self.notes() {
            writeln!(f, "{}", shown(&note))?;
        }
        if !self.pairs.is_empty() {
            write!(f, "\n{}", self.table())?;
        }
        for (label, passes) in [("Fixed", true), ("Broken", false)] {
            for (index, case) in self.turned(passes).enumerate() {
                if index == 0 {
                    writeln!(f, "\n{label}:")?;
                }
                writeln!(f, "  line {}: {}", case.line, shown(&case.request))?;
            }
        }
        Ok(())
    }
}
