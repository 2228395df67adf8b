//! Reads both corpora into plain JSON Schema.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

#[derive(Default)]
pub(crate) struct Corpus {
    /// Without repeats.
    pub(crate) definitions: Vec<Definition>,
    pub(crate) calls: Vec<Call>,
}

pub(crate) struct Definition {
    pub(crate) source: &'static str,
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) schema: Value,
}

pub(crate) struct Call {
    /// An index into the definitions.
    pub(crate) definition: usize,
    pub(crate) arguments: Value,
}

impl Corpus {
    pub(crate) fn load() -> Self {
        let beside = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/data");
        let data = std::env::var_os("TOOLKIT_CORPUS").map_or_else(beside, PathBuf::from);
        let mut corpus = Self::default();
        let (mut seen, mut offered) = (HashMap::new(), HashMap::new());
        for question in documents(&data.join("bfcl"), "json") {
            for function in question["function"].as_array().unwrap() {
                let index = *seen
                    .entry(function.to_string())
                    .or_insert_with(|| corpus.add("bfcl", function, "parameters"));
                offered.insert((question["id"].clone(), function["name"].clone()), index);
            }
        }
        for answer in documents(&data.join("bfcl/possible_answer"), "json") {
            let calls = answer["ground_truth"].as_array().unwrap().iter();
            for (name, accepted) in calls.flat_map(|call| call.as_object().unwrap()) {
                corpus.calls.push(Call {
                    definition: offered[&(answer["id"].clone(), json!(name))],
                    arguments: first_accepted(accepted),
                });
            }
        }
        for tool in documents(&data.join("github-mcp"), "snap") {
            corpus.add("github-mcp", &tool, "inputSchema");
        }
        corpus
    }

    fn add(&mut self, source: &'static str, tool: &Value, schema_key: &str) -> usize {
        self.definitions.push(Definition {
            source,
            name: tool["name"].as_str().unwrap().to_owned(),
            description: tool["description"].as_str().unwrap().to_owned(),
            schema: plain(&tool[schema_key]),
        });
        self.definitions.len() - 1
    }
}

fn documents(folder: &Path, extension: &str) -> Vec<Value> {
    let mut paths: Vec<PathBuf> = fs::read_dir(folder)
        .unwrap()
        .map(|it| it.unwrap().path())
        .collect();
    paths.retain(|path| path.extension().is_some_and(|it| it == extension));
    paths.sort();
    let read = |path| {
        serde_json::Deserializer::from_slice(&fs::read(path).unwrap())
            .into_iter()
            .collect::<Vec<_>>()
    };
    paths.iter().flat_map(read).map(Result::unwrap).collect()
}

/// Gives Python's types their JSON names, spells every union as `anyOf`, and closes objects. Drops
/// a default of the wrong type, such as `"true"` for a flag, and an `enum` that is not of strings,
/// which serde's enums cannot read.
fn plain(original: &Value) -> Value {
    let mut node = original.as_object().unwrap().clone();
    match node.remove("type") {
        Some(Value::Array(types)) => {
            node.insert(
                "anyOf".into(),
                types.iter().map(|it| json!({"type": it})).collect(),
            );
        }
        Some(Value::String(name)) if name != "any" => {
            let name = match name.as_str() {
                "dict" => "object",
                "float" => "number",
                "tuple" => "array",
                name => name,
            };
            node.insert("type".into(), json!(name));
        }
        _ => {}
    }
    if let Some(Value::Array(branches)) = node.remove("oneOf").or_else(|| node.remove("anyOf")) {
        node.insert("anyOf".into(), branches.iter().map(plain).collect());
    }
    if node.get("type").is_some_and(|it| it != "string") {
        node.remove("enum");
    }
    if node.get("type").is_some_and(|it| it == "array") {
        let items = plain(node.get("items").unwrap_or(&json!({})));
        node.insert("items".into(), items);
    }
    if let Some(Value::Object(properties)) = node.get_mut("properties") {
        for property in properties.values_mut() {
            *property = plain(property);
        }
        node.insert("additionalProperties".into(), json!(false));
    }
    let default = node.remove("default");
    let mut node = Value::Object(node);
    if let Some(default) = default.filter(|default| is_literal_of(&node, default)) {
        node["default"] = default;
    }
    node
}

fn is_literal_of(node: &Value, value: &Value) -> bool {
    match (node["type"].as_str(), value) {
        (Some("array"), Value::Array(items)) => {
            items.iter().all(|it| is_literal_of(&node["items"], it))
        }
        (Some("integer"), _) => value.is_i64(),
        (Some("string"), Value::String(_))
        | (Some("number"), Value::Number(_))
        | (Some("boolean"), Value::Bool(_)) => true,
        _ => false,
    }
}

/// An answer lists the accepted values of each key, where `""` means that it may be left out.
fn first_accepted(accepted: &Value) -> Value {
    match accepted {
        Value::Array(items) => items.iter().map(first_accepted).collect(),
        Value::Object(keys) => {
            let chosen = keys.iter().filter_map(|(key, values)| {
                let values = values
                    .as_array()
                    .map_or(std::slice::from_ref(values), Vec::as_slice);
                let value = values.iter().find(|it| *it != "" && !it.is_null())?;
                Some((key.clone(), first_accepted(value)))
            });
            chosen.collect::<Map<_, _>>().into()
        }
        scalar => scalar.clone(),
    }
}

/// A schema and all those inside it, outermost first.
pub(crate) fn nodes(schema: &Value) -> Vec<&Value> {
    let properties = schema["properties"]
        .as_object()
        .into_iter()
        .flat_map(Map::values);
    let branches = schema["anyOf"].as_array().into_iter().flatten();
    let inner = properties.chain(branches).chain(schema.get("items"));
    [schema].into_iter().chain(inner.flat_map(nodes)).collect()
}
