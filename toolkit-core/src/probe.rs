//! Lets generated code act on what a type is, however it is spelled.
//!
//! A method call takes the first impl that applies, removing one `&` at a time, and an inherent
//! function wins over a trait's. Both choose among overlapping cases, as blanket impls cannot.

#![allow(
    missing_docs,
    missing_debug_implementations,
    clippy::missing_errors_doc
)]

use std::any::type_name;
use std::borrow::Cow;
use std::convert::{Infallible, identity};
use std::error::Error;
use std::fmt::Debug;
use std::marker::PhantomData;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::tool::{Call, Decoded};
use crate::{Attachment, BoxFuture, Content, Output, StrictSchema, ToolError};

pub struct Probe<T>(PhantomData<fn() -> T>);

#[inline]
pub fn probe<T>(_: &T) -> Probe<T> {
    Probe(PhantomData)
}

// Arguments.

#[diagnostic::on_unimplemented(
    message = "a tool cannot take `{Self}`, because it is not `Deserialize`",
    label = "this could not be read from the model's JSON",
    note = "add `#[derive(serde::Deserialize)]`"
)]
pub trait Argument<'a>: Sized {
    fn read(call: &mut Call<'a>) -> Decoded<Self>;
}

#[diagnostic::do_not_recommend]
impl<'a, T: Deserialize<'a>> Argument<'a> for T {
    fn read(call: &mut Call<'a>) -> Decoded<T> {
        call.argument()
    }
}

impl<T: StrictSchema> Probe<T> {
    pub fn argument<'a>(call: &mut Call<'a>) -> Decoded<T>
    where
        T: Argument<'a>,
    {
        T::read(call)
    }
}

/// The shape of such a parameter has already failed to compile. This adds no second error.
pub trait NotStrict<T> {
    fn argument(_: &mut Call<'_>) -> Decoded<T> {
        Decoded(None)
    }
}

impl<T> NotStrict<T> for Probe<T> {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is injected by value, which clones it, but it is not `Clone`",
    label = "take it by reference: `&{Self}`"
)]
pub trait Cloned: Sized {
    fn cloned(value: &Self) -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Clone> Cloned for T {
    fn cloned(value: &Self) -> Self {
        value.clone()
    }
}

// serde defaults, which can be stated only if they can be serialised.

impl<T: Serialize> Probe<T> {
    pub fn default_json(value: &T) -> Option<String> {
        serde_json::to_string(value).ok()
    }
}

pub trait NotSerialize<T> {
    fn default_json(_: &T) -> Option<String> {
        None
    }
}

impl<T> NotSerialize<T> for Probe<T> {}

// Whether a return value is a `Result`.

#[inline]
pub fn output_of<T>(_: &BoxFuture<'_, T>) -> Probe<T> {
    Probe(PhantomData)
}

/// A return type `R`, taken apart into a value and an error.
pub struct Split<R, T, E> {
    as_result: fn(R) -> Result<T, E>,
    pub value: Probe<T>,
    pub error: Probe<E>,
}

type Record<T> = fn(T, &mut Call<'_>);

impl<R, T, E> Split<R, T, E> {
    fn by(as_result: fn(R) -> Result<T, E>) -> Self {
        Self {
            as_result,
            value: Probe(PhantomData),
            error: Probe(PhantomData),
        }
    }

    pub fn record(&self, succeed: Record<T>, fail: Record<E>, returned: R, call: &mut Call<'_>) {
        match (self.as_result)(returned) {
            Ok(value) => succeed(value, call),
            Err(error) => fail(error, call),
        }
    }

    /// Tools with one return type share this future, which is the costly part to compile.
    pub fn record_after<'a>(
        &self,
        succeed: Record<T>,
        fail: Record<E>,
        future: BoxFuture<'a, R>,
        mut call: Call<'a>,
    ) -> BoxFuture<'a, ()>
    where
        (R, T, E): 'a,
    {
        let split = Self::by(self.as_result);
        Box::pin(async move {
            split.record(succeed, fail, future.await, &mut call);
        })
    }
}

impl<T, E> Probe<Result<T, E>> {
    pub fn split(&self) -> Split<Result<T, E>, T, E> {
        Split::by(identity)
    }
}

pub trait NotResult<T> {
    fn split(&self) -> Split<T, T, Infallible> {
        Split::by(Ok)
    }
}

impl<T> NotResult<T> for Probe<T> {}

// Values.

/// A value that is not sent as JSON.
pub trait Direct {
    fn send(self, call: &mut Call<'_>);
}

impl<T: Direct> Probe<T> {
    pub fn succeed(&self) -> Record<T> {
        T::send
    }
}

#[diagnostic::on_unimplemented(
    message = "a tool cannot return `{Self}`, because it is not `Serialize`",
    label = "the model could not read this",
    note = "add `#[derive(serde::Serialize)]`, or return a view of it that has it"
)]
pub trait Reply {
    fn send(self, call: &mut Call<'_>);
}

#[diagnostic::do_not_recommend]
impl<T: Serialize> Reply for T {
    fn send(self, call: &mut Call<'_>) {
        call.finish(Output::of_value(&self, call.limits()));
    }
}

pub trait NotDirect<T> {
    fn succeed(&self) -> Record<T>
    where
        T: Reply,
    {
        T::send
    }
}

impl<T> NotDirect<T> for Probe<T> {}

macro_rules! direct {
    ($($($type:ty),+ => |$value:pat_param, $limits:ident| $output:expr;)*) => {$($(
        impl Direct for $type {
            fn send(self, call: &mut Call<'_>) {
                let ($value, $limits) = (self, call.limits());
                call.finish($output);
            }
        }
    )+)*};
}

direct! {
    () => |(), limits| Ok(Output::of_text("success".into(), limits));
    Cow<'_, str> => |text, limits| Ok(Output::of_text(text, limits));
    String, &String, &str => |text, limits| Ok(Output::of_text(Cow::from(text), limits));
    Box<str>, Arc<str>, Arc<String> => |text, limits| Ok(Output::of_text(Cow::Borrowed(&text), limits));
    Content => |content, limits| Output::of_content(content, limits);
    Attachment => |only, limits| Output::of_content(Content::default().attach(only), limits);
    Option<Content> => |content, limits| Output::of_content(content.unwrap_or_else(|| Content::new("null")), limits);
    Option<Attachment> => |only, limits| Output::of_content(only.map_or_else(|| Content::new("null"), |only| Content::default().attach(only)), limits);
    Vec<Attachment> => |attachments, limits| Output::of_content(Content { attachments, ..Content::default() }, limits);
}

// Errors, from the most telling case to the least. Called on `&&&&&Probe`.

macro_rules! errors {
    ($($case:ident for $probe:ty where [$($bound:tt)*] => |$error:pat_param| $convert:expr;)*) => {$(
        pub trait $case<E> {
            fn fail(&self) -> Record<E>;
        }

        impl<E: $($bound)*> $case<E> for $probe {
            fn fail(&self) -> Record<E> {
                |$error, call| call.fail($convert)
            }
        }
    )*};
}

errors! {
    OptedIn for &&&&Probe<E> where [Into<ToolError>] => |error| error.into();
    Boxed for &&&Probe<E> where [AsRef<dyn Error + Send + Sync>] => |error| ToolError::find_in(error.as_ref());
    BoxedLocal for &&Probe<E> where [AsRef<dyn Error>] => |error| ToolError::find_in(error.as_ref());
    Loggable for &Probe<E> where [Debug] => |error| ToolError::internal(error);
    Opaque for Probe<E> where [Sized] => |_| ToolError::hiding(format!("an error of `{}`", type_name::<E>()));
}
