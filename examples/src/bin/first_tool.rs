//! One tool, one question and one answer.
//!
//! `cargo run --bin first_tool`

use anyhow::{Result, bail};
use serde_json::json;
use toolkit_core::{Context, Registry, ToolError, printable, tool};
use toolkit_runtime::{Agent, Client, Outcome};
use toolkit_test::{ScriptedServer, Step};

struct Stock(Vec<(&'static str, u32)>);

/// Count how many of one part are in stock.
#[tool(read_only)]
async fn count_stock(
    #[inject] stock: &Stock,
    /// In the singular, such as "bolt".
    part: &str,
) -> Result<u32, ToolError> {
    match stock.0.iter().find(|(name, _)| *name == part) {
        Some((_, count)) => Ok(*count),
        None => Err(ToolError::new("not_found", "We do not stock that part.")),
    }
}

async fn ask(client: Client, model: &str) -> Result<()> {
    let agent = Agent::builder(client, model, Registry::collect()?).build()?;
    let ctx = Context::new().with(Stock(vec![("bolt", 40), ("washer", 7)]));

    match agent.run("How many bolts do we have?", &ctx).await? {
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
        Step::call("count_stock", json!({"part": "bolt"})),
        Step::with(|request| Step::answer(format!("We have {} bolts.", request.outputs()[0].1))),
    ])
    .await;
    ask(server.client(), "scripted").await
}
