//! Every test of this crate, in one binary because linking is slow.

mod eval;
mod record;
mod report;
mod review;
mod server;
mod snapshot;
mod strict;
