//! Generated code raises no lint, and relies on no name in scope.
#![forbid(unsafe_code)]
#![deny(warnings, missing_docs, unused_qualifications, unused_results)]
#![no_implicit_prelude]

mod search {
    /// Search the catalogue.
    #[::toolkit_core::tool(read_only)]
    pub async fn search(#[strict(min = 1, default = 3)] limit: u8, order: &[super::Order]) -> usize {
        order.len() + limit as usize
    }
}
use search::search;

#[allow(dead_code)]
mod shadows {
    struct Box;
    struct Option;
    struct Result;
    struct Some;
    struct Ok;
    struct Vec;

    /// Does nothing.
    #[::toolkit_core::tool(idempotent, group = "misc", timeout = "2s")]
    #[deprecated]
    async fn idle(_list: ::core::option::Option<&[u8]>) {}
}

#[derive(::toolkit_core::StrictSchema)]
#[strict(as = bool)]
struct Order;

impl<'de> ::serde::Deserialize<'de> for Order {
    fn deserialize<D: ::serde::Deserializer<'de>>(from: D) -> ::core::result::Result<Self, D::Error> {
        <bool as ::serde::Deserialize>::deserialize(from).map(|_| Order)
    }
}

fn main() {
    let registry = ::toolkit_core::registry![search].unwrap();
    ::core::assert!(registry.get("search").is_some());
}
