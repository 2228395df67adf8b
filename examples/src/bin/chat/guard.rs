//! Keeps other sites out. Listening on loopback does not, since their pages run on this machine.

use axum::extract::Request;
use axum::http::header::{self, HeaderName};
use axum::http::{StatusCode, uri::Authority};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

/// No site may frame the page and trick a click out of the user, and no string can become markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
                      require-trusted-types-for 'script'";

const HEADERS: [(HeaderName, &str); 5] = [
    (header::CONTENT_SECURITY_POLICY, POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::CACHE_CONTROL, "no-store"),
    (
        HeaderName::from_static("cross-origin-opener-policy"),
        "same-origin",
    ),
    (
        HeaderName::from_static("cross-origin-resource-policy"),
        "same-origin",
    ),
];

pub(crate) async fn only_our_page(request: Request, next: Next) -> Response {
    match check(&request) {
        Ok(()) => (HEADERS, next.run(request).await).into_response(),
        Err(reason) => (StatusCode::FORBIDDEN, HEADERS, reason).into_response(),
    }
}

fn check(request: &Request) -> Result<(), &'static str> {
    let value_of = |name| request.headers().get(name)?.to_str().ok();

    // A site that points its own name at 127.0.0.1 is same-origin with us, and only `Host` shows it.
    let host = value_of(header::HOST)
        .and_then(|host| host.parse::<Authority>().ok())
        .filter(|host| matches!(host.host(), "127.0.0.1" | "localhost"))
        .ok_or("Open this page as 127.0.0.1 or localhost.")?;

    // Browsers send `Origin` with every POST, and a page cannot change it.
    if request.method().is_safe() || value_of(header::ORIGIN) == Some(&format!("http://{host}")) {
        Ok(())
    } else {
        Err("Only the chat page itself may post here.")
    }
}
