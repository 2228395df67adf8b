//! The table of runs. Each operation is one statement, and so atomic.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use toolkit_runtime::store::Record;

use crate::database::{Database, Driver as _, with_driver};

const LOAD: &str = "
    SELECT revision, expires_at, is_live, data FROM toolkit_runs
    WHERE conversation_id = $1 AND expires_at > $2";

const CREATE: &str = "
    INSERT INTO toolkit_runs (conversation_id, revision, expires_at, is_live, data)
    VALUES ($1, $2, $3, $4, $5)
    ON CONFLICT (conversation_id) DO UPDATE
    SET revision = $2, expires_at = $3, is_live = $4, data = $5
    WHERE toolkit_runs.expires_at <= $6";

const SWAP: &str = "
    UPDATE toolkit_runs SET revision = $2, expires_at = $3, is_live = $4, data = $5
    WHERE conversation_id = $1 AND expires_at > $6 AND revision = $7";

/// The outer test spares a row that `CREATE` has replaced since the inner one chose it.
const DELETE_EXPIRED: &str = "
    DELETE FROM toolkit_runs WHERE expires_at <= $1 AND conversation_id IN (
        SELECT conversation_id FROM toolkit_runs WHERE expires_at <= $1 ORDER BY expires_at LIMIT $2
    )";

/// Small enough that a backlog does not keep other writers waiting.
const ROWS_PER_DELETE: i64 = 500;

impl Database {
    pub(crate) async fn load(&self, key: &str) -> sqlx::Result<Option<Record>> {
        let row: Option<(_, i64, _, String)> = with_driver!(self, |db| {
            let query = || sqlx::query_as(LOAD).bind(key).bind(now());
            db.patiently(|| query().fetch_optional(db.pool())).await?
        });
        Ok(row.map(|(revision, expires_at, is_live, data)| Record {
            revision,
            data: data.into(),
            expires_at: UNIX_EPOCH + Duration::from_millis(expires_at.unsigned_abs()),
            is_live,
        }))
    }

    /// Swaps from the `expected` revision, or creates if there is none.
    pub(crate) async fn put(
        &self,
        key: &str,
        expected: Option<i64>,
        record: &Record,
    ) -> sqlx::Result<bool> {
        let sql = if expected.is_some() { SWAP } else { CREATE };
        let changed = with_driver!(self, |db| {
            let attempt = || {
                db.write(sql, |statement| {
                    let statement = statement
                        .bind(key)
                        .bind(record.revision)
                        .bind(epoch_millis(record.expires_at))
                        .bind(record.is_live)
                        .bind(&*record.data)
                        .bind(now());
                    match expected {
                        Some(revision) => statement.bind(revision),
                        None => statement,
                    }
                })
            };
            db.patiently(attempt).await?
        });
        Ok(changed == 1)
    }

    /// Deletes one batch of expired runs, and counts them.
    pub(crate) async fn delete_some_expired(&self) -> sqlx::Result<u64> {
        with_driver!(self, |db| {
            let attempt = || db.write(DELETE_EXPIRED, |it| it.bind(now()).bind(ROWS_PER_DELETE));
            db.patiently(attempt).await
        })
    }
}

fn now() -> i64 {
    epoch_millis(SystemTime::now())
}

fn epoch_millis(time: SystemTime) -> i64 {
    let since_epoch = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    since_epoch.as_millis().try_into().unwrap_or(i64::MAX)
}
