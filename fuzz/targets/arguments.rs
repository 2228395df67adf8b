//! Any text as a tool's arguments, with the `jsonschema` crate as a second opinion.

#![no_main]

use std::sync::{LazyLock, Mutex};

use futures_util::FutureExt as _;
use jsonschema::Validator;
use serde::Deserialize;
use serde_json::Value;
use toolkit_core::{Context, DEFAULT_MAX_OUTPUT, Invocation, StrictSchema, Tool, registry, tool};

/// Below the check's limit on nesting, past which the schema accepts more than the check.
const SHALLOW: usize = 60;

#[derive(Debug, Deserialize, StrictSchema)]
#[serde(rename_all = "snake_case")]
enum Speed {
    Slow,
    Fast,
}

#[allow(dead_code, reason = "read through `Debug`")]
#[derive(Debug, Deserialize, StrictSchema)]
#[serde(tag = "by", rename_all = "snake_case")]
enum Delivery {
    Pickup,
    Courier {
        #[strict(min = 1, max = 9)]
        zone: u8,
        speed: Option<Speed>,
    },
}

#[allow(dead_code, reason = "read through `Debug`")]
#[derive(Debug, Deserialize, StrictSchema)]
#[serde(rename_all = "snake_case")]
enum Filter {
    All,
    Not(Box<Filter>),
    Any(Vec<Filter>),
    Over { weight: i32 },
}

/// What each execution was given.
static RUNS: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Ship.
#[tool(destructive, summary = "Ship {sku}: {note}")]
async fn ship(
    #[strict(pattern = "^[A-Z]-[0-9]+$")] sku: &str,
    #[strict(max_length = 12)] note: Option<String>,
    #[strict(min = 5, max = 500, multiple_of = 5, default = 10)] count: u32,
    #[strict(exclusive_min = 0, max = 1000)] price: Option<f64>,
    #[strict(max_items = 3)] legs: Option<Vec<Delivery>>,
    filter: Option<Filter>,
    insured: Option<bool>,
) {
    let given = format!("{:?}", (sku, note, count, price, legs, filter, insured));
    RUNS.lock().unwrap().push(given);
}

static SHIP: LazyLock<(Tool, Validator)> = LazyLock::new(|| {
    let tool = registry![ship].unwrap().tools()[0].clone();
    let schema = serde_json::from_str(tool.parameters().unwrap().get()).unwrap();
    (tool, jsonschema::validator_for(&schema).unwrap())
});

libfuzzer_sys::fuzz_target!(|arguments: &str| {
    let (tool, schema) = &*SHIP;
    let (checked, run) = (tool.check(arguments), approve_and_run(tool, arguments));
    assert_eq!(checked.is_ok(), run.is_some());
    if let Ok(canonical) = checked {
        assert!(schema.is_valid(&serde_json::from_str(&canonical).unwrap()));
        assert_eq!(tool.check(&canonical).unwrap(), canonical);
        assert_eq!(approve_and_run(tool, &canonical), run);
    }
    // Written out again, it has no repeated keys, and no digits that the validator never saw.
    if let Ok(value) = serde_json::from_str::<Value>(arguments)
        && arguments.matches(['[', '{']).count() < SHALLOW
        && schema.is_valid(&value)
    {
        tool.check(&value.to_string()).unwrap();
    }
});

/// What the function was given, unless the call was refused.
fn approve_and_run(tool: &Tool, arguments: &str) -> Option<String> {
    let ctx = Context::new();
    let output = tool.call(arguments, &ctx, Invocation::new());
    let output = output.now_or_never().unwrap();
    assert!(RUNS.lock().unwrap().is_empty(), "ran without approval");
    if let Some(error) = output.error() {
        assert_eq!(error.code(), "invalid_arguments");
        assert!(output.text().chars().count() <= DEFAULT_MAX_OUTPUT);
        serde_json::from_str::<Value>(output.text()).unwrap();
        return None;
    }
    let proposal = output.into_proposal().unwrap();
    let misleads =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    assert!(!proposal.summary().contains(misleads));
    let output = tool.call_approved(proposal.approve(), &ctx, Invocation::new());
    assert!(output.now_or_never().unwrap().error().is_none());
    Some(RUNS.lock().unwrap().pop().unwrap())
}
