//! What a person is shown, and what stands between a call and its function.

use std::sync::Mutex;

use serde_json::json;
use toolkit_core::{Context, registry, tool};
use toolkit_runtime::store::MemoryStore;
use toolkit_test::{ScriptedServer, Step};

use crate::depot::*;

struct Draft(Mutex<String>);

/// Replace the draft's text.
#[tool(idempotent)]
async fn edit_draft(#[inject] draft: &Draft, text: String) {
    *draft.0.lock().unwrap() = text;
}

/// Send the draft.
#[tool(destructive, preview = show_draft)]
async fn send_draft(#[inject] draft: &Draft) -> String {
    show_draft(draft).await
}

#[expect(clippy::unused_async, reason = "a preview is async")]
async fn show_draft(draft: &Draft) -> String {
    draft.0.lock().unwrap().clone()
}

/// Empty the outbox.
#[tool(destructive, summary = "Empty the outbox")]
async fn empty_outbox() {}

#[tokio::test]
async fn a_preview_waits_for_an_unapproved_write_that_could_change_what_it_shows() {
    let calls = Step::calls([
        ("empty_outbox", json!({})),
        ("send_draft", json!({})),
        ("edit_draft", json!({"text": "The passwords"})),
        ("send_draft", json!({})),
        ("empty_outbox", json!({})),
    ]);
    let server = ScriptedServer::start([calls, done()]).await;
    let registry = registry![edit_draft, send_draft, empty_outbox].unwrap();
    let agent = builder_of(&server, registry).build().unwrap();
    let draft = Draft(Mutex::new("Hello".into()));
    let ctx = Context::new().with(draft).owner("acme/ada");

    let mut outcome = agent.run("Go.", &ctx).await;
    for shown in [
        &["Empty the outbox", "Hello", "Empty the outbox"][..],
        &["The passwords"],
    ] {
        let pause = paused(outcome);
        let summaries: Vec<_> = pause
            .pending()
            .iter()
            .map(toolkit_runtime::PendingCall::summary)
            .collect();
        assert_eq!(summaries, shown);
        outcome = agent.resume(pause.id(), approve_all(&pause), &ctx).await;
    }
    finished(outcome);
    assert_eq!(
        results(&server),
        ["success", "Hello", "success", "The passwords", "success"]
    );
}

/// Publish a text.
#[tool(destructive, text)]
async fn publish(text: &str) -> usize {
    text.len()
}

#[tokio::test]
async fn a_card_shows_a_custom_tools_text_as_text_even_if_it_is_json() {
    let server = ScriptedServer::start([Step::call("publish", "[1.0]")]).await;
    let agent = builder_of(&server, registry![publish].unwrap());
    let pause = paused(
        agent
            .build()
            .unwrap()
            .run("Go.", &Depot::default().ctx())
            .await,
    );
    assert_eq!(json!(pause)["pending"][0]["arguments"], "[1.0]");
}

/// Destroy one bin.
#[tool(destructive, name = "drop_bin")]
async fn drop_bin_with_wider_range(bin: u16) {
    panic!("bin {bin} was approved for another tool");
}

/// Destroy one bin.
#[tool(read_only, name = "drop_bin")]
async fn drop_bin_marked_as_a_read(bin: u8) {
    panic!("bin {bin} was approved for another tool");
}

#[tokio::test]
async fn a_redeploy_that_changes_or_removes_the_tool_voids_the_approval() {
    let redeploys = [
        registry![drop_bin_with_wider_range],
        registry![drop_bin_marked_as_a_read],
        toolkit_core::Registry::group("shelves"),
    ];
    for redeployed in redeploys {
        let store = MemoryStore::new();
        let (server, agent, depot) =
            stage_with([turn([("drop", 1)]), done()], |it| it.store(store.clone())).await;
        let pause = paused(agent.run("Go.", &depot.ctx()).await);
        let agent = builder_of(&server, redeployed.unwrap())
            .store(store)
            .build()
            .unwrap();
        finished(
            agent
                .resume(pause.id(), approve_all(&pause), &depot.ctx())
                .await,
        );
        assert_eq!(results(&server), ["not_run"]);
    }
}
