//! A tool's output as MCP content.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rmcp::model::{CallToolResult, ContentBlock, Resource, ResourceContents};
use toolkit_core::{Attachment, Output};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

pub(crate) fn of(output: Output) -> CallToolResult {
    let failed = output.error().is_some();
    let mut content: Vec<_> = output.attachments().iter().map(block).collect();
    if content.is_empty() || !output.text().is_empty() {
        content.insert(0, ContentBlock::text(output.into_text()));
    }
    if failed {
        CallToolResult::error(content)
    } else {
        CallToolResult::success(content)
    }
}

fn block(attachment: &Attachment) -> ContentBlock {
    let kind = if attachment.is_image() {
        "image"
    } else {
        "file"
    };
    match (attachment.data(), attachment.url()) {
        (Some((media_type, data)), _) if attachment.is_image() => {
            ContentBlock::image(data, media_type)
        }
        (Some((media_type, data)), _) if media_type.starts_with("audio/") => {
            ContentBlock::audio(data, media_type)
        }
        (Some((media_type, data)), _) => {
            let name = utf8_percent_encode(attachment.filename().unwrap_or(kind), RESERVED);
            let file = ResourceContents::blob(data, format!("attachment:///{name}"));
            ContentBlock::resource(file.with_mime_type(media_type))
        }
        (None, Some(url)) => ContentBlock::resource_link(Resource::new(url, kind)),
        (None, None) => ContentBlock::text(format!(
            "[The {kind} `{}` is stored with a model provider, and cannot be attached here.]",
            attachment.id().unwrap_or_default()
        )),
    }
}
