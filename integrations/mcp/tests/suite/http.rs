use axum::{Extension, Router};
use futures_util::FutureExt as _;
use serde_json::{Value, json};
use toolkit_core::Context;

use crate::client::{NEWEST, PREVIOUS, Setup, code, listen, post, soon, text, yes};
use crate::tools::{World, server};

fn hello() -> Value {
    let client = json!({"name": "test", "version": "0"});
    let params = json!({"protocolVersion": PREVIOUS, "capabilities": {}, "clientInfo": client});
    json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params})
}

#[tokio::test]
async fn each_request_has_its_own_context_and_a_token_has_one_owner() {
    let world = World::default();
    let url = listen(world.router(server().into_http())).await;
    let mut ann = Setup::new(NEWEST, true).connect(&url, "ann").await;
    let mut bob = Setup::new(NEWEST, true).connect(&url, "bob").await;
    assert_eq!(text(&ann.call("whoami", json!({})).await), "ann");
    assert_eq!(text(&bob.call("whoami", json!({})).await), "bob");

    let question = ann.question("pay", json!({"payee": "Bo"})).await;
    assert_eq!(code(&bob.answer(&question, yes()).await), "not_run");
    assert!(world.events().is_empty());
    assert_eq!(text(&ann.answer(&question, yes()).await), "paid");
}

#[tokio::test]
async fn a_session_has_one_owner() {
    let world = World::default();
    let url = listen(world.router(server().into_http())).await;
    let mut ann = Setup::new(PREVIOUS, true).connect(&url, "ann").await;
    let question = ann.question("pay", json!({"payee": "Bo"})).await;

    let answer = json!({"jsonrpc": "2.0", "id": question.handle, "result": yes()});
    let from_bob = post(&url, PREVIOUS, &answer).bearer_auth("bob");
    let response = from_bob
        .header("mcp-session-id", ann.session())
        .send()
        .await;
    assert_eq!(response.unwrap().status(), 404);
    assert!(world.events().is_empty());
    assert_eq!(text(&ann.answer(&question, yes()).await), "paid");

    for (owner, status) in [("bob", 404), ("ann", 204)] {
        let (client, request) = post(&url, PREVIOUS, &json!({}))
            .bearer_auth(owner)
            .header("mcp-session-id", ann.session())
            .build_split();
        let mut request = request.unwrap();
        *request.method_mut() = reqwest::Method::DELETE;
        assert_eq!(client.execute(request).await.unwrap().status(), status);
    }
}

#[tokio::test]
async fn an_oversized_request_is_refused() {
    let url = listen(World::default().router(server().into_http())).await;
    let body = " ".repeat((4 << 20) + (64 << 10) + 1);
    let request = post(&url, PREVIOUS, &hello()).bearer_auth("ann").body(body);
    assert_eq!(request.send().await.unwrap().status(), 413);
}

#[tokio::test]
async fn nothing_is_served_without_an_owner() {
    let bare = Router::new().route_service("/mcp", server().into_http());
    for router in [bare.clone(), bare.layer(Extension(Context::new()))] {
        let response = post(&listen(router).await, PREVIOUS, &hello()).send().await;
        assert_eq!(response.unwrap().status(), 500);
    }
}

#[tokio::test]
async fn nobody_is_asked_about_a_call_that_lacks_an_injected_type() {
    let router = Router::new().route_service("/mcp", server().into_http());
    let url = listen(router.layer(Extension(Context::new().owner("ann")))).await;
    let mut client = Setup::new(NEWEST, true).connect(&url, "ann").await;
    let result = client.call("pay", json!({"payee": "Bo"})).await;
    assert_eq!(code(&result), "internal_error");
    assert!(!result.to_string().contains("World"));
}

#[tokio::test]
async fn hosts_and_origins_must_be_allowed() {
    let open = server()
        .into_http()
        .allow_host("mcp.test")
        .allow_origin("https://app.test:443");
    for (service, expected) in [(server().into_http(), 403), (open, 200)] {
        let url = listen(World::default().router(service)).await;
        for (header, value, expected) in [
            ("host", "mcp.test", expected),
            ("origin", "https://app.test", expected),
            ("host", "other.test", 403),
            ("origin", "https://other.test", 403),
        ] {
            let request = post(&url, PREVIOUS, &hello()).bearer_auth("ann");
            let response = request.header(header, value).send().await.unwrap();
            assert_eq!(response.status(), expected, "{header}: {value}");
        }
    }
}

#[tokio::test]
async fn shutdown_waits_for_a_write() {
    for revision in [NEWEST, PREVIOUS] {
        let (world, service) = (World::default(), server().into_http());
        let url = listen(world.router(service.clone())).await;
        let mut client = Setup::new(revision, true).connect(&url, "ann").await;
        client.begin("tools/call", json!({"name": "save"})).await;
        world.wait_for(1).await;

        assert!(service.shutdown().now_or_never().is_none());
        world.wait_for(2).await;
        world.gate.notify_one();
        soon(service.shutdown()).await;
        assert_eq!(world.events()[1..], ["signalled", "finished"]);
    }
}
