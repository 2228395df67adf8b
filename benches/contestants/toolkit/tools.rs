use serde::Deserialize;
use toolkit_core::{StrictSchema, ToolError, tool};
use workload::{Page, respond};

#[derive(Deserialize, StrictSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Open,
    Paid,
    Void,
}

// each tool
/// Search the invoices of one ledger, newest first. Returns amounts, customers and notes.
#[tool(read_only, group = "reads")]
async fn tool_NNN(
    /// Words to look for in the customer's name and the note.
    query: String,
    /// Only invoices in this state.
    status: Status,
    /// A sales region such as emea, or null for all.
    region: Option<String>,
    /// The most invoices to return.
    limit: i64,
) -> Result<&'static Page, ToolError> {
    Ok(respond(NNN, &query, status as usize, region.as_deref(), limit).await)
}

// end
