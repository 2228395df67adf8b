//! Calls, a tool's progress and the answer, each shown as it happens.
//!
//! `cargo run --bin streaming`

use std::io::{Write, stdout};

use anyhow::{Result, bail};
use serde_json::json;
use toolkit_core::{Context, Progress, Registry, printable, tool};
use toolkit_runtime::{Agent, Client, Event, Outcome};
use toolkit_test::{ScriptedServer, Step};

/// Count the pallets in all warehouses.
#[tool(read_only)]
async fn count_pallets(#[inject] progress: Progress) -> u32 {
    let mut total = 0;
    for (warehouse, pallets) in [("north", 12), ("south", 30)] {
        total += pallets;
        progress.report(format!("counted the {warehouse} warehouse"));
    }
    total
}

async fn ask(client: Client, model: &str) -> Result<()> {
    let agent = Agent::builder(client, model, Registry::collect()?).build()?;

    let mut events = agent.stream("How many pallets do we have?", &Context::new());
    while let Some(event) = events.next().await {
        match event? {
            Event::CallStarted(call) => println!("[calling {}]", call.tool()),
            Event::Progress(_, report) => println!("[{report}]"),
            Event::Text(text) => {
                print!("{}", printable(&text));
                stdout().flush()?;
            }
            Event::Retrying => println!("\n[the response broke off, and starts again]"),
            Event::Done(Outcome::Finished(answer)) => println!("\n[{} steps]", answer.steps()),
            Event::Done(other) => bail!("there is no answer: {other:?}"),
            _ => {}
        }
    }
    Ok(())
}

#[tokio::main]
async fn main() -> Result<()> {
    if let Ok(model) = std::env::var("OPENAI_MODEL") {
        return ask(Client::from_env()?, &model).await;
    }
    println!("The model is scripted. Set OPENAI_MODEL for a real one.");
    let server = ScriptedServer::start([
        Step::call("count_pallets", json!({})),
        Step::with(|request| Step::answer(format!("We have {} pallets.", request.outputs()[0].1))),
    ])
    .await;
    ask(server.client(), "scripted").await
}
