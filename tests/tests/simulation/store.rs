//! A memory store behind a bad network, with leases that go by the paused clock.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::{Instant, sleep};
use toolkit_runtime::store::{MemoryStore, Record, Store, StoreError};

use crate::fault::Fault;
use crate::world::{LEASE, SECRET, World};

/// Longer than the runtime waits for an operation.
pub(crate) const LATE: Duration = Duration::from_secs(11);
const OUTAGE: Duration = Duration::from_millis(600);

/// The store of one episode, which has one conversation and so one record.
#[derive(Clone)]
pub(crate) struct Unreliable {
    world: World,
    pub(crate) inner: MemoryStore,
    times: Arc<Mutex<Times>>,
}

struct Times {
    changed: Instant,
    down_until: Instant,
}

impl Unreliable {
    pub(crate) fn new(world: World) -> Self {
        let now = Instant::now();
        let (changed, down_until) = (now, now);
        Self {
            world,
            inner: MemoryStore::new(),
            times: Arc::new(Mutex::new(Times {
                changed,
                down_until,
            })),
        }
    }

    async fn reach(&self) -> Result<(), StoreError> {
        self.lag().await;
        let mut times = self.times.lock().unwrap();
        if self.world.strikes(Fault::StoreOutage) {
            times.down_until = Instant::now() + OUTAGE;
        }
        if Instant::now() < times.down_until || self.world.strikes(Fault::StoreError) {
            return Err(StoreError::backend(SECRET));
        }
        Ok(())
    }

    async fn lag(&self) {
        if self.world.strikes(Fault::SlowStore) {
            let ninths = self.world.state().pick([1, 1, 3, 12]);
            sleep(LEASE * ninths / 9).await;
        }
        tokio::task::yield_now().await;
    }

    async fn change(
        &self,
        key: &str,
        expected: Option<i64>,
        record: Record,
    ) -> Result<bool, StoreError> {
        self.reach().await?;
        if expected.is_none() && self.world.strikes(Fault::StoreFull) {
            return Err(StoreError::Full);
        }
        let applying = self.clone().apply(key.to_owned(), expected, record);
        if self.world.strikes(Fault::LateChange) {
            tokio::spawn(async { (sleep(LATE).await, applying.await) });
            return std::future::pending().await;
        }
        let changed = applying.await;
        self.lag().await;
        if self.world.strikes(Fault::LostReply) {
            return Err(StoreError::backend(SECRET));
        }
        changed
    }

    async fn apply(
        self,
        key: String,
        expected: Option<i64>,
        record: Record,
    ) -> Result<bool, StoreError> {
        let changed = match expected {
            Some(expected) => self.inner.swap(&key, expected, record).await?,
            None => self.inner.create(&key, record).await?,
        };
        if changed {
            self.times.lock().unwrap().changed = Instant::now();
        }
        Ok(changed)
    }

    /// The runtime dates a lease by the system's clock, which the simulation does not follow.
    fn with_simulated_lease(&self, mut record: Record) -> Record {
        const FIELD: &str = r#""leased_until":"#;
        let (before, rest) = record.data.split_once(FIELD).unwrap();
        let (until, after) = rest.split_once(',').unwrap();
        if until != "null" {
            let age = self.times.lock().unwrap().changed.elapsed();
            let mut state = self.world.state();
            let has_lapsed = age >= LEASE || state.strikes(Fault::WrongClock);
            if has_lapsed {
                let is_writing = after.contains(r#"{"writing":"#);
                state
                    .sees(["lapsed lease", "lapsed lease during a write"][usize::from(is_writing)]);
            }
            let until = if has_lapsed { 0 } else { u64::MAX };
            record.data = format!("{before}{FIELD}{until},{after}").into();
        }
        record
    }
}

impl Store for Unreliable {
    async fn create(&self, key: &str, record: Record) -> Result<bool, StoreError> {
        self.change(key, None, record).await
    }

    async fn load(&self, key: &str) -> Result<Option<Record>, StoreError> {
        self.reach().await?;
        let record = self.inner.load(key).await?;
        let record = record.map(|record| self.with_simulated_lease(record));
        self.lag().await;
        Ok(record)
    }

    async fn swap(&self, key: &str, expected: i64, record: Record) -> Result<bool, StoreError> {
        self.change(key, Some(expected), record).await
    }
}
