//! Keeps toolkit's paused runs in your own database, so that they outlast the process.
//!
//! Turn on the feature `sqlite` for one machine, or `postgres` for replicas, and give
//! [`AgentBuilder::store`](toolkit_runtime::AgentBuilder::store) a `SqlStore` over your
//! [`sqlx`] pool.

#![cfg(any(feature = "postgres", feature = "sqlite"))]

mod database;
mod error;
mod migrate;
mod runs;
mod store;

pub use self::error::Error;
pub use self::store::SqlStore;
