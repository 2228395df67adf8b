//! Serving many clients over streamable HTTP.

use std::collections::HashMap;
use std::convert::Infallible;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll};

use bytes::Bytes;
use http::request::Parts;
use http::{HeaderMap, Method, Request, StatusCode};
use http_body::Body;
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt as _, Full};
use rmcp::transport::common::http_header::HEADER_SESSION_ID;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::sync::RwLock;
use toolkit_core::{Context, MAX_ARGUMENT_BYTES};

use crate::Server;
use crate::handler::Handler;

/// Room for the rest of a request, beside the largest arguments.
const ENVELOPE_BYTES: usize = 64 << 10;

type Response = http::Response<BoxBody<Bytes, Infallible>>;

/// A tower service that speaks streamable HTTP. [`Server::into_http`] makes it. Its clones share
/// their sessions and confirmations.
///
/// It authenticates nobody. Mount it behind a layer that does, and that puts the caller's
/// [`Context`], with an [owner](Context::owner), into the request's extensions. A request without
/// one gets status 500.
#[derive(Clone)]
#[must_use]
pub struct HttpService {
    transport: StreamableHttpService<Arc<Handler>, LocalSessionManager>,
    handler: Arc<Handler>,
    sessions: Arc<LocalSessionManager>,
    /// Who opened each session. Whoever can post to one can answer its questions.
    owners: Arc<RwLock<HashMap<String, String>>>,
}

impl Server {
    /// The server as a service to mount in axum, or anything else that takes a tower service.
    pub fn into_http(self) -> HttpService {
        let handler = Arc::new(Handler::new(self, |request| {
            request.extensions.get::<Parts>()?.extensions.get().cloned()
        }));
        let config = StreamableHttpServerConfig::default()
            .enforce_origin_validation()
            .with_max_request_body_bytes(MAX_ARGUMENT_BYTES + ENVELOPE_BYTES);
        let (shared, sessions) = (Arc::clone(&handler), Arc::default());
        let make_handler = move || Ok(Arc::clone(&shared));
        HttpService {
            transport: StreamableHttpService::new(make_handler, Arc::clone(&sessions), config),
            handler,
            sessions,
            owners: Arc::default(),
        }
    }
}

impl HttpService {
    /// Accepts a `Host` beside the loopback ones, such as `mcp.example.com`. Refusing the rest
    /// defeats DNS rebinding.
    pub fn allow_host(mut self, host: impl Into<String>) -> Self {
        self.transport.config.allowed_hosts.push(host.into());
        self
    }

    /// Accepts requests from the pages of an origin, such as `https://app.example.com:443`. Name
    /// the port, or any port matches. By default, a request with an `Origin` is refused.
    pub fn allow_origin(mut self, origin: impl Into<String>) -> Self {
        self.transport.config.allowed_origins.push(origin.into());
        self
    }

    /// Ends every stream and session, and waits for the writes under way to return.
    pub async fn shutdown(&self) {
        self.transport.config.cancellation_token.cancel();
        self.handler.finish_writes().await;
    }

    async fn answer<B>(self, request: Request<B>) -> Response
    where
        B: Body<Data: Send, Error: fmt::Display> + Send + 'static,
    {
        let ctx = request.extensions().get::<Context>();
        let Some(owner) = ctx.and_then(Context::owner_id).map(str::to_owned) else {
            tracing::error!(
                "an MCP request has no `Context` with an owner; have the authentication layer put one into the request's extensions"
            );
            return refusal(
                StatusCode::INTERNAL_SERVER_ERROR,
                "The server has not identified the caller.",
            );
        };
        if let Some(session) = session(request.headers())
            && self.owners.read().await.get(session) != Some(&owner)
        {
            return refusal(StatusCode::NOT_FOUND, "There is no such session.");
        }
        let ends_session = request.method() == Method::DELETE;
        let mut response = self.transport.handle(request).await;
        // The Python client takes rmcp's 202 for a failure, and warns of it on every close.
        if ends_session && response.status() == StatusCode::ACCEPTED {
            *response.status_mut() = StatusCode::NO_CONTENT;
        }
        if let Some(session) = session(response.headers()) {
            self.record(session, owner).await;
        }
        response
    }

    async fn record(&self, session: &str, owner: String) {
        let mut owners = self.owners.write().await;
        let live = self.sessions.sessions.read().await;
        // Sweeping only once half have ended keeps the cost of a session constant.
        if owners.len() > 2 * live.len() {
            owners.retain(|session, _| live.contains_key(session.as_str()));
        }
        owners.entry(session.to_owned()).or_insert(owner);
    }
}

fn session(headers: &HeaderMap) -> Option<&str> {
    headers.get(HEADER_SESSION_ID)?.to_str().ok()
}

fn refusal(status: StatusCode, reason: &'static str) -> Response {
    let mut response = Response::new(Full::from(reason).boxed());
    *response.status_mut() = status;
    response
}

impl<B> tower_service::Service<Request<B>> for HttpService
where
    B: Body<Data: Send, Error: fmt::Display> + Send + 'static,
{
    type Response = Response;
    type Error = Infallible;
    type Future = Pin<Box<dyn Future<Output = Result<Response, Infallible>> + Send>>;

    fn poll_ready(&mut self, _: &mut task::Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let service = self.clone();
        Box::pin(async move { Ok(service.answer(request).await) })
    }
}

impl fmt::Debug for HttpService {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpService").finish_non_exhaustive()
    }
}
