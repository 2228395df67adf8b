//! Runs that finish, fail, are cancelled or run out of time.

use std::time::Duration;

use serde_json::json;
use temporalio_client::WorkflowTerminateOptions;
use toolkit_runtime::{Error, ErrorKind, Input, Outcome, StopReason, ToolChoice};
use toolkit_test::Step;

use crate::site::{OWNER, Site, done, finished, look_up, paused, refund};

#[track_caller]
fn stopped(result: Result<Outcome, Error>, reason: &StopReason) -> String {
    match result {
        Ok(Outcome::Stopped(stop)) if stop.reason() == reason => {
            stop.conversation().items().last().unwrap().to_string()
        }
        other => panic!("expected {reason:?}: {other:?}"),
    }
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn live_passing_failures_are_retried_and_others_end_the_run_with_its_conversation() {
    let site = Site::new([
        Step::error(429, "rate_limit_exceeded").header("retry-after-ms", "10"),
        Step::failed("server_error", "Try again."),
        look_up(),
        Step::error(400, "context_length_exceeded"),
        done(),
    ])
    .await;
    let _worker = site.deploy("usual");
    let error = site.agent.run("Is it paid?", OWNER).await.unwrap_err();
    let details = (error.kind(), error.status(), error.code());
    assert_eq!(
        details,
        (ErrorKind::Api, Some(400), Some("context_length_exceeded"))
    );
    finished(site.agent.run(error.proceed().unwrap(), OWNER).await);
    assert_eq!(site.outputs(), ["INV-1 is paid"]);
    assert_eq!(site.ledger().len(), 1);
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn live_a_server_that_asks_for_a_long_wait_gets_no_retry() {
    let waits = ["3601", "1e30"];
    let busy = |wait| Step::error(429, "rate_limit_exceeded").header("retry-after", wait);
    let site = Site::new(waits.map(busy)).await;
    let _worker = site.deploy("usual");
    for _ in waits {
        let error = site.agent.run("Hello.", OWNER).await.unwrap_err();
        assert!(
            error.retry_after() > Some(Duration::from_hours(1)),
            "{error}"
        );
    }
    assert_eq!(site.model.requests().len(), waits.len());
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn live_wrong_settings_and_a_missing_owner_fail_before_any_request() {
    let site = Site::new([]).await;
    let _worker = site.deploy("usual");
    let forced = Input::new("Hello.").tool_choice(ToolChoice::tool("missing"));
    assert_eq!(
        site.agent.run(forced, OWNER).await.unwrap_err().kind(),
        ErrorKind::Config
    );
    assert_eq!(
        site.agent.run("Hello.", "").await.unwrap_err().kind(),
        ErrorKind::Context
    );
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn live_a_write_that_is_cancelled_says_how_it_ended() {
    let site = Site::new([refund()]).await;
    site.stall("refund");
    let _worker = site.deploy("rule");
    let input = Input::new("Refund it.");
    let id = site.agent.start(input.clone(), OWNER).await.unwrap();
    site.until_ledger_has(1).await;
    assert_eq!(
        site.agent.start(input, OWNER).await.unwrap_err().kind(),
        ErrorKind::Busy
    );
    let last = stopped(site.agent.cancel(&id, OWNER).await, &StopReason::Cancelled);
    assert!(last.contains("rolled back"), "{last}");
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn live_a_write_that_is_cancelled_before_it_has_its_context_never_begins() {
    let site = Site::new([refund()]).await;
    site.stall("refund-context");
    let _worker = site.deploy("rule");
    let id = site.agent.start("Refund it.", OWNER).await.unwrap();
    site.until_ledger_has(1).await;
    let last = stopped(site.agent.cancel(&id, OWNER).await, &StopReason::Cancelled);
    assert!(last.contains("the run was stopping"), "{last}");
    assert_eq!(site.ledger(), ["waiting for the vault"]);
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn live_a_pause_can_be_cancelled() {
    let site = Site::new([refund()]).await;
    let _worker = site.deploy("usual");
    let pause = site.pause().await;
    let outcome = site.agent.cancel(pause.conversation().id(), OWNER).await;
    assert!(stopped(outcome, &StopReason::Cancelled).contains("not_run"));
    assert!(site.ledger().is_empty());
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn live_the_time_budget_stops_a_read() {
    let site = Site::new([done(), look_up()]).await;
    site.stall("look_up");
    let _worker = site.deploy("usual");
    finished(site.agent.run("Is the worker up?", OWNER).await);
    let input = Input::new("Is it paid?").max_duration(Duration::from_secs(10));
    let last = stopped(site.agent.run(input, OWNER).await, &StopReason::TimeBudget);
    assert!(last.contains("interrupted"), "{last}");
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn live_a_conversation_goes_on_after_its_workflow_was_terminated() {
    let site = Site::new([refund(), refund()]).await;
    let _worker = site.deploy("usual");
    let pause = site.pause().await;
    let workflow = site.workflow(pause.conversation().id());
    workflow
        .terminate(WorkflowTerminateOptions::default())
        .await
        .unwrap();
    assert_eq!(
        site.approve(&pause).await.unwrap_err().kind(),
        ErrorKind::Store
    );
    let next = Input::new("Again.").after(pause.conversation().clone());
    assert!(paused(site.agent.run(next, OWNER).await).pending()[0].needs_person());
    assert!(site.ledger().is_empty());
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn live_reads_overlap_and_a_write_waits_for_them() {
    let read = |invoice| ("look_up", json!({"invoice": invoice}));
    let site = Site::new([
        Step::calls([read("A"), read("B"), ("flag", json!({}))]),
        done(),
    ])
    .await;
    site.stall("look_up");
    let _worker = site.deploy("usual");
    let id = site.agent.start("Flag it.", OWNER).await.unwrap();
    site.until_ledger_has(2).await;
    assert!(site.ledger().iter().all(|line| line.starts_with("look_up")));
    site.release("look_up");
    finished(site.agent.outcome(&id, OWNER).await);
    assert_eq!(site.outputs(), ["A is paid", "B is paid", "success"]);
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn live_a_typed_answer_is_checked_and_comes_as_json() {
    let site = Site::new([done(), Step::answer(r#"{"urgent":true}"#)]).await;
    let _worker = site.deploy("typed");
    let outcome = site.agent.run("Triage it.", OWNER).await.unwrap();
    assert!(matches!(outcome, Outcome::Finished(it) if it.text() == r#"{"urgent":true}"#));
}
