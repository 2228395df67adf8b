use toolkit_core::tool;

/// Has no effect.
#[tool]
async fn no_effect() {}

/// Misspells its effect.
#[tool(readonly)]
async fn misspelt_effect() {}

/// Has two effects.
#[tool(read_only, destructive)]
async fn two_effects() {}

/// Has several wrong options.
#[tool(read_only, grup = "billing", retries = 3, timeout = 30, max_output = 0, name = "a", name = "b")]
async fn wrong_options() {}

/// Has names that the API refuses.
#[tool(read_only, name = "billing.list", alias = "", group = "my tools")]
async fn bad_names() {}

/// Has a name that is too long.
#[tool(read_only)]
async fn list_all_the_invoices_of_one_customer_that_are_overdue_by_thirty_days() {}

/// Repeats its own name.
#[tool(read_only, alias = "repeats")]
async fn repeats() {}

/// Has wrong placeholders.
#[tool(destructive, summary = "Refund {amount} from {account} }")]
async fn refund(#[inject] account: &String, amount_cents: u64) {
    let _ = (account, amount_cents);
}

/// Has two summaries.
#[tool(destructive, summary = "Send it", preview = describe)]
async fn send() {}

async fn describe() -> String {
    String::new()
}

#[tool(read_only)]
async fn undescribed() {}

/// ```
/// only_an_example();
/// ```
#[tool(read_only)]
async fn only_an_example() {}

/// # Errors
///
/// This is for programmers.
#[tool(read_only)]
async fn only_errors() {}

/// Lists what it does not have.
#[tool(destructive, preview = describe(draft, note, note))]
async fn misnames(draft_id: u8, note: &str) -> String {
    format!("{draft_id} {note}")
}

/// Lists an expression.
#[tool(destructive, preview = describe(&note))]
async fn computes(_note: String) {}

/// Has a limit that another build would not have.
#[tool(read_only)]
async fn varies(#[cfg_attr(any(), strict(max = 3))] _size: u8) {}

fn main() {
    // The functions survive their errors.
    let _ = (no_effect(), wrong_options(), undescribed());
}
