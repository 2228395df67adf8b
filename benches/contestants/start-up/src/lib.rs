//! toolkit's start-up. A registry holds whatever is linked, so each size is a program of its own.

use toolkit_core::Registry;
use toolkit_runtime::{Agent, Client};
use workload::{MODEL, Result, Sample, block_on, ensure};

/// Times only the first start, which nothing has been cached for. It sends no request.
pub fn measure(tools: usize) -> Result<()> {
    let client = Client::builder().base_url("http://127.0.0.1/v1").build()?;
    let mut agent = None;
    let sample = block_on(Sample::once(1, async {
        agent = Some(Agent::builder(client, MODEL, Registry::collect()?).build()?);
        Ok(())
    }))?;
    let collected = agent.map_or(0, |agent| agent.registry().tools().len());
    ensure!(collected == tools, "{collected} tools were collected");
    sample.print()
}
