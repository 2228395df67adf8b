//! The support desk's selection eval, on the recorded replies of a real model.

use toolkit_examples::support::{self, RECORDED_MODEL};
use toolkit_test::Recorder;
use toolkit_test::eval::{Cases, Eval, Metric, Results};

use crate::programs::assert_says;

const MANUAL: &str = include_str!("../../../docs/evals.md");

#[tokio::test]
async fn the_recorded_model_gets_the_scores_in_the_manual() -> anyhow::Result<()> {
    let recorder = Recorder::from_env("evals/support.recording.jsonl").await?;
    let agent = support::agent(recorder.client(), RECORDED_MODEL)?;
    let cases = Cases::load("evals/support.jsonl", agent.registry())?;
    let results = Eval::new(&agent)
        // When recording, a local server may answer only one request at a time.
        .concurrency(1)
        .input(|input| input.field("temperature", 0).max_output_tokens(128))
        .threshold(Metric::Passed, 0.5)
        .run(&cases)
        .await?;
    if results.is_whole() {
        recorder.prune();
    }
    recorder.finish()?;

    results.assert_passed();
    assert_eq!(results.uncovered_tools(), [""; 0]);
    for (metric, score) in results.scores() {
        assert_says(MANUAL, &[&format!("| {metric} | {score} |")]);
    }

    let earlier = Results::load("evals/support.earlier.json")?;
    for tag in ["tuning", "held_out"] {
        let gain = results.tagged(tag)?.compare(&earlier).gain(Metric::Passed);
        let gain = gain.expect("cases that both runs have");
        let [change, low, high] =
            [gain.change.value, gain.change.low, gain.change.high].map(|it| it * 100.0);
        let row = format!(
            "| `{tag}` | {} | {} | {change:+.0} ({low:+.0} to {high:+.0}) | {} | {} |",
            gain.before, gain.after, gain.fixed, gain.broken
        );
        assert_says(MANUAL, &[&row]);
    }
    Ok(())
}
