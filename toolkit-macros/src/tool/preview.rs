//! `preview = describe`, or `preview = describe(db, draft_id)`.

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::spanned::Spanned;
use syn::{ExprPath, Token, Type, parenthesized, token};

use super::parameter::Parameter;
use crate::errors::{Errors, suggest};
use crate::spelling::{call_at, detach};

pub(super) struct Preview {
    function: ExprPath,
    /// The tool's parameters that it takes, unless it takes them all.
    takes: Option<Vec<Ident>>,
}

impl Parse for Preview {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let function = input.parse()?;
        if input.peek(Token![.]) {
            return Err(input.error(
                "name a method by its path, and list `self` like any parameter: `Self::describe(self, id)`",
            ));
        }
        if !input.peek(token::Paren) {
            return Ok(Self {
                function,
                takes: None,
            });
        }
        let list;
        parenthesized!(list in input);
        let names = list.parse_terminated(Ident::parse_any, Token![,]).map_err(|error| {
            syn::Error::new(error.span(), "list the tool's parameters by name alone, as in `describe(db, draft_id)`; each is passed as the tool takes it")
        })?;
        Ok(Self {
            function,
            takes: Some(names.into_iter().collect()),
        })
    }
}

impl Preview {
    /// The call, not yet awaited. `arguments` has an expression and a comma for each of `parameters`.
    pub(super) fn call(
        &self,
        parameters: &[Parameter<'_>],
        arguments: &[TokenStream],
        self_type: Option<&Type>,
        errors: &mut Errors,
    ) -> Option<TokenStream> {
        let before = errors.count();
        let names: Vec<_> = parameters.iter().map(|it| it.name.as_str()).collect();
        let mut taken = match self.takes {
            Some(_) => Vec::new(),
            None => (0..parameters.len()).collect(),
        };
        for ident in self.takes.iter().flatten() {
            let name = ident.unraw().to_string();
            match names.iter().position(|it| *it == name) {
                Some(index) if taken.contains(&index) => errors.at(
                    ident,
                    format_args!("`{name}` is listed twice; keep one of them"),
                ),
                Some(index) => taken.push(index),
                None => errors.at(
                    ident,
                    format_args!("`{name}` is not a parameter; {}", suggest(&name, &names)),
                ),
            }
        }
        let function = detach(&self.function, self_type);
        let arguments = taken.iter().map(|index| &arguments[*index]);
        // Of a bare path that does not fit, the compiler would suggest making a closure.
        let function = call_at(&self.function, quote!(__toolkit::identity), &function);
        let arguments = quote!((#(#arguments)*), #function);
        let returned = call_at(&self.function, quote!(__toolkit::preview), &arguments);
        let described = Ident::new("described", self.function.span());
        // Unlike `let`, a `match` keeps alive the temporaries that the arguments borrow.
        let call = quote!(match #returned {
            __returned => __toolkit::probe(&__returned).#described(__returned),
        });
        (errors.count() == before).then_some(call)
    }
}
