//! What the targets that play a server share: an agent, and the rules for what it sends next.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde::Deserialize;
use serde_json::value::RawValue;
use toolkit_core::{registry, tool};
use toolkit_runtime::machine::{Action, Run};
use toolkit_runtime::{Agent, Client, Conversation, Error, Input, Outcome, StopReason};

static WRITES: AtomicUsize = AtomicUsize::new(0);

/// Look.
#[tool(read_only)]
async fn look(bin: Option<u8>) -> Option<u8> {
    bin
}

/// Label.
#[tool(idempotent)]
async fn label(bin: Option<u8>) -> Option<u8> {
    WRITES.fetch_add(1, Relaxed);
    bin
}

/// Erase.
#[tool(destructive)]
async fn erase() {
    // A panic would be caught, and become an output.
    eprintln!("a destructive tool ran without approval");
    std::process::abort();
}

/// An agent that takes one response in a run.
pub fn agent(base_url: &str) -> Agent {
    let client = Client::builder().base_url(base_url).max_retries(0);
    let tools = registry![look, label, erase].unwrap();
    let agent = Agent::builder(client.build().unwrap(), "scripted", tools);
    agent.max_steps(1).build().unwrap()
}

/// Checks that only a completed response has led to writes, and that the conversation can go on.
pub fn check(agent: &Agent, ended: &Result<Outcome, Error>) {
    let was_completed = match ended {
        Ok(Outcome::Stopped(stop)) => !matches!(stop.reason(), StopReason::Incomplete(_)),
        other => other.is_ok(),
    };
    assert!(WRITES.swap(0, Relaxed) == 0 || was_completed);

    let conversation = match ended {
        Ok(outcome) => outcome.conversation(),
        Err(error) => error.conversation().unwrap(),
    };
    let request = next_request(agent, conversation.clone());
    let saved = serde_json::to_string(conversation).unwrap();
    let loaded = serde_json::from_str(&saved).unwrap();
    assert_eq!(request, next_request(agent, loaded));
    check_request(&request);
}

fn next_request(agent: &Agent, conversation: Conversation) -> String {
    let run = Run::new(Input::new("Go on.").after(conversation));
    let mut machine = agent.machine(run).unwrap();
    assert!(matches!(machine.next_action(), Action::Ask));
    String::from_utf8(machine.request(false).to_vec()).unwrap()
}

#[derive(Deserialize)]
struct Request<'a> {
    #[serde(borrow)]
    input: Vec<Item<'a>>,
}

/// The other fields may hold anything, since they are replayed as they came.
#[derive(Deserialize)]
struct Item<'a> {
    #[serde(rename = "type")]
    kind: String,
    id: Option<String>,
    #[serde(borrow)]
    call_id: Option<&'a RawValue>,
    name: Option<&'a RawValue>,
    arguments: Option<&'a RawValue>,
    role: Option<&'a RawValue>,
    created_by: Option<&'a RawValue>,
}

fn check_request(request: &str) {
    let Request { input } = serde_json::from_str(request).expect(request);
    let require = |holds: bool, rule: &str| assert!(holds, "{rule}: {request}");
    let text = |field: Option<&RawValue>| -> String {
        serde_json::from_str(field.expect(request).get()).expect(request)
    };
    let (mut ids, mut calls, mut open) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for (index, item) in input.iter().enumerate() {
        require(item.created_by.is_none(), "`created_by` is refused");
        if let Some(id) = item.id.as_ref().filter(|id| !id.is_empty()) {
            require(ids.insert(id), "an id is used once");
        }
        match &*item.kind {
            "function_call" | "custom_tool_call" => {
                let (id, name) = (text(item.call_id), text(item.name));
                let is_valid = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
                let fits = |text: &str| (1..=64).contains(&text.len());
                require(fits(&id) && fits(&name), "ids and names are short");
                require(name.chars().all(is_valid), "a name is plain");
                require(calls.insert(id.clone()), "a call id is used once");
                open.insert(id);
            }
            "function_call_output" | "custom_tool_call_output" => {
                require(open.remove(&text(item.call_id)), "an output has its call");
            }
            "message" => {
                let is_users = index == 0 || index == input.len() - 1;
                let is_models = text(item.role) == "assistant";
                require(is_users || is_models, "a server is the assistant");
            }
            "reasoning" => {
                let next = &input[index + 1];
                let is_answer = next.kind == "function_call_output" || index + 2 == input.len();
                require(!is_answer, "reasoning has its follower");
            }
            _ => {}
        }
        if item.kind == "function_call" {
            let arguments = text(item.arguments);
            let json = serde_json::from_str::<&RawValue>(&arguments);
            let is_object = json.is_ok_and(|json| json.get().starts_with('{'));
            require(is_object, "arguments are an object");
        }
    }
    require(open.is_empty(), "a call has its output");
}
