use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::{ServerHandler, tool, tool_handler, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;
use workload::respond;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Open,
    Paid,
    Void,
}

// each tool
#[derive(Deserialize, JsonSchema)]
struct ArgumentsNNN {
    /// Words to look for in the customer's name and the note.
    query: String,
    /// Only invoices in this state.
    status: Status,
    /// A sales region such as emea, or null for all.
    region: Option<String>,
    /// The most invoices to return.
    limit: i64,
}

// end
pub struct Server {
    pub router: ToolRouter<Self>,
}

impl Default for Server {
    fn default() -> Self {
        Self { router: Self::tool_router() }
    }
}

// The tools return text: rmcp's `Json` wrapper is slower, as it builds a `Value` as well.
#[tool_router]
impl Server {
// each tool
    /// Search the invoices of one ledger, newest first. Returns amounts, customers and notes.
    #[tool(annotations(read_only_hint = true))]
    async fn tool_NNN(&self, Parameters(arguments): Parameters<ArgumentsNNN>) -> String {
        let ArgumentsNNN { query, status, region, limit } = arguments;
        respond(NNN, &query, status as usize, region.as_deref(), limit).await.to_json()
    }

// end
}

#[tool_handler(router = self.router)]
impl ServerHandler for Server {}
