//! Each input item on its own.
//!
//! Unknown fields are refused only in what a client writes itself. The model's items grow new
//! fields and types, which a client has to send back.

use super::{Checked, Field, tools};
use crate::json::list;

const MAX_CALL_ID: usize = 64;
const MAX_TEXT: usize = 10_485_760;
const MAX_IMAGE_URL: usize = 20_971_520;
const MAX_FILE_DATA: usize = 73_400_320;

const INPUT_PARTS: &[&str] = &[
    "input_text",
    "input_image",
    "input_file",
    "input_audio",
    "input_video_reference",
];
const ASSISTANT_PARTS: &[&str] = &["output_text", "refusal"];

pub(super) fn check(input: &Field<'_>) -> Checked {
    input.string_or_elements()?.iter().try_for_each(check_item)
}

fn check_item(item: &Field<'_>) -> Checked {
    if item.object()?.value.get("created_by").is_some() {
        return Err(item.get("created_by").unknown());
    }
    item.get("id").string()?;
    match item.get("type").string()? {
        // An id alone refers to a stored item.
        "" if item.get("id").is_set() && !item.get("role").is_set() => Ok(()),
        "" | "message" => check_message(item),
        "function_call" => check_call(item, "arguments"),
        "custom_tool_call" => check_call(item, "input"),
        "function_call_output" => check_output(item, &["name", "namespace", "status"]),
        "custom_tool_call_output" => check_output(item, &[]),
        "reasoning" => check_reasoning(item),
        "additional_tools" => {
            item.required("role")?.one_of(&["developer"])?;
            tools::check_definitions(&item.required("tools")?)
        }
        _ => Ok(()),
    }
}

fn check_message(message: &Field<'_>) -> Checked {
    let role = message
        .required("role")?
        .one_of(&["assistant", "system", "developer", "user"])?;
    let content = message.required("content")?;
    if role == "assistant" {
        return check_content(&content, ASSISTANT_PARTS);
    }
    message.only(&["type", "id", "role", "content", "status", "phase"])?;
    check_content(&content, INPUT_PARTS)
}

fn check_call(call: &Field<'_>, payload: &str) -> Checked {
    call.required("call_id")?.identifier(MAX_CALL_ID)?;
    call.required("name")?.name(128)?;
    call.required(payload)?.string().map(drop)
}

fn check_output(output: &Field<'_>, own_fields: &[&str]) -> Checked {
    output.required("call_id")?.identifier(MAX_CALL_ID)?;
    output.only(&[&["type", "id", "call_id", "output", "caller"], own_fields].concat())?;
    check_content(&output.required("output")?, &INPUT_PARTS[..4])
}

fn check_content(content: &Field<'_>, part_types: &[&str]) -> Checked {
    if content.value.is_string() {
        return content.at_most(MAX_TEXT);
    }
    content.string_or_elements()?.iter().try_for_each(|part| {
        match part.required("type")?.one_of(part_types)? {
            "input_text" | "output_text" => part.required("text")?.at_most(MAX_TEXT),
            "input_image" => part.get("image_url").at_most(MAX_IMAGE_URL),
            "input_file" => part.get("file_data").at_most(MAX_FILE_DATA),
            _ => Ok(()),
        }
    })
}

fn check_reasoning(reasoning: &Field<'_>) -> Checked {
    reasoning.required("summary")?;
    let content = reasoning.get("content");
    match list(content.value).len() {
        0 => Ok(()),
        length => Err(content.invalid(
            "array_above_max_length",
            &format!(
                "array too long. Expected an array with maximum length 0, but got an array with length {length} instead."
            ),
        )),
    }
}
