//! Wording and escaping for what this crate prints.

pub(crate) use toolkit_core::printable as one_line;

/// `1 tool`, `2 tools`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// As [`one_line`], but line breaks stay.
pub(crate) fn in_lines(text: &str) -> String {
    text.lines().map(one_line).collect::<Vec<_>>().join("\n")
}

/// As [`one_line`], of at most `limit` characters of `text`.
pub(crate) fn clipped(text: &str, limit: usize) -> String {
    let (head, marker) = clip(text, limit);
    one_line(head) + &marker
}

/// The first `limit` characters, and a note of how many follow them.
pub(crate) fn clip(text: &str, limit: usize) -> (&str, String) {
    let Some((end, _)) = text.char_indices().nth(limit) else {
        return (text, String::new());
    };
    let more = counted(text[end..].chars().count(), "more character");
    (&text[..end], format!("…[{more}]"))
}
