//! Whatever a server sends, the next request is valid.

use std::collections::HashSet;

use serde_json::{Value, json};
use toolkit_runtime::{ErrorKind, StopReason};
use toolkit_test::{ScriptedServer, Step};

use crate::depot::*;

/// What is replayed of `output`, and the results, once a strict server has accepted them.
async fn replay(output: impl IntoIterator<Item = Value>) -> (Vec<Value>, Vec<String>, Depot) {
    let (server, agent, depot) = stage([Step::items(output), done()]).await;
    finished(agent.run("Go.", &depot.ctx()).await);
    let mut input = server.requests()[1].input()[1..].to_vec();
    input.retain(|item| item.get("output").is_none());
    (input, results(&server), depot)
}

fn reasoning(id: &str) -> Value {
    json!({"type": "reasoning", "id": id, "summary": [], "encrypted_content": format!("sealed {id}")})
}

fn message(id: &str, text: &str) -> Value {
    json!({"type": "message", "id": id, "role": "assistant", "status": "completed", "phase": "commentary",
        "content": [{"type": "output_text", "text": text, "annotations": []}]})
}

fn with(mut item: Value, key: &str, value: impl Into<Value>) -> Value {
    item[key] = value.into();
    item
}

fn count(call_id: &str) -> Value {
    call_item(call_id, "count_shelves", "{}")
}

#[tokio::test]
async fn items_and_fields_are_replayed_as_they_came_even_unknown_ones() {
    let sent = [
        reasoning("rs_a"),
        message("msg_a", "Counting."),
        json!({"type": "hologram", "id": "h_a", "frames": [1, {"deep": null}]}),
        with(count("a"), "novel", "field"),
    ];
    let server = ScriptedServer::lenient([Step::items(sent.clone()), done()]).await;
    let answer = finished(
        builder(&server)
            .build()
            .unwrap()
            .run("Go.", &Depot::default().ctx())
            .await,
    );
    assert_eq!(server.requests()[1].input()[1..5], sent);
    assert_eq!(answer.text(), "Done.");
}

#[tokio::test]
async fn created_by_is_removed_and_caller_is_copied_to_the_output() {
    let caller = json!({"type": "direct"});
    let call = with(count("a"), "caller", caller.clone());
    let (server, agent, depot) = stage([
        Step::items([with(call.clone(), "created_by", "model")]),
        done(),
    ])
    .await;
    finished(agent.run("Go.", &depot.ctx()).await);
    assert_eq!(server.requests()[1].input()[1], call);
    assert_eq!(server.requests()[1].input()[2]["caller"], caller);
}

#[tokio::test]
async fn empty_missing_repeated_and_overlong_call_ids_are_replaced() {
    let missing = json!({"type": "function_call", "name": "count_shelves", "arguments": "{}"});
    let other = call_item("a", "get_bin", r#"{"bin":1}"#);
    let first = [
        count(""),
        missing,
        count("a"),
        other,
        count(&"x".repeat(65)),
    ];
    let (server, agent, depot) =
        stage([Step::items(first), Step::items([count("a")]), done()]).await;
    finished(agent.run("Go.", &depot.ctx()).await);
    let ids: HashSet<_> = server.requests()[2]
        .outputs()
        .into_iter()
        .map(|(id, _)| id)
        .collect();
    assert_eq!(ids.len(), 6);
    assert!(ids.contains("a"));
}

#[tokio::test]
async fn an_item_sent_twice_runs_once() {
    let write = call_item("a", "label_bin", r#"{"bin":1}"#);
    let (input, _, depot) = replay([write.clone(), write]).await;
    assert_eq!((input.len(), depot.log()), (1, vec!["label 1".into()]));
}

#[tokio::test]
async fn odd_arguments_are_never_guessed_at_and_are_replayed_as_an_object() {
    let (input, results, depot) = replay([
        call_item("blank", "count_shelves", ""),
        call_item("blank_with_required", "get_bin", " "),
        with(
            call_item("object", "get_bin", ""),
            "arguments",
            json!({"bin": 2}),
        ),
        call_item("cut", "get_bin", r#"{"bi"#),
        with(
            call_item("incomplete", "get_bin", r#"{"bin":3}"#),
            "status",
            "incomplete",
        ),
        call_item("glued", "drop_bin", r#"{"bin":4}{"bin":5}"#),
    ])
    .await;
    assert_eq!(
        results,
        [
            "12",
            "invalid_arguments",
            "get 2 ok",
            "invalid_arguments",
            "not_run",
            "invalid_arguments"
        ]
    );
    let replayed: Vec<_> = input
        .iter()
        .map(|item| item["arguments"].as_str().unwrap())
        .collect();
    assert_eq!(
        replayed,
        ["{}", "{}", r#"{"bin":2}"#, "{}", r#"{"bin":3}"#, "{}"]
    );
    assert_eq!(depot.log(), ["get 2"]);
}

#[tokio::test]
async fn twice_encoded_arguments_are_refused_before_anyone_is_asked() {
    let twice = json!(r#"{"bin":7}"#).to_string();
    let (input, results, _) = replay([call_item("a", "drop_bin", &twice)]).await;
    assert_eq!(
        (&input[0]["arguments"], results),
        (&json!("{}"), vec!["invalid_arguments".into()])
    );
}

#[tokio::test]
async fn names_and_namespaces_are_not_guessed_at() {
    let label = |id, name| call_item(id, name, r#"{"bin":1}"#);
    let (input, results, depot) = replay([
        label("a", "label.bin"),
        label("b", ""),
        with(count("c"), "namespace", "count_shelves"),
        with(label("d", "label_bin"), "namespace", "admin"),
    ])
    .await;
    assert_eq!(
        results,
        ["unknown_tool", "unknown_tool", "12", "unknown_tool"]
    );
    assert_eq!(
        (&input[1]["name"], depot.log().len()),
        (&json!("unnamed"), 0)
    );
}

#[tokio::test]
async fn reasoning_is_kept_or_dropped_together_with_its_follower() {
    let bare = json!({"type": "reasoning", "id": "rs_bare", "summary": []});
    let (input, ..) = replay([
        bare,
        message("msg_a", "Counting."),
        with(count("a"), "id", "fc_a"),
        reasoning("rs_b"),
        with(count("b"), "id", "fc_b"),
        reasoning("rs_last"),
    ])
    .await;
    let detached = json!({"type": "message", "role": "assistant", "content": "Counting.", "phase": "commentary"});
    assert_eq!(
        input,
        [
            detached,
            count("a"),
            reasoning("rs_b"),
            with(count("b"), "id", "fc_b")
        ]
    );
}

#[tokio::test]
async fn items_that_cannot_be_answered_or_sent_back_are_left_out() {
    let (input, results, _) = replay([
        json!(7),
        json!({"no": "type"}),
        json!({"type": "function_call_output", "call_id": "orphan", "output": "x"}),
        reasoning("rs_a"),
        json!({"type": "computer_call", "id": "cu_a", "call_id": "b"}),
        count("a"),
    ])
    .await;
    assert_eq!((input, results), (vec![count("a")], vec!["12".into()]));
}

#[tokio::test]
async fn a_hosted_mcp_request_for_approval_is_denied() {
    let request = json!({"type": "mcp_approval_request", "id": "mcpr_a", "server_label": "s", "name": "n", "arguments": "{}"});
    let server = ScriptedServer::lenient([Step::items([request]), done()]).await;
    finished(
        builder(&server)
            .build()
            .unwrap()
            .run("Go.", &Depot::default().ctx())
            .await,
    );
    let denial =
        json!({"type": "mcp_approval_response", "approval_request_id": "mcpr_a", "approve": false});
    assert_eq!(server.requests()[1].input()[2], denial);
}

#[tokio::test]
async fn a_response_without_call_or_answer_is_continued_but_not_for_ever() {
    let script = [
        Step::items([reasoning("rs_a")]),
        Step::items([message("msg_a", "Hm.")]),
        Step::items([]),
    ];
    let (_server, agent, depot) = stage(script).await;
    assert_eq!(
        *stopped(agent.run("Go.", &depot.ctx()).await).reason(),
        StopReason::NoAnswer
    );
}

#[tokio::test]
async fn what_is_not_a_finished_response_is_an_error() {
    let flood = json!({"output": vec![json!({"type": "x"}); 10_001]}).to_string();
    let bodies = [
        "<html>",
        "[]",
        "{}",
        r#"{"choices":[]}"#,
        r#"{"status":"queued","output":[]}"#,
        &flood,
    ];
    let (_server, agent, depot) =
        stage(bodies.map(|body| Step::raw(200, "application/json", body))).await;
    for body in bodies {
        let error = agent.run("Go.", &depot.ctx()).await.unwrap_err();
        assert_eq!(
            (error.kind(), error.conversation().unwrap().len()),
            (ErrorKind::Protocol, 1),
            "{body:.20}"
        );
    }
}
