//! The server against OpenAI's recorded traffic and published schema.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use toolkit_test::{ScriptedServer, Step};

use super::{accepted, exchange, request, rerun, send, streamed, tools};

fn shared(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../shared")
        .join(path)
}

fn read(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

#[tokio::test]
#[ignore = "reads ../shared"]
async fn judges_recorded_requests_as_openai_did() {
    // Another client wrote these requests, so they do not belong in the log of ours.
    if std::env::var_os("TOOLKIT_REQUEST_LOG").is_some_and(|log| !log.is_empty()) {
        return rerun("judges_recorded_requests_as_openai_did", "");
    }
    let (mut agreed, mut unjudged, mut disagreed) = (0, 0, Vec::new());
    for file in fs::read_dir(shared("data/recordings")).unwrap() {
        let path = file.unwrap().path();
        if path.extension().is_none_or(|extension| extension != "json") {
            continue;
        }
        let Value::Array(mut exchanges) = read(&path) else {
            panic!("{}", path.display())
        };
        exchanges.retain(|exchange| exchange["provider"] == "openai");
        let replies = exchanges.clone();
        let server = ScriptedServer::respond_with(move |request| {
            let exchange = replies
                .iter()
                .find(|exchange| exchange["request"] == *request.json())
                .unwrap();
            match exchange["sse"].as_str() {
                Some(stream) => Step::raw(200, "text/event-stream", stream),
                None => Step::raw(200, "application/json", exchange["json"].to_string()),
            }
        })
        .await;
        for recorded in &exchanges {
            let response = send(&server, &recorded["request"]).await.unwrap();
            let status = response.status().as_u16();
            let reply: Value =
                serde_json::from_slice(&response.bytes().await.unwrap()).unwrap_or_default();
            let continues = recorded["request"]["previous_response_id"].as_str();
            if continues.is_some_and(|id| !issued(&exchanges, id)) {
                unjudged += 1;
            } else if recorded["status"] == status && (status == 200 || reply == recorded["json"]) {
                agreed += 1;
            } else {
                disagreed.push(format!("{}: {status} {}", path.display(), reply["error"]));
            }
        }
        // The comparison above is the verdict.
        _ = server.finish();
    }
    println!("{agreed} agreed; {unjudged} continue a response that was not recorded");
    assert!(disagreed.is_empty(), "{disagreed:#?}");
    assert!(agreed > 100);
}

fn issued(exchanges: &[Value], id: &str) -> bool {
    exchanges.iter().any(|exchange| {
        exchange["json"]["id"] == id
            || exchange["sse"]
                .as_str()
                .is_some_and(|sse| sse.contains(&format!(r#""id":"{id}""#)))
    })
}

#[tokio::test]
#[ignore = "reads ../shared"]
async fn what_it_sends_fits_the_published_schema() {
    let schema = read(&shared("reference/responses.schema.json"));
    let [response, event, error] =
        ["Response", "ResponseStreamEvent", "ErrorResponse"].map(|name| {
            let mut schema = schema.clone();
            schema["$ref"] = format!("#/$defs/{name}").into();
            let validator = jsonschema::validator_for(&schema).unwrap();
            move |value: &Value| {
                validator
                    .validate(value)
                    .unwrap_or_else(|error| panic!("{name}: {error}"));
            }
        });
    let steps = || {
        [
            Step::calls(["plain", "raw", "late", "member"].map(|name| (name, json!({"a": 1})))),
            Step::call("plain", "{\"a").incomplete("max_output_tokens"),
            Step::answer("Done."),
            Step::refusal("No."),
            Step::failed("server_error", "Oops"),
        ]
    };
    let server = ScriptedServer::start(
        steps()
            .into_iter()
            .chain(steps())
            .chain([Step::error(500, "server_error")]),
    )
    .await;
    let body = request(json!({"tools": tools(), "reasoning": {"summary": "auto"}}));
    for _ in steps() {
        response(&accepted(&server, &body).await);
    }
    for _ in steps() {
        streamed(&server, &body).await.iter().for_each(&event);
    }
    error(&exchange(&server, &body).await.1);
}
