//! Driving one case through the agent's own state machine, with every call stubbed.

use std::collections::HashMap;

use serde_json::{Value, json};
use toolkit_core::{Output, Tool, ToolError};
use toolkit_runtime::machine::{Action, Job, Machine, Report, Run, Work};
use toolkit_runtime::{Activity, Call, Conversation, Error, Input, Outcome, Usage};

use super::case::{Case, Turn};
use super::{Ending, Eval, ExpectedCall, MadeCall, key_args};
use crate::json::text;

/// What the model did with a case.
pub(super) struct Trial {
    pub(super) calls: Vec<SeenCall>,
    pub(super) ending: Ending,
    pub(super) requests: u32,
    pub(super) usage: Usage,
}

pub(super) struct SeenCall {
    pub(super) made: MadeCall,
    as_written: Value,
    /// With defaults filled in, if the schema accepts the arguments.
    pub(super) resolved: Value,
}

impl SeenCall {
    pub(super) fn is(&self, expected: &ExpectedCall) -> bool {
        self.made.tool == expected.tool && self.wrong_keys(expected).next().is_none()
    }

    /// A key matches as written or as resolved, so a case may expect a default or its null.
    pub(super) fn wrong_keys<'a>(
        &self,
        expected: &'a ExpectedCall,
    ) -> impl Iterator<Item = (&'a String, &'a Value)> {
        expected.key_args.iter().filter(|(key, value)| {
            let forms = [&self.as_written, &self.resolved];
            let is_match = |it: &Value| it.is_object() && key_args::matches(value, &it[key]);
            !forms.into_iter().any(is_match)
        })
    }
}

/// The state of a case under way.
struct Stubs<'a> {
    case: &'a Case,
    is_answered: Vec<bool>,
    calls: HashMap<String, SeenCall>,
    /// Set by a call that the case cannot answer. Nothing is made up, so the case ends there.
    ending: Option<Ending>,
}

impl<T> Eval<T> {
    pub(super) fn machine(&self, input: Input) -> Result<Machine, Error> {
        let input = self.adjustments.iter().fold(input, |it, adjust| adjust(it));
        self.agent.machine(Run::new(input))
    }

    pub(super) async fn try_case(&self, case: &Case) -> Trial {
        let mut stubs = Stubs {
            case,
            is_answered: vec![false; case.expected.len()],
            calls: HashMap::new(),
            ending: None,
        };
        let mut requests = 0;
        let (ending, conversation, usage) = match self.drive(&mut stubs, &mut requests).await {
            Ok(Ok(outcome)) => {
                let (ending, usage) = (Ending::of(&outcome), outcome.usage());
                let ending = stubs.ending.unwrap_or(ending);
                (ending, Some(outcome.into_conversation()), usage)
            }
            Ok(Err(error)) => Self::cut_short(Ending::Stopped, &error),
            Err(error) => Self::cut_short(Ending::Failed, &error),
        };
        // The machine settles refused calls first. The conversation has the model's order.
        let items = conversation.iter().flat_map(Conversation::items);
        let items = items.filter_map(|item| serde_json::from_str::<Value>(item.get()).ok());
        let calls = items.filter_map(|item| stubs.calls.remove(text(&item["call_id"])));
        Trial {
            calls: calls.collect(),
            ending,
            requests,
            usage,
        }
    }

    fn cut_short(
        ending: fn(String) -> Ending,
        error: &Error,
    ) -> (Ending, Option<Conversation>, Usage) {
        (
            ending(error.to_string()),
            error.conversation().cloned(),
            error.usage(),
        )
    }

    /// The outer error is the server's fault, and the inner one the model's.
    async fn drive(
        &self,
        stubs: &mut Stubs<'_>,
        requests: &mut u32,
    ) -> Result<Result<Outcome, Error>, Error> {
        let history = Conversation::from_items(stubs.case.history.iter().map(Turn::to_item))?;
        let mut machine = self.machine(Input::new(stubs.case.request.as_str()).after(history))?;
        loop {
            let action = machine.next_action();
            while let Some(activity) = machine.next_activity() {
                self.note_refusal(stubs, activity, *requests);
            }
            match action {
                Action::Ask if stubs.ending.is_none() => {
                    if let Err(error) = self.ask(&mut machine).await {
                        return Err(machine.fail(error));
                    }
                    *requests += 1;
                }
                Action::Start(job) => {
                    let (seen, checked) = self.inspect(&job.call, *requests);
                    let output = stubs.answer(&job, seen, checked);
                    machine.report(&job.call, Report::Output(output));
                }
                Action::Save => {}
                Action::Ask | Action::Wait | Action::Done => return Ok(machine.into_outcome()),
            }
        }
    }

    async fn ask(&self, machine: &mut Machine) -> Result<(), Error> {
        let mut retries = 0;
        loop {
            let reply = self.client.send(machine.request(false)).await;
            let Err(error) = reply.and_then(|reply| machine.respond(&reply)) else {
                return Ok(());
            };
            if !machine.adapt_to(&error) {
                tokio::time::sleep(self.client.retry_delay(&error, retries).ok_or(error)?).await;
                retries += 1;
            }
        }
    }

    /// Keeps a call that the machine has answered by itself, such as one to an unknown tool.
    fn note_refusal(&self, stubs: &mut Stubs<'_>, activity: Activity, step: u32) {
        if let Activity::Refused(call, output) = activity
            && !stubs.calls.contains_key(call.call_id())
        {
            let (mut seen, _) = self.inspect(&call, step);
            // A call that is skipped for what came before it is not wrong in itself.
            if let Some(error) = output.error().filter(|it| it.code() != "not_run") {
                seen.made.problem = Some(error.message().to_owned());
            }
            stubs.calls.insert(call.call_id().to_owned(), seen);
        }
    }

    /// Also returns the error that the model would get for these arguments.
    fn inspect(&self, call: &Call, step: u32) -> (SeenCall, Result<(), ToolError>) {
        let registry = self.agent.registry();
        let tool = registry.resolve(call.tool());
        let takes_text = tool.as_ref().is_ok_and(|tool| tool.takes_text());
        let read = |arguments: &str| {
            if takes_text {
                json!({ "input": arguments })
            } else {
                serde_json::from_str(arguments).unwrap_or_default()
            }
        };
        let checked = tool.and_then(|tool| tool.check(call.arguments()));
        let resolved = read(checked.as_deref().unwrap_or(call.arguments()));
        let problem = if let Err(error) = &checked {
            Some(error.message().to_owned())
        } else {
            let arguments = if takes_text {
                &resolved["input"]
            } else {
                &resolved
            };
            let is_for_call = |name| registry.get(name).map(Tool::name) == Some(call.tool());
            let mut checks = self.checks.iter().filter(|(name, _)| is_for_call(name));
            checks.find_map(|(_, check)| check(&arguments.to_string()).err())
        };
        let made = MadeCall {
            tool: call.tool().to_owned(),
            arguments: call.arguments().to_owned(),
            step,
            problem,
            needs_approval: false,
        };
        let as_written = read(call.arguments());
        (
            SeenCall {
                made,
                as_written,
                resolved,
            },
            checked.map(drop),
        )
    }
}

impl Stubs<'_> {
    fn answer(&mut self, job: &Job, mut seen: SeenCall, checked: Result<(), ToolError>) -> Output {
        seen.made.needs_approval = checked.is_ok() && matches!(job.work, Work::Propose);
        let output = match checked.map(|()| self.result_for(&seen)) {
            Err(error) => error.into(),
            Ok(Some(result)) => canned(&job.tool, &result),
            Ok(None) => {
                if seen.made.needs_approval {
                    self.ending = Some(Ending::Paused);
                }
                self.ending.get_or_insert(Ending::NoResult);
                // Never sent. A success lets the response's other calls be looked at too.
                job.tool.output_for(&Value::Null)
            }
        };
        self.calls.insert(job.call.call_id().to_owned(), seen);
        output
    }

    /// Equal expected calls give their results in turn, and the last one from then on.
    fn result_for(&mut self, call: &SeenCall) -> Option<Value> {
        let expected = &self.case.expected;
        let mut fitting = (0..expected.len()).filter(|&index| call.is(&expected[index]));
        let fresh = fitting.clone().find(|&index| !self.is_answered[index]);
        let own = fresh.or(fitting.next_back()).and_then(|index| {
            self.is_answered[index] = true;
            expected[index].result.as_ref()
        });
        own.or(self.case.results.get(&call.made.tool)).cloned()
    }
}

/// A result in the form in which the model reads a failure is one.
fn canned(tool: &Tool, result: &Value) -> Output {
    match (result["error"].as_str(), result["message"].as_str()) {
        (Some(code), Some(message)) => ToolError::new(code, message)
            .retryable(result["retryable"] == true)
            .into(),
        _ => tool.output_for(result),
    }
}

impl Turn {
    fn to_item(&self) -> Value {
        json!({"type": "message", "role": self.role, "content": self.content})
    }
}

impl Ending {
    fn of(outcome: &Outcome) -> Self {
        match outcome {
            Outcome::Finished(answer) => Self::Answered(answer.text().to_owned()),
            Outcome::Refused(refusal) => Self::Refused(refusal.text().to_owned()),
            Outcome::Stopped(stop) => Self::Stopped(stop.reason().to_string()),
            _ => Self::Paused,
        }
    }
}
