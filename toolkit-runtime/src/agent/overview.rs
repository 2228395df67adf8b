use std::time::Duration;

use serde_json::value::RawValue;
use toolkit_core::Tool;

use super::Agent;

/// How an [`Agent`] is set up, before a run overrides anything.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Overview {
    /// The `tools` array of every request.
    pub definitions: Box<RawValue>,
    /// The allowed tools that the model sees from the first request on.
    pub live: Vec<Tool>,
    /// The allowed tools that it sees only after searching for them.
    pub deferred: Vec<Tool>,
    /// The names of the tools that the server runs.
    pub hosted: Vec<String>,
    /// The most model requests in a run.
    pub max_steps: u32,
    /// The most calls in a run.
    pub max_calls: Option<u32>,
    /// The most tokens in a run.
    pub max_total_tokens: Option<u64>,
    /// The longest run.
    pub max_duration: Option<Duration>,
    /// Whether one response may hold several calls.
    pub parallel_tool_calls: bool,
    /// The most reads under way at once.
    pub max_concurrent_calls: usize,
    /// The time limit of a tool that sets none.
    pub call_timeout: Duration,
    /// The output limit, in characters, of a tool that sets none.
    pub max_output: usize,
    /// Whether code is asked about a destructive call before a person is.
    pub has_approver: bool,
}

impl<T> Agent<T> {
    /// The agent's tools and limits, for a report or a check.
    pub fn overview(&self) -> Overview {
        let plan = &self.shared.plan;
        let (toolset, terms) = (&plan.toolset, &plan.usual_terms);
        let allowed = toolset.tools().filter(|tool| terms.allows(tool)).cloned();
        let (deferred, live) = allowed.partition(|tool| toolset.is_deferred(tool));
        Overview {
            definitions: toolset.array(),
            live,
            deferred,
            hosted: toolset.hosted_names().map(str::to_owned).collect(),
            max_steps: terms.max_steps,
            max_calls: terms.max_calls,
            max_total_tokens: terms.max_total_tokens,
            max_duration: terms.max_duration,
            parallel_tool_calls: !terms.one_call_per_turn,
            max_concurrent_calls: plan.limits.concurrent_calls,
            call_timeout: self.shared.call_timeout,
            max_output: plan.limits.output_chars,
            has_approver: plan.has_approver,
        }
    }
}
