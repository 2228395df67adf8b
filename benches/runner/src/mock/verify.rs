//! Checks that a request carries the whole history, so that nobody wins by sending less.

use std::collections::HashMap;
use std::sync::{Mutex, OnceLock, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use workload::{INSTRUCTIONS, PROMPT, Script};
use xxhash_rust::xxh3::xxh3_128;

pub struct Verifier {
    streams: bool,
    /// The items of a whole run, after the prompt.
    history: Vec<Item>,
    /// How many of them each request holds.
    lengths: Vec<usize>,
    /// Bodies that passed, by hash. Parsing each again would evict the client from the CPU's cache.
    passed: Mutex<HashMap<u128, usize>>,
    tools: OnceLock<String>,
}

#[derive(Deserialize)]
struct Request<'a> {
    input: Vec<Item>,
    #[serde(borrow)]
    tools: &'a RawValue,
    store: bool,
    stream: Option<bool>,
}

/// The fields of an item that the model needs back.
#[derive(Deserialize, PartialEq)]
struct Item {
    role: Option<String>,
    encrypted_content: Option<String>,
    call_id: Option<String>,
    name: Option<String>,
    /// Parsed, because a client may write the keys in another order.
    #[serde(default, deserialize_with = "json_in_string")]
    arguments: Value,
    output: Option<String>,
}

fn json_in_string<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Value, D::Error> {
    serde_json::from_str(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

impl Verifier {
    pub fn new(script: Script) -> Self {
        let (mut history, mut lengths) = (Vec::new(), vec![0]);
        for step in 0..script.steps {
            let items = script.items(step).into_iter().chain(script.outputs(step));
            history.extend(items.map(|item| Item::deserialize(item).expect("a scripted item")));
            lengths.push(history.len());
        }
        Self {
            streams: script.streams(),
            history,
            lengths,
            passed: Mutex::default(),
            tools: OnceLock::new(),
        }
    }

    /// The `tools` array of the first request.
    pub fn tools(&self) -> &str {
        self.tools.get().map_or("", String::as_str)
    }

    /// Which request of the script `body` is.
    pub fn step_of(&self, body: &[u8]) -> Result<usize> {
        let hash = xxh3_128(body);
        let passed = || self.passed.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&step) = passed().get(&hash) {
            return Ok(step);
        }
        let step = self.check(str::from_utf8(body)?)?;
        passed().insert(hash, step);
        Ok(step)
    }

    fn check(&self, body: &str) -> Result<usize> {
        let request: Request = serde_json::from_str(body)?;
        ensure!(!request.store, "`store` is on");
        ensure!(
            request.stream.unwrap_or(false) == self.streams,
            "`stream` is wrong"
        );
        ensure!(
            body.contains(INSTRUCTIONS) && body.contains(PROMPT),
            "the prompt is incomplete"
        );

        let tools = request.tools.get();
        let strict = tools.matches(r#""strict":true"#).count();
        ensure!(strict == template::AGENT_TOOLS, "{strict} tools are strict");
        self.tools.get_or_init(|| tools.to_owned());

        let items: Vec<_> = request
            .input
            .iter()
            .skip_while(|item| item.role.is_some())
            .collect();
        if let Some(index) = items
            .iter()
            .zip(&self.history)
            .position(|(sent, due)| *sent != due)
        {
            let output = items[index].output.as_deref().unwrap_or("none");
            bail!("item {index} after the prompt is wrong; its output is {output:.300}");
        }
        let step = self.lengths.binary_search(&items.len()).ok();
        step.with_context(|| format!("no step has {} items", items.len()))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn step_after(change: impl FnOnce(&mut Vec<Value>)) -> Result<usize> {
        let script = Script::SHORT;
        let mut input = vec![json!({"role": "user", "content": PROMPT})];
        input.extend(script.items(0));
        input.extend(script.outputs(0));
        change(&mut input);
        let tools = workload::tool_definitions();
        let body =
            json!({"instructions": INSTRUCTIONS, "input": input, "tools": tools, "store": false});
        Verifier::new(script).step_of(body.to_string().as_bytes())
    }

    #[test]
    fn only_the_whole_history_passes() {
        assert_eq!(step_after(|_| {}).unwrap(), 1);
        assert!(step_after(|input| drop(input.pop())).is_err());
        assert!(step_after(|input| drop(input.remove(1))).is_err());
        assert!(step_after(|input| input[9]["output"] = input[8]["output"].clone()).is_err());
        assert!(step_after(|input| input[2]["arguments"] = json!("{}")).is_err());
    }
}
