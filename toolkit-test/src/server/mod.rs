//! A scripted Responses server on loopback.

mod catalog;
mod error;
mod events;
mod ledger;
mod log;
mod model;
mod request;
mod rules;
mod session;
mod step;
mod transport;
mod verdict;

use std::fmt;
use std::sync::Arc;

use toolkit_runtime::Client;

use crate::loopback::{Loopback, fail_on_drop};
pub use request::Request;
use session::{Script, Session, Strictness};
pub use step::Step;
pub use verdict::{Problem, ScriptError};

/// A Responses API on loopback that answers each request with the next [`Step`].
///
/// It refuses what OpenAI refuses, with the same status, code and message. A refused request
/// uses up no step.
///
/// ```
/// use serde_json::json;
/// use toolkit_test::{ScriptedServer, Step};
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() {
/// let server = ScriptedServer::start([
///     Step::call("get_invoice", json!({"id": "INV-1"})),
///     Step::answer("It is paid."),
/// ])
/// .await;
/// // Give the code under test `server.client()`, or point its own at `server.url()`.
/// # assert!(server.finish().is_err());
/// # }
/// ```
///
/// # Panics
///
/// Dropping the server fails the test if a step is unused, a request was refused or came after
/// the last step, or an expectation failed. [`finish`](Self::finish) returns that verdict
/// instead. Starting one panics if no loopback port can be bound.
#[must_use = "the server stops when it is dropped"]
pub struct ScriptedServer {
    url: String,
    session: Arc<Session>,
    _listener: Loopback,
}

impl ScriptedServer {
    /// Starts a server that plays `steps` in order, one for each request.
    pub async fn start(steps: impl IntoIterator<Item = Step>) -> Self {
        Self::listen(Script::steps(steps), Strictness::OpenAi).await
    }

    /// Starts a server that accepts any request, as many compatible servers do.
    ///
    /// Unused steps, extra requests and failed expectations still fail the test.
    pub async fn lenient(steps: impl IntoIterator<Item = Step>) -> Self {
        Self::listen(Script::steps(steps), Strictness::Lenient).await
    }

    /// Starts a server that asks `respond` for the answer to each request, however many come.
    pub async fn respond_with(respond: impl FnMut(&Request) -> Step + Send + 'static) -> Self {
        Self::listen(Script::Open(Box::new(respond)), Strictness::OpenAi).await
    }

    async fn listen(script: Script, strictness: Strictness) -> Self {
        let session = Arc::new(Session::new(script, strictness));
        let shared = Arc::clone(&session);
        let respond = move |request| transport::respond(Arc::clone(&shared), request);
        let listener = Loopback::serve(respond)
            .await
            .expect("a free loopback port");
        Self {
            url: format!("http://{}/v1", listener.address()),
            session,
            _listener: listener,
        }
    }

    /// The base URL, including `/v1`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// A client for this server, with the default settings and nothing from the environment.
    ///
    /// # Panics
    ///
    /// If no client can be built on this machine.
    pub fn client(&self) -> Client {
        let client = Client::builder().base_url(self.url()).build();
        client.expect("a client for a loopback address")
    }

    /// Every request so far, refused ones included, in order of arrival.
    pub fn requests(&self) -> Vec<Request> {
        self.session.requests()
    }

    /// Stops the server and returns its verdict, where dropping it would panic.
    ///
    /// # Errors
    ///
    /// Every way in which the requests departed from the script or from the API's rules.
    pub fn finish(self) -> Result<(), ScriptError> {
        self.session.take_verdict()
    }
}

impl Drop for ScriptedServer {
    fn drop(&mut self) {
        fail_on_drop(self.session.take_verdict());
    }
}

impl fmt::Debug for ScriptedServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScriptedServer")
            .field("url", &self.url)
            .finish_non_exhaustive()
    }
}
