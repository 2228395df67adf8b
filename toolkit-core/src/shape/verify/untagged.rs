//! Whether the API and serde can both tell the variants of an untagged enum apart.

use super::{find, inlined, peel, same};
use crate::shape::{Fallback, Field, Kind, Rules, Shape, Tagging, each};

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
        "serde would read a later untagged variant as an earlier one that takes its fields; add a `tag`, or put the later one first"
    );
    assert!(
        !(has_unseen_limits(earlier, false) && overlap(earlier, later)),
        "serde does not see `#[strict(..)]` limits, so it would read a later untagged variant as an earlier one whose limits it breaks; remove `untagged`, or check the earlier one with `#[serde(try_from = ..)]`"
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
        ) => (!denies_unknown || knows(fields, given)) && reads(fields, given),
        _ => false,
    }
}

/// Whether `shape` has limits that only the argument check enforces.
const fn has_unseen_limits(shape: &Shape, is_limited: bool) -> bool {
    let rules = shape.rules;
    match shape.kind {
        _ if shape.has_own_check => false,
        Kind::Alias(inner) => has_unseen_limits(inner, is_limited || rules.limit_anything()),
        Kind::Nullable(inner) | Kind::List(inner) => has_unseen_limits(inner, is_limited),
        _ => is_limited,
    }
}

/// Whether both take numbers, or both strings, at the same depth of lists.
const fn overlap(earlier: &Shape, later: &Shape) -> bool {
    let (earlier, later) = (peel(earlier, Rules::NONE).0, peel(later, Rules::NONE).0);
    match (earlier.kind, later.kind) {
        (Kind::List(earlier), Kind::List(later)) => overlap(earlier, later),
        (Kind::Integer { .. } | Kind::Float, Kind::Integer { .. } | Kind::Float)
        | (Kind::String, Kind::String) => true,
        (_, Kind::Enum(variants)) => {
            each!(variant in variants => {
                match (variant.tagging, variant.payload) {
                    (Tagging::External, None) if matches!(earlier.kind, Kind::String) => return true,
                    (Tagging::Untagged, Some(later)) if overlap(earlier, later) => return true,
                    _ => {}
                }
            });
            false
        }
        _ => false,
    }
}

/// Whether each key of `given` is one of `fields`.
const fn knows(fields: &[Field], given: &[Field]) -> bool {
    each!(field in given => {
        let is_known = match inlined(field) {
            Some(given) => knows(fields, given),
            None => find(fields, field.name).is_some(),
        };
        if !is_known {
            return false;
        }
    });
    true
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
