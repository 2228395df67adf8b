//! OpenAI's error replies.

use hyper::StatusCode;
use serde_json::{Value, json};

pub(super) struct ApiError {
    pub status: StatusCode,
    pub code: Option<String>,
    pub param: Option<String>,
    pub message: String,
}

impl ApiError {
    /// A 400 with neither code nor parameter.
    pub(super) fn new(message: impl Into<String>) -> Self {
        Self {
            status: StatusCode::BAD_REQUEST,
            code: None,
            param: None,
            message: message.into(),
        }
    }

    pub(super) fn status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    pub(super) fn code(self, code: impl Into<String>) -> Self {
        Self {
            code: Some(code.into()),
            ..self
        }
    }

    pub(super) fn param(self, param: impl Into<String>) -> Self {
        Self {
            param: Some(param.into()),
            ..self
        }
    }

    pub(super) fn body(&self) -> Value {
        let kind = match self.code.as_deref() {
            Some("insufficient_quota") => "insufficient_quota",
            _ if self.status == StatusCode::TOO_MANY_REQUESTS => "rate_limit_error",
            _ if self.status.is_server_error() => "server_error",
            _ => "invalid_request_error",
        };
        json!({"error": {"message": self.message, "type": kind, "param": self.param, "code": self.code}})
    }
}
