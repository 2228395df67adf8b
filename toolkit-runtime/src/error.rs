use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::outcome::Snapshot;
use crate::{Conversation, Input, Usage};

pub(crate) type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Why a client or agent could not be built, or a run could not go on.
///
/// A failing tool is never an `Error`: the model is told and the run continues. An error from a
/// run carries the [conversation](Self::conversation) and [usage](Self::usage) so far, and
/// [`proceed`](Self::proceed) picks the run up from there. It serialises without them, and
/// without its source.
///
/// ```
/// use toolkit_runtime::{Client, ErrorKind};
///
/// let error = Client::builder().base_url("not a URL").build().unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Config);
/// ```
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub struct Error(Box<Inner>);

#[derive(Serialize, Deserialize)]
struct Inner {
    kind: ErrorKind,
    message: String,
    server: ServerDetails,
    #[serde(skip)]
    source: Option<BoxError>,
    #[serde(skip)]
    snapshot: Option<Box<Snapshot>>,
}

/// What the server said about a failure.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct ServerDetails {
    pub(crate) status: Option<u16>,
    pub(crate) code: Option<String>,
    pub(crate) error_type: Option<String>,
    pub(crate) request_id: Option<String>,
    pub(crate) should_retry: Option<bool>,
    pub(crate) retry_after: Option<Duration>,
    pub(crate) advice: Option<Cow<'static, str>>,
}

/// The class of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// The client, the agent or the run's settings are wrong. Nothing was sent.
    Config,
    /// The context lacks an owner, or a value that a tool injects. Nothing was sent.
    Context,
    /// The server could not be reached, or the connection broke.
    Connection,
    /// The server did not reply in time.
    Timeout,
    /// The server refused the request with an HTTP error.
    Api,
    /// The server accepted the request, and then reported that the response had failed.
    ResponseFailed,
    /// The reply is not a Responses API reply, or is past the size limit.
    Protocol,
    /// The model kept answering without the call that the tool choice demands.
    ToolChoiceIgnored,
    /// The model's answer, or the arguments to extract, did not fit the type asked for.
    InvalidAnswer,
    /// No pause has this id. It may have expired.
    UnknownPause,
    /// The run belongs to another owner.
    WrongOwner,
    /// A decision names a call of another pause, or contradicts an earlier decision.
    InvalidDecision,
    /// The pause was abandoned, or the conversation moved on without it.
    PauseClosed,
    /// Another task or process is running this conversation.
    Busy,
    /// The store failed or is full.
    Store,
    /// A stored run or imported item is damaged, or has an unknown format version.
    Format,
}

impl Error {
    /// An error of code that [drives a run](crate::machine) in its own way.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Inner {
            kind,
            message: message.into(),
            server: ServerDetails::default(),
            source: None,
            snapshot: None,
        }))
    }

    pub(crate) fn config(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Config, message)
    }

    pub(crate) fn unknown_pause() -> Self {
        Self::new(
            ErrorKind::UnknownPause,
            "there is no such pause; it may have expired",
        )
    }

    pub(crate) fn pause_closed() -> Self {
        let message =
            "the pause is closed: it was abandoned, or the conversation went on without it";
        Self::new(ErrorKind::PauseClosed, message)
    }

    pub(crate) fn busy() -> Self {
        let message =
            "another task or process is running this conversation; try again when it has finished";
        Self::new(ErrorKind::Busy, message)
    }

    /// Sets the error's source.
    #[must_use]
    pub fn caused_by(mut self, source: impl Into<BoxError>) -> Self {
        self.0.source = Some(source.into());
        self
    }

    pub(crate) fn with_snapshot(mut self, snapshot: Box<Snapshot>) -> Self {
        self.0.snapshot = Some(snapshot);
        self
    }

    pub(crate) fn server(&self) -> &ServerDetails {
        &self.0.server
    }

    /// Rewrites all the text that a server may have supplied.
    pub(crate) fn rewrite_text(&mut self, rewrite: impl Fn(&str) -> String) {
        let Inner {
            message, server, ..
        } = &mut *self.0;
        let optional = [&mut server.code, &mut server.request_id]
            .into_iter()
            .flatten();
        for text in optional.chain([message]) {
            *text = rewrite(text);
        }
    }

    pub(crate) fn server_mut(&mut self) -> &mut ServerDetails {
        &mut self.0.server
    }

    /// What went wrong, without the status, code and advice that `Display` adds.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The class of this error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The HTTP status, if the server replied.
    pub fn status(&self) -> Option<u16> {
        self.0.server.status
    }

    /// The server's error code, such as `context_length_exceeded`.
    pub fn code(&self) -> Option<&str> {
        self.0.server.code.as_deref()
    }

    /// The reply's `x-request-id`, which the provider's support asks for.
    pub fn request_id(&self) -> Option<&str> {
        self.0.server.request_id.as_deref()
    }

    /// How long the server asked to be left alone, if it did.
    pub fn retry_after(&self) -> Option<Duration> {
        self.0.server.retry_after
    }

    /// Whether the same request might succeed later. The client has already used up its retries.
    pub fn is_retryable(&self) -> bool {
        crate::client::is_retryable(self)
    }

    /// The conversation so far, with an output for every call.
    ///
    /// `None` where no run was under way, as for a refused resume.
    pub fn conversation(&self) -> Option<&Conversation> {
        Some(&self.0.snapshot.as_ref()?.conversation)
    }

    /// The tokens spent before the failure.
    pub fn usage(&self) -> Usage {
        let snapshot = self.0.snapshot.as_ref();
        snapshot.map(|snapshot| snapshot.usage).unwrap_or_default()
    }

    /// The input that goes on from the failure with the same settings, repeating no call.
    pub fn proceed(self) -> Option<Input> {
        self.0.snapshot.map(|snapshot| snapshot.into_input())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let server = &self.0.server;
        f.write_str(&self.0.message)?;
        let details = [
            server.status.map(|status| format!("HTTP {status}")),
            server.code.as_ref().map(|code| format!("code {code}")),
            server.request_id.as_ref().map(|id| format!("request {id}")),
        ];
        let details: Vec<_> = details.into_iter().flatten().collect();
        if !details.is_empty() {
            write!(f, " ({})", details.join(", "))?;
        }
        match &server.advice {
            Some(advice) => write!(f, "; {advice}"),
            None => Ok(()),
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut error = f.debug_struct("Error");
        error.field("kind", &self.0.kind);
        error.field("message", &self.to_string());
        if let Some(source) = &self.0.source {
            error.field("source", source);
        }
        error.finish_non_exhaustive()
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.0.source.as_deref()?)
    }
}
