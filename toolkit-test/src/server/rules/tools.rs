//! `tools` and `tool_choice`.

use serde_json::Value;

use super::{ApiError, Catalog, Checked, Field};
use crate::check_strict;
use crate::json::{list, text};

const SHARED_FIELDS: [&str; 6] = [
    "type",
    "name",
    "description",
    "defer_loading",
    "async",
    "allowed_callers",
];
const RESERVED: [&str; 2] = ["web.run", "image_gen.imagegen"];

pub(super) fn check(body: &Field<'_>, catalog: &Catalog<'_>) -> Checked {
    let tools = body.get("tools");
    check_definitions(&tools)?;
    check_reserved(catalog)?;
    check_deferral(list(tools.value))?;
    check_choice(&body.get("tool_choice"), list(tools.value), catalog)
}

pub(super) fn check_definitions(tools: &Field<'_>) -> Checked {
    tools
        .elements()?
        .try_for_each(|tool| match tool.required("type")?.string()? {
            "function" => check_function(&tool),
            "custom" => check_custom(&tool),
            "namespace" => check_namespace(&tool),
            "tool_search" => tool.only(&["type", "execution", "description", "parameters"]),
            // Hosted tools come and go too quickly to list.
            _ => Ok(()),
        })
}

fn check_shared<'a>(tool: &Field<'a>, own_fields: &[&str]) -> Checked<&'a str> {
    let name = tool.required("name")?.name(128)?;
    tool.only(&[&SHARED_FIELDS, own_fields].concat())?;
    tool.get("description").string()?;
    tool.get("defer_loading").boolean()?;
    Ok(name)
}

fn check_function(tool: &Field<'_>) -> Checked {
    let name = check_shared(tool, &["parameters", "strict", "output_schema"])?;
    tool.get("strict").boolean()?;
    let parameters = tool.get("parameters");
    if !parameters.object()?.is_set() || tool.value["strict"] != true {
        return Ok(());
    }
    check_strict(parameters.value).map_err(|error| {
        parameters.error(
            "invalid_function_parameters",
            format!("Invalid schema for function '{name}': {error}"),
        )
    })
}

fn check_custom(tool: &Field<'_>) -> Checked {
    check_shared(tool, &["format"])?;
    let format = tool.get("format");
    if !format.is_set() || format.required("type")?.one_of(&["text", "grammar"])? == "text" {
        return format.only(&["type"]);
    }
    format.required("syntax")?.one_of(&["lark", "regex"])?;
    format.required("definition")?.string()?;
    format.only(&["type", "syntax", "definition"])
}

fn check_namespace(namespace: &Field<'_>) -> Checked {
    namespace.required("name")?.name(64)?;
    namespace.required("description")?.string()?;
    namespace.only(&["type", "name", "description", "tools"])?;
    let members = namespace.required("tools")?;
    if members.elements()?.next().is_none() {
        let why =
            "empty array. Expected an array with minimum length 1, but got an empty array instead.";
        return Err(members.invalid("empty_array", why));
    }
    for member in members.elements()? {
        member.required("type")?.one_of(&["function", "custom"])?;
    }
    check_definitions(&members)
}

fn check_reserved(catalog: &Catalog<'_>) -> Checked {
    match RESERVED.iter().find(|name| catalog.iter().any(|tool| tool.is_named(name))) {
        Some(name) => Err(ApiError::new(format!(
            "Invalid Value: 'tools'. Function '{name}' is reserved for use by this model and must match the configured schema."
        ))
        .param("tools")),
        None => Ok(()),
    }
}

fn check_deferral(tools: &[Value]) -> Checked {
    let members = tools.iter().flat_map(|tool| list(&tool["tools"]));
    let defers = tools
        .iter()
        .chain(members)
        .any(|tool| tool["defer_loading"] == true);
    let message = match tools.iter().find(|tool| tool["type"] == "tool_search") {
        None if defers => "Deferred tools require tools.tool_search.",
        Some(search) if !defers && search["execution"] != "client" => {
            "tools.tool_search requires at least one deferred tool."
        }
        _ => return Ok(()),
    };
    Err(ApiError::new(message).param("tools"))
}

fn check_choice(choice: &Field<'_>, tools: &[Value], catalog: &Catalog<'_>) -> Checked {
    if !choice.value.is_object() {
        let mode = choice.one_of(&["none", "auto", "required"])?;
        if mode == "required" && tools.is_empty() && catalog.iter().next().is_none() {
            let message = "Tool choice 'required' must be specified with 'tools' parameter.";
            return Err(ApiError::new(message).param("tool_choice"));
        }
        return Ok(());
    }
    if choice.value["type"] != "allowed_tools" {
        return check_chosen(choice, tools, catalog, Listing::Forced);
    }
    choice.only(&["type", "mode", "tools"])?;
    choice.required("mode")?.one_of(&["auto", "required"])?;
    let allowed = choice.required("tools")?;
    allowed
        .elements()?
        .try_for_each(|tool| check_chosen(&tool, tools, catalog, Listing::Allowed))
}

#[derive(Clone, Copy, PartialEq)]
enum Listing {
    Forced,
    /// `allowed_tools` cannot name tool search, or a deferred or namespaced tool.
    Allowed,
}

fn check_chosen(
    chosen: &Field<'_>,
    tools: &[Value],
    catalog: &Catalog<'_>,
    listing: Listing,
) -> Checked {
    let kind = chosen.required("type")?.string()?;
    let is_forced = listing == Listing::Forced;
    let (name, found) = if matches!(kind, "function" | "custom") {
        let name = chosen.required("name")?.string()?;
        chosen.only(&["type", "name"])?;
        let mut matching = catalog
            .iter()
            .filter(|tool| tool.kind == kind && tool.is_named(name));
        (
            name,
            matching.any(|tool| is_forced || tool.namespace().is_none()),
        )
    } else {
        let can_be_named = kind != "namespace" && (is_forced || kind != "tool_search");
        // Hosted tools have dated and preview spellings, which name one another.
        let is_declared = tools
            .iter()
            .map(|tool| text(&tool["type"]))
            .any(|declared| declared.starts_with(kind) || kind.starts_with(declared));
        (kind, can_be_named && is_declared)
    };
    if found {
        return Ok(());
    }
    Err(ApiError::new(format!(
        "Tool choice '{name}' not found in 'tools' parameter."
    ))
    .param("tool_choice"))
}
