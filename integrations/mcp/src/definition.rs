//! A tool as MCP describes it and calls it.

use rmcp::model::{self, JsonObject, ToolAnnotations};
use serde_json::{Value, json};
use toolkit_core::{Effect, Tool, ToolError};

use crate::failures;

/// MCP has no tools that take raw text, so the text travels under this key.
pub(crate) const TEXT_KEY: &str = "input";

pub(crate) fn describe(tool: &Tool) -> model::Tool {
    let definition = json!(tool.definition());
    let schema = match definition.get("parameters") {
        Some(parameters) => parameters.clone(),
        None => text_schema(&definition["format"]),
    };
    // All four are stated, because a client assumes the worst of one that is left out.
    let annotations = ToolAnnotations::new()
        .read_only(tool.effect() == Effect::ReadOnly)
        .destructive(tool.effect() == Effect::Destructive)
        .idempotent(tool.effect() != Effect::Destructive)
        .open_world(tool.is_open_world());
    let (name, description) = (tool.name().to_owned(), tool.description().to_owned());
    model::Tool::new(name, description, model::object(schema)).with_annotations(annotations)
}

/// A regex is described rather than made a `pattern`, which is another dialect.
fn text_schema(grammar: &Value) -> Value {
    let mut text = json!({"type": "string"});
    if let (Some(syntax), Some(rules)) =
        (grammar["syntax"].as_str(), grammar["definition"].as_str())
    {
        text["description"] =
            format!("All of it must match this {syntax} grammar:\n{rules}").into();
    }
    json!({
        "type": "object",
        "properties": {TEXT_KEY: text},
        "required": [TEXT_KEY],
        "additionalProperties": false,
    })
}

/// The arguments of a call, in the form that the tool checks.
pub(crate) fn arguments(tool: &Tool, mut sent: JsonObject) -> Result<String, ToolError> {
    if !tool.takes_text() {
        // So that equal arguments are equal text, even with serde_json's `preserve_order`.
        let mut sent = Value::Object(sent);
        sent.sort_all_objects();
        return Ok(sent.to_string());
    }
    match sent.remove(TEXT_KEY) {
        Some(Value::String(text)) if sent.is_empty() => Ok(text),
        _ => Err(failures::text_expected()),
    }
}
