//! The figures of a run as tables and sentences, and their form in a terminal.

use std::collections::BTreeMap;
use std::fmt;

use toolkit_runtime::Usage;

use super::results::percent;
use super::{Estimate, Metric, Results, Score};
use crate::printing::{clipped, counted, one_line};

const SHOWN_CHARS: usize = 300;

/// Text from a model, a server or a file, made fit for one line of a terminal.
pub(super) fn shown(text: &str) -> String {
    clipped(text, SHOWN_CHARS)
}

/// A row of headings, then rows that each start with their name.
pub(super) struct Table {
    pub(super) rows: Vec<Vec<String>>,
}

impl Table {
    pub(super) fn new(headings: &[&str]) -> Self {
        let rows = vec![headings.iter().map(|&it| it.to_owned()).collect()];
        Self { rows }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.rows.len() == 1
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = |column| {
            let cells = self.rows.iter().filter_map(|row| row.get::<usize>(column));
            cells.map(|it| shown(it).chars().count()).max().unwrap_or(0)
        };
        let widths: Vec<_> = (0..self.rows[0].len()).map(width).collect();
        for row in &self.rows {
            let cells = row.iter().map(|it| shown(it)).zip(&widths).enumerate();
            let cells = cells.map(|(column, (cell, &width))| match column {
                0 => format!("{cell:<width$}"),
                _ => format!("{cell:>width$}"),
            });
            writeln!(f, "  {}", cells.collect::<Vec<_>>().join("  ").trim_end())?;
        }
        Ok(())
    }
}

fn score_row(name: String, score: Score) -> Vec<String> {
    vec![name, score.fraction(), score.percent(), score.interval()]
}

impl Results {
    pub(super) fn headline(&self) -> String {
        let (mut usage, mut requests) = (Usage::default(), 0_usize);
        for case in &self.cases {
            usage += case.usage;
            requests = requests.saturating_add(case.requests as usize);
        }
        format!(
            "{}, {}, {} tokens in and {} out",
            counted(self.cases.len(), "case"),
            counted(requests, "request"),
            usage.input_tokens,
            usage.output_tokens
        )
    }

    pub(super) fn score_table(&self) -> Table {
        let mut table = Table::new(&["", "cases", "score", "95% interval", "threshold"]);
        for (metric, score) in self.scores() {
            let mut row = score_row(metric.to_string(), score);
            row.extend(self.thresholds.get(&metric).copied().map(percent));
            table.rows.push(row);
        }
        let needed: Vec<_> = self.done_tasks().map(|it| it.expected.len()).collect();
        if let Some((made, least)) = self.calls_per_task().zip(Estimate::mean(&needed)) {
            // Counts that are all alike say nothing of how far they could vary.
            let spread =
                (made.low < made.high).then(|| format!("{:.2}–{:.2}", made.low, made.high));
            table.rows.push(vec![
                format!("calls per task ({:.2} needed)", least.value),
                needed.len().to_string(),
                format!("{:.2}", made.value),
                spread.unwrap_or_default(),
            ]);
        }
        table
    }

    pub(super) fn tag_table(&self) -> Table {
        let mut marks = BTreeMap::<_, Vec<_>>::new();
        for case in &self.cases {
            for tag in &case.tags {
                marks
                    .entry(tag)
                    .or_default()
                    .extend(case.mark(Metric::Passed));
            }
        }
        let mut table = Table::new(&["tag", "passed", "score", "95% interval"]);
        table
            .rows
            .extend(marks.into_iter().filter_map(|(tag, marks)| {
                Some(score_row(tag.clone(), Score::of(marks.into_iter())?))
            }));
        table
    }

    pub(super) fn verdict(&self) -> String {
        match self.shortfalls().as_slice() {
            [] => "Passed.".to_owned(),
            shortfalls => format!("Failed: {}.", shortfalls.join("; ")),
        }
    }

    /// The lines of the cases that were not scored, by error. One cause often fails them all.
    fn failures(&self) -> BTreeMap<&str, Vec<String>> {
        let mut failures = BTreeMap::<_, Vec<_>>::new();
        for case in &self.cases {
            if let Some(error) = case.failure() {
                failures
                    .entry(error)
                    .or_default()
                    .push(case.line.to_string());
            }
        }
        failures
    }
}

/// The misses come first, so that the scores are what stays on the screen.
impl fmt::Display for Results {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for case in self.cases.iter().filter(|it| !it.misses.is_empty()) {
            writeln!(f, "Missed, line {}: {}", case.line, shown(&case.request))?;
            for miss in &case.misses {
                writeln!(f, "  {}", shown(miss))?;
            }
        }
        for (error, lines) in self.failures() {
            let noun = if lines.len() == 1 { "line" } else { "lines" };
            writeln!(f, "Not run, {noun} {}:", shown(&lines.join(", ")))?;
            writeln!(f, "  {}", clipped(error, 4 * SHOWN_CHARS))?;
        }
        if !self.cases.iter().all(super::CaseResult::passed) {
            writeln!(f)?;
        }
        writeln!(f, "{}: {}\n", shown(&self.model), self.headline())?;
        for table in [self.score_table(), self.tag_table()] {
            if !table.is_empty() {
                writeln!(f, "{table}")?;
            }
        }
        let uncovered = self.uncovered_tools();
        if !uncovered.is_empty() {
            writeln!(f, "No case covers: {}.", one_line(&uncovered.join(", ")))?;
        }
        writeln!(f, "{}", self.verdict())
    }
}
