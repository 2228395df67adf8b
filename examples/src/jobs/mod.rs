//! Work that takes too long for one call.
//!
//! One tool starts the work and returns a job id at once. Another, `get_job_status`, waits a
//! bounded time for it, so that no call nears its timeout and the model spends few steps polling.

pub mod script;

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde::Serialize;
use tokio::sync::watch;
use toolkit_core::{IdempotencyKey, ToolError, tool};

const MAX_RUNNING_PER_USER: usize = 2;

/// Who is signed in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct User(pub String);

/// Every job so far. A service would keep these in its job queue. Dropping it stops them.
#[derive(Debug, Default)]
pub struct Jobs(Mutex<Vec<Job>>);

#[derive(Debug)]
struct Job {
    id: String,
    user: User,
    key: IdempotencyKey,
    status: watch::Receiver<Status>,
}

/// How far a job has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Status {
    Running { percent: u64 },
    Done { primes: u64 },
}

/// A job that has been started.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Started {
    /// What to give `get_job_status`.
    pub job_id: String,
}

impl Jobs {
    fn lock(&self) -> MutexGuard<'_, Vec<Job>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Start counting the prime numbers below a limit, which can take minutes. Returns a job id at
/// once; get the count with `get_job_status`.
#[tool(idempotent, group = "jobs")]
pub async fn start_prime_count(
    #[inject] jobs: &Jobs,
    #[inject] user: &User,
    #[inject] key: &IdempotencyKey,
    #[strict(max = 100_000_000)] below: u32,
) -> Result<Started, ToolError> {
    let mut jobs = jobs.lock();
    let own = || jobs.iter().filter(|job| job.user == *user);
    // A retried call has the key of its first attempt, and gets that attempt's job.
    if let Some(job) = own().find(|job| job.key == *key) {
        return Ok(Started {
            job_id: job.id.clone(),
        });
    }
    if own().filter(|job| !job.status.borrow().is_done()).count() >= MAX_RUNNING_PER_USER {
        let message =
            "Too many jobs are running. Wait for one with get_job_status, then try again.";
        return Err(ToolError::new("too_many_jobs", message).retryable(true));
    }
    let id = format!("JOB-{}", own().count() + 1);
    let (reporter, status) = watch::channel(Status::Running { percent: 0 });
    tokio::task::spawn_blocking(move || count_primes(below.into(), &reporter));
    jobs.push(Job {
        id: id.clone(),
        user: user.clone(),
        key: key.clone(),
        status,
    });
    Ok(Started { job_id: id })
}

/// Wait for a job to finish. Returns its result, or how far it has got when the wait is over.
#[tool(read_only, group = "jobs")]
pub async fn get_job_status(
    #[inject] jobs: &Jobs,
    #[inject] user: &User,
    #[strict(pattern = "^JOB-[0-9]+$")] job_id: &str,
    #[strict(max = 30, default = 30)] wait_seconds: u8,
) -> Result<Status, ToolError> {
    let status = jobs
        .lock()
        .iter()
        .find(|job| job.user == *user && job.id == job_id)
        .map(|job| job.status.clone());
    let mut status = status.ok_or_else(|| {
        ToolError::new(
            "not_found",
            "No such job. Use the id that start_prime_count returned.",
        )
    })?;
    let wait = Duration::from_secs(wait_seconds.into());
    if let Ok(Err(worker_gone)) = tokio::time::timeout(wait, status.wait_for(Status::is_done)).await
    {
        return Err(ToolError::internal(worker_gone));
    }
    Ok(*status.borrow())
}

impl Status {
    fn is_done(&self) -> bool {
        matches!(self, Self::Done { .. })
    }
}

/// Trial division, which is slow enough to need a job.
fn count_primes(below: u64, reporter: &watch::Sender<Status>) {
    let mut primes = 0;
    for n in 2..below {
        primes += u64::from((2..=n.isqrt()).all(|divisor| n % divisor != 0));
        if n % 10_000 == 0
            && reporter
                .send(Status::Running {
                    percent: n * 100 / below,
                })
                .is_err()
        {
            return;
        }
    }
    reporter.send_replace(Status::Done { primes });
}
