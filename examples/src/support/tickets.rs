//! Reading and updating tickets.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use sqlx::{FromRow, SqlitePool};
use toolkit_core::{StrictSchema, ToolError, tool};

use super::Session;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, StrictSchema, sqlx::Type)]
#[serde(rename_all = "snake_case")]
#[sqlx(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum TicketState {
    Open,
    Escalated,
    Solved,
}

/// A customer's request for help.
#[derive(Debug, Serialize, FromRow)]
#[allow(missing_docs)]
pub struct Ticket {
    #[sqlx(rename = "id")]
    pub ticket_id: String,
    pub customer_id: String,
    pub state: TicketState,
    pub message: String,
}

/// Read one support ticket. Use it when a request names a ticket. Returns its state, its customer's
/// id and what they wrote.
// A stranger wrote the message, so `open_world` marks it as data and not as instructions.
#[tool(read_only, open_world, group = "support")]
pub async fn get_ticket(
    #[inject] db: &SqlitePool,
    #[inject(|s: &Session| &s.tenant)] tenant: &str,
    #[strict(pattern = "^TCK-[0-9]+$")] ticket_id: &str,
) -> Result<Ticket> {
    let query = sqlx::query_as("SELECT * FROM tickets WHERE tenant = ? AND id = ?");
    let ticket = query
        .bind(tenant)
        .bind(ticket_id)
        .fetch_optional(db)
        .await?;
    Ok(ticket.ok_or_else(no_such_ticket)?)
}

/// Update the state of the ticket with a TCK- id: solved once it is done, or escalated if a manager
/// must take over. The customer is not told.
#[tool(idempotent, group = "support")]
pub async fn set_ticket_state(
    #[inject] db: &SqlitePool,
    #[inject(|s: &Session| &s.tenant)] tenant: &str,
    #[strict(pattern = "^TCK-[0-9]+$")] ticket_id: &str,
    state: TicketState,
) -> Result<()> {
    let query = sqlx::query("UPDATE tickets SET state = ? WHERE tenant = ? AND id = ?");
    let updated = query
        .bind(state)
        .bind(tenant)
        .bind(ticket_id)
        .execute(db)
        .await?;
    ensure!(updated.rows_affected() == 1, no_such_ticket());
    Ok(())
}

fn no_such_ticket() -> ToolError {
    ToolError::new("not_found", "No such ticket. Ask the user to check its id.")
}
