use serde::Serialize;

/// One page of a long list.
///
/// ```
/// let page = toolkit_core::Page::new(vec!["a", "b"]).next_cursor("2").total(40);
/// assert_eq!(
///     serde_json::to_string(&page).unwrap(),
///     r#"{"total":40,"next_cursor":"2","items":["a","b"]}"#,
/// );
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[must_use]
pub struct Page<T> {
    // The items come last, so that a cap cuts them and not the way to the rest.
    /// How many items all the pages have, if that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total: Option<u64>,
    /// What to pass for the next page; null on the last.
    pub next_cursor: Option<String>,
    /// The items of this page.
    pub items: Vec<T>,
}

impl<T> Page<T> {
    /// A last page.
    pub fn new(items: Vec<T>) -> Self {
        Self {
            total: None,
            next_cursor: None,
            items,
        }
    }

    /// Says that more follows, and how to ask for it.
    pub fn next_cursor(mut self, cursor: impl Into<String>) -> Self {
        self.next_cursor = Some(cursor.into());
        self
    }

    /// Says how many items there are in all.
    pub fn total(mut self, total: u64) -> Self {
        self.total = Some(total);
        self
    }
}
