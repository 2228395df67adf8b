use std::any::{TypeId, type_name};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use crate::text::{self, QUOTED, safe};
use crate::tool::{Declaration, Registration};
use crate::{Approval, Context, Invocation, Output, Tool, ToolError};

const UNLINKED: &str = "a crate that is never mentioned is not linked, so if the tools are in another crate, add `use that_crate as _;`";

/// A set of tools, sorted by name, so that its definitions are the same bytes in every build.
///
/// ```
/// use toolkit_core::{Context, Registry, tool};
///
/// /// Add two numbers.
/// #[tool(read_only, group = "maths")]
/// async fn add(a: i32, b: i32) -> i64 {
///     i64::from(a) + i64::from(b)
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let registry = Registry::group("maths")?;
/// let tools = serde_json::to_string(&registry.definitions())?; // the request's `tools`
/// let output = registry.call("add", r#"{"a": 2, "b": 3}"#, &Context::new()).await;
/// assert_eq!(output.text(), "5");
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Registry(Arc<Inner>);

struct Inner {
    tools: Vec<Tool>,
    /// Every name and alias, with the index of its tool.
    names: BTreeMap<String, usize>,
}

/// A [`Registry`] of the listed `#[tool]` functions: `registry![search, Billing::refund]`.
///
/// Evaluates to a `Result<Registry, RegistryError>`.
///
/// ```
/// use toolkit_core::{registry, tool};
///
/// /// Search the issues.
/// #[tool(read_only)]
/// async fn search(query: &str) {}
///
/// let registry = registry![search]?.prefixed("github")?;
/// assert_eq!(registry.tools()[0].name(), "github_search");
/// # Ok::<(), toolkit_core::RegistryError>(())
/// ```
#[macro_export]
macro_rules! registry {
    ($($tool:path),* $(,)?) => {
        $crate::Registry::of(&[$($crate::__private::Function::of(&$tool)),*])
    };
}

/// A function, known by its type, which no other function has.
#[derive(Clone, Copy, Debug)]
pub struct Function {
    id: TypeId,
    name: &'static str,
}

impl Function {
    /// Identifies the function.
    pub fn of<F: 'static>(_: &F) -> Self {
        Self {
            id: TypeId::of::<F>(),
            name: type_name::<F>(),
        }
    }
}

impl Registry {
    /// Every tool in the program.
    ///
    /// # Errors
    ///
    /// If there are none, or two share a name or alias.
    pub fn collect() -> Result<Self, RegistryError> {
        Self::declared(declarations(), || {
            format!("the program has no tools; {UNLINKED}")
        })
    }

    /// Every tool declared with `group = name`.
    ///
    /// # Errors
    ///
    /// If there are none, or two share a name or alias.
    pub fn group(name: &str) -> Result<Self, RegistryError> {
        Self::declared(
            declarations().filter(|tool| tool.options.group == Some(name)),
            || {
                let groups: BTreeSet<_> = declarations()
                    .filter_map(|tool| tool.options.group)
                    .collect();
                let known = match text::nearest(name, groups.iter().copied()) {
                    Some(near) => format!(" (did you mean `{near}`?)"),
                    None if groups.is_empty() => String::new(),
                    None => format!(" (the groups are {})", text::list(groups, '`')),
                };
                format!("no tool is in the group `{name}`{known}; {UNLINKED}")
            },
        )
    }

    #[doc(hidden)]
    pub fn of(functions: &[Function]) -> Result<Self, RegistryError> {
        let all: BTreeMap<_, _> = declarations().map(|tool| (tool.function, tool)).collect();
        let listed = functions.iter().map(|Function { id, name }| {
            all.get(id).copied().ok_or_else(|| {
                RegistryError(format!("`{name}` is not a tool; put `#[tool(..)]` on it"))
            })
        });
        let listed = listed.collect::<Result<Vec<_>, _>>()?;
        Self::declared(listed.into_iter(), || {
            "`registry![]` lists no tools".to_owned()
        })
    }

    fn declared(
        declarations: impl Iterator<Item = &'static Declaration>,
        if_empty: impl FnOnce() -> String,
    ) -> Result<Self, RegistryError> {
        let tools = declarations.map(Tool::new).collect::<Result<_, _>>();
        Self::new(tools.map_err(RegistryError)?, if_empty)
    }

    fn new(mut tools: Vec<Tool>, if_empty: impl FnOnce() -> String) -> Result<Self, RegistryError> {
        if tools.is_empty() {
            return Err(RegistryError(if_empty()));
        }
        tools.sort_by(|a, b| (a.name(), a.location()).cmp(&(b.name(), b.location())));
        tools.dedup_by(|a, b| a.is_same(b));
        let mut names = BTreeMap::new();
        for (index, tool) in tools.iter().enumerate() {
            for name in tool.aliases().chain([tool.name()]) {
                if let Some(other) = names.insert(name.to_owned(), index) {
                    let (first, second) = (tools[other].location(), tool.location());
                    return Err(RegistryError(format!(
                        "two tools answer to `{name}`, at {first} and at {second}; give one another `name`, or prefix its registry"
                    )));
                }
            }
        }
        Ok(Self(Arc::new(Inner { tools, names })))
    }

    /// The tools of both registries. A tool that is in both counts once.
    ///
    /// # Errors
    ///
    /// If two different tools share a name or alias.
    pub fn merge(&self, other: &Self) -> Result<Self, RegistryError> {
        Self::new([self.tools(), other.tools()].concat(), String::new)
    }

    /// The tools that `keep` accepts.
    ///
    /// # Errors
    ///
    /// If it accepts none.
    pub fn filter(&self, mut keep: impl FnMut(&Tool) -> bool) -> Result<Self, RegistryError> {
        let kept = self.tools().iter().filter(|tool| keep(tool)).cloned();
        Self::new(kept.collect(), || "the filter keeps no tools".to_owned())
    }

    /// The same tools under `service_name`. Aliases change too, and so does a name that a tool's
    /// description mentions in backticks.
    ///
    /// # Errors
    ///
    /// If a new name is too long or has a character that the API refuses.
    pub fn prefixed(&self, service: &str) -> Result<Self, RegistryError> {
        let tools = self.tools().iter().map(|tool| tool.prefixed(service, self));
        Self::new(
            tools.collect::<Result<_, _>>().map_err(RegistryError)?,
            String::new,
        )
    }

    /// The tools, sorted by name.
    pub fn tools(&self) -> &[Tool] {
        &self.0.tools
    }

    /// The tool with this name or alias.
    pub fn get(&self, name: &str) -> Option<&Tool> {
        self.0.names.get(name).map(|index| &self.0.tools[*index])
    }

    /// Like [`get`](Self::get), for a name that a model sent.
    ///
    /// # Errors
    ///
    /// `unknown_tool`, with the nearest name.
    pub fn resolve(&self, name: &str) -> Result<&Tool, ToolError> {
        self.get(name).ok_or_else(|| {
            let names = self.tools().iter().map(Tool::name);
            let next = match text::nearest(name, names.clone()) {
                Some(near) => format!("Did you mean `{near}`?"),
                None => format!("The tools are {}.", text::list(names, '`')),
            };
            ToolError::new(
                "unknown_tool",
                format!("There is no tool `{}`. {next}", safe(name, QUOTED)),
            )
        })
    }

    /// The `tools` array of a Responses request.
    pub fn definitions(&self) -> impl Serialize {
        self.tools()
            .iter()
            .map(Tool::definition)
            .collect::<Vec<_>>()
    }

    /// Runs a model's call. Every failure is an [`Output`] too. A destructive tool does not run:
    /// its output is `needs_confirmation`, and holds a [`Proposal`](crate::Proposal).
    pub async fn call(&self, name: &str, arguments: &str, context: &Context) -> Output {
        match self.resolve(name) {
            Ok(tool) => tool.call(arguments, context, Invocation::new()).await,
            Err(error) => error.into(),
        }
    }

    /// Runs an approved call; see [`Tool::call_approved`].
    pub async fn call_approved(&self, approval: Approval, context: &Context) -> Output {
        match self.get(approval.0.tool()) {
            Some(tool) => {
                tool.call_approved(approval, context, Invocation::new())
                    .await
            }
            None => crate::tool::approval_is_void().into(),
        }
    }
}

fn declarations() -> impl Iterator<Item = &'static Declaration> {
    inventory::iter::<Registration>
        .into_iter()
        .map(|registered| registered.0)
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.tools()).finish()
    }
}

/// A [`Registry`] cannot be built. The message has the source locations or the likely cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RegistryError(String);

impl fmt::Display for RegistryError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for RegistryError {}
