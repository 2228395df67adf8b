//! Runnable programs built on toolkit.
