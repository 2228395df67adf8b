//! Evals of a scripted model, whose tools panic if they run.

mod cases;
mod output;
mod running;
mod scoring;

use serde::Deserialize;
use serde_json::{Value, json};
use toolkit_core::{Registry, StrictSchema, registry, tool};
use toolkit_runtime::{Agent, AgentBuilder};
use toolkit_test::eval::{CaseResult, Cases, Eval, Results};
use toolkit_test::{ScriptedServer, Step};

/// A panic would be caught and sent to the model, where a test could overlook it.
fn never() -> String {
    eprintln!("an eval ran a handler, a preview or an approver");
    std::process::abort()
}

#[derive(Deserialize, StrictSchema)]
#[serde(rename_all = "snake_case")]
enum Shelf {
    Fiction,
    Science,
}

/// Search the catalogue.
#[tool(read_only, open_world, alias = "find_books")]
#[expect(unused_variables)]
async fn search_books(
    query: &str,
    shelf: Option<Shelf>,
    #[strict(min = 1, max = 50, default = 10)] limit: u8,
) -> String {
    never()
}

/// Look up one book.
#[tool(read_only)]
#[expect(unused_variables)]
async fn get_book(#[strict(pattern = "^B[0-9]+$")] book_id: &str) -> String {
    never()
}

/// Hold books at the desk.
#[tool(idempotent)]
#[expect(unused_variables)]
async fn hold_books(book_ids: Vec<String>) -> String {
    never()
}

/// Charge a fine.
#[tool(destructive, preview = preview_fine)]
#[expect(unused_variables)]
async fn charge_fine(amount_cents: u32) -> String {
    never()
}

#[expect(clippy::unused_async, reason = "a preview is async")]
async fn preview_fine(_: u32) -> String {
    never()
}

fn tools() -> Registry {
    registry![search_books, get_book, hold_books, charge_fine].unwrap()
}

fn builder(server: &ScriptedServer) -> AgentBuilder {
    let builder = Agent::builder(server.client(), "scripted", tools());
    builder.approver(async |_, _| toolkit_runtime::Verdict::deny(never()))
}

fn cases(lines: impl IntoIterator<Item = Value>) -> Cases {
    let lines: Vec<_> = lines.into_iter().map(|it| it.to_string()).collect();
    Cases::parse(&lines.join("\n"), &tools()).unwrap()
}

/// Runs the cases one after another, against these steps.
async fn run(cases: &Cases, steps: impl IntoIterator<Item = Step>) -> Results {
    let server = ScriptedServer::start(steps).await;
    let eval = Eval::new(&builder(&server).build().unwrap());
    eval.concurrency(1).run(cases).await.unwrap()
}

async fn run_one(mut case: Value, steps: impl IntoIterator<Item = Step>) -> CaseResult {
    case["request"] = "Please.".into();
    run(&cases([case]), steps).await.cases()[0].clone()
}

fn book(id: &str) -> (&'static str, Value) {
    ("get_book", json!({"book_id": id}))
}

fn get(id: &str) -> Step {
    Step::calls([book(id)])
}

fn fine(cents: u32) -> Step {
    Step::call("charge_fine", json!({"amount_cents": cents}))
}
