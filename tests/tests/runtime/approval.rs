//! Pauses, decisions and the promise of at most once.

use serde_json::json;
use toolkit_core::Context;
use toolkit_runtime::{Decisions, ErrorKind, Input, Outcome, StopReason};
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
    assert!(!two.needs_person());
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
            approve_all(&pause),
            &Context::new().owner("acme/ada"),
            ErrorKind::Context,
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
