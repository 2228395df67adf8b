//! Custom tools, which take raw text.

use serde_json::json;
use toolkit_core::{Context, registry, tool};

use crate::support::{call, code};

/// Counts words.
#[tool(read_only, text)]
async fn count_words(
    /// Any prose.
    text: &str,
) -> usize {
    text.split_whitespace().count()
}

/// Rolls dice.
#[tool(read_only, regex = r"\d+d\d+|coin")]
async fn roll(dice: String) -> String {
    dice
}

/// Runs a statement.
#[tool(
    destructive,
    lark = "start: \"DROP \" /[a-z]+/",
    summary = "Run {statement}"
)]
async fn run_sql(#[inject] ctx: &Context, statement: &str) -> String {
    format!("{:?} {statement}", ctx.owner_id())
}

#[test]
fn definitions_are_custom_tools() {
    let registry = registry![count_words, roll, run_sql].unwrap();
    let grammar =
        |syntax, definition| json!({"type": "grammar", "syntax": syntax, "definition": definition});
    let expected = json!([
        {"type": "custom", "name": "count_words", "description": "Counts words.\nInput: Any prose."},
        {"type": "custom", "name": "roll", "description": "Rolls dice.", "format": grammar("regex", r"\d+d\d+|coin")},
        {"type": "custom", "name": "run_sql", "description": "Runs a statement.", "format": grammar("lark", "start: \"DROP \" /[a-z]+/")},
    ]);
    assert_eq!(json!(registry.definitions()), expected);
    assert!(
        registry
            .tools()
            .iter()
            .all(|tool| tool.takes_text() && tool.parameters().is_none())
    );
}

#[tokio::test]
async fn the_text_is_not_json_and_a_regex_must_match_all_of_it() {
    assert_eq!(
        call(&registry![count_words].unwrap(), "{ not \"json")
            .await
            .text(),
        "3"
    );
    let registry = registry![roll].unwrap();
    assert_eq!(call(&registry, "2d6").await.text(), "2d6");
    for input in ["2d6; more", "a coin", "2d6\n", ""] {
        assert_eq!(code(&call(&registry, input).await), "invalid_arguments");
    }
}

#[tokio::test]
async fn approval_applies_unchanged() {
    let registry = registry![run_sql].unwrap();
    let proposal = call(&registry, "DROP bins").await.into_proposal().unwrap();
    assert_eq!(
        (proposal.summary(), proposal.arguments()),
        ("Run DROP bins", "DROP bins")
    );
    assert_eq!(
        registry
            .call_approved(proposal.approve(), &Context::new())
            .await
            .text(),
        "None DROP bins"
    );
}
