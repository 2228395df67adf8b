//! The language of `key_args`: literal values, `{"$contains": ..}` and `{"$any_of": [..]}`.

use regex_lite::Regex;
use serde_json::{Map, Value, json};
use toolkit_core::Tool;

use crate::alternatives::{Alternative, alternatives};
use crate::json::{list, text};

enum Matcher<'a> {
    Contains(&'a str),
    AnyOf(&'a [Value]),
    Literal,
}

impl<'a> Matcher<'a> {
    fn of(expected: &'a Value) -> Self {
        let only = expected.as_object().filter(|it| it.len() == 1);
        match only.and_then(|it| it.iter().next()) {
            Some((key, Value::String(part))) if key == "$contains" => Self::Contains(part),
            Some((key, Value::Array(options))) if key == "$any_of" && !options.is_empty() => {
                Self::AnyOf(options)
            }
            _ => Self::Literal,
        }
    }
}

/// An object matches if the keys that are expected do. A missing key is null.
pub(super) fn matches(expected: &Value, actual: &Value) -> bool {
    match (Matcher::of(expected), expected, actual) {
        (Matcher::Contains(part), ..) => actual
            .as_str()
            .is_some_and(|it| it.to_lowercase().contains(&part.to_lowercase())),
        (Matcher::AnyOf(options), ..) => options.iter().any(|it| matches(it, actual)),
        (_, Value::Object(fields), Value::Object(_)) => {
            fields.iter().all(|(key, it)| matches(it, &actual[key]))
        }
        (_, Value::Array(expected), Value::Array(actual)) => {
            expected.len() == actual.len()
                && expected.iter().zip(actual).all(|(a, b)| matches(a, b))
        }
        (_, Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
            a.as_f64() == b.as_f64()
        }
        _ => expected == actual,
    }
}

/// Refuses key arguments that no valid call could match, which would blame the model for a typo.
pub(super) fn check(tool: &Tool, key_args: &Map<String, Value>) -> Result<(), String> {
    let root = match tool.parameters() {
        Some(schema) => serde_json::from_str(schema.get()).unwrap_or_default(),
        None => json!({"properties": {"input": {"type": "string"}}}),
    };
    check_fields(&root, &root, "key_args", key_args)
        .map_err(|problem| format!("for `{}`, {problem}", tool.name()))
}

fn check_fields(
    root: &Value,
    schema: &Value,
    path: &str,
    fields: &Map<String, Value>,
) -> Result<(), String> {
    let known = &schema["properties"];
    fields.iter().try_for_each(|(key, value)| {
        if let Some(schema) = known.get(key) {
            return check_value(root, schema, &format!("{path}.{key}"), value);
        }
        let names = known.as_object().into_iter().flat_map(Map::keys);
        let names: Vec<_> = names.collect();
        Err(format!(
            "`{path}.{key}` does not exist; the names are {names:?}"
        ))
    })
}

fn check_value(root: &Value, schema: &Value, path: &str, value: &Value) -> Result<(), String> {
    if let Matcher::AnyOf(options) = Matcher::of(value) {
        let mut options = options.iter();
        return options.try_for_each(|it| check_value(root, schema, path, it));
    }
    // If no form fits, the first one's problem is told.
    let forms = alternatives(schema, root).into_iter();
    let verdicts = forms.map(|form| check_form(root, form, path, value));
    let verdict = verdicts.reduce(|first, next| first.or_else(|problem| next.or(Err(problem))));
    verdict.unwrap_or(Ok(()))
}

fn check_form(
    root: &Value,
    form: Alternative<'_>,
    path: &str,
    value: &Value,
) -> Result<(), String> {
    let Alternative { kind, schema } = form;
    let rule = match (Matcher::of(value), value) {
        (Matcher::Contains(_), _) => (kind != "string").then_some("type"),
        (_, Value::Object(fields)) if kind == "object" => {
            return check_fields(root, schema, path, fields);
        }
        (_, Value::Object(fields)) if fields.keys().any(|key| key.starts_with('$')) => {
            return Err(format!(
                r#"`{path}` is no matcher; write {{"$contains": "text"}} or {{"$any_of": [..]}}"#
            ));
        }
        (_, Value::Array(items)) if kind == "array" => {
            let mut items = items.iter();
            return items.try_for_each(|it| check_value(root, &schema["items"], path, it));
        }
        _ if !is_of_kind(value, kind) => Some("type"),
        _ => broken_rule(schema, value),
    };
    rule.map_or(Ok(()), |rule| {
        Err(format!(
            "`{path}` can never be {value}: its {rule} is {}",
            schema[rule]
        ))
    })
}

fn broken_rule(schema: &Value, value: &Value) -> Option<&'static str> {
    let (options, pattern) = (list(&schema["enum"]), text(&schema["pattern"]));
    let bound = |keyword| value.as_f64().zip(schema.get(keyword)?.as_f64());
    let misses_pattern = |it| Regex::new(pattern).is_ok_and(|regex| !regex.is_match(it));
    let rules = [
        (
            "enum",
            !options.is_empty() && !options.iter().any(|it| matches(it, value)),
        ),
        ("pattern", value.as_str().is_some_and(misses_pattern)),
        (
            "minimum",
            bound("minimum").is_some_and(|(it, min)| it < min),
        ),
        (
            "maximum",
            bound("maximum").is_some_and(|(it, max)| it > max),
        ),
    ];
    let mut rules = rules.into_iter();
    rules.find_map(|(rule, is_broken)| is_broken.then_some(rule))
}

fn is_of_kind(value: &Value, kind: &str) -> bool {
    match kind {
        "null" => value.is_null(),
        "boolean" => value.is_boolean(),
        "integer" => value.as_f64().is_some_and(|it| it.fract() == 0.0),
        "number" => value.is_number(),
        "string" => value.is_string(),
        "array" => value.is_array(),
        "object" => value.is_object(),
        _ => true,
    }
}
