//! Runnable programs built on toolkit.
//!
//! - [`support`]: a support desk with two tenants, whose refunds need a person's approval.
//! - [`jobs`]: work that takes too long for one call.

#![allow(
    clippy::missing_errors_doc,
    reason = "a tool's doc comment is written for the model, which is told of an error when it happens"
)]

pub mod jobs;
pub mod support;
pub mod terminal;
