//! The options inside `#[tool(..)]`.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::meta::ParseNestedMeta;
use syn::parse::Parser;
use syn::{Expr, Lit, LitStr, Path};

use super::preview::Preview;
use crate::errors::{self, Errors};
use crate::pattern;
use crate::spelling::{literal, maybe_quoted, string_literal};

const KNOWN: [&str; 16] = [
    "read_only",
    "idempotent",
    "destructive",
    "name",
    "alias",
    "group",
    "summary",
    "preview",
    "timeout",
    "max_output",
    "truncation_hint",
    "open_world",
    "text",
    "regex",
    "lark",
    "crate",
];

#[derive(Default)]
pub(super) struct Options {
    /// A variant of core's `Effect`.
    pub(super) effect: Option<Ident>,
    pub(super) name: Option<LitStr>,
    pub(super) aliases: Vec<LitStr>,
    pub(super) summary: Option<LitStr>,
    pub(super) preview: Option<Preview>,
    pub(super) krate: Option<Path>,
    pub(super) takes_text: bool,
    /// Fields of core's `Options`, with their values.
    pub(super) fields: Vec<(&'static str, TokenStream)>,
}

impl Options {
    pub(super) fn parse(tokens: TokenStream, errors: &mut Errors) -> Self {
        let mut options = Self::default();
        let before = errors.count();
        let parsed = syn::meta::parser(|option| options.option(&option, errors)).parse2(tokens);
        errors.keep(parsed);
        // An option that was not understood may have been the effect.
        if errors.count() > before {
            options
                .effect
                .get_or_insert_with(|| Ident::new("Destructive", Span::call_site()));
        }
        if let (Some(summary), Some(_)) = (&options.summary, &options.preview) {
            errors.at(
                summary,
                "`preview` writes the summary, so this one would never be shown; keep one of them",
            );
        }
        if options.takes_text && options.fields.iter().all(|(field, _)| *field != "input") {
            options
                .fields
                .push(("input", quote!(__toolkit::Input::Text)));
        }
        options
    }

    fn option(&mut self, option: &ParseNestedMeta<'_>, errors: &mut Errors) -> syn::Result<()> {
        let name = errors::name(option);
        match name.as_str() {
            "read_only" => self.effect("ReadOnly", option, errors),
            "idempotent" => self.effect("Idempotent", option, errors),
            "destructive" => self.effect("Destructive", option, errors),
            "name" => errors.set(&mut self.name, option, option.value()?.parse()?),
            "alias" => self.aliases.push(option.value()?.parse()?),
            "summary" => errors.set(&mut self.summary, option, option.value()?.parse()?),
            "preview" => errors.set(&mut self.preview, option, maybe_quoted(option.value()?)?),
            "crate" => errors.set(&mut self.krate, option, maybe_quoted(option.value()?)?),
            "open_world" => self.field("open_world", Ok(quote!(true)), option, errors),
            "text" => self.takes_text = true,
            "group" => {
                let group: LitStr = option.value()?.parse()?;
                check_name("group", &group.value(), group.span(), errors);
                self.field("group", Ok(quote!(__toolkit::Some(#group))), option, errors);
            }
            "timeout" => self.field(
                "timeout",
                timeout(&option.value()?.parse()?),
                option,
                errors,
            ),
            "max_output" => self.field(
                "max_output",
                max_output(&option.value()?.parse()?),
                option,
                errors,
            ),
            "truncation_hint" => {
                let hint: Expr = option.value()?.parse()?;
                self.field(
                    "truncation_hint",
                    Ok(quote!(__toolkit::Some(#hint))),
                    option,
                    errors,
                );
            }
            "regex" | "lark" => {
                self.takes_text = true;
                let input = if name == "regex" {
                    regex(&option.value()?.parse()?)
                } else {
                    lark(&option.value()?.parse()?)
                };
                self.field("input", input, option, errors);
            }
            _ => errors.unknown(option, &KNOWN)?,
        }
        Ok(())
    }

    fn effect(&mut self, variant: &str, option: &ParseNestedMeta<'_>, errors: &mut Errors) {
        if self
            .effect
            .replace(Ident::new(variant, Span::call_site()))
            .is_some()
        {
            errors.at(&option.path, "a tool has one effect; keep the stronger one");
        }
    }

    fn field(
        &mut self,
        field: &'static str,
        value: syn::Result<TokenStream>,
        option: &ParseNestedMeta<'_>,
        errors: &mut Errors,
    ) {
        if self.fields.iter().any(|(earlier, _)| *earlier == field) {
            errors.set(&mut Some(()), option, ());
        } else if let Some(value) = errors.keep(value) {
            self.fields.push((field, value));
        }
    }
}

/// The options on an `impl` block, ready to go before each method's own.
pub(super) fn for_all_methods(tokens: &TokenStream, errors: &mut Errors) -> TokenStream {
    let mut shared = TokenStream::new();
    let parser = syn::meta::parser(|option| {
        if !option.path.is_ident("group") && !option.path.is_ident("crate") {
            return Err(option.error("an `impl` block takes only `group` and `crate`; put the other options on each method"));
        }
        let (name, value) = (&option.path, option.value()?.parse::<Expr>()?);
        shared.extend(quote!(#name = #value,));
        Ok(())
    });
    errors.keep(parser.parse2(tokens.clone()));
    shared
}

pub(super) fn check_name(kind: &str, name: &str, span: Span, errors: &mut Errors) {
    let problem = match name
        .chars()
        .find(|c| !c.is_ascii_alphanumeric() && !"_-".contains(*c))
    {
        Some(character) => format!(
            "the API refuses {character:?} in a {kind} name; use ASCII letters, digits, `_` and `-`"
        ),
        None if !(1..=64).contains(&name.len()) => format!(
            "a {kind} name has 1 to 64 characters, and this has {}",
            name.len()
        ),
        None => return,
    };
    errors.at_span(span, problem);
}

fn timeout(value: &Expr) -> syn::Result<TokenStream> {
    if literal(value).is_none() {
        return Ok(quote!(__toolkit::Some(#value)));
    }
    let text = string_literal(value).map(LitStr::value).unwrap_or_default();
    let units = [("ms", 1), ("s", 1000), ("m", 60_000), ("h", 3_600_000)];
    let millis = units.iter().find_map(|(unit, scale)| {
        text.strip_suffix(unit)?
            .parse::<u64>()
            .ok()?
            .checked_mul(*scale)
    });
    match millis {
        Some(millis @ 1..) => {
            Ok(quote!(__toolkit::Some(__toolkit::Duration::from_millis(#millis))))
        }
        _ => Err(syn::Error::new_spanned(
            value,
            "a timeout is a whole number above zero with a unit, such as \"500ms\", \"30s\" or \"2m\"",
        )),
    }
}

fn max_output(value: &Expr) -> syn::Result<TokenStream> {
    match literal(value) {
        Some(Lit::Int(size)) if size.base10_digits() == "0" => Err(syn::Error::new_spanned(
            value,
            "a cap of zero would leave the model nothing to read",
        )),
        _ => Ok(quote!(__toolkit::Some(#value))),
    }
}

fn regex(grammar: &LitStr) -> syn::Result<TokenStream> {
    let checked = pattern::from_grammar(&grammar.value());
    let checked = checked.map_err(|why| {
        syn::Error::new_spanned(grammar, format_args!("unsupported regex: {why}"))
    })?;
    Ok(
        quote!(__toolkit::Input::Regex(__toolkit::Pattern { advertised: #grammar, checked: #checked })),
    )
}

/// Checks a grammar that is written in place. One from `include_str!` cannot be seen.
fn lark(grammar: &Expr) -> syn::Result<TokenStream> {
    if let Some(text) = string_literal(grammar).map(LitStr::value) {
        let starts = |prefix: &'static str| {
            text.lines().filter_map(move |line| {
                line.trim_start()
                    .trim_start_matches(['?', '!'])
                    .strip_prefix(prefix)
            })
        };
        let problem = if starts("%declare").next().is_some() {
            Some("the API does not support `%declare`")
        } else if starts("%import").any(|module| !module.trim_start().starts_with("common")) {
            Some("the API can `%import` only from `common`")
        } else {
            (!starts("start").any(|rest| rest.trim_start().starts_with(':')))
                .then_some("a Lark grammar needs a `start:` rule")
        };
        if let Some(problem) = problem {
            return Err(syn::Error::new_spanned(grammar.to_token_stream(), problem));
        }
    }
    Ok(quote!(__toolkit::Input::Lark(#grammar)))
}
