//! A request as it is stored and matched: the same on every run, and without credentials.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

const REDACTED: &str = "[redacted]";
/// A shorter value is no credential, and would blot out ordinary words.
const MIN_SECRET: usize = 8;
/// Request fields that label or route a request, and that the model never sees.
const LABELS: [&str; 6] = [
    "metadata",
    "prompt_cache_key",
    "prompt_cache_retention",
    "safety_identifier",
    "service_tier",
    "user",
];

/// Both parts are JSON in one spelling, so that only a change of meaning makes another question.
/// Questions sort by input, which makes the neighbours of an unknown one the most like it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Question {
    pub(super) input: String,
    /// All other fields, which most requests of a recording share.
    pub(super) settings: Arc<str>,
}

impl Question {
    pub(super) fn new(mut request: Value, redact: impl Fn(&str) -> String) -> Self {
        let input = request.as_object_mut().and_then(|it| it.remove("input"));
        Self {
            input: redact(&Self::spell_input(input.unwrap_or_default())),
            settings: redact(&Self::spell_settings(request)).into(),
        }
    }

    pub(super) fn spell_input(mut input: Value) -> String {
        number_call_ids(&mut input);
        for item in input.as_array_mut().into_iter().flatten() {
            if let Some(Value::String(output)) = item.get_mut("output")
                && let Ok(json @ (Value::Object(_) | Value::Array(_))) = output.parse()
            {
                *output = spell(json);
            }
        }
        spell(input)
    }

    pub(super) fn spell_settings(mut settings: Value) -> String {
        if let Some(fields) = settings.as_object_mut() {
            fields.retain(|name, value| {
                let is_default = value.is_null() || (name == "stream" && *value == false);
                !is_default && !LABELS.contains(&name.as_str())
            });
        }
        spell(settings)
    }

    pub(super) fn to_json(&self) -> Value {
        let parse = |json| serde_json::from_str::<Value>(json).unwrap_or_default();
        let mut request = parse(&self.settings);
        if let Some(fields) = request.as_object_mut() {
            fields.insert("input".into(), parse(&self.input));
        }
        request
    }
}

/// With sorted keys, whose order depends on a hasher or on `serde_json`'s features, and `1` for `1.0`.
fn spell(mut json: Value) -> String {
    fn drop_zero_fractions(json: &mut Value) {
        match json {
            Value::Number(number) => {
                let text = number.to_string();
                if let Some(whole) = text.strip_suffix(".0").and_then(|it| it.parse().ok()) {
                    *number = whole;
                }
            }
            Value::Array(items) => items.iter_mut().for_each(drop_zero_fractions),
            Value::Object(fields) => fields.values_mut().for_each(drop_zero_fractions),
            _ => {}
        }
    }

    drop_zero_fractions(&mut json);
    json.sort_all_objects();
    json.to_string()
}

/// Where a server repeats or omits a `call_id`, the runtime makes one up, afresh on each run.
fn number_call_ids(input: &mut Value) {
    let mut numbers = HashMap::new();
    for item in input.as_array_mut().into_iter().flatten() {
        if let Some(Value::String(id)) = item.get_mut("call_id") {
            let next = numbers.len() + 1;
            *id = format!("call_{}", numbers.entry(id.clone()).or_insert(next));
        }
    }
}

/// The credentials in the definitions of hosted tools, which a reply may repeat.
pub(super) struct Credentials(Vec<String>);

impl Credentials {
    pub(super) fn take_from(request: &mut Value) -> Self {
        let mut found = Self(Vec::new());
        let tools = request.get_mut("tools").and_then(Value::as_array_mut);
        for tool in tools.into_iter().flatten() {
            if !matches!(
                tool["type"].as_str(),
                Some("function" | "custom" | "namespace")
            ) {
                found.take(tool, false);
            }
        }
        found
    }

    fn take(&mut self, value: &mut Value, is_secret: bool) {
        match value {
            Value::String(secret) if is_secret => {
                let secret = std::mem::replace(secret, REDACTED.into());
                let token = secret.trim_start_matches("Bearer ");
                self.0
                    .extend((token.len() >= MIN_SECRET).then(|| token.to_owned()));
            }
            Value::Array(items) => items.iter_mut().for_each(|it| self.take(it, is_secret)),
            Value::Object(fields) => {
                for (name, value) in fields {
                    // Some MCP servers take their token as part of the URL.
                    let holds_secret = matches!(
                        name.as_str(),
                        "authorization" | "headers" | "server_url" | "domain_secrets"
                    );
                    self.take(value, (is_secret || holds_secret) && name != "domain");
                }
            }
            _ => {}
        }
    }

    pub(super) fn redact(&self, text: String) -> String {
        let secrets = self.0.iter();
        secrets.fold(text, |text, secret| text.replace(secret, REDACTED))
    }
}
