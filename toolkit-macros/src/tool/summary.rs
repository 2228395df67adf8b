//! The template of `summary = ".."`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::LitStr;

use super::parameter::{Origin, Parameter};
use crate::errors::{Errors, suggest};

/// An expression of core's type `Summary`.
pub(super) fn template(
    template: &LitStr,
    parameters: &[Parameter<'_>],
    errors: &mut Errors,
) -> TokenStream {
    let source = template.value();
    let (mut pieces, mut text, mut rest) = (Vec::new(), String::new(), source.as_str());
    while let Some(at) = rest.find(['{', '}']) {
        let (before, brace, after) = (&rest[..at], &rest[at..=at], &rest[at + 1..]);
        text.push_str(before);
        if let Some(after) = after.strip_prefix(brace) {
            text.push_str(brace);
            rest = after;
        } else if let ("{", Some((placeholder, after))) = (brace, after.split_once('}')) {
            match wire_name(placeholder, parameters) {
                Ok(name) => pieces.push(quote!((#text, #name))),
                Err(problem) => errors.at(template, problem),
            }
            (text, rest) = (String::new(), after);
        } else {
            errors.at(template, format_args!("this summary has an unmatched `{brace}`; write `{brace}{brace}` for the character"));
            break;
        }
    }
    text.push_str(rest);
    quote!(__toolkit::Summary::Template(&[#(#pieces,)* (#text, "")]))
}

fn wire_name<'a>(placeholder: &str, parameters: &'a [Parameter<'_>]) -> Result<&'a str, String> {
    let found = parameters
        .iter()
        .find(|it| it.name == placeholder || it.wire_name() == Some(placeholder));
    match found.map(|parameter| &parameter.origin) {
        Some(Origin::Model { wire_name, .. }) => Ok(wire_name),
        Some(Origin::Injected { .. }) => Err(format!(
            "`{{{placeholder}}}` is injected, and a summary shows only the model's arguments; use `preview` for the rest"
        )),
        None => {
            let names: Vec<_> = parameters.iter().filter_map(Parameter::wire_name).collect();
            Err(format!(
                "`{{{placeholder}}}` is not a parameter; {}",
                suggest(placeholder, &names)
            ))
        }
    }
}
