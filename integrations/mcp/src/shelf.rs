//! What the server remembers between requests.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio_util::task::AbortOnDropHandle;
use toolkit_core::Context;

/// Beyond either limit an owner's oldest entries go, so nobody can crowd out anyone else.
const MAX_ENTRIES: usize = 256;
const MAX_BYTES: usize = 64 << 20;

/// Values that expire, each of which only its owner can reach.
pub(crate) struct Shelf<T> {
    owners: Arc<Owners<T>>,
    lifetime: Duration,
}

struct Owners<T>(Mutex<HashMap<String, VecDeque<Entry<T>>>>);

struct Entry<T> {
    key: Arc<str>,
    value: T,
    bytes: usize,
    _expiry: AbortOnDropHandle<()>,
}

impl<T: Clone + Send + 'static> Shelf<T> {
    pub(crate) fn new(lifetime: Duration) -> Self {
        let owners = Arc::new(Owners(Mutex::default()));
        Self { owners, lifetime }
    }

    /// Keeps `value`, which holds about `bytes`, unless the key is taken. Returns what was there.
    pub(crate) fn keep(&self, ctx: &Context, key: &str, value: T, bytes: usize) -> Option<T> {
        let mut owners = self.owners.lock();
        let entries = owners.entry(owner(ctx).to_owned()).or_default();
        if let Some(entry) = entries.iter().find(|entry| *entry.key == *key) {
            return Some(entry.value.clone());
        }
        let key = Arc::<str>::from(key);
        entries.push_back(Entry {
            _expiry: self.expire(owner(ctx).to_owned(), Arc::clone(&key)),
            bytes: bytes + key.len(),
            key,
            value,
        });
        while entries.len() > MAX_ENTRIES
            || entries.iter().map(|entry| entry.bytes).sum::<usize>() > MAX_BYTES
        {
            entries.pop_front();
        }
        None
    }

    pub(crate) fn has(&self, ctx: &Context, key: &str) -> bool {
        let owners = self.owners.lock();
        let mut entries = owners.get(owner(ctx)).into_iter().flatten();
        entries.any(|entry| *entry.key == *key)
    }

    pub(crate) fn take(&self, ctx: &Context, key: &str) -> Option<T> {
        self.owners.take(owner(ctx), key)
    }

    fn expire(&self, owner: String, key: Arc<str>) -> AbortOnDropHandle<()> {
        let (owners, expired) = (
            Arc::downgrade(&self.owners),
            tokio::time::sleep(self.lifetime),
        );
        AbortOnDropHandle::new(tokio::spawn(async move {
            expired.await;
            if let Some(owners) = owners.upgrade() {
                owners.take(&owner, &key);
            }
        }))
    }
}

impl<T> Owners<T> {
    fn take(&self, owner: &str, key: &str) -> Option<T> {
        let mut owners = self.lock();
        let entries = owners.get_mut(owner)?;
        let entry = entries.remove(entries.iter().position(|entry| *entry.key == *key)?)?;
        if entries.is_empty() {
            owners.remove(owner);
        }
        Some(entry.value)
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, VecDeque<Entry<T>>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Only a server with a single client may go without an owner.
fn owner(ctx: &Context) -> &str {
    ctx.owner_id().unwrap_or_default()
}
