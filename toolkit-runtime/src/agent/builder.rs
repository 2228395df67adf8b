use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use serde_json::Value;
use toolkit_core::{Context, Registry};

use super::{Agent, Shared};
use crate::driver::{Approver, AuditHook, Storage};
use crate::machine::{Limits, Plan, StepTools};
use crate::settings::{Settings, settings_methods};
use crate::store::{MemoryStore, Store};
use crate::wire::toolset::Toolset;
use crate::{AuditEntry, Client, Error, NextStep, PendingCall, ToolSearch, Tools, Verdict};

/// Sets up an [`Agent`].
///
/// ```
/// # use toolkit_runtime::{Agent, Outcome, StopReason};
/// # include!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/doctest.rs"));
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let (client, ctx) = (scripted([calls("count_shelves", "{}")]), toolkit_core::Context::new());
/// # let registry = toolkit_core::registry![count_shelves]?;
/// let agent = Agent::builder(client, "gpt-6-luna", registry)
///     .instructions("You keep a warehouse.")
///     .max_steps(1)
///     .build()?;
///
/// let outcome = agent.run("How many shelves are there?", &ctx).await?;
/// assert!(matches!(outcome, Outcome::Stopped(stop) if *stop.reason() == StopReason::StepLimit));
/// # Ok(()) }
/// ```
#[must_use]
pub struct AgentBuilder {
    client: Client,
    model: String,
    toolset: Toolset,
    settings: Settings,
    limits: Limits,
    chains: bool,
    tools_per_step: Option<StepTools>,
    call_timeout: Duration,
    storage: Storage,
    approver: Option<Approver>,
    audit: Option<AuditHook>,
    name: Option<String>,
    records_content: bool,
}

impl AgentBuilder {
    pub(super) fn new(client: Client, model: String, registry: Registry) -> Self {
        Self {
            client,
            model,
            toolset: Toolset::new(registry),
            settings: Settings::default(),
            limits: Limits::default(),
            chains: false,
            tools_per_step: None,
            call_timeout: Duration::from_mins(1),
            storage: Storage {
                store: Box::new(MemoryStore::new()),
                retention: Duration::from_hours(7 * 24),
                lease: Duration::from_secs(30),
            },
            approver: None,
            audit: None,
            name: None,
            records_content: false,
        }
    }

    settings_methods!();

    /// Narrows the allowed tools afresh before each request.
    ///
    /// ```
    /// # use toolkit_runtime::{AgentBuilder, Tools};
    /// # fn set_up(builder: AgentBuilder) -> AgentBuilder {
    /// builder.tools_per_step(|step| match step.has_succeeded("get_invoice") {
    ///     true => Tools::all(),
    ///     false => Tools::all().except(Tools::named(["refund_invoice"])),
    /// })
    /// # }
    /// ```
    pub fn tools_per_step(
        mut self,
        choose: impl Fn(&NextStep<'_>) -> Tools + Send + Sync + 'static,
    ) -> Self {
        self.tools_per_step = Some(Box::new(choose));
        self
    }

    /// Sends the tools of `group` as a namespace, which the model knows by `description`.
    pub fn namespace(mut self, group: impl Into<String>, description: impl Into<String>) -> Self {
        self.toolset
            .namespaces
            .insert(group.into(), description.into());
        self
    }

    /// Keeps these tools out of the model's context until it searches for them.
    pub fn defer_loading(mut self, tools: Tools) -> Self {
        self.toolset.deferred = self
            .toolset
            .deferred
            .into_iter()
            .chain([tools])
            .reduce(Tools::or);
        self
    }

    /// Sets who searches among deferred tools. The default is the server.
    pub fn tool_search(mut self, search: ToolSearch) -> Self {
        self.toolset.search = search;
        self
    }

    /// Adds a tool that the server runs, in its wire form, such as `{"type": "web_search"}`.
    ///
    /// Its calls pass no check or gate of ours. An MCP server's request for approval is denied.
    pub fn hosted_tool(mut self, definition: Value) -> Self {
        self.toolset.hosted.push(definition);
        self
    }

    /// Lets the server store responses, and sends only new items, with `previous_response_id`.
    ///
    /// The conversation still holds everything, and is sent whole if the server has forgotten it.
    pub fn chain_responses(mut self) -> Self {
        self.chains = true;
        self
    }

    /// Limits the time of a call whose tool sets no `timeout`. The default is 60 seconds.
    pub fn call_timeout(mut self, timeout: Duration) -> Self {
        self.call_timeout = timeout;
        self
    }

    /// Limits the reads that one run has under way. The default is 16.
    pub fn max_concurrent_calls(mut self, calls: usize) -> Self {
        self.limits.concurrent_calls = calls;
        self
    }

    /// Limits the calls of one response. Further ones get `not_run`. The default is 128.
    pub fn max_calls_per_turn(mut self, calls: usize) -> Self {
        self.limits.calls_per_turn = calls;
        self
    }

    /// Limits the characters of a result or error whose tool sets no `max_output`. The default is
    /// 20,000.
    pub fn max_output(mut self, chars: usize) -> Self {
        self.limits.output_chars = chars;
        self
    }

    /// Sets where runs that pause or write are kept. The default is a [`MemoryStore`].
    pub fn store(mut self, store: impl Store) -> Self {
        self.storage.store = Box::new(store);
        self
    }

    /// Sets how long a stored run is kept after its last change. The default is 7 days.
    pub fn keep_pauses_for(mut self, retention: Duration) -> Self {
        self.storage.retention = retention;
        self
    }

    /// Sets how long after its process has died a run can be taken over. A live process renews
    /// its lease, however long a call takes. The default is 30 seconds.
    pub fn lease(mut self, lease: Duration) -> Self {
        self.storage.lease = lease;
        self
    }

    /// Decides on destructive calls in code: by a rule, or by asking at a terminal. Calls are put
    /// to it one at a time. Without it, or if it panics, the run pauses for a person.
    ///
    /// ```
    /// # use toolkit_runtime::{AgentBuilder, Verdict};
    /// # fn set_up(builder: AgentBuilder) -> AgentBuilder {
    /// builder.approver(|call, _ctx| async move {
    ///     match call.tool() {
    ///         "send_receipt" => Verdict::approve(),
    ///         _ => Verdict::pause(),
    ///     }
    /// })
    /// # }
    /// ```
    pub fn approver<F>(
        mut self,
        approver: impl Fn(PendingCall, Context) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Verdict> + Send + 'static,
    {
        self.approver = Some(Box::new(move |call, ctx| Box::pin(approver(call, ctx))));
        self
    }

    /// Shows each call, decision and result to `hook`, in order. It runs on the run's task, so it
    /// should hand slow work to a channel.
    pub fn audit(mut self, hook: impl Fn(&AuditEntry<'_>) + Send + Sync + 'static) -> Self {
        self.audit = Some(Box::new(hook));
        self
    }

    /// Names the agent in traces.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Puts messages, arguments and results into spans. They are left out by default.
    pub fn trace_content(mut self) -> Self {
        self.records_content = true;
        self
    }

    /// Builds the agent, serialising its `tools` array once for all requests.
    ///
    /// # Errors
    ///
    /// If a setting names a tool or group that the registry lacks, sets a request field that the
    /// loop owns, or is a limit of zero.
    pub fn build(self) -> Result<Agent, Error> {
        let limits = [
            ("max_concurrent_calls", self.limits.concurrent_calls == 0),
            ("max_calls_per_turn", self.limits.calls_per_turn == 0),
            ("max_output", self.limits.output_chars == 0),
            ("call_timeout", self.call_timeout.is_zero()),
            ("lease", self.storage.lease.is_zero()),
        ];
        if let Some((name, _)) = limits.into_iter().find(|(_, is_zero)| *is_zero) {
            return Err(Error::config(format!("`{name}` must be more than zero")));
        }
        let mut plan = Plan::new(self.model, self.toolset, self.settings, self.chains);
        plan.limits = self.limits;
        plan.has_approver = self.approver.is_some();
        plan.tools_per_step = self.tools_per_step;
        plan.check()?;
        Ok(Agent::new(Shared {
            plan: Arc::new(plan),
            client: self.client,
            call_timeout: self.call_timeout,
            storage: self.storage,
            approver: self.approver,
            audit: self.audit,
            name: self.name,
            records_content: self.records_content,
            refuses_ciphertext: AtomicBool::new(false),
        }))
    }
}

impl fmt::Debug for AgentBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AgentBuilder")
            .field("client", &self.client)
            .field("model", &self.model)
            .finish_non_exhaustive()
    }
}
