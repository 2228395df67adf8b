use rig_agent::rig_tool;
use rig_agent::tool::ToolSet;
use rig_core::tool::ToolExecutionError;
use schemars::JsonSchema;
use serde::Deserialize;
use workload::{Page, respond};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Open,
    Paid,
    Void,
}

// each tool
/// Search the invoices of one ledger, newest first. Returns amounts, customers and notes.
#[rig_tool]
async fn tool_NNN(
    /// Words to look for in the customer's name and the note.
    query: String,
    /// Only invoices in this state.
    status: Status,
    /// A sales region such as emea, or null for all.
    region: Option<String>,
    /// The most invoices to return.
    limit: i64,
) -> Result<&'static Page, ToolExecutionError> {
    Ok(respond(NNN, &query, status as usize, region.as_deref(), limit).await)
}

// end
pub fn tool_set() -> ToolSet {
    let mut tools = ToolSet::default();
// each tool
    tools.add_tool(ToolNNN);
// end
    tools
}
