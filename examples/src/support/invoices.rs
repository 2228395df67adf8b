//! Reading and refunding invoices.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use sqlx::{FromRow, SqliteExecutor, SqlitePool};
use toolkit_core::{IdempotencyKey, Page, StrictSchema, ToolError, tool};

use super::{Session, page};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, StrictSchema, sqlx::Type)]
#[serde(rename_all = "snake_case")]
#[sqlx(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum InvoiceState {
    Open,
    Paid,
    Void,
}

/// An invoice, and how much of it has been refunded.
#[derive(Debug, Serialize, FromRow)]
#[allow(missing_docs)]
pub struct Invoice {
    #[sqlx(rename = "id")]
    pub invoice_id: String,
    pub customer_id: String,
    pub issued_on: String,
    pub description: String,
    pub state: InvoiceState,
    pub amount_cents: u32,
    pub refunded_cents: u32,
}

/// Money that has been sent back.
#[derive(Debug, PartialEq, Eq, Serialize, FromRow)]
#[allow(missing_docs)]
pub struct Refund {
    pub refund_id: String,
    pub invoice_id: String,
    pub amount_cents: u32,
}

/// Look up one invoice by its INV- id. Use it only when the request contains that id. Returns its
/// state, amount and what has been refunded. With a CUS- id use `list_invoices`, and with a name or
/// email address use `search_customers`.
#[tool(read_only, group = "support")]
pub async fn get_invoice(
    #[inject] db: &SqlitePool,
    #[inject(|s: &Session| &s.tenant)] tenant: &str,
    #[strict(pattern = "^INV-[0-9]+$")] invoice_id: &str,
) -> Result<Invoice> {
    find(db, tenant, invoice_id).await
}

/// List the invoices (bills, charges) of the customer with a CUS- id, newest first. Use it for any
/// question about that customer's billing; for one known INV- id, use `get_invoice`. Returns each
/// one's id, date, state, amount and what has been refunded.
#[tool(read_only, group = "support")]
pub async fn list_invoices(
    #[inject] db: &SqlitePool,
    #[inject(|s: &Session| &s.tenant)] tenant: &str,
    #[strict(pattern = "^CUS-[0-9]+$")] customer_id: &str,
    /// Unpaid is `open`. Null for every state.
    state: Option<InvoiceState>,
    #[strict(min = 1, max = 50, default = 10)] limit: u8,
    /// The previous page's `next_cursor`, or null for the first page.
    cursor: Option<&str>,
) -> Result<Page<Invoice>> {
    // An empty list would tell the model that the customer exists and has no invoices.
    customer_name(db, tenant, customer_id).await?;
    let after = match cursor {
        Some(invoice_id) => Some(find(db, tenant, invoice_id).await?.issued_on),
        None => None,
    };
    let rows = sqlx::query_as(
        "SELECT * FROM invoice_balances
         WHERE tenant = ?1 AND customer_id = ?2 AND (?3 IS NULL OR state = ?3)
           AND (?4 IS NULL OR (issued_on, id) < (?4, ?5))
         ORDER BY issued_on DESC, id DESC LIMIT ?6 + 1",
    )
    .bind(tenant)
    .bind(customer_id)
    .bind(state)
    .bind(after)
    .bind(cursor)
    .bind(limit)
    .fetch_all(db)
    .await?;
    Ok(page(rows, limit, |invoice: &Invoice| &invoice.invoice_id))
}

/// Send money back for one paid invoice, in full or in part. Use it only when the user asks for a
/// new refund of an INV- id. It cannot be undone, and a person approves it first. Returns the
/// refund's id.
#[tool(destructive, group = "support", preview = preview_refund(db, session, invoice_id, amount_cents))]
pub async fn refund_invoice(
    #[inject] db: &SqlitePool,
    #[inject] session: &Session,
    #[inject] key: &IdempotencyKey,
    #[strict(pattern = "^INV-[0-9]+$")] invoice_id: &str,
    /// In US cents: $12 is 1200.
    #[strict(min = 1)]
    amount_cents: u32,
) -> Result<Refund> {
    // The balance is checked again under the write lock: days may have passed since the preview.
    let mut transaction = db.begin_with("BEGIN IMMEDIATE").await?;
    let invoice = find(&mut *transaction, &session.tenant, invoice_id).await?;
    let earlier = sqlx::query_as(
        "SELECT 'REF-' || id AS refund_id, invoice_id, amount_cents FROM refunds
         WHERE invoice_id = ? AND idempotency_key = ?",
    );
    if let Some(refund) = earlier
        .bind(invoice_id)
        .bind(key.as_str())
        .fetch_optional(&mut *transaction)
        .await?
    {
        return Ok(refund);
    }
    check_refundable(&invoice, amount_cents)?;
    let refund = sqlx::query_as(
        "INSERT INTO refunds (invoice_id, amount_cents, issued_by, idempotency_key) VALUES (?, ?, ?, ?)
         RETURNING 'REF-' || id AS refund_id, invoice_id, amount_cents",
    )
    .bind(invoice_id)
    .bind(amount_cents)
    .bind(&session.user)
    .bind(key.as_str())
    .fetch_one(&mut *transaction)
    .await?;
    transaction.commit().await?;
    Ok(refund)
}

/// What the person reads before approving. Its error refuses the call without asking them.
async fn preview_refund(
    db: &SqlitePool,
    session: &Session,
    invoice_id: &str,
    amount_cents: u32,
) -> Result<String> {
    let invoice = find(db, &session.tenant, invoice_id).await?;
    check_refundable(&invoice, amount_cents)?;
    let customer = customer_name(db, &session.tenant, &invoice.customer_id).await?;
    let [refund, total] = [amount_cents, invoice.amount_cents]
        .map(|cents| format!("${}.{:02}", cents / 100, cents % 100));
    Ok(format!(
        "Refund {refund} of {total} to {customer} for {invoice_id} ({})",
        invoice.description
    ))
}

fn check_refundable(invoice: &Invoice, amount_cents: u32) -> Result<()> {
    let left = invoice.amount_cents - invoice.refunded_cents;
    ensure!(
        invoice.state == InvoiceState::Paid,
        ToolError::new(
            "not_paid",
            "Only a paid invoice can be refunded. Find one with list_invoices."
        )
    );
    ensure!(
        left > 0,
        ToolError::new(
            "already_refunded",
            "This invoice has been refunded in full. Tell the user."
        )
    );
    ensure!(
        (1..=left).contains(&amount_cents),
        ToolError::new(
            "invalid_amount",
            format!("Give an amount from 1 to {left} cents, which is what is left.")
        )
    );
    Ok(())
}

/// Another tenant's invoice gets the same answer as one that does not exist.
async fn find(db: impl SqliteExecutor<'_>, tenant: &str, invoice_id: &str) -> Result<Invoice> {
    let query = sqlx::query_as("SELECT * FROM invoice_balances WHERE tenant = ? AND id = ?");
    let invoice = query
        .bind(tenant)
        .bind(invoice_id)
        .fetch_optional(db)
        .await?;
    Ok(invoice.ok_or_else(|| {
        ToolError::new(
            "not_found",
            "No such invoice. Find the id with list_invoices.",
        )
    })?)
}

async fn customer_name(db: &SqlitePool, tenant: &str, customer_id: &str) -> Result<String> {
    let query = sqlx::query_scalar("SELECT name FROM customers WHERE tenant = ? AND id = ?");
    let name = query
        .bind(tenant)
        .bind(customer_id)
        .fetch_optional(db)
        .await?;
    Ok(name.ok_or_else(|| {
        ToolError::new(
            "not_found",
            "No such customer. Find the id with search_customers.",
        )
    })?)
}
