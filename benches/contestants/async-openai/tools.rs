use std::pin::Pin;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};
use serde::Deserialize;
use workload::{Page, Result, bail, respond};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Open,
    Paid,
    Void,
}

// each tool
/// Search the invoices of one ledger, newest first. Returns amounts, customers and notes.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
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

async fn tool_NNN(ArgumentsNNN { query, status, region, limit }: ArgumentsNNN) -> &'static Page {
    respond(NNN, &query, status as usize, region.as_deref(), limit).await
}

// end
pub fn schemas() -> Vec<(&'static str, Schema)> {
    // The serialising contract lists every field as required, as strict mode demands.
    let mut settings = SchemaSettings::default().for_serialize();
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    let mut generator = settings.into_generator();
    vec![
// each tool
        ("tool_NNN", generator.root_schema_for::<ArgumentsNNN>()),
// end
    ]
}

pub type Call<'a> = Pin<Box<dyn Future<Output = Result<String>> + Send + 'a>>;

// Boxed, because a library emits no code for a future that nothing polls.
pub fn call<'a>(name: &'a str, arguments: &'a str) -> Call<'a> {
    Box::pin(async move {
        let page = match name {
// each tool
            "tool_NNN" => tool_NNN(serde_json::from_str(arguments)?).await,
// end
            _ => bail!("unknown tool {name}"),
        };
        Ok(serde_json::to_string(page)?)
    })
}
