//! `eval`, and the scores that `report` takes from it.

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use toolkit_runtime::Agent;

use super::{Passed, print};
use crate::eval::{Cases, Comparison, Eval, EvalError, Metric, Results};
use crate::printing::in_lines;
use crate::{Recorder, RecordingError, Report, stored};

/// The options of `eval`.
#[derive(Clone, Debug, Args)]
pub struct EvalArgs {
    /// The cases, as JSON Lines of `request`, `expected_tool` and `key_args`
    cases: PathBuf,

    /// Run only the cases with this tag
    #[arg(long)]
    tag: Option<String>,

    /// The lowest rate that passes, from 0 to 1. Repeat it for several of: passed, first_tool,
    /// valid_arguments, key_arguments, confirmation, restraint [default: passed=0.95]
    #[arg(long, value_name = "[METRIC=]RATE", value_parser = threshold)]
    #[expect(clippy::doc_markdown, reason = "this is help text")]
    threshold: Vec<(Metric, f64)>,

    /// How many cases to run at once [default: 4]
    #[arg(long, value_name = "CASES")]
    concurrency: Option<usize>,

    /// The sampling temperature, in place of the agent's
    #[arg(long)]
    temperature: Option<f64>,

    /// The limit on each response, in place of the agent's
    #[arg(long, value_name = "TOKENS")]
    max_output_tokens: Option<u32>,

    /// Answer from this recording, and ask the model nothing
    #[arg(long, value_name = "FILE", conflicts_with = "record")]
    replay: Option<PathBuf>,

    /// Ask the model what this recording lacks, and add it. An interrupted run goes on from there
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,

    /// Drop from the recording what this run did not use, if every case ran
    #[arg(long, requires = "record", conflicts_with = "tag")]
    prune: bool,

    /// Compare with the results that an earlier run saved with --json
    #[arg(long, value_name = "FILE")]
    compare: Option<PathBuf>,

    /// Save the results as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,

    /// Save a page with the scores, a confusion matrix and each miss
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

fn threshold(text: &str) -> Result<(Metric, f64), Box<dyn Error + Send + Sync>> {
    let (metric, rate) = text.split_once('=').unwrap_or(("passed", text));
    let metric = metric.parse()?;
    let rate = rate
        .parse()
        .map_err(|_| "the rate must be a number, as in 0.9")?;
    Ok((metric, rate))
}

impl EvalArgs {
    pub(super) fn is_live(&self) -> bool {
        self.replay.is_none()
    }

    pub(super) async fn run(self, agent: &Agent, mut eval: Eval) -> Passed {
        // Whatever can be wrong with the files is found before a request is paid for.
        let mut cases = Cases::load(&self.cases, agent.registry())?;
        if let Some(tag) = &self.tag {
            cases = cases.tagged(tag)?;
        }
        let earlier = self.compare.as_ref().map(Results::load).transpose()?;
        self.check_outputs()?;
        let recorder = match (&self.replay, &self.record) {
            (Some(path), _) => Some(Recorder::replay(path).await?),
            (_, Some(path)) => Some(Recorder::record(path, agent.client().clone()).await?),
            (None, None) => None,
        };
        if let Some(recorder) = &recorder {
            eval = eval.client(recorder.client());
        }

        let results = run_with_progress(self.set_up(eval), &cases).await;
        let verdict = recorder.map_or(Ok(()), |recorder| {
            if self.prune && results.as_ref().is_ok_and(Results::is_whole) {
                recorder.prune();
            }
            recorder.finish()
        });
        let results = results?;
        // Replaying costs nothing, so a stale run has nothing that is worth an overwritten file.
        if let Err(stale @ RecordingError::Stale { .. }) = &verdict {
            eprintln!("{}", in_lines(&stale.to_string()));
            return Ok(false);
        }
        self.publish(&results, earlier.as_ref())?;
        verdict?;
        Ok(results.passed())
    }

    fn set_up(&self, mut eval: Eval) -> Eval {
        if let Some(cases) = self.concurrency {
            eval = eval.concurrency(cases);
        }
        for &(metric, minimum) in &self.threshold {
            eval = eval.threshold(metric, minimum);
        }
        if let Some(temperature) = self.temperature {
            eval = eval.input(move |input| input.field("temperature", temperature));
        }
        if let Some(tokens) = self.max_output_tokens {
            eval = eval.input(move |input| input.max_output_tokens(tokens));
        }
        eval
    }

    fn check_outputs(&self) -> Result<(), Box<dyn Error + Send + Sync>> {
        let real = |path: &Path| fs::canonicalize(path).or_else(|_| std::path::absolute(path));
        let inputs = [
            Some(&self.cases),
            self.replay.as_ref(),
            self.record.as_ref(),
        ];
        let mut taken: Vec<_> = inputs
            .into_iter()
            .flatten()
            .filter_map(|it| real(it).ok())
            .collect();
        for path in self.json.iter().chain(&self.html) {
            stored::create_folder_of(path).map_err(EvalError::file(path))?;
            let target = real(path).map_err(EvalError::file(path))?;
            if target.is_dir() || taken.contains(&target) {
                let path = path.display();
                return Err(format!(
                    "{path} is a folder or another file of this run; save to a file of its own"
                )
                .into());
            }
            taken.push(target);
        }
        Ok(())
    }

    /// Each output is tried, whatever becomes of the others.
    fn publish(
        &self,
        results: &Results,
        earlier: Option<&Results>,
    ) -> Result<(), Box<dyn Error + Send + Sync>> {
        let comparison = earlier.map(|earlier| results.compare(earlier));
        let json = self.json.as_ref().map(|path| results.save(path));
        let html = self.html.as_ref().map(|path| {
            let page = comparison
                .as_ref()
                .map_or_else(|| results.to_html(), Comparison::to_html);
            stored::replace(path, page.as_bytes()).map_err(EvalError::file(path))
        });
        print(results.to_string().trim_end())?;
        if let Some(comparison) = comparison {
            print(format_args!("\n{}", comparison.to_string().trim_end()))?;
        }
        Ok(json.into_iter().chain(html).collect::<Result<(), _>>()?)
    }
}

/// The bar is drawn only if standard error is a terminal.
async fn run_with_progress(eval: Eval, cases: &Cases) -> Result<Results, EvalError> {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} cases, {elapsed}, {eta} left");
    let style = style.expect("the template is well formed");
    let bar = ProgressBar::new(cases.count() as u64).with_style(style);
    bar.enable_steady_tick(Duration::from_millis(500));
    let progress = bar.clone();
    let results = eval.on_case(move |_| progress.inc(1)).run(cases).await;
    bar.finish_and_clear();
    results
}

/// The options of `report`.
#[derive(Clone, Debug, Args)]
pub struct ReportArgs {
    /// Add the scores that `eval --json` saved
    #[arg(long, value_name = "FILE")]
    evals: Vec<PathBuf>,
}

impl ReportArgs {
    pub(super) fn add_to(self, report: Report) -> Result<Report, EvalError> {
        let mut files = self.evals.iter();
        files.try_fold(report, |report, path| {
            Ok(report.evals(&Results::load(path)?))
        })
    }
}
