use sqlx::{AssertSqlSafe, SqliteConnection, SqlitePool, SqliteTransaction};
use tokio::sync::Mutex;

use super::{Driver, Statement};

/// The level of `PRAGMA synchronous` at which a commit survives a power cut in either journal mode.
const EXTRA: u8 = 3;
const SQLITE_BUSY: u32 = 5;

#[derive(Debug)]
pub(crate) struct Sqlite {
    pool: SqlitePool,
    /// SQLite has one writer at a time. Waiting here is fair, and holds none of the application's
    /// connections. Waiting in SQLite is neither.
    turn_to_write: Mutex<()>,
}

impl Sqlite {
    pub(crate) fn new(pool: SqlitePool) -> Self {
        Self {
            pool,
            turn_to_write: Mutex::new(()),
        }
    }
}

impl Driver for Sqlite {
    type Sqlx = sqlx::Sqlite;

    fn pool(&self) -> &SqlitePool {
        &self.pool
    }

    async fn begin_migration(&self) -> sqlx::Result<SqliteTransaction<'static>> {
        self.pool.begin_with("BEGIN IMMEDIATE").await
    }

    async fn write(
        &self,
        sql: &'static str,
        bind: impl FnOnce(Statement<Self::Sqlx>) -> Statement<Self::Sqlx>,
    ) -> sqlx::Result<u64> {
        let _turn = self.turn_to_write.lock().await;
        let mut connection = self.pool.acquire().await?;
        let usual = sqlx::query_scalar("PRAGMA synchronous")
            .fetch_one(&mut *connection)
            .await?;
        // If this future is dropped from here on, the connection is only left safer than it was.
        set_synchronous(&mut connection, EXTRA).await?;
        let written = bind(sqlx::query(sql)).execute(&mut *connection).await;
        // A failure here must not pass for a failure of the statement, which might be repeated.
        if set_synchronous(&mut connection, usual).await.is_err() {
            connection.close_on_drop();
        }
        Ok(written?.rows_affected())
    }

    fn is_contention(code: &str) -> bool {
        // The low byte of an extended result code is its primary code.
        code.parse()
            .is_ok_and(|code: u32| code & 0xff == SQLITE_BUSY)
    }
}

async fn set_synchronous(connection: &mut SqliteConnection, level: u8) -> sqlx::Result<()> {
    let pragma = AssertSqlSafe(format!("PRAGMA synchronous = {level}"));
    sqlx::raw_sql(pragma).execute(connection).await.map(drop)
}
