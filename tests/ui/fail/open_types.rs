use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use toolkit_core::{StrictSchema, tool};

type Labels = HashMap<String, String>;

/// Takes what strict mode cannot express.
#[tool(read_only)]
async fn label(_labels: HashMap<String, String>, _extra: Option<serde_json::Value>, _cell: (u16, String)) {}

/// Takes it under another name.
#[tool(read_only)]
async fn relabel(_labels: Labels) {}

#[derive(Deserialize, StrictSchema)]
struct Order {
    lines: Vec<BTreeMap<String, u8>>,
}

/// Adds no error of its own.
#[tool(read_only)]
async fn order(_order: Order, _point: Point) {}

#[derive(Deserialize, StrictSchema)]
struct Point(f32, f32);

#[derive(Deserialize, StrictSchema)]
enum Never {}

fn main() {}
