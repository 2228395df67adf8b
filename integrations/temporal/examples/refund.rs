//! A refund that waits for approval in Temporal, with a scripted model. Against
//! `temporal server start-dev`, run `cargo run -p toolkit-temporal --example refund --` with:
//!
//! - `worker`, which you may kill and restart at any point;
//! - `ask`, which prints the command that approves;
//! - `approve PAUSE CALL`.

use std::env;

use anyhow::bail;
use serde_json::json;
use toolkit_core::{Context, Registry, tool};
use toolkit_runtime::{Agent, Decisions, Outcome};
use toolkit_temporal::DurableAgent;
use toolkit_temporal::client::{Client, ClientOptions, ConnectionOptions, Url};
use toolkit_temporal::sdk::runtime::RuntimeOptions;
use toolkit_temporal::sdk::{Runtime, Worker, WorkerOptions};
use toolkit_test::{ScriptedServer, Step};

const TASK_QUEUE: &str = "refunds";
const OWNER: &str = "acme/user-17";

/// Stands for a client that holds the owner's credentials.
struct Billing {
    account: String,
}

/// Send money back for one paid invoice.
#[tool(destructive, summary = "Refund {invoice_id}")]
async fn refund_invoice(#[inject] billing: &Billing, invoice_id: &str) {
    println!("Refunded {invoice_id} for {}.", billing.account);
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let address = env::var("TEMPORAL_ADDRESS").unwrap_or_else(|_| "127.0.0.1:7233".into());
    let connection = ConnectionOptions::new(Url::parse(&format!("http://{address}"))?).build();
    let connect = || Client::connect(connection, ClientOptions::new("default").build());

    let arguments: Vec<_> = env::args().skip(1).collect();
    let outcome = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["worker"] => return work(connect().await?).await,
        ["ask"] => {
            let agent = DurableAgent::new(connect().await?, TASK_QUEUE);
            agent.run("Refund INV-7.", OWNER).await?
        }
        ["approve", pause, call] => {
            let agent = DurableAgent::new(connect().await?, TASK_QUEUE);
            agent
                .resume(pause, Decisions::new().approve(call), OWNER)
                .await?
        }
        _ => bail!("usage: refund worker | ask | approve PAUSE CALL"),
    };
    match outcome {
        Outcome::Paused(pause) => {
            for call in pause.pending() {
                println!("{}? Run this example with:", call.summary());
                println!("approve {} {}", pause.id(), call.id());
            }
        }
        Outcome::Finished(answer) => println!("{}", answer.text()),
        other => println!("{other:?}"),
    }
    Ok(())
}

async fn work(client: Client) -> anyhow::Result<()> {
    let model = ScriptedServer::respond_with(|request| match request.outputs().pop() {
        None => Step::call("refund_invoice", json!({"invoice_id": "INV-7"})),
        Some((_, output)) => Step::answer(format!("The refund ended in: {output}")),
    })
    .await;
    let agent = Agent::builder(model.client(), "scripted", Registry::collect()?).build()?;

    let mut options = WorkerOptions::new(TASK_QUEUE).build();
    toolkit_temporal::register(&mut options, &agent, |owner| async move {
        Ok(Context::new().with(Billing { account: owner }))
    })?;
    let runtime = Runtime::from_current_tokio(RuntimeOptions::default())?;
    Ok(Worker::new(&runtime, client, options)?.run().await?)
}
