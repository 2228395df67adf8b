//! `#[derive(StrictSchema)]`. serde's own parser reads the `#[serde(..)]` attributes.

mod enumeration;

use std::collections::BTreeSet;

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use serde_derive_internals::ast::{Container, Data, Field, Style};
use serde_derive_internals::attr;
use serde_derive_internals::name::Name;
use serde_derive_internals::{Ctxt, Derive};
use syn::ext::IdentExt;
use syn::{DeriveInput, Type, WherePredicate, parse_quote};

use crate::auth::is_command;
use crate::docs::Docs;
use crate::errors::Errors;
use crate::member::{self, Member, refuse_names, refused};
use crate::spelling::{call_at, detach, mentions, optional, scoped};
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
                holder: None,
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
    let checks = errors.take_deferred();
    let (shape, checks) = if generics.params.is_empty() {
        let own = parse_quote!(#ident);
        let checks = checks.iter().map(|check| detach(check, Some(&own)));
        let whole = call_at(
            ident,
            quote!(__toolkit::verify::container),
            &member::shape_of(&own),
        );
        (
            shape,
            quote!(#(const _: () = #checks;)* const _: () = #whole;),
        )
    } else {
        // These can be checked only for each use of the type.
        let whole = call_at(ident, quote!(__toolkit::verify::container), &shape);
        (quote!({ #(#checks;)* #whole; #shape }), TokenStream::new())
    };
    let items = quote! {
        #[automatically_derived]
        impl #impl_generics __toolkit::StrictSchema for #ident #type_generics #where_clause {
            const SHAPE: &'static __toolkit::Shape = #shape;
        }
        #checks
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
    /// The struct or variant at hand, if its name speaks of a credential but was not refused.
    /// Each field is then read as the end of that name, which refuses `SetPassword { value }`.
    holder: Option<String>,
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
            if matches!(data, Data::Struct(Style::Struct, _)) && is_command(&name) {
                self.holder = Some(name.clone());
            } else {
                let names = [(name.clone(), ident.span())];
                refuse_names(&names, Place::Container, self.errors);
            }
        }

        let source = strict
            .stand_in
            .as_ref()
            .or(attrs.type_from())
            .or(attrs.type_try_from());
        let mut shape = match (source, data) {
            (Some(source), _) => self
                .member(source, Vec::new(), &Strict::default())
                .shape(self.errors),
            (None, Data::Enum(variants)) => self.enumeration(variants, strict),
            (None, Data::Struct(_, fields)) if attrs.transparent() => {
                let field = fields.iter().find(|field| field.attrs.transparent());
                field.map_or_else(refused, |field| self.inner(field))
            }
            (None, Data::Struct(style, fields)) => {
                let payload = self.payload(*style, fields, ident);
                payload.unwrap_or_else(|| member::shape_of(&parse_quote!(())))
            }
        };
        if strict.stand_in.is_some() || attrs.type_try_from().is_some() {
            shape = member::standing_in(&shape);
        }
        let shape = strict.refine(shape, self.errors);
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
            (Style::Struct, _) => Some(self.object(fields)),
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

    fn object(&mut self, fields: &[Field<'_>]) -> TokenStream {
        let mut keys = BTreeSet::new();
        let mut expanded = Vec::new();
        for field in fields
            .iter()
            .filter(|field| !field.attrs.skip_deserializing())
        {
            if field.attrs.flatten() {
                let shape = self.inner(field);
                self.errors.defer(field.ty, "flattened", &shape);
                expanded.push(quote!(__toolkit::Field::flattened(#shape)));
                continue;
            }
            let key = field.attrs.name().deserialize_name();
            self.claim(&mut keys, key);
            let strict = Strict::parse(&field.original.attrs, Place::Field, self.errors);
            let docs = Docs::of(&field.original.attrs);
            let described = self
                .field(field, &strict)
                .field(&key.value, &docs, self.errors);
            let default = self.serde_default(field, &strict).into_iter();
            expanded.push(quote!(#described #(.or_serde(|| #default))*));
        }
        let characters: usize = keys.iter().map(|key| key.chars().count()).sum();
        let denies_unknown = self.container.attrs.deny_unknown_fields();
        quote!(&__toolkit::Shape::object(&[#(#expanded),*], #characters, #denies_unknown))
    }

    /// A field without a key of its own.
    fn inner(&mut self, field: &Field<'_>) -> TokenStream {
        let strict = Strict::parse(&field.original.attrs, Place::Inner, self.errors);
        self.field(field, &strict).shape(self.errors)
    }

    fn field<'m>(&mut self, field: &'m Field<'_>, strict: &'m Strict) -> Member<'m> {
        // serde turns `borrow` on a `Cow<str>` into a deserialiser of its own, which reads a string.
        let reader = field.attrs.deserialize_with();
        let opaque = reader.is_some_and(|it| {
            it.path
                .segments
                .last()
                .is_none_or(|it| it.ident != "borrow_cow_str")
        }) && strict.stand_in.is_none();
        if opaque {
            let message = "this field has its own deserialiser, so its type does not tell its JSON; name the type that it reads: `#[strict(as = String)]`";
            self.errors.at(field.ty, message);
        }
        let ident = field
            .original
            .ident
            .as_ref()
            .filter(|_| !field.attrs.flatten());
        let mut names = ident.map_or_else(Vec::new, |it| names(it, field.attrs.aliases()));
        if let (Some(holder), Some(ident)) = (&self.holder, ident) {
            names.push((format!("{holder}.{}", ident.unraw()), ident.span()));
        }
        Member {
            refused: opaque,
            ..self.member(field.ty, names, strict)
        }
    }

    fn member<'m>(
        &mut self,
        ty: &'m Type,
        names: Vec<(String, Span)>,
        strict: &'m Strict,
    ) -> Member<'m> {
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
        Member {
            place: Place::Field,
            names,
            ty,
            strict,
            recursive,
            refused: false,
        }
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

    fn claim(&mut self, taken: &mut BTreeSet<String>, name: &Name) {
        if !taken.insert(name.value.clone()) {
            let message = format_args!(
                "the name `{}` is used twice; rename one of them",
                name.value
            );
            self.errors.at_span(name.span, message);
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
