//! Serve a [`Registry`](toolkit_core::Registry) over the Model Context Protocol.
//!
//! Calls pass the same checks as anywhere else, and a destructive tool runs only once the client's
//! user has confirmed it. Start with [`Server`]. The `http` feature adds streamable HTTP.

mod confirmation;
mod definition;
mod doubts;
mod failures;
mod handler;
#[cfg(feature = "http")]
mod http;
mod result;
mod running;
mod server;
mod shelf;
mod stdio;

#[cfg(feature = "http")]
pub use crate::http::HttpService;
pub use crate::server::Server;
pub use crate::stdio::Error;

#[cfg(all(doctest, feature = "http"))]
#[doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]
struct Manual;
