//! A small service, from declaration to approval.

use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use serde_json::json;
use toolkit_core::{Context, Registry, StrictSchema, ToolError, tool};

use crate::support::{call, code, json, schema};

#[derive(Default)]
struct Db {
    refunds: Mutex<Vec<(String, u64)>>,
}

struct Session {
    tenant: String,
}

#[derive(Debug, Deserialize, StrictSchema)]
#[serde(rename_all = "snake_case")]
enum State {
    Open,
    Paid,
    Void,
}

#[derive(Serialize)]
struct Invoice {
    note: String,
}

/// List a customer's invoices, newest first. For one known invoice, use `get_invoice`.
#[tool(read_only, group = "billing")]
async fn list_invoices(
    #[inject] _db: &Db,
    #[inject(|s: &Session| &s.tenant)] tenant_id: &str,
    /// Looks like CUS-123.
    #[strict(pattern = "^CUS-[0-9]+$")]
    customer_id: &str,
    state: Option<State>,
    #[strict(min = 1, max = 50, default = 10)] limit: u32,
) -> Result<Vec<Invoice>, ToolError> {
    if customer_id == "CUS-0" {
        return Err(ToolError::new("not_found", "No such customer."));
    }
    Ok(vec![Invoice {
        note: format!("{tenant_id} {customer_id} {state:?} {limit}"),
    }])
}

/// Send money back for one paid invoice.
#[tool(
    destructive,
    group = "billing",
    summary = "Refund {amount_cents} cents of {invoice_id}"
)]
async fn refund_invoice(
    #[inject] db: &Db,
    invoice_id: String,
    amount_cents: u64,
) -> anyhow::Result<u64> {
    db.refunds.lock().unwrap().push((invoice_id, amount_cents));
    Ok(amount_cents)
}

fn context() -> Context {
    Context::new()
        .with(Db::default())
        .with(Session {
            tenant: "acme".into(),
        })
        .owner("acme/user-17")
}

#[test]
fn definitions_are_strict_and_in_declared_order() {
    let tools = serde_json::to_string(&Registry::group("billing").unwrap().definitions()).unwrap();
    let expected = concat!(
        r#"[{"type":"function","name":"list_invoices","description":"List a customer's invoices, newest first. For one known invoice, use `get_invoice`.","#,
        r#""parameters":{"type":"object","properties":{"#,
        r#""customer_id":{"type":"string","description":"Looks like CUS-123.","pattern":"^CUS-[0-9]+$"},"#,
        r#""state":{"anyOf":[{"type":"string","enum":["open","paid","void"]},{"type":"null"}]},"#,
        r#""limit":{"type":["integer","null"],"description":"Default: 10.","minimum":1,"maximum":50}},"#,
        r#""required":["customer_id","state","limit"],"additionalProperties":false},"strict":true},"#,
        r#"{"type":"function","name":"refund_invoice","description":"Send money back for one paid invoice.","#,
        r#""parameters":{"type":"object","properties":{"invoice_id":{"type":"string"},"amount_cents":{"type":"integer","minimum":0}},"#,
        r#""required":["invoice_id","amount_cents"],"additionalProperties":false},"strict":true}]"#,
    );
    assert_eq!(tools, expected);
}

#[tokio::test]
async fn a_read_gets_its_arguments_defaults_and_identity() {
    let registry = Registry::group("billing").unwrap();
    let output = registry
        .call(
            "list_invoices",
            r#"{"customer_id":"CUS-1","state":"paid"}"#,
            &context(),
        )
        .await;
    assert_eq!(json(&output), json!([{"note": "acme CUS-1 Some(Paid) 10"}]));

    let output = registry
        .call("list_invoices", r#"{"customer_id":"CUS-0"}"#, &context())
        .await;
    assert_eq!(
        output.to_string(),
        r#"{"error":"not_found","message":"No such customer.","retryable":false}"#
    );
}

#[tokio::test]
async fn a_wrong_call_gets_all_its_problems_at_once() {
    let registry = Registry::group("billing").unwrap();
    let output = call(
        &registry,
        r#"{"customer":"CUS-1","state":"Paid","limit":51}"#,
    )
    .await;
    assert_eq!(code(&output), "invalid_arguments");
    assert_eq!(
        output.error().unwrap().message(),
        "`customer_id`: missing; expected a string matching ^CUS-[0-9]+$. \
         `state`: expected one of \"open\", \"paid\", \"void\", or null, got \"Paid\". Did you mean \"paid\"? \
         `limit`: expected an integer >= 1 and <= 50, or null, got 51. \
         `customer`: unknown key. Did you mean `customer_id`? \
         Nothing ran. Correct the arguments and call again."
    );
    assert!(schema(&registry)["properties"].get("tenant_id").is_none());
}

#[tokio::test]
async fn a_refund_runs_only_once_approved() {
    let (registry, ctx) = (Registry::group("billing").unwrap(), context());
    let refunds = || ctx.get::<Db>().unwrap().refunds.lock().unwrap().clone();

    let output = registry
        .call(
            "refund_invoice",
            r#"{"amount_cents":250,"invoice_id":"INV-1"}"#,
            &ctx,
        )
        .await;
    assert_eq!(
        json(&output),
        json!({"status": "needs_confirmation", "summary": "Refund 250 cents of INV-1"})
    );
    assert_eq!(refunds(), []);

    let output = registry
        .call_approved(output.into_proposal().unwrap().approve(), &ctx)
        .await;
    assert_eq!(output.text(), "250");
    assert_eq!(refunds(), [("INV-1".to_owned(), 250)]);
}

#[tokio::test]
async fn the_function_is_still_a_function() {
    let invoices = list_invoices(&Db::default(), "acme", "CUS-2", None, 3)
        .await
        .unwrap();
    assert_eq!(invoices[0].note, "acme CUS-2 None 3");
}
