//! Every test of the examples, in one binary because linking is slow.

mod chat;
mod conversation;
mod evals;
mod jobs;
mod live;
mod programs;
mod small;
mod subcommands;
mod tools;

use toolkit_examples::support::Session;

fn session(tenant: &str) -> Session {
    Session {
        tenant: tenant.into(),
        user: "sam".into(),
    }
}
