use toolkit_core::tool;

/// Send money back for one paid invoice.
#[tool(destructive)]
async fn refund_invoice(
    tenant_id: &str,
    invoice_id: &str,
) -> String {
    format!("Refunded {tenant_id}'s {invoice_id}.")
}

fn main() {}
