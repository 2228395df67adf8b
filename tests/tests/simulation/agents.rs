//! The application: its agent before and after a redeploy, and its rule for approvals.

use std::panic::resume_unwind;

use tokio::time::sleep;
use toolkit_core::Context;
use toolkit_runtime::{Agent, Client, PendingCall, Verdict};

use crate::fault::Fault;
use crate::store::Unreliable;
use crate::tools;
use crate::world::{Approver, CALL_TIMEOUT, LEASE, SECRET, World, job_in};

pub(crate) const MAX_STEPS: u32 = 4;

pub(crate) fn deploy(
    world: &World,
    store: &Unreliable,
    url: &str,
    http: reqwest::Client,
) -> [Agent; 2] {
    let seed = world.state().seed;
    let retries = u32::from(world.chance(60)) * 2;
    let client = Client::builder()
        .base_url(url)
        .http_client(http)
        .header("x-seed", seed.to_string())
        .max_retries(retries)
        .timeout(CALL_TIMEOUT * 2);
    let client = client.build().unwrap();
    let (chains, has_rule) = (world.chance(15), world.chance(35));
    [tools::deployed(), tools::redeployed()].map(|tools| {
        let mut agent = Agent::builder(client.clone(), "scripted", tools)
            .store(store.clone())
            .lease(LEASE)
            .call_timeout(CALL_TIMEOUT)
            .max_steps(MAX_STEPS)
            .max_concurrent_calls(2);
        if chains {
            agent = agent.chain_responses();
        }
        if has_rule {
            agent = agent.approver(rule);
        }
        agent.build().unwrap()
    })
}

async fn rule(call: PendingCall, ctx: Context) -> Verdict {
    sleep(LEASE / 9).await;
    let world = ctx.get::<World>().unwrap();
    if world.strikes(Fault::ApproverPanic) {
        resume_unwind(Box::new(SECRET));
    }
    let mut state = world.state();
    let number = job_in(call.arguments()).unwrap();
    match state.rng.u8(..10) {
        0 => Verdict::deny("Policy."),
        1 | 2 => Verdict::pause(),
        _ => {
            if call.needs_person() {
                state.sees("rule overruled after an unknown outcome");
            }
            let job = &mut state.jobs[number];
            job.was_shown_redeployed |= call.summary().starts_with("after");
            job.approved_by.insert(Approver::Rule);
            Verdict::approve()
        }
    }
}
