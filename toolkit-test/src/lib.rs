//! Test toolkit agents without a model.
//!
//! [`ScriptedServer`] is a Responses API on loopback that plays the [`Step`]s you give it and
//! refuses the requests that OpenAI refuses. [`check_strict`] is its schema check on its own.
//!
//! [`Recorder`] records a real model once and replays it offline, and [`eval`] scores how well a
//! model picks among the tools.
//!
//! [`Review`] checks a toolset's design, [`Snapshot`] guards its interface, and [`Report`] sums up
//! an agent. The `cli` feature offers subcommands that a program can mount.

mod alternatives;
#[cfg(feature = "cli")]
pub mod cli;
pub mod eval;
mod json;
mod loopback;
mod printing;
mod record;
mod report;
mod review;
mod server;
mod snapshot;
mod store;
mod stored;
mod strict;

pub use record::{Recorder, RecordingError};
pub use report::Report;
pub use review::{DefinitionError, Finding, Findings, Review, Rule, UnknownRule};
pub use server::{Problem, Request, ScriptError, ScriptedServer, Step};
pub use snapshot::{Change, Changes, Snapshot, SnapshotError};
pub use store::{StoreViolation, check_store};
pub use strict::{StrictError, check_strict};
