//! The support desk with a real model. These assert on calls, because prose varies.
//!
//! ```sh
//! OPENAI_MODEL=.. OPENAI_API_KEY=.. cargo test -p toolkit-examples live:: -- --ignored --nocapture
//! ```

use std::collections::BTreeSet;

use serde_json::Value;
use toolkit_core::Context;
use toolkit_examples::support::{agent, context, open_database};
use toolkit_runtime::{Agent, Client, Event, Outcome};

use crate::session;

async fn desk() -> (Agent, Context) {
    let model = std::env::var("OPENAI_MODEL").expect("OPENAI_MODEL names the model to test");
    (
        agent(Client::from_env().unwrap(), &model).unwrap(),
        context(open_database().await.unwrap(), session("acme")),
    )
}

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[tokio::test]
#[ignore = "asks the model that OPENAI_MODEL names"]
async fn live_tool_call() {
    let (agent, ctx) = desk().await;
    let outcome = agent.run("Look up invoice INV-1001.", &ctx).await.unwrap();
    let items: Vec<_> = outcome
        .conversation()
        .items()
        .map(|item| json(item.get()))
        .collect();
    for item in &items {
        println!("{item}");
    }

    let call = items
        .iter()
        .find(|item| item["type"] == "function_call")
        .expect("a call");
    assert_eq!(call["name"], "get_invoice");
    assert_eq!(
        json(call["arguments"].as_str().unwrap())["invoice_id"],
        "INV-1001"
    );
    let is_its_output = |item: &&Value| {
        item["type"] == "function_call_output" && item["call_id"] == call["call_id"]
    };
    let output = items.iter().find(is_its_output).expect("the call's output");
    assert_eq!(
        json(output["output"].as_str().unwrap())["amount_cents"],
        4900
    );
    assert!(matches!(outcome, Outcome::Finished(_)), "{outcome:?}");
}

#[tokio::test]
#[ignore = "asks the model that OPENAI_MODEL names"]
async fn live_streamed_parallel_calls() {
    let (agent, ctx) = desk().await;
    let mut events = agent.stream("Look up invoice INV-1001 and invoice INV-1004.", &ctx);
    let (mut found, mut text) = (BTreeSet::new(), String::new());
    let outcome = loop {
        match events.next().await.expect("an outcome").unwrap() {
            Event::CallFinished(call, output) => {
                println!("{} {} -> {}", call.tool(), call.arguments(), output.text());
                found.extend(
                    json(output.text())["invoice_id"]
                        .as_str()
                        .map(str::to_owned),
                );
            }
            Event::Text(delta) => text += &delta,
            Event::Done(outcome) => break outcome,
            _ => {}
        }
    };
    println!("{text}");

    assert_eq!(Vec::from_iter(found), ["INV-1001", "INV-1004"]);
    assert_eq!(
        outcome.steps(),
        2,
        "both calls should come in one response, and then the answer"
    );
    let Outcome::Finished(answer) = outcome else {
        panic!("{outcome:?}")
    };
    assert!(!answer.text().is_empty() && text.trim_end().ends_with(answer.text().trim_end()));
}
