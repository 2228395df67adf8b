//! Serialises a result straight into the JSON string that a request carries it in.
//!
//! JSON is dense with quotes, so escaping it afterwards costs as much as serialising it.

use std::cell::Cell;
use std::io::{self, Write};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use serde_json::ser::{CharEscape, CompactFormatter, Formatter};

use crate::json;

/// The text of an output.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub(super) enum Text {
    Plain(String),
    /// The inside of a JSON string, and the text itself once somebody has read it.
    Escaped(Vec<u8>, OnceLock<String>),
}

impl Text {
    #[inline]
    pub(super) fn as_str(&self) -> &str {
        match self {
            Self::Plain(text) => text,
            Self::Escaped(escaped, text) => text.get_or_init(|| unescape(escaped)),
        }
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self::Plain(text)
    }
}

impl From<Text> for String {
    fn from(text: Text) -> Self {
        match text {
            Text::Plain(text) => text,
            Text::Escaped(escaped, _) => unescape(&escaped),
        }
    }
}

pub(super) fn unescape(escaped: &[u8]) -> String {
    serde_json::from_slice(&[b"\"", escaped, b"\""].concat())
        .expect("each write holds whole characters and whole escapes")
}

/// Compact JSON that is escaped once more, for as long as the flag is set. It is a flag and not
/// a second formatter so that a result's `Serialize` is compiled once.
pub(super) struct Escaping<'a>(pub(super) &'a Cell<bool>);

impl Escaping<'_> {
    #[inline]
    fn either<W: ?Sized + Write>(&self, to: &mut W, plain: &str, escaped: &str) -> io::Result<()> {
        if self.0.get() {
            to.write_all(escaped.as_bytes())
        } else {
            to.write_all(plain.as_bytes())
        }
    }

    fn any<W: ?Sized + Write>(&self, to: &mut W, mut text: &str) -> io::Result<()> {
        // In pieces, so that no more of a huge text is escaped than the cap lets through.
        while self.0.get() && !text.is_empty() {
            let (piece, rest) = text.split_at(text.floor_char_boundary(1024));
            let quoted = json::write(piece);
            to.write_all(&quoted.as_bytes()[1..quoted.len() - 1])?;
            text = rest;
        }
        to.write_all(text.as_bytes())
    }
}

impl Formatter for Escaping<'_> {
    #[inline]
    fn begin_string<W: ?Sized + Write>(&mut self, to: &mut W) -> io::Result<()> {
        self.either(to, "\"", r#"\""#)
    }

    #[inline]
    fn end_string<W: ?Sized + Write>(&mut self, to: &mut W) -> io::Result<()> {
        self.begin_string(to)
    }

    #[inline]
    fn write_char_escape<W>(&mut self, to: &mut W, escape: CharEscape) -> io::Result<()>
    where
        W: ?Sized + Write,
    {
        match escape {
            CharEscape::Quote => self.either(to, r#"\""#, r#"\\\""#),
            CharEscape::ReverseSolidus => self.either(to, r"\\", r"\\\\"),
            CharEscape::LineFeed => self.either(to, r"\n", r"\\n"),
            rare => {
                let mut plain = Vec::new();
                CompactFormatter.write_char_escape(&mut plain, rare)?;
                self.any(to, &String::from_utf8_lossy(&plain))
            }
        }
    }

    fn write_raw_fragment<W: ?Sized + Write>(&mut self, to: &mut W, json: &str) -> io::Result<()> {
        self.any(to, json)
    }
}
