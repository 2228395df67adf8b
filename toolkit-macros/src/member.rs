//! What a tool's parameters and a type's fields have in common.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::Type;
use syn::spanned::Spanned;

use crate::auth::{self, Carries};
use crate::docs::Docs;
use crate::errors::Errors;
use crate::spelling::{bare_type, inner_types, last_segment};
use crate::strict::{Place, Strict};

/// A value that the model fills in.
pub(crate) struct Member<'a> {
    pub(crate) place: Place,
    /// Every name that it goes by: in Rust, on the wire, and as an alias.
    pub(crate) names: Vec<(String, Span)>,
    pub(crate) ty: &'a Type,
    pub(crate) strict: &'a Strict,
    /// The type contains the one being described.
    pub(crate) recursive: bool,
    /// An error about it has been reported.
    pub(crate) refused: bool,
}

impl Member<'_> {
    /// An expression of core's type `Field`.
    pub(crate) fn field(&self, wire_name: &str, docs: &Docs, errors: &mut Errors) -> TokenStream {
        let shape = self.shape(errors);
        let default = self.strict.default_of(self.ty, &shape, errors).into_iter();
        let waiver = self.strict.not_auth.iter();
        quote!(__toolkit::Field::new(#wire_name, #docs, #shape) #(.or(#default))* #(.not_auth(#waiver))*)
    }

    /// An expression of type `&Shape`.
    pub(crate) fn shape(&self, errors: &mut Errors) -> TokenStream {
        let waived = self.strict.not_auth.is_some();
        let described = self.strict.stand_in.as_ref().unwrap_or(self.ty);
        let types = written_types(self.ty);
        // `reset_password: bool` holds no password, but `is_admin: bool` does grant a right.
        let is_flag = types
            .iter()
            .map(|(_, name)| name)
            .filter(|name| *name != "Option")
            .eq(["bool"]);
        let mut names = self.names.clone();
        names.retain(|(name, _)| !(is_flag && is_credential(name)));
        if !waived && refuse_names(&names, self.place, errors)
            || refuse_wrappers(&types, self.place, errors)
            || self.refused
            || refuse_open(described, errors)
        {
            return refused();
        }
        let mut shape = shape_of(described);
        if self.strict.stand_in.is_some() {
            shape = standing_in(&shape);
        }
        if self.recursive || self.strict.recursive.is_some() {
            return self
                .strict
                .refine(quote!(&__toolkit::Shape::lazy(|| #shape)), errors);
        }
        for (ty, name) in types
            .iter()
            .filter(|(_, name)| !waived && is_credential(name))
        {
            let message = message(name, Carries::Credential, self.place);
            if self.strict.stand_in.is_some() {
                errors.at(ty, message);
            } else {
                let suspect = shape_of(ty);
                errors.defer(ty, "not_a_credential", &quote!(#suspect, #message));
            }
        }
        self.strict.refine(shape, errors)
    }
}

pub(crate) fn shape_of(ty: &Type) -> TokenStream {
    quote_spanned!(ty.span()=> <#ty as __toolkit::StrictSchema>::SHAPE)
}

/// Marks `shape` as that of a type which checks its value by itself.
pub(crate) fn standing_in(shape: &TokenStream) -> TokenStream {
    quote!(&__toolkit::Shape::standing_in(#shape))
}

/// The shape of something whose error has been reported.
pub(crate) fn refused() -> TokenStream {
    quote!(__toolkit::Shape::REFUSED)
}

pub(crate) fn is_credential(name: &str) -> bool {
    auth::classify(name) == Some(Carries::Credential)
}

/// Reports the first of `names` that carries a credential or an identity.
pub(crate) fn refuse_names(names: &[(String, Span)], place: Place, errors: &mut Errors) -> bool {
    let found = names
        .iter()
        .find_map(|(name, span)| Some((*span, message(name, auth::classify(name)?, place))));
    found
        .map(|(span, message)| errors.at_span(span, message))
        .is_some()
}

/// Gives the usual open types an error of their own. Under any other spelling they are still
/// refused, for want of the trait.
fn refuse_open(ty: &Type, errors: &mut Errors) -> bool {
    let problem = match bare_type(ty) {
        Type::Tuple(tuple) if !tuple.elems.is_empty() => {
            "strict mode has no tuples; take a struct with named fields"
        }
        Type::Path(ty) => match &ty
            .path
            .segments
            .iter()
            .map(|it| &it.ident)
            .collect::<Vec<_>>()[..]
        {
            [.., map]
                if ["HashMap", "BTreeMap", "IndexMap"]
                    .iter()
                    .any(|it| *map == it) =>
            {
                "strict mode has no maps, because it lists every key; take a list of pairs: a `Vec` of structs with a key and a value"
            }
            [krate, ..] if *krate == "serde_json" => {
                "strict mode has no free-form JSON; take a struct or an enum that says what it may be"
            }
            _ => "",
        },
        _ => "",
    };
    if problem.is_empty() {
        return inner_types(ty)
            .into_iter()
            .any(|inner| refuse_open(inner, errors));
    }
    errors.at(ty, problem);
    true
}

fn refuse_wrappers(types: &[(&Type, String)], place: Place, errors: &mut Errors) -> bool {
    let wrapper = types
        .iter()
        .find(|(ty, name)| auth::is_secret_wrapper(name, !inner_types(ty).is_empty()));
    let report = |(ty, name): &&(&Type, String)| {
        errors.at(
            ty.to_token_stream(),
            format_args!(
                "`{name}` holds a secret, which must not come from the model\n{}",
                remedy(place)
            ),
        );
    };
    wrapper.inspect(report).is_some()
}

/// Each named type that is written in `ty`, outermost first.
fn written_types(ty: &Type) -> Vec<(&Type, String)> {
    let own = last_segment(ty).map(|segment| (ty, segment.ident.to_string()));
    own.into_iter()
        .chain(inner_types(ty).into_iter().flat_map(written_types))
        .collect()
}

fn message(name: &str, carries: Carries, place: Place) -> String {
    let what = match carries {
        Carries::Credential => "a credential",
        Carries::Identity => "the caller's identity",
    };
    format!(
        "`{name}` names {what}, which must not come from the model\n{}\nif it only looks like one, add `#[strict(not_auth = \"reason\")]`",
        remedy(place)
    )
}

fn remedy(place: Place) -> &'static str {
    match place {
        Place::Parameter => "mark the parameter `#[inject]`, and put the value in the `Context`",
        _ => "give the tool an `#[inject]` parameter for it instead",
    }
}
