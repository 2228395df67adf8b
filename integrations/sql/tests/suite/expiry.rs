//! Expired runs leave the table.

use std::time::{Duration, SystemTime};

use tokio::runtime::Handle;
use toolkit_runtime::store::{Record, Store as _};

use crate::database::{Database, Pool};
use crate::{eventually, record};

crate::on_both_databases!(
    are_deleted_in_the_background,
    are_deleted_on_opening,
    are_deleted_past_one_batch,
);

const OFTEN: Duration = Duration::from_millis(10);

fn expired() -> Record {
    Record {
        expires_at: SystemTime::now(),
        ..record(1)
    }
}

async fn are_deleted_in_the_background(db: &Database) {
    let store = db.store().await.sweep_every(OFTEN).clone();
    assert!(store.create("kept", record(1)).await.unwrap());
    // The sweeps in between fail, and must not be the last.
    db.execute("ALTER TABLE toolkit_runs RENAME TO away").await;
    tokio::time::sleep(5 * OFTEN).await;
    db.execute("ALTER TABLE away RENAME TO toolkit_runs").await;

    assert!(store.create("expired", expired()).await.unwrap());
    eventually("the row was deleted", async || {
        db.rows_in("toolkit_runs").await == 1
    })
    .await;
    assert!(store.load("kept").await.unwrap().is_some());
}

async fn are_deleted_on_opening(db: &Database) {
    db.store().await.create("expired", expired()).await.unwrap();
    assert_eq!(db.rows_in("toolkit_runs").await, 1);
    db.store().await;
    assert_eq!(db.rows_in("toolkit_runs").await, 0);
}

async fn are_deleted_past_one_batch(db: &Database) {
    let store = db.store().await;
    store.create("kept", record(1)).await.unwrap();
    db.execute(
        "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 1234)
         INSERT INTO toolkit_runs SELECT 'old' || n, 1, n, TRUE, '{}' FROM numbers",
    )
    .await;
    assert_eq!(store.sweep().await.unwrap(), 1234);
    assert_eq!(db.rows_in("toolkit_runs").await, 1);
}

/// The clock is tokio's, which can be wound on.
#[tokio::test]
async fn are_deleted_each_minute_by_default() {
    let db = Database::sqlite("").await;
    let store = db.store().await;
    store.create("expired", expired()).await.unwrap();
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(61)).await;
    tokio::time::resume();
    for _ in 0..1000 {
        if db.rows_in("toolkit_runs").await == 0 {
            return;
        }
        tokio::time::sleep(OFTEN).await;
    }
    panic!("the row is still there");
}

#[tokio::test]
async fn the_sweeper_ends_with_the_store_or_the_pool() {
    let options = sqlx::sqlite::SqlitePoolOptions::new();
    // Without these, the pool has a task of its own.
    let options = options.idle_timeout(None).max_lifetime(None);
    let pool = options.connect("sqlite::memory:").await.unwrap();
    let open = async || {
        Pool::Sqlite(pool.clone())
            .open()
            .await
            .unwrap()
            .sweep_every(OFTEN)
    };
    let no_task_is_left = async || Handle::current().metrics().num_alive_tasks() == 0;

    drop(open().await);
    eventually("dropping ended it", no_task_is_left).await;

    let _store = open().await;
    assert!(!no_task_is_left().await);
    pool.close().await;
    eventually("closing ended it", no_task_is_left).await;
}
