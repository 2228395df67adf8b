//! An agent's tools as the server sees them: the `tools` array, `tool_choice` and tool search.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use toolkit_core::{Registry, Tool};

use super::raw_json;
use super::repair::valid_name;
use crate::{Error, ToolChoice, ToolSearch, Tools};

const SEARCH_RESULTS: usize = 5;

pub(crate) struct Toolset {
    pub(crate) registry: Registry,
    /// Groups that are sent as namespaces, with their descriptions.
    pub(crate) namespaces: BTreeMap<String, String>,
    pub(crate) deferred: Option<Tools>,
    pub(crate) search: ToolSearch,
    pub(crate) hosted: Vec<Value>,
}

impl Toolset {
    pub(crate) fn new(registry: Registry) -> Self {
        Self {
            registry,
            namespaces: BTreeMap::new(),
            deferred: None,
            search: ToolSearch::default(),
            hosted: Vec::new(),
        }
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        for (group, description) in &self.namespaces {
            self.check_selection(&Tools::group(group))?;
            if valid_name(group) != *group || description.trim().is_empty() {
                return Err(Error::config(format!(
                    "namespace `{group}` needs a description, and a name of at most 64 letters, digits, `_` and `-`"
                )));
            }
        }
        self.deferred
            .iter()
            .try_for_each(|tools| self.check_selection(tools))?;
        self.hosted.iter().try_for_each(check_hosted)
    }

    pub(crate) fn check_selection(&self, tools: &Tools) -> Result<(), Error> {
        let is_name = |name: &str| {
            self.registry.get(name).is_some()
                || self.hosted.iter().any(|it| hosted_name(it) == name)
        };
        let is_group = |group: &str| self.tools().any(|tool| tool.group() == Some(group));
        match tools.find_unknown(&is_name, &is_group) {
            Some(unknown) => Err(Error::config(format!("the agent has no {unknown}"))),
            None => Ok(()),
        }
    }

    pub(crate) fn tools(&self) -> impl Iterator<Item = &Tool> {
        self.registry.tools().iter()
    }

    pub(crate) fn is_empty_under(&self, allowed: Option<&Tools>) -> bool {
        allowed.is_some_and(|allowed| {
            !self.tools().any(|tool| allowed.contains(tool))
                && self.hosted_in(allowed).next().is_none()
        })
    }

    pub(crate) fn hosted_names(&self) -> impl Iterator<Item = &str> {
        self.hosted.iter().map(hosted_name)
    }

    fn hosted_in(&self, allowed: &Tools) -> impl Iterator<Item = &Value> {
        self.hosted
            .iter()
            .filter(|tool| allowed.contains_hosted(hosted_name(tool)))
    }

    fn namespace_of<'a>(&self, tool: &'a Tool) -> Option<&'a str> {
        tool.group()
            .filter(|group| self.namespaces.contains_key(*group))
    }

    pub(crate) fn is_deferred(&self, tool: &Tool) -> bool {
        self.deferred
            .as_ref()
            .is_some_and(|deferred| deferred.contains(tool))
    }

    /// Whether `tool_choice` can name the tool.
    fn is_addressable(&self, tool: &Tool) -> bool {
        self.namespace_of(tool).is_none() && !self.is_deferred(tool)
    }

    /// Whether a call that names `namespace` can mean `tool`.
    pub(crate) fn is_in_namespace(&self, tool: &Tool, namespace: &str) -> bool {
        match self.namespace_of(tool) {
            Some(own) => own == namespace,
            // A deferred function comes back under its own name, or under a default one.
            None => namespace == tool.name() || matches!(namespace, "tools" | "functions"),
        }
    }

    /// The request's `tools` array.
    pub(crate) fn array(&self) -> Box<RawValue> {
        let mut array = self.definitions(self.tools());
        if self.tools().any(|tool| self.is_deferred(tool)) {
            array.push(raw_json(&search_definition(self.search)));
        }
        array.extend(self.hosted.iter().map(raw_json));
        raw_json(&array)
    }

    fn definitions<'a>(&self, tools: impl Iterator<Item = &'a Tool>) -> Vec<Box<RawValue>> {
        #[derive(Serialize)]
        struct Deferred<D> {
            #[serde(flatten)]
            definition: D,
            defer_loading: bool,
        }
        #[derive(Serialize)]
        #[serde(tag = "type", rename = "namespace")]
        struct Namespace<'a> {
            name: &'a str,
            description: &'a str,
            tools: Vec<Box<RawValue>>,
        }

        let mut members = BTreeMap::<Option<&str>, Vec<_>>::new();
        for tool in tools {
            let definition = tool.definition();
            let json = if self.is_deferred(tool) {
                raw_json(&Deferred {
                    definition,
                    defer_loading: true,
                })
            } else {
                raw_json(&definition)
            };
            members
                .entry(self.namespace_of(tool))
                .or_default()
                .push(json);
        }
        let mut definitions = members.remove(&None).unwrap_or_default();
        for (name, description) in &self.namespaces {
            if let Some(tools) = members.remove(&Some(name)) {
                definitions.push(raw_json(&Namespace {
                    name,
                    description,
                    tools,
                }));
            }
        }
        definitions
    }

    /// The request's `tool_choice`, or `None` to leave it out. Where the API has no words for
    /// the choice this is a wider one, and the local check does the rest.
    pub(crate) fn choice(&self, choice: &ToolChoice, allowed: Option<&Tools>) -> Option<Value> {
        let mode = match choice {
            ToolChoice::Auto => "auto",
            ToolChoice::Required => "required",
            ToolChoice::None => return Some("none".into()),
            ToolChoice::Hosted(choice) => return Some(choice.clone()),
            ToolChoice::Tool(name) => {
                let tool = self
                    .registry
                    .get(name)
                    .filter(|tool| self.is_addressable(tool));
                return Some(tool.map_or("required".into(), reference));
            }
        };
        let unnarrowed = (mode != "auto").then(|| mode.into());
        let Some(allowed) = allowed else {
            return unnarrowed;
        };
        let own = || self.tools().filter(|tool| allowed.contains(tool));
        let hosted = self.hosted_in(allowed);
        let tools: Vec<_> = own()
            .map(reference)
            .chain(hosted.map(hosted_reference))
            .collect();
        let is_all = tools.len() == self.registry.tools().len() + self.hosted.len();
        if tools.is_empty() {
            Some("none".into())
        } else if is_all || !own().all(|tool| self.is_addressable(tool)) {
            unnarrowed
        } else {
            Some(json!({"type": "allowed_tools", "mode": mode, "tools": tools}))
        }
    }

    /// The definitions of the deferred tools that share the most words with `query`.
    pub(crate) fn search(&self, query: &str, allowed: Option<&Tools>) -> Vec<Box<RawValue>> {
        let mut wanted = words(query);
        wanted.remove("query");
        let score = |tool: &Tool| {
            let shared = |text: &str| words(text).intersection(&wanted).count();
            3 * shared(tool.name())
                + shared(tool.group().unwrap_or(""))
                + shared(tool.description())
        };
        let mut found: Vec<_> = self
            .tools()
            .filter(|tool| self.is_deferred(tool) && allowed.is_none_or(|it| it.contains(tool)))
            .map(|tool| (score(tool), tool))
            .filter(|(score, _)| *score > 0)
            .collect();
        found.sort_by_key(|(score, _)| Reverse(*score));
        self.definitions(found.into_iter().take(SEARCH_RESULTS).map(|(_, tool)| tool))
    }
}

/// Lower-case words without a plural `s`, leaving out the shortest.
fn words(text: &str) -> BTreeSet<String> {
    let words = text
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| word.len() > 2);
    words
        .map(|word| word.to_lowercase().trim_end_matches('s').to_owned())
        .collect()
}

fn search_definition(search: ToolSearch) -> Value {
    match search {
        ToolSearch::Hosted => json!({"type": "tool_search"}),
        ToolSearch::Local => json!({
            "type": "tool_search",
            "execution": "client",
            "description": "Load further tools. Use it when no loaded tool fits the task.",
            "parameters": {
                "type": "object",
                "properties": {"query": {
                    "type": "string",
                    "description": "Words that the tool's name or description would contain.",
                }},
                "required": ["query"],
                "additionalProperties": false,
            },
        }),
    }
}

fn reference(tool: &Tool) -> Value {
    let kind = if tool.takes_text() {
        "custom"
    } else {
        "function"
    };
    json!({"type": kind, "name": tool.name()})
}

fn hosted_name(tool: &Value) -> &str {
    tool["server_label"]
        .as_str()
        .or(tool["type"].as_str())
        .unwrap_or_default()
}

fn hosted_reference(tool: &Value) -> Value {
    match tool.get("server_label") {
        Some(label) => json!({"type": tool["type"], "server_label": label}),
        None => json!({"type": tool["type"]}),
    }
}

fn check_hosted(tool: &Value) -> Result<(), Error> {
    let in_container = tool["environment"]["type"]
        .as_str()
        .is_some_and(|it| it != "local");
    let problem = match tool["type"].as_str() {
        None => "it is not an object with a `type`",
        Some("function" | "custom" | "namespace") => "declare it with `#[tool]`",
        Some("tool_search") => "`defer_loading` adds tool search",
        Some("shell") if in_container => return Ok(()),
        Some("shell" | "local_shell" | "apply_patch" | "computer" | "computer_use_preview") => {
            "the client would have to carry out its calls; declare a `#[tool]` for the job"
        }
        Some(_) => return Ok(()),
    };
    let name = hosted_name(tool);
    Err(Error::config(format!(
        "hosted tool `{name}` cannot be used: {problem}"
    )))
}
