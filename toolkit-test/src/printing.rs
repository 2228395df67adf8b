//! Wording and escaping for what this crate prints.

/// `1 tool`, `2 tools`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Escapes whatever could start a line, move a cursor or reorder text.
pub(crate) fn one_line(text: &str) -> String {
    const HARMLESS: [char; 3] = ['"', '\'', '\\'];
    let mut shown = String::with_capacity(text.len());
    for piece in text.split_inclusive(HARMLESS) {
        let body = piece.strip_suffix(HARMLESS).unwrap_or(piece);
        shown.extend(body.escape_debug());
        shown.push_str(&piece[body.len()..]);
    }
    shown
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
