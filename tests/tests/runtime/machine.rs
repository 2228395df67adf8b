//! The state machine under a driver of one's own.

use serde_json::{Value, json};
use toolkit_core::{Context, Output, ToolError};
use toolkit_runtime::machine::{Action, Job, Machine, Report, Run, Work};
use toolkit_runtime::{Agent, AgentBuilder, Client, Verdict};

use crate::depot::*;

fn agent() -> AgentBuilder {
    Agent::builder(Client::new("unused").unwrap(), "scripted", registry())
}

/// A machine that waits for its first response.
fn asking(agent: AgentBuilder) -> Machine {
    let mut machine = agent.build().unwrap().machine(Run::new("Go.")).unwrap();
    assert!(matches!(machine.next_action(), Action::Ask));
    machine
}

fn call(verb: &str, bin: u8) -> Value {
    let arguments = json!({ "bin": bin }).to_string();
    call_item(&format!("{verb}{bin}"), &format!("{verb}_bin"), &arguments)
}

fn respond(machine: &mut Machine, output: &[Value]) {
    let response = json!({ "output": output }).to_string();
    machine.respond(&response).unwrap();
}

fn stream(machine: &mut Machine, index: usize, item: &Value) {
    let item = serde_json::value::to_raw_value(item).unwrap();
    machine.receive_item(Some(index), &item).unwrap();
}

#[track_caller]
fn next_job(machine: &mut Machine) -> Job {
    match machine.next_action() {
        Action::Start(job) => job,
        Action::Save => next_job(machine),
        other => panic!("expected a job, got {other:?}"),
    }
}

fn not_found() -> Report {
    Report::Output(Output::from(ToolError::new("not_found", "No such bin.")))
}

async fn propose(machine: &mut Machine) {
    let job = next_job(machine);
    assert!(matches!(job.work, Work::Propose));
    let ctx: Context = Depot::default().ctx();
    let proposal = job.tool.propose(job.call.arguments(), &ctx).await.unwrap();
    machine.report(&job.call, Report::Proposed(proposal));
}

/// The input of the next request.
fn input(machine: &mut Machine) -> Vec<Value> {
    let request: Value = serde_json::from_slice(&machine.request(false).to_vec()).unwrap();
    request["input"].as_array().unwrap().clone()
}

#[tokio::test]
async fn an_approvers_denial_is_saved_before_the_model_hears_of_it() {
    let mut machine = asking(agent().approver(|_, _| async { Verdict::pause() }));
    respond(&mut machine, &[call("drop", 1)]);
    propose(&mut machine).await;
    let review = next_job(&mut machine);
    machine.report(&review.call, Report::Reviewed(Verdict::deny("No.")));
    assert!(matches!(machine.next_action(), Action::Save));
    assert!(matches!(machine.next_action(), Action::Ask));
}

#[test]
fn a_reply_that_is_no_response_discards_the_items_before_it() {
    let mut machine = asking(agent());
    stream(&mut machine, 0, &call("label", 1));
    machine.respond("<html>").unwrap_err();
    respond(&mut machine, &[call("get", 2)]);
    let job = next_job(&mut machine);
    assert_eq!(job.call.tool(), "get_bin");
    machine.report(&job.call, not_found());
    assert!(matches!(machine.next_action(), Action::Ask));
    assert_eq!(results_in(&input(&mut machine)), ["not_found"]);
}
