//! The answer is a Rust value, checked as a tool's arguments are.
//!
//! `cargo run --bin typed_answer`

use anyhow::{Result, bail};
use serde::Deserialize;
use serde_json::json;
use toolkit_core::{Context, Registry, StrictSchema, tool};
use toolkit_runtime::{Agent, Client, Outcome};
use toolkit_test::{ScriptedServer, Step};

#[derive(Deserialize, StrictSchema)]
struct Triage {
    team: Team,
    /// 1 is the most urgent.
    #[strict(min = 1, max = 3)]
    priority: u8,
}

#[derive(Debug, Deserialize, StrictSchema)]
#[serde(rename_all = "snake_case")]
enum Team {
    Billing,
    Shipping,
}

/// Read the oldest ticket that nobody has answered.
#[tool(read_only, open_world)]
async fn read_next_ticket() -> &'static str {
    "You charged my card twice."
}

async fn ask(client: Client, model: &str) -> Result<()> {
    let agent = Agent::builder(client, model, Registry::collect()?).build()?;
    let (agent, ctx) = (agent.answering::<Triage>(), Context::new());

    let Outcome::Finished(answer) = agent.run("Triage the next ticket.", &ctx).await? else {
        bail!("the model gave no answer");
    };
    let Triage { team, priority } = answer.into_value();
    println!("{team:?}, priority {priority}");
    Ok(())
}

#[tokio::main]
async fn main() -> Result<()> {
    if let Ok(model) = std::env::var("OPENAI_MODEL") {
        return ask(Client::from_env()?, &model).await;
    }
    println!("The model is scripted. Set OPENAI_MODEL for a real one.");
    let server = ScriptedServer::start([
        Step::call("read_next_ticket", json!({})),
        // This one is out of range, so it goes back to the model.
        Step::answer(r#"{"team": "billing", "priority": 0}"#),
        Step::answer(r#"{"team": "billing", "priority": 1}"#),
    ])
    .await;
    ask(server.client(), "scripted").await
}
