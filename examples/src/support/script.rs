//! The conversation that plays when there is no real model.

use std::io::{BufRead, Write};

use anyhow::Result;
use serde_json::{Value, json};
use toolkit_core::Context;
use toolkit_test::{Request, ScriptedServer, Step};

use crate::terminal::Terminal;

/// What to tell the person before the script plays.
pub const NOTICE: &str = "The model is scripted, because OPENAI_MODEL is not set. \
                      The tools, the database and the HTTP requests are real.";
/// The request that the script answers, whatever was asked.
pub const REQUEST: &str = "Dana says she was charged twice. Sort out ticket TCK-1.";

/// Runs the desk's agent against a scripted server.
pub async fn play(terminal: &mut Terminal<impl Write, impl BufRead>, ctx: &Context) -> Result<()> {
    let server = ScriptedServer::respond_with(next_step).await;
    terminal.show("note", NOTICE)?;
    terminal.show("you", REQUEST)?;
    let run = terminal
        .run(&super::agent(server.client(), "scripted")?, REQUEST, ctx)
        .await;
    server.finish()?;
    run.map(drop)
}

/// Reads the turn's results so far, so that what the script says is true of what happened.
pub fn next_step(request: &Request) -> Step {
    let mut turns = request.input().rsplit(|item| item["role"] == "user");
    let results: Vec<Value> = (turns.next().into_iter().flatten())
        .filter_map(|item| item["output"].as_str())
        .map(|output| serde_json::from_str(output).unwrap_or_default())
        .collect();
    let errors: Vec<_> = results
        .iter()
        .map(|result| result["error"].as_str())
        .collect();
    match errors[..] {
        [] => Step::calls([
            ("get_ticket", json!({"ticket_id": "TCK-1"})),
            ("search_customers", json!({"query": "Dana", "cursor": null})),
        ]),
        [None, None] => Step::call(
            "list_invoices",
            json!({"customer_id": "CUS-1", "state": "paid", "limit": 2, "cursor": null}),
        ),
        [None, None, None] => Step::call(
            "refund_invoice",
            json!({"invoice_id": "INV-1003", "amount_cents": 4900}),
        ),
        [_, _, _, None] => set_ticket("solved"),
        [_, _, _, Some("denied")] => set_ticket("escalated"),
        [_, _, _, None, None] => Step::answer(
            "Dana paid for November twice, as INV-1002 and INV-1003. \
             I refunded the second $49.00 and marked TCK-1 as solved.",
        ),
        [_, _, _, Some("denied"), None] => Step::answer(
            "Dana paid for November twice, as INV-1002 and INV-1003. \
             The refund was not approved, so no money has moved. I escalated TCK-1.",
        ),
        [Some("not_found"), _] => {
            Step::answer("This desk has no ticket TCK-1, so I have changed nothing.")
        }
        _ => Step::answer("A call failed, so I stopped. Its result is above."),
    }
}

fn set_ticket(state: &str) -> Step {
    Step::call(
        "set_ticket_state",
        json!({"ticket_id": "TCK-1", "state": state}),
    )
}
