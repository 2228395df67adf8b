//! Two requests that have both read a pause before either changes it.

use toolkit_runtime::store::{MemoryStore, Record, Store, StoreError};
use toolkit_runtime::{AgentBuilder, Decisions, ErrorKind};

use crate::depot::*;

/// Lets `join!` poll the other request between a load and what follows from it.
struct Yielding(MemoryStore);

impl Store for Yielding {
    async fn create(&self, key: &str, record: Record) -> Result<bool, StoreError> {
        self.0.create(key, record).await
    }

    async fn load(&self, key: &str) -> Result<Option<Record>, StoreError> {
        let record = self.0.load(key).await;
        tokio::task::yield_now().await;
        record
    }

    async fn swap(&self, key: &str, expected: i64, record: Record) -> Result<bool, StoreError> {
        self.0.swap(key, expected, record).await
    }
}

fn racing(agent: AgentBuilder) -> AgentBuilder {
    agent.store(Yielding(MemoryStore::new()))
}

#[tokio::test]
async fn decisions_on_different_calls_both_count() {
    let script = [turn([("drop", 1), ("drop", 2), ("drop", 3)])];
    let (_server, agent, depot) = stage_with(script, racing).await;
    let ctx = depot.ctx();
    let pause = paused(agent.run("Go.", &ctx).await);
    let approve = |index: usize| {
        let decisions = Decisions::new().approve(pause.pending()[index].id());
        agent.resume(pause.id(), decisions, &ctx)
    };
    let (first, second) = tokio::join!(biased; approve(1), approve(2));
    assert_eq!([first, second].map(|it| paused(it).pending().len()), [2, 1]);
}

#[tokio::test]
async fn an_abandonment_that_comes_second_does_not_say_that_nothing_ran() {
    let (_server, agent, depot) = stage_with([turn([("drop", SLOW)]), done()], racing).await;
    let ctx = depot.ctx();
    let pause = paused(agent.run("Go.", &ctx).await);
    let abandon = async {
        let abandoned = agent.abandon(pause.id(), &ctx).await;
        depot.release();
        abandoned
    };
    let resume = agent.resume(pause.id(), approve_all(&pause), &ctx);
    let (resumed, abandoned) = tokio::join!(biased; resume, abandon);
    finished(resumed);
    assert_eq!(abandoned.unwrap_err().kind(), ErrorKind::Busy);
}
