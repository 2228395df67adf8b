//! toolkit as it comes. Only the step limit is raised, to fit the script.

mod wide;

use toolkit_core::{Context, Registry};
use toolkit_runtime::{Agent, Answer, Client, Event, Outcome};
use workload::{INSTRUCTIONS, Job, MODEL, PROMPT, Result, Script, bail, block_on};

#[allow(clippy::pedantic, clippy::zero_prefixed_literal, reason = "generated")]
mod reads {
    include!(concat!(env!("OUT_DIR"), "/reads.rs"));
}

struct Toolkit {
    agent: Agent,
    context: Context,
}

impl Toolkit {
    fn with_group(group: &str, base_url: &str, script: &Script) -> Result<Self> {
        let client = Client::builder()
            .base_url(base_url)
            .api_key("unused")
            .build()?;
        let agent = Agent::builder(client, MODEL, Registry::group(group)?)
            .instructions(INSTRUCTIONS)
            .max_steps(u32::try_from(script.steps)? + 1)
            .build()?;
        Ok(Self {
            agent,
            context: Context::new().owner("acme/user-17"),
        })
    }
}

fn finished<T>(outcome: Outcome<T>) -> Result<Answer<T>> {
    match outcome {
        Outcome::Finished(answer) => Ok(answer),
        Outcome::Stopped(stop) => bail!("the run stopped: {stop:?}"),
        _ => bail!("the run did not finish"),
    }
}

impl workload::Agent for Toolkit {
    fn new(base_url: &str, script: &Script) -> Result<Self> {
        Self::with_group("reads", base_url, script)
    }

    async fn run(&self) -> Result<String> {
        let outcome = self.agent.run(PROMPT, &self.context).await?;
        Ok(finished(outcome)?.text().to_owned())
    }

    async fn stream(&self) -> Result<String> {
        let mut answer = String::new();
        let mut events = self.agent.stream(PROMPT, &self.context);
        while let Some(event) = events.next().await {
            if let Event::Text(delta) = event? {
                answer.push_str(&delta);
            }
        }
        Ok(answer)
    }
}

fn main() -> Result<()> {
    match Job::from_args()? {
        Job::Loop(job) => job.measure::<Toolkit>(),
        Job::Dispatch => {
            let (registry, context) = (Registry::group("reads")?, Context::new());
            block_on(workload::dispatch(async |name, arguments| {
                Ok(registry.call(name, arguments, &context).await.to_string())
            }))
        }
        Job::Pauses(job) => job.measure::<wide::Approving>(),
        Job::Save(job) => block_on(wide::save(&job)),
        Job::Load(job) => block_on(wide::load(&job)),
        Job::Typed(job) => block_on(wide::typed(&job)),
        Job::Reject(keys) => block_on(wide::reject(keys)),
        Job::Truncate(bytes) => block_on(wide::truncate(bytes)),
    }?
    .print()
}
