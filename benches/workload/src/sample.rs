//! The clocks.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

/// How long [`Sample::repeat`] keeps going, at least.
const BUDGET: Duration = Duration::from_millis(300);

/// What one process measured. Times are for one iteration.
#[derive(Serialize, Deserialize)]
pub struct Sample {
    /// User and system time of all threads.
    pub cpu: Duration,
    pub wall: Duration,
    pub peak_kibibytes: u32,
    /// How often the work was done, warm-up included.
    pub iterations: u32,
}

impl Sample {
    /// Times `work`, which does the job so many times.
    pub async fn once(iterations: u32, work: impl Future<Output = Result<()>>) -> Result<Self> {
        let (wall, cpu) = (Instant::now(), cpu_time()?);
        work.await?;
        Ok(Self {
            cpu: cpu_time()?.saturating_sub(cpu) / iterations,
            wall: wall.elapsed() / iterations,
            peak_kibibytes: peak_kibibytes()?,
            iterations,
        })
    }

    /// Times a batch of `work`, after a warm-up that also finds the size of the batch.
    pub async fn repeat<T>(mut work: impl AsyncFnMut() -> Result<T>) -> Result<Self> {
        let (start, mut warm_ups) = (Instant::now(), 0);
        while start.elapsed() < BUDGET / 3 {
            black_box(work().await?);
            warm_ups += 1;
        }
        let batch = if start.elapsed() < BUDGET {
            warm_ups * 3
        } else {
            1
        };
        let mut sample = Self::once(batch, async {
            for _ in 0..batch {
                black_box(work().await?);
            }
            Ok(())
        })
        .await?;
        sample.iterations += warm_ups;
        Ok(sample)
    }

    /// Hands the sample to the runner.
    pub fn print(&self) -> Result<()> {
        println!("{}", serde_json::to_string(self)?);
        Ok(())
    }
}

/// Runs `work` on a single-threaded tokio runtime.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    runtime.block_on(work)
}

fn cpu_time() -> Result<Duration> {
    Ok(clock_gettime(ClockId::ProcessCPUTime).try_into()?)
}

fn peak_kibibytes() -> Result<u32> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let mut words = status
        .split_whitespace()
        .skip_while(|word| *word != "VmHWM:");
    Ok(words
        .nth(1)
        .context("the kernel reports no VmHWM")?
        .parse()?)
}
