use sqlx::{AssertSqlSafe, PgPool, PgTransaction};

use super::{Driver, Statement};

/// "toolkit" in ASCII. It names our advisory lock.
const MIGRATION_LOCK: i64 = 0x0074_6f6f_6c6b_6974;

/// Makes the statement's own commit wait for the disk and for any synchronous standby. It takes no
/// round trip and leaves nothing on the connection. Only `remote_apply` is stronger than `on`.
const DURABLY: &str = "
    RETURNING CASE WHEN current_setting('synchronous_commit') <> 'remote_apply'
                   THEN set_config('synchronous_commit', 'on', true) END";

/// What a lost race looks like where the default isolation is above `READ COMMITTED`.
const SERIALIZATION_FAILURE: &str = "40001";
/// Two replicas' sweeps may lock rows in different orders.
const DEADLOCK_DETECTED: &str = "40P01";

#[derive(Debug)]
pub(crate) struct Postgres(pub(crate) PgPool);

impl Driver for Postgres {
    type Sqlx = sqlx::Postgres;

    fn pool(&self) -> &PgPool {
        &self.0
    }

    async fn begin_migration(&self) -> sqlx::Result<PgTransaction<'static>> {
        // A stricter level would hide what the lock's last holder has committed.
        let begin = "BEGIN ISOLATION LEVEL READ COMMITTED";
        let mut transaction = self.0.begin_with(begin).await?;
        sqlx::query("SELECT pg_advisory_xact_lock($1)")
            .bind(MIGRATION_LOCK)
            .execute(&mut *transaction)
            .await?;
        Ok(transaction)
    }

    async fn write(
        &self,
        sql: &'static str,
        bind: impl FnOnce(Statement<Self::Sqlx>) -> Statement<Self::Sqlx>,
    ) -> sqlx::Result<u64> {
        let statement = bind(sqlx::query(AssertSqlSafe([sql, DURABLY].concat())));
        Ok(statement.execute(&self.0).await?.rows_affected())
    }

    fn is_contention(code: &str) -> bool {
        matches!(code, SERIALIZATION_FAILURE | DEADLOCK_DETECTED)
    }
}
