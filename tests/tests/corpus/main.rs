//! Real tool definitions, written as `#[tool]` functions, compiled and called.
//!
//! The data is the Berkeley Function Calling Leaderboard and GitHub's MCP server, kept beside the
//! repository. Run with `--ignored --nocapture` for the counts. `TOOLKIT_CORPUS` names another
//! folder with the same layout.

mod data;
mod generate;
mod project;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::data::{Call, Corpus, Definition, nodes};
use crate::project::Project;

/// The names in the data that do carry a credential or the caller's identity. Model-labelled.
const AUTH_NAMES: &str = "
    Authorization access_token api_key apikey auth auth_token client_secret connect_credentials cookies
    credentialValue csrftoken organization_id password principal_id secret_key security_token session_id
    sessionid tenant_id token userId user_id user_token x_apikey
";

#[test]
#[ignore = "reads ../shared"]
fn every_definition_is_strict_or_refused_for_a_true_reason() {
    let Corpus { definitions, calls } = Corpus::load();
    let project = Project::new();
    let refusals = project.build(definitions.iter().map(generate::module).collect());
    let (lost, calls): (Vec<_>, Vec<_>) = calls
        .iter()
        .partition(|call| refusals.contains_key(&call.definition));
    let (schemas, outputs) = project.run(&calls);

    let (mut counts, mut surprises) = (BTreeMap::new(), Vec::new());
    let mut count = |what: String, by: usize| *counts.entry(what).or_insert(0) += by;
    for (index, definition) in definitions.iter().enumerate() {
        let (name, mut expected) = (&definition.name, faults(definition));
        let mut reported: Vec<_> = refusals
            .get(&index)
            .into_iter()
            .flatten()
            .map(|it| reason(it))
            .collect();
        for reasons in [&mut expected, &mut reported] {
            reasons.sort();
            reasons.dedup();
        }
        if reported != expected {
            surprises.push(format!("{name}: expected {expected:?}, got {reported:?}"));
        }
        let verdict = if reported.is_empty() {
            let schema = &schemas[&index.to_string()];
            assert_eq!(
                toolkit_test::check_strict(schema)
                    .err()
                    .map(|it| it.to_string()),
                None,
                "{name}"
            );
            assert_eq!(keys(schema), keys(&definition.schema), "{name}");
            "strict".to_owned()
        } else {
            format!("refused: {}", reported.join(", "))
        };
        count(format!("{} definitions {verdict}", definition.source), 1);
    }

    assert_eq!(outputs.len(), calls.len());
    for (call, output) in calls.iter().zip(&outputs) {
        count(
            format!(
                "calls {}",
                judge(call, &definitions[call.definition], output)
            ),
            1,
        );
    }
    count("calls to a refused definition".to_owned(), lost.len());
    for (what, count) in &counts {
        println!("{count:5} {what}");
    }
    assert!(surprises.is_empty(), "{}", surprises.join("\n"));
    for what in [
        "bfcl definitions strict",
        "github-mcp definitions strict",
        "calls dispatched",
    ] {
        assert!(counts.contains_key(what), "no {what}");
    }
}

/// Why a definition cannot be a tool, worked out from its JSON alone.
fn faults(definition: &Definition) -> Vec<String> {
    let mut faults = Vec::new();
    for node in nodes(&definition.schema).into_iter().skip(1) {
        if node["type"] == "object" && node.get("properties").or(node.get("anyOf")).is_none() {
            faults.push("map".to_owned());
        }
        if node.get("type").or(node.get("anyOf")).is_none() {
            faults.push("untyped".to_owned());
        }
        if let (Some(default), Some(values)) = (node.get("default"), node["enum"].as_array())
            && !values.contains(default)
        {
            faults.push("default outside its enum".to_owned());
        }
    }
    let keys = keys(&definition.schema).into_iter();
    faults.extend(
        keys.filter(|key| AUTH_NAMES.split_whitespace().any(|name| name == *key))
            .map(str::to_owned),
    );
    faults
}

/// A compiler error in the words of [`faults`], or else as it is.
fn reason(message: &str) -> String {
    let known = [
        ("has no maps", "map"),
        ("no free-form JSON", "untyped"),
        ("not one of the enum's values", "default outside its enum"),
    ];
    match known.iter().find(|(words, _)| message.contains(words)) {
        Some((_, reason)) => reason,
        None if message.contains("must not come from the model") => {
            // A type is named after its key, with a number.
            let name = message.split('`').nth(1).unwrap();
            name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_')
        }
        None => message,
    }
    .to_owned()
}

/// The property names at every depth.
fn keys(schema: &Value) -> Vec<&str> {
    let objects = nodes(schema)
        .into_iter()
        .filter_map(|node| node["properties"].as_object());
    let mut keys: Vec<_> = objects
        .flat_map(|it| it.keys().map(String::as_str))
        .collect();
    keys.sort_unstable();
    keys
}

/// A call runs, with the arguments that were sent, exactly if its original schema allows it.
fn judge(call: &Call, definition: &Definition, output: &Value) -> &'static str {
    let context = format!("{} {} gave {output}", definition.name, call.arguments);
    if jsonschema::is_valid(&definition.schema, &call.arguments) {
        assert!(holds(&output["received"], &call.arguments), "{context}");
        "dispatched"
    } else {
        assert_eq!(output["error"], json!("invalid_arguments"), "{context}");
        "refused, as by their own schema"
    }
}

/// Whether `received` is `sent`, apart from keys that were left out.
fn holds(received: &Value, sent: &Value) -> bool {
    match (received, sent) {
        (Value::Object(_), Value::Object(sent)) => {
            sent.iter().all(|(key, it)| holds(&received[key], it))
        }
        (Value::Array(received), Value::Array(sent)) => {
            received.len() == sent.len() && received.iter().zip(sent).all(|(a, b)| holds(a, b))
        }
        // serde_json's reader may be off in the last digit.
        (Value::Number(a), Value::Number(b)) => {
            let (a, b) = (a.as_f64().unwrap(), b.as_f64().unwrap());
            (a - b).abs() <= b.abs() * 4.0 * f64::EPSILON
        }
        _ => received == sent,
    }
}
