use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Tools;

/// Whether the model may, must or must not call tools. It is enforced locally too.
///
/// A choice that forces a call gives way to `Auto` once the call is made, so the model can answer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ToolChoice {
    /// The model decides.
    #[default]
    Auto,
    /// No calls. The definitions are still sent, which keeps the prompt cache.
    None,
    /// A call to any allowed tool.
    Required,
    /// A call to the function or custom tool with this name.
    Tool(String),
    /// A call to a hosted tool, in its wire form: `{"type": "web_search"}`, or
    /// `{"type": "mcp", "server_label": ..}`.
    Hosted(Value),
}

impl ToolChoice {
    /// Forces a call to the tool with this name.
    pub fn tool(name: impl Into<String>) -> Self {
        Self::Tool(name.into())
    }
}

/// How the model finds tools whose loading is deferred.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToolSearch {
    /// The server searches, within the same response.
    #[default]
    Hosted,
    /// The runtime matches the model's words against names and descriptions, at the cost of a step.
    Local,
}

/// How hard a reasoning model thinks. Each model takes some of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[expect(missing_docs, reason = "the names are the API's, in rising order")]
pub enum ReasoningEffort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    XHigh,
    Max,
}

/// How much of its reasoning a model describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ReasoningSummary {
    /// The most detail that the model offers.
    Auto,
    /// A short summary.
    Concise,
    /// A long summary.
    Detailed,
}

/// What can be set both on an agent and on one run.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Settings {
    pub(crate) tool_choice: Option<ToolChoice>,
    pub(crate) tools: Option<Tools>,
    pub(crate) max_steps: Option<u32>,
    pub(crate) max_calls: Option<u32>,
    pub(crate) max_total_tokens: Option<u64>,
    pub(crate) max_duration: Option<Duration>,
    /// Top-level fields of the request.
    pub(crate) fields: BTreeMap<String, Value>,
}

impl Settings {
    pub(crate) fn overridden_by(mut self, run: Self) -> Self {
        for (name, value) in run.fields {
            self.set_field(name, value);
        }
        Self {
            tool_choice: run.tool_choice.or(self.tool_choice),
            tools: Tools::narrow(self.tools, run.tools),
            max_steps: run.max_steps.or(self.max_steps),
            max_calls: run.max_calls.or(self.max_calls),
            max_total_tokens: run.max_total_tokens.or(self.max_total_tokens),
            max_duration: run.max_duration.or(self.max_duration),
            fields: self.fields,
        }
    }

    /// Sets a field. Objects merge key by key, so `reasoning` can be set a part at a time.
    pub(crate) fn set_field(&mut self, name: String, value: Value) {
        match (self.fields.entry(name).or_default(), value) {
            (Value::Object(old), Value::Object(new)) => old.extend(new),
            (old, new) => *old = new,
        }
    }
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings")
            .field("tool_choice", &self.tool_choice)
            .field("tools", &self.tools)
            .field("fields", &self.fields.keys())
            .finish_non_exhaustive()
    }
}

/// The setters that `AgentBuilder` and `Input` share, over their `settings` field.
macro_rules! settings_methods {
    () => {
        /// Sets the system instructions, which are sent with every request.
        pub fn instructions(self, text: impl Into<String>) -> Self {
            self.field("instructions", text.into())
        }

        /// Sets whether the model may, must or must not call tools.
        pub fn tool_choice(mut self, choice: $crate::ToolChoice) -> Self {
            self.settings.tool_choice = Some(choice);
            self
        }

        /// Allows only these tools. Each use narrows the set further: a run cannot widen its
        /// agent's.
        ///
        /// The request keeps its `tools` array and names the set in `allowed_tools`. A call to
        /// any other tool gets `not_allowed`.
        pub fn tools(mut self, tools: $crate::Tools) -> Self {
            self.settings.tools = $crate::Tools::narrow(self.settings.tools, Some(tools));
            self
        }

        /// Allows only `read_only` tools.
        pub fn read_only(self) -> Self {
            self.tools($crate::Tools::effect(toolkit_core::Effect::ReadOnly))
        }

        /// With `false`, allows one call a response. Further calls get `not_allowed`.
        pub fn parallel_tool_calls(self, parallel: bool) -> Self {
            self.field("parallel_tool_calls", parallel)
        }

        /// Stops the run after this many model requests, counted across pauses. The default is 8.
        pub fn max_steps(mut self, steps: u32) -> Self {
            self.settings.max_steps = Some(steps);
            self
        }

        /// Stops the run when the model asks for more than this many calls in all.
        pub fn max_calls(mut self, calls: u32) -> Self {
            self.settings.max_calls = Some(calls);
            self
        }

        /// Sends no further request once the run has spent this many tokens, input and output.
        pub fn max_total_tokens(mut self, tokens: u64) -> Self {
            self.settings.max_total_tokens = Some(tokens);
            self
        }

        /// Stops the run after this long, not counting pauses. A write under way is waited for.
        pub fn max_duration(mut self, duration: std::time::Duration) -> Self {
            self.settings.max_duration = Some(duration);
            self
        }

        /// Limits each response to this many tokens, reasoning included.
        pub fn max_output_tokens(self, tokens: u32) -> Self {
            self.field("max_output_tokens", tokens)
        }

        /// Sets `reasoning.effort`.
        pub fn reasoning_effort(self, effort: $crate::ReasoningEffort) -> Self {
            self.field("reasoning", serde_json::json!({ "effort": effort }))
        }

        /// Sets `reasoning.summary`. Summaries stream as [`Event::Reasoning`](crate::Event).
        pub fn reasoning_summary(self, summary: $crate::ReasoningSummary) -> Self {
            self.field("reasoning", serde_json::json!({ "summary": summary }))
        }

        /// Sets `prompt_cache_key`, which routes similar requests to the same cache.
        pub fn prompt_cache_key(self, key: impl Into<String>) -> Self {
            self.field("prompt_cache_key", key.into())
        }

        /// Sets `safety_identifier`, a stable pseudonym for the end user.
        pub fn safety_identifier(self, identifier: impl Into<String>) -> Self {
            self.field("safety_identifier", identifier.into())
        }

        /// Sends any other top-level request field as it is, such as `temperature`.
        ///
        /// An object is merged into one set earlier, key by key. Fields that the loop owns, such
        /// as `input` and `tools`, are refused before the first request.
        pub fn field(
            mut self,
            name: impl Into<String>,
            value: impl Into<serde_json::Value>,
        ) -> Self {
            self.settings.set_field(name.into(), value.into());
            self
        }
    };
}
pub(crate) use settings_methods;
