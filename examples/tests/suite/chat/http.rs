//! The server's side, without a browser.

use reqwest::{RequestBuilder, StatusCode};
use serde_json::{Value, json};
use tokio::sync::oneshot;
use toolkit_test::{ScriptedServer, Step};

use super::{Server, http_client, refund};
use crate::programs::program;

impl Server {
    fn get(&self) -> RequestBuilder {
        http_client().get(format!("{}/chat", self.url))
    }

    fn post_from_nowhere(&self, action: &Value) -> RequestBuilder {
        let request = http_client().post(format!("{}/chat", self.url));
        request
            .header("content-type", "application/json")
            .body(action.to_string())
    }

    fn post(&self, action: &Value) -> RequestBuilder {
        self.post_from_nowhere(action).header("origin", &self.url)
    }

    async fn say(&self) -> Value {
        view(self.post(&json!({"do": "say", "text": "Refund Dana."}))).await
    }
}

/// The view that ends a reply, with any error before it under `error`.
async fn view(request: RequestBuilder) -> Value {
    let response = request.send().await.unwrap().error_for_status().unwrap();
    let body = response.text().await.unwrap();
    let mut updates = body
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let mut view = updates.next_back().unwrap()["value"].take();
    view["error"] = updates.find(|it| it["type"] == "error").unwrap_or_default()["value"].clone();
    view
}

fn decision(verb: &str, view: &Value) -> Value {
    json!({"do": verb, "pause": view["pause"]["id"], "call": view["pause"]["cards"][0]["id"]})
}

fn last_words(view: &Value) -> &str {
    let last = view["entries"].as_array().unwrap().last().unwrap();
    last["text"].as_str().unwrap_or_else(|| panic!("{view}"))
}

#[tokio::test]
async fn a_pause_outlasts_the_server_and_is_approved_once() {
    let mut server = Server::start(None).await;
    assert!(server.url.starts_with("http://127.0.0.1:"));
    let paused = server.say().await;
    assert!(paused["script"]["notice"].to_string().contains("scripted"));

    server.restart().await;
    assert_eq!(view(server.get()).await, paused);
    assert!(server.refunds().await.is_empty());

    let approve = decision("approve", &paused);
    let (one, other) = tokio::join!(view(server.post(&approve)), view(server.post(&approve)));
    assert!(last_words(&one).contains("I refunded"), "{one}");
    assert_eq!(one["entries"], other["entries"]);
    assert_eq!(server.refunds().await, [4900]);
}

#[tokio::test]
async fn typing_on_or_starting_over_closes_the_pause() {
    let server = Server::start(None).await;
    let (first, second) = (server.say().await, server.say().await);
    assert_ne!(second["pause"], Value::Null);
    let fresh = view(server.post(&json!({"do": "start_over"}))).await;
    assert_eq!(fresh["entries"], json!([]));
    for stale in [first, second] {
        let refused = view(server.post(&decision("approve", &stale))).await;
        assert_eq!(
            refused["error"],
            "that action is no longer waiting for a decision"
        );
    }
    assert!(server.refunds().await.is_empty());
}

#[tokio::test]
async fn only_its_own_page_may_decide() {
    let server = Server::start(None).await;
    let paused = server.say().await;
    let approve = decision("approve", &paused);
    let post = || server.post_from_nowhere(&approve);
    for request in [
        post(),
        post().header("origin", "null"),
        post().header("origin", "http://other.test"),
        post().header("origin", "http://127.0.0.1:1"),
        post()
            .header("origin", "http://other.test")
            .header("host", "other.test"),
        server.get().header("host", "other.test"),
        server.get().header("host", "localhost.other.test"),
    ] {
        assert_eq!(
            request.send().await.unwrap().status(),
            StatusCode::FORBIDDEN
        );
    }

    let mut altered = approve.clone();
    altered["arguments"] = json!({"amount_cents": 1});
    let status = server.post(&altered).send().await.unwrap().status();
    assert_eq!(status, StatusCode::UNPROCESSABLE_ENTITY);

    assert_eq!(
        view(server.get().header("host", "localhost:8080")).await,
        paused
    );
    assert!(server.refunds().await.is_empty());
}

#[tokio::test]
async fn a_run_goes_on_when_its_tab_is_closed() {
    let (release, released) = oneshot::channel::<()>();
    let answer = Step::answer("Done.").hold_terminal(async { _ = released.await });
    let model = ScriptedServer::start([answer]).await;
    let server = Server::start(Some(&model)).await;

    let say = server.post(&json!({"do": "say", "text": "Hello."}));
    let mut response = say.send().await.unwrap();
    response.chunk().await.unwrap();
    drop((response, release));

    let reloaded = view(server.get()).await;
    assert_eq!(last_words(&reloaded), "Done.");
    assert_eq!(reloaded["script"], Value::Null);
}

#[tokio::test]
async fn a_run_that_fails_after_its_refund_can_continue() {
    let steps = [
        Step::calls([refund(100)]),
        Step::error(400, "broken"),
        Step::answer("Done."),
    ];
    let model = ScriptedServer::start(steps).await;
    let mut server = Server::start(Some(&model)).await;
    let failed = view(server.post(&decision("approve", &server.say().await))).await;
    assert!(failed["error"].to_string().contains("400"), "{failed}");
    assert_eq!(failed["pause"]["cards"], json!([]));

    server.restart().await;
    let go_on = json!({"do": "continue", "pause": failed["pause"]["id"]});
    assert_eq!(last_words(&view(server.post(&go_on)).await), "Done.");
    assert_eq!(server.refunds().await, [100]);
}

#[tokio::test]
async fn a_taken_port_or_a_bad_file_is_named() {
    let server = Server::start(None).await;
    let (_, port) = server.url.rsplit_once(':').unwrap();
    for (port, wanted) in [
        (port, "choose another with --port"),
        ("0", "in missing/chat.db"),
    ] {
        let output = program(env!("CARGO_BIN_EXE_chat"))
            .current_dir(&server.folder)
            .args(["--port", port, "--database", "missing/chat.db"])
            .output()
            .unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(
            String::from_utf8_lossy(&output.stderr).contains(wanted),
            "{output:?}"
        );
    }
}
