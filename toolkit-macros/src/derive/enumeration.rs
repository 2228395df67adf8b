//! Enums, in each of serde's representations.

use std::collections::BTreeSet;

use proc_macro2::TokenStream;
use quote::quote;
use serde_derive_internals::ast::{Style, Variant};
use serde_derive_internals::attr::TagType;

use super::{Deriver, names};
use crate::auth::is_command;
use crate::docs::Docs;
use crate::member::{is_credential, refuse_names};
use crate::spelling::optional;
use crate::strict::{Place, Strict};

impl Deriver<'_> {
    pub(super) fn enumeration(&mut self, variants: &[Variant<'_>], strict: &Strict) -> TokenStream {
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
        if strict.not_auth.is_none() {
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
        quote!(&__toolkit::Shape::enumeration(&[#(#expanded),*], #characters))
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
                self.errors.at_span(
                    name.span,
                    "the API refuses an enum value with a `\"` or a line break; rename it",
                );
            }
        }
        if attrs.deserialize_with().is_some() {
            self.errors.at(ident, "this variant has its own deserialiser, so its JSON is unknown; move `with` to its field, beside `#[strict(as = ..)]`");
        }
        let mut names = match strict.not_auth {
            Some(_) => Vec::new(),
            None => names(ident, attrs.aliases()),
        };
        let holder = names.iter().find(|(name, _)| is_credential(name)).cloned();
        // The variant's name is a key, or else the only name that its value has.
        names.retain(|(name, _)| match (style, tag) {
            (Style::Newtype, _) => true,
            (Style::Struct, TagType::External) => !is_command(name),
            _ => false,
        });
        let refused = refuse_names(&names, Place::Variant, self.errors);
        self.holder = holder.filter(|_| !refused).map(|(name, _)| name);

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
}

#[cfg(test)]
mod tests {
    /// The case is too long to keep among the compile-error snapshots.
    #[test]
    fn a_large_enum_has_a_limit_on_its_characters() {
        let refused = |values: usize| {
            let names = (0..values).map(|index| quote::format_ident!("V{index:060}"));
            let expanded = crate::derive::expand(&syn::parse_quote!(enum Long { #(#names),* }));
            expanded.to_string().contains("may have 15000 characters")
        };
        assert!(!refused(250) && refused(251));
    }
}
