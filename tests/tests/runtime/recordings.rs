//! Replies recorded from real services go through the loop.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use toolkit_core::{Context, registry, tool};
use toolkit_runtime::{Agent, Conversation, Error, ErrorKind, Event, Input, Outcome};
use toolkit_test::{ScriptedServer, Step};

use crate::depot::{builder_of, done, finished};

/// Find a place.
#[tool(read_only)]
async fn get_location(loc_name: String) -> String {
    format!("found {loc_name}")
}

/// Fetch an invoice.
#[tool(read_only)]
async fn get_invoice(invoice_id: String) -> String {
    format!("found {invoice_id}")
}

struct Exchange {
    name: String,
    request: Value,
    status: u16,
    body: String,
    is_stream: bool,
}

fn files(folder: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../shared/data")
        .join(folder);
    let mut files: Vec<_> = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    files.sort();
    files
}

fn read_json(path: &Path) -> Option<Value> {
    serde_json::from_str(&fs::read_to_string(path).ok()?).ok()
}

/// One list of exchanges for each recorded conversation.
fn hosted_conversations() -> Vec<Vec<Exchange>> {
    let conversation = |path: &PathBuf| {
        let exchanges = read_json(path)?.as_array()?.clone().into_iter().enumerate();
        let exchanges = exchanges.map(|(index, recorded)| {
            let body = recorded.get("sse").unwrap_or(&recorded["json"]);
            Exchange {
                name: format!("{} #{index}", path.file_name().unwrap().display()),
                request: recorded["request"].clone(),
                status: recorded["status"].as_u64().unwrap().try_into().unwrap(),
                body: body
                    .as_str()
                    .map_or_else(|| body.to_string(), str::to_owned),
                is_stream: recorded.get("sse").is_some(),
            }
        });
        Some(exchanges.collect())
    };
    files("recordings")
        .iter()
        .filter_map(conversation)
        .collect()
}

fn llama_cpp_exchanges() -> Vec<Exchange> {
    let exchange = |path: &PathBuf| {
        let (name, suffix) = path.file_name()?.to_str()?.split_once(".response")?;
        Some(Exchange {
            name: name.to_owned(),
            request: read_json(&path.with_file_name(format!("{name}.request.json")))
                .unwrap_or_default(),
            status: suffix
                .strip_prefix('-')
                .map_or(200, |status| status[..3].parse().unwrap()),
            body: fs::read_to_string(path).unwrap(),
            is_stream: suffix == ".sse",
        })
    };
    files("llama-cpp").iter().filter_map(exchange).collect()
}

impl Exchange {
    fn input(&self) -> Vec<Value> {
        let first_turn = || vec![json!({"role": "user", "content": "Go."})];
        self.request["input"]
            .as_array()
            .cloned()
            .unwrap_or_else(first_turn)
    }

    fn output(&self) -> Vec<Value> {
        if !self.is_stream {
            let response: Value = serde_json::from_str(&self.body).unwrap();
            return response["output"].as_array().unwrap().clone();
        }
        let data = self
            .body
            .lines()
            .filter_map(|line| line.strip_prefix("data:"));
        let events = data.filter_map(|data| serde_json::from_str::<Value>(data).ok());
        let mut done: Vec<_> = events
            .filter(|event| event["type"] == "response.output_item.done")
            .collect();
        done.sort_by_key(|event| event["output_index"].as_u64());
        done.into_iter()
            .map(|event| event["item"].clone())
            .collect()
    }

    /// Plays the reply, and returns the input of the request that follows it.
    async fn follow_up(&self) -> Result<Vec<Value>, Error> {
        let media_type = if self.is_stream {
            "text/event-stream"
        } else {
            "application/json"
        };
        let reply = Step::raw(self.status, media_type, &self.body).chunked(1500);
        let server = ScriptedServer::lenient([reply, done()]).await;
        let agent = builder_of(&server, registry![get_location, get_invoice].unwrap());
        // Most recorded requests left `store` at the server's default.
        let agent = agent
            .field("store", self.request["store"] != false)
            .build()
            .unwrap();
        let result = self.play(&agent).await;
        if let (Ok(outcome), 1) = (&result, server.requests().len()) {
            let next_turn = Input::new("More.").after(outcome.conversation().clone());
            finished(agent.run(next_turn, &Context::new()).await);
        }
        let last = server.requests().pop().unwrap();
        assert_eq!(server.finish().is_ok(), result.is_ok(), "{}", self.name);
        result.map(|_| last.input().to_vec())
    }

    async fn play(&self, agent: &Agent) -> Result<Outcome, Error> {
        let (conversation, ctx) = (Conversation::from_items(self.input())?, Context::new());
        if !self.is_stream {
            return agent.run(conversation, &ctx).await;
        }
        let mut events = agent.stream(conversation, &ctx);
        loop {
            if let Event::Done(outcome) = events.next().await.unwrap()? {
                return Ok(outcome);
            }
        }
    }
}

/// What an item of the model's, or our answer to one, must have in common with its recording.
fn substance(item: &Value) -> Option<Value> {
    let content = &item["content"];
    let parts = content
        .as_array()
        .into_iter()
        .flatten()
        .map(|part| &part["text"]);
    let mut text: String = parts.chain([content]).filter_map(Value::as_str).collect();
    // The recorder straightened the quotation marks of requests, but not of streams.
    text.retain(char::is_alphanumeric);
    let arguments = item["arguments"]
        .as_str()
        .and_then(|json| serde_json::from_str::<Value>(json).ok());
    // The recording client sometimes added a namespace that only repeats the name.
    let namespace = item.get("namespace").filter(|it| **it != item["name"]);
    match item["type"].as_str().unwrap_or("message") {
        "message" if item["role"] != "assistant" || text.is_empty() => None,
        "message" => Some(json!([
            "message",
            text,
            item["phase"].as_str().filter(|it| *it == "commentary")
        ])),
        "additional_tools" => None,
        "reasoning" => Some(json!(["reasoning", item["id"], text])),
        kind => Some(json!([
            kind,
            item["call_id"],
            item["name"],
            namespace,
            arguments
        ])),
    }
}

fn substances(items: &[Value]) -> Vec<Value> {
    items.iter().filter_map(substance).collect()
}

#[tokio::test]
#[ignore = "reads ../shared"]
async fn every_recorded_reply_is_replayed_and_answered_or_is_a_clear_error() {
    let (mut replayed, mut refused, mut queued) = (0, 0, 0);
    for exchange in hosted_conversations()
        .into_iter()
        .flatten()
        .chain(llama_cpp_exchanges())
    {
        let name = &exchange.name;
        let sent = match exchange.follow_up().await {
            Ok(sent) => sent,
            Err(error) if exchange.status == 200 => {
                assert!(error.to_string().contains("queued"), "{name}: {error}");
                queued += 1;
                continue;
            }
            Err(error) => {
                assert_eq!(
                    (error.kind(), error.status()),
                    (ErrorKind::Api, Some(exchange.status)),
                    "{name}"
                );
                assert!(
                    !error.to_string().contains(r#"{"error""#),
                    "{name}: {error}"
                );
                refused += 1;
                continue;
            }
        };
        let mut output = exchange.output();
        for item in &mut output {
            if item["arguments"]
                .as_str()
                .is_some_and(|json| serde_json::from_str::<Value>(json).is_err())
            {
                item["arguments"] = json!("{}");
            }
        }
        let compacted = output.iter().rposition(|item| item["type"] == "compaction");
        let expected = &output[compacted.unwrap_or(0)..];
        let start = sent
            .windows(expected.len())
            .rposition(|items| items == expected);
        let answers =
            &sent[start.unwrap_or_else(|| panic!("{name}: {sent:#?}")) + expected.len()..];
        let is_ours =
            |item: &&Value| item["type"] == "function_call" || item["execution"] == "client";
        let asked: Vec<_> = output
            .iter()
            .filter(is_ours)
            .map(|call| &call["call_id"])
            .collect();
        assert_eq!(
            answers
                .iter()
                .filter_map(|item| item.get("call_id"))
                .collect::<Vec<_>>(),
            asked,
            "{name}"
        );
        replayed += 1;
    }
    println!("{replayed} replayed, {refused} HTTP errors, {queued} queued in the background");
    assert!(replayed > 100 && refused > 0);
}

#[tokio::test]
#[ignore = "reads ../shared"]
async fn our_follow_ups_agree_with_those_that_the_services_accepted() {
    let mut compared = 0;
    for conversation in hosted_conversations() {
        for [exchange, next] in conversation.array_windows() {
            let (before, accepted) = (exchange.input(), next.input());
            let goes_on = accepted.len() > before.len() && accepted.starts_with(&before);
            let is_fair =
                next.status == 200 && exchange.status == 200 && !exchange.output().is_empty();
            if !goes_on || !is_fair {
                continue;
            }
            let mut accepted = substances(&accepted);
            if let Some(compaction) = accepted.iter().rposition(|item| item[0] == "compaction") {
                accepted.drain(..compaction);
            }
            assert_eq!(
                substances(&exchange.follow_up().await.unwrap()),
                accepted,
                "{}",
                next.name
            );
            compared += 1;
        }
    }
    println!("{compared} follow-ups compared");
    assert!(compared > 30);
}

#[tokio::test]
#[ignore = "reads ../shared"]
async fn recorded_parallel_calls_run_and_get_outputs_with_matching_ids() {
    let mut turns = 0;
    for exchange in hosted_conversations()
        .into_iter()
        .flatten()
        .chain(llama_cpp_exchanges())
    {
        let output = if exchange.status == 200 {
            exchange.output()
        } else {
            continue;
        };
        let calls: Vec<_> = output
            .iter()
            .filter(|item| item["type"] == "function_call")
            .collect();
        if calls.len() != 2 {
            continue;
        }
        let expected = calls.iter().map(|call| {
            let arguments: Value = serde_json::from_str(call["arguments"].as_str().unwrap()).unwrap();
            let wanted = arguments.as_object().unwrap().values().find_map(Value::as_str).unwrap();
            json!({"type": "function_call_output", "call_id": call["call_id"], "output": format!("found {wanted}")})
        });
        let sent = exchange.follow_up().await.unwrap();
        assert!(
            sent.ends_with(&expected.collect::<Vec<_>>()),
            "{}: {sent:#?}",
            exchange.name
        );
        turns += 1;
    }
    assert!(turns >= 3);
}
