//! What every contestant shares: the work to do, the tools' results and the clock.
//!
//! The runner starts a contestant with a [`Job`] as its argument and reads back a [`Sample`].

mod job;
mod results;
mod sample;
mod script;

pub use anyhow::{Result, bail, ensure};
pub use job::{Agent, DISPATCHED_TOOL, Job, Loop, dispatch};
pub use results::{Page, respond};
pub use sample::{Sample, block_on};
pub use script::{
    Answer, CALLS_PER_STEP, DESCRIPTIONS, Delivery, INSTRUCTIONS, MODEL, PACE, PROMPT, Script,
    tool_definitions,
};
