//! `cargo run --bin chat`

mod chat;
mod guard;
mod routes;
mod view;

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::{env, io};

use anyhow::{Context as _, Result};
use clap::Parser;
use tokio::net::TcpListener;
use toolkit_examples::support::script;
use toolkit_runtime::Client;
use toolkit_test::ScriptedServer;
use tracing_subscriber::filter::LevelFilter;

use self::chat::Chat;

/// The support desk as a web page on this machine. Set `OPENAI_MODEL`, and `OPENAI_API_KEY` or
/// `OPENAI_BASE_URL`, to talk to a real model. Otherwise the model is scripted.
#[derive(Parser)]
#[command(name = "chat")]
struct Cli {
    /// The port on 127.0.0.1, or 0 for any that is free
    #[arg(long, default_value_t = 3000)]
    port: u16,

    /// The SQLite file for the desk's made-up data, the chat and its pause
    #[arg(long, default_value = "chat.db")]
    database: PathBuf,
}

#[tokio::main]
async fn main() -> ExitCode {
    tracing_subscriber::fmt()
        .with_max_level(LevelFilter::WARN)
        .with_writer(io::stderr)
        .init();
    let Err(error) = serve(Cli::parse()).await else {
        return ExitCode::SUCCESS;
    };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

async fn serve(Cli { port, database }: Cli) -> Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
        .await
        .with_context(|| format!("cannot listen on port {port}; choose another with --port"))?;

    let scripted_server;
    let (client, model) = match env::var("OPENAI_MODEL") {
        Ok(model) if !model.trim().is_empty() => (Client::from_env()?, model),
        _ => {
            println!("{}", script::NOTICE);
            scripted_server = ScriptedServer::respond_with(script::next_step).await;
            (scripted_server.client(), chat::SCRIPTED.into())
        }
    };
    let chat = Chat::open(&database, client, &model)
        .await
        .with_context(|| format!("cannot keep the chat in {}", database.display()))?;

    println!("Open http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, routes::router(chat)).await?)
}
