//! Which failures are worth another try, and what to tell the user about the others.

use std::time::Duration;

use super::Client;
use crate::{Error, ErrorKind};

/// A server that asks for a longer wait gets no retry, rather than an early one.
const MAX_WAIT: Duration = Duration::from_mins(2);
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(8);

impl Client {
    /// How long to wait before repeating a request that has been repeated `retries` times, or
    /// `None` to give up. For those who [`send`](Self::send) requests themselves.
    pub fn retry_delay(&self, error: &Error, retries: u32) -> Option<Duration> {
        if retries >= self.0.limits.retries || !is_retryable(error) {
            return None;
        }
        if let Some(wait) = error.retry_after() {
            return (wait <= MAX_WAIT).then_some(wait);
        }
        let backoff = FIRST_BACKOFF.saturating_mul(2_u32.saturating_pow(retries));
        Some(
            backoff
                .min(MAX_BACKOFF)
                .mul_f64(1.0 - fastrand::f64() / 4.0),
        )
    }
}

pub(crate) fn is_retryable(error: &Error) -> bool {
    error
        .server()
        .should_retry
        .unwrap_or_else(|| match error.kind() {
            ErrorKind::Connection | ErrorKind::Timeout => true,
            ErrorKind::Api => {
                matches!(error.status(), Some(408 | 409 | 429 | 500..)) && !is_billing(error)
            }
            ErrorKind::ResponseFailed => !is_billing(error) && !is_about_the_request(error),
            _ => false,
        })
}

/// Servers put the telling word in `code` or in `type`.
fn is_labelled(error: &Error, matches: impl Fn(&str) -> bool) -> bool {
    let server = error.server();
    server
        .code
        .iter()
        .chain(&server.error_type)
        .any(|label| matches(label))
}

fn is_billing(error: &Error) -> bool {
    is_labelled(error, |label| {
        label.ends_with("_spend_limit_exceeded")
            || matches!(
                label,
                "insufficient_quota"
                    | "credit_balance_exhausted"
                    | "organization_usage_limit_exceeded"
                    | "billing_not_active"
            )
    })
}

fn is_overflow(error: &Error) -> bool {
    is_labelled(error, |label| {
        matches!(
            label,
            "context_length_exceeded" | "exceed_context_size_error"
        )
    })
}

fn is_about_the_request(error: &Error) -> bool {
    let is_final = |code: &str| {
        code.starts_with("invalid_") || code.contains("policy") || code.contains("image")
    };
    is_overflow(error) || error.code().is_some_and(is_final)
}

pub(super) fn advice(error: &Error) -> Option<&'static str> {
    Some(match (error.kind(), error.status()) {
        _ if is_billing(error) => "check the account's credit and spending limits",
        _ if is_overflow(error) => "trim the conversation, or lower `max_output`",
        _ if error.code() == Some("model_not_found") => "check the model's name",
        (ErrorKind::Connection, _) => "check the base URL and the network",
        (ErrorKind::Timeout, _) => "try again, or raise the client's timeouts",
        (_, Some(300..=399)) => {
            "redirects are not followed, so set the base URL to the final address"
        }
        (_, Some(401)) => "check OPENAI_API_KEY, and the organisation and project",
        (_, Some(403)) => "check that the key's project and region may use this model",
        (_, Some(404)) => "check the model's name, and that the base URL ends in the API's root",
        (_, Some(429)) => "send fewer requests, or raise `max_retries`",
        _ if is_retryable(error) => "try again later",
        (ErrorKind::Api | ErrorKind::ResponseFailed, _) => "the same request would fail again",
        _ => return None,
    })
}

/// An error inside a stream has no headers, and says "try again in 1.2s", "in 20ms" or "in 2m30s".
pub(super) fn wait_in_message(message: &str) -> Option<Duration> {
    let (_, mut rest) = message.split_once("ry again in ")?;
    let parts = std::iter::from_fn(|| {
        let (number, unit) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.')?);
        let unit = unit.trim_start();
        rest = unit.trim_start_matches(|c: char| c.is_ascii_alphabetic());
        match unit.as_bytes() {
            [b'm', b's', ..] | [b'm', b'i', b'l', ..] => duration(number, 1e-3),
            [b's', ..] => duration(number, 1.0),
            [b'm', ..] => duration(number, 60.0),
            [b'h', ..] => duration(number, 3600.0),
            _ => None,
        }
    });
    parts.reduce(Duration::saturating_add)
}

pub(super) fn duration(number: &str, unit_seconds: f64) -> Option<Duration> {
    let seconds = number
        .trim()
        .parse::<f64>()
        .ok()
        .filter(|number| *number >= 0.0)?
        * unit_seconds;
    Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}
