//! All that differs between the databases: locking, durability and error codes.

#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "sqlite")]
mod sqlite;

use std::time::Duration;

use sqlx::query::Query;
use tokio::time::{Instant, sleep};

#[cfg(feature = "postgres")]
pub(crate) use self::postgres::Postgres;
#[cfg(feature = "sqlite")]
pub(crate) use self::sqlite::Sqlite;

/// As long as the runtime waits for a store.
const PATIENCE: Duration = Duration::from_secs(10);
const RETRY_DELAY: Duration = Duration::from_millis(5);

#[derive(Debug)]
pub(crate) enum Database {
    #[cfg(feature = "postgres")]
    Postgres(Postgres),
    #[cfg(feature = "sqlite")]
    Sqlite(Sqlite),
}

/// Evaluates an expression with the [`Driver`] of a [`Database`]. Generic code would have to
/// repeat a dozen of sqlx's bounds on every function.
macro_rules! with_driver {
    ($database:expr, |$driver:ident| $body:expr) => {
        match $database {
            #[cfg(feature = "postgres")]
            Database::Postgres($driver) => $body,
            #[cfg(feature = "sqlite")]
            Database::Sqlite($driver) => $body,
        }
    };
}
pub(crate) use with_driver;

type Statement<DB> = Query<'static, DB, <DB as sqlx::Database>::Arguments>;

pub(crate) trait Driver {
    type Sqlx: sqlx::Database;

    fn pool(&self) -> &sqlx::Pool<Self::Sqlx>;

    /// Begins a transaction that no other migration runs beside.
    async fn begin_migration(&self) -> sqlx::Result<sqlx::Transaction<'static, Self::Sqlx>>;

    /// Commits one statement to disk, whatever the pool's settings, and counts the rows changed.
    async fn write(
        &self,
        sql: &'static str,
        bind: impl FnOnce(Statement<Self::Sqlx>) -> Statement<Self::Sqlx>,
    ) -> sqlx::Result<u64>;

    /// Whether an error code means that another connection was in the way, and nothing changed.
    fn is_contention(code: &str) -> bool;

    /// Repeats `attempt` while other connections are in its way.
    async fn patiently<T, F>(&self, attempt: impl Fn() -> F) -> sqlx::Result<T>
    where
        F: Future<Output = sqlx::Result<T>>,
    {
        let deadline = Instant::now() + PATIENCE;
        loop {
            match attempt().await {
                Err(sqlx::Error::Database(error))
                    if error.code().is_some_and(|code| Self::is_contention(&code))
                        && Instant::now() < deadline => {}
                result => return result,
            }
            sleep(RETRY_DELAY).await;
        }
    }
}
