//! Runs against a real Temporal server, with workers as real processes and a scripted model.
//! `.ci/temporal` starts the server and runs the `live_` tests.

mod approvals;
mod crashes;
mod history;
mod runs;
mod site;
mod worker;
