//! Answering one request, from the tape or from the real server.

use std::collections::BTreeSet;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use http_body_util::{BodyExt as _, Full};
use hyper::body::Incoming;
use hyper::http::response::Builder;
use hyper::{Request, Response};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use toolkit_runtime::{Client, Error, ErrorKind, machine};

use super::question::{Credentials, Question};
use super::tape::{Reply, Tape, io_error};
use super::{RecordingError, changes};

pub(super) struct Relay {
    route: String,
    upstream: Option<Client>,
    state: Mutex<State>,
}

pub(super) struct State {
    pub(super) tape: Tape,
    pub(super) masks: Vec<Mask>,
    stale_requests: usize,
    changes: BTreeSet<String>,
    write_error: Option<io::Error>,
}

type Mask = Box<dyn Fn(&mut Value) + Send>;
type Answer = hyper::http::Result<Response<Full<Bytes>>>;

impl Relay {
    pub(super) fn new(route: String, tape: Tape, upstream: Option<Client>) -> Self {
        let state = Mutex::new(State {
            tape,
            masks: Vec::new(),
            stale_requests: 0,
            changes: BTreeSet::new(),
            write_error: None,
        });
        Self {
            route,
            upstream,
            state,
        }
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) async fn respond(
        self: Arc<Self>,
        request: Request<Incoming>,
    ) -> io::Result<Response<Full<Bytes>>> {
        let answer = if request.uri().path() == self.route {
            let body = request.collect().await.map_err(io::Error::other)?;
            self.answer(body.to_bytes()).await
        } else {
            failure(status(404), None, "the recorder serves only `/responses`")
        };
        answer.map_err(io::Error::other)
    }

    async fn answer(&self, body: Bytes) -> Answer {
        let Ok(mut request @ Value::Object(_)) = serde_json::from_slice(&body) else {
            return failure(status(400), None, "the request is not a JSON object");
        };
        let is_streamed = request["stream"] == true;
        let credentials = Credentials::take_from(&mut request);
        let redact = |text: &str| {
            let client = self.upstream.as_ref();
            credentials.redact(client.map_or_else(|| text.to_owned(), |it| it.redact(text)))
        };
        for mask in &self.state().masks {
            mask(&mut request);
        }
        let question = Question::new(request, redact);
        if let Some(reply) = self.state().tape.answer(&question) {
            return reply.into_answer();
        }
        let Some(upstream) = &self.upstream else {
            return self.refuse_as_stale(&question);
        };
        let request = machine::Request::from_json(body, is_streamed);
        let reply = match upstream.send(request).await {
            Ok(body) => Reply::of_body(redact(&body), is_streamed),
            Err(error) if error.status() == Some(400) => Reply::Refusal {
                code: error.code().map(redact),
                message: redact(error.message()),
            },
            Err(error) => return pass_on(&error),
        };
        self.keep(question, reply).into_answer()
    }

    /// Of two equal requests under way at once, both get the first reply, as they will on replay.
    fn keep(&self, question: Question, reply: Reply) -> Reply {
        let mut state = self.state();
        if let Some(first) = state.tape.answer(&question) {
            return first;
        }
        if reply.is_final()
            && let Err(cause) = state.tape.add(question, reply.clone())
        {
            state.write_error = Some(cause);
        }
        reply
    }

    fn refuse_as_stale(&self, question: &Question) -> Answer {
        let mut state = self.state();
        let changes = match state.tape.nearest(question) {
            Some(recorded) => changes::between(&recorded.to_json(), &question.to_json()),
            None => vec!["nothing has been recorded".to_owned()],
        };
        let message = format!("the recording is stale: {}", changes.join("; "));
        state.stale_requests += 1;
        state.changes.extend(changes);
        failure(status(400), Some("stale_recording"), &message)
    }

    pub(super) fn take_verdict(&self) -> Result<(), RecordingError> {
        let mut state = self.state();
        let closed = state.tape.close();
        if let Some(cause) = state.write_error.take().or(closed.err()) {
            return Err(io_error(state.tape.path(), cause));
        }
        match std::mem::take(&mut state.stale_requests) {
            0 => Ok(()),
            requests => Err(RecordingError::Stale {
                path: state.tape.path().to_owned(),
                requests,
                changes: std::mem::take(&mut state.changes).into_iter().collect(),
            }),
        }
    }
}

impl Reply {
    /// Goes by what the server sent, since some ignore `stream`.
    fn of_body(body: String, is_streamed: bool) -> Self {
        match serde_json::from_str::<&RawValue>(&body) {
            // JSON has line breaks only between its tokens.
            Ok(json) => RawValue::from_string(json.get().lines().map(str::trim).collect())
                .map_or(Self::Events(body), Self::Json),
            Err(_) if is_streamed => Self::Events(body),
            Err(_) => Self::Refusal {
                code: None,
                message: "the server's reply is not JSON".to_owned(),
            },
        }
    }

    /// A response that failed or broke off is asked for again, and only the retry is kept.
    fn is_final(&self) -> bool {
        let parse = |json| serde_json::from_str::<Value>(json).unwrap_or_default();
        let has_ended = |response: &Value| {
            let status = response["status"].as_str();
            matches!(status, None | Some("completed" | "incomplete")) && response["error"].is_null()
        };
        match self {
            Self::Json(json) => has_ended(&parse(json.get())),
            Self::Events(events) => {
                let mut data = events
                    .lines()
                    .rev()
                    .filter_map(|it| it.strip_prefix("data:"));
                data.any(|data| {
                    let event = parse(data);
                    let kind = event["type"].as_str();
                    matches!(kind, Some("response.completed" | "response.incomplete"))
                        && has_ended(&event["response"])
                })
            }
            Self::Refusal { .. } => true,
        }
    }

    fn into_answer(self) -> Answer {
        let (content_type, body) = match self {
            Self::Json(json) => ("application/json", json.get().to_owned()),
            Self::Events(events) => ("text/event-stream", events),
            Self::Refusal { code, message } => {
                return failure(status(400), code.as_deref(), &message);
            }
        };
        let head = status(200).header("content-type", content_type);
        head.body(body.into())
    }
}

/// Hands on a failure of the real server, with what the client needs to decide on a retry.
fn pass_on(error: &Error) -> Answer {
    let code = error.status().filter(|_| error.kind() == ErrorKind::Api);
    let mut head =
        status(code.unwrap_or(502)).header("x-should-retry", error.is_retryable().to_string());
    if let Some(wait) = error.retry_after() {
        head = head.header("retry-after-ms", wait.as_millis().to_string());
    }
    failure(head, error.code(), error.message())
}

fn status(code: u16) -> Builder {
    Response::builder().status(code)
}

fn failure(head: Builder, code: Option<&str>, message: &str) -> Answer {
    let body = json!({"error": {"code": code, "message": message}}).to_string();
    let head = head.header("content-type", "application/json");
    head.body(body.into())
}
