use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use crate::ToolError;

/// The API's limits on the length of a data URL.
const MAX_IMAGE: usize = 20_971_520;
const MAX_FILE: usize = 73_400_320;

/// An image or a file for the model to look at. Return one, an `Option` or a `Vec` of them, or a
/// [`Content`]. It is not `Serialize`, because inside JSON the model would get only base64.
///
/// ```
/// use toolkit_core::{Attachment, Content, tool};
///
/// /// Plot this month's revenue.
/// #[tool(read_only)]
/// async fn plot_revenue() -> Content {
///     let png: Vec<u8> = // ..
/// #       Vec::new();
///     Content::new("Revenue by day, in euros.").attach(Attachment::image("image/png", png))
/// }
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Attachment {
    image: bool,
    source: Source,
    filename: Option<String>,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Source {
    DataUrl(String),
    Url(String),
    FileId(String),
}

impl Source {
    fn encode(media_type: &str, bytes: &[u8]) -> Self {
        let mut url = format!("data:{media_type};base64,");
        BASE64_STANDARD.encode_string(bytes, &mut url);
        Self::DataUrl(url)
    }
}

impl Attachment {
    fn new(image: bool, source: Source) -> Self {
        Self {
            image,
            source,
            filename: None,
        }
    }

    /// An image from its bytes, such as `Attachment::image("image/png", bytes)`.
    pub fn image(media_type: &str, bytes: impl AsRef<[u8]>) -> Self {
        Self::new(true, Source::encode(media_type, bytes.as_ref()))
    }

    /// An image that the server fetches.
    pub fn image_url(url: impl Into<String>) -> Self {
        Self::new(true, Source::Url(url.into()))
    }

    /// An image that was uploaded to the server.
    pub fn image_id(file_id: impl Into<String>) -> Self {
        Self::new(true, Source::FileId(file_id.into()))
    }

    /// A file from its bytes, such as `Attachment::file("q3.pdf", "application/pdf", bytes)`.
    pub fn file(filename: impl Into<String>, media_type: &str, bytes: impl AsRef<[u8]>) -> Self {
        Self {
            filename: Some(filename.into()),
            ..Self::new(false, Source::encode(media_type, bytes.as_ref()))
        }
    }

    /// A file that the server fetches.
    pub fn file_url(url: impl Into<String>) -> Self {
        Self::new(false, Source::Url(url.into()))
    }

    /// A file that was uploaded to the server.
    pub fn file_id(file_id: impl Into<String>) -> Self {
        Self::new(false, Source::FileId(file_id.into()))
    }

    /// Whether this is an image rather than a file.
    pub fn is_image(&self) -> bool {
        self.image
    }

    /// The name of a file that was given as bytes.
    pub fn filename(&self) -> Option<&str> {
        self.filename.as_deref()
    }

    /// The media type and the base64 text, if it was given as bytes.
    pub fn data(&self) -> Option<(&str, &str)> {
        match &self.source {
            Source::DataUrl(url) => url.strip_prefix("data:")?.rsplit_once(";base64,"),
            _ => None,
        }
    }

    /// The address, if it was given as one.
    pub fn url(&self) -> Option<&str> {
        match &self.source {
            Source::Url(url) => Some(url),
            _ => None,
        }
    }

    /// The server's id, if it was given as one.
    pub fn id(&self) -> Option<&str> {
        match &self.source {
            Source::FileId(id) => Some(id),
            _ => None,
        }
    }

    /// An attachment over the limit would have the server refuse the whole conversation.
    pub(super) fn check_size(&self) -> Result<(), ToolError> {
        let (Source::DataUrl(text) | Source::Url(text) | Source::FileId(text)) = &self.source;
        let limit = if self.image { MAX_IMAGE } else { MAX_FILE };
        if text.len() <= limit {
            return Ok(());
        }
        let size = text.len();
        let message = format!(
            "The tool ran, but its attachment has {size} characters and at most {limit} can be sent. Ask for a smaller one."
        );
        Err(ToolError::new("output_too_large", message))
    }

    pub(super) fn part(&self) -> Part<'_> {
        let value = match (&self.source, self.image) {
            (Source::FileId(id), _) => Value::FileId(id),
            (Source::DataUrl(url) | Source::Url(url), true) => Value::ImageUrl(url),
            (Source::DataUrl(url), false) => Value::FileData(url),
            (Source::Url(url), false) => Value::FileUrl(url),
        };
        Part {
            r#type: if self.image {
                "input_image"
            } else {
                "input_file"
            },
            filename: self.filename(),
            value,
        }
    }
}

impl fmt::Debug for Attachment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Attachment")
            .field("image", &self.image)
            .field("filename", &self.filename)
            .finish_non_exhaustive()
    }
}

/// Attachments in a [`WholeOutput`](super::WholeOutput).
pub(super) mod whole {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::{Attachment, Source};

    #[derive(Serialize, Deserialize)]
    #[serde(remote = "Attachment")]
    struct Fields {
        image: bool,
        source: Source,
        filename: Option<String>,
    }

    pub(crate) fn serialize<S: Serializer>(all: &[Attachment], to: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Item<'a>(#[serde(with = "Fields")] &'a Attachment);

        to.collect_seq(all.iter().map(Item))
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
        from: D,
    ) -> Result<Vec<Attachment>, D::Error> {
        #[derive(Deserialize)]
        struct Item(#[serde(with = "Fields")] Attachment);

        Ok(Vec::deserialize(from)?
            .into_iter()
            .map(|Item(it)| it)
            .collect())
    }
}

/// A text with images and files.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Content {
    /// Capped like any other result.
    pub text: String,
    /// Sent after the text.
    pub attachments: Vec<Attachment>,
}

impl Content {
    /// A text, so far without attachments.
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            attachments: Vec::new(),
        }
    }

    /// Adds an image or a file.
    pub fn attach(mut self, attachment: Attachment) -> Self {
        self.attachments.push(attachment);
        self
    }
}

/// One element of an `output` array.
#[derive(Serialize)]
pub(super) struct Part<'a> {
    r#type: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    filename: Option<&'a str>,
    #[serde(flatten)]
    value: Value<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Value<'a> {
    Text(&'a str),
    ImageUrl(&'a str),
    FileData(&'a str),
    FileUrl(&'a str),
    FileId(&'a str),
}

impl<'a> Part<'a> {
    pub(super) fn text(text: &'a str) -> Self {
        Self {
            r#type: "input_text",
            filename: None,
            value: Value::Text(text),
        }
    }
}
