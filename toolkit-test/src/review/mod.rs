//! Reviews a toolset for what makes a model pick the wrong tool or fill it in wrongly.

mod descriptions;
mod finding;
mod names;
mod overlap;
mod parameters;
mod rule;
mod safety;
mod view;
mod words;

use serde_json::Value;
use toolkit_core::Registry;
use toolkit_runtime::Agent;

pub use self::finding::{Finding, Findings};
pub use self::rule::{Rule, UnknownRule};
pub use self::view::DefinitionError;
use self::view::ToolView;

const MAX_LIVE_TOOLS: usize = 20;

/// Checks a toolset against the [`Rule`]s of tool design.
///
/// ```
/// use toolkit_core::{registry, tool};
/// use toolkit_test::{Review, Rule};
///
/// /// Delete one draft. Use it when the user discards a message.
/// #[tool(idempotent)]
/// async fn delete_draft(#[strict(pattern = "^DRAFT-[0-9]+$")] draft_id: &str) {}
///
/// let review = Review::of(&registry![delete_draft]?);
/// let finding = &review.findings()[0];
/// assert_eq!(finding.rule(), Rule::EffectMismatch);
/// assert!(finding.message().ends_with("`delete` says that it cannot be undone"));
/// assert!(finding.fix().starts_with("declare it `destructive`"));
///
/// // A deleted draft can be restored, so nobody need approve it.
/// review.allow(Rule::EffectMismatch, "delete_draft").assert_clean();
/// # Ok::<(), toolkit_core::RegistryError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Review {
    tools: Vec<ToolView>,
    live: usize,
    allowances: Vec<Allowance>,
}

#[derive(Clone, Debug)]
struct Allowance {
    rule: Rule,
    /// A tool or `tool.parameter`. `None` is every one.
    target: Option<String>,
}

impl Review {
    /// Reviews a registry, as if all its tools were live at once.
    pub fn of(registry: &Registry) -> Self {
        Self::new(registry.tools().iter().map(ToolView::of).collect())
    }

    /// Reviews an agent's registry. Tools that it defers or does not allow do not count as live.
    pub fn of_agent<T>(agent: &Agent<T>) -> Self {
        let overview = agent.overview();
        Self {
            live: overview.live.len() + overview.hosted.len(),
            ..Self::of(agent.registry())
        }
    }

    /// Reviews tools that were declared elsewhere: function and custom tools of the Responses API,
    /// or MCP tools, whose annotations give their effect.
    ///
    /// # Errors
    ///
    /// If a definition has no name.
    pub fn of_definitions(definitions: &[Value]) -> Result<Self, DefinitionError> {
        let tools = definitions.iter().enumerate().map(ToolView::parse);
        tools.collect::<Result<_, _>>().map(Self::new)
    }

    fn new(tools: Vec<ToolView>) -> Self {
        Self {
            live: tools.len(),
            tools,
            allowances: Vec::new(),
        }
    }

    /// Accepts `rule`'s findings on `target`: a tool, or one parameter as `tool.parameter`.
    ///
    /// If there is no such finding, that is one itself: [`Rule::UnusedAllow`].
    pub fn allow(mut self, rule: Rule, target: impl Into<String>) -> Self {
        let target = Some(target.into());
        self.allowances.push(Allowance { rule, target });
        self
    }

    /// Turns `rule` off.
    pub fn allow_everywhere(mut self, rule: Rule) -> Self {
        self.allowances.push(Allowance { rule, target: None });
        self
    }

    /// What the rules find and nothing allows, sorted by tool.
    pub fn findings(&self) -> Findings {
        let mut found: Vec<_> = self.too_many_tools().into_iter().collect();
        found.extend(overlap::check(&self.tools));
        found.extend(safety::injected_names(&self.tools));
        for tool in &self.tools {
            found.extend(names::check(tool));
            found.extend(descriptions::check(tool));
            found.extend(parameters::check(tool));
            found.extend(safety::check(tool));
        }
        let unused = self.allowances.iter().filter_map(|it| it.unused(&found));
        found.extend(unused.collect::<Vec<_>>());
        found.retain(|finding| !self.allowances.iter().any(|it| it.covers(finding)));
        Findings::new(found, self.tools.len())
    }

    /// Passes if there are no findings.
    ///
    /// # Panics
    ///
    /// With every finding, if there are any.
    #[track_caller]
    pub fn assert_clean(&self) {
        let findings = self.findings();
        assert!(findings.is_empty(), "\n{findings}");
    }

    fn too_many_tools(&self) -> Option<Finding> {
        (self.live > MAX_LIVE_TOOLS).then(|| {
            Finding::general(
                Rule::TooManyTools,
                format!("{} tools are live at once", self.live),
                format!("keep to {MAX_LIVE_TOOLS}: give each agent one `Registry::group`, narrow it with `tools`, or use `defer_loading`"),
            )
        })
    }
}

impl Allowance {
    fn covers(&self, finding: &Finding) -> bool {
        let is_target = |target| finding.is_about(target);
        self.rule == finding.rule() && self.target.as_deref().is_none_or(is_target)
    }

    fn unused(&self, found: &[Finding]) -> Option<Finding> {
        let target = self.target.as_deref()?;
        (!found.iter().any(|finding| self.covers(finding))).then(|| {
            Finding::general(
                Rule::UnusedAllow,
                format!(
                    "`{}` is allowed on `{target}`, where it finds nothing",
                    self.rule
                ),
                "remove the `allow`, or correct its target",
            )
        })
    }
}
