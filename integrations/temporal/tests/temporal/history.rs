//! What history holds, how large it grows, and that a recorded one still replays.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};
use temporalio_client::{WorkflowFetchHistoryOptions, WorkflowHistory};
use temporalio_common::protos::temporal::api::history::v1::HistoryEvent;
use toolkit_runtime::{ErrorKind, Input};
use toolkit_temporal::MAX_RUN_BYTES;
use toolkit_test::Step;

use crate::site::{OWNER, Site, approval, done, finished, look_up, paused, refund};
use crate::worker::{self, API_KEY, MCP_TOKEN, SESSION_TOKEN};

/// All the text in the histories, with payloads decoded.
fn text_of(histories: &[Vec<HistoryEvent>]) -> String {
    fn collect(value: &Value) -> String {
        match value {
            Value::Object(fields) => fields
                .iter()
                .map(|(name, value)| match (name.as_str(), value.as_str()) {
                    ("data", Some(data)) => {
                        String::from_utf8_lossy(&BASE64_STANDARD.decode(data).unwrap()).into_owned()
                    }
                    _ => collect(value),
                })
                .collect(),
            Value::Array(values) => values.iter().map(collect).collect(),
            other => other.to_string(),
        }
    }
    collect(&json!(histories))
}

fn scan(bytes: u32) -> Step {
    Step::call("scan", json!({"bytes": bytes}))
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn live_credentials_never_enter_history() {
    let echo = Step::with(|request| {
        let mut response = request.json().clone();
        assert!(response.to_string().contains(MCP_TOKEN));
        assert!(request.header("authorization").unwrap().contains(API_KEY));
        response["output"] =
            json!([{"type": "function_call", "call_id": "c", "name": "leak", "arguments": "{}"}]);
        Step::raw(200, "application/json", response.to_string())
    });
    let blurt = Step::failed("invalid_prompt", format!("Wrong for {API_KEY}."));
    let site = Site::new([echo, look_up(), refund(), refund(), blurt]).await;
    let _worker = site.deploy("hosted");
    let pause = paused(site.approve(&site.pause().await).await);
    let error = site.approve(&pause).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::ResponseFailed);
    assert_eq!(
        site.outputs(),
        ["internal_error", "INV-1 is paid", "refunded", "refunded"]
    );
    let mut text = text_of(&site.histories(pause.conversation().id()).await);

    site.stall("context");
    let error = site.agent.run("Hello.", OWNER).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Context);
    text += &text_of(&site.histories(error.conversation().unwrap().id()).await);

    for visible in [
        OWNER,
        "INV-1 is paid",
        "Wrong for [redacted]",
        "could not rebuild",
    ] {
        assert!(text.contains(visible), "{visible} is not in the history");
    }
    for secret in [API_KEY, SESSION_TOKEN, MCP_TOKEN] {
        assert!(!text.contains(secret), "{secret} is in the history");
    }
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn live_an_approved_call_without_its_context_is_not_run() {
    let site = Site::new([refund()]).await;
    let _worker = site.deploy("usual");
    let pause = site.pause().await;
    site.stall("context");
    let error = site.approve(&pause).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Context);
    assert!(
        error
            .conversation()
            .unwrap()
            .items()
            .last()
            .unwrap()
            .get()
            .contains("not_run")
    );
    assert!(site.ledger().is_empty());
}

/// `.ci/temporal` has the server suggest a new execution after 150 events, in place of 4,096.
#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn live_a_long_run_does_not_record_its_conversation_at_each_step() {
    const STEPS: usize = 16;
    let site = Site::new((0..STEPS).map(|_| look_up()).chain([done()])).await;
    let _worker = site.deploy("usual");
    let message = format!("A long story: {}", "la ".repeat(330_000));
    let conversation = finished(
        site.agent
            .run(Input::new(message).max_steps(20), OWNER)
            .await,
    );
    assert_eq!(site.ledger().len(), STEPS);

    let histories = site.histories(conversation.id()).await;
    assert!(histories.len() > 1, "it never continued as new");
    for history in histories.chunks(1) {
        let copies = text_of(history).matches("A long story").count();
        assert_eq!(copies, 2, "one at the start, and one at the end");
    }
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn live_past_the_size_limit_nothing_is_lost() {
    let essay = Step::answer("word ".repeat(60_000));
    let site = Site::new([scan(1_200_000), scan(1_200_000), essay]).await;
    let error = site
        .agent
        .run("x".repeat(MAX_RUN_BYTES), OWNER)
        .await
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Store);
    assert!(error.to_string().contains("trim_to_bytes"), "{error}");

    let _worker = site.deploy("usual");
    let error = site.agent.run("Scan it twice.", OWNER).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Store);
    assert_eq!(site.outputs()[1], "output_too_large");
    let kept: Vec<_> = error
        .conversation()
        .unwrap()
        .items()
        .map(|it| json!(it))
        .collect();
    assert_eq!(kept, site.model.requests()[2].input());
    assert!(kept.iter().any(|it| {
        it["output"][1]["image_url"]
            .as_str()
            .is_some_and(|url| url.len() > 1_600_000)
    }));
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn live_a_codec_hides_the_conversation() {
    let mut site = Site::new([look_up(), refund(), Step::error(400, "invalid_prompt")]).await;
    site.scramble().await;
    let _worker = site.deploy("scrambled");
    let pause = site.pause().await;
    let refusal = site
        .agent
        .resume(pause.id(), approval(&pause), "other")
        .await;
    assert_eq!(refusal.unwrap_err().kind(), ErrorKind::WrongOwner);
    let error = site.approve(&pause).await.unwrap_err();
    assert_eq!(error.code(), Some("invalid_prompt"));
    let text = text_of(&site.histories(error.conversation().unwrap().id()).await);
    assert!(text.contains("toolkit.call"));
    for hidden in ["INV-1", OWNER, &error.to_string()] {
        assert!(!text.contains(hidden), "{hidden} is in the history");
    }
}

/// The history starts from a pause, takes an approval, refunds, looks up and answers.
async fn assert_replays_only_with_its_tools(history: &[u8]) {
    let replay = async |release| {
        let agent = worker::agent(release, "http://127.0.0.1:1/v1");
        let replayer = toolkit_temporal::replayer(&agent).unwrap();
        replayer
            .replay_workflow(WorkflowHistory::from_json(history).unwrap())
            .await
    };
    replay("usual").await.unwrap();
    let error = replay("no look_up").await.unwrap_err();
    assert!(format!("{error:?}").contains("Nondeterminism"), "{error:?}");
}

/// With `TOOLKIT_SAVE_HISTORY` set to a path, this writes a fixture for the test below.
#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn live_the_replayer_tells_which_releases_can_take_a_run_over() {
    let site = Site::new([refund(), look_up(), done()]).await;
    let _worker = site.deploy("usual");
    let conversation = finished(site.approve(&site.pause().await).await);
    let workflow = site.workflow(conversation.id());
    let history = workflow.fetch_history(WorkflowFetchHistoryOptions::default());
    let history = history.to_json().await.unwrap();
    assert_replays_only_with_its_tools(&history).await;
    if let Ok(path) = std::env::var("TOOLKIT_SAVE_HISTORY") {
        std::fs::write(path, history).unwrap();
    }
}

/// If this fails, so would the runs that are in flight when toolkit is upgraded.
#[tokio::test]
async fn a_history_of_format_1_replays() {
    assert_replays_only_with_its_tools(include_bytes!("history-v1.json")).await;
}
