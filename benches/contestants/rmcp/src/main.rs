//! rmcp's tool router, built once. It has no model loop, so it only dispatches.

use rmcp::handler::server::tool::ToolCallContext;
use rmcp::model::{CallToolRequestParams, CallToolResponse, ContentBlock, RequestId};
use rmcp::service::{RequestContext, serve_directly};
use workload::{Job, Result, Sample, bail};

#[allow(clippy::pedantic, clippy::zero_prefixed_literal, reason = "generated")]
mod tools {
    include!(concat!(env!("OUT_DIR"), "/tools.rs"));
}

async fn dispatch() -> Result<Sample> {
    // A call needs a peer, and only a running service has one. Nothing crosses this transport.
    let (transport, _client) = tokio::io::duplex(64);
    let running = serve_directly(tools::Server::default(), transport, None);
    let server = running.service();

    workload::dispatch(async |name, arguments| {
        let params = CallToolRequestParams::new(name.to_owned())
            .with_arguments(serde_json::from_str(arguments)?);
        let request = RequestContext::new(RequestId::Number(1), running.peer().clone());
        let response = server
            .router
            .call(ToolCallContext::new(server, params, request))
            .await?;
        if let CallToolResponse::Complete(mut result) = response
            && let Some(ContentBlock::Text(content)) = result.content.pop()
        {
            return Ok(content.text);
        }
        bail!("the tool returned no text")
    })
    .await
}

fn main() -> Result<()> {
    match Job::from_args()? {
        Job::Dispatch => workload::block_on(dispatch())?.print(),
        _ => bail!("not a job for rmcp"),
    }
}
