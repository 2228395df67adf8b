//! One HTTP exchange, under the limits on time and size.

use std::time::{Duration, SystemTime};

use bytes::Bytes;
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use reqwest::{Body, Response, StatusCode};
use tokio::time::error::Elapsed;
use tokio::time::{Instant, timeout};

use super::pump::Pump;
use super::{Client, Config, retry};
use crate::machine::Request;
use crate::wire::fault::Fault;
use crate::{Error, ErrorKind};

const DEFAULT_IDLE: Duration = Duration::from_mins(5);
const DEFAULT_TOTAL: Duration = Duration::from_mins(10);
const DEFAULT_TOTAL_STREAMED: Duration = Duration::from_hours(1);

/// A reply whose body is still to be read.
pub(crate) struct Reply {
    client: Client,
    status: StatusCode,
    headers: HeaderMap,
    source: Source,
    started: Instant,
    total: Duration,
    received: usize,
}

enum Source {
    Whole(Response),
    Stream(Pump),
}

impl Client {
    /// Sends a [machine's](crate::machine) request once, and returns the whole reply: JSON, or the
    /// text of the event stream if the request asks for one.
    ///
    /// # Errors
    ///
    /// If the exchange fails. [`Error::is_retryable`] says whether to try again.
    pub async fn send(&self, request: Request) -> Result<String, Error> {
        let mut reply = self.open(request).await?;
        let body = reply.body().await.map_err(|error| reply.explain(error))?;
        Ok(String::from_utf8_lossy(&body).into_owned())
    }

    pub(crate) async fn open(&self, request: Request) -> Result<Reply, Error> {
        let (config, asked_for_stream) = (&*self.0, request.is_streamed);
        let (default_idle, default_total) = if asked_for_stream {
            (DEFAULT_IDLE, DEFAULT_TOTAL_STREAMED)
        } else {
            (Duration::MAX, DEFAULT_TOTAL)
        };
        let total = config.limits.total.unwrap_or(default_total);
        let patience = config.limits.idle.unwrap_or(default_idle).min(total);

        let started = Instant::now();
        let sent = timeout(patience, self.post(request)).await;
        let mut reply = self.reply(
            self.check_connection(sent)?,
            asked_for_stream,
            started,
            total,
        );
        if reply.status.is_success() {
            return Ok(reply);
        }
        Err(Box::pin(reply.refusal()).await)
    }

    fn post(&self, request: Request) -> impl Future<Output = reqwest::Result<Response>> {
        let Config {
            http,
            endpoint,
            headers,
            ..
        } = &*self.0;
        let builder = http.post(endpoint.clone()).headers(headers.clone());
        builder.body(Body::wrap(request)).send()
    }

    fn reply(
        &self,
        mut response: Response,
        asked_for_stream: bool,
        started: Instant,
        total: Duration,
    ) -> Reply {
        let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
        // Some servers ignore `stream`, so what was sent counts for more than what was asked.
        let is_stream = match header(&headers, CONTENT_TYPE.as_str()) {
            Some(media_type) if media_type.starts_with("text/event-stream") => true,
            Some(media_type) if media_type.starts_with("application/json") => false,
            _ => asked_for_stream,
        };
        Reply {
            client: self.clone(),
            status,
            headers,
            source: if is_stream {
                Source::Stream(Pump::start(response))
            } else {
                Source::Whole(response)
            },
            started,
            total,
            received: 0,
        }
    }

    fn check_connection<T>(&self, result: Result<reqwest::Result<T>, Elapsed>) -> Result<T, Error> {
        let (kind, what, cause) = match result {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(cause)) if cause.is_timeout() => (ErrorKind::Timeout, "timed out", Some(cause)),
            Ok(Err(cause)) => (ErrorKind::Connection, "failed", Some(cause)),
            Err(_) => (ErrorKind::Timeout, "timed out", None),
        };
        let mut error = Error::new(kind, format!("the connection to {} {what}", self.origin()));
        error.server_mut().advice = retry::advice(&error).map(Into::into);
        Err(match cause {
            Some(cause) => error.caused_by(cause.without_url()),
            None => error,
        })
    }
}

impl Reply {
    pub(crate) fn is_stream(&self) -> bool {
        matches!(self.source, Source::Stream(_))
    }

    pub(crate) async fn chunk(&mut self) -> Result<Option<Bytes>, Error> {
        let limits = self.client.0.limits;
        let left = self.total.saturating_sub(self.started.elapsed());
        let patience = limits.idle.unwrap_or(DEFAULT_IDLE).min(left);
        let next = async {
            // A timeout lets a ready chunk through, and a server may always have one ready.
            if left.is_zero() {
                std::future::pending::<()>().await;
            }
            match &mut self.source {
                Source::Whole(response) => response.chunk().await,
                Source::Stream(pump) => pump.chunk().await,
            }
        };
        let chunk = self
            .client
            .check_connection(timeout(patience, next).await)?;
        self.received += chunk.as_ref().map_or(0, Bytes::len);
        if self.received > limits.response_bytes {
            let limit = limits.response_bytes;
            let message =
                format!("the reply is larger than `max_response_bytes`, which is {limit}");
            return Err(Error::new(ErrorKind::Protocol, message));
        }
        Ok(chunk)
    }

    pub(crate) async fn body(&mut self) -> Result<Bytes, Error> {
        let Some(first) = self.chunk().await? else {
            return Ok(Bytes::new());
        };
        // Most bodies are one chunk, which needs no copy.
        let mut whole = Vec::new();
        while let Some(chunk) = self.chunk().await? {
            if whole.is_empty() {
                whole.extend_from_slice(&first);
            }
            whole.extend_from_slice(&chunk);
        }
        Ok(if whole.is_empty() {
            first
        } else {
            whole.into()
        })
    }

    async fn refusal(&mut self) -> Error {
        // The status says enough even if the body never comes.
        let body = self.body().await.unwrap_or_default();
        let mut fault = Fault::parse(&String::from_utf8_lossy(&body));
        if fault.message.trim().is_empty() {
            fault.message = self.status.to_string();
        }
        self.explain(fault.into_error(ErrorKind::Api))
    }

    /// Adds to `error` what the reply's head says, and what to do about it.
    pub(crate) fn explain(&self, mut error: Error) -> Error {
        let headers = &self.headers;
        let asked_wait = retry_after(headers).or_else(|| retry::wait_in_message(error.message()));
        let is_http_error = error.kind() == ErrorKind::Api;
        let server = error.server_mut();
        server.status = Some(self.status.as_u16());
        server.request_id = header(headers, "x-request-id").map(str::to_owned);
        server.retry_after = asked_wait;
        if is_http_error {
            server.should_retry = header(headers, "x-should-retry").and_then(|it| it.parse().ok());
        }
        error.server_mut().advice = retry::advice(&error).map(Into::into);
        error.rewrite_text(|text| self.client.scrub(text));
        error
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let millis = header(headers, "retry-after-ms").and_then(|it| retry::duration(it, 1e-3));
    millis.or_else(|| {
        let value = header(headers, "retry-after")?;
        let date = || {
            httpdate::parse_http_date(value)
                .ok()?
                .duration_since(SystemTime::now())
                .ok()
        };
        retry::duration(value, 1.0).or_else(date)
    })
}
