//! Test toolkit agents without a model.
//!
//! [`ScriptedServer`] is a Responses API on loopback that plays the [`Step`]s you give it and
//! refuses the requests that OpenAI refuses. [`check_strict`] is its schema check on its own.

mod json;
mod server;
mod store;
mod strict;

pub use server::{Problem, Request, ScriptError, ScriptedServer, Step};
pub use store::{StoreViolation, check_store};
pub use strict::{StrictError, check_strict};
