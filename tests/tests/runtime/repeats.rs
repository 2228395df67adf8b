//! What counts as the same call again: for the hint against repeating, and for idempotency keys.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::json;
use toolkit_core::{Context, ToolError, registry, tool};
use toolkit_test::{ScriptedServer, Step};

use crate::depot::*;

/// For each output of the last request, whether it has the hint.
fn hints(server: &ScriptedServer) -> Vec<bool> {
    let outputs = server.requests().last().unwrap().outputs();
    outputs
        .iter()
        .map(|(_, text)| text.contains("failed before"))
        .collect()
}

#[tokio::test]
async fn the_hint_is_for_the_same_tool_and_arguments_however_they_are_spelt() {
    let script = [
        turn([("get", MISSING)]),
        turn([("get", BROKEN), ("label", MISSING)]),
        Step::items([call_item("spaced", "get_bin", r#"{ "bin": 40 }"#)]),
        done(),
    ];
    let (server, agent, depot) = stage(script).await;
    finished(agent.run("Go.", &depot.ctx()).await);
    assert_eq!(hints(&server), [false, false, false, true]);
}

/// Ring the bell, which works every other time.
#[tool(read_only)]
async fn ring_bell(#[inject] works: &AtomicBool) -> Result<(), ToolError> {
    let jammed = || ToolError::new("jammed", "Try again.");
    works.fetch_not(Relaxed).then_some(()).ok_or_else(jammed)
}

#[tokio::test]
async fn a_success_in_between_clears_the_hint() {
    let ring = || Step::call("ring_bell", json!({}));
    let server = ScriptedServer::start([ring(), ring(), ring(), done()]).await;
    let agent = builder_of(&server, registry![ring_bell].unwrap());
    let ctx = Context::new().with(AtomicBool::new(false));
    finished(agent.build().unwrap().run("Go.", &ctx).await);
    assert_eq!(results(&server), ["jammed", "success", "jammed"]);
    assert_eq!(hints(&server), [false; 3]);
}

#[tokio::test]
async fn a_key_is_not_reused_for_other_arguments_or_after_a_plain_failure() {
    let writes = [BROKEN, MISSING, MISSING].map(|bin| turn([("label", bin)]));
    let (_server, agent, depot) = stage(writes.into_iter().chain([done()])).await;
    finished(agent.run("Go.", &depot.ctx()).await);
    assert_eq!(BTreeSet::from_iter(depot.keys()).len(), 3);
}

#[tokio::test]
async fn a_call_that_is_put_off_twice_is_not_called_a_failure() {
    let script = [
        turn([("get", 1), ("get", 2), ("get", BROKEN)]),
        turn([("get", 2), ("get", BROKEN)]),
        turn([("get", BROKEN)]),
        done(),
    ];
    let (server, agent, depot) = stage_with(script, |it| it.max_calls_per_turn(1)).await;
    finished(agent.run("Go.", &depot.ctx()).await);
    assert_eq!(results(&server)[4..], ["not_run", "internal_error"]);
    assert_eq!(output(&server, 4), output(&server, 2));
    assert_eq!(hints(&server), [false; 6]);
}

#[tokio::test]
async fn a_call_past_the_turns_limit_is_not_searched_for_a_near_match() {
    let script = [turn([("got", 1), ("got", 2)]), done()];
    let (server, agent, depot) = stage_with(script, |it| it.max_calls_per_turn(1)).await;
    finished(agent.run("Go.", &depot.ctx()).await);
    assert_eq!(results(&server), ["unknown_tool", "not_run"]);
}
