//! Questions about one node of a schema.

use std::collections::HashMap;

use serde_json::{Map, Value};

use crate::json::list;

pub(super) fn types(node: &Value) -> &[Value] {
    match node.get("type") {
        Some(Value::Array(types)) => types,
        single => single.map_or(&[], std::slice::from_ref),
    }
}

pub(super) fn literals(node: &Value) -> &[Value] {
    node.get("const")
        .map_or_else(|| list(&node["enum"]), std::slice::from_ref)
}

/// What a local `$ref` points to.
pub(super) fn target<'a>(root: &'a Value, node: &Value) -> Option<&'a Value> {
    root.pointer(node["$ref"].as_str()?.strip_prefix('#')?)
}

pub(super) fn has_declared_type(node: &Value, value: &Value) -> bool {
    let names: &[&str] = match value {
        Value::Null => &["null"],
        Value::Bool(_) => &["boolean"],
        Value::Number(number) if number.as_f64().is_some_and(|n| n.fract() == 0.0) => {
            &["integer", "number"]
        }
        Value::Number(_) => &["number"],
        Value::String(_) => &["string"],
        Value::Array(_) => &["array"],
        Value::Object(_) => &["object"],
    };
    let declared = types(node);
    declared.is_empty()
        || declared
            .iter()
            .any(|kind| names.iter().any(|name| kind == name))
}

pub(super) fn is_in_bounds(node: &Value, value: &Value) -> bool {
    if let Some(text) = value.as_str() {
        let length = text.chars().count() as u64;
        return node["minLength"].as_u64().is_none_or(|min| length >= min)
            && node["maxLength"].as_u64().is_none_or(|max| length <= max);
    }
    value.as_f64().is_none_or(|n| {
        node["minimum"].as_f64().is_none_or(|min| n >= min)
            && node["maximum"].as_f64().is_none_or(|max| n <= max)
            && node["exclusiveMinimum"].as_f64().is_none_or(|min| n > min)
            && node["exclusiveMaximum"].as_f64().is_none_or(|max| n < max)
    })
}

pub(super) fn has_lookaround(pattern: &str) -> bool {
    let mut rest = pattern.chars();
    let mut in_class = false;
    while let Some(c) = rest.next() {
        match c {
            '\\' => _ = rest.next(),
            '[' => in_class = true,
            ']' => in_class = false,
            '(' if !in_class
                && ["?=", "?!", "?<=", "?<!"]
                    .iter()
                    .any(|o| rest.as_str().starts_with(o)) =>
            {
                return true;
            }
            _ => {}
        }
    }
    false
}

/// The deepest chain of objects under `node`. A reference back into the chain adds nothing.
pub(super) fn nesting<'a>(
    root: &'a Value,
    node: &'a Value,
    seen: &mut HashMap<&'a str, usize>,
) -> usize {
    if let (Some(name), Some(target)) = (node["$ref"].as_str(), target(root, node)) {
        if !seen.contains_key(name) {
            seen.insert(name, 0);
            let levels = nesting(root, target, seen);
            seen.insert(name, levels);
        }
        return seen[name];
    }
    let properties = node["properties"].as_object();
    let children = properties
        .into_iter()
        .flat_map(Map::values)
        .chain(node.get("items"))
        .chain(list(&node["anyOf"]));
    let deepest = children.map(|child| nesting(root, child, seen)).max();
    usize::from(properties.is_some()) + deepest.unwrap_or(0)
}
