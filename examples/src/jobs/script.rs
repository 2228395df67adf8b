//! A scripted model that starts a job and waits for it.

use std::io::{BufRead, Write};

use anyhow::Result;
use serde_json::{Value, json};
use toolkit_core::{Context, Registry};
use toolkit_runtime::Agent;
use toolkit_test::{Request, ScriptedServer, Step};

use super::{Jobs, User};
use crate::terminal::Terminal;

const REQUEST: &str = "How many primes are there below a million?";

/// Runs an agent with the job tools against a scripted server.
pub async fn play(terminal: &mut Terminal<impl Write, impl BufRead>) -> Result<()> {
    let server = ScriptedServer::respond_with(next_step).await;
    let agent = Agent::builder(server.client(), "scripted", Registry::group("jobs")?).build()?;
    let ctx = Context::new()
        .with(Jobs::default())
        .with(User("sam".into()))
        .owner("sam");

    terminal.show(
        "note",
        "The model is scripted. The tools, the job and the HTTP requests are real.",
    )?;
    terminal.show("you", REQUEST)?;
    let run = terminal.run(&agent, REQUEST, &ctx).await;
    server.finish()?;
    run.map(drop)
}

fn next_step(request: &Request) -> Step {
    let outputs = request.outputs();
    let results: Vec<Value> = outputs
        .iter()
        .map(|(_, output)| serde_json::from_str(output).unwrap_or_default())
        .collect();
    let poll = |started: &Value, wait_seconds: u8| {
        Step::call(
            "get_job_status",
            json!({"job_id": started["job_id"], "wait_seconds": wait_seconds}),
        )
    };
    match &results[..] {
        [] => Step::call("start_prime_count", json!({"below": 1_000_000})),
        // A first look without waiting, to show a job that is under way.
        [started] => poll(started, 0),
        [started, .., last] if last["status"] == "running" => poll(started, 30),
        [.., last] if last["status"] == "done" => {
            Step::answer(format!("There are {}.", last["primes"]))
        }
        _ => Step::answer("The job failed. Its result is above."),
    }
}
