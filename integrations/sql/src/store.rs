use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::sleep;
use toolkit_runtime::store::{Record, Store, StoreError};

use crate::Error;
use crate::database::{self, Database};

const SWEEP_INTERVAL: Duration = Duration::from_mins(1);

/// A [`Store`] in the table `toolkit_runs` of your database. It is cheap to clone.
///
/// Opening it creates or upgrades the table, which is safe when many processes do so at once.
/// Versions are kept in `toolkit_migrations`, apart from your own migrations. Every change reaches
/// the disk before it is acknowledged, even through a pool that is set up not to wait.
///
/// A background task deletes expired runs, until the last clone is dropped or the pool is closed.
#[derive(Clone, Debug)]
pub struct SqlStore {
    database: Arc<Database>,
    /// Dropping the set ends its task.
    sweeper: Arc<JoinSet<()>>,
}

impl SqlStore {
    /// Opens the store in a PostgreSQL database, which any number of replicas may share.
    ///
    /// ```no_run
    /// # async fn open(builder: toolkit_runtime::AgentBuilder) -> Result<(), Box<dyn std::error::Error>> {
    /// let pool = sqlx::PgPool::connect("postgres://app@localhost/app").await?;
    /// let agent = builder.store(toolkit_sql::SqlStore::postgres(pool).await?).build()?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// If the tables cannot be set up or written, or a later release has changed them.
    #[cfg(feature = "postgres")]
    pub async fn postgres(pool: sqlx::PgPool) -> Result<Self, Error> {
        Self::open(Database::Postgres(database::Postgres(pool))).await
    }

    /// Opens the store in a SQLite database, which the processes of one machine may share.
    ///
    /// ```no_run
    /// # async fn open(builder: toolkit_runtime::AgentBuilder) -> Result<(), Box<dyn std::error::Error>> {
    /// let pool = sqlx::SqlitePool::connect("sqlite:app.db?mode=rwc").await?;
    /// let agent = builder.store(toolkit_sql::SqlStore::sqlite(pool).await?).build()?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// If the tables cannot be set up or written, or a later release has changed them.
    #[cfg(feature = "sqlite")]
    pub async fn sqlite(pool: sqlx::SqlitePool) -> Result<Self, Error> {
        Self::open(Database::Sqlite(database::Sqlite::new(pool))).await
    }

    async fn open(database: Database) -> Result<Self, Error> {
        database.migrate().await?;
        // Shows a read-only database now, and lets a process that lives briefly do its share.
        database.delete_some_expired().await.map_err(Error::Sweep)?;
        let store = Self {
            database: Arc::new(database),
            sweeper: Arc::default(),
        };
        Ok(store.sweep_every(SWEEP_INTERVAL))
    }

    /// Sets the time between deletions of expired runs. The default is a minute.
    ///
    /// An expired run counts as absent at once, whenever it is deleted.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    #[must_use]
    pub fn sweep_every(mut self, interval: Duration) -> Self {
        let mut sweeper = JoinSet::new();
        sweeper.spawn(keep_sweeping(Arc::clone(&self.database), interval));
        self.sweeper = Arc::new(sweeper);
        self
    }

    /// Deletes the expired runs now, and counts them.
    ///
    /// # Errors
    ///
    /// If the database fails.
    pub async fn sweep(&self) -> Result<u64, Error> {
        sweep(&self.database).await.map_err(Error::Sweep)
    }
}

async fn keep_sweeping(database: Arc<Database>, interval: Duration) {
    loop {
        sleep(interval).await;
        match sweep(&database).await {
            Ok(_) => {}
            Err(sqlx::Error::PoolClosed) => return,
            Err(error) => {
                tracing::warn!(%error, "expired runs were not deleted; the next sweep will try again");
            }
        }
    }
}

async fn sweep(database: &Database) -> sqlx::Result<u64> {
    let mut total = 0;
    loop {
        match database.delete_some_expired().await? {
            0 => return Ok(total),
            deleted => total += deleted,
        }
    }
}

impl Store for SqlStore {
    async fn create(&self, key: &str, record: Record) -> Result<bool, StoreError> {
        let created = self.database.put(key, None, &record).await;
        created.map_err(StoreError::backend)
    }

    async fn load(&self, key: &str) -> Result<Option<Record>, StoreError> {
        self.database.load(key).await.map_err(StoreError::backend)
    }

    async fn swap(&self, key: &str, expected: i64, record: Record) -> Result<bool, StoreError> {
        let swapped = self.database.put(key, Some(expected), &record).await;
        swapped.map_err(StoreError::backend)
    }
}
