//! Runs as records: the stored format, and swaps that survive a store's hiccups.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use tokio::time::{sleep, timeout};

use crate::machine::Run;
use crate::store::{DynStore, Record, StoreError};
use crate::version::Version;
use crate::wire::raw_json;
use crate::{Error, ErrorKind, id};

const OPERATION_TIMEOUT: Duration = Duration::from_secs(10);
const RETRY_DELAYS: [Duration; 2] = [Duration::from_millis(20), Duration::from_millis(200)];
/// Stands in for durations too long to add to a date.
const FOREVER: Duration = Duration::from_hours(24 * 365 * 100);

pub(crate) struct Storage {
    pub(crate) store: Box<dyn DynStore>,
    pub(crate) retention: Duration,
    pub(crate) lease: Duration,
}

#[derive(Serialize, Deserialize)]
struct Envelope<R> {
    version: Version<1>,
    owner: Option<String>,
    /// Milliseconds since the Unix epoch. Until then, one driver is at work on the run.
    leased_until: Option<u64>,
    run: R,
}

pub(super) struct Loaded {
    pub(super) run: Run,
    pub(super) owner: Option<String>,
    pub(super) is_leased: bool,
    pub(super) claim: Claim,
}

/// The revision that our next change must replace.
#[derive(Default)]
pub(super) struct Claim {
    revision: Option<i64>,
    /// Revisions of ours that the store may have taken without saying so.
    unconfirmed: Vec<i64>,
    pub(super) has_saved: bool,
}

impl Claim {
    pub(super) fn has_record(&self) -> bool {
        self.revision.is_some()
    }
}

impl Storage {
    pub(super) async fn load(&self, key: &str) -> Result<Option<Loaded>, Error> {
        let now = SystemTime::now();
        let record = in_time(self.store.get(key)).await.map_err(store_error)?;
        let Some(record) = record.filter(|record| record.expires_at > now) else {
            return Ok(None);
        };
        let envelope: Envelope<Run> = serde_json::from_str(&record.data).map_err(|cause| {
            Error::new(
                ErrorKind::Format,
                "the stored run cannot be read; nothing was run",
            )
            .caused_by(cause)
        })?;
        Ok(Some(Loaded {
            run: envelope.run,
            owner: envelope.owner,
            is_leased: envelope
                .leased_until
                .is_some_and(|until| until > epoch_millis(now)),
            claim: Claim {
                revision: Some(record.revision),
                ..Claim::default()
            },
        }))
    }

    /// Returns `false` if someone else has changed the record.
    pub(super) async fn save(
        &self,
        run: &mut Run,
        owner: Option<&str>,
        claim: &mut Claim,
        leased: bool,
    ) -> Result<bool, Error> {
        let mut record = self.record(run, owner, leased);
        let key = run.conversation.id();
        let mut delays = RETRY_DELAYS.into_iter();
        loop {
            record.revision = id::revision();
            match self.try_save(key, &record, claim).await {
                Ok(saved) => return Ok(saved),
                Err(error) => match delays.next() {
                    Some(delay) if !matches!(error, StoreError::Full) => sleep(delay).await,
                    _ => return Err(store_error(error)),
                },
            }
        }
    }

    async fn try_save(
        &self,
        key: &str,
        record: &Record,
        claim: &mut Claim,
    ) -> Result<bool, StoreError> {
        claim.unconfirmed.push(record.revision);
        while !in_time(self.store.put(key, claim.revision, record.clone())).await? {
            let had_doubts = claim.unconfirmed.len() > 1;
            let current = if had_doubts {
                in_time(self.store.get(key)).await?
            } else {
                None
            };
            match current.map(|record| record.revision) {
                Some(ours) if claim.unconfirmed.contains(&ours) && claim.revision != Some(ours) => {
                    claim.revision = Some(ours);
                }
                _ => {
                    claim.unconfirmed.clear();
                    return Ok(false);
                }
            }
        }
        *claim = Claim {
            revision: Some(record.revision),
            unconfirmed: Vec::new(),
            has_saved: true,
        };
        Ok(true)
    }

    fn record(&self, run: &mut Run, owner: Option<&str>, leased: bool) -> Record {
        let now = SystemTime::now();
        let lease = if leased {
            self.lease.min(FOREVER)
        } else {
            Duration::ZERO
        };
        let history = std::mem::take(&mut run.conversation.history);
        let envelope = raw_json(&Envelope {
            version: Version,
            owner: owner.map(str::to_owned),
            leased_until: leased.then(|| epoch_millis(now + lease)),
            run: &*run,
        });
        let data = history.splice_into(envelope.get());
        run.conversation.history = history;
        Record {
            revision: 0,
            data: data.into(),
            expires_at: now + lease + self.retention.min(FOREVER),
            is_live: leased || run.is_resumable(),
        }
    }
}

async fn in_time<T>(
    operation: impl Future<Output = Result<T, StoreError>>,
) -> Result<T, StoreError> {
    timeout(OPERATION_TIMEOUT, operation)
        .await
        .map_err(StoreError::backend)?
}

fn store_error(cause: StoreError) -> Error {
    let message = match cause {
        StoreError::Full => {
            "the store has no room for this run; decide or abandon other pauses, or enlarge it"
        }
        StoreError::Backend(_) => "the store failed",
    };
    Error::new(ErrorKind::Store, message).caused_by(cause)
}

fn epoch_millis(time: SystemTime) -> u64 {
    let since_epoch = time
        .duration_since(SystemTime::UNIX_EPOCH)
        .unwrap_or_default();
    since_epoch.as_millis().try_into().unwrap_or(u64::MAX)
}
