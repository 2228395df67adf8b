use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::Serialize;

use crate::conversation::History;
use crate::wire::output::TextMessage;

/// What a user says in one turn: text, images and files. A string converts into one.
///
/// ```
/// # use toolkit_runtime::Message;
/// # let png = [0];
/// let message = Message::from("What does this receipt total?").image("image/png", &png);
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Message {
    parts: Vec<Part>,
}

#[derive(Clone, Serialize)]
#[serde(tag = "type")]
enum Part {
    #[serde(rename = "input_text")]
    Text { text: String },
    #[serde(rename = "input_image")]
    Image {
        #[serde(flatten)]
        source: Source,
        detail: &'static str,
    },
    #[serde(rename = "input_file")]
    File {
        #[serde(flatten)]
        source: Source,
        #[serde(skip_serializing_if = "Option::is_none")]
        filename: Option<String>,
    },
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "snake_case")]
enum Source {
    ImageUrl(String),
    FileUrl(String),
    FileData(String),
    FileId(String),
}

impl Message {
    /// An empty message.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds text.
    pub fn text(mut self, text: impl Into<String>) -> Self {
        self.parts.push(Part::Text { text: text.into() });
        self
    }

    /// Adds an image from its bytes. `media_type` is `image/png`, for example.
    pub fn image(self, media_type: &str, bytes: &[u8]) -> Self {
        self.image_url(data_url(media_type, bytes))
    }

    /// Adds an image that the server fetches.
    pub fn image_url(self, url: impl Into<String>) -> Self {
        self.with_image(Source::ImageUrl(url.into()))
    }

    /// Adds an image that was uploaded to the Files API.
    pub fn image_id(self, file_id: impl Into<String>) -> Self {
        self.with_image(Source::FileId(file_id.into()))
    }

    /// Adds a file from its bytes. `media_type` is `application/pdf`, for example.
    pub fn file(self, name: impl Into<String>, media_type: &str, bytes: &[u8]) -> Self {
        self.with_file(
            Source::FileData(data_url(media_type, bytes)),
            Some(name.into()),
        )
    }

    /// Adds a file that the server fetches.
    pub fn file_url(self, url: impl Into<String>) -> Self {
        self.with_file(Source::FileUrl(url.into()), None)
    }

    /// Adds a file that was uploaded to the Files API.
    pub fn file_id(self, file_id: impl Into<String>) -> Self {
        self.with_file(Source::FileId(file_id.into()), None)
    }

    fn with_image(mut self, source: Source) -> Self {
        let detail = "auto";
        self.parts.push(Part::Image { source, detail });
        self
    }

    fn with_file(mut self, source: Source, filename: Option<String>) -> Self {
        self.parts.push(Part::File { source, filename });
        self
    }

    pub(crate) fn append_to(&self, history: &mut History) {
        #[derive(Serialize)]
        #[serde(tag = "type", rename = "message")]
        struct Parts<'a> {
            role: &'static str,
            content: &'a [Part],
        }

        let role = "user";
        match self.parts.as_slice() {
            [] => history.push(&TextMessage::new(role, "")),
            // A plain string is the form that every compatible server takes.
            [Part::Text { text }] => history.push(&TextMessage::new(role, text)),
            content => history.push(&Parts { role, content }),
        }
    }
}

fn data_url(media_type: &str, bytes: &[u8]) -> String {
    let mut url = format!("data:{media_type};base64,");
    BASE64_STANDARD.encode_string(bytes, &mut url);
    url
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self::new().text(text)
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        Self::new().text(text)
    }
}

impl From<&String> for Message {
    fn from(text: &String) -> Self {
        Self::new().text(text)
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = self.parts.len();
        f.debug_struct("Message").field("parts", &parts).finish()
    }
}
