//! The reasons for which OpenAI refuses a request.

mod field;
mod history;
mod input;
mod settings;
mod tools;

use hyper::{Method, StatusCode};

use super::Request;
use super::catalog::Catalog;
use super::error::ApiError;
use super::ledger::Ledger;
use field::Field;

type Checked<T = ()> = Result<T, ApiError>;

pub(super) fn check(request: &Request, ledger: &Ledger) -> Checked {
    let (method, path) = (request.method(), request.path());
    // Any prefix will do, so that the server can stand in for Azure or a gateway.
    if method != Method::POST || !path.ends_with("/responses") || path.contains("//") {
        return Err(
            ApiError::new(format!("Invalid URL ({method} {path})")).status(StatusCode::NOT_FOUND)
        );
    }
    if !request.json().is_object() {
        return Err(
            ApiError::new("We could not parse the JSON body of your request.").code("invalid_json"),
        );
    }
    let body = Field::root(request.json());
    let catalog = Catalog::of(request);
    settings::check(&body)?;
    tools::check(&body, &catalog)?;
    input::check(&body.get("input"))?;
    history::check(request, &catalog, ledger)
}
