use std::rc::Rc;

use toolkit_core::{StrictSchema, tool};

struct Db;
struct Report;

#[derive(StrictSchema)]
struct Filter {}

/// Forgets `#[inject]`.
#[tool(read_only)]
async fn forgets(_db: &Db) {}

/// Clones what cannot be cloned.
#[tool(read_only)]
async fn clones(#[inject] _db: Db) {}

/// Takes what cannot be deserialised.
#[tool(read_only)]
async fn filters(_filter: Filter) {}

/// Returns what cannot be serialised.
#[tool(read_only)]
async fn reports() -> Result<Report, std::io::Error> {
    Ok(Report)
}

/// Is not `Send`.
#[tool(read_only)]
async fn shares() {
    let shared = Rc::new(0);
    std::future::ready(()).await;
    drop(shared);
}

/// Projects the wrong type.
#[tool(read_only)]
async fn projects(#[inject(|size: &u8| *size)] _name: &str) {}

/// Has a preview with other parameters.
#[tool(destructive, preview = describe)]
async fn sends(_draft_id: u32) {}

async fn describe(_draft_id: String) -> String {
    String::new()
}

fn main() {}
