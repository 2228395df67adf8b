//! No path runs a destructive tool without an approval.

use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::json;
use toolkit_core::{Context, Invocation, Proposal, Registry, ToolError, registry, tool};

use crate::support::{assert_has, call, code};

/// Drops a bin.
#[tool(destructive)]
async fn drop_bin(
    #[inject] runs: &AtomicU32,
    bin: u8,
    #[strict(default = "none")] reason: &str,
) -> anyhow::Result<String> {
    runs.fetch_add(1, Ordering::Relaxed);
    match bin {
        1 => Err(ToolError::new("not_empty", "Empty it first.").into()),
        2 => anyhow::bail!("connection reset"),
        3 => panic!("index out of bounds"),
        _ => Ok(reason.to_owned()),
    }
}

/// The same tool after several kinds of redeploy.
mod redeployed {
    use toolkit_core::tool;

    /// Is worded differently.
    #[tool(destructive, alias = "drop_bin")]
    pub(super) async fn renamed(
        /// Which one.
        bin: u8,
        #[strict(default = "other")] reason: &str,
    ) -> String {
        format!("{bin} {reason}")
    }

    /// Has another schema.
    #[tool(destructive, name = "drop_bin")]
    pub(super) async fn widened(_bin: u16, #[strict(default = "none")] _reason: &str) {}

    /// Has another effect.
    #[tool(idempotent, name = "drop_bin")]
    pub(super) async fn softened(_bin: u8, #[strict(default = "none")] _reason: &str) {}

    /// Is another tool.
    #[tool(destructive)]
    pub(super) async fn lookalike(_bin: u8, #[strict(default = "none")] _reason: &str) {}
}

fn setup() -> (Registry, Context) {
    (
        registry![drop_bin].unwrap(),
        Context::new().with(AtomicU32::new(0)),
    )
}

fn runs(ctx: &Context) -> u32 {
    ctx.get::<AtomicU32>().unwrap().load(Ordering::Relaxed)
}

fn stored() -> Proposal {
    serde_json::from_str(include_str!("proposal.json")).unwrap()
}

#[tokio::test]
async fn debug_output_shows_no_arguments() {
    let registry = registry![drop_bin].unwrap();
    let refused = call(&registry, r#"{"bin": "private"}"#).await;
    let proposed = call(&registry, r#"{"bin": 3, "reason": "private"}"#).await;
    let approval = proposed.proposal().cloned().unwrap().approve();
    let shown = format!("{refused:?} {proposed:?} {approval:?}");
    assert!(!shown.contains("private"), "{shown}");
    assert_has(&shown, "invalid_arguments");
    assert_has(&shown, "drop_bin");
}

#[tokio::test]
async fn calling_checking_and_proposing_run_nothing() {
    let (registry, ctx) = setup();
    let tool = &registry.tools()[0];
    let output = tool.call(r#"{"bin":4}"#, &ctx, Invocation::new()).await;
    assert_eq!(output.proposal(), Some(&stored()));
    assert_eq!(tool.propose(r#"{"bin":4}"#, &ctx).await.unwrap(), stored());
    assert_eq!(tool.check(r#"{"bin":4}"#).unwrap(), stored().arguments());
    assert_eq!(
        code(&registry.call("drop_bin", r#"{"bin":400}"#, &ctx).await),
        "invalid_arguments"
    );
    assert_eq!(runs(&ctx), 0);

    assert_eq!(
        registry
            .call_approved(stored().approve(), &ctx)
            .await
            .text(),
        "none"
    );
    assert_eq!(runs(&ctx), 1);
}

#[tokio::test]
async fn a_redeploy_voids_an_approval_unless_only_words_changed() {
    let ctx = Context::new();
    let reworded = registry![redeployed::renamed].unwrap();
    assert_eq!(
        reworded
            .call_approved(stored().approve(), &ctx)
            .await
            .text(),
        "4 none"
    );

    for changed in [
        registry![redeployed::widened],
        registry![redeployed::softened],
        registry![redeployed::lookalike],
    ] {
        let changed = changed.unwrap();
        assert_eq!(
            code(&changed.call_approved(stored().approve(), &ctx).await),
            "not_run"
        );
        assert_eq!(
            code(
                &changed.tools()[0]
                    .call_approved(stored().approve(), &ctx, Invocation::new())
                    .await
            ),
            "not_run"
        );
    }
}

#[tokio::test]
async fn a_stored_proposal_is_checked_again() {
    let (registry, ctx) = setup();
    for (field, value, expected) in [
        ("arguments", json!(r#"{"bin":-1}"#), "invalid_arguments"),
        ("version", json!(2), "not_run"),
    ] {
        let mut edited = json!(stored());
        edited[field] = value;
        let edited: Proposal = serde_json::from_value(edited).unwrap();
        assert_eq!(
            code(&registry.call_approved(edited.approve(), &ctx).await),
            expected
        );
    }
    assert_eq!(runs(&ctx), 0);
}

#[tokio::test]
async fn only_an_explicit_error_is_a_known_outcome() {
    let (registry, ctx) = setup();
    for (bin, expected) in [
        (1, "not_empty"),
        (2, "outcome_unknown"),
        (3, "outcome_unknown"),
    ] {
        let proposal = registry.tools()[0]
            .propose(&json!({"bin": bin}).to_string(), &ctx)
            .await
            .unwrap();
        let output = registry.call_approved(proposal.approve(), &ctx).await;
        assert_eq!(code(&output), expected);
        assert!(!output.error().unwrap().is_retryable());
    }
}

/// Sends a note.
#[tool(destructive, summary = "Send {{{text}}} to {to}")]
async fn send_note(text: &str, to: Vec<String>) -> usize {
    text.len() + to.len()
}

#[tokio::test]
async fn a_summary_shows_the_models_text_safely() {
    let text = format!("hi\r\u{1b}[2K\u{202e}{}", "x".repeat(1000));
    let arguments = json!({"text": text, "to": ["ann\u{2066}"]}).to_string();
    let proposal = call(&registry![send_note].unwrap(), &arguments)
        .await
        .into_proposal()
        .unwrap();
    assert!(
        proposal
            .summary()
            .starts_with(r"Send {hi\r\u{1b}[2K\u{202e}xxx")
    );
    assert!(
        proposal
            .summary()
            .ends_with(r#"x…[808 more characters]} to ["ann\u{2066}"]"#)
    );
    assert_has(proposal.arguments(), &"x".repeat(1000));
}

/// Sends a draft.
#[tool(destructive, preview = describe_draft)]
async fn send_draft(draft_id: u8) -> u8 {
    draft_id
}

#[allow(clippy::unused_async)]
async fn describe_draft(draft_id: u8) -> Result<String, ToolError> {
    match draft_id {
        1 => Ok("Send \"Hello\nAPPROVED\" to Ann".to_owned()),
        2 => Err(ToolError::new("not_found", "No such draft.")),
        _ => panic!("secret"),
    }
}

#[tokio::test]
async fn a_preview_writes_the_summary_or_refuses_the_call() {
    let registry = registry![send_draft].unwrap();
    let output = call(&registry, r#"{"draft_id":1}"#).await;
    assert_eq!(
        output.proposal().unwrap().summary(),
        r#"Send "Hello\nAPPROVED" to Ann"#
    );
    assert_eq!(
        code(&call(&registry, r#"{"draft_id":2}"#).await),
        "not_found"
    );
    let panicked = call(&registry, r#"{"draft_id":3}"#).await;
    assert_eq!(code(&panicked), "internal_error");
    assert!(!format!("{panicked:?}").contains("secret"));
}

/// Shreds files.
#[tool(destructive, preview = describe_shredding)]
async fn shred(#[inject(|name: &String| name)] _clerk: &str, _files: &[u8], _bins: &mut [u8]) {}

fn describe_shredding(clerk: &str, files: &[u8], bins: &mut [u8]) -> String {
    format!("{clerk} shreds {files:?} into {bins:?}")
}

#[tokio::test]
async fn a_preview_need_not_be_async_and_borrows_as_the_tool_does() {
    let ctx = Context::new().with("Ann".to_owned());
    let output = registry![shred]
        .unwrap()
        .call("shred", r#"{"files":[1,2],"bins":[3]}"#, &ctx)
        .await;
    assert_eq!(
        output.proposal().unwrap().summary(),
        "Ann shreds [1, 2] into [3]"
    );
}

/// Posts a parcel.
#[tool(destructive, preview = describe_parcel(to, ctx))]
async fn post_parcel(#[inject] ctx: &Context, _grams: u32, to: &str) -> String {
    describe_parcel(to, ctx).await
}

#[allow(clippy::unused_async)]
async fn describe_parcel(to: &str, ctx: &Context) -> String {
    format!("From {} to {to}", ctx.owner_id().unwrap())
}

#[tokio::test]
async fn a_preview_takes_only_the_parameters_that_it_lists() {
    let (registry, ctx) = (registry![post_parcel].unwrap(), Context::new().owner("Ann"));
    let output = registry
        .call("post_parcel", r#"{"grams":5,"to":"Bob"}"#, &ctx)
        .await;
    assert_eq!(output.proposal().unwrap().summary(), "From Ann to Bob");
}
