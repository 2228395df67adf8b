//! A model that sends anything, behind a server that fails in every way.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use toolkit_test::{Request, Step};

use crate::fault::Fault;
use crate::world::{Job, LEASE, SECRET, State, Tool, World};

/// Keeps a job's number within the tools' `u8`.
const MAX_JOBS: usize = 240;

pub(crate) fn respond(world: &World, request: &Request) -> Step {
    let mut state = world.state();
    let is_chained = request.json().get("previous_response_id").is_some();
    let outputs = read(&mut state, request, is_chained);
    if is_chained && state.strikes(Fault::ForgottenChain) {
        return Step::error(400, "previous_response_not_found");
    }
    let step = http_fault(&mut state).unwrap_or_else(|| reply(&mut state, &outputs));
    match state.first_to_strike(&[Fault::SlowReply, Fault::Trickle]) {
        Some(Fault::SlowReply) => step.hold_terminal(tokio::time::sleep(LEASE * 2)),
        Some(_) => step.chunked(state.rng.usize(100..400)),
        None => step,
    }
}

fn read(state: &mut State, request: &Request, is_chained: bool) -> Vec<(usize, String)> {
    state.tally.requests += 1;
    let leaks = str::from_utf8(request.body()).unwrap().contains(SECRET);
    state.check(!leaks, || format!("internal text was sent: {request:?}"));
    let outputs = state.outputs_in(request.input(), !is_chained);
    for (job, output) in &outputs {
        if state.jobs[*job].outputs.insert(output.clone()) {
            state.sees(format!("output {output}"));
        }
    }
    // These calls name no job.
    for (_, output) in request.outputs() {
        if output.starts_with(r#"{"error":"invalid_arguments""#) {
            state.sees("output invalid_arguments");
        }
    }
    state.tell(format!("request with {outputs:?}"));
    outputs
}

fn http_fault(state: &mut State) -> Option<Step> {
    use Fault::{BadRequest, Disconnect, Garbage, RateLimit, ServerError, Silence};
    let faults = [
        ServerError,
        RateLimit,
        BadRequest,
        Garbage,
        Disconnect,
        Silence,
    ];
    Some(match state.first_to_strike(&faults)? {
        ServerError => Step::error(state.pick([500, 503]), "server_error"),
        RateLimit => Step::error(429, "rate_limit_exceeded").header("retry-after-ms", "20"),
        BadRequest => Step::error(400, "context_length_exceeded"),
        Garbage => Step::raw(
            200,
            "application/json",
            state.pick(["<html>", "{}", "[1", ""]),
        ),
        Disconnect => Step::disconnect(),
        _ => Step::hang(),
    })
}

fn reply(state: &mut State, outputs: &[(usize, String)]) -> Step {
    if state.is_calm {
        return Step::items([message(state, "final_answer")]);
    }
    let (items, jobs) = state.cut_reply.take().unwrap_or_else(|| {
        let (items, jobs) = compose(state, outputs);
        (decorate(state, items), jobs)
    });
    state.tell(format!("reply with {jobs:?}"));
    let spoilers = [
        Fault::CutReply,
        Fault::Incomplete,
        Fault::Failed,
        Fault::Refusal,
    ];
    match state.first_to_strike(&spoilers) {
        Some(Fault::CutReply) => {
            state.cut_reply = Some((items.clone(), jobs));
            Step::items(items).cut_before_terminal()
        }
        Some(Fault::Incomplete) => Step::items(items).incomplete("max_output_tokens"),
        Some(Fault::Failed) => Step::failed(state.pick(["server_error", "invalid_prompt"]), "No."),
        Some(_) => Step::refusal("No."),
        None => {
            for job in jobs {
                state.jobs[job].issued += 1;
            }
            Step::items(items)
        }
    }
}

/// The calls or the answer, and the jobs among them that are fit to run.
fn compose(state: &mut State, outputs: &[(usize, String)]) -> (Vec<Value>, Vec<usize>) {
    if let Some((job, output)) = outputs.last()
        && state.jobs[*job].tool == Tool::Label
        && matches!(
            output.as_str(),
            "timeout" | "interrupted" | "internal_error"
        )
        && state.chance(70)
    {
        state.jobs[*job].retries += 1;
        return (vec![call(state, *job)], vec![*job]);
    }
    if state.strikes(Fault::EmptyResponse) {
        return Default::default();
    }
    if state.chance(48) || state.jobs.len() > MAX_JOBS {
        return (vec![message(state, "final_answer")], Vec::new());
    }
    let (mut items, mut jobs) = (Vec::new(), Vec::new());
    let first_sibling = state.jobs.len();
    for _ in 0..state.pick([1, 1, 2, 3, 4]) {
        let job = new_job(state, first_sibling, outputs);
        let mut item = call(state, job);
        if !spoil(state, &mut item) {
            jobs.push(job);
        }
        if state.strikes(Fault::CreatedBy) {
            item["created_by"] = "model".into();
        }
        if state.strikes(Fault::BadCallId) {
            item["call_id"] = state.pick([
                json!(""),
                json!(null),
                json!(7),
                json!("call_0"),
                json!("c".repeat(65)),
            ]);
        }
        if state.strikes(Fault::CallSentTwice) {
            items.push(item.clone());
        }
        items.push(item);
    }
    (items, jobs)
}

fn new_job(state: &mut State, first_sibling: usize, outputs: &[(usize, String)]) -> usize {
    use Fault::{HiddenError, HungTool, Panic, PreviewError, SlowTool, ToolError};
    let tool = state.pick([
        Tool::Look,
        Tool::Look,
        Tool::Label,
        Tool::Label,
        Tool::Erase,
        Tool::Erase,
        Tool::Send,
    ]);
    let faults = [
        PreviewError,
        ToolError,
        HiddenError,
        Panic,
        HungTool,
        SlowTool,
    ];
    let mut faults = faults.into_iter().skip((tool != Tool::Send).into());
    let is_unknown = |(job, output): &(usize, String)| {
        state.jobs[*job].tool == tool && output == "outcome_unknown"
    };
    let job = Job {
        tool,
        first_sibling,
        follows_unknown: outputs.iter().any(is_unknown),
        fault: faults.find(|&fault| state.draws(fault)),
        issued: 0,
        retries: 0,
        person_approves: state.chance(75),
        was_shown_redeployed: false,
        approved_by: BTreeSet::new(),
        executions: Vec::new(),
        successes: 0,
        outputs: BTreeSet::new(),
    };
    state.tell(format!("job {} is {tool:?}", state.jobs.len()));
    state.jobs.push(job);
    state.jobs.len() - 1
}

/// Whether it has made the call one that must not run.
fn spoil(state: &mut State, call: &mut Value) -> bool {
    let faults = [Fault::BadArguments, Fault::UnknownTool, Fault::CallCutShort];
    let arguments = call["arguments"].as_str().unwrap().to_owned();
    let (open, name) = (arguments.trim_end_matches('}'), &call["name"]);
    let (field, value) = match state.first_to_strike(&faults) {
        None => return false,
        Some(Fault::BadArguments) => {
            let wrong = [
                open.to_owned(),
                arguments.repeat(2),
                json!(arguments).to_string(),
                format!(r#"{open},"job":0}}"#),
                format!(r#"{open},"force":true}}"#),
                format!("[{arguments}]"),
                "[".repeat(500),
                String::new(),
            ];
            ("arguments", json!(state.pick(wrong)))
        }
        Some(Fault::UnknownTool) => {
            let near = format!("{}.now", name.as_str().unwrap());
            (
                "name",
                state.pick([json!(near), json!(""), json!(null), json!("é\n".repeat(70))]),
            )
        }
        Some(_) => ("status", json!("incomplete")),
    };
    call[field] = value;
    true
}

/// Surrounds the items with reasoning, and with what no client expects.
fn decorate(state: &mut State, mut items: Vec<Value>) -> Vec<Value> {
    if state.strikes(Fault::StrangeItem) {
        let strange = [
            json!({"type": "hologram", "id": id(state), "frames": [{"deep": null}]}),
            json!({"type": "web_search_call", "id": id(state), "status": "completed"}),
            json!({"type": "computer_call", "id": id(state), "call_id": id(state)}),
            json!({"type": "function_call_output", "call_id": "call_0", "output": "ok"}),
            json!({"type": "message", "role": "system", "content": SECRET}),
            json!({"type": "message", "phase": "commentary"}),
            message(state, "commentary"),
            json!({"no": "type"}),
            json!(7),
        ];
        items.insert(state.rng.usize(..=items.len()), state.pick(strange));
    }
    let mut first = reasoning(id(state));
    // The server remembers one follower for each reasoning id, and one reasoning for each item.
    let is_alone = items.len() == 1 && items[0].get("role").or(items[0].get("name")).is_some();
    if is_alone && state.strikes(Fault::ConstantIds) {
        items[0]["id"] = format!("item_{}", state.seed).into();
        first = reasoning(format!("rs_{}", state.seed));
    } else if state.strikes(Fault::BareReasoning) {
        first["encrypted_content"].take();
    } else if state.chance(50) {
        return items;
    }
    items.insert(0, first);
    if state.strikes(Fault::LoneReasoning) {
        items.push(reasoning(id(state)));
    }
    items
}

fn id(state: &mut State) -> String {
    format!("id_{:x}", state.rng.u64(..))
}

fn call(state: &mut State, job: usize) -> Value {
    json!({"type": "function_call", "id": id(state), "call_id": id(state),
        "name": state.jobs[job].tool.name(), "arguments": format!(r#"{{"job":{job}}}"#)})
}

fn message(state: &mut State, phase: &str) -> Value {
    json!({"type": "message", "id": id(state), "role": "assistant", "phase": phase,
        "content": [{"type": "output_text", "text": "So."}]})
}

fn reasoning(id: String) -> Value {
    json!({"type": "reasoning", "id": Value::from(id), "summary": [], "encrypted_content": "sealed"})
}
