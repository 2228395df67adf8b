//! `cargo run --bin jobs`

use clap::Parser;
use toolkit_examples::jobs;
use toolkit_examples::terminal::Terminal;

/// Shows a scripted model starting long work with one tool and waiting for it with another.
#[derive(Parser)]
#[command(name = "jobs")]
struct Cli;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    Cli::parse();
    jobs::script::play(&mut Terminal::stdio()).await
}
