//! The `#[strict(..)]` attribute.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::meta::ParseNestedMeta;
use syn::{Attribute, Expr, Lit, LitStr, Path, Token, Type, UnOp};

use crate::errors::{self, Errors};
use crate::pattern;
use crate::spelling::{bare_expr, literal, maybe_quoted, mentions, string_literal};

const RULES: [&str; 11] = [
    "min",
    "max",
    "exclusive_min",
    "exclusive_max",
    "multiple_of",
    "min_length",
    "max_length",
    "pattern",
    "format",
    "min_items",
    "max_items",
];
const OTHERS: [&str; 6] = ["default", "not_auth", "as", "rename", "recursive", "crate"];
const FORMATS: [(&str, &str); 9] = [
    ("date-time", "DateTime"),
    ("date", "Date"),
    ("time", "Time"),
    ("duration", "Duration"),
    ("email", "Email"),
    ("hostname", "Hostname"),
    ("ipv4", "Ipv4"),
    ("ipv6", "Ipv6"),
    ("uuid", "Uuid"),
];

/// What the attribute is on.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Place {
    Parameter,
    Field,
    /// A newtype's field, or a flattened one: it has no key of its own.
    Inner,
    Variant,
    Container,
}

impl Place {
    /// Why `option` cannot be used here.
    fn refuses(self, option: &str) -> Option<&'static str> {
        use Place::{Container, Field, Inner, Parameter, Variant};
        match (option, self) {
            ("rename", Field | Inner | Variant | Container) => {
                Some("use `#[serde(rename = ..)]`, so that serde reads the same name")
            }
            ("crate", Parameter) => Some("put it in `#[tool(..)]`"),
            ("crate", Field | Inner | Variant) => Some("put it on the type"),
            ("default", Inner | Variant | Container) => {
                Some("put it on a named field or a parameter")
            }
            ("recursive", Parameter | Variant | Container) => {
                Some("put it on a field that closes the cycle")
            }
            ("not_auth", _) => None,
            (_, Variant) => Some("put it on the variant's field"),
            _ => None,
        }
    }
}

#[derive(Default)]
pub(crate) struct Strict {
    /// Fields of core's `Rules`, with their values.
    rules: Vec<(Ident, TokenStream)>,
    /// The options that gave the rules, for the span of an error.
    rule_tokens: TokenStream,
    pub(crate) default: Option<Expr>,
    pub(crate) not_auth: Option<LitStr>,
    pub(crate) stand_in: Option<Type>,
    pub(crate) rename: Option<LitStr>,
    pub(crate) recursive: Option<()>,
    pub(crate) krate: Option<Path>,
    /// The pattern as `regex-lite` takes it.
    checked_pattern: Option<String>,
}

impl Strict {
    pub(crate) fn parse(attrs: &[Attribute], place: Place, errors: &mut Errors) -> Self {
        let mut strict = Self::default();
        for attr in attrs.iter().filter(|attr| attr.path().is_ident("strict")) {
            let parsed = attr.parse_nested_meta(|option| strict.option(&option, place, errors));
            errors.keep(parsed);
        }
        strict.check_default(errors);
        strict
    }

    fn option(
        &mut self,
        option: &ParseNestedMeta<'_>,
        place: Place,
        errors: &mut Errors,
    ) -> syn::Result<()> {
        let name = errors::name(option);
        if !RULES.contains(&name.as_str()) && !OTHERS.contains(&name.as_str()) {
            let known = RULES
                .into_iter()
                .chain(OTHERS)
                .filter(|it| place.refuses(it).is_none());
            return errors.unknown(option, &known.collect::<Vec<_>>());
        }
        if let Some(fix) = place.refuses(&name) {
            errors.at(
                &option.path,
                format_args!("`{name}` does not belong here; {fix}"),
            );
            return Self::default().known_option(&name, option, &mut Errors::default());
        }
        self.known_option(&name, option, errors)
    }

    fn known_option(
        &mut self,
        name: &str,
        option: &ParseNestedMeta<'_>,
        errors: &mut Errors,
    ) -> syn::Result<()> {
        match name {
            "default" if !option.input.peek(Token![=]) => errors.at(
                &option.path,
                "give the value, so that the model can be told it: `default = 10`",
            ),
            "default" => errors.set(&mut self.default, option, option.value()?.parse()?),
            "as" => errors.set(&mut self.stand_in, option, maybe_quoted(option.value()?)?),
            "rename" => errors.set(&mut self.rename, option, option.value()?.parse()?),
            "crate" => errors.set(&mut self.krate, option, maybe_quoted(option.value()?)?),
            "recursive" => errors.set(&mut self.recursive, option, ()),
            "not_auth" => {
                let reason = option
                    .value()
                    .and_then(syn::parse::ParseBuffer::parse::<LitStr>)
                    .ok();
                if reason
                    .as_ref()
                    .is_none_or(|reason| reason.value().trim().is_empty())
                {
                    errors.at(
                        &option.path,
                        "say why the name is harmless: `not_auth = \"the ticker of a coin\"`",
                    );
                }
                errors.set(
                    &mut self.not_auth,
                    option,
                    reason.unwrap_or_else(|| LitStr::new("", Span::call_site())),
                );
            }
            _ => {
                let value: Expr = option.value()?.parse()?;
                let field = Ident::new(name.trim_start_matches("exclusive_"), Span::call_site());
                if self.rules.iter().any(|(earlier, _)| *earlier == field) {
                    errors.set(&mut Some(()), option, ());
                } else if let Some(rule) = errors.keep(self.rule(name, &value)) {
                    self.rules.push((field, rule));
                    self.rule_tokens
                        .extend([option.path.to_token_stream(), value.to_token_stream()]);
                }
            }
        }
        Ok(())
    }

    fn rule(&mut self, name: &str, value: &Expr) -> syn::Result<TokenStream> {
        let error = |message: String| syn::Error::new_spanned(value, message);
        let text = || {
            string_literal(value)
                .map(LitStr::value)
                .ok_or_else(|| error(format!("`{name}` takes a string literal")))
        };
        Ok(match name {
            "min" | "max" | "exclusive_min" | "exclusive_max" => {
                let (value, exclusive) = (number(value)?, name.starts_with("exclusive"));
                quote!(__toolkit::Some(__toolkit::Bound { value: #value, exclusive: #exclusive }))
            }
            "multiple_of" => {
                let value = number(value)?;
                quote!(__toolkit::Some(#value))
            }
            "pattern" => {
                let checked = pattern::from_ecma(&text()?)
                    .map_err(|why| error(format!("unsupported pattern: {why}")))?;
                let checked = self.checked_pattern.insert(checked);
                quote!(__toolkit::Some(__toolkit::Pattern { advertised: #value, checked: #checked }))
            }
            "format" => {
                let format = text()?;
                let Some((_, variant)) = FORMATS.iter().find(|(known, _)| *known == format) else {
                    let fix = match format.as_str() {
                        "uri" | "url" => "take a `url::Url`, or use a `pattern`".to_owned(),
                        _ => errors::suggest(&format, &FORMATS.map(|(known, _)| known)),
                    };
                    return Err(error(format!(
                        "strict mode has no format `{format}`; {fix}"
                    )));
                };
                let variant = Ident::new(variant, Span::call_site());
                quote!(__toolkit::Some(__toolkit::Format::#variant))
            }
            _ => value.to_token_stream(),
        })
    }

    fn check_default(&self, errors: &mut Errors) {
        if let Some(default) = self.default.as_ref().and_then(string_literal)
            && let Some(Ok(regex)) = self.checked_pattern.as_deref().map(regex_lite::Regex::new)
            && !regex.is_match(&default.value())
        {
            errors.at(default, "this default does not match the `pattern`");
        }
    }

    /// Narrows `shape`, an expression of type `&Shape`, by the rules.
    pub(crate) fn refine(&self, shape: TokenStream, errors: &mut Errors) -> TokenStream {
        if self.rules.is_empty() {
            return shape;
        }
        let rules = self
            .rules
            .iter()
            .map(|(field, value)| quote!(#field: #value));
        let arguments = quote!(#shape, &__toolkit::Rules { #(#rules,)* ..__toolkit::Rules::NONE });
        errors.defer(&self.rule_tokens, "rules", &arguments);
        quote!(&__toolkit::Shape::refined(#arguments))
    }

    /// The default of a field of type `ty` and this `shape`, as an expression of type `&Literal`.
    pub(crate) fn default_of(
        &self,
        ty: &Type,
        shape: &TokenStream,
        errors: &mut Errors,
    ) -> Option<TokenStream> {
        let default = self.default.as_ref()?;
        let value = errors.keep(constant(default, ty))?;
        errors.defer(default, "default", &quote!(#shape, &#value));
        Some(quote!(&#value))
    }
}

/// An expression of core's type `Number`.
fn number(value: &Expr) -> syn::Result<TokenStream> {
    let (negative, size) = match bare_expr(value) {
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => (true, &*unary.expr),
        value => (false, value),
    };
    let sign = negative.then(|| quote!(-));
    Ok(match literal(size) {
        Some(Lit::Int(size)) => match proc_macro2::Literal::u128_unsuffixed(size.base10_parse()?) {
            exact if negative && size.base10_digits() != "0" => {
                quote!(__toolkit::Number::Negative(-#exact))
            }
            exact => quote!(__toolkit::Number::Unsigned(#exact)),
        },
        Some(Lit::Float(size)) => {
            let size = size
                .base10_parse()
                .ok()
                .filter(|size: &f64| size.is_finite());
            let size =
                size.ok_or_else(|| syn::Error::new_spanned(value, "this number is too large"))?;
            quote!(__toolkit::Number::Float(#sign #size))
        }
        Some(_) => return Err(syn::Error::new_spanned(value, "expected a number")),
        None => {
            quote!(__toolkit::Number::of((#value) as i128, (#value) as f64, ::core::mem::size_of_val(&(#value))))
        }
    })
}

/// An expression of core's type `Literal`.
fn constant(value: &Expr, ty: &Type) -> syn::Result<TokenStream> {
    Ok(match (bare_expr(value), literal(value)) {
        (_, Some(Lit::Bool(value))) => quote!(__toolkit::Literal::Bool(#value)),
        (_, Some(Lit::Str(value))) => quote!(__toolkit::Literal::String(#value)),
        (_, Some(Lit::Char(value))) => {
            let value = value.value().to_string();
            quote!(__toolkit::Literal::String(#value))
        }
        (Expr::Array(array), _) => {
            let items = array
                .elems
                .iter()
                .map(|item| constant(item, ty))
                .collect::<syn::Result<Vec<_>>>()?;
            quote!(__toolkit::Literal::List(&[#(#items),*]))
        }
        (Expr::Call(call), _) if call.args.len() == 1 && is_word(&call.func, "Some") => {
            constant(&call.args[0], ty)?
        }
        (value, _) if is_word(value, "None") => {
            let message = "an `Option` is `None` by default already; remove this default";
            return Err(syn::Error::new_spanned(value, message));
        }
        (Expr::Path(path), _) => variant(&path.path, ty).map_or_else(
            || quote!(__toolkit::Constant(#path).literal()),
            |ident| quote!(__toolkit::Literal::Variant(#ident)),
        ),
        (Expr::Lit(_) | Expr::Unary(_) | Expr::Binary(_) | Expr::Paren(_) | Expr::Cast(_), _) => {
            let value = number(value)?;
            quote!(__toolkit::Literal::Number(#value))
        }
        _ => {
            let message =
                "a default is a literal, a constant, a unit variant or a `[list]` of those";
            return Err(syn::Error::new_spanned(value, message));
        }
    })
}

fn is_word(value: &Expr, word: &str) -> bool {
    matches!(value, Expr::Path(it) if it.path.is_ident(word))
}

/// The variant that `path` names, unless it names a constant. In capitals the two look alike, so
/// `Currency::USD` is a variant for a field of `Currency`, and `Limits::MAX` a constant for a `u8`.
fn variant(path: &Path, ty: &Type) -> Option<String> {
    let mut names = path.segments.iter().rev().map(|it| it.ident.to_string());
    let last = names.next()?;
    let is_of_the_type = names.next().is_some_and(|owner| {
        let mut written = ty.to_token_stream().into_iter();
        owner.starts_with(char::is_uppercase)
            && (last.len() == 1 || written.any(|it| mentions(it, std::slice::from_ref(&owner))))
    });
    (last.contains(char::is_lowercase) || is_of_the_type).then_some(last)
}
