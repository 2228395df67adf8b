use toolkit_core::tool;

/// Is not async.
#[tool(read_only)]
fn blocking() -> u8 {
    0
}

/// Is async in all but name.
#[tool(read_only)]
fn desugared() -> impl Future<Output = u8> {
    async { 0 }
}

/// Is generic.
#[tool(read_only)]
async fn tally<S: Default>(#[inject] _store: &S) {}

/// Is generic in disguise.
#[tool(read_only)]
async fn greet(_name: impl Into<String>) {}

/// Is unsafe.
#[tool(read_only)]
async unsafe fn peek() {}

/// Has parameters that the model cannot fill.
#[tool(read_only)]
async fn unnamed(_: u8, _text: &'static str, #[serde(default)] _size: u8) {}

/// Has two parameters with one name.
#[tool(read_only)]
async fn twice(_id: u8, #[strict(rename = "id")] _other: u8) {}

/// Injects wrongly.
#[tool(read_only)]
async fn injects(#[inject(tenant)] _a: &str, #[inject] #[strict(min = 1)] _b: u8) {}

struct Desk;

impl Desk {
    /// Lacks the attribute on its block.
    #[tool(read_only)]
    async fn lonely(&self) {}
}

#[tool(read_only)]
impl Desk {
    /// Changes its receiver.
    #[tool(idempotent)]
    async fn rename(&mut self) {}
}

#[tool]
impl Desk {}

struct Shelf<T>(T);

#[tool]
impl<T> Shelf<T> {
    /// Belongs to a generic type.
    #[tool(read_only)]
    async fn count(&self) {}
}

#[tool(read_only)]
struct NotAFunction;

/// Never returns.
#[tool(read_only)]
async fn serves() -> ! {
    std::future::pending().await
}

fn main() {}
