//! Streamed runs.

use std::fmt::Write as _;
use std::time::Duration;

use serde_json::{Value, json};
use toolkit_runtime::{Agent, Client, Decisions, Error, ErrorKind, Event, Events, Outcome};
use toolkit_test::{ScriptedServer, Step};

use crate::depot::*;

/// A line for each event, with runs of text joined, and the result.
async fn watch(mut events: Events) -> (Vec<String>, Result<Outcome, Error>) {
    let mut lines = Vec::<String>::new();
    let result = loop {
        let line = match events.next().await.unwrap() {
            Ok(Event::Text(text)) => match lines.pop_if(|line| line.starts_with("text ")) {
                Some(line) => line + &text,
                None => format!("text {text}"),
            },
            Ok(Event::Reasoning(text)) => format!("reasoning {text}"),
            Ok(Event::CallStarted(call)) => format!("started {}", call.tool()),
            Ok(Event::Progress(call, text)) => format!("{} says {text}", call.tool()),
            Ok(Event::CallFinished(_, output)) => format!("finished {output}"),
            Ok(Event::CallRefused(call, output)) => {
                format!("refused {} {}", call.tool(), output.error().unwrap().code())
            }
            Ok(Event::Usage(usage)) => format!("usage {}", usage.total_tokens()),
            Ok(Event::Done(outcome)) => break Ok(outcome),
            Ok(other) => format!("{other:?}"),
            Err(error) => break Err(error),
        };
        lines.push(line);
    };
    assert!(events.next().await.is_none());
    (lines, result)
}

fn sse(events: impl IntoIterator<Item = Value>) -> Step {
    let mut body = String::from("\u{feff}: keep-alive\r\n\r\n");
    for event in events {
        write!(body, "data: {event}\r\n\r\n").unwrap();
    }
    Step::raw(200, "text/event-stream", body + "data: [DONE]\n\n").chunked(5)
}

fn item_done(index: impl Into<Value>, item: &Value) -> Value {
    json!({"type": "response.output_item.done", "output_index": index.into(), "item": item})
}

fn completed(output: impl Into<Value>) -> Value {
    json!({"type": "response.completed", "response": {"output": output.into()}})
}

#[tokio::test]
async fn events_come_in_order_and_end_with_the_outcome() {
    let script = [
        Step::calls([
            ("count_shelves", json!({})),
            ("drop_bin", json!({"bin": 1})),
        ]),
        Step::answer("Zwölf. 🗄").usage(5, 2).chunked(3),
    ];
    let (_server, agent, depot) = stage(script).await;
    let (mut lines, result) = watch(agent.stream("Go.", &depot.ctx())).await;
    lines.retain(|line| !line.starts_with("usage") && !line.starts_with("reasoning"));
    assert_eq!(
        lines,
        [
            "started count_shelves",
            "count_shelves says counting",
            "finished 12"
        ]
    );

    let pause = paused(result);
    let (mut lines, result) =
        watch(agent.resume_stream(pause.id(), approve_all(&pause), &depot.ctx())).await;
    lines.retain(|line| !line.starts_with("reasoning"));
    assert_eq!(
        lines,
        [
            "started drop_bin",
            "finished drop 1 ok",
            "text Zwölf. 🗄",
            "usage 7"
        ]
    );
    assert_eq!(finished(result).text(), "Zwölf. 🗄");
}

#[tokio::test]
async fn a_call_that_does_not_run_is_refused_and_never_starts() {
    let calls = Step::calls([
        ("get_bim", json!({})),
        ("get_bin", json!({"bin": "one"})),
        ("drop_bin", json!({"bin": 1})),
        ("label_bin", json!({"bin": 2})),
    ]);
    let (_server, agent, depot) = stage([calls, done()]).await;
    let (mut lines, result) = watch(agent.stream("Go.", &depot.ctx())).await;
    let pause = paused(result);
    let denial = Decisions::new().deny(pause.pending()[0].id(), "No.");
    lines.extend(
        watch(agent.resume_stream(pause.id(), denial, &depot.ctx()))
            .await
            .0,
    );
    lines.retain(|line| {
        !["usage", "reasoning", "text"]
            .iter()
            .any(|it| line.starts_with(it))
    });
    assert_eq!(
        lines,
        [
            "refused get_bim unknown_tool",
            "refused get_bin invalid_arguments",
            "refused drop_bin denied",
            "refused label_bin not_run"
        ]
    );
}

#[tokio::test]
async fn reads_start_before_the_response_ends_and_writes_do_not() {
    let depot = Depot::default();
    let (seen, watched) = (depot.sees("get 1"), depot.clone());
    let (snapshot, log_before_the_end) = tokio::sync::oneshot::channel();
    let hold = async move {
        seen.await;
        tokio::time::sleep(Duration::from_millis(50)).await;
        snapshot.send(watched.log())
    };
    let (_server, agent, _) = stage([
        turn([("get", 1), ("label", 2), ("get", 3)]).hold_terminal(hold),
        done(),
    ])
    .await;
    finished(watch(agent.stream("Go.", &depot.ctx())).await.1);
    assert_eq!(log_before_the_end.await.unwrap(), ["get 1"]);
    assert_eq!(depot.log(), ["get 1", "label 2", "get 3"]);
}

#[tokio::test]
async fn a_cut_stream_is_retried_and_its_write_runs_once() {
    let write = || turn([("label", 1)]);
    let cut = write().cut_before_terminal().header("retry-after-ms", "1");
    let closed = sse([item_done(0, &call_item("a", "label_bin", r#"{"bin":1}"#))])
        .header("retry-after-ms", "1");
    let (server, depot) = (
        ScriptedServer::start([cut, closed, write(), done()]).await,
        Depot::default(),
    );
    let client = Client::builder().base_url(server.url()).build().unwrap();
    let agent = Agent::builder(client, "scripted", registry())
        .build()
        .unwrap();
    let (lines, result) = watch(agent.stream("Go.", &depot.ctx())).await;
    finished(result);
    assert_eq!(lines.iter().filter(|line| *line == "Retrying").count(), 2);
    assert_eq!(
        (results(&server), depot.log()),
        (vec!["label 1 ok".into()], vec!["label 1".into()])
    );
}

#[tokio::test]
async fn both_error_shapes_end_the_stream() {
    let flat = json!({"type": "error", "code": "insufficient_quota", "message": "Pay."});
    let nested =
        json!({"type": "error", "error": {"code": "insufficient_quota", "message": "Pay."}});
    let failed = json!({"type": "response.failed", "response": {"error": nested["error"]}});
    let (_server, agent, depot) = stage([flat, nested, failed].map(|event| sse([event]))).await;
    for _ in 0..3 {
        let error = watch(agent.stream("Go.", &depot.ctx()))
            .await
            .1
            .unwrap_err();
        assert_eq!(
            (error.kind(), error.code()),
            (ErrorKind::ResponseFailed, Some("insufficient_quota"))
        );
    }
}

#[tokio::test]
async fn items_are_merged_however_a_server_numbers_and_repeats_them() {
    let [a, b] = [("a", r#"{"bin":1}"#), ("b", r#"{"bin":2}"#)]
        .map(|(id, arguments)| call_item(id, "label_bin", arguments));
    let both = json!([a, b]);
    let a_blank = call_item("a", "label_bin", "");
    let [a_altered, b_renamed] = ["a", "c"].map(|id| call_item(id, "label_bin", "{}"));
    let noise = [
        json!({"type": "keepalive"}),
        json!({"type": "response.novel", "delta": 7}),
        json!({"type": "response.output_item.added", "item": {"id": "x", "type": "function_call"}}),
        json!({"type": "response.function_call_arguments.delta", "delta": "{}"}),
    ];
    for events in [
        vec![item_done(1, &b), item_done(0, &a), completed(both.clone())],
        vec![
            item_done(Value::Null, &a),
            item_done(Value::Null, &b),
            completed(Value::Null),
        ],
        vec![
            item_done(0, &a),
            item_done(0, &a),
            item_done(0, &b),
            completed(json!([])),
        ],
        vec![
            item_done(3, &a),
            item_done(u64::MAX, &b),
            completed(both.clone()),
        ],
        vec![item_done(1, &a), item_done(1, &b), completed(json!([]))],
        vec![item_done(0, &a), completed(json!([a_altered, b]))],
        vec![
            item_done(0, &a),
            item_done(1, &b),
            completed(json!([a, b_renamed])),
        ],
        vec![
            item_done(0, &a_blank),
            item_done(1, &b),
            completed(both.clone()),
        ],
        vec![item_done(1, &b), completed(both.clone())],
        vec![item_done(0, &b), completed(both.clone())],
        vec![completed(both.clone())],
    ] {
        let (server, agent, depot) =
            stage([sse(noise.iter().chain(&events).cloned()), done()]).await;
        finished(watch(agent.stream("Go.", &depot.ctx())).await.1);
        assert_eq!(
            json!(server.requests()[1].input()[1..3]),
            both,
            "{events:?}"
        );
        assert_eq!(depot.log(), ["label 1", "label 2"], "{events:?}");
    }
}

#[tokio::test]
async fn reasoning_streams_and_an_unstreamed_reply_still_yields_its_text() {
    let thought = json!({"type": "response.reasoning_summary_text.delta", "delta": "Hm."});
    let answer = json!([{"type": "message", "role": "assistant", "content": "Done."}]);
    let whole = Step::raw(
        200,
        "application/json",
        json!({ "output": answer }).to_string(),
    );
    let (_server, agent, depot) = stage([sse([thought, completed(answer)]), whole]).await;
    assert_eq!(
        watch(agent.stream("Go.", &depot.ctx())).await.0,
        ["reasoning Hm.", "text Done.", "usage 0"]
    );
    assert_eq!(
        watch(agent.stream("Go.", &depot.ctx())).await.0,
        ["text Done.", "usage 0"]
    );
}

#[tokio::test]
async fn a_blank_call_runs_once_unless_the_final_output_has_arguments_for_it() {
    let count = |arguments| call_item("a", "count_shelves", arguments);
    let get = call_item("b", "get_bin", r#"{"bin":1}"#);
    let events = [
        item_done(0, &count("")),
        item_done(1, &get),
        completed([count("{}"), get]),
    ];
    let (_server, agent, depot) = stage([sse(events), done()]).await;
    let (lines, _) = watch(agent.stream("Go.", &depot.ctx())).await;
    assert_eq!(
        lines
            .iter()
            .filter(|line| line.starts_with("started"))
            .count(),
        2
    );
}

#[tokio::test]
async fn deltas_that_split_an_emoji_keep_the_rest_of_their_text() {
    let delta = |text| format!(r#"data: {{"type":"response.output_text.delta","delta":"{text}"}}"#);
    let answer = json!({"type": "message", "role": "assistant", "content": "Twelve 🗄 shelves."});
    let body = format!(
        "{}\n\nevent: response.output_text.delta\n{}\n\ndata: {}\n\n",
        delta(r"Twelve \ud83d"),
        delta(r"\uddc4 shelves."),
        completed([answer])
    );
    let (_server, agent, depot) = stage([Step::raw(200, "text/event-stream", body)]).await;
    let (lines, result) = watch(agent.stream("Go.", &depot.ctx())).await;
    assert_eq!(lines[0].replace('\u{fffd}', ""), "text Twelve  shelves.");
    assert_eq!(finished(result).text(), "Twelve 🗄 shelves.");
}

#[tokio::test]
async fn a_stream_that_falls_silent_times_out() {
    let server =
        ScriptedServer::start([turn([("get", SLOW)]).hold_terminal(std::future::pending::<()>())])
            .await;
    let client = Client::builder()
        .base_url(server.url())
        .max_retries(0)
        .idle_timeout(Duration::from_millis(500));
    let agent = Agent::builder(client.build().unwrap(), "scripted", registry())
        .build()
        .unwrap();
    let depot = Depot::default();
    let error = watch(agent.stream("Go.", &depot.ctx()))
        .await
        .1
        .unwrap_err();
    assert_eq!(
        (error.kind(), error.conversation().unwrap().len()),
        (ErrorKind::Timeout, 1)
    );
    assert!(depot.was_cancelled());
}

fn random_script(seed: u64) -> Vec<Step> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut script = Vec::new();
    for _ in 0..rng.usize(1..4) {
        let calls: Vec<_> = (0..rng.usize(1..6))
            .map(|_| {
                let name = rng
                    .choice(["get_bin", "get_bin", "label_bin", "drop_bin", "lost_bin"])
                    .unwrap();
                (
                    name,
                    json!({"bin": rng.choice([1, 2, 300, MISSING.into(), BROKEN.into()])}),
                )
            })
            .collect();
        let step = Step::calls(calls).chunked(rng.usize(1..400));
        if rng.u8(..8) == 0 {
            script.push(step.incomplete("max_output_tokens"));
            return script;
        }
        script.push(step);
    }
    script.push(Step::answer("Größe \"🗄\"\r\n\r\ndata: x").chunked(rng.usize(1..9)));
    script
}

#[tokio::test]
async fn streamed_and_unstreamed_runs_have_the_same_history_whatever_the_chunking() {
    for seed in 0..60 {
        let mut histories = Vec::new();
        for is_streamed in [false, true] {
            let approve = |_, _| async { toolkit_runtime::Verdict::approve().by("ada") };
            let (_server, agent, depot) =
                stage_with(random_script(seed), |it| it.approver(approve)).await;
            let outcome = if is_streamed {
                watch(agent.stream("Go.", &depot.ctx())).await.1
            } else {
                agent.run("Go.", &depot.ctx()).await
            };
            histories.push(items(outcome.unwrap().conversation()));
        }
        assert_eq!(histories[0], histories[1], "seed {seed}");
    }
}
