//! Reads a JSON Schema as the flat list of forms that a value may take.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::json::{list, text};

/// One form of a value: a single type, and the schema that holds its keywords.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Alternative<'a> {
    /// Empty if the schema names no type.
    pub(crate) kind: &'a str,
    pub(crate) schema: &'a Value,
}

/// Sees through `$ref`, `anyOf`, `oneOf` and lists of types.
pub(crate) fn alternatives<'a>(schema: &'a Value, root: &'a Value) -> Vec<Alternative<'a>> {
    let (mut found, mut followed, mut unvisited) = (Vec::new(), BTreeSet::new(), vec![schema]);
    while let Some(schema) = unvisited.pop() {
        let branches = [&schema["anyOf"], &schema["oneOf"]].map(list).into_iter();
        if let Some(pointer) = text(&schema["$ref"]).strip_prefix('#') {
            unvisited.extend(root.pointer(pointer).filter(|_| followed.insert(pointer)));
        } else if let Some(kinds) = schema["type"].as_array() {
            found.extend(
                kinds
                    .iter()
                    .map(text)
                    .map(|kind| Alternative { kind, schema }),
            );
        } else if schema["type"].is_null() && branches.clone().any(|it| !it.is_empty()) {
            unvisited.extend(branches.flatten().rev());
        } else {
            let kind = text(&schema["type"]);
            found.push(Alternative { kind, schema });
        }
    }
    found
}

/// The fields of an object's schema.
pub(crate) fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

/// Whether the field `name` of `object` may be left out or null.
pub(crate) fn is_optional(object: &Value, name: &str, root: &Value) -> bool {
    let forms = alternatives(&object["properties"][name], root);
    !list(&object["required"]).iter().any(|it| it == name)
        || forms.iter().any(|it| it.kind == "null")
}

/// A description's own words, and the default that `#[tool]` has stated after them.
pub(crate) fn split_default(schema: &Value) -> (&str, Option<&str>) {
    let description = text(&schema["description"]);
    if let Some(own) = description.strip_suffix("Null for the default.") {
        return (own.trim_end(), Some("the type's own"));
    }
    let stated = description
        .strip_suffix('.')
        .and_then(|it| it.rsplit_once("Default: "));
    match stated.filter(|(_, value)| serde_json::from_str::<Value>(value).is_ok()) {
        Some((own, value)) => (own.trim_end(), Some(value)),
        None => (description, None),
    }
}
