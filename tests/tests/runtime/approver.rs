//! Decisions that the application makes in code.

use std::sync::{Arc, Mutex};

use toolkit_runtime::{Activity, Conversation, Decider, Input, Verdict};

use crate::depot::*;

#[tokio::test]
async fn an_approver_decides_in_code_and_the_audit_says_who_did() {
    let trail = Arc::new(Mutex::new(Vec::new()));
    let script = [
        turn([("drop", 1), ("drop", 2), ("drop", 3), ("drop", 4)]),
        done(),
    ];
    let (server, agent, depot) = stage_with(script, |builder| {
        let trail = Arc::clone(&trail);
        let builder = builder.audit(move |entry| {
            assert_eq!(entry.context.owner_id(), Some("acme/ada"));
            trail.lock().unwrap().push(entry.activity.clone());
        });
        builder.approver(|call, _| async move {
            match call.arguments() {
                r#"{"bin":1}"# => Verdict::approve(),
                r#"{"bin":2}"# => Verdict::deny("Policy."),
                r#"{"bin":3}"# => Verdict::pause(),
                _ => panic!("the approver has a bug"),
            }
        })
    })
    .await;
    let pause = paused(agent.run("Go.", &depot.ctx()).await);
    assert_eq!(pause.pending().len(), 2);
    finished(
        agent
            .resume(pause.id(), approve_all(&pause).by("manager"), &depot.ctx())
            .await,
    );
    assert_eq!(
        results(&server),
        ["drop 1 ok", "denied", "drop 3 ok", "drop 4 ok"]
    );

    let trail = trail.lock().unwrap();
    let deciders = trail.iter().filter_map(|activity| match activity {
        Activity::Decided(_, decision) => Some(decision.decider().clone()),
        _ => None,
    });
    let manager = Decider::Person(Some("manager".into()));
    assert_eq!(
        deciders.collect::<Vec<_>>(),
        [Decider::Rule, Decider::Rule, manager.clone(), manager]
    );
    let count = |is_kind: fn(&&Activity) -> bool| trail.iter().filter(is_kind).count();
    assert_eq!(count(|it| matches!(it, Activity::Proposed(_))), 4);
    assert_eq!(count(|it| matches!(it, Activity::Started(_))), 3);
    assert_eq!(count(|it| matches!(it, Activity::Finished(..))), 3);
    assert_eq!(count(|it| matches!(it, Activity::Refused(..))), 1);
}

#[tokio::test]
async fn after_an_unknown_outcome_only_a_person_can_approve_the_tool() {
    let script = [
        turn([("drop", MISSING)]),
        turn([("drop", BROKEN)]),
        done(),
        turn([("drop", 1)]),
        done(),
    ];
    let (server, agent, depot) = stage_with(script, |it| {
        it.approver(|_, _| async { Verdict::approve() })
    })
    .await;
    let first = finished(agent.run("Go.", &depot.ctx()).await);
    let pause = paused(
        agent
            .run(
                Input::new("Again.").after(first.into_conversation()),
                &depot.ctx(),
            )
            .await,
    );
    assert!(pause.pending()[0].needs_person());
    finished(
        agent
            .resume(pause.id(), approve_all(&pause), &depot.ctx())
            .await,
    );
    assert_eq!(
        results(&server),
        ["not_found", "outcome_unknown", "drop 1 ok"]
    );
}

#[tokio::test]
async fn a_copy_from_before_the_unknown_outcome_needs_a_person_too() {
    let script = [turn([("drop", BROKEN)]), done(), turn([("drop", 1)])];
    let (_server, agent, depot) = stage_with(script, |it| {
        it.approver(|_, _| async { Verdict::approve() })
    })
    .await;
    let saved = serde_json::to_string(&Conversation::new()).unwrap();
    let input = || Input::new("Go.").after(serde_json::from_str(&saved).unwrap());
    finished(agent.run(input(), &depot.ctx()).await);
    paused(agent.run(input(), &depot.ctx()).await);
    assert_eq!(depot.log(), ["drop 50"]);
}
