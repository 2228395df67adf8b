//! One tool: what it tells the model, and how it is run.

mod call;
mod declaration;
mod dispatch;
mod preview;
mod summary;

use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::Duration;
use std::{fmt, ptr};

use regex_lite::Regex;
use serde::Serialize;
use serde_json::value::RawValue;

pub use self::call::{Call, Decoded};
pub use self::declaration::{
    Declaration, Input, Options, Registration, Running, Summary, function_id,
};
pub(crate) use self::dispatch::approval_is_void;
pub use self::preview::{NotFuture, preview};
use crate::docs::Docs;
use crate::plan::Plan;
use crate::{Context, ContextError, Effect, Injection, MAX_NAME, Registry, Waiver};

/// A `#[tool]` function, as a [`Registry`] holds it. Cheap to clone.
///
/// ```
/// use toolkit_core::{Context, registry, tool};
/// # struct Db;
///
/// /// List the newest invoices.
/// #[tool(read_only)]
/// async fn list_invoices(#[inject] db: &Db, #[strict(default = 10)] limit: u8) {}
///
/// let registry = registry![list_invoices]?;
/// let tool = registry.resolve("list_invoices")?;
/// assert_eq!(tool.description(), "List the newest invoices.");
/// assert_eq!(tool.check(r#"{"limit": null}"#)?, r#"{"limit":10}"#);
/// assert!(tool.check_context(&Context::new()).is_err()); // it has no `Db`
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Tool(Arc<Inner>);

struct Inner {
    declared: &'static Declaration,
    name: String,
    aliases: Vec<String>,
    description: String,
    plan: Plan,
    schema: Box<RawValue>,
    grammar: Option<Regex>,
    fingerprint: u64,
    /// The size of the last result, so that the next is written without growing its buffer.
    usual_output: AtomicUsize,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Definition<'a> {
    Function {
        name: &'a str,
        description: &'a str,
        parameters: &'a RawValue,
        strict: bool,
    },
    Custom {
        name: &'a str,
        description: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        format: Option<Grammar>,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "grammar")]
struct Grammar {
    syntax: &'static str,
    definition: &'static str,
}

impl Tool {
    pub(crate) fn new(declared: &'static Declaration) -> Result<Self, String> {
        let built = Inner::new(declared).map(|inner| Self(Arc::new(inner)));
        built.map_err(|fault| format!("tool `{}` at {}: {fault}", declared.name, declared.location))
    }

    pub(crate) fn prefixed(&self, service: &str, neighbours: &Registry) -> Result<Self, String> {
        let prefixed = |name: &str| format!("{service}_{name}");
        let name = prefixed(self.name());
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
        if name.len() > MAX_NAME || !name.chars().all(is_allowed) {
            return Err(format!(
                "`{name}` is not a tool name: use at most {MAX_NAME} ASCII letters, digits, `_` and `-`"
            ));
        }
        let pieces = self
            .description()
            .split('`')
            .enumerate()
            .map(|(index, piece)| {
                let names_tool = index % 2 == 1 && neighbours.get(piece).is_some();
                if names_tool {
                    prefixed(piece)
                } else {
                    piece.to_owned()
                }
            });
        Ok(Self(Arc::new(Inner {
            name,
            aliases: self.aliases().map(prefixed).collect(),
            description: pieces.collect::<Vec<_>>().join("`"),
            ..Inner::new(self.0.declared)?
        })))
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        ptr::eq(self.0.declared, other.0.declared) && self.name() == other.name()
    }

    pub(crate) fn answers_to(&self, name: &str) -> bool {
        self.name() == name || self.aliases().any(|alias| alias == name)
    }

    fn options(&self) -> &'static Options {
        &self.0.declared.options
    }

    /// The name that the model is given.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The doc comment, as the model reads it.
    pub fn description(&self) -> &str {
        &self.0.description
    }

    /// The `group` option.
    pub fn group(&self) -> Option<&str> {
        self.options().group
    }

    /// Old names, which still dispatch and are not advertised.
    pub fn aliases(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.0.aliases.iter().map(String::as_str)
    }

    /// What the tool does to the world.
    pub fn effect(&self) -> Effect {
        self.0.declared.effect
    }

    /// The `timeout` option. This crate has no clock, so it is the loop that enforces it.
    pub fn timeout(&self) -> Option<Duration> {
        self.options().timeout
    }

    /// The `max_output` option, in characters.
    pub fn max_output(&self) -> Option<usize> {
        self.options().max_output
    }

    /// Whether results are marked as untrusted data.
    pub fn is_open_world(&self) -> bool {
        self.options().open_world
    }

    /// Whether the summary of a call is built from live data, by a `preview`.
    pub fn has_preview(&self) -> bool {
        matches!(self.options().summary, Summary::Preview)
    }

    /// Whether this is a custom tool, which takes raw text in place of JSON arguments.
    pub fn takes_text(&self) -> bool {
        !matches!(self.options().input, Input::Json)
    }

    /// Where the function is declared.
    pub fn location(&self) -> &'static Location<'static> {
        self.0.declared.location
    }

    /// The tool's entry in the `tools` array of a Responses request.
    pub fn definition(&self) -> impl Serialize {
        let (name, description) = (self.name(), self.description());
        match self.parameters() {
            Some(parameters) => Definition::Function {
                name,
                description,
                parameters,
                strict: true,
            },
            None => Definition::Custom {
                name,
                description,
                format: Grammar::of(self.options().input),
            },
        }
    }

    /// The strict schema of the arguments; `None` for a tool that takes text.
    pub fn parameters(&self) -> Option<&RawValue> {
        (!self.takes_text()).then_some(&self.0.schema)
    }

    /// A hash of the schema and the effect. Descriptions, builds and compilers do not change it.
    pub fn fingerprint(&self) -> u64 {
        self.0.fingerprint
    }

    /// What the tool takes from its caller.
    pub fn injections(&self) -> &[Injection] {
        self.0.declared.injections
    }

    /// Every `#[strict(not_auth = ..)]` in the arguments, at any depth.
    pub fn waivers(&self) -> &[Waiver] {
        &self.0.plan.waivers
    }

    /// Checks that `context` can supply the tool.
    ///
    /// # Errors
    ///
    /// If a type that the tool injects is missing, or was added twice.
    pub fn check_context(&self, context: &Context) -> Result<(), ContextError> {
        self.injections()
            .iter()
            .try_for_each(|injection| injection.check(self.name(), context))
    }
}

impl Inner {
    fn new(declared: &'static Declaration) -> Result<Self, String> {
        let docs = Docs::parse(declared.docs);
        let plan = Plan::new(&declared.parameters, &docs)?;
        let input = declared.options.input;
        let mut description = docs.description;
        if description.is_empty() {
            return Err(
                "its doc comment has no text outside examples and code; say what the tool does"
                    .to_owned(),
            );
        }
        // A text tool has no schema to carry the description of its parameter.
        if !matches!(input, Input::Json) && !plan.first_description().is_empty() {
            description.extend(["\nInput: ", plan.first_description()]);
        }
        let grammar = match input {
            Input::Regex(pattern) => {
                Some(Regex::new(pattern.checked).map_err(|error| error.to_string())?)
            }
            _ => None,
        };
        let takes_json = matches!(input, Input::Json);
        let identity = crate::json::write(&(declared.effect, takes_json, Grammar::of(input)))
            + &plan.structure();
        Ok(Self {
            declared,
            name: declared.name.to_owned(),
            aliases: declared
                .options
                .aliases
                .iter()
                .map(|&alias| alias.to_owned())
                .collect(),
            description,
            schema: plan.schema(),
            plan,
            grammar,
            fingerprint: fnv1a(&identity),
            usual_output: AtomicUsize::new(0),
        })
    }
}

impl Grammar {
    fn of(input: Input) -> Option<Self> {
        match input {
            Input::Json | Input::Text => None,
            Input::Regex(pattern) => Some(Self {
                syntax: "regex",
                definition: pattern.advertised,
            }),
            Input::Lark(definition) => Some(Self {
                syntax: "lark",
                definition,
            }),
        }
    }
}

/// The standard library's hashers may change between releases, and fingerprints are stored.
fn fnv1a(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}

impl fmt::Debug for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tool")
            .field("name", &self.name())
            .field("effect", &self.effect())
            .finish_non_exhaustive()
    }
}
