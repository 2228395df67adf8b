//! The function that core runs a call through.
//!
//! It is compiled once per tool, so it is kept small. An `async` block would be a quarter of a
//! tool's compile time, so it has one only if it must own what it lends.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{ReturnType, Signature};

use super::parameter::{Access, Origin, Parameter, Passing, Projection};
use crate::spelling::{call_at, mentions};

/// `preview` makes the call of the tool's preview, if it has one, from the tool's arguments.
pub(super) fn function(
    sig: &Signature,
    path: &TokenStream,
    parameters: &[Parameter<'_>],
    preview: impl FnOnce(&[TokenStream]) -> Option<TokenStream>,
) -> TokenStream {
    let call = Ident::new("__call", Span::call_site());
    let Steps {
        decode,
        prepare,
        arguments,
        settle,
    } = Steps::new(parameters, &call);
    let is_owner = parameters.iter().any(Parameter::needs_owner);
    let boxed = |future: &TokenStream| call_at(&sig.ident, quote!(__toolkit::Box::pin), future);
    let record = |future: &TokenStream, span| {
        let handlers = handlers(span);
        if is_owner {
            let result = quote_spanned!(future.span()=> #future.await);
            quote!({
                let __result = #result;
                let __split = __toolkit::probe(&__result).split();
                __split.record(#handlers, __result, &mut #call);
            })
        } else {
            let future = boxed(future);
            quote!({
                let __future: __toolkit::BoxFuture<'_, _> = #future;
                let __split = __toolkit::output_of(&__future).split();
                __split.record_after(#handlers, __future, #call)
            })
        }
    };

    let returned = match &sig.output {
        ReturnType::Type(_, ty) => ty.span(),
        ReturnType::Default => sig.ident.span(),
    };
    let mut future = quote!(#path(#(#arguments)*));
    // A missing `async` has been reported, and should cause no second error.
    if sig.asyncness.is_none() && !mentions(&sig.output, &["Future".to_owned()]) {
        future = quote!(::core::future::ready(#future));
    }
    let mut invoke = record(&future, returned);
    if let Some(preview) = preview(&arguments) {
        let previewed = record(&preview, preview.span());
        invoke = quote!(if #call.previews() #previewed else #invoke);
    }
    let mut rest = quote!(#prepare #invoke #settle);
    if is_owner {
        rest = boxed(&quote!(async move { #rest }));
    }
    quote!(fn __run(mut #call: __toolkit::Call<'_>) -> __toolkit::Running<'_> {
        #decode
        if #call.proceeds() { __toolkit::Some({ #rest }) } else { __toolkit::None }
    })
}

/// The functions that record a value and an error. A value that cannot be sent is reported at `span`.
fn handlers(span: Span) -> TokenStream {
    let succeed = Ident::new("succeed", span);
    quote!(__split.value.#succeed(), (&&&&&__split.error).fail())
}

/// What the parameters add to each part of the function.
#[derive(Default)]
struct Steps {
    decode: TokenStream,
    prepare: TokenStream,
    /// An expression and a comma for each parameter.
    arguments: Vec<TokenStream>,
    settle: TokenStream,
}

impl Steps {
    fn new(parameters: &[Parameter<'_>], call: &Ident) -> Self {
        let mut steps = Self::default();
        for parameter in parameters {
            let (cfg, argument) = (parameter.cfg(), steps.argument(parameter, call));
            steps.arguments.push(quote!(#cfg #argument,));
        }
        steps
    }

    fn argument(&mut self, parameter: &Parameter<'_>, call: &Ident) -> TokenStream {
        let (cfg, ty, span) = (parameter.cfg(), &parameter.ty, parameter.span);
        let index = self.arguments.len();
        let local = format_ident!("__argument_{index}", span = span);
        match &parameter.origin {
            Origin::Model {
                passing, strict, ..
            } => {
                let value = match strict.stand_in {
                    Some(_) => quote_spanned!(ty.span()=> #call.argument::<#ty>()),
                    None => {
                        quote_spanned!(ty.span()=> __toolkit::Probe::<#ty>::argument(&mut #call))
                    }
                };
                self.decode.extend(quote!(#cfg let #local = #value;));
                let Passing::Reference {
                    is_optional,
                    is_mutable,
                    is_slice,
                } = *passing
                else {
                    return quote_spanned!(span=> #local.take());
                };
                let (mutable, deref) =
                    (is_mutable.then(|| quote!(mut)), is_slice.then(|| quote!(*)));
                match (is_optional, is_mutable, is_slice) {
                    (false, ..) => quote!(&#mutable #deref #local.take()),
                    (true, false, false) => quote!(#local.take().as_ref()),
                    (true, false, true) => quote!(#local.take().as_deref()),
                    (true, true, false) => quote!(#local.take().as_mut()),
                    (true, true, true) => quote!(#local.take().as_deref_mut()),
                }
            }
            Origin::Injected { access, projection } => {
                let value = match access {
                    Access::Lend => quote!(#call.lend::<#ty>()),
                    Access::Clone => {
                        quote_spanned!(ty.span()=> <#ty as __toolkit::Cloned>::cloned(#call.lend()))
                    }
                    Access::Lease => {
                        self.prepare.extend(quote!(#cfg let __toolkit::Some(mut #local) = #call.lease::<#ty>().await else { return };));
                        self.settle.extend(quote!(#cfg #call.settle(#local).await;));
                        quote!(#local.get())
                    }
                };
                let Some(Projection {
                    pattern,
                    body,
                    target,
                    ..
                }) = projection
                else {
                    return value;
                };
                let projected = format_ident!("__projected_{index}", span = body.span());
                self.prepare.extend(
                    quote!(#cfg let #projected: #target = { let #pattern = #value; #body };),
                );
                projected.into_token_stream()
            }
        }
    }
}
