//! Turn async functions into strict, effect-classed tools for a language model.
//!
//! One attribute names a function's effect. The schema comes from its signature and the description
//! from its doc comment. A type that strict mode cannot express, or a parameter that would let the
//! model pick a credential, does not compile.
//!
//! ```
//! use toolkit_core::{Context, ToolError, registry, tool};
//!
//! struct Session { tenant: String }
//!
//! /// Look up one invoice by its id.
//! #[tool(read_only)]
//! async fn get_invoice(
//!     #[inject(|s: &Session| &s.tenant)] tenant_id: &str,
//!     /// Looks like INV-12.
//!     #[strict(pattern = "^INV-[0-9]+$")] invoice_id: &str,
//! ) -> Result<String, ToolError> {
//!     Ok(format!("{invoice_id} of {tenant_id} is paid."))
//! }
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let registry = registry![get_invoice]?;
//! let ctx = Context::new().with(Session { tenant: "acme".into() });
//!
//! let output = registry.call("get_invoice", r#"{"invoice_id": "INV-7"}"#, &ctx).await;
//! assert_eq!(output.text(), "INV-7 of acme is paid.");
//!
//! let output = registry.call("get_invoice", r#"{"invoice_id": "7"}"#, &ctx).await;
//! assert_eq!(output.error().unwrap().code(), "invalid_arguments");
//! # Ok(()) }
//! ```
//!
//! This crate does no I/O and needs no particular executor, so it fits inside any client's loop.
//! `toolkit-runtime` has a loop for the Responses API.
//!
//! The features `chrono`, `jiff`, `rust_decimal`, `time`, `url` and `uuid` implement
//! [`StrictSchema`](trait@StrictSchema) for the types of those crates.

mod answer;
mod approval;
mod cancellation;
mod context;
mod cutoff;
mod docs;
mod effect;
mod error;
mod inject;
mod invocation;
mod json;
mod output;
mod plan;
mod probe;
mod provider;
mod registry;
mod shape;
mod text;
mod tool;
mod unwind;

/// Gives a type its strict schema.
///
/// ```
/// use serde::Deserialize;
/// use toolkit_core::{Schema, StrictSchema};
///
/// #[derive(Debug, PartialEq, Deserialize, StrictSchema)]
/// #[serde(tag = "method", rename_all = "snake_case")]
/// enum Delivery {
///     /// The customer collects it.
///     Pickup,
///     Courier { #[strict(min = 1, max = 9, default = 1)] zone: u8 },
/// }
///
/// let read = Schema::new().decode(r#"{"value": {"method": "courier", "zone": null}}"#);
/// assert_eq!(read, Ok(Delivery::Courier { zone: 1 }));
/// ```
///
pub use toolkit_macros::StrictSchema;
/// Declares a tool.
///
/// ```
/// use toolkit_core::{Context, Registry, tool};
///
/// struct Warehouse { bolts: u32 }
///
/// /// Say whether there are enough bolts for an order.
/// #[tool(read_only, group = "stock", timeout = "5s")]
/// async fn has_bolts(#[inject] warehouse: &Warehouse, #[strict(min = 1)] wanted: u32) -> bool {
///     wanted <= warehouse.bolts
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let ctx = Context::new().with(Warehouse { bolts: 40 });
/// let output = Registry::group("stock")?.call("has_bolts", r#"{"wanted": 12}"#, &ctx).await;
/// assert_eq!(output.text(), "true");
/// # Ok(()) }
/// ```
///
pub use toolkit_macros::tool;

pub use crate::answer::Schema;
pub use crate::approval::{Approval, Proposal};
pub use crate::cancellation::Cancellation;
pub use crate::context::Context;
pub use crate::cutoff::Cutoff;
pub use crate::effect::Effect;
pub use crate::error::ToolError;
pub use crate::inject::{ContextError, Injection};
pub use crate::invocation::{CallId, IdempotencyKey, Invocation, Progress};
pub use crate::output::{Attachment, Batch, Content, Output, Page, WholeOutput};
pub use crate::plan::Waiver;
pub use crate::provider::Provider;
pub use crate::registry::{Registry, RegistryError};
pub use crate::shape::{Shape, StrictSchema};
pub use crate::text::printable;
pub use crate::tool::Tool;

/// The cap on a result or an error, in characters, unless the tool or the caller sets another.
pub const DEFAULT_MAX_OUTPUT: usize = 20_000;

/// Larger arguments are refused unread. A model's longest reply is a fraction of this.
pub const MAX_ARGUMENT_BYTES: usize = 4 << 20;

/// Arguments that nest deeper are refused. Only a recursive type goes beyond 10 levels.
pub const MAX_ARGUMENT_DEPTH: usize = 64;

/// The longest name that every server takes.
const MAX_NAME: usize = 64;

type BoxFuture<'a, T> = std::pin::Pin<Box<dyn Future<Output = T> + Send + 'a>>;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

/// For generated code only. Nothing here is stable.
#[doc(hidden)]
pub mod __private {
    pub use std::boxed::Box;
    pub use std::convert::identity;
    pub use std::option::Option::{None, Some};
    pub use std::panic::Location;
    pub use std::time::Duration;
    pub use std::vec::Vec;

    pub use inventory::submit;

    pub use crate::json::Number;
    pub use crate::probe::{Cloned, Probe, output_of, probe};
    pub use crate::registry::Function;
    pub use crate::shape::{
        About, Bound, Constant, Field, Format, Literal, Pattern, Rules, Tagging, Variant, verify,
    };
    pub use crate::tool::{
        Call, Declaration, Decoded, Input, Options, Registration, Running, Summary, function_id,
        preview,
    };
    pub use crate::{Effect, Injection, Shape, StrictSchema};

    pub type BoxFuture<'a, T> = crate::BoxFuture<'a, T>;

    pub mod probes {
        pub use crate::probe::{
            Boxed as _, BoxedLocal as _, Loggable as _, NotDirect as _, NotResult as _,
            NotSerialize as _, NotStrict as _, Opaque as _, OptedIn as _,
        };
        pub use crate::tool::NotFuture as _;
    }
}
