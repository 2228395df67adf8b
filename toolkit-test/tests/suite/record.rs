//! Recording from a scripted server, and replaying without it.

use std::fs;
use std::path::{Path, PathBuf};

use futures_util::StreamExt as _;
use futures_util::future::join_all;
use serde_json::{Value, json};
use tempfile::TempDir;
use toolkit_core::{Context, registry, tool};
use toolkit_runtime::{Agent, AgentBuilder, Client, Event, Outcome, machine};
use toolkit_test::{Recorder, RecordingError, Request, ScriptedServer, Step};

const FIXTURE: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/tests/fixtures/recording-v1.jsonl"
);

/// Say where a parcel is.
#[tool(read_only)]
async fn track_parcel(parcel: &str) -> String {
    format!("{parcel} is in Porto")
}

/// Say what a parcel weighs.
#[tool(read_only)]
async fn find_weight(parcel: &str) -> usize {
    parcel.len()
}

fn builder(client: Client) -> AgentBuilder {
    Agent::builder(client, "scripted", registry![track_parcel].unwrap())
}

fn agent(recorder: &Recorder) -> Agent {
    builder(recorder.client()).build().unwrap()
}

/// Tracks the parcel that is named, and then repeats the result.
fn courier(request: &Request) -> Step {
    match request.outputs().first() {
        Some((_, output)) => Step::answer(output.clone()),
        None => Step::call(
            "track_parcel",
            json!({"parcel": request.input()[0]["content"]}),
        ),
    }
}

async fn answer(agent: &Agent, request: &str) -> String {
    match agent.run(request, &Context::new()).await.unwrap() {
        Outcome::Finished(answer) => answer.text().to_owned(),
        other => panic!("{other:?}"),
    }
}

async fn streamed(agent: &Agent, request: &str) -> Vec<String> {
    let events = agent.stream(request, &Context::new());
    let texts = events.filter_map(async |event| match event {
        Ok(Event::Text(text)) => Some(text),
        event => event.map(|_| None).unwrap(),
    });
    texts.collect().await
}

fn file() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new/recording.jsonl");
    (folder, path)
}

async fn record(path: &Path, server: &ScriptedServer) -> Recorder {
    Recorder::record(path, server.client()).await.unwrap()
}

#[tokio::test]
async fn runs_side_by_side_replay_in_any_order_streamed_or_not() {
    let (_folder, path) = file();
    let server = ScriptedServer::respond_with(courier).await;
    let recorder = record(&path, &server).await;
    let mut parcels: Vec<_> = (0..24).map(|number| format!("P-{}", number % 12)).collect();
    let live = agent(&recorder);
    join_all(parcels.iter().map(|parcel| answer(&live, parcel))).await;
    let deltas = streamed(&live, "P-1").await;
    assert!(deltas.len() > 1 && deltas.concat() == "P-1 is in Porto");
    drop((recorder, server));

    let recorder = Recorder::replay(&path).await.unwrap();
    let offline = agent(&recorder);
    assert_eq!(recorder.unused(), 26);
    parcels.reverse();
    let answers = join_all(parcels.iter().map(|parcel| answer(&offline, parcel))).await;
    for (parcel, answer) in parcels.iter().zip(answers) {
        assert_eq!(answer, format!("{parcel} is in Porto"));
    }
    assert_eq!(streamed(&offline, "P-1").await, deltas);
    assert_eq!(recorder.unused(), 0);
}

#[tokio::test]
async fn the_first_format_still_replays() {
    let recorder = Recorder::replay(FIXTURE).await.unwrap();
    assert_eq!(answer(&agent(&recorder), "P-1").await, "P-1 is in Porto");
    assert_eq!(
        streamed(&agent(&recorder), "P-2").await.concat(),
        "P-2 is in Porto"
    );
}

#[tokio::test]
async fn a_stale_recording_says_what_changed() {
    let recorder = Recorder::replay(FIXTURE).await.unwrap();
    let tools = registry![track_parcel, find_weight].unwrap();
    let changed = Agent::builder(recorder.client(), "other", tools).instructions("Be brief.");
    let error = changed
        .build()
        .unwrap()
        .run("P-1", &Context::new())
        .await
        .unwrap_err();
    assert_eq!(error.code(), Some("stale_recording"));
    assert!(
        error
            .message()
            .contains(r#"model was "scripted", is now "other""#),
        "{error}"
    );
    agent(&recorder)
        .run("P-1?", &Context::new())
        .await
        .unwrap_err();

    let Err(RecordingError::Stale {
        requests: 2,
        changes,
        ..
    }) = recorder.finish()
    else {
        panic!("not stale");
    };
    assert_eq!(changes[0], r#"input[0].content was "P-1", is now "P-1?""#);
    assert_eq!(changes[1], r#"instructions is new: "Be brief.""#);
    assert!(
        changes[3].starts_with("tools[find_weight] is new"),
        "{changes:?}"
    );
    assert_eq!(changes.len(), 4);
}

#[tokio::test]
async fn only_a_change_of_meaning_makes_a_recording_stale() {
    let (_folder, path) = file();
    let ask = async |recorder: &Recorder, settings: &str, output: &str| {
        let input = json!([{"type": "function_call_output", "call_id": "c", "output": output}]);
        let body = format!(r#"{{{settings}, "input": {input}}}"#);
        let request = machine::Request::from_json(body, false);
        recorder.client().send(request).await.is_ok()
    };
    let server = ScriptedServer::lenient([Step::answer("Hello.")]).await;
    let recorder = record(&path, &server).await;
    let (settings, output) = (r#""model": "é", "top_p": 1.0"#, r#"{"a":1,"b":[2,3]}"#);
    assert!(ask(&recorder, settings, output).await);
    drop(recorder);
    // As a formatter would leave it.
    let text = fs::read_to_string(&path).unwrap();
    fs::write(&path, text.replace('é', r"\u00e9").replace(",\"", ", \"")).unwrap();

    let recorder = Recorder::replay(&path).await.unwrap();
    let respelled = r#""top_p": 1, "model": "é", "stream": false, "text": null, "user": "u""#;
    assert!(ask(&recorder, respelled, r#"{"b": [2, 3], "a": 1.0}"#).await);
    assert!(!ask(&recorder, settings, r#"{"a":1,"b":[3,2]}"#).await);
    assert!(!ask(&recorder, r#""model": "é", "top_p": 0.9"#, output).await);
    recorder.finish().unwrap_err();
}

#[tokio::test]
async fn a_change_deep_in_a_long_text_is_shown_where_it_is() {
    let (_folder, path) = file();
    let server = ScriptedServer::start([Step::answer("Hello.")]).await;
    let instructed = |recorder: &Recorder, word| {
        let text = format!("{}Be {word}.", "é ".repeat(500));
        builder(recorder.client())
            .instructions(text)
            .build()
            .unwrap()
    };
    let recorder = record(&path, &server).await;
    answer(&instructed(&recorder, "kind"), "Hi").await;
    drop(recorder);

    let recorder = Recorder::replay(&path).await.unwrap();
    let outcome = instructed(&recorder, "curt")
        .run("Hi", &Context::new())
        .await;
    outcome.unwrap_err();
    let verdict = recorder.finish().unwrap_err().to_string();
    assert!(
        verdict.contains("Be kind.\", is now …") && verdict.contains("Be curt."),
        "{verdict}"
    );
}

#[tokio::test]
#[should_panic(expected = "is stale")]
async fn a_stale_request_fails_the_test_even_if_its_error_is_ignored() {
    let recorder = Recorder::replay(FIXTURE).await.unwrap();
    _ = agent(&recorder).run("P-9", &Context::new()).await;
}

#[tokio::test]
async fn no_credential_reaches_the_file() {
    let (_folder, path) = file();
    let echo = "Saw sk-made-up-key, org-made-up, mcp-token-1, header-token-1.";
    let server = ScriptedServer::start([Step::answer(echo).expect(|request| {
        assert_eq!(
            request.header("authorization"),
            Some("Bearer sk-made-up-key")
        );
        assert_eq!(request.json()["tools"][1]["authorization"], "mcp-token-1");
        assert_eq!(request.json()["safety_identifier"], "person-1");
    })])
    .await;
    let hosted = |recorder: &Recorder, n: u8| {
        let tool = json!({
            "type": "mcp",
            "server_label": "wiki",
            "server_url": format!("https://wiki.example/url-token-{n}"),
            "authorization": format!("mcp-token-{n}"),
            "headers": {"x-key": format!("Bearer header-token-{n}")},
        });
        let builder = builder(recorder.client()).hosted_tool(tool);
        builder
            .instructions(format!("Today is day-{n}."))
            .safety_identifier(format!("person-{n}"))
            .build()
            .unwrap()
    };
    let mask = |request: &mut Value| request["instructions"] = "Today is some day.".into();
    let upstream = Client::builder()
        .base_url(server.url())
        .api_key("sk-made-up-key");
    let upstream = upstream.organization("org-made-up").build().unwrap();
    let recorder = Recorder::record(&path, upstream).await.unwrap().mask(mask);
    answer(&hosted(&recorder, 1), "Hi").await;
    drop(recorder);

    let text = fs::read_to_string(&path).unwrap();
    for secret in ["made-up", "token-1", "person-1", "127.0.0.1"] {
        assert!(!text.contains(secret), "{secret} in {text}");
    }
    let recorder = Recorder::replay(&path).await.unwrap().mask(mask);
    assert!(
        answer(&hosted(&recorder, 2), "Hi")
            .await
            .starts_with("Saw [redacted], ")
    );
}

#[tokio::test]
async fn only_the_recorders_own_url_is_passed_on() {
    let (_folder, path) = file();
    let server = ScriptedServer::start([]).await;
    let recorder = record(&path, &server).await;
    let origin = recorder.url().rsplitn(3, '/').last().unwrap();
    let client = Client::builder()
        .base_url(format!("{origin}/v1"))
        .build()
        .unwrap();
    let outcome = builder(client)
        .build()
        .unwrap()
        .run("Hi", &Context::new())
        .await;
    assert_eq!(outcome.unwrap_err().status(), Some(404));
}

#[tokio::test]
async fn failures_are_retried_and_not_kept() {
    let (_folder, path) = file();
    let server = ScriptedServer::start([
        Step::error(429, "rate_limit_exceeded").header("retry-after-ms", "1"),
        Step::failed("server_error", "Please try again in 1ms."),
        Step::answer("At last."),
        Step::raw(
            200,
            "text/event-stream",
            "data: {\"type\":\"response.created\"}\n\n",
        ),
        Step::answer("Whole."),
        Step::error(401, "invalid_api_key"),
    ])
    .await;
    let recorder = record(&path, &server).await;
    assert_eq!(answer(&agent(&recorder), "Hi").await, "At last.");
    assert_eq!(streamed(&agent(&recorder), "Hi").await.concat(), "Whole.");
    let error = agent(&recorder)
        .run("Bye", &Context::new())
        .await
        .unwrap_err();
    assert_eq!(
        (error.status(), error.code()),
        (Some(401), Some("invalid_api_key"))
    );
    drop(recorder);

    let recorder = Recorder::replay(&path).await.unwrap();
    assert_eq!(recorder.unused(), 2);
    assert_eq!(answer(&agent(&recorder), "Hi").await, "At last.");
}

#[tokio::test]
async fn a_run_that_adapted_to_a_refusal_and_made_up_a_call_id_replays() {
    let (_folder, path) = file();
    let refusal =
        json!({"error": {"message": "Encrypted content is not supported with this model."}});
    let call =
        json!({"type": "function_call", "name": "track_parcel", "arguments": r#"{"parcel":"P"}"#});
    let server = ScriptedServer::lenient([
        Step::raw(400, "application/json", refusal.to_string()),
        Step::raw(
            200,
            "application/json",
            format!("{:#}", json!({"output": [call]})),
        ),
        Step::answer("Porto."),
    ])
    .await;
    let recorder = record(&path, &server).await;
    answer(&agent(&recorder), "Where?").await;
    drop(recorder);

    let recorder = Recorder::replay(&path).await.unwrap();
    assert_eq!(answer(&agent(&recorder), "Where?").await, "Porto.");
}

#[tokio::test]
async fn an_interrupted_recording_goes_on_and_prunes_only_when_told() {
    let (folder, path) = file();
    let server = ScriptedServer::respond_with(courier).await;
    let first = record(&path, &server).await;
    answer(&agent(&first), "P-1").await;
    answer(&agent(&first), "P-2").await;
    let rival = Recorder::record(&path, server.client()).await.unwrap_err();
    assert!(
        rival.to_string().contains("another recorder is writing it"),
        "{rival}"
    );
    // What a killed process would have left.
    let copy = folder.path().join("copy.jsonl");
    fs::copy(&path, &copy).unwrap();

    for (prunes, left) in [(false, 6), (true, 4)] {
        let recorder = record(&copy, &server).await;
        answer(&agent(&recorder), "P-2").await;
        answer(&agent(&recorder), "P-3").await;
        if prunes {
            recorder.prune();
        }
        drop(recorder);
        assert_eq!(server.requests().len(), 6);
        assert_eq!(Recorder::replay(&copy).await.unwrap().unused(), left);
    }
}

#[tokio::test]
async fn a_file_saved_on_windows_replays_and_a_bad_one_is_named_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let (path, fixture) = (
        folder.path().join("r"),
        fs::read_to_string(FIXTURE).unwrap(),
    );
    let missing = Recorder::replay(&path).await.unwrap_err();
    assert!(
        missing.to_string().ends_with("record it first"),
        "{missing}"
    );

    fs::write(
        &path,
        format!("\u{feff}{}", fixture.replace('\n', "\r\n\r\n")),
    )
    .unwrap();
    let recorder = Recorder::replay(&path).await.unwrap();
    assert_eq!(answer(&agent(&recorder), "P-1").await, "P-1 is in Porto");

    let server = ScriptedServer::start([]).await;
    for (text, cause) in [
        (
            fixture.replacen(":1}", ":2}", 1),
            ":1: format version 2 is unknown",
        ),
        (
            fixture[..fixture.len() - 9].to_owned(),
            ":7: EOF while parsing",
        ),
        (
            r#"{"request": "Hi"}"#.to_owned(),
            ":1: this is not a toolkit-recording file",
        ),
    ] {
        fs::write(&path, &text).unwrap();
        let error = Recorder::record(&path, server.client()).await.unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
        assert_eq!(fs::read_to_string(&path).unwrap(), text);
    }
}
