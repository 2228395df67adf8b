//! The request's top-level parameters.

use serde_json::Value;

use super::{ApiError, Checked, Field};
use crate::check_strict;

const PARAMETERS: &[&str] = &[
    "access_programs",
    "background",
    "background_options",
    "context_management",
    "conversation",
    "image",
    "include",
    "input",
    "instructions",
    "max_output_tokens",
    "max_tool_calls",
    "metadata",
    "model",
    "moderation",
    "parallel_tool_calls",
    "previous_response_id",
    "prompt",
    "prompt_cache_key",
    "prompt_cache_options",
    "prompt_cache_retention",
    "reasoning",
    "safety_identifier",
    "service_tier",
    "storage_routing",
    "store",
    "stream",
    "stream_options",
    "temperature",
    "text",
    "tool_choice",
    "tools",
    "top_logprobs",
    "top_p",
    "truncation",
    "user",
];
const INCLUDABLE: &[&str] = &[
    "code_interpreter_call.outputs",
    "computer_call_output.output.image_url",
    "file_search_call.results",
    "message.input_image.image_url",
    "message.output_text.logprobs",
    "reasoning.encrypted_content",
    "web_search_call.action.sources",
    "web_search_call.results",
];
const MIN_OUTPUT_TOKENS: i64 = 16;
const MAX_METADATA_PAIRS: usize = 16;

pub(super) fn check(body: &Field<'_>) -> Checked {
    body.only(PARAMETERS)?;
    body.required("model")?.string()?;
    body.get("instructions").string()?;
    for flag in ["background", "parallel_tool_calls", "store", "stream"] {
        body.get(flag).boolean()?;
    }
    for number in ["temperature", "top_p"] {
        body.get(number).typed("a decimal", Value::is_number)?;
    }
    for field in body.get("include").elements()? {
        field.one_of(INCLUDABLE)?;
    }
    body.get("prompt_cache_key").at_most(64)?;
    body.get("safety_identifier").at_most(128)?;
    body.get("truncation").one_of(&["auto", "disabled"])?;
    check_combinations(body)?;
    check_token_limit(&body.get("max_output_tokens"))?;
    check_metadata(&body.get("metadata"))?;
    check_reasoning(&body.get("reasoning"))?;
    check_text(body)
}

fn check_combinations(body: &Field<'_>) -> Checked {
    let (previous, conversation) = (body.get("previous_response_id"), body.get("conversation"));
    previous.string()?;
    if previous.is_set() && conversation.is_set() {
        let message = "Mutually exclusive parameters. Ensure you are only providing one of: \
                       'previous_response_id' or 'conversation'.";
        return Err(ApiError::new(message).code("mutually_exclusive_parameters"));
    }
    let input = &body.value["input"];
    let has_input = !input.is_null() && input.as_array().is_none_or(|items| !items.is_empty());
    if !has_input && !previous.is_set() && !conversation.is_set() {
        let message =
            r#"One of "input" or "previous_response_id" or "conversation" must be provided."#;
        return Err(ApiError::new(message).code("missing_required_parameter"));
    }
    if body.get("stream_options").is_set() && body.value["stream"] != true {
        let message = "The 'stream_options' parameter is only allowed when 'stream' is enabled.";
        return Err(ApiError::new(message).param("stream_options"));
    }
    let prompt = body.get("prompt");
    if prompt.is_set() {
        return Err(prompt.error(
            "saved_prompts_deprecated",
            "Saved prompts are no longer supported.".into(),
        ));
    }
    Ok(())
}

fn check_token_limit(limit: &Field<'_>) -> Checked {
    match limit.typed("an integer", Value::is_i64)?.value.as_i64() {
        Some(tokens) if tokens < MIN_OUTPUT_TOKENS => Err(limit.invalid(
            "integer_below_min_value",
            &format!("integer below minimum value. Expected a value >= {MIN_OUTPUT_TOKENS}, but got {tokens} instead."),
        )),
        _ => Ok(()),
    }
}

fn check_metadata(metadata: &Field<'_>) -> Checked {
    if metadata.keys()?.count() > MAX_METADATA_PAIRS {
        let why = format!(
            "too many properties. Expected an object with at most {MAX_METADATA_PAIRS} properties."
        );
        return Err(metadata.invalid("object_above_max_properties", &why));
    }
    metadata.keys()?.try_for_each(|key| {
        let field = metadata.get(key);
        if key.chars().count() > 64 {
            let why = "property name too long. Expected a string with maximum length 64.";
            return Err(field.invalid("property_name_above_max_length", why));
        }
        field.at_most(512)
    })
}

fn check_reasoning(reasoning: &Field<'_>) -> Checked {
    reasoning.only(&[
        "context",
        "effort",
        "experimental",
        "generate_summary",
        "mode",
        "summary",
    ])?;
    reasoning
        .get("effort")
        .one_of(&["none", "minimal", "low", "medium", "high", "xhigh", "max"])?;
    reasoning
        .get("summary")
        .one_of(&["auto", "concise", "detailed"])?;
    reasoning
        .get("context")
        .one_of(&["auto", "current_turn", "all_turns"])?;
    reasoning.get("mode").one_of(&["standard", "pro"]).map(drop)
}

fn check_text(body: &Field<'_>) -> Checked {
    let text = body.get("text");
    text.only(&["format", "verbosity"])?;
    text.get("verbosity").one_of(&["low", "medium", "high"])?;
    let format = text.get("format");
    if !format.is_set() {
        return Ok(());
    }
    match format.required("type")?.one_of(&["text", "json_object", "json_schema"])? {
        "json_schema" => check_output_schema(&format),
        "json_object" if !mentions_json(body) => Err(ApiError::new(
            "Response input messages must contain the word 'json' in some form to use 'text.format' of type 'json_object'.",
        )
        .param("input")),
        _ => format.only(&["type"]),
    }
}

/// A continued conversation may have mentioned it earlier.
fn mentions_json(body: &Field<'_>) -> bool {
    ["previous_response_id", "conversation"]
        .iter()
        .any(|key| body.get(key).is_set())
        || ["input", "instructions"]
            .iter()
            .any(|key| body.value[key].to_string().to_lowercase().contains("json"))
}

fn check_output_schema(format: &Field<'_>) -> Checked {
    let name = format.required("name")?.name(64)?;
    format.only(&["type", "name", "description", "schema", "strict"])?;
    format.get("strict").boolean()?;
    let schema = format.required("schema")?;
    if format.value["strict"] != true {
        return Ok(());
    }
    check_strict(schema.value).map_err(|error| {
        schema.error(
            "invalid_json_schema",
            format!("Invalid schema for response_format '{name}': {error}"),
        )
    })
}
