//! What tools take from the application.

use std::sync::{Arc, Mutex};

use toolkit_core::{
    CallId, Cancellation, Context, IdempotencyKey, Invocation, Progress, Provider, ToolError,
    registry, tool,
};

use crate::support::{assert_has, call, code};

trait Clock: Send + Sync {
    fn hour(&self) -> u8;
}

struct Noon;

impl Clock for Noon {
    fn hour(&self) -> u8 {
        12
    }
}

#[derive(Clone)]
struct Region(&'static str);

struct Session {
    user: u32,
}

/// Reports what it was given.
#[tool(read_only)]
async fn report(
    #[inject] clock: &dyn Clock,
    #[inject] shared: Arc<dyn Clock>,
    #[inject] Region(region): Region,
    #[inject(|session: &Session| session.user)] user_id: u32,
    #[inject(|session: &Session| &format!("u{}", session.user))] login: &str,
) -> String {
    format!(
        "{} {} {region} {user_id} {login}",
        clock.hour(),
        shared.hour()
    )
}

fn context() -> Context {
    Context::new()
        .with::<Arc<dyn Clock>>(Arc::new(Noon))
        .with(Region("eu"))
}

#[tokio::test]
async fn by_reference_clone_trait_object_and_projection() {
    let registry = registry![report].unwrap();
    let ctx = context().with(Session { user: 7 });
    assert_eq!(
        registry.call("report", "{}", &ctx).await.text(),
        "12 12 eu 7 u7"
    );
    let injection = registry.tools()[0].injections()[3];
    assert_eq!(
        (injection.parameter(), injection.type_name()),
        ("user_id", "declaring::injection::Session")
    );
}

#[tokio::test]
async fn a_missing_or_repeated_type_names_tool_and_type() {
    let registry = registry![report].unwrap();
    let twice = context()
        .with(Session { user: 7 })
        .with(Arc::new(Session { user: 8 }));
    for (ctx, told) in [(context(), "has none"), (twice, "has 2")] {
        let error = registry.tools()[0]
            .check_context(&ctx)
            .unwrap_err()
            .to_string();
        assert_has(
            &error,
            "tool `report` needs a `declaring::injection::Session`",
        );
        assert_has(&error, told);
        let output = registry.call("report", "{}", &ctx).await;
        assert_eq!(code(&output), "internal_error");
        assert!(!output.text().contains("Session") && ctx.get::<Session>().is_none());
    }
}

#[test]
fn a_context_shows_no_values_and_its_clones_are_independent() {
    let base = Context::new().with("hunter2".to_owned()).owner("acme/ann");
    let extended = base.clone().with(1_u8);
    assert_eq!((base.get::<u8>(), extended.get::<u8>()), (None, Some(&1)));
    let shown = format!("{base:?}");
    assert!(!shown.contains("hunter2") && !shown.contains("ann"));
}

/// Exports until it is told to stop.
#[tool(idempotent)]
async fn export(
    #[inject] id: &CallId,
    #[inject] key: IdempotencyKey,
    #[inject] progress: Progress,
    #[inject] stop: &Cancellation,
) -> String {
    progress.report("started");
    stop.cancelled().await;
    format!("{id} {key}")
}

#[tokio::test]
async fn an_invocation_reaches_the_tool() {
    let tool = registry![export].unwrap().tools()[0].clone();
    assert!(tool.check_context(&Context::new()).is_ok());
    let (stop, (heard, mut progress)) =
        (Cancellation::new(), tokio::sync::mpsc::unbounded_channel());
    let invocation = Invocation::new()
        .call_id("c1")
        .idempotency_key("k1")
        .cancellation(stop.clone());
    let invocation = invocation.on_progress(move |message| heard.send(message).unwrap());
    let running = tokio::spawn(async move { tool.call("", &Context::new(), invocation).await });

    assert_eq!(progress.recv().await.unwrap(), "started");
    assert!(!running.is_finished() && !stop.is_cancelled());
    stop.cancel();
    assert_eq!(running.await.unwrap().text(), "c1 k1");
}

#[tokio::test]
async fn a_call_without_a_key_gets_its_own() {
    /// Shows its key.
    #[tool(idempotent)]
    async fn show_key(#[inject] key: &IdempotencyKey, #[inject] again: &IdempotencyKey) -> String {
        assert_eq!(key, again);
        key.to_string()
    }
    let registry = registry![show_key].unwrap();
    assert_ne!(
        call(&registry, "").await.text(),
        call(&registry, "").await.text()
    );
}

/// A store whose writes count only once they are committed.
#[derive(Clone, Default)]
struct Ledger(Arc<Mutex<Vec<u8>>>);

struct Connection(Vec<u8>);

impl Provider for Ledger {
    type Lease = Box<Connection>;
    type Error = anyhow::Error;

    async fn begin(&self, context: &Context) -> anyhow::Result<Self::Lease> {
        anyhow::ensure!(context.owner_id().is_none(), "pool exhausted");
        Ok(Box::new(Connection(Vec::new())))
    }

    async fn commit(&self, lease: Self::Lease) -> anyhow::Result<()> {
        anyhow::ensure!(lease.0 != [3], "constraint violated");
        self.0.lock().unwrap().extend(lease.0);
        Ok(())
    }
}

/// Books an entry.
#[tool(destructive, preview = book)]
async fn book(
    #[inject] connection: &mut Connection,
    entry: u8,
) -> Result<String, Box<dyn std::error::Error>> {
    connection.0.push(entry);
    Ok(format!("Book {entry}"))
}

/// Books an entry, and then fails for some.
#[tool(idempotent)]
async fn try_booking(#[inject] connection: &mut Connection, entry: u8) -> Result<(), ToolError> {
    connection.0.push(entry);
    assert_ne!(entry, 2);
    if entry == 1 {
        Err(ToolError::new("refused", "Not that one."))
    } else {
        Ok(())
    }
}

#[tokio::test]
async fn a_lease_is_committed_only_on_success() {
    let (registry, ledger) = (registry![try_booking].unwrap(), Ledger::default());
    let ctx = Context::new().provide(ledger.clone());
    for (entry, expected) in [(1, "refused"), (2, "internal_error"), (3, "internal_error")] {
        let output = registry
            .call("try_booking", &format!(r#"{{"entry":{entry}}}"#), &ctx)
            .await;
        assert_eq!(code(&output), expected);
    }
    assert_eq!(
        registry
            .call("try_booking", r#"{"entry":4}"#, &ctx)
            .await
            .text(),
        "success"
    );
    assert_eq!(*ledger.0.lock().unwrap(), [4]);
    assert_has(
        registry.tools()[0]
            .check_context(&Context::new())
            .unwrap_err()
            .to_string(),
        "Context::provide",
    );
}

#[tokio::test]
async fn a_preview_commits_nothing_and_only_a_failed_commit_is_unknown() {
    let (registry, ledger) = (registry![book].unwrap(), Ledger::default());
    let ctx = Context::new().provide(ledger.clone());
    let proposal = registry.tools()[0]
        .propose(r#"{"entry":5}"#, &ctx)
        .await
        .unwrap();
    assert!(ledger.0.lock().unwrap().is_empty());

    let cannot_begin = ctx.clone().owner("anyone");
    assert_eq!(
        code(
            &registry
                .call_approved(proposal.approve(), &cannot_begin)
                .await
        ),
        "internal_error"
    );
    let proposal = registry.tools()[0]
        .propose(r#"{"entry":3}"#, &ctx)
        .await
        .unwrap();
    assert_eq!(
        code(&registry.call_approved(proposal.approve(), &ctx).await),
        "outcome_unknown"
    );
}
