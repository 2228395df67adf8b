use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use toolkit_test::{ScriptedServer, Step};

use super::{accepted, exchange, request, rerun, user};

/// The traffic that the next test logs, in a process of its own.
#[tokio::test]
async fn repeated_refused_lenient_and_dictated_traffic() {
    let novel = json!({"type": "novel"});
    let steps = [
        Step::items([novel.clone()]),
        Step::answer("b"),
        Step::answer("c"),
    ];
    let server = ScriptedServer::start(steps).await;
    let said = |text| json!({"role": "user", "content": text});
    accepted(&server, &request(json!({}))).await;
    for text in ["Page 1", "Page 2"] {
        accepted(
            &server,
            &request(json!({"input": [user(), novel, said(text)]})),
        )
        .await;
    }
    assert_eq!(
        exchange(&server, &request(json!({"wrong": 1}))).await.0,
        400
    );
    assert_eq!(server.finish().unwrap_err().problems().len(), 1);

    accepted(
        &ScriptedServer::lenient([Step::answer("a")]).await,
        &json!({"input": "unchecked"}),
    )
    .await;
}

#[test]
fn the_log_holds_what_the_client_wrote_once() {
    let log =
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("request-log-{}", std::process::id()));
    rerun("repeated_refused_lenient_and_dictated_traffic", &log);

    let read =
        |file: fs::DirEntry| serde_json::from_slice(&fs::read(file.path()).unwrap()).unwrap();
    let mut logged: Vec<Value> = fs::read_dir(&log).unwrap().flatten().map(read).collect();
    fs::remove_dir_all(log).unwrap();
    logged.sort_by_key(|body| body.to_string().len());
    let second = request(json!({"input": [user(), {"role": "user", "content": "Page 1"}]}));
    assert_eq!(logged, [request(json!({})), second]);
}
