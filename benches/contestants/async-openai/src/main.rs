//! The loop that people write by hand, on async-openai's types with schemas from schemars.
//!
//! It has no timeouts, panic guard, size limit or approvals.

use async_openai::Client;
use async_openai::config::OpenAIConfig;
use async_openai::types::responses::{
    CreateResponse, EasyInputMessage, FunctionCallOutput, FunctionCallOutputItemParam,
    FunctionTool, FunctionToolCall, IncludeEnum, InputItem, InputParam, Item, OutputItem, Response,
    ResponseStreamEvent, Tool,
};
use futures_util::TryStreamExt;
use futures_util::future::try_join_all;
use workload::{INSTRUCTIONS, Job, MODEL, PROMPT, Result, Script, bail};

#[allow(clippy::pedantic, clippy::zero_prefixed_literal, reason = "generated")]
mod tools {
    include!(concat!(env!("OUT_DIR"), "/tools.rs"));
}

struct HandWritten {
    client: Client<OpenAIConfig>,
    tools: Vec<Tool>,
    max_steps: usize,
}

impl HandWritten {
    /// Returns the first response that calls no tool. Streams if there is a place for the deltas.
    async fn converse(&self, mut deltas: Option<&mut String>) -> Result<Response> {
        let mut history = vec![InputItem::from(EasyInputMessage::from(PROMPT))];
        for _ in 0..self.max_steps {
            // The client takes the request by value, hence the clones.
            let request = CreateResponse {
                model: Some(MODEL.to_owned()),
                instructions: Some(INSTRUCTIONS.to_owned()),
                input: InputParam::Items(history.clone()),
                tools: Some(self.tools.clone()),
                store: Some(false),
                include: Some(vec![IncludeEnum::ReasoningEncryptedContent]),
                ..CreateResponse::default()
            };
            let response = match &mut deltas {
                Some(deltas) => self.read_stream(request, deltas).await?,
                None => self.client.responses().create(request).await?,
            };
            let calls = response.output.iter().filter_map(|item| match item {
                OutputItem::FunctionCall(call) => Some(answer(call)),
                _ => None,
            });
            let outputs = try_join_all(calls).await?;
            if outputs.is_empty() {
                return Ok(response);
            }
            history.extend(response.output.into_iter().map(InputItem::from));
            history.extend(outputs);
        }
        bail!("out of steps")
    }

    async fn read_stream(&self, request: CreateResponse, deltas: &mut String) -> Result<Response> {
        let mut events = self.client.responses().create_stream(request).await?;
        while let Some(event) = events.try_next().await? {
            match event {
                ResponseStreamEvent::ResponseOutputTextDelta(event) => {
                    deltas.push_str(&event.delta);
                }
                ResponseStreamEvent::ResponseCompleted(event) => return Ok(event.response),
                _ => {}
            }
        }
        bail!("the stream ended early")
    }
}

async fn answer(call: &FunctionToolCall) -> Result<InputItem> {
    let output = FunctionCallOutputItemParam {
        call_id: Some(call.call_id.clone()),
        output: FunctionCallOutput::Text(tools::call(&call.name, &call.arguments).await?),
        id: None,
        status: None,
        name: None,
        namespace: None,
        caller: None,
    };
    Ok(InputItem::Item(Item::FunctionCallOutput(output)))
}

fn definition((name, mut schema): (&str, schemars::Schema)) -> Tool {
    schema.remove("title");
    let description = schema.remove("description");
    Tool::Function(FunctionTool {
        name: name.to_owned(),
        description: description.and_then(|text| text.as_str().map(str::to_owned)),
        parameters: Some(schema.to_value()),
        strict: Some(true),
        ..FunctionTool::default()
    })
}

impl workload::Agent for HandWritten {
    fn new(base_url: &str, script: &Script) -> Result<Self> {
        let config = OpenAIConfig::new()
            .with_api_key("unused")
            .with_api_base(base_url);
        Ok(Self {
            client: Client::with_config(config),
            tools: tools::schemas().into_iter().map(definition).collect(),
            max_steps: script.steps + 1,
        })
    }

    async fn run(&self) -> Result<String> {
        Ok(self.converse(None).await?.output_text().unwrap_or_default())
    }

    async fn stream(&self) -> Result<String> {
        let mut deltas = String::new();
        self.converse(Some(&mut deltas)).await?;
        Ok(deltas)
    }
}

fn main() -> Result<()> {
    match Job::from_args()? {
        Job::Loop(job) => job.measure::<HandWritten>(),
        Job::Dispatch => workload::block_on(workload::dispatch(async |name, arguments| {
            tools::call(name, arguments).await
        })),
        _ => bail!("not a job for async-openai"),
    }?
    .print()
}
