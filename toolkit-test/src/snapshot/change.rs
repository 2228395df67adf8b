use std::fmt;
use std::ops::Deref;

use crate::printing::one_line;

/// One difference between two [`Snapshot`](crate::Snapshot)s.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub(super) tool: String,
    pub(super) difference: Difference,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Difference {
    pub(super) is_breaking: bool,
    /// The parameter, or empty for the tool itself.
    pub(super) path: String,
    pub(super) what: String,
}

impl Difference {
    pub(super) fn new(is_breaking: bool, path: &str, what: impl Into<String>) -> Self {
        Self {
            is_breaking,
            path: path.to_owned(),
            what: what.into(),
        }
    }

    pub(super) fn breaking(path: &str, what: impl Into<String>) -> Self {
        Self::new(true, path, what)
    }

    pub(super) fn harmless(path: &str, what: impl Into<String>) -> Self {
        Self::new(false, path, what)
    }
}

impl Change {
    /// Whether a call that was valid may now fail, mean something else, or run with less care.
    pub fn is_breaking(&self) -> bool {
        self.difference.is_breaking
    }

    /// The tool, under its earlier name if it had one.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// The path of the parameter, such as `lines[].amount`, if the change is to one.
    pub fn parameter(&self) -> Option<&str> {
        Some(&*self.difference.path).filter(|path| !path.is_empty())
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let class = if self.is_breaking() {
            "breaking"
        } else {
            "harmless"
        };
        let dot = if self.parameter().is_some() { "." } else { "" };
        let Difference { path, what, .. } = &self.difference;
        f.write_str(&one_line(&format!(
            "{class}: `{}{dot}{path}` {what}",
            self.tool
        )))
    }
}

/// The [`Change`]s between two snapshots, as a slice with the breaking ones first. It prints one a
/// line.
#[derive(Clone, Debug)]
pub struct Changes(Vec<Change>);

impl Changes {
    pub(super) fn new(mut changes: Vec<Change>) -> Self {
        changes.sort_by_key(|change| !change.is_breaking());
        changes.dedup();
        Self(changes)
    }

    /// Whether any change is breaking.
    pub fn is_breaking(&self) -> bool {
        self.iter().any(Change::is_breaking)
    }
}

impl Deref for Changes {
    type Target = [Change];

    fn deref(&self) -> &[Change] {
        &self.0
    }
}

impl fmt::Display for Changes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self.iter().map(Change::to_string).collect();
        f.write_str(&lines.join("\n"))
    }
}
