#![allow(
    unused_variables,
    clippy::unused_async,
    reason = "only the declarations matter"
)]

use std::time::Duration;

use serde_json::json;
use toolkit_core::{registry, tool};
use toolkit_runtime::{Agent, AgentBuilder, Client, Tools};
use toolkit_test::Report;

struct Session {
    tenant: String,
}

/// Read a page.
#[tool(read_only, open_world)]
async fn read_page(#[inject(|s: &Session| &s.tenant)] tenant: &str, path: &str) {}

/// Sell a coin.
#[tool(destructive)]
async fn sell_coin(#[inject] session: &Session, #[strict(not_auth = "a ticker")] token: &str) {}

/// Keep a note.
#[tool(idempotent, text)]
async fn save_note(note: &str) {}

fn agent() -> AgentBuilder {
    let registry = registry![read_page, sell_coin, save_note].unwrap();
    Agent::builder(Client::new("key").unwrap(), "model", registry)
}

#[test]
fn the_summary_follows_the_agent() {
    let report = Report::of(&agent().build().unwrap()).to_string();
    assert_eq!(
        report.split_once("\n\n").unwrap().0,
        "\
- **Tools (3):** `read_page` (read), `save_note` (write), `sell_coin` (write, confirmation required)
- **Strict:** 2 tools strict; `save_note` takes raw text
- **Loop:** max 8 steps, parallel on (16 reads at once), 60s a call, 20000 characters a result, errors returned as JSON tool output
- **Auth:** injected, never from model arguments: `tenant` and `session` from `Session`; `sell_coin.token` is waived (a ticker)
- **Evals:** none given"
    );
}

#[test]
fn settings_sizes_and_tools_that_are_not_live_show() {
    let agent = agent()
        .max_steps(3)
        .parallel_tool_calls(false)
        .call_timeout(Duration::from_secs(5))
        .defer_loading(Tools::named(["read_page"]))
        .tools(Tools::all().except(Tools::named(["sell_coin"])))
        .hosted_tool(json!({"type": "web_search"}))
        .build()
        .unwrap();
    let report = Report::of(&agent).to_string();
    let row = |name| {
        report
            .lines()
            .find(|line| line.starts_with(&format!("| `{name}`")))
            .unwrap()
    };
    let size = r#"{"type":"custom","name":"save_note","description":"Keep a note."}"#.len();

    for part in [
        "max 3 steps, parallel off, 5s a call",
        "`web_search` (hosted, not gated)",
    ] {
        assert!(report.contains(part), "{report}");
    }
    assert!(row("read_page").contains("deferred, untrusted output"));
    assert!(row("sell_coin").contains("not allowed"));
    assert!(row("save_note").contains(&format!("| {size} ")), "{report}");
}
