//! The memory store, and the conformance suite's power to find a faulty store.

use std::time::{Duration, SystemTime};

use toolkit_runtime::store::{MemoryStore, Record, Store, StoreError};
use toolkit_test::check_store;

#[tokio::test(flavor = "multi_thread")]
async fn the_memory_store_conforms() {
    check_store(MemoryStore::new()).await.unwrap();
}

fn record(bytes: usize, is_live: bool) -> Record {
    let expires_at = SystemTime::now() + Duration::from_mins(1);
    Record {
        revision: 1,
        data: "x".repeat(bytes).into(),
        expires_at,
        is_live,
    }
}

#[tokio::test]
async fn the_memory_store_bounds_bytes_without_losing_a_live_run() {
    let store = MemoryStore::with_capacity(100, 100);
    let has = async |key| store.load(key).await.unwrap().is_some();
    for (key, is_live) in [("live", true), ("older", false), ("newer", false)] {
        assert!(store.create(key, record(30, is_live)).await.unwrap());
    }
    assert!(matches!(
        store.create("huge", record(101, true)).await,
        Err(StoreError::Full)
    ));
    assert!(store.create("next", record(40, true)).await.unwrap());
    assert!(has("live").await && !has("older").await && has("newer").await);

    assert!(matches!(
        store.swap("newer", 1, record(31, true)).await,
        Err(StoreError::Full)
    ));
    assert!(has("newer").await);
    assert!(store.swap("live", 1, record(500, true)).await.unwrap());
    assert!(has("next").await);
}

#[derive(Clone, Copy)]
enum Flaw {
    ChecksThenWrites,
    NeverExpires,
    RewritesJson,
}

struct Flawed(MemoryStore, Flaw);

impl Flawed {
    fn mangle(&self, mut record: Record) -> Record {
        match self.1 {
            Flaw::NeverExpires
                if record.expires_at < SystemTime::now() + Duration::from_secs(1) =>
            {
                record.expires_at += Duration::from_hours(1);
            }
            Flaw::RewritesJson => record.data = record.data.replace(": ", ":").into(),
            _ => {}
        }
        record
    }
}

impl Store for Flawed {
    async fn create(&self, key: &str, record: Record) -> Result<bool, StoreError> {
        self.0.create(key, self.mangle(record)).await
    }

    async fn load(&self, key: &str) -> Result<Option<Record>, StoreError> {
        self.0.load(key).await
    }

    async fn swap(&self, key: &str, mut expected: i64, record: Record) -> Result<bool, StoreError> {
        let revision = async || Ok(self.load(key).await?.map(|record| record.revision));
        if matches!(self.1, Flaw::ChecksThenWrites) && revision().await? == Some(expected) {
            tokio::task::yield_now().await;
            expected = revision().await?.unwrap();
        }
        self.0.swap(key, expected, self.mangle(record)).await
    }
}

#[tokio::test]
async fn the_suite_names_the_rule_that_a_store_breaks() {
    for (flaw, rule) in [
        (Flaw::ChecksThenWrites, "exactly one succeeds"),
        (Flaw::NeverExpires, "expired"),
        (Flaw::RewritesJson, "as it went in"),
    ] {
        let violation = check_store(Flawed(MemoryStore::new(), flaw))
            .await
            .unwrap_err();
        assert!(violation.to_string().contains(rule), "{violation}");
    }
}
