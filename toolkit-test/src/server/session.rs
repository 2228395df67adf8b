//! Decides the reply to each request, and keeps what the verdict needs.

use std::any::Any;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use hyper::StatusCode;
use hyper::header::{CONTENT_TYPE, HeaderValue};

use super::error::ApiError;
use super::ledger::Ledger;
use super::log::RequestLog;
use super::model::Model;
use super::step::{Delivery, Output, Plan, Reply, Turn};
use super::transport::Answer;
use super::{Problem, Request, ScriptError, Step, events, rules};
use crate::json::list;

pub(super) enum Script {
    Steps(VecDeque<Step>),
    Open(Box<dyn FnMut(&Request) -> Step + Send>),
}

impl Script {
    pub(super) fn steps(steps: impl IntoIterator<Item = Step>) -> Self {
        Self::Steps(steps.into_iter().collect())
    }

    fn next(&mut self, request: &Request) -> Option<Step> {
        match self {
            Self::Steps(steps) => steps.pop_front(),
            Self::Open(respond) => Some(respond(request)),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Strictness {
    OpenAi,
    Lenient,
}

pub(super) struct Session {
    /// Apart from the rest, so that the script's closures can read it.
    requests: Mutex<Vec<Request>>,
    state: Mutex<State>,
}

struct State {
    script: Script,
    strictness: Strictness,
    model: Model,
    ledger: Ledger,
    log: Option<RequestLog>,
    problems: Vec<Problem>,
}

impl Session {
    pub(super) fn new(script: Script, strictness: Strictness) -> Self {
        let state = State {
            script,
            strictness,
            model: Model::default(),
            ledger: Ledger::default(),
            log: RequestLog::from_env().filter(|_| strictness == Strictness::OpenAi),
            problems: Vec::new(),
        };
        Self {
            requests: Mutex::default(),
            state: Mutex::new(state),
        }
    }

    pub(super) fn requests(&self) -> Vec<Request> {
        lock(&self.requests).clone()
    }

    pub(super) fn answer(&self, request: &Request) -> (Answer, Delivery) {
        let mut state = lock(&self.state);
        let index = {
            let mut requests = lock(&self.requests);
            requests.push(request.clone());
            requests.len() - 1
        };
        let Plan {
            reply,
            mut delivery,
        } = state
            .plan(request, index)
            .unwrap_or_else(|error| Reply::from(error).into());
        if let Ok(id) = format!("req_{}", index + 1).parse() {
            delivery.headers.entry("x-request-id").or_insert(id);
        }
        (state.render(reply, request, &mut delivery), delivery)
    }

    /// Each problem is reported once: a second verdict is clean.
    pub(super) fn take_verdict(&self) -> Result<(), ScriptError> {
        let mut state = lock(&self.state);
        let mut problems = std::mem::take(&mut state.problems);
        if let Script::Steps(steps) = &mut state.script {
            problems.extend(steps.drain(..).map(|step| Problem::Unused {
                step: step.written_at(),
            }));
        }
        if problems.is_empty() {
            Ok(())
        } else {
            Err(ScriptError(problems))
        }
    }
}

impl State {
    fn plan(&mut self, request: &Request, index: usize) -> Result<Plan, ApiError> {
        if self.strictness == Strictness::OpenAi {
            rules::check(request, &self.ledger).inspect_err(|error| {
                self.problems.push(Problem::Refused {
                    request: index,
                    status: error.status.as_u16(),
                    code: error.code.clone(),
                    message: error.message.clone(),
                });
            })?;
        }
        let planned = catch_unwind(AssertUnwindSafe(|| {
            if let Some(log) = &self.log {
                log.append(request);
            }
            self.script.next(request).map(|step| step.plan(request))
        }));
        let problem = match planned {
            Ok(Some(plan)) => return Ok(plan),
            Ok(None) => Problem::Extra { request: index },
            Err(panic) => Problem::Panicked {
                request: index,
                message: panic_message(&*panic),
            },
        };
        // A 400, because a client does not retry it.
        let error = ApiError::new(format!("Scripted server: {problem}")).code("off_script");
        self.problems.push(problem);
        Err(error)
    }

    fn render(&mut self, reply: Reply, request: &Request, delivery: &mut Delivery) -> Answer {
        let (status, content_type, (head, tail)) = match reply {
            Reply::Disconnect => return Answer::Disconnect,
            Reply::Hang => return Answer::Hang,
            Reply::Turn(turn) => {
                let (content_type, body) = self.render_turn(turn, request);
                (StatusCode::OK, HeaderValue::from_static(content_type), body)
            }
            Reply::Raw {
                status,
                content_type,
                body,
            } => {
                if status.is_success() {
                    for response in events::responses_in(&body) {
                        self.ledger.record(request, &response);
                        self.note_dictated(list(&response["output"]));
                    }
                }
                (status, content_type, halves(body))
            }
        };
        delivery.headers.entry(CONTENT_TYPE).or_insert(content_type);
        Answer::Body { status, head, tail }
    }

    fn render_turn(&mut self, turn: Turn, request: &Request) -> (&'static str, (Bytes, Bytes)) {
        if let Output::Items(items) = &turn.output {
            self.note_dictated(items);
        }
        let earlier = self.ledger.context(request).unwrap_or_default();
        let response = self.model.respond(turn, request, earlier);
        self.ledger.record(request, &response);
        if request.is_streamed() {
            ("text/event-stream", events::stream(&response))
        } else {
            ("application/json", halves(response.to_string().into()))
        }
    }

    fn note_dictated(&mut self, items: &[serde_json::Value]) {
        if let Some(log) = &mut self.log {
            log.leave_out(items);
        }
    }
}

fn halves(mut body: Bytes) -> (Bytes, Bytes) {
    (body.split_to(body.len() / 2), body)
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn panic_message(panic: &(dyn Any + Send)) -> String {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    formatted
        .or(panic.downcast_ref::<&str>().copied())
        .unwrap_or("no message")
        .to_owned()
}
