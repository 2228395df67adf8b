//! `cargo run --bin support`

use std::process::ExitCode;
use std::{env, io};

use anyhow::{Context as _, Result, ensure};
use clap::error::ErrorKind;
use clap::{Parser, Subcommand};
use toolkit_core::{Context, Registry};
use toolkit_examples::support::{self, Session, script};
use toolkit_examples::terminal::{Terminal, printable};
use toolkit_runtime::{Agent, Client};
use toolkit_test::cli::{self, Program};
use tracing_subscriber::filter::LevelFilter;

const ENVIRONMENT: &str = "\
Environment:
  OPENAI_MODEL     The model to ask. If it is not set, a scripted model plays one conversation
  OPENAI_API_KEY   The key, which only OpenAI's own address needs
  OPENAI_BASE_URL  Another Responses server, such as http://127.0.0.1:8080/v1";

const NEEDS_MODEL: &str =
    "needs a real model: set OPENAI_MODEL, and OPENAI_API_KEY or OPENAI_BASE_URL";

/// A support desk in which a model looks up customers, invoices and tickets, and asks you before
/// it refunds anything. Its SQLite database is made up, and starts afresh on each run.
#[derive(Parser)]
#[command(name = "support", after_help = ENVIRONMENT)]
struct Cli {
    /// What to ask, such as "Sort out ticket TCK-1". Leave it out to chat
    request: Option<String>,

    /// The company whose desk you are signed in to
    #[arg(long, global = true, default_value = "acme", value_parser = ["acme", "globex"])]
    tenant: String,

    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Serve the tools to an MCP client, on standard input and output
    Mcp,
    #[command(flatten)]
    Toolkit(cli::Command),
}

#[tokio::main]
async fn main() -> ExitCode {
    // The cause of a tool's `internal_error` goes to the log and nowhere else.
    tracing_subscriber::fmt()
        .with_max_level(LevelFilter::ERROR)
        .with_writer(io::stderr)
        .init();
    match run(Cli::parse()).await {
        Ok(code) => code,
        // The reader has seen enough, as with `support | head`.
        Err(error)
            if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {}", printable(&format!("{error:#}")));
            ExitCode::FAILURE
        }
    }
}

async fn run(cli: Cli) -> Result<ExitCode> {
    let session = Session {
        tenant: cli.tenant,
        user: "sam".into(),
    };
    let ctx = support::context(support::open_database().await?, session);
    match cli.command {
        Some(Command::Toolkit(command)) => {
            let agent = agent_for(&command).unwrap_or_else(|error| {
                // As for any subcommand that cannot start, the exit code is 2.
                let message = printable(&format!("{error:#}")) + "\n";
                clap::Error::raw(ErrorKind::MissingRequiredArgument, message).exit()
            });
            return Ok(Program::new(agent, ctx).run(command).await);
        }
        Some(Command::Mcp) => {
            let server = toolkit_mcp::Server::new("support", Registry::group("support")?);
            server.serve_stdio(ctx).await?;
        }
        None => converse(cli.request, ctx).await?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Only a live eval sends requests, so the other subcommands need no model or key.
fn agent_for(command: &cli::Command) -> Result<Agent> {
    if command.is_live() {
        let model = model().context(format!("this eval {NEEDS_MODEL}; or pass --replay"))?;
        return support::agent(Client::from_env()?, &model);
    }
    let model = model().unwrap_or_else(|| support::RECORDED_MODEL.into());
    support::agent(Client::new("unused")?, &model)
}

fn model() -> Option<String> {
    env::var("OPENAI_MODEL")
        .ok()
        .filter(|model| !model.trim().is_empty())
}

async fn converse(request: Option<String>, ctx: Context) -> Result<()> {
    let mut terminal = Terminal::stdio();

    let Some(model) = model() else {
        ensure!(request.is_none(), "your own request {NEEDS_MODEL}");
        return script::play(&mut terminal, &ctx).await;
    };
    let agent = support::agent(Client::from_env()?, &model)?;
    match request {
        Some(request) => {
            terminal.show("you", &request)?;
            terminal.run(&agent, request, &ctx).await.map(drop)
        }
        None => terminal.chat(&agent, &ctx).await,
    }
}
