//! Tells whether a schema still takes every value that an earlier one took. Where that cannot be
//! decided, as between two patterns, the change counts as breaking.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::ptr;

use serde_json::Value;

use super::change::Difference;
use crate::alternatives::{Alternative, alternatives, is_optional, properties, split_default};
use crate::json::list;

/// Each limit's inclusive and exclusive keyword, and the direction in which it narrows.
const LIMITS: [(&str, &str, Ordering); 6] = [
    ("minimum", "exclusiveMinimum", Ordering::Greater),
    ("maximum", "exclusiveMaximum", Ordering::Less),
    ("minLength", "", Ordering::Greater),
    ("maxLength", "", Ordering::Less),
    ("minItems", "", Ordering::Greater),
    ("maxItems", "", Ordering::Less),
];

pub(super) fn compare(old: &Value, new: &Value) -> Vec<Difference> {
    if old == new {
        return Vec::new();
    }
    let mut comparison = Comparison {
        old_root: old,
        new_root: new,
        open: Vec::new(),
    };
    let mut found = comparison.values(old, new, "");
    if found.is_empty() {
        found.push(Difference::harmless(
            "",
            "has its schema reordered or reworded",
        ));
    }
    found
}

struct Comparison<'a> {
    old_root: &'a Value,
    new_root: &'a Value,
    /// The lists of forms under comparison further up, at which a recursive type stops.
    open: Vec<[Vec<*const Value>; 2]>,
}

impl<'a> Comparison<'a> {
    fn values(&mut self, old: &'a Value, new: &'a Value, path: &str) -> Vec<Difference> {
        let mut found: Vec<_> = wording(old, new, path).into_iter().flatten().collect();
        let (old, new) = (
            alternatives(old, self.old_root),
            alternatives(new, self.new_root),
        );
        let key =
            [&old, &new].map(|forms| forms.iter().map(|it| ptr::from_ref(it.schema)).collect());
        if self.open.contains(&key) {
            return found;
        }
        self.open.push(key);
        found.extend(choices(&old, &new, path).into_iter().flatten());

        let mut unmatched: Vec<_> = new.iter().filter(|it| !is_choice(it)).collect();
        for before in old.iter().filter(|it| !is_choice(it)) {
            let candidates = new
                .iter()
                .filter(|after| !is_choice(after) && may_succeed(before, after, new.len()));
            let compared = candidates.map(|after| (after, self.forms(before, after, path)));
            let closest = compared.min_by_key(|(_, found)| {
                (
                    found.iter().filter(|it| it.is_breaking).count(),
                    found.len(),
                )
            });
            match closest {
                Some((after, differences)) => {
                    unmatched.retain(|it| !ptr::eq(*it, after));
                    found.extend(differences);
                }
                None => found.push(Difference::breaking(
                    path,
                    format!("no longer takes {}", name(before)),
                )),
            }
        }
        found.extend(
            unmatched
                .iter()
                .map(|it| Difference::harmless(path, format!("now takes {}", name(it)))),
        );
        self.open.pop();
        found
    }

    fn forms(
        &mut self,
        old: &Alternative<'a>,
        new: &Alternative<'a>,
        path: &str,
    ) -> Vec<Difference> {
        let mut found = Vec::new();
        if old.kind != new.kind {
            found.push(Difference::harmless(path, "now takes fractions"));
        }
        match old.kind {
            "null" => return found,
            "object" => found.extend(self.fields(old.schema, new.schema, path)),
            "array" => found.extend(self.values(
                &old.schema["items"],
                &new.schema["items"],
                &format!("{path}[]"),
            )),
            _ => {}
        }
        let (old, new) = (old.schema, new.schema);
        found.extend(LIMITS.iter().filter_map(|it| limit(old, new, *it, path)));
        found.extend(
            ["pattern", "format", "multipleOf"]
                .iter()
                .filter_map(|it| constraint(old, new, it, path)),
        );
        found
    }

    fn fields(&mut self, old: &'a Value, new: &'a Value, path: &str) -> Vec<Difference> {
        let path_of = |name: &str| {
            if path.is_empty() {
                name.to_owned()
            } else {
                format!("{path}.{name}")
            }
        };
        let mut found = Vec::new();
        for (name, before) in properties(old) {
            match new["properties"].get(name) {
                Some(after) => found.extend(self.values(before, after, &path_of(name))),
                // An unknown key is an error, so an old call that has it is refused.
                None => found.push(Difference::breaking(&path_of(name), "was removed")),
            }
        }
        for (name, _) in properties(new).filter(|(name, _)| old["properties"].get(name).is_none()) {
            found.push(if is_optional(new, name, self.new_root) {
                Difference::harmless(&path_of(name), "was added, and is optional")
            } else {
                Difference::breaking(&path_of(name), "was added, and is required")
            });
        }
        found
    }
}

fn wording(old: &Value, new: &Value, path: &str) -> [Option<Difference>; 2] {
    let ((old_text, old_default), (new_text, new_default)) =
        (split_default(old), split_default(new));
    let takes_null = || alternatives(old, old).iter().any(|it| it.kind == "null");
    let default = (old_default != new_default).then(|| {
        let [before, after] = [old_default, new_default].map(|it| it.unwrap_or("none"));
        // It changes what an old call with a null does.
        Difference::new(
            takes_null(),
            path,
            format!("had its default changed from {before} to {after}"),
        )
    });
    [
        default,
        (old_text != new_text).then(|| Difference::harmless(path, "has a new description")),
    ]
}

fn is_choice(form: &Alternative<'_>) -> bool {
    form.kind != "null" && form.schema.get("enum").is_some()
}

/// Compares the listed values, however they are spread over the forms.
fn choices(
    old: &[Alternative<'_>],
    new: &[Alternative<'_>],
    path: &str,
) -> [Option<Difference>; 2] {
    let only_in = |own: &[Alternative<'_>], other: &[Alternative<'_>]| {
        let listed = |forms: &[Alternative<'_>]| -> BTreeSet<_> {
            forms
                .iter()
                .flat_map(|it| list(&it.schema["enum"]))
                .map(Value::to_string)
                .collect()
        };
        let keywords = ["enum", "pattern", "format", "minLength", "maxLength"];
        let is_any_text = |it: &Alternative<'_>| {
            it.kind == "string" && keywords.iter().all(|key| it.schema.get(key).is_none())
        };
        let values: Vec<_> = listed(own).difference(&listed(other)).cloned().collect();
        (!values.is_empty() && !other.iter().any(is_any_text)).then(|| values.join(", "))
    };
    [
        only_in(old, new)
            .map(|values| Difference::breaking(path, format!("no longer takes {values}"))),
        only_in(new, old).map(|values| Difference::harmless(path, format!("now takes {values}"))),
    ]
}

/// Whether `new`, one of `forms`, could be what `old` has become.
fn may_succeed(old: &Alternative<'_>, new: &Alternative<'_>, forms: usize) -> bool {
    let is_other_variant =
        forms > 1 && matches!((tag(old), tag(new)), (Some(old), Some(new)) if old != new);
    (old.kind == new.kind && !is_other_variant) || (old.kind, new.kind) == ("integer", "number")
}

/// The value of an object's field that has only one, as the tag of an enum's variant does.
fn tag<'a>(form: &Alternative<'a>) -> Option<&'a Value> {
    properties(form.schema).find_map(|(_, field)| match list(&field["enum"]) {
        [tag] => Some(tag),
        _ => None,
    })
}

fn name(form: &Alternative<'_>) -> String {
    match (form.kind, tag(form)) {
        (_, Some(tag)) => format!("the variant {tag}"),
        ("null", _) => "null".to_owned(),
        ("string", _) => "free text".to_owned(),
        (kind, _) => format!("{kind}s"),
    }
}

fn limit(
    old: &Value,
    new: &Value,
    (inclusive, exclusive, narrows): (&str, &str, Ordering),
    path: &str,
) -> Option<Difference> {
    let read = |schema: &Value| {
        let stated = |keyword| schema[keyword].as_number().cloned();
        stated(exclusive)
            .map(|it| (it, true))
            .or_else(|| Some((stated(inclusive)?, false)))
    };
    let (before, after) = (read(old), read(new));
    let is_narrower = match (&before, &after) {
        _ if before == after => return None,
        (Some((before, was_exclusive)), Some((after, is_exclusive))) => {
            let order = match (after.as_i128(), before.as_i128()) {
                (Some(after), Some(before)) => after.cmp(&before),
                _ => after.as_f64().partial_cmp(&before.as_f64())?,
            };
            order == narrows || (order.is_eq() && is_exclusive > was_exclusive)
        }
        (_, after) => after.is_some(),
    };
    let [before, after] = [before, after].map(|limit| match limit {
        Some((value, true)) => format!("{value} (exclusive)"),
        Some((value, false)) => value.to_string(),
        None => "none".to_owned(),
    });
    Some(moved(is_narrower, path, inclusive, &before, &after))
}

fn constraint(old: &Value, new: &Value, keyword: &str, path: &str) -> Option<Difference> {
    let (before, after) = (old.get(keyword), new.get(keyword));
    let steps = before
        .and_then(Value::as_u64)
        .zip(after.and_then(Value::as_u64));
    let is_wider =
        after.is_none() || steps.is_some_and(|(before, after)| before.is_multiple_of(after));
    let [from, to] = [before, after].map(|it| it.map_or("none".to_owned(), Value::to_string));
    (before != after).then(|| moved(!is_wider, path, keyword, &from, &to))
}

fn moved(is_narrower: bool, path: &str, keyword: &str, from: &str, to: &str) -> Difference {
    let way = if is_narrower { "narrowed" } else { "widened" };
    Difference::new(
        is_narrower,
        path,
        format!("was {way}: `{keyword}` went from {from} to {to}"),
    )
}
