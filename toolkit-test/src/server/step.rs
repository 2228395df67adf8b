//! One answer in a script.

use std::fmt;
use std::num::NonZeroUsize;
use std::panic::Location;
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use hyper::StatusCode;
use hyper::header::{HeaderMap, HeaderName, HeaderValue};
use serde_json::{Value, json};

use super::Request;
use super::error::ApiError;

/// How a [`ScriptedServer`](crate::ScriptedServer) answers one request.
///
/// A model's answer is sent as JSON or as an event stream, whichever the request asks for.
#[must_use]
pub struct Step {
    plan: Box<dyn FnOnce(&Request) -> Plan + Send>,
    written_at: &'static Location<'static>,
}

/// A step, once it has seen its request.
pub(super) struct Plan {
    pub reply: Reply,
    pub delivery: Delivery,
}

pub(super) enum Reply {
    Turn(Turn),
    Raw {
        status: StatusCode,
        content_type: HeaderValue,
        body: Bytes,
    },
    Disconnect,
    Hang,
}

/// What the model says in one response.
pub(super) struct Turn {
    pub output: Output,
    pub ending: Ending,
    pub input_tokens: u64,
    pub output_tokens: u64,
}

pub(super) enum Output {
    Calls(Vec<(String, Value)>),
    /// A message with this one content part.
    Message(Value),
    Items(Vec<Value>),
}

pub(super) enum Ending {
    Completed,
    Incomplete { reason: String },
    Failed { code: String, message: String },
}

/// How a reply is put on the wire.
#[derive(Default)]
pub(super) struct Delivery {
    pub headers: HeaderMap,
    pub delay: Option<Duration>,
    pub chunk_size: Option<NonZeroUsize>,
    pub hold: Option<BoxFuture<'static, ()>>,
    pub cut: bool,
}

impl From<Reply> for Plan {
    fn from(reply: Reply) -> Self {
        Self {
            reply,
            delivery: Delivery::default(),
        }
    }
}

impl From<ApiError> for Reply {
    fn from(error: ApiError) -> Self {
        Self::Raw {
            status: error.status,
            content_type: HeaderValue::from_static("application/json"),
            body: error.body().to_string().into(),
        }
    }
}

impl Step {
    /// The model reasons, then calls one tool. See [`calls`](Self::calls).
    #[track_caller]
    pub fn call(name: impl Into<String>, arguments: impl Into<Value>) -> Self {
        Self::calls([(name, arguments)])
    }

    /// The model reasons, then calls these tools in one response.
    ///
    /// Calls get the ids `call_1`, `call_2` and so on, across the script. A call to a custom,
    /// namespaced or deferred tool takes the form that the request's `tools` imply; write
    /// `namespace.name` where two namespaces share a name. String arguments are sent as they are,
    /// which gives a custom tool its input and a function malformed JSON.
    #[track_caller]
    pub fn calls(calls: impl IntoIterator<Item = (impl Into<String>, impl Into<Value>)>) -> Self {
        let calls = calls
            .into_iter()
            .map(|(name, arguments)| (name.into(), arguments.into()));
        Self::turn(Output::Calls(calls.collect()), Ending::Completed)
    }

    /// The model gives its final answer.
    #[track_caller]
    pub fn answer(text: impl Into<String>) -> Self {
        let part =
            json!({"type": "output_text", "text": text.into(), "annotations": [], "logprobs": []});
        Self::turn(Output::Message(part), Ending::Completed)
    }

    /// The model refuses.
    #[track_caller]
    pub fn refusal(text: impl Into<String>) -> Self {
        Self::turn(
            Output::Message(json!({"type": "refusal", "refusal": text.into()})),
            Ending::Completed,
        )
    }

    /// A response with exactly these output items.
    #[track_caller]
    pub fn items(items: impl IntoIterator<Item = Value>) -> Self {
        Self::turn(
            Output::Items(items.into_iter().collect()),
            Ending::Completed,
        )
    }

    /// HTTP 200 with a response whose status is `failed`.
    #[track_caller]
    pub fn failed(code: impl Into<String>, message: impl Into<String>) -> Self {
        Self::turn(
            Output::Items(Vec::new()),
            Ending::Failed {
                code: code.into(),
                message: message.into(),
            },
        )
    }

    /// An HTTP error with OpenAI's error body.
    ///
    /// # Panics
    ///
    /// If `status` is not an HTTP status.
    #[track_caller]
    pub fn error(status: u16, code: impl Into<String>) -> Self {
        let code = code.into();
        let error = ApiError::new(format!("Scripted error: {code}."))
            .status(status_code(status))
            .code(code);
        Self::reply(error.into())
    }

    /// These bytes, whatever the request asks for. A recorded response can be followed up like a
    /// scripted one.
    ///
    /// # Panics
    ///
    /// If `status` or `content_type` is not valid HTTP.
    #[track_caller]
    pub fn raw(status: u16, content_type: &str, body: impl AsRef<[u8]>) -> Self {
        Self::reply(Reply::Raw {
            status: status_code(status),
            content_type: content_type.parse().expect("a valid content type"),
            body: Bytes::copy_from_slice(body.as_ref()),
        })
    }

    /// Closes the connection without answering.
    #[track_caller]
    pub fn disconnect() -> Self {
        Self::reply(Reply::Disconnect)
    }

    /// Never answers.
    #[track_caller]
    pub fn hang() -> Self {
        Self::reply(Reply::Hang)
    }

    /// Chooses the step once its request has arrived. A panic in `choose` fails the test.
    #[track_caller]
    pub fn with(choose: impl FnOnce(&Request) -> Step + Send + 'static) -> Self {
        Self {
            plan: Box::new(|request| choose(request).plan(request)),
            written_at: Location::caller(),
        }
    }

    /// Runs assertions on the request. A panic in `check` fails the test.
    pub fn expect(self, check: impl FnOnce(&Request) + Send + 'static) -> Self {
        let written_at = self.written_at;
        let checked = Self::with(|request| {
            check(request);
            self
        });
        Self {
            written_at,
            ..checked
        }
    }

    /// Ends the response as `incomplete`, for a reason such as `max_output_tokens`.
    ///
    /// The last call or message is marked incomplete too, unless it came from
    /// [`items`](Self::items).
    pub fn incomplete(self, reason: impl Into<String>) -> Self {
        let reason = reason.into();
        self.edit_turn("incomplete", |turn| {
            turn.ending = Ending::Incomplete { reason }
        })
    }

    /// Sets the tokens that the response reports. The default is 10 in and 5 out.
    pub fn usage(self, input_tokens: u64, output_tokens: u64) -> Self {
        self.edit_turn("usage", move |turn| {
            turn.input_tokens = input_tokens;
            turn.output_tokens = output_tokens;
        })
    }

    /// Sets a response header.
    ///
    /// # Panics
    ///
    /// If `name` or `value` is not valid HTTP.
    #[track_caller]
    pub fn header(self, name: &str, value: impl AsRef<str>) -> Self {
        let name: HeaderName = name.parse().expect("a valid header name");
        let value = value.as_ref().parse().expect("a valid header value");
        self.edit(|plan| _ = plan.delivery.headers.insert(name, value))
    }

    /// Waits this long before sending anything.
    pub fn delay(self, delay: Duration) -> Self {
        self.edit(move |plan| plan.delivery.delay = Some(delay))
    }

    /// Writes the body in pieces of this many bytes, splitting lines and characters.
    ///
    /// # Panics
    ///
    /// If `bytes` is zero.
    #[track_caller]
    pub fn chunked(self, bytes: usize) -> Self {
        let size = NonZeroUsize::new(bytes).expect("a chunk of at least one byte");
        self.edit(move |plan| plan.delivery.chunk_size = Some(size))
    }

    /// Breaks the connection after every event but the last, or halfway through any other body.
    pub fn cut_before_terminal(self) -> Self {
        self.edit(|plan| plan.delivery.cut = true)
    }

    /// Sends every event but the last, or half of any other body, and the rest once `release` is
    /// ready.
    pub fn hold_terminal(self, release: impl Future + Send + 'static) -> Self {
        self.edit(|plan| plan.delivery.hold = Some(release.map(drop).boxed()))
    }

    pub(super) fn plan(self, request: &Request) -> Plan {
        (self.plan)(request)
    }

    pub(super) fn written_at(&self) -> &'static Location<'static> {
        self.written_at
    }

    #[track_caller]
    fn reply(reply: Reply) -> Self {
        Self {
            plan: Box::new(|_| reply.into()),
            written_at: Location::caller(),
        }
    }

    #[track_caller]
    fn turn(output: Output, ending: Ending) -> Self {
        Self::reply(Reply::Turn(Turn {
            output,
            ending,
            input_tokens: 10,
            output_tokens: 5,
        }))
    }

    fn edit(self, change: impl FnOnce(&mut Plan) + Send + 'static) -> Self {
        Self {
            written_at: self.written_at,
            plan: Box::new(|request| {
                let mut plan = self.plan(request);
                change(&mut plan);
                plan
            }),
        }
    }

    fn edit_turn(
        self,
        method: &'static str,
        change: impl FnOnce(&mut Turn) + Send + 'static,
    ) -> Self {
        self.edit(move |plan| match &mut plan.reply {
            Reply::Turn(turn) => change(turn),
            _ => panic!("`Step::{method}` applies only to a step in which the model answers"),
        })
    }
}

#[track_caller]
fn status_code(status: u16) -> StatusCode {
    StatusCode::from_u16(status).expect("an HTTP status")
}

impl fmt::Debug for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Step({})", self.written_at)
    }
}
