//! Any text as a response, taken whole and item by item.

#![no_main]

use std::sync::LazyLock;

use futures_util::FutureExt as _;
use serde::Deserialize;
use serde_json::value::RawValue;
use toolkit_core::{Context, Invocation};
use toolkit_runtime::machine::{Action, Machine, Report, Run, Work};
use toolkit_runtime::{Agent, Error, Outcome};

/// Its client is never used.
static AGENT: LazyLock<Agent> = LazyLock::new(|| toolkit_fuzz::agent("http://127.0.0.1/v1"));

#[derive(Deserialize)]
struct Response<'a> {
    #[serde(borrow)]
    output: Vec<&'a RawValue>,
}

libfuzzer_sys::fuzz_target!(|body: &str| {
    let run = Run::new("Go.");
    let whole = play(run.clone(), &[], body);
    if let Ok(Response { output }) = serde_json::from_str(body) {
        assert_eq!(play(run, &output, body), whole);
    }
});

/// The history after a response whose `items` came first, in reverse.
fn play(run: Run, items: &[&RawValue], body: &str) -> Option<Vec<String>> {
    let mut machine = AGENT.machine(run).unwrap();
    assert!(matches!(machine.next_action(), Action::Ask));
    for (index, item) in items.iter().enumerate().rev() {
        machine.receive_item(Some(index), item).unwrap();
    }
    let ended = match machine.respond(body) {
        Ok(()) => finish(machine),
        Err(error) => Err(machine.fail(error)),
    };
    toolkit_fuzz::check(&AGENT, &ended);
    let outcome = ended.ok()?;
    let items = outcome.conversation().items();
    Some(items.map(ToString::to_string).collect())
}

fn finish(mut machine: Machine) -> Result<Outcome, Error> {
    let ctx = Context::new();
    loop {
        let job = match machine.next_action() {
            Action::Start(job) => job,
            Action::Done => return machine.into_outcome(),
            Action::Save => {
                let saved = serde_json::to_string(machine.run()).unwrap();
                serde_json::from_str::<Run>(&saved).unwrap();
                continue;
            }
            other => panic!("{other:?} after the only step, with no job under way"),
        };
        let output = job.tool.call(job.call.arguments(), &ctx, Invocation::new());
        let output = output.now_or_never().unwrap();
        let report = match (job.work, output.proposal()) {
            (Work::Propose, Some(proposal)) => Report::Proposed(proposal.clone()),
            (_, None) => Report::Output(output),
            (work, Some(_)) => panic!("{work:?} on a call that no one approved"),
        };
        machine.report(&job.call, report);
    }
}
