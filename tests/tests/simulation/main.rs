//! Drives more than 10,000 runs through seeded mixes of faults, over real sockets.
//!
//! An episode is one conversation: a [`user`] who asks, decides, drops, stalls and types on, a
//! [`model`] and [`tools`] that misbehave, and a [`store`] that fails. The [`world`] holds what
//! really happened, and the rules that the runtime is held to.
//!
//! Time is tokio's paused clock, so a loaded machine causes no timeout. `SIMULATION_SEEDS=7..8`
//! plays other episodes than the usual ones.

mod agents;
mod ending;
mod fault;
mod model;
mod store;
mod tools;
mod user;
mod world;

use std::collections::BTreeMap;
use std::ops::Range;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;
use std::{env, thread};

use futures_util::{StreamExt as _, stream};
use toolkit_test::{Problem, Request, ScriptError, ScriptedServer};

use crate::fault::Fault;
use crate::user::User;
use crate::world::{Tally, World};

const SEEDS: Range<u64> = 0..3000;
const REQUIRED_RUNS: u64 = 10_000;
/// Episodes that share a server, which keeps every request, and its connections.
const BATCH: usize = 100;
const SHOWN_FAILURES: usize = 10;
const THREADS: usize = 2;
/// What each wait for a socket costs on the paused clock.
const TICK: Duration = Duration::from_millis(5);
const REQUEST_LOG: &str = "TOOLKIT_REQUEST_LOG";

#[test]
fn every_promise_holds_under_every_mix_of_faults() {
    // The log is for traffic that fits OpenAI's schema, and this is wrong on purpose.
    if env::var_os(REQUEST_LOG).is_some() {
        let mut again = Command::new(env::current_exe().unwrap());
        assert!(again.env_remove(REQUEST_LOG).status().unwrap().success());
        return;
    }
    let chosen = env::var("SIMULATION_SEEDS").ok().map(|seeds| {
        let (first, end) = seeds.split_once("..").expect("a range, like 7..8");
        first.parse().unwrap()..end.parse().unwrap()
    });
    let seeds: Vec<u64> = chosen.clone().unwrap_or(SEEDS).collect();
    let mut tally = thread::scope(|scope| {
        let shares = seeds.chunks(seeds.len().div_ceil(THREADS));
        let threads: Vec<_> = shares.map(|seeds| scope.spawn(|| play(seeds))).collect();
        threads
            .into_iter()
            .map(|it| it.join().unwrap())
            .sum::<Tally>()
    });
    let mut failures = std::mem::take(&mut tally.failures);
    failures.sort_by_key(String::len);
    for failure in failures.iter().take(SHOWN_FAILURES) {
        println!("{failure}\n");
    }
    assert_eq!(failures.len(), 0, "episodes broke a rule");
    println!("{tally:#?}");

    if chosen.is_none() {
        assert!(tally.runs >= REQUIRED_RUNS);
        let is_missed = |fault: &&Fault| !tally.faults.contains_key(fault);
        let missed: Vec<_> = Fault::ALL.iter().filter(is_missed).collect();
        assert!(missed.is_empty(), "never happened: {missed:?}");
        for effect in world::EFFECTS {
            assert!(tally.effects.contains_key(*effect), "never seen: {effect}");
        }
    }
}

fn play(seeds: &[u64]) -> Tally {
    seeds.chunks(BATCH).map(play_batch).sum()
}

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn play_batch(seeds: &[u64]) -> Tally {
    // For the client's backoff.
    fastrand::seed(seeds[0]);
    // The paused clock jumps to the next timer whenever all tasks wait, even for a socket.
    tokio::spawn(async {
        loop {
            tokio::time::sleep(TICK).await;
        }
    });
    let worlds = seeds.iter().map(|&seed| (seed, World::new(seed)));
    let worlds: Arc<BTreeMap<_, _>> = Arc::new(worlds.collect());
    let world_of = {
        let worlds = Arc::clone(&worlds);
        move |request: &Request| worlds[&request.header("x-seed").unwrap().parse().unwrap()].clone()
    };
    let route = world_of.clone();
    let server = ScriptedServer::respond_with(move |it| model::respond(&route(it), it)).await;
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]);
    let http = http.build().unwrap();

    let episodes = stream::iter(worlds.values())
        .map(|world| tokio::spawn(User::new(world.clone(), server.url(), http.clone()).play()));
    let played: Vec<_> = episodes.buffered(BATCH).collect().await;
    for (world, played) in worlds.values().zip(played) {
        world.check(played.is_ok(), || format!("{played:?}"));
    }

    let requests = server.requests();
    for problem in server.finish().err().iter().flat_map(ScriptError::problems) {
        let (Problem::Refused { request, .. } | Problem::Panicked { request, .. }) = problem else {
            panic!("{problem}");
        };
        let request = &requests[*request];
        world_of(request).check(false, || format!("{problem}: {}", request.json()["input"]));
    }
    worlds.values().map(World::verdict).sum()
}
