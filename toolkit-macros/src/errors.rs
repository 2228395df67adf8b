//! Collects errors, so that one compilation reports them all.

use std::fmt::Display;

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::meta::ParseNestedMeta;

#[derive(Default)]
pub(crate) struct Errors(Vec<syn::Error>);

impl Errors {
    pub(crate) fn at(&mut self, tokens: impl ToTokens, message: impl Display) {
        self.0.push(syn::Error::new_spanned(tokens, message));
    }

    pub(crate) fn keep<T>(&mut self, result: syn::Result<T>) -> Option<T> {
        result.map_err(|error| self.0.push(error)).ok()
    }

    pub(crate) fn count(&self) -> usize {
        self.0.len()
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
        self.0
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
