//! A support desk that several companies share.
//!
//! The tools are the service's own functions. Each takes the database and the signed-in tenant by
//! injection, so the model can neither see nor choose whose data it works on.

pub mod customers;
pub mod invoices;
pub mod script;
pub mod tickets;

use anyhow::Result;
use sqlx::SqlitePool;
use sqlx::sqlite::SqlitePoolOptions;
use toolkit_core::{Context, Page, Registry};
use toolkit_runtime::{Agent, AgentBuilder, Client};

const INSTRUCTIONS: &str = "You help the staff of a support desk. Look facts up, and never guess an id or an amount. \
                            Answer briefly.";

/// The model whose replies are in `evals/support.recording.jsonl`: `SmolLM2-1.7B-Instruct`.
pub const RECORDED_MODEL: &str = "smollm2";

/// The SQL that creates the desk's tables and fills them.
pub const SAMPLE_DATABASE: &str = concat!(include_str!("schema.sql"), include_str!("seed.sql"));

/// Who is signed in. A web service would take this from its authentication layer.
#[derive(Clone, Debug)]
pub struct Session {
    /// The company whose data the tools may touch.
    pub tenant: String,
    /// The member of staff.
    pub user: String,
}

/// A new in-memory database with the sample data of two tenants, `acme` and `globex`.
pub async fn open_database() -> sqlx::Result<SqlitePool> {
    // The database lasts as long as its connection does.
    let options = SqlitePoolOptions::new()
        .max_connections(1)
        .idle_timeout(None)
        .max_lifetime(None);
    let db = options.connect("sqlite::memory:").await?;
    sqlx::raw_sql(SAMPLE_DATABASE).execute(&db).await?;
    Ok(db)
}

/// The desk's agent. One serves every tenant.
pub fn agent(client: Client, model: &str) -> Result<Agent> {
    Ok(agent_builder(client, model)?.build()?)
}

/// The desk's agent, open to further settings.
pub fn agent_builder(client: Client, model: &str) -> Result<AgentBuilder> {
    Ok(Agent::builder(client, model, Registry::group("support")?).instructions(INSTRUCTIONS))
}

/// What the tools are lent for one person's requests.
pub fn context(db: SqlitePool, session: Session) -> Context {
    let owner = format!("{}/{}", session.tenant, session.user);
    Context::new().with(db).with(session).owner(owner)
}

/// The page of `rows` that were fetched with one to spare, which shows whether more follow.
fn page<T>(mut rows: Vec<T>, limit: u8, cursor_of: impl Fn(&T) -> &str) -> Page<T> {
    let has_more = rows.len() > limit.into();
    rows.truncate(limit.into());
    let next_cursor = rows
        .last()
        .filter(|_| has_more)
        .map(|last| cursor_of(last).to_owned());
    Page {
        next_cursor,
        ..Page::new(rows)
    }
}
