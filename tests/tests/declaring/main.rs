//! Declaring tools and calling them through `toolkit-core` alone.

mod agreement;
mod answers;
mod arguments;
mod billing;
mod descriptions;
mod escaping;
mod foreign;
mod functions;
mod gate;
mod injection;
mod library;
mod outputs;
mod registries;
mod serde_attributes;
mod support;
mod text_tools;
mod types;
