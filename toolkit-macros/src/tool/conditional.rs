//! `#[cfg_attr(..)]` on a parameter or a method, which the compiler hands to a macro unexpanded.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::{Attribute, Meta, Path, Token, parse_quote};

/// Makes the attributes that are `ours` unconditional, and returns the conditions that they had.
pub(super) fn unwrap(attrs: &mut Vec<Attribute>, ours: impl Fn(&Path) -> bool) -> Vec<TokenStream> {
    let mut conditions = Vec::new();
    for attr in std::mem::take(attrs) {
        match split(&attr) {
            Some((condition, inner)) if inner.iter().any(|meta| ours(meta.path())) => {
                attrs.extend(inner.into_iter().map(|meta| {
                    if ours(meta.path()) {
                        Attribute {
                            meta,
                            ..attr.clone()
                        }
                    } else {
                        parse_quote!(#[cfg_attr(#condition, #meta)])
                    }
                }));
                conditions.push(condition);
            }
            _ => attrs.push(attr),
        }
    }
    conditions
}

fn split(attr: &Attribute) -> Option<(TokenStream, Vec<Meta>)> {
    if !attr.path().is_ident("cfg_attr") {
        return None;
    }
    let parts = attr.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated);
    let mut parts = parts.ok()?.into_iter();
    Some((parts.next()?.into_token_stream(), parts.collect()))
}
