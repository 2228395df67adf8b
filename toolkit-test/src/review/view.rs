//! The plain facts about a tool that the rules work on.

use std::collections::{HashSet, VecDeque};
use std::ptr;
use std::time::Duration;

use serde_json::{Value, json};
use toolkit_core::{Effect, Tool, Waiver};

use super::words;
use crate::alternatives::{Alternative, alternatives, is_optional, properties, split_default};
use crate::json::text;

/// The deepest level at which a parameter may sit. A tool's own are at level 1.
pub(super) const MAX_LEVEL: usize = 2;

#[derive(Clone, Debug)]
pub(super) struct ToolView {
    pub(super) name: String,
    /// The words of the name, in lower case.
    pub(super) words: Vec<String>,
    pub(super) description: String,
    pub(super) effect: Option<Effect>,
    pub(super) is_open_world: Option<bool>,
    pub(super) timeout: Option<Duration>,
    /// Parameters and their fields, outermost first.
    pub(super) parameters: Vec<Parameter>,
    /// Takes raw text that no grammar limits.
    pub(super) takes_any_text: bool,
    pub(super) location: Option<String>,
    /// The names of the parameters that come from the application's `Context`.
    pub(super) injected: Vec<&'static str>,
    pub(super) waivers: Vec<Waiver>,
}

/// A parameter or a field. The facts about a list are those of its items.
#[derive(Clone, Debug)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent facts")]
pub(super) struct Parameter {
    pub(super) path: String,
    pub(super) words: Vec<String>,
    pub(super) description: String,
    pub(super) level: usize,
    pub(super) is_optional: bool,
    pub(super) has_default: bool,
    pub(super) is_number: bool,
    pub(super) is_flag: bool,
    pub(super) is_free_text: bool,
    pub(super) is_unbounded_list: bool,
    /// An enum, pattern or format says what it takes, or its fields do.
    pub(super) explains_itself: bool,
}

/// A JSON tool definition cannot be reviewed.
#[derive(Clone, Debug, thiserror::Error)]
#[error("the definition at index {0} has no `name`; give function, custom or MCP tools only")]
pub struct DefinitionError(usize);

impl ToolView {
    pub(super) fn of(tool: &Tool) -> Self {
        // A call's id, key and signals are the loop's, and say nothing about who is calling.
        let own = tool.injections().iter();
        let own = own.filter(|it| !it.type_name().starts_with("toolkit_core::"));
        Self {
            effect: Some(tool.effect()),
            is_open_world: Some(tool.is_open_world()),
            timeout: tool.timeout(),
            location: Some(tool.location().to_string()),
            injected: own.map(toolkit_core::Injection::parameter).collect(),
            waivers: tool.waivers().to_vec(),
            ..Self::new(tool.name(), &json!(tool.definition()))
        }
    }

    pub(super) fn parse((index, definition): (usize, &Value)) -> Result<Self, DefinitionError> {
        let name = definition["name"].as_str().ok_or(DefinitionError(index))?;
        Ok(Self::new(name, definition))
    }

    fn new(name: &str, definition: &Value) -> Self {
        let schema = definition
            .get("parameters")
            .unwrap_or(&definition["inputSchema"]);
        Self {
            name: name.to_owned(),
            words: words::of_name(name),
            description: text(&definition["description"]).to_owned(),
            effect: definition.get("annotations").map(hinted_effect),
            is_open_world: definition["annotations"]["openWorldHint"].as_bool(),
            timeout: None,
            parameters: parameters(schema),
            takes_any_text: definition["type"] == "custom"
                && definition["format"]["type"] != "grammar",
            location: None,
            injected: Vec::new(),
            waivers: Vec::new(),
        }
    }

    pub(super) fn top_level(&self) -> impl Iterator<Item = &Parameter> + Clone {
        self.parameters.iter().filter(|it| it.level == 1)
    }
}

/// MCP takes a tool to be destructive unless it says otherwise.
fn hinted_effect(annotations: &Value) -> Effect {
    if annotations["readOnlyHint"] == true {
        Effect::ReadOnly
    } else if annotations["destructiveHint"] == false {
        Effect::Idempotent
    } else {
        Effect::Destructive
    }
}

fn parameters(root: &Value) -> Vec<Parameter> {
    let mut found = Vec::new();
    let mut visited = HashSet::new();
    let mut objects = VecDeque::from([(root, String::new(), 1)]);
    while let Some((object, prefix, level)) = objects.pop_front() {
        // A shared or recursive type is read once a level, and once for all that are too deep.
        if !visited.insert((ptr::from_ref(object), level.min(MAX_LEVEL + 1))) {
            continue;
        }
        for (name, schema) in properties(object) {
            let path = format!("{prefix}{name}");
            let forms = alternatives(schema, root);
            let leaves = leaves(&forms, root);
            for (leaf, lists) in &leaves {
                objects.push_back((
                    leaf.schema,
                    format!("{path}{}.", "[]".repeat(*lists)),
                    level + 1,
                ));
            }
            let leaves = || leaves.iter().map(|(leaf, _)| leaf);
            let described = [schema].into_iter().chain(leaves().map(|it| it.schema));
            let description = described
                .map(|it| split_default(it).0)
                .find(|it| !it.is_empty());
            found.push(Parameter {
                words: words::of_name(name),
                description: description.unwrap_or_default().to_owned(),
                is_optional: is_optional(object, name, root),
                is_number: leaves().any(|it| matches!(it.kind, "integer" | "number")),
                is_flag: leaves().any(|it| it.kind == "boolean"),
                has_default: split_default(schema).1.is_some() || schema.get("default").is_some(),
                is_free_text: leaves().any(|it| it.kind == "string" && !explains_itself(it)),
                is_unbounded_list: forms
                    .iter()
                    .any(|it| it.kind == "array" && it.schema["maxItems"].is_null()),
                explains_itself: leaves().all(explains_itself),
                path,
                level,
            });
        }
    }
    found
}

/// The forms other than null and lists, each with the number of lists around it.
fn leaves<'a>(forms: &[Alternative<'a>], root: &'a Value) -> Vec<(Alternative<'a>, usize)> {
    let (mut found, mut opened) = (Vec::new(), HashSet::new());
    let mut unvisited: VecDeque<_> = forms.iter().map(|form| (*form, 0)).collect();
    while let Some((form, lists)) = unvisited.pop_front() {
        match form.kind {
            "array" if opened.insert(ptr::from_ref(form.schema)) => {
                let items = alternatives(&form.schema["items"], root);
                unvisited.extend(items.into_iter().map(|item| (item, lists + 1)));
            }
            "array" | "null" => {}
            _ => found.push((form, lists)),
        }
    }
    found
}

fn explains_itself(form: &Alternative<'_>) -> bool {
    ["enum", "const", "pattern", "format", "properties"]
        .iter()
        .any(|keyword| form.schema.get(keyword).is_some())
}
