//! Recording real exchanges once, and replaying them offline.

mod changes;
mod question;
mod relay;
mod tape;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use serde_json::Value;
use toolkit_runtime::Client;

use self::relay::Relay;
use self::tape::{Tape, io_error};
use crate::loopback::{Loopback, fail_on_drop};
use crate::stored;

/// A Responses API on loopback that answers from a file of real exchanges.
///
/// A request gets the reply that was recorded for the same request, streamed or not, so order
/// and concurrency do not matter. The file holds no headers, addresses or credentials.
///
/// ```
/// # use toolkit_core::{registry, tool};
/// # use toolkit_runtime::Agent;
/// # use toolkit_core::Context;
/// use toolkit_runtime::Outcome;
/// use toolkit_test::{Recorder, ScriptedServer, Step};
/// # /// Tell the time.
/// # #[tool(read_only)]
/// # async fn get_time() {}
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let folder = tempfile::tempdir()?;
/// # let (path, tools, ctx) = (folder.path().join("hello.jsonl"), registry![get_time]?, Context::new());
/// let agent = |it: &Recorder| Agent::builder(it.client(), "scripted", tools.clone()).build();
///
/// let server = ScriptedServer::start([Step::answer("Hello.")]).await;
/// let recorder = Recorder::record(&path, server.client()).await?;
/// agent(&recorder)?.run("Hi!", &ctx).await?;
/// drop((recorder, server));
///
/// let recorder = Recorder::replay(&path).await?;
/// let outcome = agent(&recorder)?.run("Hi!", &ctx).await?;
/// assert!(matches!(outcome, Outcome::Finished(answer) if answer.text() == "Hello."));
/// # Ok(()) }
/// ```
///
/// In a test, [`from_env`](Self::from_env) picks between the two.
///
/// # Panics
///
/// Dropping the recorder fails the test if the recording was stale or could not be saved.
/// [`finish`](Self::finish) returns that verdict instead.
#[must_use = "the recorder stops when it is dropped"]
pub struct Recorder {
    url: String,
    relay: Arc<Relay>,
    _listener: Loopback,
}

/// Why a recording could not be opened, replayed or saved.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum RecordingError {
    /// The file could not be read or written.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The recording.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The file is damaged, or is not a recording that this release reads.
    #[error("{}:{line}: {problem}", path.display())]
    Format {
        /// The recording.
        path: PathBuf,
        /// The line, counted from 1.
        line: usize,
        /// What is wrong with it.
        problem: String,
    },
    /// Requests came for which nothing was recorded.
    #[error("{}", changes::report(path, *requests, changes))]
    Stale {
        /// The recording.
        path: PathBuf,
        /// How many requests went unanswered.
        requests: usize,
        /// How they differ from the nearest recorded ones, without repeats.
        changes: Vec<String>,
    },
    /// There is no server to record from.
    #[error("cannot record: {0}")]
    Client(toolkit_runtime::Error),
}

impl Recorder {
    /// Answers from the recording at `path` alone. A request that is not in it fails as stale,
    /// saying what changed.
    ///
    /// # Errors
    ///
    /// If the file is missing, damaged or of an unknown version.
    pub async fn replay(path: impl AsRef<Path>) -> Result<Self, RecordingError> {
        Self::start(Tape::read(path.as_ref())?, None).await
    }

    /// Sends to `upstream` the requests that the recording at `path` lacks, and adds each reply
    /// to the file as it comes. An interrupted run so goes on from where it stopped. To ask
    /// everything afresh, delete the file.
    ///
    /// # Errors
    ///
    /// If the file cannot be written, is being recorded by another, or is not a recording.
    pub async fn record(path: impl AsRef<Path>, upstream: Client) -> Result<Self, RecordingError> {
        Self::start(Tape::extend(path.as_ref())?, Some(upstream)).await
    }

    /// [Replays](Self::replay), unless `TOOLKIT_RECORD=1` is set. Then it
    /// [records](Self::record) from [`Client::from_env`].
    ///
    /// # Errors
    ///
    /// As those three.
    pub async fn from_env(path: impl AsRef<Path>) -> Result<Self, RecordingError> {
        if stored::may_update("TOOLKIT_RECORD") {
            Self::record(path, Client::from_env().map_err(RecordingError::Client)?).await
        } else {
            Self::replay(path).await
        }
    }

    async fn start(tape: Tape, upstream: Option<Client>) -> Result<Self, RecordingError> {
        let path = tape.path().to_owned();
        let failed = |cause| io_error(&path, cause);
        // The upstream's key is spent on whoever calls, so only those who were told the URL may.
        let mut token = [0; 16];
        getrandom::fill(&mut token).map_err(|cause| failed(io::Error::other(cause.to_string())))?;
        let root = format!("/{:032x}/v1", u128::from_ne_bytes(token));

        let relay = Arc::new(Relay::new(format!("{root}/responses"), tape, upstream));
        let shared = Arc::clone(&relay);
        let listener = Loopback::serve(move |request| Arc::clone(&shared).respond(request));
        let listener = listener.await.map_err(failed)?;
        Ok(Self {
            url: format!("http://{}{root}", listener.address()),
            relay,
            _listener: listener,
        })
    }

    /// Edits each request before it is matched or stored, to blank out what changes from run to
    /// run. The server is still sent the original.
    ///
    /// ```
    /// # fn set_up(recorder: toolkit_test::Recorder) -> toolkit_test::Recorder {
    /// recorder.mask(|request| request["instructions"] = "Today is some day.".into())
    /// # }
    /// ```
    pub fn mask(self, edit: impl Fn(&mut Value) + Send + 'static) -> Self {
        self.relay.state().masks.push(Box::new(edit));
        self
    }

    /// The base URL, including `/v1`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// A client for this recorder. It needs no key.
    ///
    /// # Panics
    ///
    /// If no client can be built on this machine.
    pub fn client(&self) -> Client {
        // A reply is passed on only once it is whole, and the upstream client has its own limits.
        let patience = Duration::from_hours(24);
        let builder = Client::builder().base_url(self.url());
        let client = builder.idle_timeout(patience).timeout(patience).build();
        client.expect("a client for a loopback address")
    }

    /// How many recorded exchanges no request has asked for so far.
    pub fn unused(&self) -> usize {
        self.relay.state().tape.unused()
    }

    /// Drops the [unused](Self::unused) exchanges from a file that is being recorded. A replay
    /// never writes.
    pub fn prune(&self) {
        self.relay.state().tape.prune();
    }

    /// Stops the recorder and returns its verdict, where dropping it would panic.
    ///
    /// # Errors
    ///
    /// If the recording was stale, or could not be saved.
    pub fn finish(self) -> Result<(), RecordingError> {
        self.relay.take_verdict()
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        fail_on_drop(self.relay.take_verdict());
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recorder").finish_non_exhaustive()
    }
}

/// As `Display`, since this is what `unwrap` and `?` print in a test.
impl fmt::Debug for RecordingError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
