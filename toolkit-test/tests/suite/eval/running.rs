use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::{Value, json};
use tokio::sync::Barrier;
use toolkit_test::eval::{Cases, Ending, Eval, Metric};
use toolkit_test::{Recorder, ScriptedServer, Step};

use super::{builder, cases, get, run};

fn greetings(count: usize) -> Cases {
    cases((0..count).map(|it| json!({"request": format!("Hi {it}"), "expected_tool": null})))
}

#[tokio::test]
async fn exactly_the_allowed_number_of_cases_run_at_once() {
    let (barrier, finished) = (Arc::new(Barrier::new(3)), Arc::new(AtomicUsize::new(0)));
    let (mut started, seen) = (0, Arc::clone(&finished));
    let server = ScriptedServer::respond_with(move |_| {
        started += 1;
        assert!(started - seen.load(SeqCst) <= 3);
        let barrier = Arc::clone(&barrier);
        Step::answer("Hello.").hold_terminal(async move { barrier.wait().await })
    })
    .await;
    let eval = Eval::new(&builder(&server).build().unwrap()).concurrency(3);
    let eval = eval.on_case(move |_| _ = finished.fetch_add(1, SeqCst));
    let spawned = tokio::spawn(async move { eval.run(&greetings(12)).await });
    let results = spawned.await.unwrap().unwrap();
    results.assert_passed();
    assert!(results.cases().iter().map(|case| case.line).eq(1..=12));
}

#[tokio::test]
async fn a_failed_request_is_retried_then_fails_the_eval_and_loses_no_other_case() {
    let steps = [
        Step::error(503, "overloaded").header("retry-after-ms", "1"),
        Step::answer("Hello."),
        Step::error(400, "context_length_exceeded"),
        Step::answer("Hello."),
    ];
    let results = run(&greetings(3), steps).await;
    assert_eq!(
        results.score(Metric::Passed).unwrap().to_string(),
        "2/2 100% (34–100%)"
    );
    assert!(
        matches!(&results.cases()[1].ending, Ending::Failed(error) if error.contains("context_length"))
    );
    assert!(!results.passed() && !results.is_whole());
    assert!(
        results
            .to_string()
            .ends_with("Failed: 1 of 3 cases could not be run.\n")
    );
}

#[tokio::test]
async fn thresholds_decide_and_one_that_nothing_measures_fails() {
    let server =
        ScriptedServer::respond_with(|request| match request.input()[0]["content"].as_str() {
            Some("Hi 0") => get("B1"),
            _ => Step::answer("Hello."),
        })
        .await;
    let agent = builder(&server).build().unwrap();
    for (threshold, verdict) in [
        (None, "Failed: 9/10 cases passed, below 95%."),
        (Some((Metric::FirstTool, 0.9)), "Passed."),
        (
            Some((Metric::FirstTool, 0.901)),
            "Failed: first tool is 9/10, below 90.1%.",
        ),
        (
            Some((Metric::Confirmation, 0.5)),
            "Failed: confirmation must reach 50%, but no case measures it.",
        ),
    ] {
        let eval = threshold
            .into_iter()
            .fold(Eval::new(&agent), |eval, (metric, min)| {
                eval.threshold(metric, min)
            });
        let results = eval.run(&greetings(10)).await.unwrap();
        assert_eq!(results.to_string().lines().last(), Some(verdict));
        assert_eq!(results.passed(), verdict == "Passed.");
    }
}

#[tokio::test]
#[should_panic(expected = "called get_book, where no tool fits")]
async fn a_failed_eval_fails_the_test_with_its_misses() {
    run(&greetings(1), [get("B1")]).await.assert_passed();
}

#[tokio::test]
async fn a_wrong_setting_is_refused_before_any_request() {
    let server = ScriptedServer::start([]).await;
    let eval = || Eval::new(&builder(&server).build().unwrap());
    for (eval, cause) in [
        (eval().concurrency(0), "at least 1"),
        (eval().threshold(Metric::Passed, 90.0), "from 0 to 1"),
        (eval().threshold(Metric::Passed, f64::NAN), "from 0 to 1"),
        (
            eval().check("get_bok", |_: Value| Err("no")),
            "Did you mean `get_book`?",
        ),
        (
            eval().input(|input| input.max_steps(0)),
            "`max_steps` must be at least 1",
        ),
    ] {
        let error = eval.run(&greetings(1)).await.unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[tokio::test]
async fn a_recorded_eval_replays_to_the_same_bytes() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("recording.jsonl");
    let server = ScriptedServer::respond_with(|request| match request.outputs().len() {
        0 => get("B1").expect(|request| assert_eq!(request.json()["temperature"], 0.0)),
        _ => Step::answer("Here."),
    })
    .await;
    let agent = builder(&server).build().unwrap();
    let cases =
        cases((0..9).map(
            |it| json!({"request": it.to_string(), "expected_tool": "get_book", "result": it}),
        ));
    let json = async |recorder: Recorder| {
        let eval = Eval::new(&agent).client(recorder.client());
        let eval = eval.input(|input| input.field("temperature", 0.0));
        eval.run(&cases).await.unwrap().to_json()
    };
    let live = json(Recorder::record(&path, server.client()).await.unwrap()).await;
    assert_eq!(json(Recorder::replay(&path).await.unwrap()).await, live);
    assert_eq!(server.requests().len(), 18);
}
