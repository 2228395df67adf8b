//! The procedural macros behind `toolkit-core`. Use them through that crate.
//!
//! Each macro parses its input, collects every error it can see, and expands to constant data and a
//! few calls. What depends on a type is checked by `toolkit-core`, in constants.

mod auth;
mod derive;
mod docs;
mod errors;
mod member;
mod pattern;
mod spelling;
mod strict;
mod tool;

use proc_macro::TokenStream;

/// Makes an async function a tool. The function itself stays as it is.
///
/// The first option is the effect: `read_only`, `idempotent` or `destructive`. The doc comment is
/// the description, and each parameter is either filled in by the model or marked `#[inject]`.
/// For methods, put a bare `#[tool]` on the `impl` block too.
///
/// | Option | Meaning |
/// |---|---|
/// | `name = "x"` | The name that the model sees, if not the function's |
/// | `alias = "x"` | An old name that still dispatches; may be repeated |
/// | `group = "x"` | For `Registry::group` |
/// | `summary = "Refund {id}"` | What an approver reads |
/// | `preview = path(a, b)` | A function, async or not, of these parameters, or of all without the brackets, that writes the summary |
/// | `timeout = "30s"` | In `ms`, `s`, `m` or `h`, or a constant `Duration` |
/// | `max_output = 5000` | The cap on the output, in characters |
/// | `truncation_hint = ".."` | How to get the rest of a cut result; `{shown}` is its length |
/// | `open_world` | Marks results as untrusted data |
/// | `text`, `regex = ".."`, `lark = ".."` | Takes raw text, optionally under a grammar |
/// | `crate = path` | Where `toolkit-core` is, if it was renamed |
///
/// | On a parameter | Meaning |
/// |---|---|
/// | `#[inject]` | From the `Context`: lent for `&T`, cloned for `T`, from a `Provider` for `&mut T` |
/// | <code>#\[inject(\|s: &Session\| &s.tenant)\]</code> | A part of an injected value |
/// | `#[strict(..)]` | The field options of [`StrictSchema`], and `rename = "x"` |
#[proc_macro_attribute]
pub fn tool(options: TokenStream, item: TokenStream) -> TokenStream {
    tool::expand(options.into(), item.into()).into()
}

/// Derives a strict schema that follows the type's `#[serde(..)]` attributes and doc comments.
///
/// | In `#[strict(..)]` | Meaning |
/// |---|---|
/// | `min`, `max`, `exclusive_min`, `exclusive_max`, `multiple_of` | Limits on a number |
/// | `min_length`, `max_length`, `pattern`, `format` | Limits on a string |
/// | `min_items`, `max_items` | Limits on a list |
/// | `default = 10` | On a field: what null stands for |
/// | `as = String` | The type whose JSON this is, for a foreign or hand-deserialised type |
/// | `not_auth = "reason"` | The name only looks like a credential or the caller's identity |
/// | `recursive` | On one field of a cycle through several types |
/// | `crate = path` | On the type: where `toolkit-core` is, if it was renamed |
///
/// Limits on numbers and strings reach through `Option` and lists to the values inside.
#[proc_macro_derive(StrictSchema, attributes(strict, serde))]
pub fn derive_strict_schema(item: TokenStream) -> TokenStream {
    derive::expand(&syn::parse_macro_input!(item)).into()
}
