//! What a model may send, and what it is told when that is wrong.

use serde::Deserialize;
use serde_json::json;
use toolkit_core::{MAX_ARGUMENT_BYTES, Registry, StrictSchema, registry, tool};

use crate::support::{assert_has, call, code, read_object, schema};

/// Counts the shelves.
#[tool(read_only)]
async fn count_shelves() -> u32 {
    12
}

/// Finds stock.
#[tool(read_only)]
async fn find_stock(sku: &str, bins: Option<Vec<u8>>) -> String {
    format!("{sku} {bins:?}")
}

#[track_caller]
fn problem(registry: &Registry, arguments: &str) -> String {
    let error = registry.tools()[0].check(arguments).unwrap_err();
    assert_eq!(error.code(), "invalid_arguments");
    error.message().to_owned()
}

#[tokio::test]
async fn no_parameters_is_a_closed_empty_object_and_blank_is_that_object() {
    let registry = registry![count_shelves].unwrap();
    let empty =
        json!({"type": "object", "properties": {}, "required": [], "additionalProperties": false});
    assert_eq!(schema(&registry), empty);
    for arguments in ["", " \n", "{}"] {
        assert_eq!(call(&registry, arguments).await.text(), "12");
    }
    assert_has(
        problem(&registry![find_stock].unwrap(), ""),
        "`sku`: missing",
    );
}

#[test]
fn nothing_malformed_is_guessed_at() {
    let registry = registry![find_stock].unwrap();
    for (arguments, told) in [
        (r#""{\"sku\":\"K-7\"}""#, "not encoded a second time"),
        (r#"{"sku":"a"}{"sku":"b"}"#, "trailing characters"),
        (r#"{"sku":"fir"#, "EOF"),
        (r#"{"sku":"a","sku":"b"}"#, "`sku`: given more than once"),
        (
            r#"{"sku":"a","\u0073ku":"b"}"#,
            "`sku`: given more than once",
        ),
        (
            r#"{"sku":"a","colour":1}"#,
            "`colour`: unknown key; the keys are `sku`, `bins`",
        ),
        (r#"{"sku":"\ud800"}"#, "Not one valid JSON object"),
        (r#"{"sku":null}"#, "expected a string, got null"),
        (
            r#"{"sku":{"$serde_json::private::Number":"1"}}"#,
            "got an object",
        ),
        ("[]", "At the top level: expected an object"),
        ("null", "At the top level: expected an object"),
    ] {
        assert_has(problem(&registry, arguments), told);
    }
}

#[tokio::test]
async fn a_borrowed_string_may_have_escapes() {
    let output = call(
        &registry![find_stock].unwrap(),
        r#"{"bins":[1],"sku":"a\n\u00e9"}"#,
    )
    .await;
    assert_eq!(output.text(), "a\né Some([1])");
}

#[test]
fn size_and_nesting_have_limits() {
    let registry = registry![find_stock].unwrap();
    let sku = |length| format!(r#"{{"sku":"{}"}}"#, "x".repeat(length));
    assert!(
        registry.tools()[0]
            .check(&sku(MAX_ARGUMENT_BYTES - 10))
            .is_ok()
    );
    assert_has(
        problem(&registry, &sku(MAX_ARGUMENT_BYTES)),
        "over the limit",
    );
    assert_has(
        problem(&registry, &"[".repeat(100_000)),
        "nested more than 64 levels",
    );
    assert_has(
        problem(
            &registry,
            &format!("[1e30,{}{}]", "[".repeat(9999), "]".repeat(9999)),
        ),
        "nested more than 64 levels",
    );
}

#[tokio::test]
async fn a_message_is_bounded_and_quotes_the_model_safely() {
    let registry = registry![find_stock].unwrap();
    let many = json!({"sku": "a", "bins": vec![-1; 5000]});
    assert_has(
        problem(&registry, &many.to_string()),
        "There are 4980 more problems.",
    );

    let hostile = format!("\u{1b}[2J\u{202e}{}", "k".repeat(100_000));
    let output = call(
        &registry,
        &json!({"sku": "a", "bins": hostile, &hostile: 1}).to_string(),
    )
    .await;
    assert_eq!(code(&output), "invalid_arguments");
    let message = output.error().unwrap().message();
    assert!(
        message.len() < 600 && !message.contains(['\u{1b}', '\u{202e}']),
        "{message}"
    );
}

const MOST: usize = 3;
const USUAL: u32 = 25;

#[derive(Debug, Deserialize, StrictSchema)]
#[serde(rename_all = "snake_case")]
enum Sort {
    NewestFirst,
    Cheapest,
}

/// Searches.
#[tool(read_only)]
async fn search(
    #[strict(min_items = 1, max_items = MOST, min_length = 2, max_length = 4, default = ["all"])]
    tags: Vec<String>,
    #[strict(exclusive_min = 0, max = 99.5, multiple_of = 0.01, default = 19.99)] price: f64,
    #[strict(max = USUAL * 2, multiple_of = 5, default = USUAL)] size: u32,
    #[strict(min = -5, default = -1)] offset: i8,
    #[strict(default = Sort::NewestFirst)] sort: Sort,
    #[strict(default = true)] exact: bool,
) -> String {
    format!("{tags:?} {price} {size} {offset} {sort:?} {exact}")
}

#[tokio::test]
async fn defaults_are_stated_and_applied() {
    let registry = registry![search].unwrap();
    assert_eq!(
        call(&registry, r#"{"size":null}"#).await.text(),
        r#"["all"] 19.99 25 -1 NewestFirst true"#
    );
    let canonical = r#"{"tags":["all"],"price":19.99,"size":50,"offset":-1,"sort":"newest_first","exact":true}"#;
    assert_eq!(
        registry.tools()[0]
            .check(r#"{"exact":null,"size":50.0}"#)
            .unwrap(),
        canonical
    );
    let tags = json!({
        "type": ["array", "null"],
        "description": "Default: [\"all\"].",
        "items": {"type": "string", "minLength": 2, "maxLength": 4},
        "minItems": 1,
        "maxItems": 3,
    });
    assert_eq!(schema(&registry)["properties"]["tags"], tags);
}

#[test]
fn every_rule_is_enforced() {
    let registry = registry![search].unwrap();
    for (arguments, told) in [
        (r#"{"tags":[]}"#, "1 to 3 items"),
        (
            r#"{"tags":["éééé","ééééé"]}"#,
            "`tags[1]`: expected a string of 2 to 4 characters",
        ),
        (r#"{"price":0}"#, "> 0"),
        (r#"{"price":99.51}"#, "<= 99.5"),
        (r#"{"price":0.015}"#, "divisible by 0.01"),
        (r#"{"size":55}"#, "<= 50"),
        (r#"{"size":7}"#, "divisible by 5"),
        (r#"{"offset":-6}"#, ">= -5"),
    ] {
        assert_has(problem(&registry, arguments), told);
    }
}

/// Asserts which strings a `#[strict(..)]` rule takes.
macro_rules! strings {
    ($rule:ident = $value:literal: $good:expr, not $bad:expr) => {{
        #[derive(Deserialize, StrictSchema)]
        struct Subject {
            #[strict($rule = $value)]
            #[allow(dead_code)]
            text: String,
        }
        let passes = |text: &str| read_object::<Subject>(&json!({"text": text}).to_string()).is_ok();
        for text in $good {
            assert!(passes(text), "{} refuses {text:?}", $value);
        }
        for text in $bad {
            assert!(!passes(text), "{} takes {text:?}", $value);
        }
    }};
}

#[test]
fn formats() {
    strings!(format = "date": ["2000-02-29"], not ["1900-02-29", "2027-04-31", "+027-01-01", "2027-01-০1"]);
    strings!(format = "time": ["23:59:60Z", "15:59:60.5-08:00"], not ["12:00:00", "12:00:60Z", "12:00:00.Z", "12:00:00+24:00"]);
    strings!(format = "date-time": ["2027-01-02T03:04:05Z"], not ["2027-01-02 03:04:05Z", "2027-01-02"]);
    strings!(format = "duration": ["P4W", "PT36H", "P1Y2M3DT4H5M6S"], not ["P", "P1DT", "P1D2Y", "P1Y1W", "PT1D", "P1", "Pé"]);
    strings!(format = "email": ["a.b+c@example.com"], not ["a", "a..b@example.com", "a@b@c", "a b@c.de", "a@b.de\n"]);
    strings!(format = "hostname": ["a-1.example"], not ["", "-a.example", "a_b", "a..b"]);
    strings!(format = "ipv4": ["1.2.3.4"], not ["01.2.3.4", "1.2.3.256"]);
}

#[test]
fn patterns_mean_what_they_do_in_ecma_262() {
    strings!(pattern = "b": ["abc"], not ["B"]);
    strings!(pattern = r"^\d+$": ["42"], not ["42\n", "٤٢"]);
    strings!(pattern = "^a.b$": ["aéb"], not ["a\rb", "a\u{2028}b"]);
    strings!(pattern = r"^\S+\s$": ["é😀\u{a0}"], not ["a\u{a0}b "]);
    strings!(pattern = r"^[\s\S]$": ["\n", "x"], not [""]);
    strings!(pattern = r"^[\w-.[&&]+\/$": ["a-.[&/"], not ["]/"]);
}

#[derive(Debug, Deserialize, StrictSchema)]
#[allow(clippy::upper_case_acronyms)]
enum Currency {
    EUR,
    USD,
}

impl Sort {
    const PAGE: u8 = 20;
}

/// Quotes a price.
#[tool(read_only)]
async fn quote(
    #[strict(default = Currency::USD)] from: Currency,
    #[strict(default = [Currency::EUR])] to: &[self::Currency],
    #[strict(default = Some(Sort::PAGE))] rows: Option<u8>,
    #[strict(default = u8::MAX)] most: u8,
) -> String {
    format!("{from:?} {to:?} {rows:?} {most}")
}

#[tokio::test]
async fn a_default_in_capitals_is_a_variant_or_a_constant() {
    let output = call(&registry![quote].unwrap(), "{}").await;
    assert_eq!(output.text(), "USD [EUR] Some(20) 255");
}

const COOLEST: f32 = 0.1;
const WARMEST: f32 = 0.7;

/// Sets the temperature.
#[tool(read_only)]
async fn warm(#[strict(min = COOLEST, max = WARMEST, default = WARMEST)] to: f32) -> f32 {
    to
}

#[tokio::test]
async fn an_f32_constant_is_the_number_that_was_written() {
    let registry = registry![warm].unwrap();
    assert_eq!(call(&registry, r#"{"to":0.1}"#).await.text(), "0.1");
    assert_eq!(call(&registry, r#"{"to":0.7}"#).await.text(), "0.7");
    assert_eq!(
        schema(&registry)["properties"]["to"]["description"],
        "Default: 0.7."
    );
}

#[test]
fn omitted_keys_have_a_size_limit() {
    #[derive(Debug, Deserialize, StrictSchema)]
    #[allow(dead_code)]
    struct Row {
        a_note_that_is_seldom_given: Option<String>,
        another_that_is_given_less: Option<String>,
    }

    let rows = |count| format!(r#"{{"value":[{}{{}}]}}"#, "{},".repeat(count));
    assert!(read_object::<Vec<Row>>(&rows(1000)).is_ok());
    let refused = read_object::<Vec<Row>>(&rows(MAX_ARGUMENT_BYTES / 50)).map(drop);
    assert_has(refused.unwrap_err(), "over the limit");
}
