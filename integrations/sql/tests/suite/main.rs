//! Every test of the SQL stores, in one binary because linking is slow.
//!
//! Those under `live_postgres` need a server. `.ci/postgres` starts one and runs them.

mod database;
mod expiry;
mod migrations;
mod replica;
mod replicas;
mod settings;

use std::time::{Duration, SystemTime};

use toolkit_runtime::store::Record;

/// Runs each of these functions on a new database of each kind.
macro_rules! on_both_databases {
    ($($test:ident),* $(,)?) => {
        $crate::on_both_databases!(@ sqlite, sqlite, #[cfg(test)], $($test)*);
        $crate::on_both_databases!(@ live_postgres, postgres, #[ignore = "needs PostgreSQL"], $($test)*);
    };
    (@ $module:ident, $kind:ident, #[$attribute:meta], $($test:ident)*) => {
        mod $module {$(
            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            #[$attribute]
            async fn $test() {
                $crate::replica::serve_if_asked().await;
                let name = concat!(module_path!(), "::", stringify!($test));
                super::$test(&$crate::database::Database::$kind(name).await).await;
            }
        )*}
    };
}
use on_both_databases;

fn record(revision: i64) -> Record {
    Record {
        revision,
        data: "{}".into(),
        expires_at: SystemTime::now() + Duration::from_hours(1),
        is_live: true,
    }
}

/// Waits for `condition`. The limit only keeps a failure from hanging.
async fn eventually(what: &str, condition: impl AsyncFn() -> bool) {
    let waiting = async {
        while !condition().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    let waited = tokio::time::timeout(Duration::from_mins(1), waiting).await;
    assert!(waited.is_ok(), "it never happened that {what}");
}
