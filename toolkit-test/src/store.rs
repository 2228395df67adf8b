//! The conformance suite for stores.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::task::JoinSet;
use toolkit_runtime::Conversation;
use toolkit_runtime::store::{Record, Store, StoreError};

const RIVALS: i64 = 16;
const RACES: usize = 20;

/// A rule of [`Store`] that a store has broken.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreViolation {
    /// An operation gave the wrong result.
    #[error("the store breaks this rule: {0}")]
    Rule(&'static str),
    /// An operation failed.
    #[error("an operation of the store failed")]
    Failed(#[from] StoreError),
}

/// Checks that `store` keeps the rules on which "at most once" rests: exact round trips, atomic
/// creates and swaps under contention, and expiry.
///
/// It adds a few dozen records under fresh keys, which expire within ten minutes.
///
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() {
/// use toolkit_runtime::store::MemoryStore;
///
/// toolkit_test::check_store(MemoryStore::new()).await.unwrap();
/// # }
/// ```
///
/// # Errors
///
/// The first rule that is broken.
pub async fn check_store(store: impl Store) -> Result<(), StoreViolation> {
    let store = Arc::new(store);
    round_trips(&store).await?;
    compares_before_it_swaps(&store).await?;
    expires(&store).await?;
    for _ in 0..RACES {
        let key = fresh_key();
        let created = race(&store, &key, None).await?;
        race(&store, &key, Some(created)).await?;
    }
    Ok(())
}

fn fresh_key() -> String {
    Conversation::new().id().to_owned()
}

fn record(revision: i64) -> Record {
    Record {
        revision,
        data: format!(r#"{{"revision":{revision}}}"#).into(),
        expires_at: SystemTime::now() + Duration::from_mins(10),
        is_live: true,
    }
}

fn require(holds: bool, rule: &'static str) -> Result<(), StoreViolation> {
    holds.then_some(()).ok_or(StoreViolation::Rule(rule))
}

async fn holds(store: &impl Store, key: &str, expected: &Record) -> Result<bool, StoreError> {
    Ok(store.load(key).await?.is_some_and(|found| {
        let drift = found.expires_at.duration_since(expected.expires_at);
        let drift = drift.unwrap_or_else(|earlier| earlier.duration());
        let expires_at = expected.expires_at;
        drift <= Duration::from_millis(1)
            && Record {
                expires_at,
                ..found
            } == *expected
    }))
}

async fn round_trips(store: &impl Store) -> Result<(), StoreViolation> {
    // A column that parses JSON would reorder the keys, respace them or refuse the escape.
    let awkward = r#"{"z": 1,"a":"\u0000 ' \" é 🗄","n":1.0}"#.to_owned();
    let large = format!(r#"{{"text":"{}"}}"#, "x".repeat(2 << 20));
    for (revision, data, is_live) in [(i64::MIN, awkward, true), (i64::MAX, large, false)] {
        let key = fresh_key();
        require(
            store.load(&key).await?.is_none(),
            "an unused key has no record",
        )?;
        let record = Record {
            data: data.into(),
            is_live,
            ..record(revision)
        };
        require(
            store.create(&key, record.clone()).await?,
            "`create` takes an unused key",
        )?;
        require(
            holds(store, &key, &record).await?,
            "a record comes back as it went in",
        )?;
    }
    Ok(())
}

async fn compares_before_it_swaps(store: &impl Store) -> Result<(), StoreViolation> {
    let (key, bystander, first) = (fresh_key(), fresh_key(), record(1));
    require(
        !store.swap(&key, 1, record(2)).await?,
        "`swap` refuses an unused key",
    )?;
    require(store.load(&key).await?.is_none(), "`swap` creates nothing")?;

    store.create(&key, first.clone()).await?;
    store.create(&bystander, first.clone()).await?;
    require(
        !store.create(&key, record(2)).await?,
        "`create` refuses a used key",
    )?;
    require(
        !store.swap(&key, 2, record(3)).await?,
        "`swap` refuses another revision",
    )?;
    require(
        holds(store, &key, &first).await?,
        "a refused change changes nothing",
    )?;

    let expires_at = first.expires_at - Duration::from_mins(1);
    let second = Record {
        expires_at,
        is_live: false,
        ..record(-7)
    };
    require(
        store.swap(&key, 1, second.clone()).await?,
        "`swap` takes the current revision",
    )?;
    require(
        holds(store, &key, &second).await?,
        "`swap` replaces every field",
    )?;
    require(
        !store.swap(&key, 1, record(4)).await?,
        "`swap` refuses a past revision",
    )?;
    require(
        holds(store, &bystander, &first).await?,
        "`swap` leaves other keys alone",
    )
}

async fn expires(store: &impl Store) -> Result<(), StoreViolation> {
    let key = fresh_key();
    let brief = Duration::from_millis(50);
    store
        .create(
            &key,
            Record {
                expires_at: SystemTime::now() + brief,
                ..record(1)
            },
        )
        .await?;
    tokio::time::sleep(2 * brief).await;
    require(
        !store.swap(&key, 1, record(2)).await?,
        "`swap` refuses an expired record",
    )?;
    require(
        store.load(&key).await?.is_none(),
        "`load` hides an expired record",
    )?;
    let anew = record(3);
    require(
        store.create(&key, anew.clone()).await?,
        "`create` takes an expired key",
    )?;
    require(
        holds(store, &key, &anew).await?,
        "`create` replaces an expired record",
    )
}

/// Has rivals make the same change at once, and returns the winner's revision.
async fn race<S: Store>(
    store: &Arc<S>,
    key: &str,
    expected: Option<i64>,
) -> Result<i64, StoreViolation> {
    let mut rivals = JoinSet::new();
    for rival in 1..=RIVALS {
        let (store, key) = (Arc::clone(store), key.to_owned());
        let record = record(expected.unwrap_or(0) + rival);
        rivals.spawn(async move {
            let won = match expected {
                Some(expected) => store.swap(&key, expected, record.clone()).await,
                None => store.create(&key, record.clone()).await,
            };
            won.map(|won| won.then_some(record))
        });
    }
    let results = rivals
        .join_all()
        .await
        .into_iter()
        .filter_map(Result::transpose);
    let [winner] = &results.collect::<Result<Vec<_>, _>>()?[..] else {
        return Err(StoreViolation::Rule(
            "of concurrent changes to one key, exactly one succeeds",
        ));
    };
    require(
        holds(store, key, winner).await?,
        "the change that succeeded is the one kept",
    )?;
    Ok(winner.revision)
}
