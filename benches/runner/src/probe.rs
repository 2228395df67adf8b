//! How one figure of one contestant is taken.

use std::ffi::OsString;
use std::process::Command;
use std::thread;

use anyhow::{Context, Result, anyhow};
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::Pid;
use workload::{DESCRIPTIONS, Job, Loop, Sample, Script};

use crate::cargo;
use crate::compile::Compile;
use crate::contestant::Contestant;
use crate::mock::Mock;
use crate::outcome::Unit;

#[derive(Clone)]
pub enum Probe {
    /// CPU of a job that talks to the mock.
    Cpu(fn(Loop) -> Job, Script),
    /// CPU of a job that needs no server.
    Local(Job),
    /// Elapsed time of one run.
    Wall(Script),
    /// Peak memory with so many short runs at once.
    Memory(u32),
    /// CPU of so many short runs at once, in all.
    ConcurrentCpu(u32),
    /// CPU to collect so many tools and build an agent, in a fresh process.
    StartUp(usize),
    Compile(Compile),
    Crates,
    ToolsBytes,
    LostDescriptions,
}

impl Probe {
    pub fn unit(&self) -> Unit {
        match self {
            Self::Memory(_) => Unit::Bytes,
            Self::Crates | Self::ToolsBytes | Self::LostDescriptions => Unit::Count,
            _ => Unit::Seconds,
        }
    }

    /// Counts do not vary, and compiling is slow and steady.
    pub fn most_rounds(&self) -> u8 {
        match self {
            Self::Crates | Self::ToolsBytes | Self::LostDescriptions => 1,
            Self::Compile(_) => 3,
            _ => u8::MAX,
        }
    }

    pub fn prepare(&self, contestant: Contestant) -> Result<()> {
        match self {
            Self::Compile(compile) => compile.prepare(contestant),
            Self::Crates => Ok(()),
            Self::StartUp(_) => cargo::build("bench-start-up"),
            _ => cargo::build(&contestant.package()),
        }
    }

    /// `under` is a command to run the contestant under, or nothing.
    pub fn measure(&self, contestant: Contestant, under: &[String]) -> Result<f64> {
        let binary = match self {
            Self::StartUp(tools) => format!("start-up-{tools}"),
            _ => contestant.package(),
        };
        let program = Program { binary, under };
        let alone = |job, script| pinned(|| program.converse(job, script, None));
        let together = |runs| program.converse(Job::Loop, Script::SHORT, Some(runs));
        let tools = || alone(Job::Loop, Script::SHORT).map(|(_, tools)| tools);

        Ok(match *self {
            Self::Cpu(job, script) => alone(job, script)?.0.cpu.as_secs_f64(),
            Self::Local(ref job) => pinned(|| program.run(Some(job)))?.cpu.as_secs_f64(),
            Self::Wall(script) => alone(Job::Loop, script)?.0.wall.as_secs_f64(),
            Self::Memory(runs) => f64::from(together(runs)?.0.peak_kibibytes) * 1024.0,
            Self::ConcurrentCpu(runs) => (together(runs)?.0.cpu * runs).as_secs_f64(),
            Self::StartUp(_) => pinned(|| program.run(None))?.cpu.as_secs_f64(),
            Self::Compile(compile) => compile.measure(contestant)?.as_secs_f64(),
            Self::Crates => cargo::count_crates(&contestant.package())?.into(),
            Self::ToolsBytes => u32::try_from(tools()?.len())?.into(),
            Self::LostDescriptions => {
                let tools = tools()?;
                let lost = |text| template::AGENT_TOOLS.saturating_sub(tools.matches(text).count());
                u32::try_from(DESCRIPTIONS.into_iter().map(lost).sum::<usize>())?.into()
            }
        })
    }
}

struct Program<'a> {
    binary: String,
    under: &'a [String],
}

impl Program<'_> {
    fn run(&self, job: Option<&Job>) -> Result<Sample> {
        let mut words: Vec<OsString> = self.under.iter().map(OsString::from).collect();
        words.push(cargo::binary(&self.binary).into());
        words.extend(
            job.map(serde_json::to_string)
                .transpose()?
                .map(OsString::from),
        );
        let printed = cargo::output(
            Command::new(&words[0])
                .args(&words[1..])
                .env("NO_PROXY", "*"),
        )?;
        Ok(serde_json::from_str(&printed)?)
    }

    /// Runs a job against a fresh mock. Also returns the `tools` array that the contestant sent.
    fn converse(
        &self,
        job: fn(Loop) -> Job,
        script: Script,
        concurrent: Option<u32>,
    ) -> Result<(Sample, String)> {
        let mock = Mock::start(script, concurrent)?;
        let job = job(Loop {
            base_url: mock.base_url(),
            script,
            concurrent,
        });
        let sample = self.run(Some(&job));
        // These two time what follows a single run.
        let runs = match job {
            Job::Save(_) | Job::Load(_) => 1,
            _ => sample.as_ref().map_or(0, |sample| sample.iterations),
        };
        // The mock's complaint, if any, is the cause of the contestant's.
        let served = mock.finish()?;
        let sample = sample?;
        served.ensure_runs(runs)?;
        Ok((sample, served.tools))
    }
}

/// Keeps `work`, and every thread and process that it starts, on one core.
fn pinned<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let pin_and_work = || {
        let this_thread = Pid::from_raw(0);
        let allowed = sched_getaffinity(this_thread)?;
        let core = (0..CpuSet::count()).rfind(|&core| allowed.is_set(core) == Ok(true));
        let mut only = CpuSet::new();
        only.set(core.context("no core is allowed")?)?;
        sched_setaffinity(this_thread, &only)?;
        work()
    };
    thread::scope(|scope| scope.spawn(pin_and_work).join())
        .map_err(|_| anyhow!("a probe panicked"))?
}
