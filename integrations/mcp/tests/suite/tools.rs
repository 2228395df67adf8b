//! The tools that the tests serve, to this suite's client and to the Python one.

use std::sync::Arc;

use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::{self, Next};
use tokio::sync::{Notify, watch};
use toolkit_core::{
    Attachment, Cancellation, Content, Context, IdempotencyKey, Progress, Registry, ToolError, tool,
};
use toolkit_mcp::{HttpService, Server};

/// What the tools have done, and a gate that holds the slow ones.
#[derive(Clone, Default)]
pub(crate) struct World {
    pub(crate) log: watch::Sender<Vec<String>>,
    pub(crate) gate: Arc<Notify>,
}

impl World {
    pub(crate) fn context(&self, owner: &str) -> Context {
        Context::new().with(self.clone()).owner(owner)
    }

    /// Mounts `service` behind a check that takes any bearer token as its owner's name.
    pub(crate) fn router(&self, service: HttpService) -> axum::Router {
        let world = self.clone();
        let authenticate = move |mut request: Request, next: Next| {
            let token = request.headers().get("authorization");
            let owner = token.and_then(|token| token.to_str().ok()?.strip_prefix("Bearer "));
            let ctx = owner.map(|owner| world.context(owner));
            async move {
                request
                    .extensions_mut()
                    .insert(ctx.ok_or(StatusCode::UNAUTHORIZED)?);
                Ok::<_, StatusCode>(next.run(request).await)
            }
        };
        axum::Router::new()
            .route_service("/mcp", service)
            .layer(middleware::from_fn(authenticate))
    }

    fn note(&self, event: impl Into<String>) {
        self.log.send_modify(|log| log.push(event.into()));
    }

    async fn write_slowly(&self, key: &IdempotencyKey, cancellation: &Cancellation) {
        self.note(format!("began {key}"));
        cancellation.cancelled().await;
        self.note("signalled");
        self.gate.notified().await;
        self.note("finished");
    }
}

pub(crate) fn server() -> Server {
    Server::new("till", Registry::collect().unwrap())
        .version("1.2.3")
        .instructions("Count twice.")
}

/// Add two numbers.
#[tool(read_only, alias = "sum")]
async fn add(a: i32, #[strict(default = 1)] b: i32) -> i64 {
    i64::from(a) + i64::from(b)
}

/// Say who is calling.
#[tool(read_only)]
async fn whoami(#[inject] ctx: &Context) -> String {
    ctx.owner_id().unwrap_or_default().into()
}

/// List what has been done.
#[tool(read_only)]
async fn history(#[inject] world: &World) -> Vec<String> {
    world.log.borrow().clone()
}

/// Fetch a page.
#[tool(read_only, open_world)]
async fn fetch(characters: u16) -> String {
    "x".repeat(characters.into())
}

/// Roll dice.
#[tool(read_only, regex = r"\d+d\d+")]
async fn roll(dice: String) -> String {
    format!("rolled {dice}")
}

/// Make a report.
#[tool(read_only)]
async fn report(#[inject] progress: &Progress) -> Content {
    progress.report("drawing");
    progress.report("printing");
    Content::new("Done.")
        .attach(Attachment::image("image/png", b"png"))
        .attach(Attachment::file("q3 #1.pdf", "application/pdf", b"pdf"))
        .attach(Attachment::file("q3.wav", "audio/wav", b"wav"))
        .attach(Attachment::file_url("https://example.com/q3.csv"))
        .attach(Attachment::image_id("file-1"))
}

/// Print to standard output.
#[tool(read_only)]
async fn chatter() {
    println!("stray words");
}

/// Fail in some way.
#[tool(read_only)]
async fn fail(panics: bool) -> std::io::Result<()> {
    assert!(!panics, "a secret");
    Err(std::io::Error::other("a secret"))
}

/// Never return.
#[tool(read_only)]
async fn hang(#[inject] world: &World) {
    struct Dropped<'a>(&'a World);
    impl Drop for Dropped<'_> {
        fn drop(&mut self) {
            self.0.note("dropped");
        }
    }
    let _dropped = Dropped(world);
    world.note("began");
    std::future::pending::<()>().await;
}

/// Set a label, and return the write's key.
#[tool(idempotent)]
async fn label(#[inject] key: &IdempotencyKey) -> String {
    key.to_string()
}

/// Save, slowly.
#[tool(idempotent)]
async fn save(
    #[inject] world: &World,
    #[inject] key: &IdempotencyKey,
    #[inject] cancellation: &Cancellation,
) {
    world.write_slowly(key, cancellation).await;
}

/// Ship, too slowly.
#[tool(destructive, timeout = "20ms")]
async fn ship(
    #[strict(default = 1)] parcels: u8,
    #[inject] world: &World,
    #[inject] key: &IdempotencyKey,
    #[inject] cancellation: &Cancellation,
) {
    for _ in 0..parcels {
        world.write_slowly(key, cancellation).await;
    }
}

/// Book seats with a service that is busy. The error's message is the write's key.
#[tool(destructive)]
async fn book(
    #[inject] key: &IdempotencyKey,
    #[strict(default = 1)] seats: u8,
) -> Result<(), ToolError> {
    Err(ToolError::new(format!("no_{seats}_seats"), key.as_str()).retryable(true))
}

/// Pay someone.
#[tool(destructive, alias = "transfer", summary = "Pay {payee}")]
async fn pay(
    #[inject] world: &World,
    payee: String,
    #[strict(default = 100)] cents: u32,
) -> Result<&'static str, ToolError> {
    assert_ne!(cents, 13, "a secret");
    if cents == 0 {
        return Err(ToolError::new("too_little", "Pay more."));
    }
    world.note(format!("paid {payee} {cents}"));
    Ok("paid")
}

/// Send a letter, once the gate opens.
#[tool(destructive)]
async fn send(#[inject] world: &World) {
    world.note("began");
    world.gate.notified().await;
}

/// Charge someone. It takes the same arguments as `pay`.
#[tool(destructive)]
async fn charge(#[inject] world: &World, payee: String, #[strict(default = 100)] cents: u32) {
    world.note(format!("charged {payee} {cents}"));
}
