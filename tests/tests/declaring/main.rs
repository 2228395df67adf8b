//! Declaring tools and calling them through `toolkit-core` alone.

mod billing;
mod support;
