mod faults;
mod log;
mod recordings;
mod refusals;
mod replies;
mod verdict;

use std::ffi::OsStr;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};
use toolkit_test::ScriptedServer;

async fn send(server: &ScriptedServer, body: &Value) -> reqwest::Result<reqwest::Response> {
    // Building a client is slow. Pooled connections would outlive the test runtime that made them.
    static CLIENT: LazyLock<reqwest::Client> = LazyLock::new(|| {
        reqwest::Client::builder()
            .no_proxy()
            .pool_max_idle_per_host(0)
            .build()
            .unwrap()
    });
    CLIENT
        .post(format!("{}/responses", server.url()))
        .body(body.to_string())
        .send()
        .await
}

async fn exchange(server: &ScriptedServer, body: &Value) -> (u16, Value) {
    let response = send(server, body).await.unwrap();
    (
        response.status().as_u16(),
        serde_json::from_slice(&response.bytes().await.unwrap()).unwrap(),
    )
}

async fn accepted(server: &ScriptedServer, body: &Value) -> Value {
    let (status, response) = exchange(server, body).await;
    assert_eq!(status, 200, "{response}");
    response
}

async fn streamed(server: &ScriptedServer, body: &Value) -> Vec<Value> {
    let response = send(server, &merge(body.clone(), json!({"stream": true})))
        .await
        .unwrap();
    assert_eq!(response.headers()["content-type"], "text/event-stream");
    events(&response.text().await.unwrap())
}

/// Runs one test in a process of its own, with this `TOOLKIT_REQUEST_LOG`.
fn rerun(test: &str, log: impl AsRef<OsStr>) {
    let run = Command::new(std::env::current_exe().unwrap())
        .args([test, "--include-ignored"])
        .env("TOOLKIT_REQUEST_LOG", log)
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&run.stdout);
    assert!(report.contains("ok. 1 passed"), "{report}");
}

fn events(stream: &str) -> Vec<Value> {
    let data = stream
        .lines()
        .filter_map(|line| line.strip_prefix("data: "));
    data.map(|data| serde_json::from_str(data).unwrap())
        .collect()
}

/// A valid stateless request with `fields` set.
fn request(fields: Value) -> Value {
    let base = json!({"model": "m", "input": [user()], "store": false, "include": ["reasoning.encrypted_content"]});
    merge(base, fields)
}

fn merge(mut base: Value, fields: Value) -> Value {
    let Value::Object(fields) = fields else {
        panic!("not an object: {fields}")
    };
    base.as_object_mut().unwrap().extend(fields);
    base
}

fn user() -> Value {
    json!({"type": "message", "role": "user", "content": "Hi"})
}

fn output(call_id: &str) -> Value {
    json!({"type": "function_call_output", "call_id": call_id, "output": "ok"})
}

fn function(name: &str) -> Value {
    let parameters =
        json!({"type": "object", "properties": {}, "required": [], "additionalProperties": false});
    json!({"type": "function", "name": name, "strict": true, "parameters": parameters})
}

/// One tool of each form.
fn tools() -> Value {
    json!([
        function("plain"),
        {"type": "custom", "name": "raw"},
        merge(function("late"), json!({"defer_loading": true})),
        {"type": "namespace", "name": "crm", "description": "d", "tools": [function("member"), function("plain")]},
        {"type": "tool_search"},
    ])
}
