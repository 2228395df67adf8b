//! Quoting outside text, and guessing what it meant.

use std::fmt::Write;

/// How much of a model's name or value a message repeats.
pub(crate) const QUOTED: usize = 80;

pub(crate) const fn starts_character(byte: u8) -> bool {
    !matches!(byte, 0x80..0xC0)
}

/// Outside text as one line for a terminal or a log, with everything escaped that could move a
/// cursor, reorder a line or hide from a reader.
///
/// ```
/// assert_eq!(toolkit_core::printable("paid\n\u{1b}[2J"), r"paid\n\u{1b}[2J");
/// ```
pub fn printable(text: &str) -> String {
    safe(text, usize::MAX)
}

/// At most `limit` characters of `text`, made [`printable`].
pub(crate) fn safe(text: &str, limit: usize) -> String {
    let mut shown = String::new();
    let mut characters = text.chars();
    for character in characters.by_ref().take(limit) {
        if is_deceptive(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    let missing = characters.count();
    if missing > 0 {
        let _ = write!(shown, "…[{missing} more characters]");
    }
    shown
}

/// The joiners (U+200C and U+200D) pass, because Persian and emoji are written with them.
fn is_deceptive(character: char) -> bool {
    character.is_control()
        || matches!(character,
            '\u{ad}' | '\u{61c}' | '\u{180e}' | '\u{200b}' | '\u{200e}' | '\u{200f}'
            | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{feff}'
            | '\u{fff9}'..='\u{fffb}' | '\u{e0000}'..='\u{e0fff}')
}

/// The candidate that `given` is most likely a slip for.
pub(crate) fn nearest<'a>(
    given: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    // Comparing is quadratic, and no name is this long.
    if given.len() > 4 * QUOTED {
        return None;
    }
    let fold = |name: &str| name.to_lowercase().replace(['_', '-', ' '], "");
    let given = fold(given);
    let scored = candidates.into_iter().filter_map(|candidate| {
        let folded = fold(candidate);
        let distance = strsim::osa_distance(&given, &folded);
        let overlaps = given.len().min(folded.len()) >= 4
            && (given.contains(&folded) || folded.contains(&given));
        (overlaps || distance * 3 <= given.len().max(folded.len())).then_some((distance, candidate))
    });
    scored.min().map(|(_, candidate)| candidate)
}

/// The first few names, each between `quote`s.
pub(crate) fn list<'a>(names: impl IntoIterator<Item = &'a str>, quote: char) -> String {
    let mut names = names.into_iter();
    let shown = names
        .by_ref()
        .take(20)
        .map(|name| format!("{quote}{name}{quote}"));
    let shown = shown.collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
