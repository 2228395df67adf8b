use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::{AsyncWriteExt as _, empty, sink};
use toolkit_core::Context;

use crate::client::{NEWEST, Setup, soon, text};
use crate::tools::{World, server};

#[tokio::test]
async fn a_missing_type_is_named_before_anything_is_served() {
    let error = server()
        .serve(empty(), sink(), Context::new())
        .await
        .unwrap_err();
    let message = error.to_string();
    assert!(
        message.contains("`charge`") && message.contains("World"),
        "{message}"
    );
}

#[tokio::test]
async fn a_client_may_leave_without_a_word() {
    let ctx = World::default().context("ann");
    server().serve(empty(), sink(), ctx).await.unwrap();
}

#[tokio::test]
async fn a_write_outlasts_its_client() {
    let world = World::default();
    let (mut client, serving) = Setup::new(NEWEST, false).pipe(server(), &world).await;
    client.begin("tools/call", json!({"name": "save"})).await;
    world.wait_for(1).await;
    client.cancel().await;
    drop(client);
    world.wait_for(2).await;

    // Skips the time for which rmcp drains its responses.
    tokio::time::pause();
    tokio::time::sleep(std::time::Duration::from_secs(30)).await;
    assert!(!serving.is_finished());
    world.gate.notify_one();
    soon(serving).await.unwrap().unwrap();
    assert_eq!(world.events()[2], "finished");
}

/// The server's process is this test, run again.
#[tokio::test]
async fn stdout_carries_nothing_but_protocol() {
    const IS_SERVER: &str = "TOOLKIT_TEST_MCP_SERVER";
    if std::env::var_os(IS_SERVER).is_some() {
        println!("\nserving");
        return server()
            .serve_stdio(World::default().context("ann"))
            .await
            .unwrap();
    }
    let mut process = tokio::process::Command::new(std::env::current_exe().unwrap())
        .args([
            "stdio::stdout_carries_nothing_but_protocol",
            "--exact",
            "--nocapture",
        ])
        .env(IS_SERVER, "1")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": NEWEST,
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "chatter", "_meta": meta}});
    // As a file saved on Windows would have it.
    let input = format!("\u{feff}{call}\r\n\r\n");
    process
        .stdin
        .take()
        .unwrap()
        .write_all(input.as_bytes())
        .await
        .unwrap();

    let output = soon(process.wait_with_output()).await.unwrap();
    assert!(output.status.success());
    let stdout = String::from_utf8(output.stdout).unwrap();
    let reply: Value = serde_json::from_str(stdout.split_once("serving\n").unwrap().1).unwrap();
    assert_eq!(text(&reply["result"]), "success");
    assert!(
        String::from_utf8(output.stderr)
            .unwrap()
            .contains("stray words")
    );
}
