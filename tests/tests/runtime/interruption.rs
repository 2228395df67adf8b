//! Dropped futures, cancellation, dead processes and failing stores.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::mpsc::unbounded_channel;
use toolkit_runtime::store::{MemoryStore, Record, Store, StoreError};
use toolkit_runtime::{
    Activity, Conversation, Decisions, ErrorKind, Event, Input, Running, StopReason, Verdict,
};
use toolkit_test::Step;

use crate::depot::*;

/// Polls `run` until the depot sees `entry`, and then drops it.
async fn drop_at(run: Running, depot: &Depot, entry: &'static str) {
    tokio::select! {
        outcome = run => panic!("the run ended as {outcome:?}"),
        () = depot.sees(entry) => {}
    }
}

#[tokio::test]
async fn a_write_outlives_a_dropped_run_and_the_next_turn_knows_of_it() {
    let (server, agent, depot) =
        stage([turn([("get", 1), ("label", 70), ("label", 3)]), done()]).await;
    let conversation = Conversation::new();
    drop_at(
        agent.run(Input::new("Go.").after(conversation.clone()), &depot.ctx()),
        &depot,
        "label 70",
    )
    .await;
    depot.release();
    finished(
        agent
            .run(Input::new("Well?").after(conversation), &depot.ctx())
            .await,
    );
    assert_eq!(results(&server), ["get 1 ok", "label 70 ok", "not_run"]);
    assert!(!depot.was_cancelled());
}

#[tokio::test]
async fn recover_updates_a_copy_saved_before_the_run() {
    let (_server, agent, depot) = stage([turn([("label", 1)]), done()]).await;
    let saved = serde_json::to_string(&Conversation::new()).unwrap();
    finished(
        agent
            .run(
                Input::new("Go.").after(serde_json::from_str(&saved).unwrap()),
                &depot.ctx(),
            )
            .await,
    );
    let mut conversation = serde_json::from_str(&saved).unwrap();
    agent
        .recover(&mut conversation, &depot.ctx())
        .await
        .unwrap();
    assert_eq!(results_in(&items(&conversation)), ["label 1 ok"]);
}

#[tokio::test]
async fn a_dropped_resume_records_its_write_and_can_be_resumed_again() {
    let (server, agent, depot) = stage([turn([("drop", 70), ("drop", 2)]), done()]).await;
    let ctx = depot.ctx();
    let pause = paused(agent.run("Go.", &ctx).await);
    drop_at(
        agent.resume(pause.id(), approve_all(&pause), &ctx),
        &depot,
        "drop 70",
    )
    .await;
    let again = async || agent.resume(pause.id(), Decisions::new(), &ctx).await;
    assert_eq!(again().await.unwrap_err().kind(), ErrorKind::Busy);
    depot.release();
    while again()
        .await
        .is_err_and(|error| error.kind() == ErrorKind::Busy)
    {
        tokio::task::yield_now().await;
    }
    assert_eq!(results(&server), ["drop 70 ok", "drop 2 ok"]);
    assert_eq!(depot.log(), ["drop 70", "drop 70 done", "drop 2"]);
}

#[tokio::test]
async fn a_cancelled_run_answers_every_call() {
    let script = [
        turn([("get", 1), ("get", 70), ("label", 3)]),
        turn([("drop", 1), ("drop", 71), ("drop", 3)]),
        done(),
    ];
    let (server, agent, depot) = stage_with(script, |it| {
        it.approver(|_, _| async { Verdict::approve() })
    })
    .await;
    let after = |entry| {
        let seen = depot.sees(entry);
        async {
            (
                seen.await,
                tokio::time::sleep(Duration::from_millis(20)).await,
            )
        }
    };
    let stop = stopped(
        agent
            .run("Go.", &depot.ctx())
            .cancel_on(after("get 70"))
            .await,
    );
    assert_eq!(*stop.reason(), StopReason::Cancelled);
    assert!(depot.was_cancelled());
    let stop = stopped(
        agent
            .run(stop.proceed(), &depot.ctx())
            .cancel_on(after("drop 71"))
            .await,
    );
    finished(
        agent
            .run(
                Input::new("Well?").after(stop.into_conversation()),
                &depot.ctx(),
            )
            .await,
    );
    assert_eq!(
        results(&server),
        [
            "get 1 ok",
            "interrupted",
            "not_run",
            "drop 1 ok",
            "outcome_unknown",
            "not_run"
        ]
    );
}

#[tokio::test]
async fn a_destructive_call_that_times_out_is_unknown_and_its_late_result_is_audited() {
    let (late, mut late_results) = unbounded_channel();
    let (server, agent, depot) = stage_with([turn([("drop", 70)]), done()], |builder| {
        builder
            .call_timeout(Duration::from_millis(200))
            .audit(move |entry| {
                if let Activity::FinishedLate(_, output) = entry.activity {
                    late.send(output.to_string()).unwrap();
                }
            })
    })
    .await;
    let pause = paused(agent.run("Go.", &depot.ctx()).await);
    finished(
        agent
            .resume(pause.id(), approve_all(&pause), &depot.ctx())
            .await,
    );
    assert_eq!(
        (
            &output(&server, 0)["error"],
            &output(&server, 0)["retryable"]
        ),
        (&"outcome_unknown".into(), &false.into())
    );
    depot.release();
    assert_eq!(late_results.recv().await.unwrap(), "drop 70 ok");
}

#[derive(Clone, Copy, Default)]
enum Fault {
    #[default]
    None,
    Refuse,
    /// Makes the change, and then reports an error.
    LoseReply,
}

/// A memory store whose changes can be made to fail.
#[derive(Clone, Default)]
struct Flaky {
    inner: MemoryStore,
    fault: Arc<Mutex<(Fault, usize)>>,
    operations: Arc<AtomicUsize>,
}

impl Flaky {
    fn fail(&self, fault: Fault, times: usize) {
        *self.fault.lock().unwrap() = (fault, times);
    }

    async fn change(
        &self,
        change: impl Future<Output = Result<bool, StoreError>>,
    ) -> Result<bool, StoreError> {
        self.operations.fetch_add(1, SeqCst);
        let (fault, times) = *self.fault.lock().unwrap();
        self.fail(fault, times.saturating_sub(1));
        match if times > 0 { fault } else { Fault::None } {
            Fault::None => change.await,
            Fault::Refuse => Err(StoreError::backend("down")),
            Fault::LoseReply => change.await.and(Err(StoreError::backend("reset"))),
        }
    }
}

impl Store for Flaky {
    async fn create(&self, key: &str, record: Record) -> Result<bool, StoreError> {
        self.change(self.inner.create(key, record)).await
    }

    async fn load(&self, key: &str) -> Result<Option<Record>, StoreError> {
        self.operations.fetch_add(1, SeqCst);
        self.inner.load(key).await
    }

    async fn swap(&self, key: &str, expected: i64, record: Record) -> Result<bool, StoreError> {
        self.change(self.inner.swap(key, expected, record)).await
    }
}

#[tokio::test]
async fn a_conversation_that_only_reads_never_touches_the_store() {
    let store = Flaky::default();
    let (_server, agent, depot) = stage_with([turn([("get", 1)]), done(), done()], |it| {
        it.store(store.clone())
    })
    .await;
    let first = finished(agent.run("Look.", &depot.ctx()).await);
    finished(
        agent
            .run(
                Input::new("Thanks.").after(first.into_conversation()),
                &depot.ctx(),
            )
            .await,
    );
    assert_eq!(store.operations.load(SeqCst), 0);
}

#[tokio::test]
async fn a_write_waits_for_its_start_to_be_saved() {
    let store = Flaky::default();
    let (_server, agent, depot) =
        stage_with([turn([("drop", 1)]), done()], |it| it.store(store.clone())).await;
    let pause = paused(agent.run("Go.", &depot.ctx()).await);
    store.fail(Fault::Refuse, usize::MAX);
    let error = agent
        .resume(pause.id(), approve_all(&pause), &depot.ctx())
        .await
        .unwrap_err();
    assert_eq!((error.kind(), depot.log().len()), (ErrorKind::Store, 0));
    assert!(error.conversation().is_none(), "the pause is as it was");
    store.fail(Fault::LoseReply, 1);
    finished(
        agent
            .resume(pause.id(), approve_all(&pause), &depot.ctx())
            .await,
    );
    assert_eq!(depot.log(), ["drop 1"]);
}

#[tokio::test]
async fn a_lease_is_renewed_while_its_holder_lives_and_taken_over_when_it_lapses() {
    const LEASE: Duration = Duration::from_millis(600);
    let store = Flaky::default();
    let script = [turn([("drop", 70), ("drop", 2)]), done()];
    let (server, stalled, depot) =
        stage_with(script, |it| it.store(store.clone()).lease(LEASE)).await;
    let replica = builder(&server).store(store.inner.clone()).build().unwrap();
    let ctx = depot.ctx();
    let pause = paused(stalled.run("Go.", &ctx).await);
    let first = tokio::spawn(stalled.resume(pause.id(), approve_all(&pause), &ctx));
    let take_over = async || {
        tokio::time::sleep(LEASE + LEASE / 4).await;
        replica.resume(pause.id(), approve_all(&pause), &ctx).await
    };
    assert_eq!(take_over().await.unwrap_err().kind(), ErrorKind::Busy);

    store.fail(Fault::Refuse, usize::MAX);
    finished(take_over().await);
    assert_eq!(results(&server), ["outcome_unknown", "not_run"]);
    store.fail(Fault::None, 0);
    depot.release();
    assert_eq!(first.await.unwrap().unwrap_err().kind(), ErrorKind::Busy);
    assert_eq!(depot.log(), ["drop 70", "drop 70 done"]);
}

#[tokio::test]
async fn a_write_is_not_forgotten_when_the_stream_is_dropped_just_before_its_end() {
    let (server, agent, depot) = stage([turn([("label", 1)]), done(), done()]).await;
    let conversation = Conversation::new();
    let mut events = agent.stream(Input::new("Go.").after(conversation.clone()), &depot.ctx());
    for _response in 0..2 {
        while !matches!(events.next().await, Some(Ok(Event::Usage(_)))) {}
    }
    drop(events);
    let input = Input::new("Well?").after(conversation);
    finished(agent.run(input, &depot.ctx()).await);
    assert_eq!(results(&server), ["label 1 ok"]);
}

#[tokio::test]
async fn a_run_dropped_during_a_read_cancels_it_and_starts_nothing_more() {
    let script = [turn([("label", 1), ("get", 70), ("label", 3)]), done()];
    let (server, agent, depot) = stage(script).await;
    let conversation = Conversation::new();
    let run = agent.run(Input::new("Go.").after(conversation.clone()), &depot.ctx());
    drop_at(run, &depot, "get 70").await;
    let input = Input::new("Well?").after(conversation);
    finished(agent.run(input, &depot.ctx()).await);
    assert_eq!(results(&server), ["label 1 ok", "interrupted", "not_run"]);
    assert!(depot.was_cancelled());
}

#[tokio::test]
async fn a_cancellation_that_was_not_saved_does_not_hide_a_later_execution() {
    let store = Flaky::default();
    let script = [
        turn([("drop", 1), ("get", 70), ("drop", 2)]),
        done(),
        done(),
    ];
    let (server, agent, depot) = stage_with(script, |it| {
        it.store(store.clone()).lease(Duration::from_millis(100))
    })
    .await;
    let ctx = depot.ctx();
    let pause = paused(agent.run("Go.", &ctx).await);
    let (reading, failing) = (depot.sees("get 70"), store.clone());
    let outage = async move {
        reading.await;
        failing.fail(Fault::Refuse, usize::MAX);
    };
    let resume = || agent.resume(pause.id(), approve_all(&pause), &ctx);
    let stop = stopped(resume().cancel_on(outage).await);

    store.fail(Fault::None, 0);
    depot.release();
    tokio::time::sleep(Duration::from_millis(150)).await;
    finished(resume().await);
    finished(agent.run(stop.proceed(), &ctx).await);
    assert_eq!(results(&server), ["drop 1 ok", "get 70 ok", "drop 2 ok"]);
}

#[tokio::test]
async fn a_pause_that_is_saved_on_the_last_try_is_handed_out() {
    let store = Flaky::default();
    let (_server, agent, depot) = stage_with([turn([("drop", 1)]), done()], |builder| {
        let failing = store.clone();
        builder.store(store.clone()).approver(move |_, _| {
            failing.fail(Fault::Refuse, 3);
            async { Verdict::pause() }
        })
    })
    .await;
    let ctx = depot.ctx();
    let pause = paused(agent.run("Go.", &ctx).await);
    finished(agent.resume(pause.id(), approve_all(&pause), &ctx).await);
}

#[tokio::test]
async fn an_answer_is_returned_even_if_the_last_save_fails() {
    let store = Flaky::default();
    let failing = store.clone();
    let answer: Step = done().expect(move |_| failing.fail(Fault::Refuse, usize::MAX));
    let (_server, agent, depot) =
        stage_with([turn([("label", 1)]), answer], |it| it.store(store)).await;
    assert_eq!(
        finished(agent.run("Go.", &depot.ctx()).await).text(),
        "Done."
    );
}
