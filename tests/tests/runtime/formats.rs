//! What earlier processes stored, in the files under `fixtures`. They are never regenerated: a
//! change of format adds new ones.

use std::time::{Duration, SystemTime};

use serde_json::Value;
use toolkit_runtime::store::{MemoryStore, Record, Store};
use toolkit_runtime::{Agent, Conversation, Decisions, ErrorKind, Input, Verdict};
use toolkit_test::{ScriptedServer, Step};

use crate::depot::*;

/// `get_bin` has run, `drop_bin` waits for a decision, and `label_bin` waits behind it.
const PAUSED: &str = include_str!("fixtures/paused-v1.json");
/// The same run, approved, when its process died in `drop_bin`.
const WRITING: &str = include_str!("fixtures/writing-v1.json");
/// What the process that made the pause sent after resuming it.
const REQUEST_AFTER_PAUSE: &str = include_str!("fixtures/request-after-pause.json");
/// A turn later, `label_bin` and `drop_bin` have both failed with their outcome open.
const CONVERSATION: &str = include_str!("fixtures/conversation-v1.json");

const CONVERSATION_ID: &str = "a2d4add91862d2dede9a09b576a8c522";
const PAUSE_ID: &str = "a2d4add91862d2dede9a09b576a8c522_1_b6a0972d68e1aac4d24e28e8a12fa254";
const CALL_ID: &str = "5455497bb5e5d1fd97ba1d359f6d71e9-1-2";

async fn stage_on(
    data: &str,
    steps: impl IntoIterator<Item = Step>,
) -> (ScriptedServer, Agent, Depot) {
    let store = MemoryStore::new();
    let record = Record {
        revision: 1,
        data: data.into(),
        expires_at: SystemTime::now() + Duration::from_hours(1),
        is_live: true,
    };
    store.create(CONVERSATION_ID, record).await.unwrap();
    let (server, agent, depot) = stage_with(steps, |it| it.store(store)).await;
    depot.release();
    (server, agent, depot)
}

fn approval() -> Decisions {
    Decisions::new().approve(CALL_ID)
}

#[track_caller]
fn edited(fixture: &str, from: &str, to: &str) -> String {
    assert!(fixture.contains(from), "{from}");
    fixture.replace(from, to)
}

#[tokio::test]
async fn a_stored_pause_resumes_with_the_request_of_the_process_that_made_it() {
    let (server, agent, depot) = stage_on(PAUSED, [done()]).await;
    let pending = agent.pending(PAUSE_ID, &depot.ctx()).await.unwrap();
    assert_eq!(pending[0].summary(), "Destroy bin 70");

    let answer = finished(agent.resume(PAUSE_ID, approval(), &depot.ctx()).await);
    assert_eq!((answer.steps(), answer.usage().total_tokens()), (2, 30));
    assert_eq!(depot.log(), ["drop 70", "drop 70 done", "label 3"]);

    let sent = server.requests()[0].json().clone();
    let expected: Value = serde_json::from_str(REQUEST_AFTER_PAUSE).unwrap();
    assert_eq!(sent, expected);
    assert!(sent["input"][1]["encrypted_content"].is_string());
    assert!(sent["input"][3]["novel"].is_object());
}

#[tokio::test]
async fn a_stored_write_under_way_is_not_run_again() {
    let (server, agent, depot) = stage_on(WRITING, [done()]).await;
    finished(agent.resume(PAUSE_ID, approval(), &depot.ctx()).await);
    assert_eq!(results(&server), ["get 1 ok", "outcome_unknown", "not_run"]);
    assert!(depot.log().is_empty());
}

#[tokio::test]
async fn a_bad_version_or_shape_fails_before_anything_runs() {
    let newer = |before: &str| {
        let version = |number| format!(r#"{before}{{"version":{number},"#);
        PAUSED.replacen(&version(1), &version(2), 1)
    };
    for data in [
        newer(""),
        newer(r#""run":"#),
        newer(r#""conversation":"#),
        edited(PAUSED, r#""state":"waiting""#, r#""state":"approved""#),
        edited(PAUSED, r#""decision":null"#, r#""decision":true"#),
        edited(PAUSED, r#""gated_calls""#, r#""gates""#),
        PAUSED[..PAUSED.len() / 2].to_owned(),
        String::new(),
    ] {
        let (_server, agent, depot) = stage_on(&data, []).await;
        let resumed = agent.resume(PAUSE_ID, approval(), &depot.ctx()).await;
        assert_eq!(resumed.unwrap_err().kind(), ErrorKind::Format, "{data}");
        assert!(depot.log().is_empty());
    }
}

#[tokio::test]
async fn a_stored_proposal_is_checked_again_before_it_runs() {
    for (from, to, result) in [
        (r#"\"bin\":70"#, r#"\"bin\":700"#, "invalid_arguments"),
        (
            r#""proposal":{"version":1"#,
            r#""proposal":{"version":2"#,
            "not_run",
        ),
        (
            r#"1,"tool":"drop_bin","arg"#,
            r#"1,"tool":"label_bin","arg"#,
            "not_run",
        ),
    ] {
        let (server, agent, depot) = stage_on(&edited(PAUSED, from, to), [done()]).await;
        finished(agent.resume(PAUSE_ID, approval(), &depot.ctx()).await);
        assert_eq!(results(&server), ["get 1 ok", result, "not_run"]);
        assert!(depot.log().is_empty());
    }
}

#[tokio::test]
async fn a_stored_conversation_goes_on_with_its_doubts() {
    let script = [turn([("label", BROKEN)]), turn([("drop", 1)])];
    let (server, agent, depot) = stage_with(script, |it| {
        it.approver(|_, _| async { Verdict::approve() })
    })
    .await;
    let conversation: Conversation = serde_json::from_str(CONVERSATION).unwrap();
    assert_eq!(conversation.id(), CONVERSATION_ID);
    let input = Input::new("Again.").after(conversation);
    assert!(paused(agent.run(input, &depot.ctx()).await).pending()[0].needs_person());
    assert_eq!(depot.keys(), ["f8b7035e299e751f191648db78eee4e8-1-1"]);

    let saved: Value = serde_json::from_str(CONVERSATION).unwrap();
    let saved_items = saved["items"].as_array().unwrap();
    assert!(server.requests()[0].input().starts_with(saved_items));
}
