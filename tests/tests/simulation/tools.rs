//! One tool of each effect. A job's fault decides how it behaves.

use std::panic::resume_unwind;

use tokio::time::sleep;
use toolkit_core::{IdempotencyKey, Registry, ToolError, registry, tool};

use crate::fault::Fault;
use crate::world::{CALL_TIMEOUT, LEASE, SECRET, Tool, World};

type Reply = Result<&'static str, ToolError>;

pub(crate) fn deployed() -> Registry {
    registry![look, label, erase, send].unwrap()
}

/// `erase` has another schema, and `send` is gone.
pub(crate) fn redeployed() -> Registry {
    registry![look, label, erase_more].unwrap()
}

/// Look.
#[tool(read_only)]
async fn look(#[inject] world: &World, job: u8) -> Reply {
    work(world, Tool::Look, job.into(), "").await
}

/// Label.
#[tool(idempotent)]
async fn label(#[inject] world: &World, #[inject] key: &IdempotencyKey, job: u8) -> Reply {
    work(world, Tool::Label, job.into(), key).await
}

/// Erase.
#[tool(destructive, summary = "before {job}")]
async fn erase(#[inject] world: &World, #[inject] key: &IdempotencyKey, job: u8) -> Reply {
    work(world, Tool::Erase, job.into(), key).await
}

/// Erase.
#[tool(destructive, name = "erase", summary = "after {job}")]
async fn erase_more(#[inject] world: &World, #[inject] key: &IdempotencyKey, job: u16) -> Reply {
    let was_shown = world.state().jobs[usize::from(job)].was_shown_redeployed;
    world.check(was_shown, || {
        format!("job {job} was approved for another tool")
    });
    work(world, Tool::Erase, job.into(), key).await
}

/// Send.
#[tool(destructive, preview = preview_send)]
async fn send(#[inject] world: &World, #[inject] key: &IdempotencyKey, job: u8) -> Reply {
    work(world, Tool::Send, job.into(), key).await
}

async fn preview_send(world: &World, _: &IdempotencyKey, job: u8) -> Reply {
    sleep(LEASE / 9).await;
    let mut state = world.state();
    if state.jobs[usize::from(job)].fault != Some(Fault::PreviewError) {
        return Ok("a letter");
    }
    state.count(Fault::PreviewError);
    let not_found = ToolError::new("not_found", "No such draft.");
    Err(state.pick([not_found, ToolError::internal(SECRET)]))
}

async fn work(world: &World, tool: Tool, job: usize, key: &str) -> Reply {
    let (fault, time) = {
        let mut state = world.state();
        state.execute(job, tool, key);
        let fault = state.jobs[job].fault;
        fault.inspect(|&fault| state.count(fault));
        (fault, LEASE * state.rng.u32(..3) / 9)
    };
    sleep(time).await;
    match fault {
        Some(Fault::ToolError) => return Err(ToolError::new("not_found", "No such job.")),
        Some(Fault::HiddenError) => return Err(ToolError::internal(SECRET)),
        // A panic that prints nothing.
        Some(Fault::Panic) => resume_unwind(Box::new(SECRET)),
        Some(Fault::SlowTool) => sleep(LEASE * 3).await,
        Some(Fault::HungTool) => std::future::pending().await,
        _ => {}
    }
    world.state().jobs[job].successes += 1;
    Ok("ok")
}

const _: () = assert!(LEASE.as_millis() * 4 < CALL_TIMEOUT.as_millis());
