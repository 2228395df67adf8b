//! The state machine under a driver of one's own.

use std::time::Duration;

use serde_json::{Value, json};
use toolkit_core::{Context, Output, Proposal, Registry, ToolError};
use toolkit_runtime::machine::{Action, Job, Machine, Report, Run, Work};
use toolkit_runtime::{
    Activity, Agent, AgentBuilder, Client, Decisions, Input, StopReason, ToolChoice, Verdict,
};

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
    let proposal = proposal(&job, job.call.arguments()).await;
    machine.report(&job.call, Report::Proposed(proposal));
}

async fn proposal(job: &Job, arguments: &str) -> Proposal {
    let ctx: Context = Depot::default().ctx();
    job.tool.propose(arguments, &ctx).await.unwrap()
}

fn with_approver() -> AgentBuilder {
    agent().approver(|_, _| async { Verdict::pause() })
}

fn results_of(machine: Machine) -> Vec<String> {
    results_in(&items(machine.into_outcome().unwrap().conversation()))
}

/// The input of the next request.
fn input(machine: &mut Machine) -> Vec<Value> {
    let request: Value = serde_json::from_slice(&machine.request(false).to_vec()).unwrap();
    request["input"].as_array().unwrap().clone()
}

#[tokio::test]
async fn an_approvers_denial_is_saved_before_the_model_hears_of_it() {
    let mut machine = asking(with_approver());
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

#[tokio::test]
async fn a_report_of_the_wrong_kind_approves_nothing_and_swaps_no_proposal() {
    let mut machine = asking(with_approver());
    respond(&mut machine, &[call("drop", 1)]);
    let unchecked = next_job(&mut machine);
    machine.report(&unchecked.call, Report::Reviewed(Verdict::approve()));
    assert!(matches!(machine.next_action(), Action::Ask));
    assert_eq!(results_in(&input(&mut machine)), ["internal_error"]);

    respond(&mut machine, &[call("drop", 2)]);
    propose(&mut machine).await;
    let review = next_job(&mut machine);
    let other = proposal(&review, r#"{"bin":9}"#).await;
    machine.report(&review.call, Report::Proposed(other));
    assert!(matches!(machine.next_action(), Action::Save));
    let pause = paused(machine.into_outcome());
    assert_eq!(pause.pending()[0].arguments(), r#"{"bin":2}"#);
}

#[test]
fn an_interrupted_job_starts_again_unless_it_writes() {
    for verb in ["get", "drop"] {
        let mut machine = asking(agent());
        respond(&mut machine, &[call(verb, 1)]);
        let job = next_job(&mut machine);
        machine.report(&job.call, Report::Interrupted);
        assert_eq!(next_job(&mut machine).call.id(), job.call.id());
    }
    let mut machine = asking(agent());
    respond(&mut machine, &[call("label", 1)]);
    let job = next_job(&mut machine);
    machine.report(&job.call, Report::Interrupted);
    assert_eq!(results_of(machine), ["interrupted"]);
}

#[test]
fn a_discarded_read_is_reported_as_over_and_its_late_result_answers_no_other_call() {
    let mut machine = asking(agent());
    stream(&mut machine, 0, &call("get", 1));
    let discarded = next_job(&mut machine).call;
    machine.discard();
    let activities: Vec<_> = std::iter::from_fn(|| machine.next_activity()).collect();
    assert!(matches!(
        activities[..],
        [Activity::Started(_), Activity::Finished(..)]
    ));

    respond(&mut machine, &[call("get", 2)]);
    let wanted = next_job(&mut machine).call;
    assert!(machine.awaits(&wanted) && !machine.awaits(&discarded));
    machine.report(&discarded, Report::Crashed);
    machine.report(&wanted, not_found());
    machine.report(&wanted, Report::TimedOut);
    assert_eq!(results_of(machine), ["not_found"]);
}

#[test]
fn a_retried_request_allows_what_the_first_did() {
    let mut machine = asking(agent().read_only());
    let first = machine.request(false).to_vec();
    machine.discard();
    assert_eq!(machine.request(false).to_vec(), first);
    respond(&mut machine, &[call("label", 1)]);
    assert_eq!(results_of(machine), ["not_allowed"]);
}

#[test]
fn a_write_that_is_stopped_while_its_start_is_saved_never_starts() {
    let mut machine = asking(agent());
    respond(&mut machine, &[call("label", 1)]);
    assert!(matches!(machine.next_action(), Action::Save));
    machine.stop(StopReason::Cancelled);
    assert!(matches!(machine.next_action(), Action::Save));
    assert!(matches!(machine.next_action(), Action::Done));
    assert_eq!(results_of(machine), ["not_run"]);
}

#[tokio::test]
async fn a_run_that_goes_on_after_its_pause_is_claimed_before_the_model_is_asked() {
    let mut machine = asking(agent());
    respond(&mut machine, &[call("drop", 1)]);
    propose(&mut machine).await;
    assert!(!machine.run().is_paused());
    assert!(matches!(machine.next_action(), Action::Save));
    assert!(machine.run().is_paused());
    let load = |run: &Run| agent().build().unwrap().machine(run.clone()).unwrap();
    let pause = paused(machine.run().clone().into_outcome());

    let mut machine = load(machine.run());
    machine.decide(pause.id(), &Decisions::new()).unwrap();
    assert!(matches!(machine.next_action(), Action::Done));
    let denial = Decisions::new().deny(pause.pending()[0].id(), "No.");
    machine.decide(pause.id(), &denial).unwrap();

    let mut successor = load(machine.run());
    successor.decide(pause.id(), &denial).unwrap();
    assert!(matches!(successor.next_action(), Action::Save));
    assert!(matches!(successor.next_action(), Action::Ask));
}

#[test]
fn a_run_under_way_keeps_its_time_spent_and_outlives_the_tool_that_it_forced() {
    let input = Input::new("Go.").tool_choice(ToolChoice::tool("get_bin"));
    let run = Run::new(input.max_duration(Duration::from_secs(9)));
    let shelves = Registry::group("shelves").unwrap();
    let redeployed = Agent::builder(Client::new("unused").unwrap(), "scripted", shelves);
    let redeployed = redeployed.build().unwrap();
    redeployed.machine(run.clone()).unwrap_err();

    let mut machine = agent().build().unwrap().machine(run).unwrap();
    machine.next_action();
    respond(&mut machine, &[call("get", 1)]);
    machine.spend(Duration::from_secs(4));
    let machine = redeployed.machine(machine.run().clone()).unwrap();
    assert_eq!(machine.time_left(), Some(Duration::from_secs(5)));
    assert_eq!(machine.run().conversation().len(), 2);
}
