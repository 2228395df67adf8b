//! `#[derive(StrictSchema)]`. serde's own parser reads the `#[serde(..)]` attributes.

use std::collections::BTreeSet;

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use serde_derive_internals::ast::{Container, Data, Field, Style, Variant};
use serde_derive_internals::attr::{self, TagType};
use serde_derive_internals::name::Name;
use serde_derive_internals::{Ctxt, Derive};
use syn::ext::IdentExt;
use syn::{DeriveInput, Type, WherePredicate, parse_quote};

use crate::docs::Docs;
use crate::errors::Errors;
use crate::member::{self, Member, refuse_names, refused};
use crate::spelling::{call_at, mentions, optional, scoped};
use crate::strict::{Place, Strict};

pub(crate) fn expand(input: &DeriveInput) -> TokenStream {
    let mut errors = Errors::default();
    let strict = Strict::parse(&input.attrs, Place::Container, &mut errors);
    let mut generics = input.generics.clone();

    let serde = Ctxt::new();
    let container = Container::from_ast(
        &serde,
        input,
        Derive::Deserialize,
        &Ident::new("__toolkit", Span::call_site()),
    );
    let shape = match (serde.check(), container) {
        (Ok(()), Some(container)) => {
            let mut deriver = Deriver {
                container: &container,
                errors: &mut errors,
                bounds: Vec::new(),
            };
            let shape = deriver.container(&strict);
            generics
                .make_where_clause()
                .predicates
                .extend(deriver.bounds);
            shape
        }
        (checked, _) => {
            // The compiler shows this once, although `Deserialize` reports it too.
            errors.keep(checked);
            refused()
        }
    };

    let ident = &input.ident;
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    // A constant is evaluated only when used, and its errors belong with the type.
    let evaluate = generics
        .params
        .is_empty()
        .then(|| quote!(const _: &__toolkit::Shape = <#ident as __toolkit::StrictSchema>::SHAPE;));
    let items = quote! {
        #[automatically_derived]
        impl #impl_generics __toolkit::StrictSchema for #ident #type_generics #where_clause {
            const SHAPE: &'static __toolkit::Shape = #shape;
        }
        #evaluate
    };
    let mut output = errors.into_tokens();
    output.extend(scoped(strict.krate.as_ref(), &items));
    output
}

/// Its methods return expressions of type `&Shape`.
struct Deriver<'a> {
    container: &'a Container<'a>,
    errors: &'a mut Errors,
    bounds: Vec<WherePredicate>,
}

impl Deriver<'_> {
    fn container(&mut self, strict: &Strict) -> TokenStream {
        let Container {
            ident,
            attrs,
            data,
            original,
            ..
        } = self.container;
        let name = ident.unraw().to_string();
        let is_closed_set =
            matches!(data, Data::Enum(variants) if variants.iter().all(|it| it.fields.is_empty()));
        if member::is_credential(&name) && !is_closed_set && strict.not_auth.is_none() {
            refuse_names(
                &[(name.clone(), ident.span())],
                Place::Container,
                self.errors,
            );
        }

        let source = strict
            .stand_in
            .as_ref()
            .or(attrs.type_from())
            .or(attrs.type_try_from());
        let shape = match (source, data) {
            (Some(source), _) => {
                self.member(source, Vec::new(), &Strict::default(), |it, errors| {
                    it.shape(errors)
                })
            }
            (None, Data::Enum(variants)) => self.enumeration(variants),
            (None, Data::Struct(_, fields)) if attrs.transparent() => {
                let field = fields.iter().find(|field| field.attrs.transparent());
                field.map_or_else(refused, |field| self.inner(field))
            }
            (None, Data::Struct(style, fields)) => {
                let payload = self.payload(*style, fields, ident);
                payload.unwrap_or_else(|| member::shape_of(&parse_quote!(())))
            }
        };
        let shape = strict.refine(shape);
        let id = optional((!is_closed_set).then(|| quote!(::core::any::type_name::<Self>)));
        let (docs, not_auth) = (
            Docs::of(&original.attrs),
            optional(strict.not_auth.as_ref()),
        );
        quote! {
            &__toolkit::Shape::named(#shape, &__toolkit::About { ident: #name, id: #id, docs: #docs, not_auth: #not_auth })
        }
    }

    /// The data of a struct or a variant, if it has any.
    fn payload(
        &mut self,
        style: Style,
        fields: &[Field<'_>],
        owner: &Ident,
    ) -> Option<TokenStream> {
        match (style, fields) {
            (Style::Struct, _) => Some(self.object(fields, owner)),
            (Style::Newtype, [field]) if !field.attrs.skip_deserializing() => {
                Some(self.inner(field))
            }
            (Style::Tuple, _) => {
                self.errors
                    .at(owner, "strict mode has no tuples; give the fields names");
                Some(refused())
            }
            (Style::Unit | Style::Newtype, _) => None,
        }
    }

    fn object(&mut self, fields: &[Field<'_>], owner: &Ident) -> TokenStream {
        let mut keys = BTreeSet::new();
        let mut expanded = Vec::new();
        for field in fields
            .iter()
            .filter(|field| !field.attrs.skip_deserializing())
        {
            if field.attrs.flatten() {
                let shape = self.inner(field);
                expanded.push(call_at(
                    field.ty,
                    quote!(__toolkit::Field::flattened),
                    &shape,
                ));
                continue;
            }
            let key = field.attrs.name().deserialize_name();
            self.claim(&mut keys, key);
            let strict = Strict::parse(&field.original.attrs, Place::Field, self.errors);
            let docs = Docs::of(&field.original.attrs);
            let described = self.field(field, &strict, |it, errors| {
                it.field(&key.value, &docs, errors)
            });
            let default = self.serde_default(field, &strict).into_iter();
            expanded.push(quote!(#described #(.or_serde(|| #default))*));
        }
        let characters: usize = keys.iter().map(|key| key.chars().count()).sum();
        let denies_unknown = self.container.attrs.deny_unknown_fields();
        let object = call_at(
            owner,
            quote!(__toolkit::Shape::object),
            &quote!(&[#(#expanded),*], #characters, #denies_unknown),
        );
        quote!(&#object)
    }

    /// A field without a key of its own.
    fn inner(&mut self, field: &Field<'_>) -> TokenStream {
        let strict = Strict::parse(&field.original.attrs, Place::Inner, self.errors);
        self.field(field, &strict, |it, errors| it.shape(errors))
    }

    fn field(
        &mut self,
        field: &Field<'_>,
        strict: &Strict,
        expand: impl FnOnce(&Member<'_>, &mut Errors) -> TokenStream,
    ) -> TokenStream {
        let mut ty = field.ty;
        let placeholder = parse_quote!(__toolkit::Refused);
        if let (Some(_), None) = (field.attrs.deserialize_with(), &strict.stand_in) {
            let message = "this field has its own deserialiser, so its type does not tell its JSON; name the type that it reads: `#[strict(as = String)]`";
            self.errors.at(ty, message);
            ty = &placeholder;
        }
        let ident = field
            .original
            .ident
            .as_ref()
            .filter(|_| !field.attrs.flatten());
        let names = ident.map(|ident| names(ident, field.attrs.aliases()));
        self.member(ty, names.unwrap_or_default(), strict, expand)
    }

    fn member(
        &mut self,
        ty: &Type,
        names: Vec<(String, Span)>,
        strict: &Strict,
        expand: impl FnOnce(&Member<'_>, &mut Errors) -> TokenStream,
    ) -> TokenStream {
        let described = strict.stand_in.as_ref().unwrap_or(ty);
        let recursive = mentions(
            described,
            &[self.container.ident.to_string(), "Self".to_owned()],
        );
        let parameters = self.parameters_in(described);
        if recursive || strict.recursive.is_some() {
            // A bound on the whole type would ask for the impl that is being written.
            self.bounds.extend(
                parameters
                    .iter()
                    .map(|it| -> WherePredicate { parse_quote!(#it: __toolkit::StrictSchema) }),
            );
        } else if !parameters.is_empty() {
            self.bounds
                .push(parse_quote!(#described: __toolkit::StrictSchema));
        }
        expand(
            &Member {
                place: Place::Field,
                names,
                ty,
                strict,
                recursive,
            },
            self.errors,
        )
    }

    fn parameters_in(&self, ty: &Type) -> Vec<Ident> {
        let parameters = self
            .container
            .generics
            .type_params()
            .map(|it| it.ident.clone());
        parameters
            .filter(|ident| mentions(ty, &[ident.to_string()]))
            .collect()
    }

    /// An expression that gives serde's default as JSON, or `None` where that cannot be known.
    fn serde_default(&self, field: &Field<'_>, strict: &Strict) -> Option<TokenStream> {
        let Field { ty, member, .. } = field;
        let outer = &self.container.attrs;
        let value = match (field.attrs.default(), outer.default()) {
            _ if strict.default.is_some() => return None,
            (attr::Default::None, attr::Default::None) => return None,
            (attr::Default::Default, _) => quote!(::core::default::Default::default()),
            (attr::Default::Path(path), _) => quote!(#path()),
            (_, attr::Default::Default) => {
                quote!(<Self as ::core::default::Default>::default().#member)
            }
            (_, attr::Default::Path(path)) => quote!(#path().#member),
        };
        let is_generic = match field.attrs.default() {
            attr::Default::None => !self.container.generics.params.is_empty(),
            _ => !self.parameters_in(ty).is_empty(),
        };
        Some(
            if is_generic || strict.stand_in.is_some() || outer.remote().is_some() {
                quote!(__toolkit::None)
            } else {
                quote!(__toolkit::Probe::<#ty>::default_json(&#value))
            },
        )
    }

    fn enumeration(&mut self, variants: &[Variant<'_>]) -> TokenStream {
        let ident = &self.container.ident;
        let variants: Vec<_> = variants
            .iter()
            .filter(|it| !it.attrs.skip_deserializing())
            .collect();
        if variants.is_empty() {
            self.errors.at(
                ident,
                "an enum without variants has no value that a model could send",
            );
        }
        let keys = match self.container.attrs.tag() {
            TagType::Internal { tag } => vec![tag],
            TagType::Adjacent { tag, content } => vec![tag, content],
            TagType::External | TagType::None => Vec::new(),
        };
        if Strict::parse(
            &self.container.original.attrs,
            Place::Container,
            &mut Errors::default(),
        )
        .not_auth
        .is_none()
        {
            let names: Vec<_> = keys
                .iter()
                .map(|key| ((*key).clone(), ident.span()))
                .collect();
            refuse_names(&names, Place::Container, self.errors);
        }

        let mut names = BTreeSet::new();
        let expanded: Vec<_> = variants
            .iter()
            .map(|variant| self.variant(variant, &mut names))
            .collect();
        let of_names: usize = names.iter().map(|name| name.chars().count()).sum();
        let values = variants.iter().filter(|it| it.fields.is_empty()).count();
        if keys.is_empty() && values > 250 && of_names > 15_000 {
            self.errors.at(ident, format_args!("an enum of more than 250 values may have 15000 characters in all, and this has {of_names}; shorten them, or take a string"));
        }
        let characters =
            of_names + variants.len() * keys.iter().map(|key| key.chars().count()).sum::<usize>();
        let shape = call_at(
            ident,
            quote!(__toolkit::Shape::enumeration),
            &quote!(&[#(#expanded),*], #characters),
        );
        quote!(&#shape)
    }

    /// An expression of core's type `Variant`.
    fn variant(&mut self, variant: &Variant<'_>, taken: &mut BTreeSet<String>) -> TokenStream {
        let Variant {
            ident,
            attrs,
            style,
            fields,
            original,
        } = variant;
        let strict = Strict::parse(&original.attrs, Place::Variant, self.errors);
        let name = attrs.name().deserialize_name();
        let tag = if attrs.untagged() {
            &TagType::None
        } else {
            self.container.attrs.tag()
        };
        if !matches!(tag, TagType::None) {
            self.claim(taken, name);
            if name.value.contains(['"', '\n']) {
                self.errors.keep::<()>(Err(syn::Error::new(
                    name.span,
                    "the API refuses an enum value with a `\"` or a line break; rename it",
                )));
            }
        }
        if attrs.deserialize_with().is_some() {
            self.errors.at(ident, "this variant has its own deserialiser, so its JSON is unknown; move `with` to its field, beside `#[strict(as = ..)]`");
        }
        // The variant's name is a key, or else the only name that its value has.
        let names_a_value = matches!(
            (style, tag),
            (Style::Newtype, _) | (Style::Struct, TagType::External)
        );
        if names_a_value && strict.not_auth.is_none() {
            refuse_names(&names(ident, attrs.aliases()), Place::Variant, self.errors);
        }

        let tagging = match tag {
            TagType::External => quote!(External),
            TagType::Internal { tag } => quote!(Internal(#tag)),
            TagType::Adjacent { tag, content } => quote!(Adjacent(#tag, #content)),
            TagType::None => quote!(Untagged),
        };
        let payload = optional(self.payload(*style, fields, ident));
        let (name, ident) = (&name.value, ident.to_string());
        let (docs, not_auth) = (Docs::of(&original.attrs), optional(strict.not_auth));
        quote! {
            __toolkit::Variant { name: #name, ident: #ident, docs: #docs, tagging: __toolkit::Tagging::#tagging, payload: #payload, not_auth: #not_auth }
        }
    }

    fn claim(&mut self, taken: &mut BTreeSet<String>, name: &Name) {
        if !taken.insert(name.value.clone()) {
            let message = format_args!(
                "the name `{}` is used twice; rename one of them",
                name.value
            );
            self.errors
                .keep::<()>(Err(syn::Error::new(name.span, message)));
        }
    }
}

/// The Rust name and serde's aliases, which include the name on the wire.
fn names(ident: &Ident, aliases: &BTreeSet<Name>) -> Vec<(String, Span)> {
    let wire = aliases
        .iter()
        .map(|alias| (alias.value.clone(), alias.span));
    [(ident.unraw().to_string(), ident.span())]
        .into_iter()
        .chain(wire)
        .collect()
}
