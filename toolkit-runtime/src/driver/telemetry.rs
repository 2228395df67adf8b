//! Spans under OpenTelemetry's `gen_ai` names. Content is recorded only if the agent opts in.

use futures_util::future::BoxFuture;
use serde_json::{Value, json};
use tracing::field::{Empty, display};
use tracing::{Instrument as _, Span, info_span};

use crate::agent::Shared;
use crate::machine::{Job, Report, Run, Work};
use crate::wire::response::{Response, Status};
use crate::{Error, Outcome, Usage};

const PROVIDER: &str = "openai";

pub(super) fn agent_span(agent: &Shared) -> Span {
    let name = agent.name.as_deref();
    info_span!(
        "invoke_agent",
        otel.name = name.map(|name| format!("invoke_agent {name}")),
        otel.status_code = Empty,
        gen_ai.operation.name = "invoke_agent",
        gen_ai.provider.name = PROVIDER,
        gen_ai.agent.name = name,
        gen_ai.request.model = agent.plan.model,
        gen_ai.conversation.id = Empty,
        gen_ai.usage.input_tokens = Empty,
        gen_ai.usage.output_tokens = Empty,
        error.type = Empty,
    )
}

type BoxedRun = BoxFuture<'static, Result<Outcome, Error>>;

pub(super) fn traced(run: BoxedRun, span: Span) -> BoxedRun {
    if span.is_none() {
        return run;
    }
    Box::pin(async move {
        let result = run.instrument(span.clone()).await;
        match &result {
            Ok(outcome) => record_totals(&span, outcome.conversation().id(), outcome.usage()),
            Err(error) => {
                if let Some(conversation) = error.conversation() {
                    record_totals(&span, conversation.id(), error.usage());
                }
                record_error(&span, error);
            }
        }
        result
    })
}

fn record_totals(span: &Span, conversation_id: &str, usage: Usage) {
    span.record("gen_ai.conversation.id", conversation_id);
    record_usage(span, usage);
}

pub(super) fn chat_span(agent: &Shared, run: &Run, streamed: bool) -> Span {
    let (model, server) = (&agent.plan.model, agent.client.endpoint());
    info_span!(
        "chat",
        otel.name = %format_args!("chat {model}"),
        otel.kind = "client",
        otel.status_code = Empty,
        gen_ai.operation.name = "chat",
        gen_ai.provider.name = PROVIDER,
        gen_ai.conversation.id = run.conversation.id(),
        gen_ai.request.model = model,
        gen_ai.request.stream = streamed,
        gen_ai.output.type = run.answer_type.as_ref().map(|_| "json"),
        openai.api.type = "responses",
        server.address = server.host_str(),
        server.port = server.port_or_known_default().map(i64::from),
        gen_ai.input.messages = agent.records_content.then(|| display(messages(run, 0))),
        gen_ai.output.messages = Empty,
        gen_ai.response.id = Empty,
        gen_ai.response.model = Empty,
        gen_ai.response.finish_reasons = Empty,
        gen_ai.usage.input_tokens = Empty,
        gen_ai.usage.output_tokens = Empty,
        gen_ai.usage.cache_read.input_tokens = Empty,
        gen_ai.usage.reasoning.output_tokens = Empty,
        error.type = Empty,
    )
}

pub(super) fn record_response(span: &Span, response: &Response<'_>) {
    if span.is_disabled() {
        return;
    }
    let reason = match response.status() {
        Status::Completed => "stop".to_owned(),
        Status::Incomplete(reason) => reason,
        Status::Failed(_) | Status::Unfinished => "error".to_owned(),
    };
    span.record("gen_ai.response.id", response.id.text().as_deref());
    span.record("gen_ai.response.model", response.model.text().as_deref());
    span.record("gen_ai.response.finish_reasons", display(json!([reason])));
    record_usage(span, response.usage());
}

pub(super) fn record_output(span: &Span, agent: &Shared, run: &Run, first_new_item: usize) {
    if agent.records_content && !span.is_disabled() {
        span.record(
            "gen_ai.output.messages",
            display(messages(run, first_new_item)),
        );
    }
}

fn record_usage(span: &Span, usage: Usage) {
    for (field, tokens) in [
        ("gen_ai.usage.input_tokens", usage.input_tokens),
        ("gen_ai.usage.output_tokens", usage.output_tokens),
        ("gen_ai.usage.cache_read.input_tokens", usage.cached_tokens),
        (
            "gen_ai.usage.reasoning.output_tokens",
            usage.reasoning_tokens,
        ),
    ] {
        // OpenTelemetry has no unsigned integers, and exporters turn them into strings.
        span.record(field, i64::try_from(tokens).unwrap_or(i64::MAX));
    }
}

pub(super) fn record_error(span: &Span, error: &Error) {
    let kind = format!("{:?}", error.kind());
    record_failure(span, error.code().unwrap_or(&kind));
}

fn record_failure(span: &Span, error_type: &str) {
    span.record("error.type", error_type);
    span.record("otel.status_code", "error");
}

pub(super) fn tool_span(agent: &Shared, Job { call, tool, work }: &Job) -> Span {
    if matches!(work, Work::Propose | Work::Review(_)) {
        return info_span!("gate_tool", gen_ai.tool.name = tool.name());
    }
    info_span!(
        "execute_tool",
        otel.name = %format_args!("execute_tool {}", tool.name()),
        otel.status_code = Empty,
        gen_ai.operation.name = "execute_tool",
        gen_ai.tool.name = tool.name(),
        gen_ai.tool.type = "function",
        gen_ai.tool.call.id = call.call_id(),
        gen_ai.tool.call.arguments = agent.records_content.then(|| call.arguments()),
        gen_ai.tool.call.result = Empty,
        error.type = Empty,
    )
}

pub(super) fn record_report(span: &Span, agent: &Shared, report: &Report) {
    match report {
        Report::Output(output) => {
            if let Some(error) = output.error() {
                record_failure(span, error.code());
            }
            if agent.records_content {
                span.record("gen_ai.tool.call.result", output.text());
            }
        }
        Report::TimedOut => record_failure(span, "timeout"),
        Report::Interrupted | Report::Crashed => record_failure(span, "interrupted"),
        Report::Proposed(_) | Report::Reviewed(_) => {}
    }
}

/// The text, calls and outputs from item `first` on, in the conventions' form.
fn messages(run: &Run, first: usize) -> Value {
    let items = run.conversation.items().skip(first);
    let items = items.filter_map(|item| serde_json::from_str::<Value>(item.get()).ok());
    items.filter_map(|item| message(&item)).collect()
}

fn message(item: &Value) -> Option<Value> {
    let (role, parts) = match item["type"].as_str().unwrap_or("message") {
        "message" => {
            let content = &item["content"];
            let parts = content
                .as_array()
                .into_iter()
                .flatten()
                .map(|part| &part["text"]);
            let texts = parts.chain([content]).filter(|text| text.is_string());
            let parts = texts.map(|text| json!({"type": "text", "content": text}));
            (item["role"].as_str()?, parts.collect())
        }
        "function_call" | "custom_tool_call" => {
            let (id, name) = (&item["call_id"], &item["name"]);
            let arguments = item.get("arguments").or(item.get("input"));
            (
                "assistant",
                json!([{"type": "tool_call", "id": id, "name": name, "arguments": arguments}]),
            )
        }
        "function_call_output" | "custom_tool_call_output" => {
            let (id, response) = (&item["call_id"], &item["output"]);
            (
                "tool",
                json!([{"type": "tool_call_response", "id": id, "response": response}]),
            )
        }
        _ => return None,
    };
    Some(json!({"role": role, "parts": parts}))
}
