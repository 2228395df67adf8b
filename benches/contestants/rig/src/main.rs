//! rig's agent, with strict tools and as many at once as a step calls.

use futures_util::TryStreamExt;
use rig_agent::agent::MultiTurnStreamItem;
use rig_agent::streaming::{Item, StreamEvent};
use rig_agent::tool::ToolContext;
use rig_agent::tool::server::ToolServer;
use rig_agent::{AgentBuilder, AgentRunner};
use rig_core::providers::openai::OpenAIConfig;
use serde_json::json;
use workload::{CALLS_PER_STEP, INSTRUCTIONS, Job, MODEL, PROMPT, Result, Script, bail};

#[allow(clippy::pedantic, clippy::zero_prefixed_literal, reason = "generated")]
mod tools {
    include!(concat!(env!("OUT_DIR"), "/tools.rs"));
}

struct Rig {
    agent: rig_agent::Agent,
    max_turns: usize,
}

impl Rig {
    fn prompt(&self) -> AgentRunner {
        self.agent
            .prompt(PROMPT)
            .max_turns(self.max_turns)
            .tool_concurrency(CALLS_PER_STEP)
    }
}

impl workload::Agent for Rig {
    fn new(base_url: &str, script: &Script) -> Result<Self> {
        let mut model = OpenAIConfig::new("unused")
            .with_base_url(base_url)
            .client()
            .responses(MODEL);
        model.wire = model.wire.with_strict_tools();
        let tools = ToolServer::new().run();
        tools.add_tools(tools::tool_set());
        let agent = AgentBuilder::new(model)
            .preamble(INSTRUCTIONS)
            .additional_params(json!({"store": false}))
            .tool_server_handle(tools)
            .build();
        Ok(Self {
            agent,
            max_turns: script.steps + 1,
        })
    }

    async fn run(&self) -> Result<String> {
        Ok(self.prompt().await?.output())
    }

    async fn stream(&self) -> Result<String> {
        let mut answer = String::new();
        let mut items = self.prompt().stream();
        while let Some(item) = items.try_next().await? {
            if let MultiTurnStreamItem::StreamAssistantItem(Item::Event(event)) = item
                && let StreamEvent::Text { text, .. } = event
            {
                answer.push_str(&text);
            }
        }
        Ok(answer)
    }
}

fn main() -> Result<()> {
    match Job::from_args()? {
        Job::Loop(job) => job.measure::<Rig>(),
        Job::Dispatch => {
            let (tools, mut context) = (tools::tool_set(), ToolContext::default());
            workload::block_on(workload::dispatch(async |name, arguments| {
                Ok(tools
                    .execute(name, arguments, &mut context)
                    .await
                    .output()
                    .render())
            }))
        }
        _ => bail!("not a job for rig"),
    }?
    .print()
}
