//! Pauses, decisions and the promise of at most once.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use toolkit_core::{registry, tool};
use toolkit_runtime::store::MemoryStore;
use toolkit_runtime::{
    Activity, Decider, Decisions, ErrorKind, Input, Outcome, StopReason, Verdict,
};
use toolkit_test::Step;

use crate::depot::*;

#[tokio::test]
async fn a_mixed_turn_pauses_once_and_takes_decisions_one_at_a_time() {
    let mixed = turn([
        ("get", 1),
        ("drop", 2),
        ("get", 3),
        ("drop", 4),
        ("label", 5),
        ("drop", 6),
    ]);
    let (server, agent, depot) = stage([mixed, done()]).await;
    let ctx = depot.ctx();
    let pause = paused(agent.run("Go.", &ctx).await);
    let [two, four, six] = pause.pending() else {
        panic!("{pause:?}")
    };
    assert_eq!(depot.log(), ["get 1"]);
    let card = json!({"status": "needs_confirmation", "id": two.id(), "tool": "drop_bin",
        "summary": "Destroy bin 2", "arguments": {"bin": 2}, "needs_person": false});
    assert_eq!(serde_json::to_value(&pause).unwrap()["pending"][0], card);

    let decide = async |decisions| agent.resume(pause.id(), decisions, &ctx).await;
    assert_eq!(
        paused(decide(Decisions::new().approve(six.id())).await)
            .pending()
            .len(),
        2
    );
    assert_eq!(depot.log(), ["get 1"]);
    assert_eq!(
        paused(decide(Decisions::new().approve(two.id())).await).id(),
        pause.id()
    );
    assert_eq!(depot.log(), ["get 1", "drop 2", "get 3"]);
    assert_eq!(
        agent.pending(pause.id(), &ctx).await.unwrap()[0].id(),
        four.id()
    );

    finished(decide(Decisions::new().deny(four.id(), "Too full.")).await);
    assert_eq!(
        results(&server),
        [
            "get 1 ok",
            "drop 2 ok",
            "get 3 ok",
            "denied",
            "not_run",
            "drop 6 ok"
        ]
    );
    assert!(
        output(&server, 3)["message"]
            .as_str()
            .unwrap()
            .contains("Too full.")
    );
    assert_eq!(depot.log(), ["get 1", "drop 2", "get 3", "drop 6"]);
}

#[tokio::test]
async fn no_one_is_asked_about_wrong_arguments_or_what_follows_them() {
    let calls =
        [json!({"bin": 1}), json!({"bin": 999}), json!({"bin": 3})].map(|it| ("drop_bin", it));
    let (server, agent, depot) = stage([Step::calls(calls), done()]).await;
    let pause = paused(agent.run("Go.", &depot.ctx()).await);
    assert_eq!(pause.pending().len(), 1);
    finished(
        agent
            .resume(pause.id(), approve_all(&pause), &depot.ctx())
            .await,
    );
    assert_eq!(
        results(&server),
        ["drop 1 ok", "invalid_arguments", "not_run"]
    );
}

#[tokio::test]
async fn wrong_ids_and_owners_are_refused_with_the_pause_intact() {
    let (_server, agent, depot) = stage([turn([("drop", 1)]), turn([("drop", 2)]), done()]).await;
    let ctx = depot.ctx();
    let (pause, other) = (
        paused(agent.run("A.", &ctx).await),
        paused(agent.run("B.", &ctx).await),
    );
    let id = pause.pending()[0].id();
    let guessed = format!("{}_1_{}", pause.conversation().id(), "0".repeat(32));
    for (pause_id, decisions, ctx, kind) in [
        ("", approve_all(&pause), &ctx, ErrorKind::UnknownPause),
        (&guessed, approve_all(&pause), &ctx, ErrorKind::UnknownPause),
        (
            pause.id(),
            approve_all(&pause),
            &depot.ctx_of("globex/ada"),
            ErrorKind::WrongOwner,
        ),
        (
            pause.id(),
            approve_all(&other).approve(id),
            &ctx,
            ErrorKind::InvalidDecision,
        ),
        (
            pause.id(),
            Decisions::new().approve("call_1"),
            &ctx,
            ErrorKind::InvalidDecision,
        ),
        (
            pause.id(),
            approve_all(&pause).deny(id, "No."),
            &ctx,
            ErrorKind::InvalidDecision,
        ),
    ] {
        let error = agent.resume(pause_id, decisions, ctx).await.unwrap_err();
        assert_eq!((error.kind(), error.conversation().is_none()), (kind, true));
    }
    let stranger = depot.ctx_of("acme/bob");
    assert_eq!(
        agent
            .pending(pause.id(), &stranger)
            .await
            .unwrap_err()
            .kind(),
        ErrorKind::WrongOwner
    );
    assert_eq!(
        agent
            .abandon(pause.id(), &stranger)
            .await
            .unwrap_err()
            .kind(),
        ErrorKind::WrongOwner
    );
    let typed_on = agent
        .run(
            Input::new("Hi.").after(pause.conversation().clone()),
            &stranger,
        )
        .await;
    assert_eq!(typed_on.unwrap_err().kind(), ErrorKind::WrongOwner);
    assert!(depot.log().is_empty());
    finished(agent.resume(pause.id(), approve_all(&pause), &ctx).await);
    assert_eq!(depot.log(), ["drop 1"]);
}

#[tokio::test]
async fn a_repeated_resume_returns_the_current_outcome_and_a_decision_is_final() {
    let (_server, agent, depot) = stage([turn([("drop", 1)]), turn([("drop", 2)]), done()]).await;
    let ctx = depot.ctx();
    let first = paused(agent.run("Go.", &ctx).await);
    let second = paused(agent.resume(first.id(), approve_all(&first), &ctx).await);
    assert_ne!(first.id(), second.id());
    assert_eq!(
        paused(agent.resume(first.id(), approve_all(&first), &ctx).await).id(),
        second.id()
    );
    assert!(agent.pending(first.id(), &ctx).await.unwrap().is_empty());
    for decisions in [
        approve_all(&second),
        Decisions::new().deny(first.pending()[0].id(), "No."),
    ] {
        let error = agent.resume(first.id(), decisions, &ctx).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidDecision);
    }
    for _ in 0..2 {
        assert_eq!(
            finished(agent.resume(second.id(), approve_all(&second), &ctx).await).text(),
            "Done."
        );
    }
    assert_eq!(depot.log(), ["drop 1", "drop 2"]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn a_hundred_concurrent_resumes_run_the_tool_once() {
    let (_server, agent, depot) = stage([turn([("drop", 1)]), done()]).await;
    let pause = paused(agent.run("Go.", &depot.ctx()).await);
    let resumes =
        (0..100).map(|_| tokio::spawn(agent.resume(pause.id(), approve_all(&pause), &depot.ctx())));
    let mut answers = 0;
    for result in futures_util::future::join_all(resumes).await {
        match result.unwrap() {
            Ok(outcome) => answers += usize::from(matches!(outcome, Outcome::Finished(_))),
            Err(error) => assert_eq!(error.kind(), ErrorKind::Busy),
        }
    }
    assert!(answers > 0);
    assert_eq!(depot.log(), ["drop 1"]);
}

#[tokio::test]
async fn a_failed_request_after_the_write_is_resumed_without_a_rerun() {
    let (server, agent, depot) = stage([
        turn([("drop", 1)]),
        Step::error(500, "server_error"),
        done(),
    ])
    .await;
    let pause = paused(agent.run("Go.", &depot.ctx()).await);
    let error = agent
        .resume(pause.id(), approve_all(&pause), &depot.ctx())
        .await
        .unwrap_err();
    assert_eq!(
        results_in(&items(error.conversation().unwrap())),
        ["drop 1 ok"]
    );
    finished(
        agent
            .resume(pause.id(), approve_all(&pause), &depot.ctx())
            .await,
    );
    assert_eq!(server.requests()[1].body(), server.requests()[2].body());
    assert_eq!(depot.log(), ["drop 1"]);
}

#[tokio::test]
async fn steps_count_across_a_pause() {
    let script = [turn([("drop", 1)]), turn([("get", 2)])];
    let (_server, agent, depot) = stage_with(script, |it| it.max_steps(2)).await;
    let pause = paused(agent.run("Go.", &depot.ctx()).await);
    let stop = stopped(
        agent
            .resume(pause.id(), approve_all(&pause), &depot.ctx())
            .await,
    );
    assert_eq!((stop.reason(), stop.steps()), (&StopReason::StepLimit, 2));
}

#[tokio::test]
async fn typing_on_or_abandoning_closes_the_pause_and_keeps_results() {
    let mixed = || turn([("get", 1), ("drop", 2), ("get", 3)]);
    let (server, agent, depot) = stage([mixed(), done(), mixed()]).await;
    let ctx = depot.ctx();
    let ignored = paused(agent.run("Go.", &ctx).await);
    let saved = serde_json::to_string(ignored.conversation()).unwrap();
    finished(
        agent
            .run(
                Input::new("Never mind.").after(serde_json::from_str(&saved).unwrap()),
                &ctx,
            )
            .await,
    );
    assert_eq!(results(&server), ["get 1 ok", "not_run", "not_run"]);

    let abandoned = paused(agent.run("Go.", &ctx).await);
    let conversation = agent.abandon(abandoned.id(), &ctx).await.unwrap();
    assert_eq!(
        results_in(&items(&conversation)),
        ["get 1 ok", "not_run", "not_run"]
    );
    for pause in [ignored, abandoned] {
        let error = agent
            .resume(pause.id(), approve_all(&pause), &ctx)
            .await
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::PauseClosed);
    }
    assert_eq!(depot.log(), ["get 1", "get 1"]);
}

#[tokio::test]
async fn typing_on_after_someone_else_approved_shows_what_ran() {
    let (server, agent, depot) = stage([turn([("drop", 1)]), done(), done()]).await;
    let pause = paused(agent.run("Go.", &depot.ctx()).await);
    finished(
        agent
            .resume(pause.id(), approve_all(&pause).by("manager"), &depot.ctx())
            .await,
    );
    finished(
        agent
            .run(
                Input::new("Well?").after(pause.into_conversation()),
                &depot.ctx(),
            )
            .await,
    );
    assert_eq!(results(&server), ["drop 1 ok"]);
}

#[tokio::test]
async fn a_second_pause_from_an_older_copy_replaces_the_first() {
    let (_server, agent, depot) =
        stage([done(), turn([("drop", 1)]), turn([("drop", 2)]), done()]).await;
    let ctx = depot.ctx();
    let saved =
        serde_json::to_string(finished(agent.run("Hi.", &ctx).await).conversation()).unwrap();
    let next = || Input::new("Drop one.").after(serde_json::from_str(&saved).unwrap());
    let (first, second) = (
        paused(agent.run(next(), &ctx).await),
        paused(agent.run(next(), &ctx).await),
    );
    assert!(
        agent
            .resume(first.id(), approve_all(&first), &ctx)
            .await
            .is_err()
    );
    finished(agent.resume(second.id(), approve_all(&second), &ctx).await);
    assert_eq!(depot.log(), ["drop 2"]);
}

#[tokio::test]
async fn an_expired_pause_is_unknown_and_its_conversation_goes_on() {
    let script = [turn([("drop", 1)]), done()];
    let (server, agent, depot) =
        stage_with(script, |it| it.keep_pauses_for(Duration::from_millis(20))).await;
    let pause = paused(agent.run("Go.", &depot.ctx()).await);
    tokio::time::sleep(Duration::from_millis(40)).await;
    let error = agent
        .resume(pause.id(), approve_all(&pause), &depot.ctx())
        .await
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::UnknownPause);
    finished(
        agent
            .run(
                Input::new("Well?").after(pause.into_conversation()),
                &depot.ctx(),
            )
            .await,
    );
    assert_eq!(
        (results(&server), depot.log().len()),
        (vec!["outcome_unknown".into()], 0)
    );
}

#[tokio::test]
async fn a_full_store_drops_finished_runs_and_refuses_new_pauses() {
    let script = [
        turn([("drop", 1)]),
        turn([("drop", 2)]),
        turn([("get", 3)]),
        done(),
        done(),
        turn([("drop", 4)]),
    ];
    let (_server, agent, depot) = stage_with(script, |it| {
        it.store(MemoryStore::with_capacity(1, 1 << 20))
    })
    .await;
    let ctx = depot.ctx();
    let pause = paused(agent.run("A.", &ctx).await);
    let error = agent.run("B.", &ctx).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Store);
    assert_eq!(
        results_in(&items(error.conversation().unwrap())),
        ["not_run"]
    );
    finished(agent.run("Only read.", &ctx).await);
    finished(agent.resume(pause.id(), approve_all(&pause), &ctx).await);
    paused(agent.run("C.", &ctx).await);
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
    assert_eq!(count(|it| matches!(it, Activity::Started(_))), 4);
    assert_eq!(count(|it| matches!(it, Activity::Finished(..))), 4);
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
