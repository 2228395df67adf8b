//! `#[tool]`, on a function or on an `impl` block.

mod conditional;
mod expand;
mod options;
mod parameter;
mod preview;
mod run;
mod summary;

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::discouraged::Speculative;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Attribute, FnArg, ItemImpl, Meta, Path, Signature, Token, Visibility};

use crate::errors::Errors;

pub(crate) fn expand(options: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let mut output = match syn::parse2::<Function>(item.clone()) {
        Ok(function) => {
            let declaration = expand::declaration(options, &function, None, &mut errors);
            let function = function.cleaned();
            quote!(#function #declaration)
        }
        Err(error) => methods(&options, item.clone(), &mut errors).unwrap_or_else(|| {
            // A function with a syntax error gets the compiler's own message.
            if !item
                .clone()
                .into_iter()
                .any(|token| matches!(token, TokenTree::Ident(it) if it == "fn"))
            {
                errors.at_span(
                    error.span(),
                    "`#[tool]` goes on an async function, or on the `impl` block of one",
                );
            }
            item
        }),
    };
    output.extend(errors.into_tokens());
    output
}

/// A function whose body is left unparsed, so that the compiler reports its errors.
struct Function {
    attrs: Vec<Attribute>,
    vis: Visibility,
    sig: Signature,
    body: TokenTree,
    /// The conditions of a method's `#[cfg_attr(.., tool)]`: it is a tool only if they hold.
    enabled_if: Vec<TokenStream>,
    /// The conditions of our attributes on its parameters, which have been taken to hold.
    assumed: Vec<TokenStream>,
}

impl Parse for Function {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let mut attrs = input.call(Attribute::parse_outer)?;
        let (vis, mut sig) = (input.parse()?, input.parse()?);
        let assumed = parameter_attrs(&mut sig)
            .flat_map(|attrs| conditional::unwrap(attrs, is_for_a_parameter));
        Ok(Self {
            assumed: assumed.collect(),
            enabled_if: conditional::unwrap(&mut attrs, is_tool),
            attrs,
            vis,
            sig,
            body: input.parse()?,
        })
    }
}

fn parameter_attrs(sig: &mut Signature) -> impl Iterator<Item = &mut Vec<Attribute>> {
    sig.inputs.iter_mut().map(|input| match input {
        FnArg::Receiver(receiver) => &mut receiver.attrs,
        FnArg::Typed(typed) => &mut typed.attrs,
    })
}

fn is_for_a_parameter(attribute: &Path) -> bool {
    ["doc", "inject", "strict", "serde"]
        .iter()
        .any(|ours| attribute.is_ident(ours))
}

fn is_tool(attribute: &Path) -> bool {
    attribute
        .segments
        .last()
        .is_some_and(|last| last.ident == "tool")
}

impl Function {
    /// The attributes at the start of the body, such as `//!` comments.
    fn inner_attrs(&self) -> Vec<Attribute> {
        let leading = |input: ParseStream<'_>| {
            let attrs = input.call(Attribute::parse_inner)?;
            input.parse::<TokenStream>().map(|_| attrs)
        };
        match &self.body {
            TokenTree::Group(body)
                if body.stream().into_iter().next().is_some_and(
                    |it| matches!(it, TokenTree::Punct(it) if it.as_char() == '#'),
                ) =>
            {
                leading.parse2(body.stream()).unwrap_or_default()
            }
            _ => Vec::new(),
        }
    }

    /// The function without the attributes that Rust does not allow on a parameter.
    fn cleaned(mut self) -> TokenStream {
        for attrs in parameter_attrs(&mut self.sig) {
            attrs.retain(|attr| !is_for_a_parameter(attr.path()));
        }
        let Self {
            attrs,
            vis,
            sig,
            body,
            ..
        } = self;
        // A tool has to be async, whether or not it awaits anything. Saying so twice is a lint too.
        let is_said = attrs.iter().any(|attr| match &attr.meta {
            Meta::List(list) => list.tokens.to_string().contains("unused_async"),
            _ => false,
        });
        let allow =
            (!is_said).then(|| quote_spanned!(sig.ident.span()=> #[allow(clippy::unused_async)]));
        quote!(#allow #(#attrs)* #vis #sig #body)
    }

    /// Removes a method's own `#[tool(..)]`, and returns its options.
    fn take_options(&mut self) -> Option<TokenStream> {
        let index = self.attrs.iter().position(|attr| is_tool(attr.path()))?;
        Some(match self.attrs.remove(index).meta {
            Meta::List(list) => list.tokens,
            _ => TokenStream::new(),
        })
    }
}

/// Expands an `impl` block, or returns `None` if `item` is not one.
fn methods(shared: &TokenStream, item: TokenStream, errors: &mut Errors) -> Option<TokenStream> {
    let mut header: Vec<_> = item.into_iter().collect();
    let Some(TokenTree::Group(body)) = header.pop() else {
        return None;
    };
    let block: ItemImpl = syn::parse2(quote!(#(#header)* {})).ok()?;
    let shared = options::for_all_methods(shared, errors);

    let (mut items, mut declarations) = (TokenStream::new(), TokenStream::new());
    let mut found = false;
    let scan = |input: ParseStream<'_>| {
        while !input.is_empty() {
            let ahead = input.fork();
            if input.peek(Token![#])
                && let Ok(mut method) = ahead.parse::<Function>()
                && let Some(options) = method.take_options()
            {
                input.advance_to(&ahead);
                declarations.extend(expand::declaration(
                    quote!(#shared #options),
                    &method,
                    Some(&block),
                    errors,
                ));
                items.extend(method.cleaned());
                found = true;
            } else {
                input.parse::<TokenTree>()?.to_tokens(&mut items);
            }
        }
        Ok(())
    };
    scan.parse2(body.stream()).ok()?;
    if !found {
        errors.at(
            &block.self_ty,
            "no method here is a tool; give each its effect, such as `#[tool(read_only)]`",
        );
    }
    let mut cleaned = Group::new(Delimiter::Brace, items);
    cleaned.set_span(body.span());
    Some(quote!(#(#header)* #cleaned #declarations))
}
