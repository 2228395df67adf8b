//! The paths that no peer is compared on.

use serde::{Deserialize, Serialize};
use toolkit_core::{Context, DEFAULT_MAX_OUTPUT, Registry, StrictSchema, registry, tool};
use toolkit_runtime::{Conversation, Decisions, Outcome};
use workload::{Loop, PROMPT, Page, Result, Sample, Script, bail, ensure};

use crate::{Toolkit, finished};

#[allow(clippy::pedantic, clippy::zero_prefixed_literal, reason = "generated")]
mod writes {
    include!(concat!(env!("OUT_DIR"), "/writes.rs"));
}

/// An agent whose tools are all destructive, with a person who approves every call.
pub struct Approving {
    toolkit: Toolkit,
    steps: usize,
}

impl workload::Agent for Approving {
    fn new(base_url: &str, script: &Script) -> Result<Self> {
        Ok(Self {
            toolkit: Toolkit::with_group("writes", base_url, script)?,
            steps: script.steps,
        })
    }

    async fn run(&self) -> Result<String> {
        let Toolkit { agent, context } = &self.toolkit;
        let mut outcome = agent.run(PROMPT, context).await?;
        for _ in 0..self.steps {
            let Outcome::Paused(pause) = outcome else {
                bail!("a step did not pause");
            };
            let calls = pause.pending().iter();
            let decisions = calls.fold(Decisions::new(), |so_far, call| so_far.approve(call.id()));
            outcome = agent.resume(pause.id(), decisions, context).await?;
        }
        Ok(finished(outcome)?.text().to_owned())
    }

    async fn stream(&self) -> Result<String> {
        bail!("pauses are not timed in a stream")
    }
}

async fn conversation(job: &Loop) -> Result<Conversation> {
    let Toolkit { agent, context } = job.prepare()?;
    Ok(finished(agent.run(PROMPT, &context).await?)?.into_conversation())
}

pub async fn save(job: &Loop) -> Result<Sample> {
    let conversation = conversation(job).await?;
    Sample::repeat(async || Ok(serde_json::to_string(&conversation)?)).await
}

pub async fn load(job: &Loop) -> Result<Sample> {
    let conversation = conversation(job).await?;
    let saved = serde_json::to_string(&conversation)?;
    Sample::repeat(async || {
        let loaded: Conversation = serde_json::from_str(&saved)?;
        ensure!(loaded.len() == conversation.len(), "items were lost");
        Ok(loaded)
    })
    .await
}

#[derive(Serialize, Deserialize, StrictSchema)]
struct Report {
    invoices: Vec<Invoice>,
}

#[derive(Serialize, Deserialize, StrictSchema)]
struct Invoice {
    amount_cents: u64,
    customer: String,
    id: String,
    note: String,
    paid: bool,
}

pub async fn typed(job: &Loop) -> Result<Sample> {
    let Toolkit { agent, context } = job.prepare()?;
    let agent = agent.answering::<Report>();
    let run = async || Ok(finished(agent.run(PROMPT, &context).await?)?.into_value());

    let decoded = serde_json::to_string(&run().await?)?;
    ensure!(decoded == job.script.answer(), "wrong answer: {decoded}");
    let mut sample = Sample::repeat(run).await?;
    sample.iterations += 1;
    Ok(sample)
}

pub async fn reject(keys: usize) -> Result<Sample> {
    let (registry, context) = (Registry::group("reads")?, Context::new());
    let unknown: Vec<_> = (0..keys)
        .map(|key| format!(r#""regoin{key}":"emea""#))
        .collect();
    let arguments = format!(r#"{{"query":7,"status":"opne",{}}}"#, unknown.join(","));
    let call = async || {
        Ok(registry
            .call("tool_010", &arguments, &context)
            .await
            .to_string())
    };

    let output = call().await?;
    ensure!(
        output.contains("invalid_arguments"),
        "not rejected: {output}"
    );
    Sample::repeat(call).await
}

/// Export every invoice.
#[tool(read_only)]
#[allow(clippy::unused_async, reason = "tools are async")]
async fn export(#[inject] page: &&'static Page) -> &'static Page {
    page
}

pub async fn truncate(bytes: usize) -> Result<Sample> {
    let page: &'static Page = Box::leak(Box::new(Page::new(bytes, 0)));
    let (registry, context) = (registry![export]?, Context::new().with(page));
    let call = async || Ok(registry.call("export", "{}", &context).await.to_string());

    let output = call().await?;
    let truncated = output.contains("INV-000000") && output.chars().count() <= DEFAULT_MAX_OUTPUT;
    ensure!(truncated, "not truncated: {output:.300}");
    Sample::repeat(call).await
}
