//! Words what a value should have been.

use super::schema::stated_bounds;
use super::{Plan, Type};
use crate::json::{self, Json, Number};
use crate::shape::Rules;
use crate::text::{self, QUOTED, safe};

impl Plan {
    pub(super) fn mismatch(&self, ty: &Type, value: &Json<'_>) -> String {
        let problem = format!(
            "expected {}, got {}",
            self.expectation(ty, Some(value)),
            sketch(value)
        );
        let Json::String(given) = value else {
            return problem;
        };
        match text::nearest(given, choices(ty)) {
            Some(near) => format!("{problem}. Did you mean \"{near}\"?"),
            None => problem,
        }
    }

    pub(super) fn expectation(&self, ty: &Type, given: Option<&Json<'_>>) -> String {
        match ty {
            Type::Null => "null".to_owned(),
            Type::Bool => "true or false".to_owned(),
            Type::Number {
                integer,
                nonzero,
                rules,
            } => {
                let noun = match (integer, nonzero) {
                    (true, true) => "a non-zero integer",
                    (true, false) => "an integer",
                    (false, _) => "a number",
                };
                qualified(noun, number_limits(rules, given))
            }
            Type::String { rules, .. } => {
                let limits = [
                    count(rules.min_length, rules.max_length, "characters"),
                    rules
                        .format
                        .map(|format| format!("like \"{}\"", format.example())),
                    rules
                        .pattern
                        .map(|pattern| format!("matching {}", pattern.advertised)),
                ];
                qualified("a string", limits.into_iter().flatten())
            }
            Type::Choice(names) if names.len() == 1 => format!("\"{}\"", names[0]),
            Type::Choice(names) => format!("one of {}", text::list(names.iter().copied(), '"')),
            Type::List { rules, .. } => {
                qualified("an array", count(rules.min_items, rules.max_items, "items"))
            }
            Type::Object(properties) => match ty.tag() {
                Some((key, name)) => format!("an object whose `{key}` is \"{name}\""),
                None if properties.is_empty() => "an empty object".to_owned(),
                None => format!(
                    "an object with {}",
                    text::list(properties.iter().map(|it| it.name), '`')
                ),
            },
            Type::Nullable(inner) => format!("{}, or null", self.expectation(inner, given)),
            Type::Union(branches) => {
                let each = branches
                    .iter()
                    .take(20)
                    .map(|it| self.expectation(&it.ty, given));
                each.collect::<Vec<_>>().join(", or ")
            }
            Type::Ref(index) => format!("a `{}`", self.definitions[*index].name),
        }
    }
}

fn choices(ty: &Type) -> Vec<&'static str> {
    match ty {
        Type::Choice(names) => names.clone(),
        Type::Nullable(inner) => choices(inner),
        Type::Union(branches) => branches.iter().flat_map(|it| choices(&it.ty)).collect(),
        _ => Vec::new(),
    }
}

fn qualified(noun: &str, limits: impl IntoIterator<Item = String>) -> String {
    match limits
        .into_iter()
        .collect::<Vec<_>>()
        .join(" and ")
        .as_str()
    {
        "" => noun.to_owned(),
        limits => format!("{noun} {limits}"),
    }
}

fn number_limits(rules: &Rules, given: Option<&Json<'_>>) -> Vec<String> {
    // The ends of a wide type matter only to a number that is near them.
    let huge = matches!(given, Some(Json::Number(it)) if it.as_f64().abs() >= Number::INEXACT);
    let stated = |bound: &crate::shape::Bound| {
        huge || stated_bounds(rules).any(|(_, it)| it.value == bound.value)
    };
    let ends = [(rules.min, ">"), (rules.max, "<")].map(|(bound, sign)| {
        let bound = bound.filter(stated)?;
        Some(format!(
            "{sign}{} {}",
            if bound.exclusive { "" } else { "=" },
            bound.value
        ))
    });
    let step = rules.multiple_of.map(|step| format!("divisible by {step}"));
    ends.into_iter().chain([step]).flatten().collect()
}

fn count(min: usize, max: usize, unit: &str) -> Option<String> {
    Some(match (min, max) {
        (0, usize::MAX) => return None,
        (0, _) => format!("of at most {max} {unit}"),
        (_, usize::MAX) => format!("of at least {min} {unit}"),
        _ if min == max => format!("of exactly {min} {unit}"),
        _ => format!("of {min} to {max} {unit}"),
    })
}

fn sketch(value: &Json<'_>) -> String {
    match value {
        Json::String(text) => format!("\"{}\"", safe(text, QUOTED)),
        Json::Array(items) => format!("an array of {}", items.len()),
        Json::Object(entries) => match entries.first() {
            Some((key, _)) => format!("an object that starts with `{}`", safe(key, QUOTED)),
            None => "an empty object".to_owned(),
        },
        scalar => json::write(scalar),
    }
}
