//! Brings the tables up to date.
//!
//! sqlx's own migrator takes no lock on SQLite, and needs the right to create tables even when it
//! has nothing to do.

use crate::Error;
use crate::database::{Database, Driver as _, with_driver};

/// Each runs on both databases, and never changes once it is released.
const MIGRATIONS: [(i64, &str); 1] = [(1, include_str!("../migrations/1_runs.sql"))];
const LATEST: i64 = MIGRATIONS[MIGRATIONS.len() - 1].0;

const CREATE_LEDGER: &str =
    "CREATE TABLE IF NOT EXISTS toolkit_migrations (version BIGINT NOT NULL PRIMARY KEY)";
const VERSION: &str = "SELECT coalesce(max(version), 0) FROM toolkit_migrations";
const RECORD_VERSION: &str = "INSERT INTO toolkit_migrations (version) VALUES ($1)";

impl Database {
    pub(crate) async fn migrate(&self) -> Result<(), Error> {
        let found = match self.version().await {
            Ok(version) if version >= LATEST => Ok(version),
            // The ledger may be missing. Any other refusal comes again in the upgrade.
            Ok(_) | Err(sqlx::Error::Database(_)) => {
                with_driver!(self, |db| db.patiently(|| self.upgrade()).await)
            }
            Err(error) => Err(error),
        };
        match found.map_err(Error::Migration)? {
            ..=LATEST => Ok(()),
            found => Err(Error::NewerSchema {
                found,
                known: LATEST,
            }),
        }
    }

    async fn version(&self) -> sqlx::Result<i64> {
        with_driver!(self, |db| {
            db.patiently(|| sqlx::query_scalar(VERSION).fetch_one(db.pool()))
                .await
        })
    }

    /// Applies all that is missing or nothing, and returns the version that it found.
    async fn upgrade(&self) -> sqlx::Result<i64> {
        with_driver!(self, |db| {
            let mut transaction = db.begin_migration().await?;
            let connection = &mut *transaction;
            sqlx::query(CREATE_LEDGER).execute(&mut *connection).await?;
            let found = sqlx::query_scalar(VERSION)
                .fetch_one(&mut *connection)
                .await?;
            for (version, sql) in MIGRATIONS {
                if version > found {
                    sqlx::raw_sql(sql).execute(&mut *connection).await?;
                    let record = sqlx::query(RECORD_VERSION).bind(version);
                    record.execute(&mut *connection).await?;
                }
            }
            transaction.commit().await?;
            Ok(found)
        })
    }
}
