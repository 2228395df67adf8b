//! A bare JSON-RPC client, which shows the wire as it is and can send what an SDK would not.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt as _, AsyncWriteExt as _, BufReader};
use tokio::net::TcpListener;
use tokio::net::unix::pipe;
use tokio::sync::mpsc;
use tokio::task::{JoinHandle, JoinSet};
use toolkit_mcp::{Error, Server};

use crate::tools::World;

pub(crate) const NEWEST: &str = "2026-07-28";
pub(crate) const PREVIOUS: &str = "2025-11-25";

/// Keeps a failure from hanging.
pub(crate) async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_mins(1), future)
        .await
        .expect("it never happened")
}

pub(crate) async fn listen(router: axum::Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router).into_future());
    url
}

#[derive(Clone, Copy)]
pub(crate) struct Setup {
    pub(crate) revision: &'static str,
    pub(crate) over_http: bool,
    pub(crate) can_ask: bool,
}

impl Setup {
    pub(crate) const fn new(revision: &'static str, over_http: bool) -> Self {
        Self {
            revision,
            over_http,
            can_ask: true,
        }
    }

    pub(crate) async fn start(self, server: Server) -> (Client, World) {
        let world = World::default();
        let client = if self.over_http {
            self.connect(&listen(world.router(server.into_http())).await, "ann")
                .await
        } else {
            self.pipe(server, &world).await.0
        };
        (client, world)
    }

    pub(crate) async fn connect(self, url: &str, owner: &'static str) -> Client {
        let (inbox, received) = mpsc::unbounded_channel();
        let link = Http {
            url: url.into(),
            owner,
            session: None,
            inbox,
            streams: JoinSet::new(),
        };
        self.open(Link::Http(link), received).await
    }

    pub(crate) async fn pipe(
        self,
        server: Server,
        world: &World,
    ) -> (Client, JoinHandle<Result<(), Error>>) {
        let ((requests, input), (output, replies)) = (pipe::pipe().unwrap(), pipe::pipe().unwrap());
        let serving = tokio::spawn(server.serve(input, output, world.context("ann")));
        let (inbox, received) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            let mut lines = BufReader::new(replies).lines();
            while let Some(line) = lines.next_line().await.unwrap() {
                _ = inbox.send(serde_json::from_str(&line).unwrap());
            }
        });
        (self.open(Link::Pipe(requests), received).await, serving)
    }

    async fn open(self, link: Link, received: mpsc::UnboundedReceiver<Value>) -> Client {
        let mut client = Client {
            setup: self,
            link,
            received,
            last_id: 0,
        };
        if self.revision == PREVIOUS {
            let hello = json!({
                "protocolVersion": PREVIOUS,
                "capabilities": self.capabilities(),
                "clientInfo": {"name": "test", "version": "0"},
            });
            let reply = client.request("initialize", hello).await;
            assert_eq!(reply["result"]["protocolVersion"], PREVIOUS);
            client
                .send(json!({"method": "notifications/initialized"}))
                .await;
        }
        client
    }

    fn capabilities(self) -> Value {
        // Opening a link is no way to fill in a form.
        let mode = if self.can_ask { "form" } else { "url" };
        json!({"elicitation": {mode: {}}})
    }
}

pub(crate) struct Client {
    setup: Setup,
    link: Link,
    received: mpsc::UnboundedReceiver<Value>,
    last_id: u64,
}

enum Link {
    Pipe(pipe::Sender),
    Http(Http),
}

struct Http {
    url: String,
    owner: &'static str,
    session: Option<String>,
    inbox: mpsc::UnboundedSender<Value>,
    streams: JoinSet<()>,
}

/// A question for the user, and the call that it holds up.
#[derive(Clone)]
pub(crate) struct Question {
    pub(crate) form: Value,
    /// The call to repeat, or on the previous revision the id to reply to.
    pub(crate) handle: Value,
}

impl Client {
    pub(crate) async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        match &mut self.link {
            Link::Pipe(pipe) => pipe
                .write_all(format!("{message}\n").as_bytes())
                .await
                .unwrap(),
            Link::Http(http) => http.send(self.setup.revision, &message).await,
        }
    }

    pub(crate) async fn receive(&mut self) -> Value {
        soon(self.received.recv())
            .await
            .expect("the server hung up")
    }

    pub(crate) async fn begin(&mut self, method: &str, mut params: Value) {
        self.last_id += 1;
        if self.setup.revision == NEWEST {
            params["_meta"]["io.modelcontextprotocol/protocolVersion"] = NEWEST.into();
            params["_meta"]["io.modelcontextprotocol/clientCapabilities"] =
                self.setup.capabilities();
        }
        self.send(json!({"id": self.last_id, "method": method, "params": params}))
            .await;
    }

    pub(crate) async fn request(&mut self, method: &str, params: Value) -> Value {
        self.begin(method, params).await;
        self.receive().await
    }

    pub(crate) async fn call(&mut self, name: &str, arguments: Value) -> Value {
        let params = json!({"name": name, "arguments": arguments});
        self.request("tools/call", params).await["result"].take()
    }

    /// Cancels the last request, as this revision and transport do it.
    pub(crate) async fn cancel(&mut self) {
        if let (Link::Http(http), NEWEST) = (&mut self.link, self.setup.revision) {
            return http.streams.shutdown().await;
        }
        let params = json!({"requestId": self.last_id});
        self.send(json!({"method": "notifications/cancelled", "params": params}))
            .await;
    }

    pub(crate) async fn question(&mut self, name: &str, arguments: Value) -> Question {
        let mut call = json!({"name": name, "arguments": arguments});
        let reply = self.request("tools/call", call.clone()).await;
        let (asked, handle) = if self.setup.revision == NEWEST {
            call["requestState"] = reply["result"]["requestState"].clone();
            (&reply["result"]["inputRequests"]["confirmation"], call)
        } else {
            (&reply, reply["id"].clone())
        };
        assert_eq!(asked["method"], "elicitation/create", "{reply}");
        Question {
            form: asked["params"].clone(),
            handle,
        }
    }

    pub(crate) async fn answer(&mut self, question: &Question, answer: Value) -> Value {
        let mut handle = question.handle.clone();
        if self.setup.revision == NEWEST {
            handle["inputResponses"] = json!({"confirmation": answer});
            self.begin("tools/call", handle).await;
        } else {
            self.send(json!({"id": handle, "result": answer})).await;
        }
        self.receive().await["result"].take()
    }

    pub(crate) async fn approve(&mut self, name: &str, arguments: Value) -> Value {
        let question = self.question(name, arguments).await;
        self.answer(&question, yes()).await
    }

    pub(crate) fn session(&self) -> &str {
        match &self.link {
            Link::Http(http) => http.session.as_deref().unwrap(),
            Link::Pipe(_) => unreachable!("a pipe has no session"),
        }
    }
}

impl Http {
    async fn send(&mut self, revision: &str, message: &Value) {
        let mut request = post(&self.url, revision, message).bearer_auth(self.owner);
        if let Some(session) = &self.session {
            request = request.header("mcp-session-id", session);
        }
        let inbox = self.inbox.clone();
        if revision == NEWEST {
            // The headers may wait for the result.
            self.streams
                .spawn(async move { read(request.send().await.unwrap(), inbox).await });
            return;
        }
        let response = request.send().await.unwrap().error_for_status().unwrap();
        if let Some(session) = response.headers().get("mcp-session-id") {
            self.session = Some(session.to_str().unwrap().into());
        }
        self.streams.spawn(read(response, inbox));
    }
}

async fn read(mut response: reqwest::Response, inbox: mpsc::UnboundedSender<Value>) {
    let mut unread = Vec::new();
    while let Ok(Some(chunk)) = response.chunk().await {
        unread.extend(chunk);
        while let Some(end) = unread.iter().position(|byte| *byte == b'\n') {
            let line: Vec<_> = unread.drain(..=end).collect();
            if let Some(data) = line
                .strip_prefix(b"data:")
                .filter(|it| !it.trim_ascii().is_empty())
            {
                _ = inbox.send(serde_json::from_slice(data).unwrap());
            }
        }
    }
    // A body that is plain JSON ends with no line break.
    if !unread.is_empty() {
        _ = inbox.send(serde_json::from_slice(&unread).unwrap());
    }
}

pub(crate) fn post(url: &str, revision: &str, message: &Value) -> reqwest::RequestBuilder {
    let client = reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .build()
        .unwrap();
    let mut request = (client.post(url).body(message.to_string()))
        .header("accept", "application/json, text/event-stream")
        .header("content-type", "application/json")
        .header("mcp-protocol-version", revision);
    for (header, value) in [
        ("mcp-method", &message["method"]),
        ("mcp-name", &message["params"]["name"]),
    ] {
        if let Some(value) = value.as_str() {
            request = request.header(header, value);
        }
    }
    request
}

pub(crate) fn yes() -> Value {
    json!({"action": "accept", "content": {"approve": true}})
}

#[track_caller]
pub(crate) fn text(result: &Value) -> &str {
    assert_eq!(result["isError"], false, "{result}");
    result["content"][0]["text"].as_str().unwrap()
}

#[track_caller]
pub(crate) fn error(result: &Value) -> Value {
    assert_eq!(result["isError"], true, "{result}");
    serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap()
}

/// The code of a failed call.
#[track_caller]
pub(crate) fn code(result: &Value) -> String {
    error(result)["error"].as_str().unwrap().into()
}
