//! A function's parameters, and where the value of each comes from.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use serde_derive_internals::attr::RenameRule;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{
    Attribute, Expr, ExprClosure, FnArg, Meta, Pat, PatType, Receiver, ReceiverKind, Type,
    parse_quote_spanned,
};

use crate::errors::Errors;
use crate::spelling::{bare_type, detach, inner_types, last_segment, mentions};
use crate::strict::{Place, Strict};

pub(super) struct Parameter<'a> {
    /// The name in Rust.
    pub(super) name: String,
    pub(super) span: Span,
    pub(super) attrs: &'a [Attribute],
    /// The type that is decoded or looked up.
    pub(super) ty: Type,
    pub(super) origin: Origin,
}

pub(super) enum Origin {
    Model {
        wire_name: String,
        strict: Box<Strict>,
        passing: Passing,
    },
    Injected {
        access: Access,
        projection: Option<Projection>,
    },
}

/// How a decoded value becomes the parameter.
#[derive(Clone, Copy)]
pub(super) enum Passing {
    Value,
    Reference {
        is_optional: bool,
        is_mutable: bool,
        is_slice: bool,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    Lend,
    Clone,
    Lease,
}

/// The closure of `#[inject(|pattern: Source| body)]`.
pub(super) struct Projection {
    pub(super) pattern: TokenStream,
    pub(super) body: TokenStream,
    /// The type of the parameter.
    pub(super) target: TokenStream,
    /// The body could be a reference to a value that it makes, as `&s.id.to_string()` is.
    pub(super) may_lend_temporary: bool,
}

impl<'a> Parameter<'a> {
    /// `None` if the parameter is beyond use, which has been reported.
    pub(super) fn parse(
        input: &'a FnArg,
        self_type: Option<&Type>,
        errors: &mut Errors,
    ) -> Option<Self> {
        let parsed = match input {
            FnArg::Receiver(receiver) => Self::receiver(receiver, self_type),
            FnArg::Typed(typed) => Self::typed(typed, self_type, errors),
        };
        errors.keep(parsed)
    }

    pub(super) fn wire_name(&self) -> Option<&str> {
        match &self.origin {
            Origin::Model { wire_name, .. } => Some(wire_name),
            Origin::Injected { .. } => None,
        }
    }

    /// Whether the function is lent something that the caller has to keep alive.
    pub(super) fn needs_owner(&self) -> bool {
        match &self.origin {
            Origin::Model { passing, .. } => !matches!(passing, Passing::Value),
            Origin::Injected { access, projection } => {
                *access == Access::Lease
                    || projection.as_ref().is_some_and(|it| it.may_lend_temporary)
            }
        }
    }

    /// The parameter's `#[cfg(..)]`, which holds for all that is generated from it.
    pub(super) fn cfg(&self) -> TokenStream {
        cfg(self.attrs)
    }

    fn receiver(receiver: &'a Receiver, self_type: Option<&Type>) -> syn::Result<Self> {
        let error = |message| Err(syn::Error::new_spanned(receiver, message));
        let Some(own) = self_type else {
            return error(
                "a method cannot see its own type; put a bare `#[tool]` on the `impl` block too",
            );
        };
        let (access, ty) = match &receiver.kind {
            ReceiverKind::Reference(_, _, Some(_)) => {
                return error(
                    "calls share the receiver, so it cannot be `&mut self`; take `&self`, and keep what changes in a `Mutex`",
                );
            }
            ReceiverKind::Reference(..) => (Access::Lend, own.clone()),
            ReceiverKind::Typed(_, ty) => injected(&syn::parse2(detach(ty, self_type))?),
            _ => (Access::Clone, own.clone()),
        };
        let origin = Origin::Injected {
            access,
            projection: None,
        };
        Ok(Self {
            name: "self".to_owned(),
            span: receiver.span(),
            attrs: &receiver.attrs,
            ty,
            origin,
        })
    }

    fn typed(
        typed: &'a PatType,
        self_type: Option<&Type>,
        errors: &mut Errors,
    ) -> syn::Result<Self> {
        let PatType { attrs, pat, .. } = typed;
        if mentions(&typed.ty, &["impl".to_owned()]) {
            return Err(syn::Error::new_spanned(
                &typed.ty,
                "`impl Trait` makes the function generic, and a tool has one schema; name the type, or inject a `&dyn Trait`",
            ));
        }
        let written: Type = syn::parse2(detach(&typed.ty, self_type))?;
        let (name, span) = name_of(pat).unwrap_or_else(|| ("_".to_owned(), pat.span()));
        let find = |name: &str| attrs.iter().find(|attr| attr.path().is_ident(name));
        if let Some(serde) = find("serde") {
            errors.at(serde, "serde's attributes do not apply to a parameter; use `#[strict(rename = ..)]` or `#[strict(default = ..)]`");
        }

        let (ty, origin) = if let Some(inject) = find("inject") {
            if let Some(strict) = find("strict") {
                errors.at(strict, "an injected value does not come from the model, so `#[strict]` does not apply to it");
            }
            let (source, projection) = projection(inject, &written, self_type)?.unzip();
            let (access, ty) = injected(&source.unwrap_or(written));
            (ty, Origin::Injected { access, projection })
        } else {
            let strict = Strict::parse(attrs, Place::Parameter, errors);
            let wire_name = strict.rename.as_ref().map_or_else(
                || name.trim_start_matches('_').to_owned(),
                syn::LitStr::value,
            );
            if wire_name.is_empty() {
                return Err(syn::Error::new_spanned(
                    pat,
                    "the model needs a name for this parameter; bind it to one, or add `#[strict(rename = \"..\")]`",
                ));
            }
            let (passing, ty) = decoded(&written)?;
            (
                ty,
                Origin::Model {
                    wire_name,
                    strict: strict.into(),
                    passing,
                },
            )
        };
        Ok(Self {
            name,
            span,
            attrs,
            ty,
            origin,
        })
    }
}

/// `id` for `id` or `BookId(id)`, and `date_range` for `DateRange { from, to }`.
fn name_of(pattern: &Pat) -> Option<(String, Span)> {
    match pattern {
        Pat::Ident(binding) => Some((binding.ident.unraw().to_string(), binding.ident.span())),
        Pat::Reference(reference) => name_of(&reference.pat),
        Pat::TupleStruct(wrapper) if wrapper.elems.len() == 1 => name_of(&wrapper.elems[0]),
        Pat::Struct(fields) => {
            let ident = &fields.path.segments.last()?.ident;
            let name = RenameRule::SnakeCase.apply_to_variant(&ident.unraw().to_string());
            Some((name, ident.span()))
        }
        _ => None,
    }
}

pub(super) fn cfg(attrs: &[Attribute]) -> TokenStream {
    let conditions = attrs.iter().filter(|attr| attr.path().is_ident("cfg"));
    quote!(#(#conditions)*)
}

fn injected(ty: &Type) -> (Access, Type) {
    match bare_type(ty) {
        Type::Reference(it) if it.mutability.is_some() => {
            (Access::Lease, bare_type(&it.elem).clone())
        }
        Type::Reference(it) if it.lifetime.as_ref().is_none_or(|it| it.ident != "static") => {
            (Access::Lend, bare_type(&it.elem).clone())
        }
        _ => (Access::Clone, ty.clone()),
    }
}

/// The source type and the closure of an `#[inject]` that has one.
fn projection(
    inject: &Attribute,
    target: &Type,
    self_type: Option<&Type>,
) -> syn::Result<Option<(Type, Projection)>> {
    if matches!(inject.meta, Meta::Path(_)) {
        return Ok(None);
    }
    let error = || {
        syn::Error::new_spanned(
            inject,
            "expected a closure of one typed argument, such as `#[inject(|s: &Session| &s.tenant)]`",
        )
    };
    let closure: ExprClosure = inject.parse_args().map_err(|_| error())?;
    let ([Pat::Type(source)], None) = (
        &closure.inputs.iter().collect::<Vec<_>>()[..],
        closure.asyncness,
    ) else {
        return Err(error());
    };
    let projection = Projection {
        pattern: source.pat.to_token_stream(),
        body: detach(&closure.body, self_type),
        target: target.to_token_stream(),
        may_lend_temporary: match &*closure.body {
            Expr::MethodCall(_) => false,
            Expr::Reference(reference) => !is_place(&reference.expr),
            other => !is_place(other),
        },
    };
    Ok(Some((
        syn::parse2(detach(&source.ty, self_type))?,
        projection,
    )))
}

fn is_place(expr: &Expr) -> bool {
    match expr {
        Expr::Field(field) => is_place(&field.base),
        other => matches!(other, Expr::Path(_)),
    }
}

/// The type to decode for a parameter. serde lends strings; other references need an owner.
fn decoded(ty: &Type) -> syn::Result<(Passing, Type)> {
    let optional = last_segment(ty)
        .filter(|it| it.ident == "Option")
        .and_then(|_| inner_types(ty).pop());
    let Type::Reference(reference) = bare_type(optional.unwrap_or(ty)) else {
        return Ok((Passing::Value, ty.clone()));
    };
    if let Some(lifetime) = reference
        .lifetime
        .as_ref()
        .filter(|it| it.ident == "static")
    {
        return Err(syn::Error::new_spanned(
            lifetime,
            "an argument lives only as long as the call; remove `'static`",
        ));
    }
    let target = bare_type(&reference.elem);
    if last_segment(target).is_some_and(|it| it.ident == "str" || it.ident == "Path") {
        return Ok((Passing::Value, ty.clone()));
    }
    let (is_slice, owner) = match target {
        Type::Slice(syn::TypeSlice { elem, .. }) => (
            true,
            parse_quote_spanned!(elem.span()=> __toolkit::Vec<#elem>),
        ),
        _ => (false, target.clone()),
    };
    let passing = Passing::Reference {
        is_optional: optional.is_some(),
        is_mutable: reference.mutability.is_some(),
        is_slice,
    };
    let decoded = match optional {
        Some(_) => parse_quote_spanned!(target.span()=> ::core::option::Option<#owner>),
        None => owner,
    };
    Ok((passing, decoded))
}
