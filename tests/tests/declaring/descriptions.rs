//! Doc comments, as a model reads them.

use toolkit_core::{registry, tool};

use crate::support::schema;

/// Moves stock between
/// two [bins](https://example.com/a_(b)), like [`starred`] or [the guide][guide].
/// Weights are in [0, 1], and `rows[0]` is the first.
///
/// ```
/// # Arguments
/// let hidden = 1;
/// ```
///
///     indented(code);
///
/// Limits:
/// - at most ten
///   at once
/// - never at night
///
/// # Arguments
///
/// * `from` - Where it is
///   now.
/// * `from_shelf`: The shelf.
/// * `to` - Loses to the parameter's own comment.
///
/// # Errors
///
/// If a bin is full.
///
/// # Panics
///
/// Never.
///
/// # Examples
///
/// Call it like this.
///
/// [guide]: https://example.com
#[tool(read_only)]
async fn move_stock(
    from_shelf: u8,
    from: u8,
    /// Where it goes.
    to: u8,
) -> u8 {
    from_shelf + from + to
}

#[test]
fn a_description_has_no_examples_code_or_link_syntax() {
    let registry = registry![move_stock].unwrap();
    assert_eq!(
        registry.tools()[0].description(),
        "Moves stock between two bins, like `starred` or the guide. Weights are in [0, 1], and `rows[0]` is the first.\n\
         Limits:\n- at most ten at once\n- never at night"
    );
    let properties = schema(&registry)["properties"].take();
    let described =
        ["from", "from_shelf", "to"].map(|name| properties[name]["description"].as_str().unwrap());
    assert_eq!(
        described,
        ["Where it is now.", "The shelf.", "Where it goes."]
    );
}

/**
 * Has a column
 * of stars.
 */
#[tool(read_only)]
async fn starred() {}

#[tool(read_only)]
async fn inner() {
    //! Is described from inside.
}

#[tool(read_only)]
#[doc = include_str!("saved_on_windows.md")]
#[cfg_attr(all(), doc = "And more.")]
#[doc(alias = "unrelated")]
async fn included() {}

#[test]
fn every_form_of_doc_comment() {
    let registry = registry![included, inner, starred].unwrap();
    let descriptions: Vec<_> = registry
        .tools()
        .iter()
        .map(toolkit_core::Tool::description)
        .collect();
    assert_eq!(
        descriptions,
        [
            "Comes from a file.\nAnd more.",
            "Is described from inside.",
            "Has a column of stars."
        ]
    );
}
