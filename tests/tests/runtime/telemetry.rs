//! Spans and logs.

use std::io;
use std::sync::{Arc, Mutex};

use serde_json::json;
use toolkit_runtime::AgentBuilder;
use toolkit_test::Step;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::prelude::*;

use crate::depot::*;

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// All that toolkit logs about a run, with each span's fields as it closes.
async fn log_of(configure: fn(AgentBuilder) -> AgentBuilder) -> String {
    // With a single subscriber, `tracing` asks only the first thread to reach a span whether it
    // is wanted, and that may be another test's.
    let _second = tracing::Dispatch::new(tracing::subscriber::NoSubscriber::new());
    let log = Log::default();
    let writer = log.clone();
    let layer = tracing_subscriber::fmt::layer()
        .with_span_events(FmtSpan::CLOSE)
        .with_writer(move || writer.clone());
    let ours = Targets::new().with_target("toolkit", LevelFilter::TRACE);
    let _guard = tracing_subscriber::registry()
        .with(layer.with_filter(ours))
        .set_default();

    let calls = [
        ("get_bin", json!({"bin": 17})),
        ("get_bin", json!({"bin": MISSING})),
    ];
    let script = [
        Step::calls(calls).usage(10, 2),
        Step::answer("Private answer.").usage(20, 3),
    ];
    let (_server, agent, depot) = stage_with(script, |it| configure(it.name("clerk"))).await;
    finished(agent.run("Private question.", &depot.ctx()).await);
    String::from_utf8(log.0.lock().unwrap().clone()).unwrap()
}

#[tokio::test]
async fn spans_have_the_conventional_names_and_content_only_on_request() {
    let (plain, with_content) = (
        log_of(|it| it).await,
        log_of(AgentBuilder::trace_content).await,
    );
    for field in [
        r#"otel.name="invoke_agent clerk""#,
        "otel.name=chat scripted",
        "otel.name=execute_tool get_bin",
        r#"gen_ai.provider.name="openai""#,
        r#"gen_ai.tool.call.id="call_1""#,
        "gen_ai.response.id=",
        "gen_ai.usage.input_tokens=30",
        r#"error.type="not_found""#,
    ] {
        assert!(plain.contains(field), "{field} is not in\n{plain}");
    }
    for content in [
        "Private question.",
        "Private answer.",
        r#"bin\":17"#,
        "get 17 ok",
    ] {
        assert!(
            !plain.contains(content) && with_content.contains(content),
            "{content}\n{with_content}"
        );
    }
}
