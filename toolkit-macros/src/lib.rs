//! The procedural macros behind toolkit-core.
