use serde::Deserialize;
use toolkit_core::{StrictSchema, tool};

/// Has rules that cannot be read.
#[tool(read_only)]
async fn unreadable(
    #[strict(minimum = 1, max = "ten", min = 0, exclusive_min = 0)] _a: u8,
    #[strict(format = "uri")] _b: &str,
    #[strict(format = "datetime")] _c: &str,
    #[strict(pattern = "^(?!admin)")] _d: &str,
    #[strict(pattern = "(?i)^a")] _e: &str,
    #[strict(pattern = r"(a)\1")] _f: &str,
    #[strict(pattern = "[a-")] _g: &str,
    #[strict(pattern = "^[a-z]+$", default = "A")] _h: &str,
    #[strict(default = String::new())] _i: String,
    #[strict(default = None)] _j: Option<u8>,
    #[strict(default)] _k: u8,
) {
}

#[derive(Deserialize, StrictSchema)]
#[strict(default = 1)]
struct Misplaced {
    #[strict(rename = "b")]
    a: u8,
}

#[derive(Deserialize, StrictSchema)]
enum State {
    Open,
}

#[derive(Deserialize, StrictSchema)]
struct Sku(#[strict(pattern = "^K")] String);

/// Has rules that no value meets.
#[tool(read_only)]
async fn contradictory(
    #[strict(min = 10, max = 1)] _a: u8,
    #[strict(min = 300)] _b: u8,
    #[strict(min_length = 3, max_length = 2)] _c: &str,
    #[strict(min_items = 3)] _d: [u8; 2],
    #[strict(multiple_of = 0)] _e: u8,
) {
}

/// Has rules for other types.
#[tool(read_only)]
async fn mismatched(
    #[strict(max = 10)] _a: &str,
    #[strict(max_length = 10)] _b: u8,
    #[strict(max_items = 10)] _c: &str,
    #[strict(pattern = "7$")] _d: Sku,
) {
}

/// Has defaults that it would refuse.
#[tool(read_only)]
async fn defaults(
    #[strict(max = 5, default = 10)] _a: u8,
    #[strict(default = "ten")] _b: u8,
    #[strict(default = "Closed")] _c: State,
) {
}

fn main() {}
