//! Opening a store, whatever state the database is in.

use std::time::{Duration, UNIX_EPOCH};

use sqlx::SqlSafeStr as _;
use sqlx::migrate::{Migration, MigrationType, Migrator};
use tokio::task::JoinSet;
use toolkit_runtime::store::{Record, Store as _};
use toolkit_sql::Error;

use crate::database::{Database, Pool, with_pool};
use crate::record;

crate::on_both_databases!(
    may_all_start_at_once,
    leave_the_applications_own_alone,
    open_version_1,
    refuse_a_newer_version,
    change_nothing_if_they_fail,
);

pub(crate) async fn open_at_once(db: &Database, url: &str) {
    let mut pools = Vec::new();
    for _ in 0..8 {
        pools.push(Pool::connect(url).await);
    }
    for _ in 0..5 {
        let openings = pools.iter().cloned();
        let openings: JoinSet<_> = openings.map(|it| async move { it.open().await }).collect();
        for opened in openings.join_all().await {
            opened.unwrap();
        }
        assert_eq!(db.rows_in("toolkit_migrations").await, 1);
        db.execute("DROP TABLE toolkit_runs; DROP TABLE toolkit_migrations")
            .await;
    }
}

async fn may_all_start_at_once(db: &Database) {
    open_at_once(db, &db.url).await;
}

async fn leave_the_applications_own_alone(db: &Database) {
    let sql = "CREATE TABLE runs (id BIGINT)".into_sql_str();
    let first = Migration::new(1, "runs".into(), MigrationType::Simple, sql, false);
    let migrator = Migrator::with_migrations(vec![first]);
    for _ in 0..2 {
        db.store().await;
        with_pool!(&db.pool, |pool| migrator.run(pool).await.unwrap());
    }
    assert_eq!(db.rows_in("_sqlx_migrations").await, 1);
    assert_eq!(db.rows_in("runs").await, 0);
}

async fn open_version_1(db: &Database) {
    db.execute(include_str!("../fixtures/version_1.sql")).await;
    let store = db.store().await;
    let expected = Record {
        revision: -42,
        data: r#"{"said": "héllo"}"#.into(),
        expires_at: UNIX_EPOCH + Duration::from_millis(7_258_118_400_123),
        is_live: true,
    };
    assert_eq!(store.load("kept").await.unwrap(), Some(expected));
    assert!(store.swap("kept", -42, record(1)).await.unwrap());
}

async fn refuse_a_newer_version(db: &Database) {
    db.store().await;
    db.execute("INSERT INTO toolkit_migrations VALUES (2)")
        .await;
    assert_eq!(
        db.pool.open().await.unwrap_err().to_string(),
        "the store's tables are at version 2, and this release knows only up to 1; upgrade toolkit-sql"
    );
}

async fn change_nothing_if_they_fail(db: &Database) {
    // It takes the name that the migration's last statement needs.
    db.execute("CREATE TABLE toolkit_runs_by_expiry (id BIGINT)")
        .await;
    let error = db.pool.open().await.unwrap_err();
    assert!(
        matches!(&error, Error::Migration(cause) if cause.to_string().contains("toolkit_runs_by_expiry")),
        "{error:?}"
    );
    db.execute("DROP TABLE toolkit_runs_by_expiry").await;
    assert!(db.store().await.create("key", record(1)).await.unwrap());
}

#[tokio::test]
async fn a_read_only_database_is_refused_on_opening() {
    let db = Database::sqlite("").await;
    db.store().await;
    let read_only = Pool::connect(&db.url.replace("mode=rwc", "mode=ro")).await;
    let error = read_only.open().await.unwrap_err();
    assert!(
        matches!(&error, Error::Sweep(cause) if cause.to_string().contains("readonly")),
        "{error:?}"
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn live_postgres_needs_no_right_to_create_tables_once_they_exist() {
    let db = Database::postgres("").await;
    let (_, name) = db.url.rsplit_once('=').unwrap();
    db.execute(&format!(
        "CREATE ROLE {name}; GRANT USAGE ON SCHEMA {name} TO {name}"
    ))
    .await;
    let limited = Pool::connect(&format!("{}&options[role]={name}", db.url)).await;
    let error = limited.open().await.unwrap_err();
    assert!(
        matches!(&error, Error::Migration(cause) if cause.to_string().contains("permission denied")),
        "{error:?}"
    );

    db.store().await;
    db.execute(&format!(
        "GRANT SELECT ON toolkit_migrations TO {name};
         GRANT SELECT, INSERT, UPDATE, DELETE ON toolkit_runs TO {name}"
    ))
    .await;
    toolkit_test::check_store(limited.open().await.unwrap())
        .await
        .unwrap();
}
