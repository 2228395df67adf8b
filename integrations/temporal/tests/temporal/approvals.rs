use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};
use temporalio_client::{UntypedQuery, WorkflowQueryOptions};
use temporalio_common::data_converters::RawValue;
use temporalio_common::protos::temporal::api::enums::v1::EventType;
use toolkit_runtime::{Decisions, ErrorKind, Input};
use toolkit_test::Step;

use crate::site::{OWNER, Site, approval, done, finished, paused, refund, until};

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn live_a_refused_update_changes_nothing_and_leaves_no_trace() {
    let site = Site::new([refund(), done()]).await;
    let _worker = site.deploy("usual");
    let pause = site.pause().await;
    let (id, conversation) = (pause.id(), pause.conversation().id());
    let wordy = Decisions::new().deny(pause.pending()[0].id(), "no".repeat(40_000));
    let guessed = format!("{conversation}_1_{}", "0".repeat(32));
    let refusals = [
        (id, approval(&pause), "acme/user-18", ErrorKind::WrongOwner),
        (&guessed, approval(&pause), OWNER, ErrorKind::UnknownPause),
        ("nonsense", approval(&pause), OWNER, ErrorKind::UnknownPause),
        (
            id,
            approval(&pause).approve("call_1"),
            OWNER,
            ErrorKind::InvalidDecision,
        ),
        (id, wordy, OWNER, ErrorKind::InvalidDecision),
    ];
    for (id, decisions, owner, kind) in refusals {
        let error = site.agent.resume(id, decisions, owner).await.unwrap_err();
        assert_eq!(error.kind(), kind, "{error:?}");
    }
    let (agent, other) = (&site.agent, "acme/user-18");
    let next_turn = Input::new("Mine now.").after(pause.conversation().clone());
    let errors = [
        agent.pending(id, other).await.unwrap_err(),
        agent.abandon(id, other).await.unwrap_err(),
        agent.outcome(conversation, other).await.unwrap_err(),
        agent.cancel(conversation, other).await.unwrap_err(),
        agent.run(next_turn, other).await.unwrap_err(),
    ];
    assert_eq!(errors.map(|it| it.kind()), [ErrorKind::WrongOwner; 5]);
    let history = &site.histories(conversation).await[0];
    assert!(
        history
            .iter()
            .all(|it| it.event_type() != EventType::WorkflowExecutionUpdateAccepted)
    );
    assert!(site.ledger().is_empty());

    let (workflow, query) = (site.workflow(conversation), UntypedQuery::new("pause"));
    let card = workflow
        .query(
            query,
            RawValue::new(Vec::new()),
            WorkflowQueryOptions::default(),
        )
        .await;
    let card: Value = serde_json::from_slice(&card.unwrap().payloads[0].data).unwrap();
    assert_eq!(card, json!(pause));

    finished(
        agent
            .resume(id, approval(&pause).by("manager-3"), OWNER)
            .await,
    );
    let decided = r#"decided Person(Some("manager-3"))"#;
    assert_eq!(
        site.lines("audit"),
        [
            "proposed refund",
            decided,
            "started refund",
            "finished refunded"
        ]
    );
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn live_racing_and_repeated_approvals_run_the_call_once() {
    let site = Site::new([refund(), done()]).await;
    let _workers = [site.deploy("usual"), site.deploy("usual")];
    let pause = site.pause().await;
    for outcome in join_all((0..8).map(|_| site.approve(&pause))).await {
        finished(outcome);
    }
    finished(site.approve(&pause).await);
    let denial = Decisions::new().deny(pause.pending()[0].id(), "On second thought.");
    let error = site
        .agent
        .resume(pause.id(), denial, OWNER)
        .await
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidDecision);
    assert_eq!(site.ledger(), ["refund INV-1"]);
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn live_decisions_may_come_one_at_a_time() {
    let calls = ["INV-1", "INV-2", "INV-3"].map(|it| ("refund", json!({"invoice": it})));
    let site = Site::new([Step::calls(calls), done()]).await;
    let _worker = site.deploy("usual");
    let pause = site.pause().await;
    let resume = |decisions| site.agent.resume(pause.id(), decisions, OWNER);
    let id = |index: usize| pause.pending()[index].id();

    assert_eq!(
        paused(resume(Decisions::new().approve(id(2))).await)
            .pending()
            .len(),
        2
    );
    assert!(site.ledger().is_empty());
    assert_eq!(
        paused(resume(Decisions::new().approve(id(0))).await)
            .pending()
            .len(),
        1
    );
    finished(resume(Decisions::new().deny(id(1), "Too much.")).await);
    assert_eq!(site.ledger(), ["refund INV-1", "refund INV-3"]);
    assert_eq!(site.outputs(), ["refunded", "denied", "refunded"]);
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn live_typing_on_closes_the_pause() {
    let site = Site::new([refund(), done()]).await;
    let _worker = site.deploy("usual");
    let pause = site.pause().await;
    let next = Input::new("Never mind.").after(pause.conversation().clone());
    finished(site.agent.run(next, OWNER).await);
    assert_eq!(site.outputs(), ["not_run"]);
    assert_eq!(
        site.approve(&pause).await.unwrap_err().kind(),
        ErrorKind::UnknownPause
    );
    assert!(site.ledger().is_empty());
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn live_a_turn_on_an_outdated_copy_starts_from_what_happened() {
    let site = Site::new([refund(), done(), done()]).await;
    let _worker = site.deploy("usual");
    let pause = site.pause().await;
    finished(site.approve(&pause).await);
    let next = Input::new("Well?").after(pause.conversation().clone());
    finished(site.agent.run(next, OWNER).await);
    assert_eq!(site.outputs(), ["refunded"]);
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn live_an_abandoned_pause_cannot_be_approved() {
    let site = Site::new([refund()]).await;
    let _worker = site.deploy("usual");
    let pause = site.pause().await;
    let conversation = site.agent.abandon(pause.id(), OWNER).await.unwrap();
    assert!(
        conversation
            .items()
            .last()
            .unwrap()
            .get()
            .contains("not_run")
    );
    assert_eq!(
        site.approve(&pause).await.unwrap_err().kind(),
        ErrorKind::PauseClosed
    );
    assert!(site.ledger().is_empty());
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn live_a_pause_expires() {
    let site = Site::new([refund()]).await;
    let _worker = site.deploy("short pauses");
    let pause = site.pause().await;
    until(async || {
        site.agent
            .outcome(pause.conversation().id(), OWNER)
            .await
            .is_err()
    })
    .await;
    assert_eq!(
        site.approve(&pause).await.unwrap_err().kind(),
        ErrorKind::PauseClosed
    );
    assert!(site.ledger().is_empty());
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn live_a_pause_expires_while_no_worker_is_up() {
    let site = Site::new([refund()]).await;
    let worker = site.deploy("usual");
    let pause = site.pause().await;
    site.agent.pending(pause.id(), OWNER).await.unwrap();
    drop(worker);
    tokio::time::sleep(Duration::from_secs(4)).await;

    // The first worker's timer is days away, so only the update's own check can refuse it.
    let _worker = site.deploy("short pauses");
    assert_eq!(
        site.approve(&pause).await.unwrap_err().kind(),
        ErrorKind::PauseClosed
    );
    assert!(site.ledger().is_empty());
}
