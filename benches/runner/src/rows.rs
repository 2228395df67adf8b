//! What is measured, and the targets.

use workload::{Answer, CALLS_PER_STEP, Delivery, Job, PACE, Script};

use crate::compile::Compile;
use crate::contestant::Contestant::{self, AsyncOpenai, Floor, Rig, Rmcp, Toolkit};
use crate::outcome::Unit;
use crate::probe::Probe;

pub struct Row {
    pub name: &'static str,
    pub title: &'static str,
    pub unit: Unit,
    pub entries: Vec<Entry>,
    pub aim: Aim,
}

/// One figure of a row.
pub struct Entry {
    pub label: &'static str,
    pub contestant: Contestant,
    pub probe: Probe,
}

pub enum Aim {
    /// Toolkit beside its peers.
    Targets(Vec<Target>),
    /// Toolkit at two sizes, where the job itself grows by this factor.
    Growth(f64),
}

#[derive(Clone, Copy)]
pub enum Target {
    /// At most this share of a peer's figure.
    Share(f64, Contestant),
    /// At most this share of the lowest peer's figure. The floor is not a peer.
    ShareOfBest(f64),
    /// At most this multiple of an ideal figure.
    NearIdeal(f64, f64),
    Below(Contestant),
    AtMost(f64),
}

pub fn all() -> Vec<Row> {
    let mut rows = run_time();
    rows.extend(weight());
    rows.extend(wide());
    rows
}

fn contest(
    name: &'static str,
    title: &'static str,
    probe: &Probe,
    contestants: &[Contestant],
    targets: &[Target],
) -> Row {
    let entry = |&contestant: &Contestant| Entry {
        label: contestant.name(),
        contestant,
        probe: probe.clone(),
    };
    Row {
        name,
        title,
        unit: probe.unit(),
        entries: contestants.iter().map(entry).collect(),
        aim: Aim::Targets(targets.to_vec()),
    }
}

#[rustfmt::skip]
fn run_time() -> Vec<Row> {
    use Target::{NearIdeal, Share, ShareOfBest};

    let clients = &[Toolkit, AsyncOpenai, Rig, Floor];
    let cpu = |script| Probe::Cpu(Job::Loop, script);
    let short = Script::SHORT;
    let echoed = Script { delivery: Delivery::Echoed, ..short };
    let long = Script { steps: 64, result_bytes: 8192, ..short };
    let streamed = Script { steps: 1, answer: Answer::Words(2000), delivery: Delivery::Streamed, ..short };
    let paced = Script { steps: 1, delivery: Delivery::Paced, ..short };
    // With ideal overlap, the run takes as long as the stream.
    let stream_seconds = (0..=CALLS_PER_STEP).map(|_| PACE.as_secs_f64()).sum();

    vec![
        contest("short", "CPU: 8 steps of 4 calls, 2 KB results",
            &cpu(short), clients, &[Share(1.0 / 3.0, AsyncOpenai), Share(0.1, Rig)]),
        contest("echo", "CPU: the same, tools echoed in each reply",
            &cpu(echoed), clients, &[Share(0.25, AsyncOpenai)]),
        contest("long", "CPU: 64 steps, 8 KB results",
            &cpu(long), clients, &[Share(0.25, AsyncOpenai)]),
        contest("stream", "CPU: a streamed run with 2,000 deltas",
            &cpu(streamed), clients, &[ShareOfBest(0.5)]),
        contest("memory", "Peak memory: 500 concurrent runs",
            &Probe::Memory(500), clients, &[Share(0.45, AsyncOpenai)]),
        contest("dispatch", "CPU: one dispatch, 2 KB result",
            &Probe::Local(Job::Dispatch), &Contestant::ALL, &[Share(1.3, Floor)]),
        contest("overlap", "Elapsed: a streamed step with slow reads",
            &Probe::Wall(paced), &[Toolkit, AsyncOpenai, Rig], &[NearIdeal(1.05, stream_seconds)]),
    ]
}

#[rustfmt::skip]
fn weight() -> Vec<Row> {
    use Target::{AtMost, Below, Share};

    let clients = &[Toolkit, AsyncOpenai, Rig];
    let compile = |name, title, subcommand, after_edit| contest(name, title,
        &Probe::Compile(Compile { subcommand, after_edit }), &[Toolkit, AsyncOpenai, Rig, Rmcp],
        &[Share(1.0 / 3.0, AsyncOpenai), Share(0.5, Rig), Share(0.5, Rmcp)]);

    vec![
        compile("compile-check-first", "CPU: first check of 200 tools", "check", false),
        compile("compile-check-edit", "CPU: check after editing one", "check", true),
        compile("compile-build-first", "CPU: first debug build of 200 tools", "build", false),
        compile("compile-build-edit", "CPU: debug build after editing one", "build", true),
        contest("crates", "Crates in the dependency tree",
            &Probe::Crates, &Contestant::ALL, &[AtMost(105.0)]),
        contest("tools-bytes", "Bytes of the tools array, 20 tools",
            &Probe::ToolsBytes, clients, &[Below(Rig)]),
        contest("tools-descriptions", "Descriptions lost from it, of 100",
            &Probe::LostDescriptions, clients, &[AtMost(0.0)]),
    ]
}

fn growth(
    name: &'static str,
    title: &'static str,
    usual: u16,
    job_growth: f64,
    probe: impl Fn(u16) -> Probe,
) -> Row {
    let entry = |(label, size)| Entry {
        label,
        contestant: Toolkit,
        probe: probe(size),
    };
    Row {
        name,
        title,
        unit: probe(usual).unit(),
        entries: [("usual", usual), ("tenfold", usual * 10)]
            .map(entry)
            .into(),
        aim: Aim::Growth(job_growth),
    }
}

#[rustfmt::skip]
fn wide() -> Vec<Row> {
    // Every request replays the history, so ten times the steps upload up to 100 times the bytes.
    const QUADRATIC: f64 = 100.0;
    let steps = |steps: u16| Script { steps: steps.into(), ..Script::SHORT };
    let answer = |kilobytes: u16| Script { answer: Answer::Json(usize::from(kilobytes) * 1000), ..steps(0) };

    vec![
        growth("wide-start-up", "CPU: collect 200 tools and build an agent", 200, 10.0,
            |tools| Probe::StartUp(tools.into())),
        growth("wide-steps", "CPU: a run of 64 steps, 2 KB results", 64, QUADRATIC,
            |count| Probe::Cpu(Job::Loop, steps(count))),
        growth("wide-runs-cpu", "CPU: 500 concurrent runs", 500, 10.0,
            |runs| Probe::ConcurrentCpu(runs.into())),
        growth("wide-runs-memory", "Peak memory: 500 concurrent runs", 500, 10.0,
            |runs| Probe::Memory(runs.into())),
        growth("wide-pause", "CPU: 8 steps, each paused, approved and resumed", 8, QUADRATIC,
            |count| Probe::Cpu(Job::Pauses, steps(count))),
        growth("wide-save", "CPU: save a conversation of 64 steps", 64, 10.0,
            |count| Probe::Cpu(Job::Save, steps(count))),
        growth("wide-load", "CPU: load a conversation of 64 steps", 64, 10.0,
            |count| Probe::Cpu(Job::Load, steps(count))),
        growth("wide-reject", "CPU: reject a call with 10 unknown arguments", 10, 10.0,
            |keys| Probe::Local(Job::Reject(keys.into()))),
        growth("wide-truncate", "CPU: truncate a 5 MB result", 5, 10.0,
            |megabytes| Probe::Local(Job::Truncate(usize::from(megabytes) * 1_000_000))),
        growth("wide-typed", "CPU: a run with a typed answer of 20 KB", 20, 10.0,
            |kilobytes| Probe::Cpu(Job::Typed, answer(kilobytes))),
    ]
}
