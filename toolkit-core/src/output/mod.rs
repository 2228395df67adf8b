//! What a call gives back to the model.

mod attachment;
mod batch;
mod cap;
mod guard;
mod page;
mod quoted;

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt;

use serde::{Deserialize, Serialize, Serializer};

pub use self::attachment::{Attachment, Content};
pub use self::batch::Batch;
pub(crate) use self::cap::Limits;
pub use self::page::Page;
use self::quoted::{Escaping, Text};
use crate::{DEFAULT_MAX_OUTPUT, Proposal, ToolError, json};

/// The answer to one call: a result, a failure, or a request for confirmation.
///
/// It displays as the text that the model reads, and serialises as the `output` of a
/// `function_call_output` item, which includes any attachments.
///
/// ```
/// use toolkit_core::{Context, ToolError, registry, tool};
///
/// /// Divide two whole numbers.
/// #[tool(read_only)]
/// async fn divide(a: u32, b: u32) -> Result<u32, ToolError> {
///     a.checked_div(b).ok_or_else(|| ToolError::new("undefined", "Pick another `b`."))
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let output = registry![divide]?.call("divide", r#"{"a": 1, "b": 0}"#, &Context::new()).await;
/// assert_eq!(output.error().map(ToolError::code), Some("undefined"));
/// assert_eq!(output.text(), r#"{"error":"undefined","message":"Pick another `b`.","retryable":false}"#);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Output {
    text: Text,
    detail: Detail,
}

/// All of an [`Output`] for serde, to take it to another process. An `Output` itself serialises
/// only what the model reads. Name this in `#[serde(with = "WholeOutput")]`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(remote = "Output")]
pub struct WholeOutput {
    text: Text,
    detail: Detail,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Detail {
    Result(#[serde(with = "attachment::whole")] Vec<Attachment>),
    Failure(ToolError),
    NeedsConfirmation(Box<Proposal>),
}

impl Output {
    fn result(text: Text) -> Self {
        Self {
            text,
            detail: Detail::Result(Vec::new()),
        }
    }

    pub(crate) fn of_text(text: Cow<'_, str>, limits: &Limits) -> Self {
        Self::result(limits.fit_text(text).into())
    }

    pub(crate) fn of_value<T: Serialize + ?Sized>(
        value: &T,
        limits: &Limits,
    ) -> Result<Self, ToolError> {
        let is_escaped = Cell::new(limits.for_request && !limits.untrusted);
        let buffer = limits.buffer(&is_escaped);
        let mut serializer = serde_json::Serializer::with_formatter(buffer, Escaping(&is_escaped));
        let written = guard::serialize(value, &mut serializer);
        let buffer = serializer.into_inner();
        limits.fit_json(buffer, written).map(Self::result)
    }

    pub(crate) fn of_content(content: Content, limits: &Limits) -> Result<Self, ToolError> {
        let Content { text, attachments } = content;
        attachments.iter().try_for_each(Attachment::check_size)?;
        Ok(Self {
            text: limits.fit_text(text.into()).into(),
            detail: Detail::Result(attachments),
        })
    }

    /// A failure of at most `max_output` characters. Only the message is cut, so that the text
    /// stays valid JSON.
    pub fn failure(mut error: ToolError, max_output: usize) -> Self {
        error.log_cause(None);
        let message = error.replace_message(String::new());
        let room = max_output.saturating_sub(json::write(&error).chars().count());
        error.replace_message(cap::fit_message(message, room));
        Self {
            text: json::write(&error).into(),
            detail: Detail::Failure(error),
        }
    }

    pub(crate) fn needs_confirmation(proposal: Proposal) -> Self {
        let summary = json::write(proposal.summary());
        Self {
            text: format!(r#"{{"status":"needs_confirmation","summary":{summary}}}"#).into(),
            detail: Detail::NeedsConfirmation(proposal.into()),
        }
    }

    /// The text that the model reads.
    pub fn text(&self) -> &str {
        self.text.as_str()
    }

    /// Takes the text, leaving any attachments.
    pub fn into_text(self) -> String {
        self.text.into()
    }

    /// Appends the JSON that the output serialises as. After [`Invocation::for_request`], that is
    /// mostly a copy.
    ///
    /// [`Invocation::for_request`]: crate::Invocation::for_request
    pub fn write_json(&self, to: &mut Vec<u8>) {
        match &self.text {
            Text::Escaped(escaped, _) => {
                to.push(b'"');
                to.extend_from_slice(escaped);
                to.push(b'"');
            }
            Text::Plain(_) => json::append(to, self),
        }
    }

    /// About how many bytes [`write_json`](Self::write_json) appends, attachments aside.
    pub fn size_hint(&self) -> usize {
        match &self.text {
            Text::Escaped(escaped, _) => escaped.len(),
            Text::Plain(text) => text.len() + text.len() / 4,
        }
    }

    /// The failure, if the call failed in any way.
    pub fn error(&self) -> Option<&ToolError> {
        match &self.detail {
            Detail::Failure(error) => Some(error),
            _ => None,
        }
    }

    /// The images and files that go with the text.
    pub fn attachments(&self) -> &[Attachment] {
        match &self.detail {
            Detail::Result(attachments) => attachments,
            _ => &[],
        }
    }

    /// The call that waits for approval, if this is a `needs_confirmation` output.
    pub fn proposal(&self) -> Option<&Proposal> {
        match &self.detail {
            Detail::NeedsConfirmation(proposal) => Some(proposal),
            _ => None,
        }
    }

    /// Takes the [`proposal`](Self::proposal).
    pub fn into_proposal(self) -> Option<Proposal> {
        match self.detail {
            Detail::NeedsConfirmation(proposal) => Some(*proposal),
            _ => None,
        }
    }
}

impl From<ToolError> for Output {
    fn from(error: ToolError) -> Self {
        Self::failure(error, DEFAULT_MAX_OUTPUT)
    }
}

impl fmt::Debug for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Output")
            .field("error", &self.error().map(ToolError::code))
            .field("proposal", &self.proposal())
            .finish_non_exhaustive()
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text())
    }
}

impl Serialize for Output {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.attachments().is_empty() {
            return serializer.serialize_str(self.text());
        }
        let text = (!self.text().is_empty()).then(|| attachment::Part::text(self.text()));
        serializer.collect_seq(
            text.into_iter()
                .chain(self.attachments().iter().map(Attachment::part)),
        )
    }
}
