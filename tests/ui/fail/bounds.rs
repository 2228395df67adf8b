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

/// Lends what it should clone.
#[tool(read_only)]
async fn lends(#[inject(|names: &(String, String)| &names.0)] _name: String) {}

/// Would send an image as base64 text.
#[tool(read_only)]
async fn charts() -> (u8, toolkit_core::Attachment) {
    (1, toolkit_core::Attachment::image_id("file-1"))
}

fn main() {}
