//! Compile-error and end-to-end tests of the toolkit crates.
