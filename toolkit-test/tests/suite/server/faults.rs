use std::time::Duration;

use serde_json::json;
use tokio::sync::oneshot;
use tokio::time::timeout;
use toolkit_test::{ScriptedServer, Step};

use super::{events, request, send};

#[tokio::test]
async fn errors_and_raw_bodies_carry_their_headers() {
    let server = ScriptedServer::start([
        Step::error(429, "rate_limit_exceeded").header("retry-after-ms", "5"),
        Step::raw(502, "text/html", "<h1>Bad gateway</h1>").chunked(3),
    ])
    .await;
    let limited = send(&server, &request(json!({"stream": true})))
        .await
        .unwrap();
    assert_eq!(limited.status(), 429);
    assert_eq!(limited.headers()["retry-after-ms"], "5");
    assert_eq!(limited.headers()["x-request-id"], "req_1");
    assert!(
        limited
            .text()
            .await
            .unwrap()
            .contains(r#""code":"rate_limit_exceeded""#)
    );

    let mut gateway = send(&server, &request(json!({}))).await.unwrap();
    assert_eq!(gateway.headers()["content-type"], "text/html");
    assert_eq!(gateway.chunk().await.unwrap().unwrap(), "<h1");
    assert_eq!(gateway.text().await.unwrap(), ">Bad gateway</h1>");
}

#[tokio::test]
async fn disconnecting_sends_no_response() {
    let server = ScriptedServer::start([Step::disconnect()]).await;
    assert!(
        send(&server, &request(json!({})))
            .await
            .unwrap_err()
            .is_request()
    );
}

#[tokio::test]
async fn hanging_and_delaying_last_until_the_server_stops() {
    for step in [
        Step::hang(),
        Step::answer("Late.").delay(Duration::from_hours(1)),
    ] {
        let (arrived, arrival) = oneshot::channel();
        let server = ScriptedServer::start([step.expect(|_| arrived.send(()).unwrap())]).await;
        let url = format!("{}/responses", server.url());
        let mut reply = tokio::spawn(
            reqwest::Client::new()
                .post(url)
                .body(request(json!({})).to_string())
                .send(),
        );
        arrival.await.unwrap();
        assert!(
            timeout(Duration::from_millis(50), &mut reply)
                .await
                .is_err()
        );
        drop(server);
        assert!(reply.await.unwrap().is_err());
    }
}

async fn read_until_broken(mut response: reqwest::Response) -> String {
    let mut body = Vec::new();
    while let Ok(chunk) = response.chunk().await {
        body.extend(chunk.expect("the body should break, not end"));
    }
    String::from_utf8(body).unwrap()
}

#[tokio::test]
async fn a_cut_loses_the_terminal_event_or_half_the_body() {
    let server =
        ScriptedServer::respond_with(|_| Step::call("a", json!({})).cut_before_terminal()).await;
    let stream = read_until_broken(
        send(&server, &request(json!({"stream": true})))
            .await
            .unwrap(),
    )
    .await;
    let last = events(&stream).pop().unwrap();
    assert_eq!(last["type"], "response.output_item.done");
    assert_eq!(last["item"]["call_id"], "call_1");

    let half = read_until_broken(send(&server, &request(json!({}))).await.unwrap()).await;
    assert!(
        half.starts_with('{')
            && serde_json::from_str::<serde_json::Value>(&half)
                .unwrap_err()
                .is_eof()
    );
}

#[tokio::test]
async fn a_held_stream_sends_its_items_and_waits() {
    let (release, released) = oneshot::channel();
    let server = ScriptedServer::start([Step::answer("Hi").hold_terminal(released)]).await;
    let mut response = send(&server, &request(json!({"stream": true})))
        .await
        .unwrap();
    let mut head = String::new();
    while !(head.contains("output_item.done") && head.ends_with("\n\n")) {
        head += str::from_utf8(&response.chunk().await.unwrap().unwrap()).unwrap();
    }
    assert!(
        timeout(Duration::from_millis(50), response.chunk())
            .await
            .is_err()
    );
    release.send(()).unwrap();
    assert!(
        response
            .text()
            .await
            .unwrap()
            .starts_with("event: response.completed\n")
    );
}
