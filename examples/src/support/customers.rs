//! Finding customers.

use anyhow::{Result, ensure};
use serde::Serialize;
use sqlx::{FromRow, SqlitePool};
use toolkit_core::{Page, ToolError, tool};

use super::{Session, page};

const PAGE_SIZE: u8 = 10;

/// A customer, with only what the model's next step needs.
#[derive(Debug, Serialize, FromRow)]
#[allow(missing_docs)]
pub struct Customer {
    pub customer_id: String,
    pub name: String,
    pub email: String,
}

/// Find a customer's account by name or email address. Use it first whenever a request names a
/// person or an email address, to get their CUS- id. Returns 10 at a time, each with its id, name
/// and email address.
#[tool(read_only, group = "support")]
pub async fn search_customers(
    #[inject] db: &SqlitePool,
    #[inject(|s: &Session| &s.tenant)] tenant: &str,
    /// Part of a name or email address, in any case.
    query: &str,
    /// The previous page's `next_cursor`, or null for the first page.
    cursor: Option<&str>,
) -> Result<Page<Customer>> {
    let query = query.trim();
    ensure!(
        !query.is_empty(),
        ToolError::new("empty_query", "Give part of a name or email address.")
    );
    let rows = sqlx::query_as(
        "SELECT id AS customer_id, name, email FROM customers
         WHERE tenant = ?1 AND instr(lower(name || ' ' || email), lower(?2)) AND (?3 IS NULL OR id > ?3)
         ORDER BY id LIMIT ?4 + 1",
    )
    .bind(tenant)
    .bind(query)
    .bind(cursor)
    .bind(PAGE_SIZE)
    .fetch_all(db)
    .await?;
    Ok(page(rows, PAGE_SIZE, |customer: &Customer| {
        &customer.customer_id
    }))
}
