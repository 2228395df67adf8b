use std::fmt;
use std::ops::Deref;

use serde::Serialize;

use super::Rule;
use super::view::{Parameter, ToolView};
use crate::printing::{counted, one_line};

/// One place where a toolset breaks a [`Rule`]. It prints as a compiler's warning does.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    rule: Rule,
    tool: Option<String>,
    parameter: Option<String>,
    location: Option<String>,
    message: String,
    why: &'static str,
    fix: String,
    /// The second tool of a pair, on which the finding can be allowed too.
    #[serde(skip)]
    other_tool: Option<String>,
}

impl Finding {
    pub(super) fn general(rule: Rule, message: String, fix: impl Into<String>) -> Self {
        Self {
            rule,
            tool: None,
            parameter: None,
            location: None,
            message,
            why: rule.why(),
            fix: fix.into(),
            other_tool: None,
        }
    }

    /// `fault` goes on from the tool's name.
    pub(super) fn on(tool: &ToolView, rule: Rule, fault: &str, fix: impl Into<String>) -> Self {
        Self {
            tool: Some(tool.name.clone()),
            location: tool.location.clone(),
            ..Self::general(rule, format!("`{}` {fault}", tool.name), fix)
        }
    }

    /// `fault` goes on from the parameter's name.
    pub(super) fn on_parameter(
        tool: &ToolView,
        parameter: &Parameter,
        rule: Rule,
        fault: &str,
        fix: impl Into<String>,
    ) -> Self {
        Self::on_path(tool, &parameter.path, rule, fault, fix)
    }

    pub(super) fn on_path(
        tool: &ToolView,
        path: &str,
        rule: Rule,
        fault: &str,
        fix: impl Into<String>,
    ) -> Self {
        Self {
            parameter: Some(path.to_owned()),
            message: format!("`{path}` of `{}` {fault}", tool.name),
            ..Self::on(tool, rule, "", fix)
        }
    }

    pub(super) fn shared_with(mut self, other: &ToolView) -> Self {
        self.other_tool = Some(other.name.clone());
        self
    }

    /// The rule that is broken.
    pub fn rule(&self) -> Rule {
        self.rule
    }

    /// The tool, unless the finding is about the whole set.
    pub fn tool(&self) -> Option<&str> {
        self.tool.as_deref()
    }

    /// The path of the parameter, such as `lines[].amount`, if the finding is about one.
    pub fn parameter(&self) -> Option<&str> {
        self.parameter.as_deref()
    }

    /// Where the tool is declared, as `file:line:column`.
    pub fn location(&self) -> Option<&str> {
        self.location.as_deref()
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// What to do about it.
    pub fn fix(&self) -> &str {
        &self.fix
    }

    pub(super) fn is_about(&self, target: &str) -> bool {
        [&self.tool, &self.other_tool, &self.target()]
            .iter()
            .any(|name| name.as_deref() == Some(target))
    }

    /// The narrowest target that allows the finding.
    fn target(&self) -> Option<String> {
        let tool = self.tool()?;
        Some(
            self.parameter()
                .map_or_else(|| tool.to_owned(), |path| format!("{tool}.{path}")),
        )
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "warning[{}]: {}", self.rule, one_line(&self.message))?;
        if let Some(location) = &self.location {
            writeln!(f, "  --> {location}")?;
        }
        writeln!(f, "   = why: {}", self.why)?;
        write!(f, "   = fix: {}", one_line(&self.fix))?;
        match self.target() {
            Some(target) => write!(
                f,
                "\n   = to accept it: .allow(Rule::{:?}, {target:?})",
                self.rule
            ),
            None => Ok(()),
        }
    }
}

/// The [`Finding`]s of a review, as a slice. It prints them all, and then a count.
#[derive(Clone, Debug, Serialize)]
pub struct Findings {
    tools: usize,
    findings: Vec<Finding>,
}

impl Findings {
    pub(super) fn new(mut findings: Vec<Finding>, tools: usize) -> Self {
        findings.sort_by(|a, b| {
            let key = |it: &Finding| (it.tool.clone(), it.rule, it.parameter.clone());
            key(a).cmp(&key(b))
        });
        // The variants of an enum can repeat a field.
        findings.dedup();
        Self { tools, findings }
    }
}

impl Deref for Findings {
    type Target = [Finding];

    fn deref(&self) -> &[Finding] {
        &self.findings
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for finding in &self.findings {
            writeln!(f, "{finding}\n")?;
        }
        write!(
            f,
            "{} in {}",
            counted(self.len(), "finding"),
            counted(self.tools, "tool")
        )
    }
}
