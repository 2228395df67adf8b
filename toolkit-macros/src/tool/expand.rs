//! The declaration of one tool: constant data, and one function that calls the user's.

use std::collections::BTreeSet;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{GenericParam, ItemImpl, ReturnType, Safety, Signature, Type};

use super::options::{Options, check_name};
use super::parameter::{self, Access, Origin, Parameter};
use super::{Function, run, summary};
use crate::docs::Docs;
use crate::errors::Errors;
use crate::member::Member;
use crate::spelling::{bare_type, call_at, scoped};
use crate::strict::Place;

pub(super) fn declaration(
    options: TokenStream,
    function: &Function,
    block: Option<&ItemImpl>,
    errors: &mut Errors,
) -> Option<TokenStream> {
    let Function {
        attrs,
        sig,
        enabled_if,
        assumed,
        ..
    } = function;
    let ident = &sig.ident;
    let mut options = Options::parse(options, errors);
    let effect = options.effect.take().unwrap_or_else(|| {
        errors.at(ident, "say what this tool does to the world:\n`#[tool(read_only)]` changes nothing\n`#[tool(idempotent)]` is a write that is safe to repeat\n`#[tool(destructive)]` deletes, pays, sends or deploys, and runs only once approved");
        format_ident!("Destructive")
    });
    let docs = Docs::of(attrs.iter().chain(&function.inner_attrs()));
    if docs.say_nothing() {
        errors.at(ident, "a model chooses a tool by its description; add a doc comment that says what this one does and when to use it");
    }
    let name = names(&options, ident, errors);

    let self_type = block.map(|block| &*block.self_ty);
    let is_callable = check_signature(sig, block, errors);
    let parameters: Vec<_> = sig
        .inputs
        .iter()
        .filter_map(|input| Parameter::parse(input, self_type, errors))
        .collect();
    let (shape, checks) = shape(&parameters, &options, ident, errors);
    if !is_callable || parameters.len() < sig.inputs.len() {
        return None;
    }

    let path = match block.map(|block| (&block.self_ty, &block.trait_)) {
        Some((own, Some((implemented, _)))) => quote!(<#own as #implemented>::#ident),
        Some((own, None)) => quote!(<#own>::#ident),
        None => quote!(#ident),
    };
    let run = run::function(sig, &path, &parameters, |arguments| {
        options
            .preview
            .as_ref()?
            .call(&parameters, arguments, self_type, errors)
    });
    let injections = parameters.iter().filter_map(injection);
    let settings = settings(&options, &parameters, errors);
    let location = quote_spanned!(ident.span()=> __toolkit::Location::caller());
    let assumed = assumed.iter().map(|condition| {
        let message = "this is false while the function is a tool; give a parameter's attributes the same condition as `tool`";
        let error = syn::Error::new_spanned(condition, message).into_compile_error();
        quote!(#[cfg(not(#condition))] #error)
    });
    let items = quote! {
        #(#assumed)*
        #checks
        #run
        static __TOOL: __toolkit::Declaration = __toolkit::Declaration {
            name: #name,
            docs: #docs,
            effect: __toolkit::Effect::#effect,
            options: #settings,
            parameters: #shape,
            injections: &[#(#injections),*],
            function: __toolkit::function_id(&#path),
            location: #location,
            run: __run,
        };
        __toolkit::submit!(__toolkit::Registration(&__TOOL));
    };
    let cfg = parameter::cfg(attrs);
    let deprecated = attrs
        .iter()
        .any(|attr| attr.path().is_ident("deprecated"))
        .then(|| quote!(#[allow(deprecated)]));
    let scoped = scoped(options.krate.as_ref(), &items);
    Some(quote!(#cfg #(#[cfg(#enabled_if)])* #deprecated #scoped))
}

/// Checks the name and the aliases, and returns the name.
fn names(options: &Options, ident: &Ident, errors: &mut Errors) -> String {
    let (name, span) = match &options.name {
        Some(name) => (name.value(), name.span()),
        None => (ident.unraw().to_string(), ident.span()),
    };
    check_name("tool", &name, span, errors);
    let mut taken = BTreeSet::from([name.clone()]);
    for alias in &options.aliases {
        check_name("tool", &alias.value(), alias.span(), errors);
        if !taken.insert(alias.value()) {
            errors.at(alias, "the tool already has this name");
        }
    }
    name
}

/// Returns whether code that calls the function would compile.
fn check_signature(sig: &Signature, block: Option<&ItemImpl>, errors: &mut Errors) -> bool {
    if sig.asyncness.is_none() {
        errors.at(
            sig.fn_token,
            "a tool must be async; write `async fn`, and move blocking work to `spawn_blocking`",
        );
    }
    if let Safety::Unsafe(keyword) = sig.safety {
        errors.at(
            keyword,
            "a model cannot uphold the contract of an `unsafe` function; wrap it in a safe one",
        );
        return false;
    }
    if let ReturnType::Type(_, returned) = &sig.output
        && matches!(bare_type(returned), Type::Never(_))
    {
        errors.at(returned, "the model waits for a tool's result, so it must return; for endless work, spawn a task and return its id");
        return false;
    }
    let of_block = block.into_iter().flat_map(|block| &block.generics.params);
    let mut generics = of_block.chain(
        sig.generics
            .params
            .iter()
            .filter(|it| !matches!(it, GenericParam::Lifetime(_))),
    );
    let message = "a tool cannot be generic, because it is registered once with one schema; name the type, or inject a `&dyn Trait`";
    generics
        .next()
        .inspect(|generic| errors.at(generic, message))
        .is_none()
}

/// The object that the model fills in, as an expression of type `Shape`, and the items that check it.
fn shape(
    parameters: &[Parameter<'_>],
    options: &Options,
    ident: &Ident,
    errors: &mut Errors,
) -> (TokenStream, TokenStream) {
    let mut keys = BTreeSet::new();
    let (mut fields, mut checks) = (Vec::new(), TokenStream::new());
    for parameter in parameters {
        let Origin::Model {
            wire_name, strict, ..
        } = &parameter.origin
        else {
            continue;
        };
        let cfg = parameter.cfg();
        let wire_span = strict
            .rename
            .as_ref()
            .map_or(parameter.span, syn::LitStr::span);
        if !keys.insert(wire_name) && cfg.is_empty() {
            errors.at_span(
                wire_span,
                format_args!("two parameters are named `{wire_name}`; rename one of them"),
            );
        }
        let names = vec![
            (parameter.name.clone(), parameter.span),
            (wire_name.clone(), wire_span),
        ];
        let member = Member {
            place: Place::Parameter,
            names,
            ty: &parameter.ty,
            strict,
            recursive: false,
            refused: false,
        };
        let field = member.field(wire_name, &Docs::of(parameter.attrs), errors);
        if options.takes_text && fields.is_empty() {
            errors.defer(&parameter.ty, "raw_text", &field);
        }
        checks.extend(
            errors
                .take_deferred()
                .iter()
                .map(|check| quote!(#cfg const _: () = #check;)),
        );
        let renamed = strict.rename.iter().map(|_| &parameter.name);
        fields.push(quote!(#cfg #field #(.renamed_from(#renamed))*));
    }
    if options.takes_text && fields.len() != 1 {
        errors.at(
            ident,
            "a text tool has exactly one parameter that is not injected, which takes the text",
        );
    }
    let characters: usize = keys.iter().map(|key| key.chars().count()).sum();
    let arguments = quote!(&[#(#fields),*], #characters);
    (
        call_at(ident, quote!(__toolkit::Shape::parameters), &arguments),
        checks,
    )
}

fn injection(parameter: &Parameter<'_>) -> Option<TokenStream> {
    let Parameter {
        name,
        ty,
        origin: Origin::Injected { access, .. },
        ..
    } = parameter
    else {
        return None;
    };
    let cfg = parameter.cfg();
    let constructor = if *access == Access::Lease {
        quote!(leased)
    } else {
        quote!(lent)
    };
    Some(quote!(#cfg __toolkit::Injection::#constructor::<#ty>(#name)))
}

/// An expression of core's type `Options`.
fn settings(options: &Options, parameters: &[Parameter<'_>], errors: &mut Errors) -> TokenStream {
    let mut fields = options.fields.clone();
    if let aliases @ [_, ..] = &options.aliases[..] {
        fields.push(("aliases", quote!(&[#(#aliases),*])));
    }
    if let Some(template) = &options.summary {
        fields.push(("summary", summary::template(template, parameters, errors)));
    } else if options.preview.is_some() {
        fields.push(("summary", quote!(__toolkit::Summary::Preview)));
    }
    let fields = fields.iter().map(|(field, value)| {
        let field = Ident::new(field, Span::call_site());
        quote!(#field: #value)
    });
    quote!(__toolkit::Options { #(#fields,)* ..__toolkit::Options::NONE })
}
