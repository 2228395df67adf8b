mod builder;
mod pump;
mod reply;
mod retry;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use reqwest::Url;
use reqwest::header::HeaderMap;

pub use self::builder::ClientBuilder;
pub(crate) use self::reply::Reply;
pub(crate) use self::retry::is_retryable;
use crate::Error;

/// A shorter value is no credential, and would blot out ordinary words.
const MIN_SECRET: usize = 8;

/// A connection pool and credentials for a Responses API server. It is cheap to clone.
///
/// The key never shows in `Debug` output, errors or logs, and redirects are not followed.
///
/// ```
/// let client = toolkit_runtime::Client::new("a-key-of-your-own")?; // or `from_env`, or `builder`
/// assert!(!format!("{client:?}").contains("a-key-of-your-own"));
/// # Ok::<(), toolkit_runtime::Error>(())
/// ```
#[derive(Clone)]
pub struct Client(Arc<Config>);

struct Config {
    http: reqwest::Client,
    endpoint: Url,
    headers: HeaderMap,
    /// What to blot out of a server's words.
    secrets: Vec<String>,
    limits: Limits,
}

#[derive(Clone, Copy, Debug)]
struct Limits {
    retries: u32,
    idle: Option<Duration>,
    total: Option<Duration>,
    response_bytes: usize,
}

impl Client {
    /// A client for OpenAI with this key.
    ///
    /// # Errors
    ///
    /// As [`ClientBuilder::build`].
    pub fn new(api_key: impl Into<String>) -> Result<Self, Error> {
        Self::builder().api_key(api_key).build()
    }

    /// A client set up as [`ClientBuilder::from_env`] describes.
    ///
    /// # Errors
    ///
    /// As [`ClientBuilder::build`]: above all, if the server is OpenAI's and `OPENAI_API_KEY` is
    /// not set.
    pub fn from_env() -> Result<Self, Error> {
        ClientBuilder::from_env().build()
    }

    /// A builder that takes nothing from the environment.
    pub fn builder() -> ClientBuilder {
        ClientBuilder::default()
    }

    /// Replaces this client's key and header values in `text` with `[redacted]`. A placeholder
    /// key of under 8 bytes is left alone.
    pub fn redact(&self, text: &str) -> String {
        let secrets = self.0.secrets.iter().filter(|it| it.len() >= MIN_SECRET);
        blot_out(text, secrets)
    }

    pub(crate) fn endpoint(&self) -> &Url {
        &self.0.endpoint
    }

    /// The server's address, without any credentials or query that the URL has.
    fn origin(&self) -> String {
        self.0.endpoint.origin().ascii_serialization()
    }

    /// Makes a server's words fit for a log: no credentials, no control characters, and short.
    fn scrub(&self, text: &str) -> String {
        const MAX_CHARS: usize = 1000;
        let text = blot_out(text.trim(), self.0.secrets.iter());
        toolkit_core::printable(&text.chars().take(MAX_CHARS).collect::<String>())
    }
}

fn blot_out<'a>(text: &str, secrets: impl Iterator<Item = &'a String>) -> String {
    secrets.fold(text.to_owned(), |text, secret| {
        let (mut blotted, mut copied) = (String::new(), 0);
        for (start, _) in text.match_indices(secret) {
            let end = start + secret.len();
            // A placeholder such as `x` is also a part of words and codes.
            let is_in_word =
                text[..start].ends_with(is_of_a_word) || text[end..].starts_with(is_of_a_word);
            if secret.len() >= MIN_SECRET || !is_in_word {
                blotted.extend([&text[copied..start], "[redacted]"]);
                copied = end;
            }
        }
        blotted + &text[copied..]
    })
}

fn is_of_a_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("server", &self.origin())
            .finish_non_exhaustive()
    }
}
