//! Reading cases, and checking them against the tools before any request is paid for.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::{fs, io};

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use toolkit_core::Registry;

use super::{BadCase, EvalError, key_args};
use crate::stored;

/// Requests, each with the calls that it should lead to. They are written as JSON Lines.
///
/// ```
/// # use toolkit_core::{registry, tool};
/// # use toolkit_test::eval::Cases;
/// /// Look up one invoice.
/// #[tool(read_only)]
/// async fn get_invoice(invoice_id: &str) {}
///
/// let tools = registry![get_invoice]?;
/// let good = r#"{"request": "Is INV-7 paid?", "expected_tool": "get_invoice"}"#;
/// assert_eq!(Cases::parse(good, &tools)?.count(), 1);
///
/// let bad = r#"{"request": "Is INV-7 paid?", "expected_tool": "get_invoce"}"#;
/// let error = Cases::parse(bad, &tools).unwrap_err().to_string();
/// assert!(error.starts_with("cases:1: ") && error.contains("Did you mean `get_invoice`?"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Cases(Vec<Case>);

#[derive(Clone, Debug)]
pub(super) struct Case {
    pub(super) id: String,
    pub(super) line: usize,
    pub(super) request: String,
    pub(super) history: Vec<Turn>,
    pub(super) tags: Vec<String>,
    pub(super) expected: Vec<ExpectedCall>,
    pub(super) any_order: bool,
    pub(super) max_calls: Option<usize>,
    /// By tool, for the calls that no expected call has a result for.
    pub(super) results: BTreeMap<String, Value>,
}

/// A call that a case asks for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExpectedCall {
    /// The tool's current name.
    #[serde(rename = "expected_tool")]
    pub tool: String,
    /// The arguments that matter. Others may have any value.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub key_args: Map<String, Value>,
    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) result: Option<Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Turn {
    pub(super) role: Role,
    pub(super) content: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Role {
    User,
    Assistant,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Line {
    id: Option<String>,
    request: String,
    // Required, so that forgetting it does not make a no-tool case.
    #[serde(deserialize_with = "Option::deserialize")]
    expected_tool: Option<String>,
    key_args: Option<Map<String, Value>>,
    #[serde(default, deserialize_with = "present")]
    result: Option<Value>,
    then: Option<Vec<ExpectedCall>>,
    any_order: Option<bool>,
    max_calls: Option<usize>,
    results: Option<BTreeMap<String, Value>>,
    history: Option<Vec<Turn>>,
    tags: Option<Vec<String>>,
    #[serde(default, rename = "note")]
    _note: IgnoredAny,
}

/// Tells `null`, the result of a tool that returns `()`, from no result.
fn present<'de, D: serde::Deserializer<'de>>(value: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(value).map(Some)
}

impl Cases {
    /// Reads the cases in a file, and checks them against the tools.
    ///
    /// # Errors
    ///
    /// If the file cannot be read or has no case, or with the line and cause of each bad case.
    pub fn load(path: impl AsRef<Path>, registry: &Registry) -> Result<Self, EvalError> {
        let path = path.as_ref();
        let text = fs::read_to_string(path).map_err(EvalError::file(path))?;
        Self::read(path, &text, registry)
    }

    /// As [`load`](Self::load), from the text of a file.
    ///
    /// # Errors
    ///
    /// If there is no case, or with the line and cause of each bad one.
    pub fn parse(text: &str, registry: &Registry) -> Result<Self, EvalError> {
        Self::read(Path::new("cases"), text, registry)
    }

    fn read(path: &Path, text: &str, registry: &Registry) -> Result<Self, EvalError> {
        let (mut cases, mut bad) = (Vec::new(), Vec::new());
        let mut earlier = Earlier::default();
        for (line, json) in stored::lines(text) {
            let case = Case::parse(line, json, registry);
            match case.and_then(|case| earlier.admit(&case).map(|()| case)) {
                Ok(case) => cases.push(case),
                Err(problem) => bad.push(BadCase { line, problem }),
            }
            // An indented JSON array would get an error for each of its lines.
            if cases.is_empty() && json.trim() == "[" {
                break;
            }
        }
        if !bad.is_empty() {
            let path = path.to_owned();
            return Err(EvalError::Cases { path, cases: bad });
        }
        if cases.is_empty() {
            return Err(EvalError::file(path)(io::Error::other(
                "there are no cases",
            )));
        }
        Ok(Self(cases))
    }

    /// The cases that have this tag.
    ///
    /// # Errors
    ///
    /// If none has.
    pub fn tagged(&self, tag: &str) -> Result<Self, EvalError> {
        with_tag(&self.0, tag, |case| &case.tags).map(Self)
    }

    /// The number of cases, which is at least one.
    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Case> {
        self.0.iter()
    }
}

/// The ids and tags of the cases so far, each with the line that had it first.
#[derive(Default)]
struct Earlier {
    ids: HashMap<String, usize>,
    tags: HashMap<String, (String, usize)>,
}

impl Earlier {
    fn admit(&mut self, case: &Case) -> Result<(), String> {
        let first = *self.ids.entry(case.id.clone()).or_insert(case.line);
        if first != case.line {
            return Err(format!(
                "it repeats line {first}; remove it, or give it its own `id`"
            ));
        }
        // A second spelling would quietly leave the case out of its tag's score.
        for tag in &case.tags {
            let plain = tag.to_lowercase().replace([' ', '_', '-'], "");
            let (known, line) = self.tags.entry(plain).or_insert((tag.clone(), case.line));
            if known != tag {
                return Err(format!(
                    "the tag {tag:?} is {known:?} on line {line}; spell both alike"
                ));
            }
        }
        Ok(())
    }
}

pub(super) fn with_tag<C: Clone>(
    cases: &[C],
    tag: &str,
    tags_of: impl Fn(&C) -> &Vec<String>,
) -> Result<Vec<C>, EvalError> {
    let has_tag = |case: &&C| tags_of(case).iter().any(|it| it == tag);
    let tagged: Vec<_> = cases.iter().filter(has_tag).cloned().collect();
    if tagged.is_empty() {
        let tags: BTreeSet<_> = cases.iter().flat_map(tags_of).collect();
        let problem = format!(
            "no case has the tag {tag:?}; the tags are {:?}",
            Vec::from_iter(tags)
        );
        return Err(EvalError::Setting(problem));
    }
    Ok(tagged)
}

impl Case {
    fn parse(line: usize, json: &str, registry: &Registry) -> Result<Self, String> {
        if !json.trim_start().starts_with('{') || json.trim() == "{" {
            return Err("a case must be one JSON object on one line (JSON Lines)".into());
        }
        let given: Line = serde_json::from_str(json).map_err(|it| stored::within_line(&it))?;
        if given.request.trim().is_empty() {
            return Err("`request` is empty".into());
        }
        let key_args = given.key_args.unwrap_or_default();
        let mut expected = given.then.unwrap_or_default();
        match given.expected_tool {
            Some(tool) => {
                let result = given.result;
                expected.insert(
                    0,
                    ExpectedCall {
                        tool,
                        key_args,
                        result,
                    },
                );
            }
            None if key_args.is_empty() && expected.is_empty() && given.result.is_none() => {}
            None => {
                return Err(
                    "`expected_tool` is null, so there can be no `key_args`, `result` or `then`"
                        .into(),
                );
            }
        }
        let resolve = |name: &str| registry.resolve(name).map_err(|it| it.message().to_owned());
        for call in &mut expected {
            let tool = resolve(&call.tool)?;
            key_args::check(tool, &call.key_args)?;
            tool.name().clone_into(&mut call.tool);
        }
        let results = given.results.into_iter().flatten();
        let results = results.map(|(tool, result)| Ok((resolve(&tool)?.name().to_owned(), result)));
        let case = Self {
            id: given.id.unwrap_or_else(|| given.request.clone()),
            line,
            request: given.request,
            history: given.history.unwrap_or_default(),
            tags: given.tags.unwrap_or_default(),
            expected,
            any_order: given.any_order.unwrap_or_default(),
            max_calls: given.max_calls,
            results: results.collect::<Result<_, String>>()?,
        };
        case.check_can_pass().map(|()| case)
    }

    fn check_can_pass(&self) -> Result<(), String> {
        let calls = self.expected.len();
        if self.max_calls.is_some_and(|max| max < calls) {
            return Err(format!("`max_calls` is less than the {calls} expected"));
        }
        // The model could not go on from a call without a result.
        let last_is_free = usize::from(!self.any_order);
        let mut leading = self.expected.iter().rev().skip(last_is_free);
        match leading.rfind(|it| it.result.is_none() && !self.results.contains_key(&it.tool)) {
            Some(call) if calls > 1 => Err(format!(
                "another call may follow `{}`, so it needs a `result`",
                call.tool
            )),
            _ => Ok(()),
        }
    }
}
