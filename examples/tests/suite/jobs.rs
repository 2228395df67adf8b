//! The job tools, called as plain functions.

use toolkit_core::{IdempotencyKey, ToolError};
use toolkit_examples::jobs::{Jobs, Status, User, get_job_status, start_prime_count};

/// Far more than a test has time to count.
const ENDLESS: u32 = 100_000_000;

async fn start(jobs: &Jobs, user: &str, key: &str, below: u32) -> Result<String, ToolError> {
    Ok(
        start_prime_count(jobs, &User(user.into()), &IdempotencyKey::new(key), below)
            .await?
            .job_id,
    )
}

async fn status(
    jobs: &Jobs,
    user: &str,
    job_id: &str,
    wait_seconds: u8,
) -> Result<Status, ToolError> {
    get_job_status(jobs, &User(user.into()), job_id, wait_seconds).await
}

#[tokio::test]
async fn a_job_gives_its_result_to_its_user_only() {
    let jobs = Jobs::default();
    let id = start(&jobs, "sam", "a", 100).await.unwrap();
    assert_eq!(
        status(&jobs, "sam", &id, 30).await,
        Ok(Status::Done { primes: 25 })
    );
    assert_eq!(
        status(&jobs, "sam", &id, 0).await,
        Ok(Status::Done { primes: 25 })
    );
    assert_eq!(
        status(&jobs, "kim", &id, 0).await.unwrap_err().code(),
        "not_found"
    );
    assert_eq!(
        status(&jobs, "sam", "JOB-9", 0).await.unwrap_err().code(),
        "not_found"
    );
}

#[tokio::test]
async fn starting_returns_at_once_and_a_retry_starts_nothing() {
    let jobs = Jobs::default();
    let id = start(&jobs, "sam", "a", ENDLESS).await.unwrap();
    assert!(matches!(
        status(&jobs, "sam", &id, 0).await,
        Ok(Status::Running { .. })
    ));
    assert_eq!(start(&jobs, "sam", "a", ENDLESS).await.unwrap(), id);

    assert_ne!(start(&jobs, "sam", "b", ENDLESS).await.unwrap(), id);
    let refused = start(&jobs, "sam", "c", ENDLESS).await.unwrap_err();
    assert_eq!(
        (refused.code(), refused.is_retryable()),
        ("too_many_jobs", true)
    );
    start(&jobs, "kim", "d", 0).await.unwrap();
}
