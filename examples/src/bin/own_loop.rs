//! `toolkit-core` alone, inside a loop of plain reqwest and `serde_json`.
//!
//! `cargo run --bin own_loop`

use std::env;

use anyhow::{Context as _, Result, bail};
use serde_json::{Value, json};
use toolkit_core::{Context, Registry, printable, tool};
use toolkit_test::{ScriptedServer, Step};

/// Multiply two whole numbers exactly.
#[tool(read_only)]
async fn multiply(a: i32, b: i32) -> i64 {
    i64::from(a) * i64::from(b)
}

async fn ask(base_url: &str, key: &str, model: &str) -> Result<()> {
    let (registry, ctx) = (Registry::collect()?, Context::new());
    let http = reqwest::Client::new();
    let url = format!("{}/responses", base_url.trim_end_matches('/'));
    let mut input = vec![json!({"role": "user", "content": "What is 1234 times 5678?"})];

    for _ in 0..8 {
        let body = json!({
            "model": model,
            "tools": registry.definitions(),
            "input": input,
            "store": false,
            "include": ["reasoning.encrypted_content"],
        });
        let request = http
            .post(&url)
            .bearer_auth(key)
            .header("content-type", "application/json");
        let reply = request
            .body(body.to_string())
            .send()
            .await?
            .error_for_status()?;
        let response: Value = serde_json::from_slice(&reply.bytes().await?)?;
        if response["status"] != "completed" {
            bail!("the response is {}", response["status"]);
        }
        let items = response["output"].as_array().context("no output")?;
        input.extend_from_slice(items);

        for item in items {
            if item["type"] == "message" {
                println!("{}", printable(text(&item["content"][0]["text"])));
            } else if item["type"] == "function_call" {
                // This never fails: an unknown name or a wrong argument is an output too.
                let (name, arguments) = (text(&item["name"]), text(&item["arguments"]));
                let output = registry.call(name, arguments, &ctx).await;
                input.push(json!({
                    "type": "function_call_output",
                    "call_id": item["call_id"],
                    "output": output,
                }));
            }
        }
        if items.iter().all(|item| item["type"] != "function_call") {
            return Ok(());
        }
    }
    bail!("the model is still calling tools after 8 requests")
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

#[tokio::main]
async fn main() -> Result<()> {
    if let Ok(model) = env::var("OPENAI_MODEL") {
        let url = env::var("OPENAI_BASE_URL").unwrap_or("https://api.openai.com/v1".into());
        let key = env::var("OPENAI_API_KEY").unwrap_or_default();
        return ask(&url, &key, &model).await;
    }
    println!("The model is scripted. Set OPENAI_MODEL for a real one.");
    let server = ScriptedServer::start([
        Step::call("multiply", json!({"a": 1234, "b": 5678})),
        Step::with(|request| Step::answer(format!("It is {}.", request.outputs()[0].1))),
    ])
    .await;
    ask(server.url(), "unused", "scripted").await
}
