//! Each rule, on what it must find and on the near misses that it must leave alone.

use serde_json::{Value, json};
use toolkit_test::{Review, Rule};

const READ: &str = "readOnlyHint";
const WRITE: &str = "idempotentHint";
const GATED: &str = "destructiveHint";

fn tool(name: &str, hint: &str, description: &str, properties: &Value) -> Value {
    let required: Vec<_> = properties.as_object().unwrap().keys().collect();
    json!({
        "name": name,
        "description": description,
        "annotations": {READ: hint == READ, GATED: hint == GATED},
        "inputSchema": {"type": "object", "properties": properties, "required": required},
    })
}

fn named(name: &str, hint: &str) -> Value {
    tool(name, hint, "", &json!({}))
}

fn described(description: &str) -> Value {
    tool("get_order", READ, description, &json!({}))
}

fn taking(name: &str, hint: &str, texts: &[&str]) -> Value {
    let properties = texts.iter().map(|name| (*name, json!({"type": "string"})));
    tool(name, hint, "", &properties.collect())
}

fn with(name: &str, schema: &Value) -> Value {
    tool("set_order", WRITE, "", &json!({name: schema}))
}

/// Each case is one tool, or an array of them.
#[track_caller]
fn check(rule: Rule, found: &[Value], passed: &[Value]) {
    for (cases, expected) in [(found, 1), (passed, 0)] {
        for case in cases {
            let tools = case
                .as_array()
                .map_or(std::slice::from_ref(case), Vec::as_slice);
            let findings = Review::of_definitions(tools).unwrap().findings();
            let count = findings.iter().filter(|it| it.rule() == rule).count();
            assert_eq!(count, expected, "{rule} on {case}");
        }
    }
}

#[test]
fn names() {
    let unlisted_verb = tool("triage_alert", READ, "Triages one alert.", &json!({}));
    let bad = [
        "calendar",
        "search",
        "getOrder",
        "order_status",
        "order_get",
        "refund_list",
        "get-order",
    ];
    let good = [
        "get_order",
        "github_create_issue",
        "unlock_door",
        "mark_thread_read",
        "get_mailing_list",
    ];
    check(
        Rule::NameNotVerbNoun,
        &bad.map(|it| named(it, READ)),
        &good.map(|it| named(it, READ)),
    );
    check(Rule::NameNotVerbNoun, &[], &[unlisted_verb]);
}

#[test]
fn effects() {
    let bad = [
        ("delete_user", READ),
        ("delete_user", WRITE),
        ("send_email", WRITE),
        ("slack_send_message", READ),
        ("update_user", READ),
        ("get_user", GATED),
    ];
    let good = [
        ("send_email", GATED),
        ("get_refund", READ),
        ("refund_get", READ),
        ("get_or_create_user", WRITE),
        ("run_report", READ),
        ("remove_label", WRITE),
    ];
    let make = |(name, hint)| named(name, hint);
    check(Rule::EffectMismatch, &bad.map(make), &good.map(make));
}

#[test]
fn overlaps() {
    let pair = |a, b| json!([named(a, READ), named(b, READ)]);
    let saying = |name, text| tool(name, READ, text, &json!({}));
    check(
        Rule::OverlappingTools,
        &[
            pair("search_docs", "find_docs"),
            pair("get_company", "fetch_company"),
            pair("get_companies", "list_companies"),
            json!([
                taking("update_issue", WRITE, &["title"]),
                named("set_issue_title", WRITE)
            ]),
            json!([
                saying("get_weather", "Get the weather in a city."),
                saying("check_sky", "Get weather for a city.")
            ]),
        ],
        &[
            pair("get_order", "list_orders"),
            pair("github_list_issues", "linear_list_issues"),
            json!([
                named("update_issue", WRITE),
                named("set_issue_title", WRITE)
            ]),
            json!([
                saying("search_docs", "For a known title, use `find_docs`."),
                named("find_docs", READ)
            ]),
        ],
    );
}

#[test]
fn descriptions() {
    let sentence =
        "This sentence has some eighty characters, which is about usual for a description. ";
    let long = [
        described(&sentence.repeat(6)),
        described(&"word ".repeat(210)),
    ];
    check(
        Rule::LongDescription,
        &long,
        &[
            described(&sentence.repeat(4)),
            described(&"Short. ".repeat(6)),
        ],
    );
    check(
        Rule::Shouting,
        &[
            "ALWAYS call it first.",
            "You MUST ask.",
            "Always use this tool.",
        ]
        .map(described),
        &["Returns JSON over HTTP.", "The total is always in cents."].map(described),
    );
    let bare = [described("Get an order.")];
    check(
        Rule::MissingWhen,
        &bare,
        &[
            "Use it for one known id.",
            "Delete an order after the user confirms its id.",
            "For many, prefer `list_orders`.",
        ]
        .map(described),
    );
    check(
        Rule::MissingReturns,
        &bare,
        &[described("Returns its total."), named("set_state", WRITE)],
    );
}

#[test]
fn undocumented_parameters() {
    let nested = json!({"type": "array", "items": {"type": "object", "properties": {"sku": {"type": "string"}}}});
    check(
        Rule::UndocumentedParameter,
        &[
            with("note", &json!({"type": ["string", "null"]})),
            with("lines", &nested),
        ],
        &[
            with(
                "note",
                &json!({"type": "string", "description": "For the courier."}),
            ),
            with(
                "state",
                &json!({"anyOf": [{"type": "string", "enum": ["open"]}, {"type": "null"}]}),
            ),
            with("limit", &json!({"type": "integer"})),
        ],
    );
}

#[test]
fn closed_sets() {
    let text = |description| {
        with(
            "state",
            &json!({"type": "string", "description": description}),
        )
    };
    let bad = [
        "One of open, paid or void.",
        "Either asc or desc.",
        "Use 'low', 'high'.",
        "open|paid",
        "Options:\n- 'add' adds\n- 'drop' drops",
        "The state: open, paid or void.",
    ];
    let good = [
        "A label such as 'bug' or 'docs'.",
        "A branch, tag or commit to read from.",
        "One of the customer's ids.",
        "The text (required for 'add', 'reply' methods)",
    ];
    check(Rule::ClosedSetAsText, &bad.map(text), &good.map(text));
    let listed = json!({"type": "string", "enum": ["a", "b"], "description": "One of a, b."});
    check(Rule::ClosedSetAsText, &[], &[with("state", &listed)]);
}

#[test]
fn units() {
    let number = |(name, description)| {
        with(
            name,
            &json!({"type": "integer", "description": description}),
        )
    };
    let bad = [
        ("timeout", "How long to wait."),
        ("refundAmount", "The customer's refund."),
    ];
    let good = [
        ("timeout_seconds", ""),
        ("amount", "In cents."),
        ("page_size", ""),
        ("price_id", ""),
    ];
    check(Rule::MissingUnit, &bad.map(number), &good.map(number));
}

#[test]
fn dates() {
    let text =
        |(name, description)| with(name, &json!({"type": "string", "description": description}));
    let bad = [("due_date", "When it is due."), ("createdAt", "")];
    let good = [
        ("due_date", "Like 2026-03-01."),
        ("since", "In ISO form."),
        ("time_zone", ""),
    ];
    check(Rule::MissingFormat, &bad.map(text), &good.map(text));
    let typed = json!({"type": "string", "format": "date"});
    check(Rule::MissingFormat, &[], &[with("due_date", &typed)]);
}

#[test]
fn defaults() {
    let optional = |(hint, name, kind, description): (_, &str, _, _)| {
        let schema = json!({"type": [kind, "null"], "description": description});
        tool("list_orders", hint, "", &json!({name: schema}))
    };
    let bad = [
        (READ, "archived", "boolean", "Include archived orders."),
        (READ, "limit", "integer", ""),
    ];
    let good = [
        (READ, "archived", "boolean", "Null means false."),
        (READ, "limit", "integer", "Default: 10."),
        (READ, "min_total_cents", "integer", "Only larger orders."),
        (WRITE, "is_gift", "boolean", "Whether to wrap it."),
    ];
    check(Rule::SilentDefault, &bad.map(optional), &good.map(optional));
}

#[test]
fn outside_data() {
    let hinted = |name, is_open: bool| json!({"name": name, "annotations": {READ: true, "openWorldHint": is_open}});
    let bad = [
        "fetch_url",
        "search_emails",
        "read_web_page",
        "list_issue_comments",
    ];
    let good = ["get_ticket_count", "get_customer_email", "send_email"];
    let closed = |name| hinted(name, false);
    check(
        Rule::UnmarkedOutsideData,
        &bad.map(closed),
        &good.map(closed),
    );
    // To MCP, a tool is open-world unless it says otherwise.
    check(
        Rule::UnmarkedOutsideData,
        &[],
        &[hinted("fetch_url", true), named("fetch_url", READ)],
    );
}

#[test]
fn nesting() {
    let object = |field| json!({"type": "object", "properties": {"field": field}});
    let two_levels = object(json!({"type": "string"}));
    check(
        Rule::DeepNesting,
        &[with("a", &object(two_levels.clone()))],
        &[with("a", &two_levels)],
    );
}

#[test]
fn lists() {
    let ids = |schema| tool("delete_files", GATED, "", &json!({"ids": schema}));
    check(
        Rule::UnboundedList,
        &[
            named("list_orders", READ),
            named("find_orders", READ),
            ids(json!({"type": "array"})),
        ],
        &[
            named("find_order", READ),
            taking("list_orders", READ, &["cursor"]),
            tool(
                "list_orders",
                READ,
                "",
                &json!({"max_results": {"type": "integer"}}),
            ),
            tool("list_orders", READ, "Returns at most 20.", &json!({})),
            ids(json!({"type": "array", "maxItems": 10})),
        ],
    );
}

#[test]
fn catch_alls() {
    check(
        Rule::CatchAll,
        &[
            taking("api_request", GATED, &["method", "path", "body"]),
            taking("query_database", READ, &["sql"]),
            json!({"type": "custom", "name": "run_shell"}),
        ],
        &[
            taking("fetch_page", READ, &["url"]),
            taking("search_code", READ, &["query", "path"]),
            json!({"type": "custom", "name": "run_sql", "format": {"type": "grammar"}}),
        ],
    );
}

#[test]
fn filters() {
    check(
        Rule::DestructiveFilter,
        &[
            taking("delete_files", GATED, &["older_than"]),
            taking("void_invoices", GATED, &["customer_id", "status"]),
            named("delete_all_drafts", GATED),
        ],
        &[
            taking("delete_invoices", GATED, &["invoice_ids"]),
            taking("delete_view", GATED, &["view_id", "filter"]),
            taking("send_email", GATED, &["to", "body"]),
            taking("list_files", READ, &["filter"]),
            taking("create_view", GATED, &["filter"]),
        ],
    );
}
