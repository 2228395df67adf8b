//! Workers that are killed, and workers that come back with other tools.

use serde_json::json;
use temporalio_common::protos::temporal::api::enums::v1::WorkflowTaskFailedCause;
use temporalio_common::protos::temporal::api::history::v1::history_event::Attributes;
use toolkit_test::Step;

use crate::site::{OWNER, Site, done, finished, look_up, paused, refund, until};

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn live_a_run_survives_kills_in_a_request_a_read_and_a_write() {
    let flag = Step::call("flag", json!({}));
    let site = Site::new([Step::hang(), look_up(), flag, done()]).await;
    site.stall("look_up");
    site.stall("flag");
    let worker = site.deploy("usual");
    let id = site.agent.start("Flag it.", OWNER).await.unwrap();
    until(async || site.model.requests().len() == 1).await;
    drop(worker);

    for (tool, lines) in [("look_up", 1), ("flag", 3)] {
        let worker = site.deploy("usual");
        site.until_ledger_has(lines).await;
        drop(worker);
        site.release(tool);
    }

    let _worker = site.deploy("usual");
    finished(site.agent.outcome(&id, OWNER).await);
    let ledger = site.ledger();
    assert_eq!(ledger[..2], ["look_up INV-1"; 2]);
    assert!(ledger[2].starts_with("flag "));
    assert_eq!(ledger[2..], [ledger[2].as_str(); 2], "one idempotency key");
    assert_eq!(site.outputs(), ["INV-1 is paid", "success"]);
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn live_a_kill_in_a_destructive_call_gives_outcome_unknown_and_no_rerun() {
    let site = Site::new([refund(), refund()]).await;
    site.stall("refund");
    let worker = site.deploy("rule");
    let id = site.agent.start("Refund it.", OWNER).await.unwrap();
    site.until_ledger_has(1).await;
    drop(worker);
    site.release("refund");

    let _worker = site.deploy("rule");
    let pause = paused(site.agent.outcome(&id, OWNER).await);
    assert_eq!(site.outputs(), ["outcome_unknown"]);
    assert!(
        pause.pending()[0].needs_person(),
        "the rule no longer counts"
    );
    assert_eq!(site.ledger(), ["refund INV-1"]);
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn live_a_pause_is_approved_after_every_worker_has_restarted() {
    let site = Site::new([look_up(), refund(), done()]).await;
    let workers = [site.deploy("usual"), site.deploy("usual")];
    let pause = site.pause().await;
    site.agent.pending(pause.id(), OWNER).await.unwrap();
    drop(workers);

    let unattended = paused(site.agent.outcome(pause.conversation().id(), OWNER).await);
    assert_eq!(unattended.id(), pause.id());

    let _workers = [site.deploy("usual"), site.deploy("usual")];
    let pending = site.agent.pending(pause.id(), OWNER).await.unwrap();
    assert_eq!(pending[0].summary(), "Refund INV-1");
    finished(site.approve(&pause).await);
    assert_eq!(site.ledger(), ["look_up INV-1", "refund INV-1"]);
    assert_eq!(site.outputs(), ["INV-1 is paid", "refunded"]);
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn live_a_pause_outlives_a_tool_that_its_run_has_used() {
    let site = Site::new([look_up(), refund(), done()]).await;
    let worker = site.deploy("usual");
    let pause = site.pause().await;
    site.agent.pending(pause.id(), OWNER).await.unwrap();
    drop(worker);

    let _worker = site.deploy("no look_up");
    finished(site.approve(&pause).await);
    assert_eq!(site.outputs(), ["INV-1 is paid", "refunded"]);
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn live_a_changed_schema_voids_the_pending_call() {
    let site = Site::new([look_up(), refund(), done()]).await;
    let worker = site.deploy("usual");
    let pause = site.pause().await;
    site.agent.pending(pause.id(), OWNER).await.unwrap();
    drop(worker);

    let _worker = site.deploy("changed refund, no look_up");
    assert!(
        site.agent
            .pending(pause.id(), OWNER)
            .await
            .unwrap()
            .is_empty()
    );
    finished(site.approve(&pause).await);
    assert_eq!(site.outputs(), ["INV-1 is paid", "not_run"]);
    assert_eq!(site.ledger(), ["look_up INV-1"]);
}

#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn live_a_run_in_flight_waits_for_a_worker_that_has_its_tools() {
    let site = Site::new([look_up(), refund(), done()]).await;
    site.stall("refund");
    let worker = site.deploy("rule");
    let id = site.agent.start("Refund it.", OWNER).await.unwrap();
    site.until_ledger_has(2).await;
    drop(worker);
    site.release("refund");

    let worker = site.deploy("no look_up");
    until(async || {
        site.histories(&id).await[0].iter().any(|event| {
            matches!(&event.attributes, Some(Attributes::WorkflowTaskFailedEventAttributes(it))
                if it.cause() == WorkflowTaskFailedCause::NonDeterministicError)
        })
    })
    .await;
    drop(worker);

    let _worker = site.deploy("rule");
    finished(site.agent.outcome(&id, OWNER).await);
    assert_eq!(site.outputs(), ["INV-1 is paid", "outcome_unknown"]);
    assert_eq!(site.ledger(), ["look_up INV-1", "refund INV-1"]);
}
