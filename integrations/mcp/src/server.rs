use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use toolkit_core::{Context, DEFAULT_MAX_OUTPUT, Proposal, Registry};

type Rule = dyn Fn(&Proposal, &Context) -> bool + Send + Sync;

/// An MCP server for the tools of a [`Registry`].
///
/// ```no_run
/// use toolkit_core::{Context, Registry};
/// use toolkit_mcp::Server;
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// Server::new("billing", Registry::collect()?).serve_stdio(Context::new()).await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Server {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) instructions: Option<String>,
    pub(crate) registry: Registry,
    pub(crate) call_timeout: Duration,
    pub(crate) max_output: usize,
    pub(crate) confirm_within: Duration,
    pub(crate) unasked: Option<Arc<Rule>>,
}

impl Server {
    /// A server that introduces itself to clients as `name`.
    pub fn new(name: impl Into<String>, registry: Registry) -> Self {
        Self {
            name: name.into(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            instructions: None,
            registry,
            call_timeout: Duration::from_mins(1),
            max_output: DEFAULT_MAX_OUTPUT,
            confirm_within: Duration::from_mins(10),
            unasked: None,
        }
    }

    /// The version that clients are told. The default is this crate's.
    pub fn version(mut self, version: impl Into<String>) -> Self {
        self.version = version.into();
        self
    }

    /// Advice on using the tools, which a client may pass to its model.
    pub fn instructions(mut self, instructions: impl Into<String>) -> Self {
        self.instructions = Some(instructions.into());
        self
    }

    /// How long to wait for a tool that sets no `timeout` of its own. The default is 60 seconds.
    pub fn call_timeout(mut self, timeout: Duration) -> Self {
        self.call_timeout = timeout;
        self
    }

    /// Caps a result or an error, for a tool that sets no `max_output` of its own. The default is
    /// 20,000 characters.
    pub fn max_output(mut self, characters: usize) -> Self {
        self.max_output = characters;
        self
    }

    /// How long a person has to confirm a destructive call. The default is 10 minutes.
    pub fn confirm_within(mut self, time: Duration) -> Self {
        self.confirm_within = time;
        self
    }

    /// Decides on destructive calls from clients that cannot ask their user. Without a rule, all
    /// such calls are refused. A client that can ask always does.
    ///
    /// Any client can say that it cannot ask, so accept only what may run with nobody watching.
    pub fn approve_unasked(
        mut self,
        rule: impl Fn(&Proposal, &Context) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.unasked = Some(Arc::new(rule));
        self
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server")
            .field("name", &self.name)
            .field("registry", &self.registry)
            .finish_non_exhaustive()
    }
}
