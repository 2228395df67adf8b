//! The line that a person reads before approving a call.

use crate::json::{self, Json};
use crate::output::Limits;
use crate::text::safe;

/// How much of one argument a summary shows. The proposal has all of it.
const ARGUMENT: usize = 200;

pub(super) const PREVIEW_LIMITS: Limits = Limits {
    characters: 4000,
    hint: Some(""),
    untrusted: false,
    expected_bytes: 0,
    for_request: false,
};

pub(super) fn of_arguments(tool: &str, arguments: &Json<'_>) -> String {
    let shown = arguments
        .entries()
        .iter()
        .map(|(name, value)| format!("{name}: {}", safe(&json::write(value), ARGUMENT)));
    format!("{tool}({})", shown.collect::<Vec<_>>().join(", "))
}

pub(super) fn of_template(pieces: &[(&str, &str)], arguments: &Json<'_>) -> String {
    let filled = pieces.iter().map(|(text, name)| {
        let value = match arguments.get(name) {
            Some(Json::String(value)) => safe(value, ARGUMENT),
            Some(value) => safe(&json::write(value), ARGUMENT),
            None => String::new(),
        };
        [text, value.as_str()].concat()
    });
    filled.collect()
}

/// A preview quotes stored data, which a model or a stranger may have written.
pub(super) fn of_preview(text: &str) -> String {
    safe(text, usize::MAX)
}
