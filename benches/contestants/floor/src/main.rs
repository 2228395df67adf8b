//! The least that any client must do: reqwest posts ready bodies and reads each reply unparsed,
//! and a dispatch is bare `serde_json`.

use bytes::Bytes;
use reqwest::header::CONTENT_TYPE;
use serde::Deserialize;
use serde_json::json;
use workload::{INSTRUCTIONS, Job, MODEL, PROMPT, Result, Script, bail};

struct Floor {
    client: reqwest::Client,
    url: reqwest::Url,
    bodies: Vec<Bytes>,
}

impl workload::Agent for Floor {
    const READS_ANSWER: bool = false;

    fn new(base_url: &str, script: &Script) -> Result<Self> {
        let mut history = vec![json!({"type": "message", "role": "user", "content": PROMPT})];
        let mut bodies = Vec::new();
        for step in 0..=script.steps {
            let body = json!({
                "model": MODEL,
                "instructions": INSTRUCTIONS,
                "input": history,
                "tools": workload::tool_definitions(),
                "store": false,
                "stream": script.streams(),
            });
            bodies.push(body.to_string().into());
            history.extend(script.items(step));
            history.extend(script.outputs(step));
        }
        Ok(Self {
            client: reqwest::Client::new(),
            url: format!("{base_url}/responses").parse()?,
            bodies,
        })
    }

    async fn run(&self) -> Result<String> {
        for body in &self.bodies {
            let request = self.client.post(self.url.clone()).bearer_auth("unused");
            let request = request
                .header(CONTENT_TYPE, "application/json")
                .body(body.clone());
            let mut response = request.send().await?.error_for_status()?;
            while response.chunk().await?.is_some() {}
        }
        Ok(String::new())
    }

    async fn stream(&self) -> Result<String> {
        self.run().await
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Open,
    Paid,
    Void,
}

#[derive(Deserialize)]
struct Arguments {
    query: String,
    status: Status,
    region: Option<String>,
    limit: i64,
}

async fn call(_name: &str, arguments: &str) -> Result<String> {
    let Arguments {
        query,
        status,
        region,
        limit,
    } = serde_json::from_str(arguments)?;
    let page = workload::respond(
        workload::DISPATCHED_TOOL,
        &query,
        status as usize,
        region.as_deref(),
        limit,
    )
    .await;
    Ok(serde_json::to_string(page)?)
}

fn main() -> Result<()> {
    match Job::from_args()? {
        Job::Loop(job) => job.measure::<Floor>(),
        Job::Dispatch => workload::block_on(workload::dispatch(call)),
        _ => bail!("not a job for the floor"),
    }?
    .print()
}
