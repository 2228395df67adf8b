//! Collects errors, so that one compilation reports them all.

use std::fmt::Display;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::meta::ParseNestedMeta;

use crate::spelling::call_at;

#[derive(Default)]
pub(crate) struct Errors {
    found: Vec<syn::Error>,
    deferred: Vec<TokenStream>,
}

impl Errors {
    pub(crate) fn at(&mut self, tokens: impl ToTokens, message: impl Display) {
        self.found.push(syn::Error::new_spanned(tokens, message));
    }

    pub(crate) fn at_span(&mut self, span: Span, message: impl Display) {
        self.found.push(syn::Error::new(span, message));
    }

    /// Leaves a check that depends on a type to `check` in core's `verify`, which blames `cause`.
    pub(crate) fn defer(&mut self, cause: impl ToTokens, check: &str, arguments: &TokenStream) {
        let check = Ident::new(check, Span::call_site());
        self.deferred
            .push(call_at(cause, quote!(__toolkit::verify::#check), arguments));
    }

    /// The deferred checks, as constant expressions.
    pub(crate) fn take_deferred(&mut self) -> Vec<TokenStream> {
        std::mem::take(&mut self.deferred)
    }

    pub(crate) fn keep<T>(&mut self, result: syn::Result<T>) -> Option<T> {
        result.map_err(|error| self.found.push(error)).ok()
    }

    pub(crate) fn count(&self) -> usize {
        self.found.len()
    }

    /// Fills the slot of an option that may be given once.
    pub(crate) fn set<T>(&mut self, slot: &mut Option<T>, option: &ParseNestedMeta<'_>, value: T) {
        if slot.replace(value).is_some() {
            self.at(
                &option.path,
                format_args!(
                    "`{}` repeats an earlier option; keep one of them",
                    name(option)
                ),
            );
        }
    }

    /// Reports an unknown option and skips its value, so that parsing can go on.
    pub(crate) fn unknown(
        &mut self,
        option: &ParseNestedMeta<'_>,
        known: &[&str],
    ) -> syn::Result<()> {
        let name = name(option);
        self.at(
            &option.path,
            format_args!("unknown option `{name}`; {}", suggest(&name, known)),
        );
        while !option.input.is_empty() && !option.input.peek(syn::Token![,]) {
            option.input.parse::<proc_macro2::TokenTree>()?;
        }
        Ok(())
    }

    pub(crate) fn into_tokens(self) -> TokenStream {
        self.found
            .into_iter()
            .map(syn::Error::into_compile_error)
            .collect()
    }
}

pub(crate) fn name(option: &ParseNestedMeta<'_>) -> String {
    option.path.to_token_stream().to_string()
}

/// The nearest of `known`, or all of them.
pub(crate) fn suggest(given: &str, known: &[&str]) -> String {
    let scored = known
        .iter()
        .map(|name| (strsim::jaro_winkler(&given.to_lowercase(), name), name));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((score, name)) if score > 0.8 => format!("did you mean `{name}`?"),
        Some(_) => format!("expected one of `{}`", known.join("`, `")),
        None => "there are none".to_owned(),
    }
}
