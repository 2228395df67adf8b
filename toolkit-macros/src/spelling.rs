//! The little that the macros read from how something is written.

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use serde_derive_internals::ungroup;
use syn::parse::ParseStream;
use syn::{Expr, GenericArgument, Lit, LitStr, Path, PathArguments, PathSegment, Type};

/// Sees through the invisible group around a `macro_rules!` fragment.
pub(crate) fn bare_expr(expr: &Expr) -> &Expr {
    match expr {
        Expr::Group(group) => bare_expr(&group.expr),
        _ => expr,
    }
}

pub(crate) fn bare_type(ty: &Type) -> &Type {
    match ungroup(ty) {
        Type::Paren(paren) => bare_type(&paren.elem),
        ty => ty,
    }
}

pub(crate) fn literal(expr: &Expr) -> Option<&Lit> {
    match bare_expr(expr) {
        Expr::Lit(expr) => Some(&expr.lit),
        _ => None,
    }
}

pub(crate) fn string_literal(expr: &Expr) -> Option<&LitStr> {
    match literal(expr)? {
        Lit::Str(text) => Some(text),
        _ => None,
    }
}

/// Takes a path or a type bare, or in quotes as serde does.
pub(crate) fn maybe_quoted<T: syn::parse::Parse>(input: ParseStream<'_>) -> syn::Result<T> {
    if input.peek(LitStr) {
        input.parse::<LitStr>()?.parse()
    } else {
        input.parse()
    }
}

pub(crate) fn last_segment(ty: &Type) -> Option<&PathSegment> {
    match bare_type(ty) {
        Type::Path(ty) => ty.path.segments.last(),
        _ => None,
    }
}

/// The types written directly inside `ty`.
pub(crate) fn inner_types(ty: &Type) -> Vec<&Type> {
    match (
        bare_type(ty),
        last_segment(ty).map(|segment| &segment.arguments),
    ) {
        (Type::Reference(it), _) => vec![&it.elem],
        (Type::Slice(it), _) => vec![&it.elem],
        (Type::Array(it), _) => vec![&it.elem],
        (_, Some(PathArguments::AngleBracketed(arguments))) => {
            let types = arguments.args.iter().filter_map(|argument| match argument {
                GenericArgument::Type(ty) => Some(ty),
                _ => None,
            });
            types.collect()
        }
        _ => Vec::new(),
    }
}

/// Whether any of `names` occurs in `tokens`, other than as an item of another module.
pub(crate) fn mentions(tokens: impl ToTokens, names: &[String]) -> bool {
    let tokens: Vec<_> = tokens.into_token_stream().into_iter().collect();
    tokens
        .iter()
        .enumerate()
        .any(|(index, token)| match (token, &tokens[..index]) {
            (TokenTree::Group(group), _) => mentions(group.stream(), names),
            (_, [.., TokenTree::Ident(module), _, TokenTree::Punct(colon)])
                if colon.as_char() == ':' && module != "crate" && module != "self" =>
            {
                false
            }
            (TokenTree::Ident(ident), _) => names.iter().any(|name| ident == name),
            _ => false,
        })
}

/// Makes part of a signature usable outside it: lifetimes become `'_`, and `Self` is spelled out.
pub(crate) fn detach(tokens: impl ToTokens, self_type: Option<&Type>) -> TokenStream {
    let mut after_tick = false;
    let detached = tokens.into_token_stream().into_iter().map(|token| {
        let is_tick = matches!(&token, TokenTree::Punct(punct) if punct.as_char() == '\'');
        let is_lifetime = std::mem::replace(&mut after_tick, is_tick);
        match token {
            TokenTree::Ident(ident) if is_lifetime && ident != "static" => {
                Ident::new("_", ident.span()).into()
            }
            TokenTree::Ident(ident) if ident == "Self" && self_type.is_some() => {
                // An error about it belongs where `Self` stands, and not at the `impl`.
                let own = self_type.to_token_stream().into_iter().map(|mut token| {
                    token.set_span(token.span().located_at(ident.span()));
                    token
                });
                Group::new(proc_macro2::Delimiter::None, own.collect()).into()
            }
            TokenTree::Group(group) => {
                let mut detached = Group::new(group.delimiter(), detach(group.stream(), self_type));
                detached.set_span(group.span());
                TokenTree::Group(detached)
            }
            token => token,
        }
    });
    detached.collect()
}

/// Wraps generated items, which reach `toolkit-core` as `__toolkit`.
pub(crate) fn scoped(krate: Option<&Path>, items: &TokenStream) -> TokenStream {
    let krate = krate.map_or_else(|| quote!(::toolkit_core), ToTokens::to_token_stream);
    quote! {
        const _: () = {
            use #krate::__private as __toolkit;
            #[allow(unused_imports)]
            use __toolkit::probes::*;
            #items
        };
    }
}

/// `callee(arguments)`, spanned so that an error in the call underlines all of `cause`.
pub(crate) fn call_at(
    cause: impl ToTokens,
    callee: TokenStream,
    arguments: &TokenStream,
) -> TokenStream {
    let mut spans = cause
        .into_token_stream()
        .into_iter()
        .map(|token| token.span());
    let start = spans.next().unwrap_or_else(proc_macro2::Span::call_site);
    let end = spans.last().unwrap_or(start);
    let callee = callee.into_iter().map(|mut token| {
        token.set_span(start);
        token
    });
    callee.chain(quote_spanned!(end=> (#arguments))).collect()
}

pub(crate) fn optional(value: Option<impl ToTokens>) -> TokenStream {
    value.map_or_else(
        || quote!(__toolkit::None),
        |value| quote!(__toolkit::Some(#value)),
    )
}
