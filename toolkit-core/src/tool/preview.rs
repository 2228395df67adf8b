//! What a function must be to serve as a `preview`.
//!
//! Generated code calls it through these traits. Of a direct call that does not fit, the compiler
//! would suggest edits to the call, which the user never wrote.

#![allow(missing_docs)]

use std::borrow::Cow;
use std::future::{Ready, ready};
use std::sync::Arc;

use crate::probe::Probe;

/// The parameters come first, or the compiler would infer their types from the function.
#[inline]
pub fn preview<Parameters, F: Preview<Parameters>>(
    parameters: Parameters,
    function: F,
) -> F::Returned {
    function.start(parameters)
}

#[diagnostic::on_unimplemented(
    message = "this preview must be a function of `{Parameters}`",
    note = "to pass only some of the tool's parameters, list up to 16: `preview = describe(db, id)`"
)]
pub trait Preview<Parameters> {
    type Returned;

    fn start(self, parameters: Parameters) -> Self::Returned;
}

/// Implements [`Preview`] for functions of these parameters, and of each shorter list.
macro_rules! previews {
    ($($all:ident)*) => {
        #[diagnostic::do_not_recommend]
        impl<Function, Returned, $($all),*> Preview<($($all,)*)> for Function
        where
            Function: FnOnce($($all),*) -> Returned,
        {
            type Returned = Returned;

            #[allow(non_snake_case)]
            fn start(self, ($($all,)*): ($($all,)*)) -> Returned {
                self($($all),*)
            }
        }
        previews!(@shorter $($all)*);
    };
    (@shorter) => {};
    (@shorter $first:ident $($rest:ident)*) => { previews!($($rest)*); };
}

previews!(P1 P2 P3 P4 P5 P6 P7 P8 P9 P10 P11 P12 P13 P14 P15 P16);

impl<T: Future> Probe<T> {
    pub fn described(&self, returned: T) -> T
    where
        T::Output: Describes,
    {
        returned
    }
}

pub trait NotFuture<T> {
    fn described(&self, returned: T) -> Ready<T>
    where
        T: Describes,
    {
        ready(returned)
    }
}

impl<T> NotFuture<T> for Probe<T> {}

#[diagnostic::on_unimplemented(
    message = "a preview returns the text that an approver reads, and `{Self}` is not text",
    label = "return `String`, or a `Result` of it"
)]
pub trait Describes {}

macro_rules! texts {
    ($($text:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Describes for $text {}
    )*};
}

texts!(
    String,
    &String,
    &str,
    Cow<'_, str>,
    Box<str>,
    Arc<str>,
    Arc<String>
);

#[diagnostic::do_not_recommend]
impl<T: Describes, E> Describes for Result<T, E> {}
