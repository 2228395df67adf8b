//! Where runs that pause or write are kept. A run that only reads never touches the store.
//!
//! The default is a [`MemoryStore`], which suits one process that may forget its pauses when it
//! restarts. For anything else, implement [`Store`] over your database, and run the conformance
//! suite of `toolkit-test` on it.

mod memory;

use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use futures_util::future::BoxFuture;

pub use self::memory::MemoryStore;
use crate::error::BoxError;

/// A map from a conversation's id to its latest run, with compare-and-swap.
///
/// That a destructive call runs at most once rests on two things: each operation is atomic
/// across all processes that share the store, and a change is durable before it is acknowledged.
/// A record past its [`expires_at`](Record::expires_at) counts as absent in every operation.
pub trait Store: Send + Sync + 'static {
    /// Adds a record unless `key` has one. Returns whether it did.
    fn create(
        &self,
        key: &str,
        record: Record,
    ) -> impl Future<Output = Result<bool, StoreError>> + Send;

    /// The record under `key`.
    fn load(&self, key: &str) -> impl Future<Output = Result<Option<Record>, StoreError>> + Send;

    /// Replaces the record under `key` if its revision is `expected`. Returns whether it did.
    fn swap(
        &self,
        key: &str,
        expected: i64,
        record: Record,
    ) -> impl Future<Output = Result<bool, StoreError>> + Send;
}

/// One stored run.
#[derive(Clone, PartialEq, Eq)]
pub struct Record {
    /// Random, and new with each change, so that a record made anew never matches an old one.
    pub revision: i64,
    /// Versioned JSON that holds the conversation, and so whatever users and tools have said.
    pub data: Arc<str>,
    /// When the record stops existing. Milliseconds are precise enough.
    pub expires_at: SystemTime,
    /// Whether the run is paused or under way. Only other records may be dropped early.
    pub is_live: bool,
}

impl fmt::Debug for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Record")
            .field("revision", &self.revision)
            .field("bytes", &self.data.len())
            .field("expires_at", &self.expires_at)
            .field("is_live", &self.is_live)
            .finish()
    }
}

/// Why a [`Store`] could not do as asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// There is no room for another live run.
    #[error("it is full of live runs")]
    Full,
    /// The backend failed, and a change may or may not have been made.
    #[error(transparent)]
    Backend(BoxError),
}

impl StoreError {
    /// Wraps the backend's own error.
    pub fn backend(error: impl Into<BoxError>) -> Self {
        Self::Backend(error.into())
    }
}

impl<S: Store> Store for Arc<S> {
    async fn create(&self, key: &str, record: Record) -> Result<bool, StoreError> {
        S::create(self, key, record).await
    }

    async fn load(&self, key: &str) -> Result<Option<Record>, StoreError> {
        S::load(self, key).await
    }

    async fn swap(&self, key: &str, expected: i64, record: Record) -> Result<bool, StoreError> {
        S::swap(self, key, expected, record).await
    }
}

type Pending<'a, T> = BoxFuture<'a, Result<T, StoreError>>;

/// [`Store`] as a trait object, so that `Agent` has no type parameter for it.
pub(crate) trait DynStore: Send + Sync {
    fn get<'a>(&'a self, key: &'a str) -> Pending<'a, Option<Record>>;

    /// Swaps from the `expected` revision, or creates if there is none.
    fn put<'a>(&'a self, key: &'a str, expected: Option<i64>, record: Record) -> Pending<'a, bool>;
}

impl<S: Store> DynStore for S {
    fn get<'a>(&'a self, key: &'a str) -> Pending<'a, Option<Record>> {
        Box::pin(self.load(key))
    }

    fn put<'a>(&'a self, key: &'a str, expected: Option<i64>, record: Record) -> Pending<'a, bool> {
        match expected {
            Some(expected) => Box::pin(self.swap(key, expected, record)),
            None => Box::pin(self.create(key, record)),
        }
    }
}
