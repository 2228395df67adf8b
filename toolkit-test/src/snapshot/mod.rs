//! Keeps a toolset's interface in a file, and tells what has changed since.

mod change;
mod schema;
mod tools;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolkit_core::{Effect, Registry, Tool};

pub use self::change::{Change, Changes};
use crate::stored::{self, Format};

const FORMAT: Format = Format {
    name: "toolkit-snapshot",
    version: 1,
};
const UPDATE: &str = "TOOLKIT_UPDATE_SNAPSHOTS";

/// What saved conversations, evals and callers rely on: each tool's names, effect, description and
/// input.
///
/// ```
/// use toolkit_core::{registry, tool};
/// use toolkit_test::Snapshot;
///
/// /// List invoices.
/// #[tool(read_only)]
/// async fn find_invoices(#[strict(max = 100)] limit: u8) {}
///
/// /// List invoices.
/// #[tool(read_only, alias = "find_invoices")]
/// async fn list_invoices(#[strict(max = 50)] limit: u8) {}
///
/// let earlier = Snapshot::of(&registry![find_invoices]?);
/// let changes = Snapshot::of(&registry![list_invoices]?).changes_since(&earlier);
/// assert_eq!(
///     changes[0].to_string(),
///     "breaking: `find_invoices.limit` was narrowed: `maximum` went from 100 to 50",
/// );
/// assert!(!changes[1].is_breaking(), "the old name still works");
/// # Ok::<(), toolkit_core::RegistryError>(())
/// ```
///
/// In a test, [`assert_matches`](Self::assert_matches) compares with a committed file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Snapshot(Stored);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Stored {
    format: String,
    version: u32,
    tools: BTreeMap<String, Entry>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    effect: Effect,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    open_world: bool,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    aliases: BTreeSet<String>,
    description: String,
    /// Absent if the tool takes text.
    #[serde(skip_serializing_if = "Option::is_none")]
    parameters: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    grammar: Option<Value>,
}

impl Entry {
    fn of(tool: &Tool) -> Self {
        let sorted = |mut value: Value| {
            // Any crate in a build can turn on `preserve_order`, and the file must not depend on it.
            value.sort_all_objects();
            value
        };
        let definition = sorted(json!(tool.definition()));
        Self {
            effect: tool.effect(),
            open_world: tool.is_open_world(),
            aliases: tool.aliases().map(str::to_owned).collect(),
            description: tool.description().to_owned(),
            parameters: definition.get("parameters").cloned(),
            grammar: definition.get("format").cloned(),
        }
    }
}

impl Snapshot {
    /// The interface of `registry` as it is now.
    pub fn of(registry: &Registry) -> Self {
        let tools = registry.tools().iter();
        Self(Stored {
            format: FORMAT.name.to_owned(),
            version: FORMAT.version,
            tools: tools
                .map(|tool| (tool.name().to_owned(), Entry::of(tool)))
                .collect(),
        })
    }

    /// Reads a saved snapshot.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, is no snapshot, or has a format that this version does not know.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, SnapshotError> {
        let path = path.as_ref();
        let stored = FORMAT.load(path).map_err(SnapshotError::at(path))?;
        Ok(Self(stored))
    }

    /// Writes the snapshot as indented JSON, creating its folder if need be.
    ///
    /// # Errors
    ///
    /// If the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), SnapshotError> {
        let path = path.as_ref();
        let write = || {
            let json = serde_json::to_string_pretty(&self.0)? + "\n";
            stored::replace(path, json.as_bytes())
        };
        write().map_err(SnapshotError::at(path))
    }

    /// What has changed on the way from `earlier` to this one.
    pub fn changes_since(&self, earlier: &Self) -> Changes {
        Changes::new(tools::compare(&earlier.0.tools, &self.0.tools))
    }

    /// Passes if nothing has changed since the file at `path` was saved. With
    /// `TOOLKIT_UPDATE_SNAPSHOTS=1` in the environment, saves the file instead.
    ///
    /// # Panics
    ///
    /// With the list of changes, or if the file cannot be read.
    #[track_caller]
    pub fn assert_matches(&self, path: impl AsRef<Path>) {
        self.assert(path.as_ref(), |_| true);
    }

    /// As [`assert_matches`](Self::assert_matches), but harmless changes pass.
    ///
    /// # Panics
    ///
    /// If a change is breaking, or the file cannot be read.
    #[track_caller]
    pub fn assert_compatible(&self, path: impl AsRef<Path>) {
        self.assert(path.as_ref(), Change::is_breaking);
    }

    #[track_caller]
    fn assert(&self, path: &Path, fails: fn(&Change) -> bool) {
        if stored::may_update(UPDATE) {
            if let Err(error) = self.save(path) {
                panic!("{error}");
            }
            return;
        }
        let problem = match Self::load(path).map(|saved| self.changes_since(&saved)) {
            Ok(changes) if !changes.iter().any(fails) => return,
            Ok(changes) => format!("the tools differ from {}\n\n{changes}", path.display()),
            Err(error) => error.to_string(),
        };
        panic!("{problem}\n\nTo save the tools as they are now, run this test with {UPDATE}=1.");
    }
}

/// A [`Snapshot`] cannot be read or written. The message has the path and the cause.
#[derive(Debug, thiserror::Error)]
#[error("snapshot {}: {cause}", path.display())]
pub struct SnapshotError {
    path: PathBuf,
    cause: io::Error,
}

impl SnapshotError {
    fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        let path = path.to_owned();
        |cause| Self { path, cause }
    }
}
