//! What an eval found. Its JSON is a stored format: changing it takes a new version.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolkit_core::Registry;
use toolkit_runtime::{Agent, Usage};

use super::case::{Turn, with_tag};
use super::{Comparison, Estimate, EvalError, ExpectedCall, Metric, Score, page};
use crate::stored::{self, Format};

const FORMAT: Format = Format {
    name: "toolkit-eval",
    version: 1,
};

/// The outcome of an [`Eval`](super::Eval). It displays as a summary for a terminal.
#[derive(Clone, Debug)]
pub struct Results {
    pub(super) model: String,
    /// Each tool's definition, by name.
    pub(super) tools: BTreeMap<String, Value>,
    pub(super) thresholds: BTreeMap<Metric, f64>,
    pub(super) cases: Vec<CaseResult>,
}

/// What the model did with one case, and how that was marked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CaseResult {
    /// The case's `id`, or else its request.
    pub id: String,
    /// Its line in the file.
    pub line: usize,
    /// What was asked.
    pub request: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) history: Vec<Turn>,
    /// Its tags.
    pub tags: Vec<String>,
    /// The calls that it asks for.
    pub expected: Vec<ExpectedCall>,
    pub(super) any_order: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) max_calls: Option<usize>,
    /// The calls that the model made, in its order.
    pub calls: Vec<MadeCall>,
    /// Whether all the expected calls are among them.
    pub(super) is_complete: bool,
    /// Why the case ended.
    pub ending: Ending,
    /// Right or wrong, for each metric that applies. Empty if a request failed.
    pub marks: BTreeMap<Metric, bool>,
    /// What the model did wrong, in words.
    pub misses: Vec<String>,
    /// The responses that the case took.
    pub requests: u32,
    /// Their tokens.
    pub usage: Usage,
}

/// A call that the model made.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MadeCall {
    /// The tool that it named.
    pub tool: String,
    /// Its arguments, as written.
    pub arguments: String,
    /// The response that it came in, counted from 1.
    pub step: u32,
    /// Why it is invalid.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// Whether it reached the gate at which a destructive call waits for approval.
    pub needs_approval: bool,
}

/// Why a case ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Ending {
    /// The model answered, with this text.
    Answered(String),
    /// The model declined, with this text.
    Refused(String),
    /// A destructive call waits for approval, and the case has no result for it.
    Paused,
    /// The model made another call for which the case has no result.
    NoResult,
    /// The run ended without an answer, for this reason.
    Stopped(String),
    /// A request failed, with this error. The case is not scored.
    Failed(String),
}

/// The summary comes first for those who read the file, and is worked out afresh on loading.
#[derive(Serialize, Deserialize)]
struct File<S> {
    format: String,
    version: u32,
    model: String,
    summary: S,
    thresholds: BTreeMap<Metric, f64>,
    tools: BTreeMap<String, Value>,
    cases: Vec<CaseResult>,
}

#[derive(Serialize)]
struct Summary<'a> {
    passed: bool,
    shortfalls: Vec<String>,
    scores: BTreeMap<Metric, Score>,
    calls_per_task: Option<Estimate>,
    uncovered_tools: Vec<&'a str>,
}

impl Results {
    pub(super) fn new<T>(
        agent: &Agent<T>,
        thresholds: BTreeMap<Metric, f64>,
        cases: Vec<CaseResult>,
    ) -> Self {
        Self {
            model: agent.model().to_owned(),
            tools: definitions(agent.registry()),
            thresholds,
            cases,
        }
    }

    pub(crate) fn is_about(&self, registry: &Registry) -> bool {
        self.tools == definitions(registry)
    }

    /// The model that was asked.
    pub fn model(&self) -> &str {
        &self.model
    }

    /// Every case, in the file's order.
    pub fn cases(&self) -> &[CaseResult] {
        &self.cases
    }

    /// The results of the cases that have this tag.
    ///
    /// # Errors
    ///
    /// If none has.
    pub fn tagged(&self, tag: &str) -> Result<Self, EvalError> {
        Ok(Self {
            model: self.model.clone(),
            tools: self.tools.clone(),
            thresholds: self.thresholds.clone(),
            cases: with_tag(&self.cases, tag, |case| &case.tags)?,
        })
    }

    /// The score, if the metric applies to any case.
    pub fn score(&self, metric: Metric) -> Option<Score> {
        Score::of(self.cases.iter().filter_map(|case| case.mark(metric)))
    }

    /// Every metric that applies to any case, with its score.
    pub fn scores(&self) -> impl Iterator<Item = (Metric, Score)> {
        let metrics = Metric::ALL.iter();
        metrics.filter_map(|&metric| Some((metric, self.score(metric)?)))
    }

    /// The mean number of calls, over the cases that expect calls and got them all. Counting the
    /// others would reward giving up.
    pub fn calls_per_task(&self) -> Option<Estimate> {
        let calls: Vec<_> = self.done_tasks().map(|it| it.calls.len()).collect();
        Estimate::mean(&calls)
    }

    pub(super) fn done_tasks(&self) -> impl Iterator<Item = &CaseResult> {
        self.cases.iter().filter(|case| case.is_done_task())
    }

    /// The tools that no case expects.
    pub fn uncovered_tools(&self) -> Vec<&str> {
        let expected = self.cases.iter().flat_map(|case| &case.expected);
        let covered: BTreeSet<_> = expected.map(|call| call.tool.as_str()).collect();
        let tools = self.tools.keys().map(String::as_str);
        tools.filter(|tool| !covered.contains(tool)).collect()
    }

    /// Whether every case was scored, which it is unless one of its requests failed.
    pub fn is_whole(&self) -> bool {
        self.unscored() == 0
    }

    pub(crate) fn unscored(&self) -> usize {
        self.cases.iter().filter_map(CaseResult::failure).count()
    }

    /// Whether every case was scored, and every threshold is met.
    pub fn passed(&self) -> bool {
        self.shortfalls().is_empty()
    }

    /// Fails a test unless the eval has [passed](Self::passed).
    ///
    /// # Panics
    ///
    /// With the summary, if it has not.
    #[track_caller]
    pub fn assert_passed(&self) {
        assert!(self.passed(), "the eval failed\n\n{self}");
    }

    pub(super) fn shortfalls(&self) -> Vec<String> {
        let (unscored, total) = (self.unscored(), self.cases.len());
        let unscored =
            (unscored > 0).then(|| format!("{unscored} of {total} cases could not be run"));
        let unmet = self.thresholds.iter().filter_map(|(&metric, &minimum)| {
            let wanted = percent(minimum);
            match self.score(metric) {
                Some(score) if score.rate.value >= minimum => None,
                Some(score) => Some(match (metric, score.fraction()) {
                    (Metric::Passed, got) => format!("{got} cases passed, below {wanted}"),
                    (_, got) => format!("{metric} is {got}, below {wanted}"),
                }),
                None => Some(format!(
                    "{metric} must reach {wanted}, but no case measures it"
                )),
            }
        });
        unscored.into_iter().chain(unmet).collect()
    }

    /// Compares with an earlier run, case by case.
    pub fn compare<'a>(&'a self, earlier: &'a Self) -> Comparison<'a> {
        Comparison::new(earlier, self)
    }

    /// One self-contained page, with the scores, a confusion matrix and each miss.
    pub fn to_html(&self) -> String {
        page::render(self, None)
    }

    /// The results as versioned JSON. The same replies give the same bytes.
    #[expect(clippy::missing_panics_doc, reason = "every key is a string")]
    pub fn to_json(&self) -> String {
        let Self {
            model,
            tools,
            thresholds,
            cases,
        } = self.clone();
        let summary = Summary {
            passed: self.passed(),
            shortfalls: self.shortfalls(),
            scores: self.scores().collect(),
            calls_per_task: self.calls_per_task(),
            uncovered_tools: self.uncovered_tools(),
        };
        let (format, version) = (FORMAT.name.to_owned(), FORMAT.version);
        let file = File {
            format,
            version,
            model,
            summary,
            thresholds,
            tools,
            cases,
        };
        serde_json::to_string_pretty(&file).expect("results are plain data") + "\n"
    }

    /// Writes [the JSON](Self::to_json) to a file, whole or not at all.
    ///
    /// # Errors
    ///
    /// If the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), EvalError> {
        let path = path.as_ref();
        stored::replace(path, self.to_json().as_bytes()).map_err(EvalError::file(path))
    }

    /// Reads results that were [saved](Self::save).
    ///
    /// # Errors
    ///
    /// If the file cannot be read, is damaged or has an unknown version.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, EvalError> {
        let path = path.as_ref();
        let file: File<IgnoredAny> = FORMAT.load(path).map_err(EvalError::file(path))?;
        Ok(Self {
            model: file.model,
            tools: file.tools,
            thresholds: file.thresholds,
            cases: file.cases,
        })
    }
}

impl CaseResult {
    /// Whether the case was scored, and nothing was wrong.
    pub fn passed(&self) -> bool {
        self.mark(Metric::Passed) == Some(true)
    }

    pub(super) fn mark(&self, metric: Metric) -> Option<bool> {
        self.marks.get(&metric).copied()
    }

    pub(super) fn failure(&self) -> Option<&str> {
        match &self.ending {
            Ending::Failed(error) => Some(error),
            _ => None,
        }
    }

    pub(super) fn is_done_task(&self) -> bool {
        self.is_complete && !self.expected.is_empty() && self.failure().is_none()
    }
}

fn definitions(registry: &Registry) -> BTreeMap<String, Value> {
    let tools = registry.tools().iter();
    tools
        .map(|it| (it.name().to_owned(), json!(it.definition())))
        .collect()
}

/// A threshold as it was given, without the noise of multiplying by 100.
pub(super) fn percent(rate: f64) -> String {
    format!("{}%", (rate * 1e6).round() / 1e4)
}
