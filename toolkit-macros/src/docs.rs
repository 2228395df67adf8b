//! Gathers doc comments as they are written. `toolkit-core` turns them into descriptions.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Attribute, Expr, Meta};

use crate::spelling::string_literal;

pub(crate) struct Docs(Vec<Line>);

enum Line {
    Text(String),
    /// Such as `include_str!(..)`.
    Macro(TokenStream),
}

impl Docs {
    pub(crate) fn of<'a>(attrs: impl IntoIterator<Item = &'a Attribute>) -> Self {
        let line = |value: &Expr| match string_literal(value) {
            Some(text) => Line::Text(without_stars(text.value())),
            None => Line::Macro(value.to_token_stream()),
        };
        let lines = attrs.into_iter().filter_map(|attr| match &attr.meta {
            Meta::NameValue(doc) if doc.path.is_ident("doc") => Some(line(&doc.value)),
            _ => None,
        });
        Self(lines.collect())
    }

    /// Whether there is certainly nothing for a model to read.
    pub(crate) fn say_nothing(&self) -> bool {
        let Some(text) = self.text() else {
            return false;
        };
        let first = text.lines().map(str::trim).find(|line| !line.is_empty());
        let mut in_code = false;
        let mut prose = text.lines().map(str::trim).filter(|line| {
            let is_fence = line.starts_with("```");
            in_code ^= is_fence;
            !(in_code || is_fence || line.is_empty())
        });
        first.is_some_and(|line| {
            ["# Example", "# Arguments", "# Errors", "# Panics"]
                .iter()
                .any(|it| line.starts_with(it))
        }) || prose.next().is_none()
    }

    fn text(&self) -> Option<String> {
        let lines = self.0.iter().map(|line| match line {
            Line::Text(text) => Some(text.as_str()),
            Line::Macro(_) => None,
        });
        Some(lines.collect::<Option<Vec<_>>>()?.join("\n"))
    }
}

impl ToTokens for Docs {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        if let Some(text) = self.text() {
            return text.to_tokens(tokens);
        }
        let lines = self.0.iter().map(|line| match line {
            Line::Text(text) => text.to_token_stream(),
            Line::Macro(call) => call.clone(),
        });
        tokens.extend(quote!(::core::concat!(#(#lines, "\n"),*)));
    }
}

/// Removes the column of stars from a `/** */` comment, as rustdoc does.
fn without_stars(text: String) -> String {
    let Some((first, rest)) = text.split_once('\n') else {
        return text;
    };
    let lines = rest
        .trim_end()
        .lines()
        .map(|line| line.trim_start().strip_prefix('*'));
    match lines.collect::<Option<Vec<_>>>() {
        Some(lines) => format!("{first}\n{}", lines.join("\n")),
        None => text,
    }
}
