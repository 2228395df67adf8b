//! The store keeps its rules however the application has set up its pool.

use std::time::Duration;

use sqlx::postgres::PgPoolOptions;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{Connection as _, SqliteConnection, SqlitePool};
use toolkit_runtime::store::Store as _;
use toolkit_sql::SqlStore;
use toolkit_test::check_store;

use crate::database::{Database, Pool};
use crate::migrations::open_at_once;
use crate::record;

crate::on_both_databases!(conforms_by_default);

async fn conforms_by_default(db: &Database) {
    // Sweeps are kept going, since they must disturb nothing.
    let store = db.store().await.sweep_every(Duration::from_millis(1));
    check_store(store).await.unwrap();
}

fn sqlite_options(db: &Database) -> SqliteConnectOptions {
    db.url.parse().unwrap()
}

#[tokio::test]
async fn sqlite_conforms_in_memory_and_with_a_write_ahead_log() {
    let db = Database::sqlite("").await;
    let logged = sqlite_options(&db).journal_mode(SqliteJournalMode::Wal);
    for options in [logged, "sqlite::memory:".parse().unwrap()] {
        let pool = SqlitePool::connect_with(options).await.unwrap();
        check_store(SqlStore::sqlite(pool).await.unwrap())
            .await
            .unwrap();
    }
}

#[tokio::test]
async fn sqlite_waits_out_other_connections_without_a_busy_timeout() {
    let db = Database::sqlite("").await;
    let impatient = sqlite_options(&db).busy_timeout(Duration::ZERO);
    let pool = SqlitePool::connect_with(impatient).await.unwrap();
    let store = SqlStore::sqlite(pool).await.unwrap();
    let mut other = SqliteConnection::connect(&db.url).await.unwrap();
    // A writer keeps a statement from starting, and a reader keeps it from committing.
    for lock in ["BEGIN EXCLUSIVE", "BEGIN; SELECT * FROM toolkit_runs"] {
        sqlx::raw_sql(lock).execute(&mut other).await.unwrap();
        let release = async {
            tokio::time::sleep(Duration::from_millis(200)).await;
            sqlx::raw_sql("COMMIT").execute(&mut other).await.unwrap();
        };
        let (created, loaded, ()) =
            tokio::join!(store.create(lock, record(1)), store.load("none"), release);
        assert!(created.unwrap() && loaded.unwrap().is_none());
    }
    assert_eq!(db.rows_in("toolkit_runs").await, 2);
}

#[tokio::test]
async fn sqlite_commits_durably_and_leaves_the_connection_as_it_was() {
    let db = Database::sqlite("").await;
    let hasty = sqlite_options(&db)
        .synchronous(SqliteSynchronous::Off)
        .pragma("trusted_schema", "ON");
    let pool = SqlitePoolOptions::new().max_connections(1);
    let pool = pool.connect_with(hasty).await.unwrap();
    let store = SqlStore::sqlite(pool.clone()).await.unwrap();
    db.execute(
        "CREATE TABLE levels (level INTEGER);
         CREATE TRIGGER on_insert AFTER INSERT ON toolkit_runs
         BEGIN INSERT INTO levels SELECT * FROM pragma_synchronous; END;
         CREATE TRIGGER on_update AFTER UPDATE ON toolkit_runs
         BEGIN INSERT INTO levels SELECT * FROM pragma_synchronous; END",
    )
    .await;

    store.create("key", record(1)).await.unwrap();
    store.swap("key", 1, record(2)).await.unwrap();

    let levels =
        sqlx::query_scalar("SELECT * FROM levels UNION ALL SELECT * FROM pragma_synchronous");
    let levels: Vec<u8> = levels.fetch_all(&pool).await.unwrap();
    assert_eq!(levels, [3, 3, 0]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn live_postgres_commits_durably_and_leaves_the_connection_as_it_was() {
    let db = Database::postgres("").await;
    db.store().await;
    // A deferred trigger runs as its transaction commits.
    db.execute(
        "CREATE TABLE levels (level TEXT);
         CREATE FUNCTION note_level() RETURNS trigger LANGUAGE plpgsql AS
         $$ BEGIN INSERT INTO levels VALUES (current_setting('synchronous_commit')); RETURN NULL; END $$;
         CREATE CONSTRAINT TRIGGER on_commit AFTER INSERT OR UPDATE ON toolkit_runs
         INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note_level()",
    )
    .await;

    for (usual, used) in [
        ("off", "on"),
        ("local", "on"),
        ("remote_apply", "remote_apply"),
    ] {
        let url = format!("{}&options[synchronous_commit]={usual}", db.url);
        let pool = PgPoolOptions::new()
            .max_connections(1)
            .connect(&url)
            .await
            .unwrap();
        let store = SqlStore::postgres(pool.clone()).await.unwrap();
        store.create(usual, record(1)).await.unwrap();
        store.swap(usual, 1, record(2)).await.unwrap();

        let levels = sqlx::query_scalar(
            "WITH noted AS (DELETE FROM levels RETURNING level)
             SELECT level FROM noted UNION ALL SELECT current_setting('synchronous_commit')",
        );
        let levels: Vec<String> = levels.fetch_all(&pool).await.unwrap();
        assert_eq!(levels, [used, used, usual]);
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn live_postgres_conforms_where_transactions_are_serializable() {
    let db = Database::postgres("").await;
    let url = format!(
        "{}&options[default_transaction_isolation]=serializable",
        db.url
    );
    open_at_once(&db, &url).await;
    check_store(Pool::connect(&url).await.open().await.unwrap())
        .await
        .unwrap();
}
