//! A destructive call waits until you have decided.
//!
//! `cargo run --bin approvals`

use anyhow::{Result, bail};
use serde_json::json;
use toolkit_core::{Context, Registry, printable, tool};
use toolkit_runtime::{Agent, Client, Decisions, Outcome};
use toolkit_test::{ScriptedServer, Step};

/// Cancel one order for good.
#[tool(destructive, summary = "Cancel order {order}")]
async fn cancel_order(order: u32) {
    println!("(cancel_order runs for order {order})");
}

async fn ask(client: Client, model: &str) -> Result<()> {
    let agent = Agent::builder(client, model, Registry::collect()?).build()?;
    // Only a context with this owner can resume the run.
    let ctx = Context::new().owner("acme/user-17");

    let mut outcome = agent.run("Cancel order 7.", &ctx).await?;
    // A service would send the pause to its client here, and resume in a later request.
    while let Outcome::Paused(pause) = &outcome {
        let mut decisions = Decisions::new();
        for call in pause.pending() {
            println!("{}? [y/N]", call.summary());
            decisions = match std::io::stdin().lines().next().transpose()? {
                Some(line) if line.trim() == "y" => decisions.approve(call.id()),
                _ => decisions.deny(call.id(), "The user said no."),
            };
        }
        outcome = agent.resume(pause.id(), decisions, &ctx).await?;
    }
    match outcome {
        Outcome::Finished(answer) => println!("{}", printable(answer.text())),
        other => bail!("there is no answer: {other:?}"),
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
        Step::call("cancel_order", json!({"order": 7})),
        Step::with(|request| match request.outputs()[0].1.as_str() {
            "success" => Step::answer("Order 7 is cancelled."),
            _ => Step::answer("Order 7 still stands."),
        }),
    ])
    .await;
    ask(server.client(), "scripted").await
}
