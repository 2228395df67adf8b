//! The body of every tool. Results are built ahead, so a contestant pays only to serialise them.

use std::sync::OnceLock;
use std::time::Duration;

use serde::Serialize;

/// A query that makes a tool sleep for `limit` milliseconds.
pub(crate) const SLOW_QUERY: &str = "slow";

/// Neighbouring calls get different results, so that the mock notices a mix-up.
pub(crate) const VARIANTS: usize = 7;

static PAGES: OnceLock<[Page; VARIANTS]> = OnceLock::new();

// Fields are in alphabetical order, so that going through `serde_json::Value` changes no byte.
#[derive(Serialize)]
pub struct Page {
    invoices: Vec<Invoice>,
}

#[derive(Serialize)]
struct Invoice {
    amount_cents: usize,
    customer: String,
    id: String,
    note: String,
    paid: bool,
}

impl Page {
    /// A page whose JSON is about `bytes` long.
    pub fn new(bytes: usize, variant: usize) -> Self {
        const INVOICE_BYTES: usize = 127;
        let invoice = |row: usize| Invoice {
            amount_cents: 10_000 + row % 1000 * 37,
            customer: format!("Customer {variant} of Zürich"),
            id: format!("INV-{row:06}"),
            note: "Net 30, sent by \"post\"".to_owned(),
            paid: row.is_multiple_of(2),
        };
        let invoices = (0..bytes / INVOICE_BYTES).map(invoice).collect();
        Self { invoices }
    }

    /// # Panics
    /// Never: a page is plain data.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a page is plain data")
    }
}

pub(crate) fn prepare(bytes: usize) {
    PAGES.get_or_init(|| std::array::from_fn(|variant| Page::new(bytes, variant)));
}

/// Every argument counts, so that a contestant that loses one sends the wrong result.
pub(crate) fn variant(
    tool: usize,
    query: &str,
    status: usize,
    region: Option<&str>,
    limit: i64,
) -> usize {
    let limit = usize::try_from(limit).unwrap_or(0);
    (tool + query.len() + status + region.map_or(0, str::len) + limit) % VARIANTS
}

/// # Panics
/// If no job has prepared the results.
pub async fn respond(
    tool: usize,
    query: &str,
    status: usize,
    region: Option<&str>,
    limit: i64,
) -> &'static Page {
    if query == SLOW_QUERY {
        tokio::time::sleep(Duration::from_millis(limit.unsigned_abs())).await;
    }
    &PAGES.get().expect("the job prepares the results")[variant(tool, query, status, region, limit)]
}
