use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use super::{Record, Store, StoreError};

/// A bounded [`Store`] in this process's memory. Clones share their records.
///
/// When it is full it drops finished runs, soonest to expire first. If all are live it refuses
/// new ones, and never loses a pause.
///
/// ```
/// # use toolkit_runtime::Agent;
/// use toolkit_runtime::store::MemoryStore;
///
/// # include!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/doctest.rs"));
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let (client, registry) = (scripted([]), toolkit_core::registry![count_shelves]?);
/// let store = MemoryStore::with_capacity(1_000, 64 << 20);
/// let agent = Agent::builder(client, "gpt-6-luna", registry).store(store).build()?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct MemoryStore(Arc<Mutex<Records>>);

struct Records {
    by_key: HashMap<String, Record>,
    by_expiry: BTreeSet<(SystemTime, String)>,
    finished: BTreeSet<(SystemTime, String)>,
    bytes: usize,
    max_runs: usize,
    max_bytes: usize,
}

impl MemoryStore {
    /// A store for 10,000 runs and 256 MiB.
    pub fn new() -> Self {
        Self::with_capacity(10_000, 256 << 20)
    }

    /// A store for this many runs and bytes. A run that is already live may grow past `bytes`,
    /// since refusing it would lose the result of a write.
    pub fn with_capacity(runs: usize, bytes: usize) -> Self {
        Self(Arc::new(Mutex::new(Records {
            by_key: HashMap::new(),
            by_expiry: BTreeSet::new(),
            finished: BTreeSet::new(),
            bytes: 0,
            max_runs: runs,
            max_bytes: bytes,
        })))
    }

    fn unexpired(&self) -> MutexGuard<'_, Records> {
        let mut records = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let now = SystemTime::now();
        while let Some((_, key)) = records
            .by_expiry
            .first()
            .filter(|(at, _)| *at <= now)
            .cloned()
        {
            records.remove(&key);
        }
        records
    }

    fn put(&self, key: &str, expected: Option<i64>, record: Record) -> Result<bool, StoreError> {
        let mut records = self.unexpired();
        if records.by_key.get(key).map(|old| old.revision) != expected {
            return Ok(false);
        }
        let old = records.remove(key);
        let is_newcomer = old
            .as_ref()
            .is_none_or(|old| !old.is_live && record.is_live);
        if !records.make_room(record.data.len()) && is_newcomer {
            if let Some(old) = old {
                records.insert(key, old);
            }
            return Err(StoreError::Full);
        }
        records.insert(key, record);
        Ok(true)
    }
}

impl Records {
    fn insert(&mut self, key: &str, record: Record) {
        self.bytes += record.data.len();
        self.by_expiry.insert((record.expires_at, key.to_owned()));
        if !record.is_live {
            self.finished.insert((record.expires_at, key.to_owned()));
        }
        self.by_key.insert(key.to_owned(), record);
    }

    fn remove(&mut self, key: &str) -> Option<Record> {
        let (key, record) = self.by_key.remove_entry(key)?;
        let entry = (record.expires_at, key);
        self.by_expiry.remove(&entry);
        self.finished.remove(&entry);
        self.bytes -= record.data.len();
        Some(record)
    }

    /// Returns whether one more record of this size fits.
    fn make_room(&mut self, bytes: usize) -> bool {
        while self.by_key.len() >= self.max_runs || self.bytes + bytes > self.max_bytes {
            match self.finished.first().cloned() {
                Some((_, key)) if bytes <= self.max_bytes => self.remove(&key),
                _ => return false,
            };
        }
        true
    }
}

impl Store for MemoryStore {
    async fn create(&self, key: &str, record: Record) -> Result<bool, StoreError> {
        self.put(key, None, record)
    }

    async fn load(&self, key: &str) -> Result<Option<Record>, StoreError> {
        Ok(self.unexpired().by_key.get(key).cloned())
    }

    async fn swap(&self, key: &str, expected: i64, record: Record) -> Result<bool, StoreError> {
        self.put(key, Some(expected), record)
    }
}

impl Default for MemoryStore {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let runs = self.unexpired().by_key.len();
        f.debug_struct("MemoryStore")
            .field("runs", &runs)
            .finish_non_exhaustive()
    }
}
