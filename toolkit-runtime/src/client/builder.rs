use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Url, redirect};

use super::{Client, Config, Limits, MIN_SECRET};
use crate::Error;

const OPENAI_URL: &str = "https://api.openai.com/v1";
const OPENAI_HOST: &str = "api.openai.com";

/// Sets up a [`Client`].
///
/// ```
/// # use toolkit_runtime::Client;
/// // Azure's v1 address, where the model is a deployment's name.
/// let client = Client::builder()
///     .base_url("https://my-resource.openai.azure.com/openai/v1/")
///     .api_key("key or Entra token")
///     .build()?;
/// # Ok::<(), toolkit_runtime::Error>(())
/// ```
#[must_use]
pub struct ClientBuilder {
    base_url: Option<String>,
    api_key: Option<String>,
    headers: Vec<(String, String)>,
    http: Option<reqwest::Client>,
    connect_timeout: Duration,
    limits: Limits,
}

impl Default for ClientBuilder {
    fn default() -> Self {
        Self {
            base_url: None,
            api_key: None,
            headers: Vec::new(),
            http: None,
            connect_timeout: Duration::from_secs(5),
            limits: Limits {
                retries: 2,
                idle: None,
                total: None,
                response_bytes: 64 << 20,
            },
        }
    }
}

impl ClientBuilder {
    /// Starts from `OPENAI_API_KEY`, `OPENAI_BASE_URL`, `OPENAI_ORG_ID` and `OPENAI_PROJECT_ID`.
    /// A blank variable counts as unset.
    pub fn from_env() -> Self {
        let variable = |name| {
            let value = std::env::var_os(name)?.to_string_lossy().trim().to_owned();
            (!value.is_empty()).then_some(value)
        };
        let mut builder = Self {
            base_url: variable("OPENAI_BASE_URL"),
            api_key: variable("OPENAI_API_KEY"),
            ..Self::default()
        };
        if let Some(organization) = variable("OPENAI_ORG_ID") {
            builder = builder.organization(organization);
        }
        if let Some(project) = variable("OPENAI_PROJECT_ID") {
            builder = builder.project(project);
        }
        builder
    }

    /// Sets the bearer token. Only OpenAI's own address needs one.
    pub fn api_key(mut self, key: impl Into<String>) -> Self {
        self.api_key = Some(key.into());
        self
    }

    /// Sets the API's root, with its `/v1`. The default is `https://api.openai.com/v1`.
    pub fn base_url(mut self, url: impl Into<String>) -> Self {
        self.base_url = Some(url.into());
        self
    }

    /// Sets the `OpenAI-Organization` header.
    pub fn organization(self, id: impl Into<String>) -> Self {
        self.header("openai-organization", id)
    }

    /// Sets the `OpenAI-Project` header.
    pub fn project(self, id: impl Into<String>) -> Self {
        self.header("openai-project", id)
    }

    /// Sends a header with every request. Its value is guarded as the key is.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Uses your own client, with its proxy, TLS, connect timeout and redirect policy.
    ///
    /// On a redirect to another host reqwest drops the key, but not a custom [`header`](Self::header).
    /// If one holds a credential, give your client `redirect::Policy::none()`.
    pub fn http_client(mut self, client: reqwest::Client) -> Self {
        self.http = Some(client);
        self
    }

    /// Sets how often a failed request is repeated. The default is 2.
    pub fn max_retries(mut self, retries: u32) -> Self {
        self.limits.retries = retries;
        self
    }

    /// Limits the time to connect. The default is 5 seconds.
    pub fn connect_timeout(mut self, timeout: Duration) -> Self {
        self.connect_timeout = timeout;
        self
    }

    /// Limits the server's silence. The default is 5 minutes, and does not cover the wait for
    /// an unstreamed reply, which is silent while the model works.
    pub fn idle_timeout(mut self, timeout: Duration) -> Self {
        self.limits.idle = Some(timeout);
        self
    }

    /// Limits one attempt from start to end. The default is 10 minutes, or an hour for a stream.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.limits.total = Some(timeout);
        self
    }

    /// Limits the size of a reply, streamed or not. The default is 64 MiB.
    pub fn max_response_bytes(mut self, bytes: usize) -> Self {
        self.limits.response_bytes = bytes;
        self
    }

    /// Builds the client.
    ///
    /// # Errors
    ///
    /// If the server is OpenAI's and there is no key, if the URL or a header is malformed, or if
    /// TLS cannot be set up.
    pub fn build(self) -> Result<Client, Error> {
        let endpoint = endpoint(self.base_url.as_deref().unwrap_or(OPENAI_URL))?;
        let key = self
            .api_key
            .as_deref()
            .map(str::trim)
            .filter(|key| !key.is_empty());
        let bearer = key.map(|key| ("authorization".to_owned(), format!("Bearer {key}")));

        let mut headers = HeaderMap::new();
        headers.insert("content-type", HeaderValue::from_static("application/json"));
        let user_agent = concat!("toolkit/", env!("CARGO_PKG_VERSION"));
        headers.insert("user-agent", HeaderValue::from_static(user_agent));
        for (name, value) in bearer.iter().chain(&self.headers) {
            let (name, value) = sensitive_header(name, value)?;
            headers.insert(name, value);
        }
        if is_openai(&endpoint) && !headers.contains_key("authorization") {
            return Err(Error::config(
                "there is no API key; set OPENAI_API_KEY, or OPENAI_BASE_URL for a server that needs none",
            ));
        }

        let values = self
            .headers
            .iter()
            .map(|(_, value)| value.trim_start_matches("Bearer "));
        let values = values.filter(|value| value.len() >= MIN_SECRET);
        let secrets = key.into_iter().chain(endpoint.password()).chain(values);
        Ok(Client(Arc::new(Config {
            secrets: secrets.map(str::to_owned).collect(),
            http: match self.http {
                Some(http) => http,
                None => http_client(&endpoint, self.connect_timeout)?,
            },
            endpoint,
            headers,
            limits: self.limits,
        })))
    }
}

/// The URL may hold credentials, so no error repeats it.
fn endpoint(base_url: &str) -> Result<Url, Error> {
    let malformed = || {
        Error::config(format!(
            "the base URL must be an http or https address, like {OPENAI_URL}"
        ))
    };
    let mut url = Url::parse(base_url).map_err(|cause| malformed().caused_by(cause))?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(malformed());
    }
    url.path_segments_mut()
        .map_err(|()| malformed())?
        .pop_if_empty()
        .push("responses");
    Ok(url)
}

fn is_openai(url: &Url) -> bool {
    let region = url
        .host_str()
        .and_then(|host| host.strip_suffix(OPENAI_HOST));
    region.is_some_and(|region| region.is_empty() || region.ends_with('.'))
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

fn sensitive_header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), Error> {
    let name =
        HeaderName::try_from(name).map_err(|_| Error::config("a header's name is malformed"))?;
    let mut value = HeaderValue::try_from(value).map_err(|_| {
        Error::config(format!(
            "the `{name}` header holds a line break or another control character"
        ))
    })?;
    value.set_sensitive(true);
    Ok((name, value))
}

fn http_client(endpoint: &Url, connect_timeout: Duration) -> Result<reqwest::Client, Error> {
    let mut builder = reqwest::Client::builder()
        .redirect(redirect::Policy::none())
        .connect_timeout(connect_timeout);
    if is_loopback(endpoint) {
        builder = builder.no_proxy();
        if endpoint.scheme() == "http" {
            // TLS is never used, so a local server works on a machine without root certificates.
            builder = builder.tls_certs_only([]);
        }
    }
    let built = builder.build();
    built.map_err(|cause| Error::config("the HTTP client could not be set up").caused_by(cause))
}

impl fmt::Debug for ClientBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientBuilder")
            .field("limits", &self.limits)
            .finish_non_exhaustive()
    }
}
