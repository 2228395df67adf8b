//! Drives [`toolkit_core`] tools through the loop of OpenAI's Responses API.
//!
//! An [`Agent`] asks the model, runs the calls that come back, and repeats until there is an
//! answer. Reads overlap, writes run alone and in order, and a destructive call pauses the run
//! until a person has decided.
//!
//! ```
//! use toolkit_core::{Context, registry, tool};
//! use toolkit_runtime::{Agent, Decisions, Outcome};
//!
//! /// Send money back for one paid invoice.
//! #[tool(destructive, summary = "Refund {invoice_id}")]
//! async fn refund_invoice(invoice_id: String) {}
//!
//! # fn ask(summary: &str) -> bool { summary == "Refund INV-7" }
//! # include!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/doctest.rs"));
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let client = scripted([calls("refund_invoice", r#"{"invoice_id": "INV-7"}"#), says("Refunded.")]);
//! // `client` is `Client::from_env()?` in a program, and a scripted one in these docs.
//! let agent = Agent::builder(client, "gpt-6-luna", registry![refund_invoice]?).build()?;
//! let ctx = Context::new().owner("acme/user-17");
//!
//! let mut outcome = agent.run("Refund INV-7", &ctx).await?;
//! while let Outcome::Paused(pause) = &outcome {
//!     let mut decisions = Decisions::new();
//!     for call in pause.pending() {
//!         decisions = if ask(call.summary()) {
//!             decisions.approve(call.id())
//!         } else {
//!             decisions.deny(call.id(), "Not this one.")
//!         };
//!     }
//!     outcome = agent.resume(pause.id(), decisions, &ctx).await?;
//! }
//! assert!(matches!(outcome, Outcome::Finished(answer) if answer.text() == "Refunded."));
//! # Ok(()) }
//! ```
//!
//! The rules of the loop live in [`machine`], which does no I/O. Paused runs live in a
//! [`store`].

mod agent;
mod approval;
mod call;
mod client;
mod conversation;
mod driver;
mod error;
mod id;
mod input;
pub mod machine;
mod message;
mod outcome;
mod selection;
mod settings;
pub mod store;
mod usage;
mod version;
mod wire;

pub use agent::{Agent, AgentBuilder, Overview};
pub use approval::{Decider, Decision, Decisions, PendingCall, Verdict};
pub use call::{Activity, AuditEntry, Call};
pub use client::{Client, ClientBuilder};
pub use conversation::Conversation;
pub use driver::{Event, Events, Running};
pub use error::{Error, ErrorKind};
pub use input::Input;
pub use message::Message;
pub use outcome::{Answer, Outcome, Pause, Stop, StopReason};
pub use selection::{NextStep, Tools};
pub use settings::{ReasoningEffort, ReasoningSummary, ToolChoice, ToolSearch};
pub use usage::Usage;
