use std::any::TypeId;
use std::panic::Location;
use std::time::Duration;

use super::Call;
use crate::shape::{Pattern, Shape};
use crate::{BoxFuture, Effect, Injection};

/// The constant data that `#[tool]` emits.
#[derive(Debug)]
#[allow(missing_docs, reason = "the accessors of `Tool` describe them")]
pub struct Declaration {
    pub name: &'static str,
    /// The doc comment as written.
    pub docs: &'static str,
    pub effect: Effect,
    pub options: Options,
    /// An object with a field for each parameter that the model fills.
    pub parameters: Shape,
    pub injections: &'static [Injection],
    pub function: TypeId,
    pub location: &'static Location<'static>,
    /// Decodes the arguments and, if the call proceeds, calls the function.
    pub run: for<'a> fn(Call<'a>) -> Running<'a>,
}

/// The rest of a call that proceeds. It records its own outcome.
pub type Running<'a> = Option<BoxFuture<'a, ()>>;

/// A declaration, as it is registered.
#[derive(Debug)]
pub struct Registration(pub &'static Declaration);

inventory::collect!(Registration);

/// The optional part of `#[tool(..)]`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "named after the attribute's options")]
pub struct Options {
    pub aliases: &'static [&'static str],
    pub group: Option<&'static str>,
    pub summary: Summary,
    pub timeout: Option<Duration>,
    pub max_output: Option<usize>,
    pub truncation_hint: Option<&'static str>,
    pub open_world: bool,
    pub input: Input,
}

impl Options {
    /// Nothing set.
    pub const NONE: Self = Self {
        aliases: &[],
        group: None,
        summary: Summary::Arguments,
        timeout: None,
        max_output: None,
        truncation_hint: None,
        open_world: false,
        input: Input::Json,
    };
}

/// Where the summary of a proposal comes from.
#[derive(Clone, Copy, Debug)]
pub enum Summary {
    /// The tool's name and arguments.
    Arguments,
    /// Pairs of a text and the argument that follows it, which is empty for the last.
    Template(&'static [(&'static str, &'static str)]),
    /// The `preview` function.
    Preview,
}

/// What the model sends.
#[derive(Clone, Copy, Debug)]
pub enum Input {
    /// An object of arguments.
    Json,
    /// Any text.
    Text,
    /// Text that matches as a whole.
    Regex(Pattern),
    /// Text in a Lark grammar, which only the server checks.
    Lark(&'static str),
}

/// Identifies a function without adding a name beside it.
pub const fn function_id<F: 'static>(_: &F) -> TypeId {
    TypeId::of::<F>()
}
