//! The jobs that a contestant is given, and how each is timed.

use std::hint::black_box;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use serde::{Deserialize, Serialize};

use crate::results::{self, Page};
use crate::sample::{Sample, block_on};
use crate::script::Script;

/// The middle one, so that a linear search is neither favoured nor punished.
pub const DISPATCHED_TOOL: usize = template::AGENT_TOOLS / 2;

#[derive(Clone, Serialize, Deserialize)]
pub enum Job {
    Loop(Loop),
    Dispatch,
    /// Toolkit alone: a run whose every step pauses for approval.
    Pauses(Loop),
    /// Toolkit alone: saving the conversation of one run.
    Save(Loop),
    /// Toolkit alone: loading the conversation of one run.
    Load(Loop),
    /// Toolkit alone: a run whose answer is decoded into a type.
    Typed(Loop),
    /// Toolkit alone: a call with so many unknown arguments.
    Reject(usize),
    /// Toolkit alone: a call whose result has so many bytes.
    Truncate(usize),
}

impl Job {
    pub fn from_args() -> Result<Self> {
        let job = std::env::args()
            .nth(1)
            .context("start this through the runner")?;
        Ok(serde_json::from_str(&job)?)
    }
}

/// Whole runs against the mock server.
#[derive(Clone, Serialize, Deserialize)]
pub struct Loop {
    pub base_url: String,
    pub script: Script,
    /// Start this many runs at once, instead of one after another.
    pub concurrent: Option<u32>,
}

/// A contestant's way through the tool loop.
pub trait Agent: Sized + Send + Sync + 'static {
    /// False for the floor, which parses nothing.
    const READS_ANSWER: bool = true;

    fn new(base_url: &str, script: &Script) -> Result<Self>;

    /// Returns the answer.
    fn run(&self) -> impl Future<Output = Result<String>> + Send;

    /// Returns the text deltas, joined.
    fn stream(&self) -> impl Future<Output = Result<String>> + Send;
}

impl Loop {
    /// Builds the tools' results and the agent, which no clock counts.
    pub fn prepare<A: Agent>(&self) -> Result<A> {
        results::prepare(self.script.result_bytes);
        A::new(&self.base_url, &self.script)
    }

    pub fn measure<A: Agent>(&self) -> Result<Sample> {
        let Some(runs) = self.concurrent else {
            return block_on(async {
                let trial = Trial::<A>::new(self)?;
                Sample::repeat(async || trial.run().await).await
            });
        };
        tokio::runtime::Runtime::new()?.block_on(async {
            let trial = Arc::new(Trial::<A>::new(self)?);
            let tasks = (0..runs).map(|_| {
                let trial = Arc::clone(&trial);
                async { tokio::spawn(async move { trial.run().await }).await? }
            });
            Sample::once(runs, async { try_join_all(tasks).await.map(drop) }).await
        })
    }
}

struct Trial<A> {
    agent: A,
    streams: bool,
    answer: String,
}

impl<A: Agent> Trial<A> {
    fn new(job: &Loop) -> Result<Self> {
        Ok(Self {
            agent: job.prepare()?,
            streams: job.script.streams(),
            answer: job.script.answer(),
        })
    }

    async fn run(&self) -> Result<()> {
        let answer = if self.streams {
            self.agent.stream().await?
        } else {
            self.agent.run().await?
        };
        ensure!(
            !A::READS_ANSWER || answer == self.answer,
            "wrong answer: {answer}"
        );
        Ok(())
    }
}

/// Times `call`, from a tool's name and its arguments as text to its result as text.
pub async fn dispatch(mut call: impl AsyncFnMut(&str, &str) -> Result<String>) -> Result<Sample> {
    let script = Script::SHORT;
    results::prepare(script.result_bytes);
    let scripted = script.call(DISPATCHED_TOOL);
    let (name, arguments) = (&scripted.name, &scripted.arguments);

    let output = call(name, arguments).await?;
    let expected = Page::new(script.result_bytes, scripted.variant).to_json();
    ensure!(output == expected, "wrong result: {output}");
    Sample::repeat(async || call(black_box(name), black_box(arguments)).await).await
}
