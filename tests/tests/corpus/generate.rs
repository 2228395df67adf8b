//! Writes a definition in Rust, word for word: it avoids nothing that would be refused.

use std::fmt::Write;

use serde_json::Value;

use crate::data::Definition;

const RULES: [(&str, &str); 8] = [
    ("minimum", "min"),
    ("maximum", "max"),
    ("minLength", "min_length"),
    ("maxLength", "max_length"),
    ("minItems", "min_items"),
    ("maxItems", "max_items"),
    ("format", "format"),
    ("pattern", "pattern"),
];
const DERIVE: &str = "#[derive(Deserialize, Serialize, StrictSchema)]";

/// One line of items: the types, and a tool that returns what it received.
pub(crate) fn module(definition: &Definition) -> String {
    let mut items = Items::default();
    let parameters = items.members(&definition.schema, "strict");
    let keys = properties(&definition.schema)
        .map(|(key, _)| format!("({key:?}, crate::value(&{})),", ident(key)));
    format!(
        "{} #[doc = {:?}] #[tool(read_only, name = {:?})] pub async fn run({parameters}) -> Value {{ crate::received(&[{}]) }}",
        items.source,
        definition.description,
        definition.name.replace('.', "_"),
        keys.collect::<String>(),
    )
}

#[derive(Default)]
struct Items {
    source: String,
    count: usize,
}

impl Items {
    /// Parameters or fields, which are renamed by the attribute `renamer`.
    fn members(&mut self, object: &Value, renamer: &str) -> String {
        let mut members = String::new();
        for (key, node) in properties(object) {
            let required = object["required"]
                .as_array()
                .is_some_and(|it| it.contains(&key.as_str().into()));
            let mut ty = self.rust_type(key, node);
            match node.get("default") {
                Some(default) => {
                    write!(members, "#[strict(default = {})]", literal(default)).unwrap();
                }
                None if required => {}
                None => ty = format!("Option<{ty}>"),
            }
            let (attributes, ident) = (attributes(node), ident(key));
            write!(
                members,
                "{attributes} #[{renamer}(rename = {key:?})] {ident}: {ty},"
            )
            .unwrap();
        }
        members
    }

    fn rust_type(&mut self, key: &str, node: &Value) -> String {
        if let Some(values) = node["enum"].as_array() {
            let variant =
                |(index, value)| format!("#[serde(rename = {})] V{index}", literal(value));
            let variants: Vec<_> = values.iter().enumerate().map(variant).collect();
            return self.declare("pub enum", key, &variants.join(","));
        }
        if let Some(branches) = node["anyOf"].as_array() {
            let variant = |(index, branch)| {
                format!(
                    "V{index}({} {})",
                    attributes(branch),
                    self.rust_type(key, branch)
                )
            };
            let variants: Vec<_> = branches.iter().enumerate().map(variant).collect();
            return self.declare("#[serde(untagged)] pub enum", key, &variants.join(","));
        }
        match node["type"].as_str() {
            Some("object") if node.get("properties").is_some() => {
                let fields = self.members(node, "serde");
                self.declare("#[serde(deny_unknown_fields)] pub struct", key, &fields)
            }
            Some("object") => "std::collections::HashMap<String, String>".into(),
            Some("array") => format!("Vec<{}>", self.rust_type(key, &node["items"])),
            Some("string") => "String".into(),
            Some("integer") => "i64".into(),
            Some("number") => "f64".into(),
            Some("boolean") => "bool".into(),
            Some("null") => "()".into(),
            Some(other) => panic!("unknown type {other}"),
            None => "serde_json::Value".into(),
        }
    }

    /// The type is named after its key, so that the rule on type names meets real ones too.
    fn declare(&mut self, kind: &str, key: &str, body: &str) -> String {
        self.count += 1;
        let name = format!("{}_{}", ident(key), self.count).replace("r#", "");
        write!(self.source, "{DERIVE} {kind} {name} {{ {body} }}").unwrap();
        name
    }
}

fn properties(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object["properties"].as_object().into_iter().flatten()
}

fn attributes(node: &Value) -> String {
    let docs = node
        .get("description")
        .map(|text| format!("#[doc = {}]", literal(text)));
    let rule = |(keyword, option): &(&str, &str)| {
        Some(format!(
            "#[strict({option} = {})]",
            literal(node.get(keyword)?)
        ))
    };
    docs.into_iter()
        .chain(RULES.iter().filter_map(rule))
        .collect()
}

fn literal(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text:?}"),
        Value::Array(items) => format!(
            "[{}]",
            items.iter().map(literal).collect::<Vec<_>>().join(",")
        ),
        scalar => scalar.to_string(),
    }
}

fn ident(key: &str) -> String {
    format!("r#{}", key.replace(|c: char| !c.is_alphanumeric(), "_"))
}
