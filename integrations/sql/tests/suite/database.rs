//! A database that one test has to itself.

use sqlx::{AssertSqlSafe, Connection as _, PgConnection, PgPool, SqlitePool};
use tempfile::TempDir;
use toolkit_runtime::Conversation;
use toolkit_sql::{Error, SqlStore};

pub(crate) struct Database {
    pub(crate) url: String,
    pub(crate) pool: Pool,
    /// The test's name, as the test binary takes it.
    pub(crate) test: &'static str,
    pub(crate) folder: TempDir,
}

#[derive(Clone)]
pub(crate) enum Pool {
    Postgres(PgPool),
    Sqlite(SqlitePool),
}

macro_rules! with_pool {
    ($pool:expr, |$name:ident| $body:expr) => {
        match $pool {
            Pool::Postgres($name) => $body,
            Pool::Sqlite($name) => $body,
        }
    };
}
pub(crate) use with_pool;

impl Database {
    pub(crate) async fn sqlite(test: &'static str) -> Self {
        let folder = TempDir::new().unwrap();
        let url = format!("sqlite:{}/test.db?mode=rwc", folder.path().display());
        Self::new(url, test, folder).await
    }

    /// A new schema on the server at `TOOLKIT_POSTGRES_URL`.
    pub(crate) async fn postgres(test: &'static str) -> Self {
        let server = std::env::var("TOOLKIT_POSTGRES_URL").expect("run this with .ci/postgres");
        let schema = format!("test_{}", Conversation::new().id());
        let mut connection = PgConnection::connect(&server).await.unwrap();
        let create = sqlx::raw_sql(AssertSqlSafe(format!("CREATE SCHEMA {schema}")));
        create.execute(&mut connection).await.unwrap();
        let url = format!("{server}?options[search_path]={schema}");
        Self::new(url, test, TempDir::new().unwrap()).await
    }

    async fn new(url: String, path: &'static str, folder: TempDir) -> Self {
        Self {
            pool: Pool::connect(&url).await,
            test: path.trim_start_matches("suite::"),
            url,
            folder,
        }
    }

    pub(crate) async fn store(&self) -> SqlStore {
        self.pool.open().await.unwrap()
    }

    pub(crate) async fn execute(&self, sql: &str) {
        let sql = sqlx::raw_sql(AssertSqlSafe(sql));
        with_pool!(&self.pool, |pool| _ = sql.execute(pool).await.unwrap());
    }

    pub(crate) async fn rows_in(&self, table: &str) -> i64 {
        let sql = AssertSqlSafe(format!("SELECT count(*) FROM {table}"));
        with_pool!(&self.pool, |pool| {
            sqlx::query_scalar(sql).fetch_one(pool).await.unwrap()
        })
    }
}

impl Pool {
    /// With sqlx's default settings.
    pub(crate) async fn connect(url: &str) -> Self {
        if url.starts_with("sqlite:") {
            Self::Sqlite(SqlitePool::connect(url).await.unwrap())
        } else {
            Self::Postgres(PgPool::connect(url).await.unwrap())
        }
    }

    pub(crate) async fn open(&self) -> Result<SqlStore, Error> {
        match self.clone() {
            Self::Postgres(pool) => SqlStore::postgres(pool).await,
            Self::Sqlite(pool) => SqlStore::sqlite(pool).await,
        }
    }
}
