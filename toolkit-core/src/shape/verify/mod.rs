//! The compile errors that depend on what a type is, which a macro cannot see.
//!
//! Each public function runs in a constant of its own, so a panic is a compile error that neither
//! hides nor causes another. `#[track_caller]` puts it on the user's token.

#![allow(clippy::missing_panics_doc)]

mod untagged;

use self::untagged::told_apart;
use super::{Field, Kind, Literal, Rules, Shape, Tagging, Variant, each};
use crate::json::Number;

/// Checks that `added` suits the type, and leaves it a value.
#[track_caller]
pub const fn rules(shape: &Shape, added: &Rules) {
    let (leaf, own) = leaf(shape, Rules::NONE);
    if matches!(leaf.kind, Kind::Refused) {
        return;
    }
    if added.limit_lists() {
        let (list, own) = peel(shape, Rules::NONE);
        assert!(
            matches!(list.kind, Kind::List(_) | Kind::Lazy(_)),
            "`min_items` and `max_items` are for lists; a string takes `min_length` and `max_length`"
        );
        let all = own.and(added);
        assert!(
            all.min_items <= all.max_items,
            "no list has a number of items within these limits"
        );
    }
    let all = own.and(added);
    if added.limit_strings() {
        assert!(
            matches!(leaf.kind, Kind::String),
            "`min_length`, `max_length`, `pattern` and `format` are for strings; a number takes `min` and `max`, a list `min_items` and `max_items`"
        );
        assert!(
            all.min_length <= all.max_length,
            "no string has a length within these limits"
        );
        assert!(
            (own.pattern.is_none() || added.pattern.is_none())
                && (own.format.is_none() || added.format.is_none()),
            "this type already has a `pattern` or `format`, and a schema holds only one of each"
        );
    }
    if added.limit_numbers() {
        assert!(
            matches!(leaf.kind, Kind::Integer { .. } | Kind::Float),
            "`min`, `max` and `multiple_of` are for numbers; a string takes `min_length` and `max_length`, a list `min_items` and `max_items`"
        );
        assert!(
            own.multiple_of.is_none() || added.multiple_of.is_none(),
            "this type already has a `multiple_of`, and a schema holds only one"
        );
        assert!(
            !matches!(added.multiple_of, Some(step) if step.as_f64() <= 0.0),
            "`multiple_of` must be greater than zero"
        );
        assert!(
            has_number(leaf.kind, &all),
            "no value of this type lies within these bounds"
        );
    }
}

const fn has_number(kind: Kind, rules: &Rules) -> bool {
    let (Some(min), Some(max)) = (rules.min, rules.max) else {
        return true;
    };
    if max.value.is_below(min.value) {
        return false;
    }
    let step = match (rules.multiple_of, kind) {
        (Some(step), _) => step.as_f64(),
        (None, Kind::Integer { .. }) => 1.0,
        (None, _) => return min.value.is_below(max.value) || !(min.exclusive || max.exclusive),
    };
    // A range with any value has one among the first few steps.
    let first = (min.value.as_f64() / step).floor();
    each!(offset in [0.0, 1.0, 2.0].as_slice() => {
        let candidate = Number::Float((first + *offset) * step);
        if rules.allow_number(candidate) && !is_forbidden_zero(kind, candidate) {
            return true;
        }
    });
    first.abs() >= Number::INEXACT
}

const fn is_forbidden_zero(kind: Kind, number: Number) -> bool {
    matches!(kind, Kind::Integer { nonzero: true }) && number.as_f64() == 0.0
}

/// Checks that `value` would pass as an argument.
#[track_caller]
pub const fn default(shape: &Shape, value: &Literal) {
    default_under(shape, Rules::NONE, value);
}

#[track_caller]
const fn default_under(shape: &Shape, outer: Rules, value: &Literal) {
    let (shape, rules) = peel(shape, outer);
    let allowed = match (shape.kind, *value) {
        (Kind::Bool, Literal::Bool(_)) | (Kind::Lazy(_) | Kind::Refused, _) => true,
        (Kind::Float, Literal::Number(number)) => rules.allow_number(number),
        (Kind::Integer { .. }, Literal::Number(number)) if number.whole().is_some() => {
            rules.allow_number(number) && !is_forbidden_zero(shape.kind, number)
        }
        (Kind::String, Literal::String(text)) => rules.allow_length(characters(text)),
        (Kind::List(item), Literal::List(values)) => {
            each!(value in values => { default_under(item, rules.for_items(), value); });
            rules.allow_items(values.len())
        }
        (Kind::Enum(variants), _) => {
            each!(variant in variants => {
                match (variant.tagging, variant.payload, *value) {
                    (Tagging::External, None, Literal::String(name)) if same(name, variant.name) => return,
                    (Tagging::External, None, Literal::Variant(ident)) if same(ident, variant.ident) => return,
                    // Checked when the registry is built.
                    (Tagging::Untagged, Some(_), _) => return,
                    _ => {}
                }
            });
            panic!(
                "this default is not one of the enum's values; give a unit variant, as a path or as its name on the wire"
            )
        }
        _ => panic!("this default is not a value of the type"),
    };
    assert!(
        allowed,
        "this default is outside the limits of the type or its `#[strict(..)]`"
    );
}

/// Checks the parameter of a tool that takes raw text.
#[track_caller]
pub const fn raw_text(field: Field) {
    assert!(
        matches!(field.shape.unaliased().kind, Kind::String | Kind::Refused),
        "a text tool takes its input as a string, such as `&str` or `String`"
    );
}

/// Checks what holds between the fields of a struct, or the variants of an enum.
#[track_caller]
pub const fn container(shape: &Shape) {
    match shape.kind {
        Kind::Object { fields, .. } if shape.size.flattens => {
            distinct_keys(fields);
            each!(field in fields => {
                assert!(
                    !(field.flattened && field.shape.size.flattens && (is_closed(shape) || is_closed(field.shape))),
                    "serde loses track of keys through two levels of `flatten`, and `deny_unknown_fields` then refuses them; remove `deny_unknown_fields`, since a tool refuses unknown keys anyway"
                );
            });
        }
        Kind::Enum(all) => variants(all),
        _ => {}
    }
}

const fn is_closed(shape: &Shape) -> bool {
    matches!(
        shape.unaliased().kind,
        Kind::Object {
            denies_unknown: true,
            ..
        }
    )
}

/// Checks the type of a flattened field.
#[track_caller]
pub const fn flattened(shape: &Shape) {
    assert!(
        shape.fields().is_some(),
        "only a struct with named fields can be flattened in strict mode; remove `flatten`, so that the value has a key of its own"
    );
    buffered(shape);
}

#[track_caller]
const fn buffered(shape: &Shape) {
    assert!(
        !shape.size.wide,
        "serde cannot read a 128-bit integer under `flatten`, `tag` or `untagged`; use a 64-bit one"
    );
}

#[track_caller]
const fn distinct_keys(mut fields: &[Field]) {
    while let [field, later @ ..] = fields {
        assert!(
            !shares_key(field, later),
            "a flattened struct repeats the name of another field; rename one of them"
        );
        fields = later;
    }
}

const fn shares_key(field: &Field, others: &[Field]) -> bool {
    let Some(fields) = inlined(field) else {
        return find(others, field.name).is_some();
    };
    each!(field in fields => {
        if shares_key(field, others) {
            return true;
        }
    });
    false
}

#[track_caller]
const fn variants(mut variants: &[Variant]) {
    while let [variant, later @ ..] = variants {
        variants = later;
        let Some(payload) = variant.payload else {
            continue;
        };
        if payload.about.is_none() {
            container(payload);
        }
        match variant.tagging {
            Tagging::Internal(tag) => {
                let Some(fields) = payload.fields() else {
                    panic!(
                        "under `#[serde(tag = ..)]` a variant must hold named fields; name them, or add `content = ..`"
                    )
                };
                assert!(
                    find(fields, tag).is_none(),
                    "a variant has a field with the name of the tag; rename one of them"
                );
                buffered(payload);
            }
            Tagging::Untagged => {
                buffered(payload);
                each!(other in later => {
                    if let Some(other) = other.payload {
                        told_apart(payload, other);
                    }
                });
            }
            Tagging::External | Tagging::Adjacent(..) => {}
        }
    }
}

/// Refuses a type that is spelled like a credential. A derived type has had its own name checked,
/// and a flag cannot hold one.
#[track_caller]
pub const fn not_a_credential(shape: &Shape, message: &str) {
    let cleared = shape.about.is_some() || matches!(shape.kind, Kind::Bool | Kind::Refused);
    assert!(cleared, "{}", message);
}

const fn inlined(field: &Field) -> Option<&'static [Field]> {
    if field.flattened {
        field.shape.fields()
    } else {
        None
    }
}

const fn find<'a>(fields: &'a [Field], name: &str) -> Option<&'a Field> {
    each!(field in fields => {
        let found = match inlined(field) {
            Some(fields) => find(fields, name),
            None if same(field.name, name) => Some(field),
            None => None,
        };
        if found.is_some() {
            return found;
        }
    });
    None
}

/// The shape inside any aliases and options, with the rules met on the way.
const fn peel(shape: &Shape, outer: Rules) -> (&Shape, Rules) {
    let rules = outer.and(shape.rules);
    match shape.kind {
        Kind::Alias(inner) | Kind::Nullable(inner) => peel(inner, rules),
        _ => (shape, rules),
    }
}

/// Like [`peel`], but through lists too.
const fn leaf(shape: &Shape, outer: Rules) -> (&Shape, Rules) {
    let (shape, rules) = peel(shape, outer);
    match shape.kind {
        Kind::List(item) => leaf(item, rules),
        _ => (shape, rules),
    }
}

const fn same(a: &str, b: &str) -> bool {
    let (mut a, mut b) = (a.as_bytes(), b.as_bytes());
    while let ([x, a_rest @ ..], [y, b_rest @ ..]) = (a, b) {
        if *x != *y {
            return false;
        }
        (a, b) = (a_rest, b_rest);
    }
    a.is_empty() && b.is_empty()
}

const fn characters(text: &str) -> usize {
    let mut count = 0;
    each!(byte in text.as_bytes() => {
        count += crate::text::starts_character(*byte) as usize;
    });
    count
}
