//! What a tool needs from its caller, and where each thing is found.

use std::any::{Any, TypeId, type_name};
use std::fmt;

use crate::provider::Source;
use crate::{CallId, Cancellation, Context, IdempotencyKey, Invocation, Progress};

/// A parameter marked `#[inject]`, or the receiver of a method.
#[derive(Clone, Copy, Debug)]
pub struct Injection {
    parameter: &'static str,
    type_name: fn() -> &'static str,
    count: fn(&Context) -> usize,
    /// The method of `Context` that supplies it.
    method: &'static str,
}

impl Injection {
    /// The parameter's name; `self` for a receiver.
    pub fn parameter(&self) -> &'static str {
        self.parameter
    }

    /// The type that is looked up.
    pub fn type_name(&self) -> &'static str {
        (self.type_name)()
    }

    #[doc(hidden)]
    pub const fn lent<T: ?Sized + 'static>(parameter: &'static str) -> Self {
        Self {
            parameter,
            type_name: type_name::<T>,
            count: count::<T>,
            method: "with",
        }
    }

    #[doc(hidden)]
    pub const fn leased<T: ?Sized + 'static>(parameter: &'static str) -> Self {
        Self {
            parameter,
            type_name: type_name::<T>,
            count: Context::count::<Source<T>>,
            method: "provide",
        }
    }

    pub(crate) fn check(&self, tool: &str, context: &Context) -> Result<(), ContextError> {
        match (self.count)(context) {
            1 => Ok(()),
            found => Err(ContextError {
                tool: tool.to_owned(),
                injection: *self,
                found,
            }),
        }
    }
}

/// Defines the types that come with every call, whatever the `Context` holds.
macro_rules! built_in {
    ($($type:ty => $get:expr),* $(,)?) => {
        fn count<T: ?Sized + 'static>(context: &Context) -> usize {
            let built_in = [$(TypeId::of::<$type>()),*].contains(&TypeId::of::<T>());
            if built_in { 1 } else { context.count::<T>() }
        }

        pub(crate) fn find<'a, T: ?Sized + 'static>(context: &'a Context, invocation: &'a Invocation) -> Option<&'a T> {
            // A reference cannot be downcast to an unsized `T`, but a function that returns one can.
            type Getter<T> = for<'a> fn(&'a Context, &'a Invocation) -> &'a T;
            let getters: [&dyn Any; _] = [$(&($get as Getter<$type>)),*];
            match getters.iter().find_map(|getter| getter.downcast_ref::<Getter<T>>()) {
                Some(get) => Some(get(context, invocation)),
                None => context.get(),
            }
        }
    };
}

built_in! {
    Context => |context, _| context,
    CallId => |_, invocation| invocation.id(),
    IdempotencyKey => |_, invocation| invocation.key(),
    Cancellation => |_, invocation| invocation.signal(),
    Progress => |_, invocation| invocation.progress(),
}

/// A [`Context`] lacks a type that a tool needs, or holds it more than once.
#[derive(Clone, Debug)]
pub struct ContextError {
    tool: String,
    injection: Injection,
    found: usize,
}

impl ContextError {
    /// The tool that cannot run.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// The type that it needs.
    pub fn type_name(&self) -> &'static str {
        self.injection.type_name()
    }
}

impl fmt::Display for ContextError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Injection {
            parameter, method, ..
        } = self.injection;
        write!(
            f,
            "tool `{}` needs a `{}` for `{parameter}`, ",
            self.tool,
            self.type_name()
        )?;
        match self.found {
            0 => write!(
                f,
                "and the context has none; add it with `Context::{method}`"
            ),
            found => write!(
                f,
                "and the context has {found}; add it once, or give each a type of its own"
            ),
        }
    }
}

impl std::error::Error for ContextError {}
