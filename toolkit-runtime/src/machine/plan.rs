//! What an agent fixes for all its runs, serialised once.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;
use toolkit_core::{Output, Tool, ToolError};

use crate::settings::Settings;
use crate::wire::request::{check_fields, write_field};
use crate::wire::toolset::Toolset;
use crate::wire::{raw_json, write_json};
use crate::{Error, NextStep, ToolChoice, Tools};

const DEFAULT_MAX_STEPS: u32 = 8;

pub(crate) type StepTools = Box<dyn Fn(&NextStep<'_>) -> Tools + Send + Sync>;

pub(crate) struct Plan {
    pub(crate) model: String,
    pub(crate) toolset: Toolset,
    pub(crate) limits: Limits,
    pub(crate) chains: bool,
    pub(crate) has_approver: bool,
    pub(crate) tools_per_step: Option<StepTools>,
    settings: Settings,
    /// `{"model":…,"tools":[…]`
    pub(super) head: Bytes,
    /// The terms of a run that overrides nothing.
    pub(crate) usual_terms: Arc<Terms>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub(crate) concurrent_calls: usize,
    pub(crate) calls_per_turn: usize,
    pub(crate) output_chars: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            concurrent_calls: 16,
            calls_per_turn: 128,
            output_chars: toolkit_core::DEFAULT_MAX_OUTPUT,
        }
    }
}

/// The type that a run's answer must have.
pub(crate) struct AnswerFormat {
    pub(crate) name: String,
    pub(crate) schema: Box<RawValue>,
    pub(crate) check: CheckAnswer,
}

type CheckAnswer = Box<dyn Fn(&str) -> Result<(), ToolError> + Send + Sync>;

/// The agent's settings under those of one run.
pub(crate) struct Terms {
    pub(super) tool_choice: ToolChoice,
    pub(super) tools: Option<Tools>,
    pub(crate) max_steps: u32,
    pub(crate) max_calls: Option<u32>,
    pub(crate) max_total_tokens: Option<u64>,
    pub(crate) max_duration: Option<Duration>,
    pub(crate) one_call_per_turn: bool,
    pub(super) server_keeps_items: bool,
    pub(super) include: Vec<Value>,
    /// The other request fields, each after a comma.
    pub(super) fields: Bytes,
}

impl Plan {
    pub(crate) fn new(model: String, toolset: Toolset, settings: Settings, chains: bool) -> Self {
        let mut head = br#"{"model":"#.to_vec();
        write_json(&mut head, &model);
        write_field(&mut head, "tools", &toolset.array());
        Self {
            usual_terms: Arc::new(Terms::new(settings.clone(), chains, None)),
            head: head.into(),
            model,
            toolset,
            limits: Limits::default(),
            chains,
            has_approver: false,
            tools_per_step: None,
            settings,
        }
    }

    pub(super) fn terms(&self, run: &Settings, format: Option<&AnswerFormat>) -> Arc<Terms> {
        if *run == Settings::default() && format.is_none() {
            return Arc::clone(&self.usual_terms);
        }
        let settings = self.settings.clone().overridden_by(run.clone());
        Arc::new(Terms::new(settings, self.chains, format))
    }

    pub(crate) fn error_output(&self, tool: Option<&Tool>, error: ToolError) -> Output {
        let cap = tool
            .and_then(Tool::max_output)
            .unwrap_or(self.limits.output_chars);
        Output::failure(error, cap)
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.model.trim().is_empty() {
            return Err(Error::config("the model's name is empty"));
        }
        self.toolset.check()?;
        self.check_settings(&self.settings, &self.usual_terms)
    }

    pub(crate) fn check_settings(&self, settings: &Settings, terms: &Terms) -> Result<(), Error> {
        check_fields(&settings.fields)?;
        if let Some(tools) = &settings.tools {
            self.toolset.check_selection(tools)?;
        }
        let problem = match &terms.tool_choice {
            _ if terms.max_steps == 0 => "`max_steps` must be at least 1".to_owned(),
            _ if self.chains && !terms.server_keeps_items => {
                "`chain_responses` needs the server to store responses; leave `store` unset".into()
            }
            ToolChoice::Tool(name) => match self.toolset.registry.get(name) {
                Some(tool) if terms.allows(tool) => return Ok(()),
                Some(_) => format!("`tool_choice` forces `{name}`, which `tools` does not allow"),
                None => format!("`tool_choice` forces `{name}`, but the agent has no such tool"),
            },
            _ => return Ok(()),
        };
        Err(Error::config(problem))
    }
}

impl Terms {
    fn new(settings: Settings, chains: bool, format: Option<&AnswerFormat>) -> Self {
        let mut fields = settings.fields;
        let server_keeps_items = *fields.entry("store".into()).or_insert(chains.into()) == true;
        let include = match fields.remove("include") {
            Some(Value::Array(include)) => include,
            _ => Vec::new(),
        };
        let mut bytes = Vec::new();
        if let Some(format) = format {
            write_field(
                &mut bytes,
                "text",
                &text_field(fields.remove("text").as_ref(), format),
            );
        }
        for (name, value) in &fields {
            write_field(&mut bytes, name, value);
        }
        Self {
            tool_choice: settings.tool_choice.unwrap_or_default(),
            tools: settings.tools,
            max_steps: settings.max_steps.unwrap_or(DEFAULT_MAX_STEPS),
            max_calls: settings.max_calls,
            max_total_tokens: settings.max_total_tokens,
            max_duration: settings.max_duration,
            one_call_per_turn: fields
                .get("parallel_tool_calls")
                .is_some_and(|it| it == false),
            server_keeps_items,
            include,
            fields: bytes.into(),
        }
    }

    /// Whether the run may ever call `tool`.
    pub(crate) fn allows(&self, tool: &Tool) -> bool {
        self.tool_choice != ToolChoice::None
            && self.tools.as_ref().is_none_or(|tools| tools.contains(tool))
    }
}

/// Built from raw JSON, because a `Value` would sort the schema's properties.
fn text_field(given: Option<&Value>, format: &AnswerFormat) -> BTreeMap<String, Box<RawValue>> {
    #[derive(Serialize)]
    #[serde(tag = "type", rename = "json_schema")]
    struct Format<'a> {
        name: &'a str,
        schema: &'a RawValue,
        strict: bool,
    }

    let given = given.and_then(Value::as_object).into_iter().flatten();
    let format = Format {
        name: &format.name,
        schema: &format.schema,
        strict: true,
    };
    given
        .map(|(key, value)| (key.clone(), raw_json(value)))
        .chain([("format".to_owned(), raw_json(&format))])
        .collect()
}
