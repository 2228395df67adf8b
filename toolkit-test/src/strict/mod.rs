//! The subset of JSON Schema that OpenAI accepts under `strict: true`.
//!
//! This works on finished JSON and shares no code with the schema generator, so that each is a
//! check on the other.

mod node;

use std::collections::{BTreeSet, HashMap};
use std::fmt;

use serde_json::{Map, Value};

use crate::json::list;
use node::{has_declared_type, has_lookaround, is_in_bounds, literals, nesting, target, types};

const MAX_PROPERTIES: usize = 5000;
const MAX_NESTING: usize = 10;
const MAX_CHARACTERS: usize = 120_000;
const MAX_ENUM_VALUES: usize = 1000;
const LARGE_ENUM: usize = 250;
const MAX_LARGE_ENUM_CHARACTERS: usize = 15_000;

const TYPES: [&str; 7] = [
    "string", "number", "integer", "boolean", "object", "array", "null",
];
const FORMATS: [&str; 9] = [
    "date-time",
    "time",
    "date",
    "duration",
    "email",
    "hostname",
    "ipv4",
    "ipv6",
    "uuid",
];
const FORBIDDEN: &[&str] = &[
    "$anchor",
    "$dynamicAnchor",
    "$dynamicRef",
    "$recursiveAnchor",
    "$recursiveRef",
    "allOf",
    "contains",
    "contentEncoding",
    "contentMediaType",
    "contentSchema",
    "dependencies",
    "dependentRequired",
    "dependentSchemas",
    "else",
    "if",
    "maxContains",
    "maxProperties",
    "minContains",
    "minProperties",
    "not",
    "oneOf",
    "patternProperties",
    "prefixItems",
    "propertyNames",
    "then",
    "unevaluatedItems",
    "unevaluatedProperties",
    "uniqueItems",
];

/// Checks that OpenAI would accept `schema` as strict function parameters or output format.
///
/// Nesting counts objects only, through arrays, `anyOf` and `$ref`. A [`Value`] does not keep
/// the order of its keys, so an object's first key is taken to be the first in `required`.
///
/// ```
/// let open = serde_json::json!({"type": "object", "properties": {}, "required": []});
/// assert_eq!(
///     toolkit_test::check_strict(&open).unwrap_err().to_string(),
///     "In context=(), 'additionalProperties' is required to be supplied and to be false.",
/// );
/// ```
///
/// # Errors
///
/// The first rule or limit that the schema breaks.
pub fn check_strict(schema: &Value) -> Result<(), StrictError> {
    check_root(schema)?;
    let mut walk = Walk {
        root: schema,
        path: Vec::new(),
        properties: 0,
        characters: 0,
        enum_values: 0,
    };
    walk.node(schema)?;
    let levels = nesting(schema, schema, &mut HashMap::from([("#", 0)]));
    within(levels, MAX_NESTING, "levels of nesting")?;
    within(walk.properties, MAX_PROPERTIES, "parameters")?;
    within(walk.enum_values, MAX_ENUM_VALUES, "enum values")?;
    within(
        walk.characters,
        MAX_CHARACTERS,
        "characters in names and values",
    )
}

/// Why a schema is not strict, in the server's words where they are known.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StrictError(String);

impl fmt::Display for StrictError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for StrictError {}

type Checked = Result<(), StrictError>;

fn check_root(schema: &Value) -> Checked {
    if schema["type"] != "object" {
        let got = schema
            .get("type")
            .map_or_else(|| "\"None\"".to_owned(), Value::to_string);
        return Err(StrictError(format!(
            "schema must be a JSON Schema of 'type: \"object\"', got 'type: {got}'."
        )));
    }
    if ["oneOf", "anyOf", "allOf", "enum", "not"]
        .iter()
        .any(|key| schema.get(key).is_some())
    {
        return Err(StrictError(
            "schema must have type 'object' and not have 'oneOf'/'anyOf'/'allOf'/'enum'/'not' at the top level.".into(),
        ));
    }
    Ok(())
}

fn within(count: usize, limit: usize, what: &str) -> Checked {
    if count > limit {
        return Err(StrictError(format!(
            "{count} {what} exceeds limit of {limit}."
        )));
    }
    Ok(())
}

/// One pass over every node, adding up what the limits count.
struct Walk<'a> {
    root: &'a Value,
    path: Vec<String>,
    properties: usize,
    characters: usize,
    enum_values: usize,
}

impl Walk<'_> {
    fn fail(&self, message: impl fmt::Display) -> Checked {
        let segments: Vec<_> = self
            .path
            .iter()
            .map(|segment| format!("'{segment}'"))
            .collect();
        // The server prints a Python tuple.
        let comma = if segments.len() == 1 { "," } else { "" };
        Err(StrictError(format!(
            "In context=({}{comma}), {message}",
            segments.join(", ")
        )))
    }

    fn child(&mut self, segments: &[&str], node: &Value) -> Checked {
        let depth = self.path.len();
        self.path.extend(segments.iter().map(ToString::to_string));
        self.node(node)?;
        self.path.truncate(depth);
        Ok(())
    }

    fn named_children(&mut self, keyword: &str, children: &Map<String, Value>) -> Checked {
        children.iter().try_for_each(|(name, child)| {
            self.characters += name.chars().count();
            self.child(&[keyword, name], child)
        })
    }

    fn node(&mut self, node: &Value) -> Checked {
        if let Some(keyword) = FORBIDDEN.iter().find(|keyword| node.get(keyword).is_some()) {
            return self.fail(format_args!("'{keyword}' is not permitted."));
        }
        if node.get("$id").is_some() && !self.path.is_empty() {
            return self.fail("'$id' is not permitted.");
        }
        if node.get("$ref").is_some() {
            return self.reference(node);
        }
        for keyword in ["$defs", "definitions"] {
            if let Some(definitions) = node[keyword].as_object() {
                self.named_children(keyword, definitions)?;
            }
        }
        if let Some(branches) = node.get("anyOf") {
            self.any_of(branches)?;
        } else if types(node).is_empty() {
            return self.fail("schema must have a 'type' key.");
        }
        for kind in types(node) {
            match kind.as_str() {
                Some("object") => self.object(node)?,
                Some("array") => self.array(node)?,
                Some(name) if TYPES.contains(&name) => {}
                _ => return self.fail(format_args!("{kind} is not a valid type.")),
            }
        }
        self.string_keywords(node)?;
        self.literals(node)
    }

    fn reference(&self, node: &Value) -> Checked {
        let keys = node.as_object().into_iter().flat_map(Map::keys);
        let siblings: Vec<_> = keys
            .filter(|key| *key != "$ref")
            .map(|key| format!("'{key}'"))
            .collect();
        if !siblings.is_empty() {
            return self.fail(format_args!(
                "$ref cannot have keywords {{{}}}.",
                siblings.join(", ")
            ));
        }
        if target(self.root, node).is_none() {
            return self.fail(format_args!(
                "reference to {} was not found in the schema.",
                node["$ref"]
            ));
        }
        Ok(())
    }

    fn object(&mut self, node: &Value) -> Checked {
        const REQUIRED: &str = "'required' is required to be supplied and to be an array including every key in properties.";
        if node["additionalProperties"] != false {
            return self.fail("'additionalProperties' is required to be supplied and to be false.");
        }
        let Some(properties) = node["properties"].as_object() else {
            return self.fail("object schema missing properties.");
        };
        let required: BTreeSet<_> = list(&node["required"])
            .iter()
            .filter_map(Value::as_str)
            .collect();
        if let Some(name) = properties
            .keys()
            .find(|name| !required.contains(name.as_str()))
        {
            return self.fail(format_args!("{REQUIRED} Missing '{name}'."));
        }
        if let Some(name) = required
            .iter()
            .find(|name| !properties.contains_key(**name))
        {
            return self.fail(format_args!(
                "{REQUIRED} Extra required key '{name}' supplied."
            ));
        }
        self.properties += properties.len();
        self.named_children("properties", properties)
    }

    fn array(&mut self, node: &Value) -> Checked {
        match node.get("items") {
            None => self.fail("array schema missing items."),
            Some(Value::Array(_)) => self.fail("array schema items is not an object."),
            Some(items) => self.child(&["items"], items),
        }
    }

    fn any_of(&mut self, branches: &Value) -> Checked {
        let branches = list(branches);
        if branches.is_empty() {
            return self.fail("'anyOf' must be a non-empty array.");
        }
        let mut first_keys: Vec<(&str, &[Value])> = Vec::new();
        for (index, branch) in branches.iter().enumerate() {
            self.child(&["anyOf", &index.to_string()], branch)?;
            let branch = target(self.root, branch).unwrap_or(branch);
            let Some(key) = branch["required"][0].as_str() else {
                continue;
            };
            let property = &branch["properties"][key];
            let tags = literals(target(self.root, property).unwrap_or(property));
            let told_apart = |other: &[Value]| {
                !tags.is_empty() && !other.is_empty() && !tags.iter().any(|tag| other.contains(tag))
            };
            if first_keys
                .iter()
                .any(|(other_key, other)| *other_key == key && !told_apart(other))
            {
                return self.fail(
                    "Objects provided via 'anyOf' must not share identical first keys. Consider adding a \
                     discriminator key or rearranging the properties to ensure the first key is unique.",
                );
            }
            first_keys.push((key, tags));
        }
        Ok(())
    }

    fn string_keywords(&self, node: &Value) -> Checked {
        if let Some(format) = node["format"]
            .as_str()
            .filter(|format| !FORMATS.contains(format))
        {
            return self.fail(format_args!("'{format}' is not a valid format."));
        }
        if node["pattern"].as_str().is_some_and(has_lookaround) {
            return self.fail("regex lookaround is not supported in 'pattern'.");
        }
        Ok(())
    }

    fn literals(&mut self, node: &Value) -> Checked {
        let values = literals(node);
        let pattern = node["pattern"].as_str().filter(|_| !values.is_empty());
        let pattern = pattern.and_then(|pattern| regex_lite::Regex::new(pattern).ok());
        let mut characters = 0;
        for value in values {
            let text = value.as_str().unwrap_or_default();
            characters += text.chars().count();
            if let Some((_, shown)) = [('"', "\""), ('\n', "\\n")]
                .iter()
                .find(|(c, _)| text.contains(*c))
            {
                return self.fail(format_args!(
                    "{shown} is not allowed in string literals for structured outputs (strict=true)."
                ));
            }
            let mismatched =
                value.is_string() && pattern.as_ref().is_some_and(|re| !re.is_match(text));
            if mismatched || !has_declared_type(node, value) || !is_in_bounds(node, value) {
                return self.fail(format_args!(
                    "enum value {value} does not validate against {node}."
                ));
            }
        }
        self.characters += characters;
        self.enum_values += list(&node["enum"]).len();
        if values.len() > LARGE_ENUM {
            within(
                characters,
                MAX_LARGE_ENUM_CHARACTERS,
                "characters in an enum of over 250 values",
            )?;
        }
        Ok(())
    }
}
