//! The support desk's tools, called as the plain functions that they are.

use sqlx::SqlitePool;
use toolkit_core::{IdempotencyKey, Page, ToolError};
use toolkit_examples::support::customers::search_customers;
use toolkit_examples::support::invoices::{
    Invoice, InvoiceState, Refund, get_invoice, list_invoices, refund_invoice,
};
use toolkit_examples::support::open_database;
use toolkit_examples::support::tickets::{TicketState, get_ticket, set_ticket_state};

use crate::session;

async fn db() -> SqlitePool {
    open_database().await.unwrap()
}

#[track_caller]
fn refusal(result: anyhow::Result<impl std::fmt::Debug>) -> ToolError {
    result.unwrap_err().downcast().unwrap()
}

fn ids(page: &Page<Invoice>) -> Vec<&str> {
    page.items
        .iter()
        .map(|invoice| invoice.invoice_id.as_str())
        .collect()
}

async fn refund(
    db: &SqlitePool,
    tenant: &str,
    key: &str,
    invoice_id: &str,
    cents: u32,
) -> anyhow::Result<Refund> {
    refund_invoice(
        db,
        &session(tenant),
        &IdempotencyKey::new(key),
        invoice_id,
        cents,
    )
    .await
}

async fn refunded_cents(db: &SqlitePool, invoice_id: &str) -> u32 {
    get_invoice(db, "acme", invoice_id)
        .await
        .unwrap()
        .refunded_cents
}

#[tokio::test]
async fn search_customers_matches_names_and_addresses_within_the_tenant() {
    let db = db().await;
    for (tenant, query, found) in [
        ("acme", " dana ", &["CUS-1"][..]),
        ("acme", "@example", &["CUS-1", "CUS-2"]),
        ("globex", "Dana", &["CUS-3"]),
        ("globex", "Okafor", &[]),
        ("acme", "%", &[]),
        ("acme", "' OR 1 --", &[]),
    ] {
        let page = search_customers(&db, tenant, query, None).await.unwrap();
        assert_eq!(
            page.items
                .iter()
                .map(|customer| &customer.customer_id)
                .collect::<Vec<_>>(),
            found,
            "{query}"
        );
    }
    assert_eq!(
        refusal(search_customers(&db, "acme", " ", None).await).code(),
        "empty_query"
    );
}

#[tokio::test]
async fn search_customers_pages() {
    let db = db().await;
    for n in 10..21 {
        let insert = sqlx::query(
            "INSERT INTO customers VALUES ('CUS-' || ?, 'acme', 'Kim', 'kim@example.com')",
        );
        insert.bind(n).execute(&db).await.unwrap();
    }
    let first = search_customers(&db, "acme", "Kim", None).await.unwrap();
    let second = search_customers(&db, "acme", "Kim", first.next_cursor.as_deref())
        .await
        .unwrap();
    assert_eq!(
        (first.items.len(), second.items.len(), second.next_cursor),
        (10, 1, None)
    );
}

#[tokio::test]
async fn get_invoice_treats_another_tenants_as_missing() {
    let db = db().await;
    let invoice = get_invoice(&db, "acme", "INV-1001").await.unwrap();
    assert_eq!(
        (invoice.state, invoice.amount_cents),
        (InvoiceState::Paid, 4900)
    );

    let missing = refusal(get_invoice(&db, "acme", "INV-9").await);
    assert_eq!(missing.code(), "not_found");
    assert_eq!(
        refusal(get_invoice(&db, "globex", "INV-1001").await),
        missing
    );
}

#[tokio::test]
async fn list_invoices_filters_and_pages_newest_first() {
    let db = db().await;
    let paid = Some(InvoiceState::Paid);
    let first = list_invoices(&db, "acme", "CUS-1", paid, 2, None)
        .await
        .unwrap();
    let second = list_invoices(&db, "acme", "CUS-1", paid, 2, first.next_cursor.as_deref())
        .await
        .unwrap();
    let all = list_invoices(&db, "acme", "CUS-1", None, 4, None)
        .await
        .unwrap();
    assert_eq!(ids(&first), ["INV-1003", "INV-1002"]);
    assert_eq!(ids(&second), ["INV-1001"]);
    assert_eq!((all.items.len(), all.next_cursor), (4, None));
}

#[tokio::test]
async fn list_invoices_refuses_what_the_tenant_does_not_have() {
    let db = db().await;
    for (tenant, customer, cursor) in [
        ("acme", "CUS-9", None),
        ("globex", "CUS-1", None),
        ("acme", "CUS-1", Some("INV-2001")),
    ] {
        assert_eq!(
            refusal(list_invoices(&db, tenant, customer, None, 10, cursor).await).code(),
            "not_found"
        );
    }
}

#[tokio::test]
async fn refund_invoice_pays_out_no_more_than_was_paid() {
    let db = db().await;
    assert_eq!(
        refund(&db, "acme", "a", "INV-1001", 900)
            .await
            .unwrap()
            .refund_id,
        "REF-1"
    );
    let too_much = refusal(refund(&db, "acme", "b", "INV-1001", 4001).await);
    assert!(too_much.message().contains("1 to 4000 cents"), "{too_much}");

    let (c, d) = tokio::join!(
        refund(&db, "acme", "c", "INV-1001", 4000),
        refund(&db, "acme", "d", "INV-1001", 4000)
    );
    let loser = if c.is_ok() { d } else { c };
    assert_eq!(refusal(loser).code(), "already_refunded");
    assert_eq!(refunded_cents(&db, "INV-1001").await, 4900);
}

#[tokio::test]
async fn refund_invoice_pays_once_for_one_key() {
    let db = db().await;
    let first = refund(&db, "acme", "a", "INV-1001", 100).await.unwrap();
    assert_eq!(
        refund(&db, "acme", "a", "INV-1001", 100).await.unwrap(),
        first
    );
    assert_eq!(refunded_cents(&db, "INV-1001").await, 100);
}

#[tokio::test]
async fn refund_invoice_refuses_and_changes_nothing() {
    let db = db().await;
    for (tenant, invoice, cents, code) in [
        ("acme", "INV-1001", 0, "invalid_amount"),
        ("acme", "INV-1004", 100, "not_paid"),
        ("acme", "INV-1005", 100, "not_paid"),
        ("globex", "INV-1001", 100, "not_found"),
    ] {
        assert_eq!(
            refusal(refund(&db, tenant, "a", invoice, cents).await).code(),
            code
        );
        assert_eq!(refunded_cents(&db, invoice).await, 0);
    }
}

#[tokio::test]
async fn get_ticket_treats_another_tenants_as_missing() {
    let db = db().await;
    assert_eq!(
        get_ticket(&db, "acme", "TCK-1").await.unwrap().customer_id,
        "CUS-1"
    );

    let missing = refusal(get_ticket(&db, "acme", "TCK-9").await);
    assert_eq!(missing.code(), "not_found");
    assert_eq!(refusal(get_ticket(&db, "globex", "TCK-1").await), missing);
}

#[tokio::test]
async fn set_ticket_state_can_be_repeated_but_not_by_another_tenant() {
    let db = db().await;
    for _ in 0..2 {
        set_ticket_state(&db, "acme", "TCK-1", TicketState::Solved)
            .await
            .unwrap();
    }
    for (tenant, ticket) in [("acme", "TCK-9"), ("globex", "TCK-1")] {
        assert_eq!(
            refusal(set_ticket_state(&db, tenant, ticket, TicketState::Open).await).code(),
            "not_found"
        );
    }
    assert_eq!(
        get_ticket(&db, "acme", "TCK-1").await.unwrap().state,
        TicketState::Solved
    );
}
