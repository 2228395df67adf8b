//! Every test of this crate, in one binary because linking is slow.

mod server;
mod strict;
