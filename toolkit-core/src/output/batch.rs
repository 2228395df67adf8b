use serde::ser::{Serialize, SerializeStruct, Serializer};

use crate::ToolError;

/// The result of doing one thing to many items. Its status is worked out from the items, so it
/// cannot report success when some failed.
///
/// ```
/// use toolkit_core::{Batch, ToolError};
///
/// let bounced = ToolError::new("bounced", "Ask for another address.");
/// let batch: Batch<&str> = [("ann", Ok("sent")), ("bob", Err(bounced))].into_iter().collect();
///
/// let json = serde_json::to_value(&batch).unwrap();
/// assert_eq!(json["status"], "partial_failure");
/// assert_eq!(json["failures"][0]["id"], "bob");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Batch<T> {
    results: Vec<Success<T>>,
    failures: Vec<Failure>,
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
struct Success<T> {
    id: String,
    result: T,
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
struct Failure {
    id: String,
    #[serde(flatten)]
    error: ToolError,
}

impl<T> Batch<T> {
    /// A batch without items.
    pub fn new() -> Self {
        Self {
            results: Vec::new(),
            failures: Vec::new(),
        }
    }

    /// Records what came of the item `id`. Map an error that the model should not read with
    /// [`ToolError::internal`].
    pub fn push(&mut self, id: impl Into<String>, result: Result<T, impl Into<ToolError>>) {
        let id = id.into();
        match result.map_err(Into::into) {
            Ok(result) => self.results.push(Success { id, result }),
            Err(error) => self.failures.push(Failure {
                id,
                error: error.of_item(),
            }),
        }
    }

    /// The items that succeeded, by id.
    pub fn results(&self) -> impl ExactSizeIterator<Item = (&str, &T)> {
        self.results.iter().map(|it| (it.id.as_str(), &it.result))
    }

    /// The items that failed, by id.
    pub fn failures(&self) -> impl ExactSizeIterator<Item = (&str, &ToolError)> {
        self.failures.iter().map(|it| (it.id.as_str(), &it.error))
    }
}

impl<T> Default for Batch<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T, I: Into<String>, E: Into<ToolError>> FromIterator<(I, Result<T, E>)> for Batch<T> {
    fn from_iter<Items: IntoIterator<Item = (I, Result<T, E>)>>(items: Items) -> Self {
        let mut batch = Self::new();
        batch.extend(items);
        batch
    }
}

impl<T, I: Into<String>, E: Into<ToolError>> Extend<(I, Result<T, E>)> for Batch<T> {
    fn extend<Items: IntoIterator<Item = (I, Result<T, E>)>>(&mut self, items: Items) {
        for (id, result) in items {
            self.push(id, result);
        }
    }
}

impl<T: Serialize> Serialize for Batch<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let status = match (self.results.len(), self.failures.len()) {
            (_, 0) => "all_succeeded",
            (0, _) => "all_failed",
            _ => "partial_failure",
        };
        // Successes come last, so that a cap never hides a failure behind them.
        let mut batch = serializer.serialize_struct("Batch", 5)?;
        batch.serialize_field("status", status)?;
        batch.serialize_field("succeeded", &self.results.len())?;
        batch.serialize_field("failed", &self.failures.len())?;
        batch.serialize_field("failures", &self.failures)?;
        batch.serialize_field("results", &self.results)?;
        batch.end()
    }
}
