//! Whether the API and serde can both tell the variants of an untagged enum apart.

use super::{find, inlined, peel, same};
use crate::shape::{Fallback, Field, Kind, Rules, Shape, each};

/// Checks two untagged variants, of which serde tries `earlier` first.
#[track_caller]
pub(super) const fn told_apart(earlier: &Shape, later: &Shape) {
    if let (Some(ours), Some(theirs)) = (earlier.fields(), later.fields())
        && let (Some(ours), Some(theirs)) = (first(ours), first(theirs))
    {
        assert!(
            !same(ours.name, theirs.name) || exclude_each_other(ours.shape, theirs.shape),
            "two untagged variants start with the same field, which the API refuses; add `#[serde(tag = \"type\")]`, or reorder their fields"
        );
    }
    assert!(
        !shadows(earlier, later),
        "serde would read a later untagged variant as an earlier one and drop its fields; add `#[serde(deny_unknown_fields)]` or a `tag`"
    );
    assert!(
        !takes_for_a_struct(earlier, later),
        "serde would read the list of a later untagged variant as the fields of an earlier struct; put the list's variant first"
    );
}

/// Whether serde would read the objects in `later` as those in `earlier`.
const fn shadows(earlier: &Shape, later: &Shape) -> bool {
    match (
        peel(earlier, Rules::NONE).0.kind,
        peel(later, Rules::NONE).0.kind,
    ) {
        (Kind::List(earlier), Kind::List(later)) => shadows(earlier, later),
        (
            Kind::Object {
                fields,
                denies_unknown,
            },
            Kind::Object { fields: given, .. },
        ) => !denies_unknown && reads(fields, given),
        _ => false,
    }
}

/// A struct, unlike a struct variant, is also read from a list of its fields' values.
const fn takes_for_a_struct(earlier: &Shape, later: &Shape) -> bool {
    let (Some(fields), Kind::List(item)) = (earlier.fields(), later.unaliased().kind) else {
        return false;
    };
    each!(field in fields => {
        let is_filled = matches!(
            (class(peel(field.shape, Rules::NONE).0), class(item)),
            (Some(a), Some(b)) if a as u8 == b as u8 && !matches!(a, Class::Compound)
        );
        if !is_filled && !matches!(field.fallback, Some(Fallback::Serde(_))) {
            return false;
        }
    });
    earlier.about.is_some()
}

/// Whether an object with `given` fields has all that serde needs for `wanted`.
const fn reads(wanted: &[Field], given: &[Field]) -> bool {
    each!(field in wanted => {
        let satisfied = match (inlined(field), find(given, field.name)) {
            (Some(fields), _) => reads(fields, given),
            (None, Some(found)) => !exclude_each_other(field.shape, found.shape) && !differ_in_kind(field.shape, found.shape),
            (None, None) => field.fallback.is_some() || matches!(field.shape.unaliased().kind, Kind::Nullable(_)),
        };
        if !satisfied {
            return false;
        }
    });
    true
}

/// The kinds of JSON value that serde never reads as one another.
#[derive(Clone, Copy)]
enum Class {
    Bool,
    Number,
    String,
    Compound,
}

const fn class(shape: &Shape) -> Option<Class> {
    match shape.unaliased().kind {
        Kind::Bool => Some(Class::Bool),
        Kind::Integer { .. } | Kind::Float => Some(Class::Number),
        Kind::String => Some(Class::String),
        Kind::List(_) | Kind::Object { .. } => Some(Class::Compound),
        _ => None,
    }
}

const fn differ_in_kind(a: &Shape, b: &Shape) -> bool {
    matches!((class(a), class(b)), (Some(a), Some(b)) if a as u8 != b as u8)
}

/// Whether both are enums, with no name in common.
const fn exclude_each_other(a: &Shape, b: &Shape) -> bool {
    let (Kind::Enum(ours), Kind::Enum(theirs)) = (a.unaliased().kind, b.unaliased().kind) else {
        return false;
    };
    each!(a in ours => {
        each!(b in theirs => {
            if same(a.name, b.name) {
                return false;
            }
        });
    });
    true
}

const fn first(fields: &[Field]) -> Option<&Field> {
    match fields {
        [field, ..] => match inlined(field) {
            Some(fields) => first(fields),
            None => Some(field),
        },
        [] => None,
    }
}
