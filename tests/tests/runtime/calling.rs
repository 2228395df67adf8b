//! Order, failures and limits of calls.

use std::time::Duration;

use serde_json::json;
use toolkit_core::{Context, ToolError, registry, tool};
use toolkit_runtime::{ErrorKind, Input, Outcome, StopReason, ToolChoice};
use toolkit_test::{ScriptedServer, Step};

use crate::depot::*;

#[tokio::test]
async fn parallel_calls_are_answered_under_their_ids() {
    let (server, agent, depot) = stage([
        turn([("get", 1), ("get", 2)]).usage(10, 2),
        done().usage(20, 3),
    ])
    .await;
    let answer = finished(
        tokio::spawn(agent.run("Look.", &depot.ctx()))
            .await
            .unwrap(),
    );
    assert_eq!(
        (answer.text(), answer.steps(), answer.usage().total_tokens()),
        ("Done.", 2, 35)
    );
    let expected = [("call_1", "get 1 ok"), ("call_2", "get 2 ok")];
    assert_eq!(
        server.requests()[1].outputs(),
        expected.map(|(id, text)| (id.into(), text.into()))
    );
}

#[tokio::test]
async fn a_request_has_only_what_correctness_needs_and_grows_by_appending() {
    let (server, agent, depot) = stage([turn([("get", 1)]), done()]).await;
    finished(agent.run("Look.", &depot.ctx()).await);
    let requests = server.requests();
    let mut fields: Vec<_> = requests[0].json().as_object().unwrap().keys().collect();
    fields.sort();
    assert_eq!(fields, ["include", "input", "model", "store", "tools"]);
    assert_eq!(requests[0].json()["store"], false);
    assert!(
        requests[1]
            .body()
            .starts_with(requests[0].body().strip_suffix(b"]}").unwrap())
    );
    assert_eq!(
        requests[1].header("content-length").unwrap(),
        requests[1].body().len().to_string()
    );
}

#[tokio::test]
async fn reads_overlap_and_a_write_is_a_barrier() {
    let (server, agent, depot) = stage([
        turn([("get", 70), ("get", 71), ("label", 1), ("get", 2)]),
        done(),
    ])
    .await;
    let run = tokio::spawn(agent.run("Go.", &depot.ctx()));
    depot.sees("get 71").await;
    tokio::time::sleep(Duration::from_millis(20)).await;
    assert_eq!(depot.log(), ["get 70", "get 71"]);
    depot.release();
    finished(run.await.unwrap());
    assert_eq!(depot.log()[4..], ["label 1", "get 2"]);
    assert_eq!(
        results(&server),
        ["get 70 ok", "get 71 ok", "label 1 ok", "get 2 ok"]
    );
}

#[tokio::test]
async fn no_more_reads_run_at_once_than_allowed() {
    let script = [turn([("get", 70), ("get", 71), ("get", 3)]), done()];
    let (_server, agent, depot) = stage_with(script, |it| it.max_concurrent_calls(2)).await;
    let run = tokio::spawn(agent.run("Go.", &depot.ctx()));
    depot.sees("get 71").await;
    tokio::time::sleep(Duration::from_millis(20)).await;
    assert_eq!(depot.log(), ["get 70", "get 71"]);
    depot.release();
    finished(run.await.unwrap());
    assert!(depot.log().contains(&"get 3".into()));
}

#[tokio::test]
async fn failures_reach_the_model_as_json_without_internal_text() {
    let calls = [MISSING, BROKEN, PANICS].map(|bin| ("get_bin", json!({ "bin": bin })));
    let wrong = [
        ("get_bin", json!({"bin": "one"})),
        ("get_bim", json!({})),
        ("peek_bin", json!({"bin": 1})),
    ];
    let (server, agent, depot) = stage([Step::calls(calls.into_iter().chain(wrong)), done()]).await;
    finished(agent.run("Go.", &depot.ctx()).await);
    let expected = [
        "not_found",
        "internal_error",
        "internal_error",
        "invalid_arguments",
        "unknown_tool",
        "get 1 ok",
    ];
    assert_eq!(results(&server), expected);
    assert!(!server.requests()[1].json().to_string().contains("hunter2"));
}

#[tokio::test]
async fn a_failed_write_stops_later_writes_but_not_reads() {
    let (server, agent, depot) = stage([
        turn([("label", MISSING), ("label", 2), ("get", 3), ("drop", 4)]),
        done(),
    ])
    .await;
    finished(agent.run("Go.", &depot.ctx()).await);
    assert_eq!(
        results(&server),
        ["not_found", "not_run", "get 3 ok", "not_run"]
    );
    assert_eq!(depot.log(), ["label 40", "get 3"]);
}

#[tokio::test]
async fn a_write_with_wrong_arguments_counts_as_failed() {
    let calls = [
        ("label_bin", json!({"bin": -1})),
        ("label_bin", json!({"bin": 2})),
    ];
    let (server, agent, depot) = stage([Step::calls(calls), done()]).await;
    finished(agent.run("Go.", &depot.ctx()).await);
    assert_eq!(results(&server), ["invalid_arguments", "not_run"]);
}

#[tokio::test]
async fn a_handler_that_always_fails_ends_at_the_step_limit_with_a_hint() {
    let server = ScriptedServer::respond_with(|_| turn([("get", BROKEN)])).await;
    let stop = stopped(
        builder(&server)
            .build()
            .unwrap()
            .run("Go.", &Depot::default().ctx())
            .await,
    );
    assert_eq!(
        (stop.reason(), server.requests().len()),
        (&StopReason::StepLimit, 8)
    );
    assert_eq!(
        results_in(&items(stop.conversation())),
        ["internal_error"; 8]
    );
    let hints = |index| {
        output(&server, index)["message"]
            .as_str()
            .unwrap()
            .matches("failed before")
            .count()
    };
    assert_eq!((hints(0), hints(1), hints(2)), (0, 1, 1));
    assert_eq!(output(&server, 1)["retryable"], false);
}

#[tokio::test]
async fn at_the_step_limit_a_run_can_proceed_or_wrap_up_under_its_settings() {
    let script = [turn([("get", 1)]), turn([("label", 2)]), done()];
    let (server, agent, depot) = stage_with(script, |it| it.max_steps(1)).await;
    let stop = stopped(agent.run(Input::new("Go.").read_only(), &depot.ctx()).await);
    let stop = stopped(agent.run(stop.proceed(), &depot.ctx()).await);
    finished(agent.run(stop.wrap_up(), &depot.ctx()).await);
    assert_eq!(results(&server), ["get 1 ok", "not_allowed"]);
    assert_eq!(server.requests()[2].json()["tool_choice"], "none");
}

#[tokio::test]
async fn results_are_capped() {
    let banner = || Step::call("print_banner", json!({"length": 12_000_000}));
    let (server, agent, depot) = stage([banner(), done(), banner(), done()]).await;
    for (agent, cap) in [
        (agent, 20_000),
        (builder(&server).max_output(500).build().unwrap(), 500),
    ] {
        finished(agent.run("Go.", &depot.ctx()).await);
        let length = results(&server)[0].chars().count();
        assert!(
            (cap - 20..=cap).contains(&length),
            "{length} characters under a cap of {cap}"
        );
    }
}

#[tokio::test]
async fn a_timeout_cancels_a_read_and_lets_a_write_finish() {
    let script = [turn([("get", 70), ("label", 71), ("label", 2)]), done()];
    let (server, agent, depot) =
        stage_with(script, |it| it.call_timeout(Duration::from_millis(30))).await;
    finished(agent.run("Go.", &depot.ctx()).await);
    assert_eq!(results(&server), ["timeout", "timeout", "not_run"]);
    assert_eq!(output(&server, 1)["retryable"], true);
    assert!(depot.was_cancelled());
    depot.release();
    depot.sees("label 71 done").await;
    assert!(!depot.log().contains(&"get 70 done".into()));
}

#[tokio::test]
async fn an_idempotency_key_is_reused_only_while_its_call_is_unresolved() {
    let label = || turn([("label", SLOW)]);
    let script = [label(), done(), label(), label(), done(), label(), done()];
    let (_server, agent, depot) =
        stage_with(script, |it| it.call_timeout(Duration::from_millis(200))).await;
    let timed_out = finished(agent.run("Go.", &depot.ctx()).await);
    depot.release();
    finished(
        agent
            .run(
                Input::new("Again.").after(timed_out.into_conversation()),
                &depot.ctx(),
            )
            .await,
    );
    finished(agent.run("Another run.", &depot.ctx()).await);
    let keys = depot.keys();
    assert_eq!(keys[0], keys[1]);
    assert!(
        keys[2] != keys[1] && keys[3] != keys[1] && keys[3] != keys[2],
        "{keys:?}"
    );
}

#[tokio::test]
async fn budgets_stop_a_run() {
    let three = || turn([("get", 1), ("get", 2), ("get", 3)]).usage(90, 10);
    let (_server, agent, depot) = stage([three(), three(), turn([("get", SLOW)])]).await;
    let run = async |input: Input| {
        let stop = stopped(agent.run(input, &depot.ctx()).await);
        (
            stop.reason().clone(),
            results_in(&items(stop.conversation())).join(", "),
        )
    };
    let go = || Input::new("Go.");
    assert_eq!(
        run(go().max_calls(2)).await,
        (StopReason::CallBudget, "get 1 ok, get 2 ok, not_run".into())
    );
    assert_eq!(
        run(go().max_total_tokens(100)).await.0,
        StopReason::TokenBudget
    );
    let briefly = go().max_duration(Duration::from_secs(1));
    assert_eq!(
        run(briefly).await,
        (StopReason::TimeBudget, "interrupted".into())
    );
}

#[tokio::test]
async fn calls_past_the_limit_of_a_turn_are_answered_unrun() {
    let flood = Step::calls((0..130).map(|_| ("count_shelves", json!({}))));
    let (server, agent, depot) = stage([flood, done()]).await;
    finished(agent.run("Go.", &depot.ctx()).await);
    assert_eq!(results(&server)[127..], ["12", "not_run", "not_run"]);
}

#[tokio::test]
async fn a_run_that_has_used_exactly_its_calls_still_answers() {
    let script = [turn([("get", 1), ("get", 2)]), done()];
    let (_server, agent, depot) = stage_with(script, |it| it.max_calls(2)).await;
    finished(agent.run("Go.", &depot.ctx()).await);
}

#[test]
fn a_stop_reason_reads_as_a_sentence_whatever_the_server_gave() {
    assert_eq!(
        StopReason::CallBudget.to_string(),
        "the run reached `max_calls`"
    );
    let shown = StopReason::Incomplete("\u{1b}[2J\u{202e}".repeat(99)).to_string();
    assert!(shown.starts_with(r"the response was cut short by \u{1b}[2J\u{202e}"));
    assert!(shown.len() < 100);
}

#[tokio::test]
async fn a_missing_value_or_owner_fails_before_the_first_request() {
    let (_server, agent, depot) = stage([done()]).await;
    let error = agent
        .run("Go.", &Context::new().owner("ada"))
        .await
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Context);
    assert!(
        error.to_string().contains("drop_bin") && error.to_string().contains("Depot"),
        "{error}"
    );

    let ownerless = Context::new().with(depot);
    let error = agent.run("Go.", &ownerless).await.unwrap_err();
    assert!(error.to_string().contains(".owner("), "{error}");
    finished(
        agent
            .run(error.proceed().unwrap().read_only(), &ownerless)
            .await,
    );
}

#[tokio::test]
async fn an_answer_that_is_cut_short_keeps_its_start() {
    let cut = Step::answer("Bin 3 holds").incomplete("max_output_tokens");
    let (_server, agent, depot) = stage([cut]).await;
    let stop = stopped(agent.run("Go.", &depot.ctx()).await);
    assert_eq!(stop.partial_text(), "Bin 3 holds");
}

#[tokio::test]
async fn incomplete_failed_and_refused_responses_are_told_apart() {
    let cut =
        Step::items([call_item("c", "drop_bin", r#"{"bin":"#)]).incomplete("max_output_tokens");
    let script = [
        cut,
        Step::refusal("No."),
        Step::failed("invalid_prompt", "Bad."),
    ];
    let (server, agent, depot) = stage(script).await;

    let stop = stopped(agent.run("Go.", &depot.ctx()).await);
    assert_eq!(
        *stop.reason(),
        StopReason::Incomplete("max_output_tokens".into())
    );
    let refused = agent.run(stop.proceed(), &depot.ctx()).await;
    assert!(matches!(refused, Ok(Outcome::Refused(refusal)) if refusal.text() == "No."));
    assert!(
        output(&server, 0)["message"]
            .as_str()
            .unwrap()
            .contains("max_output_tokens")
    );
    assert!(depot.log().is_empty());

    let error = agent.run("Go.", &depot.ctx()).await.unwrap_err();
    assert_eq!(
        (error.kind(), error.code()),
        (ErrorKind::ResponseFailed, Some("invalid_prompt"))
    );
}

/// Fail at great length.
#[tool(read_only)]
async fn complain() -> Result<(), ToolError> {
    Err(ToolError::new("grievance", "x".repeat(12_000_000)))
}

#[tokio::test]
async fn errors_are_capped_and_keep_the_hint_against_repeating() {
    let complaint = || Step::call("complain", json!({}));
    let server = ScriptedServer::start([complaint(), complaint(), done()]).await;
    let agent = builder_of(&server, registry![complain].unwrap());
    finished(agent.build().unwrap().run("Go.", &Context::new()).await);
    assert_eq!(results(&server), ["grievance"; 2]);
    let outputs = server.requests()[2].outputs();
    assert!(
        outputs
            .iter()
            .all(|(_, text)| text.chars().count() <= 20_000)
    );
    assert!(outputs[1].1.contains("failed before"));
}

#[tokio::test]
async fn proceeding_does_not_force_a_call_that_was_already_made() {
    let failure = || Step::error(500, "server_error");
    let script = [failure(), turn([("label", 1)]), failure(), done()];
    let (server, agent, depot) = stage(script).await;
    let mut input = Input::new("Go.").tool_choice(ToolChoice::tool("label_bin"));
    for _ in 0..2 {
        let error = agent.run(input, &depot.ctx()).await.unwrap_err();
        input = error.proceed().unwrap();
    }
    finished(agent.run(input, &depot.ctx()).await);
    let is_forced = |index: usize| server.requests()[index].json().get("tool_choice").is_some();
    assert_eq!([0, 1, 2, 3].map(is_forced), [true, true, false, false]);
}
