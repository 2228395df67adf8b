//! Pauses that end without a decision: ignored, abandoned, replaced, expired or never stored.

use std::time::{Duration, SystemTime};

use toolkit_runtime::store::{MemoryStore, Store as _};
use toolkit_runtime::{ErrorKind, Input};
use toolkit_test::Step;

use crate::depot::*;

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
    let listed = agent.pending(abandoned.id(), &ctx).await;
    assert_eq!(listed.unwrap_err().kind(), ErrorKind::PauseClosed);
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

#[tokio::test]
async fn a_failed_run_that_no_one_can_resume_takes_no_room_from_a_pause() {
    let script = [
        turn([("label", 1)]),
        Step::error(500, "server_error"),
        turn([("drop", 2)]),
    ];
    let store = MemoryStore::with_capacity(1, 1 << 20);
    let (_server, agent, depot) = stage_with(script, |it| it.store(store)).await;
    agent.run("A.", &depot.ctx()).await.unwrap_err();
    paused(agent.run("B.", &depot.ctx()).await);
}

#[tokio::test]
async fn a_pause_is_kept_for_a_week_or_as_long_as_asked() {
    let days = |count: u64| Duration::from_hours(24 * count);
    for asked in [None, Some(days(3650))] {
        let store = MemoryStore::new();
        let (_server, agent, depot) = stage_with([turn([("drop", 1)])], |it| match asked {
            Some(time) => it.store(store.clone()).keep_pauses_for(time),
            None => it.store(store.clone()),
        })
        .await;
        let before = SystemTime::now();
        let pause = paused(agent.run("Go.", &depot.ctx()).await);
        let record = store
            .load(pause.conversation().id())
            .await
            .unwrap()
            .unwrap();
        let saved_at = record.expires_at - asked.unwrap_or(days(7));
        assert!((before..=SystemTime::now()).contains(&saved_at));
    }
}
