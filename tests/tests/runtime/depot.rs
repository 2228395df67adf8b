//! Tools of each effect, whose behaviour the bin number picks, and what the tests share.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tokio::sync::watch;
use toolkit_core::{Cancellation, Context, IdempotencyKey, Progress, Registry, ToolError, tool};
use toolkit_runtime::{
    Agent, AgentBuilder, Answer, Client, Conversation, Decisions, Outcome, Pause, Stop,
};
use toolkit_test::{ScriptedServer, Step};

/// Fails with an error meant for the model.
pub(crate) const MISSING: u8 = 40;
/// Fails with an error that the model must not see.
pub(crate) const BROKEN: u8 = 50;
pub(crate) const PANICS: u8 = 51;
/// This and higher numbers wait for [`Depot::release`].
pub(crate) const SLOW: u8 = 70;
pub(crate) const SECRET: &str = "postgres://admin:hunter2@db";

#[derive(Clone, Default)]
pub(crate) struct Depot {
    log: watch::Sender<Vec<String>>,
    released: watch::Sender<bool>,
    keys: Arc<Mutex<Vec<String>>>,
    cancellations: Arc<Mutex<Vec<Cancellation>>>,
}

impl Depot {
    pub(crate) fn ctx(&self) -> Context {
        self.ctx_of("acme/ada")
    }

    pub(crate) fn ctx_of(&self, owner: &str) -> Context {
        Context::new().with(self.clone()).owner(owner)
    }

    /// Entries like `drop 1` for each start, and `drop 70 done` for the end of a slow call.
    pub(crate) fn log(&self) -> Vec<String> {
        self.log.borrow().clone()
    }

    pub(crate) fn keys(&self) -> Vec<String> {
        self.keys.lock().unwrap().clone()
    }

    pub(crate) fn was_cancelled(&self) -> bool {
        self.cancellations
            .lock()
            .unwrap()
            .iter()
            .any(Cancellation::is_cancelled)
    }

    pub(crate) fn sees(&self, entry: &'static str) -> impl Future<Output = ()> + use<> {
        let mut log = self.log.subscribe();
        async move { drop(log.wait_for(|log| log.iter().any(|it| it == entry)).await) }
    }

    pub(crate) fn release(&self) {
        self.released.send_replace(true);
    }

    async fn work(
        &self,
        verb: &str,
        bin: u8,
        cancellation: &Cancellation,
    ) -> anyhow::Result<String> {
        self.cancellations
            .lock()
            .unwrap()
            .push(cancellation.clone());
        self.log
            .send_modify(|log| log.push(format!("{verb} {bin}")));
        match bin {
            MISSING => return Err(ToolError::new("not_found", "No such bin.").into()),
            BROKEN => anyhow::bail!("cannot reach {SECRET}"),
            PANICS => panic!("cannot reach {SECRET}"),
            SLOW.. => {
                self.released
                    .subscribe()
                    .wait_for(|released| *released)
                    .await?;
                self.log
                    .send_modify(|log| log.push(format!("{verb} {bin} done")));
            }
            _ => {}
        }
        Ok(format!("{verb} {bin} ok"))
    }
}

/// Count the shelves.
#[tool(read_only, group = "shelves")]
async fn count_shelves(#[inject] progress: &Progress) -> u32 {
    progress.report("counting");
    12
}

/// Print a banner of this many characters.
#[tool(read_only, group = "shelves")]
async fn print_banner(length: u32) -> String {
    "x".repeat(length as usize)
}

/// Look into one bin.
#[tool(read_only, group = "bins", alias = "peek_bin")]
async fn get_bin(
    #[inject] depot: &Depot,
    #[inject] stop: &Cancellation,
    bin: u8,
) -> anyhow::Result<String> {
    depot.work("get", bin, stop).await
}

/// Put a label on one bin.
#[tool(idempotent, group = "bins")]
async fn label_bin(
    #[inject] depot: &Depot,
    #[inject] stop: &Cancellation,
    #[inject] key: &IdempotencyKey,
    bin: u8,
) -> anyhow::Result<String> {
    depot.keys.lock().unwrap().push(key.to_string());
    depot.work("label", bin, stop).await
}

/// Destroy one bin.
#[tool(destructive, group = "bins", summary = "Destroy bin {bin}")]
async fn drop_bin(
    #[inject] depot: &Depot,
    #[inject] stop: &Cancellation,
    bin: u8,
) -> anyhow::Result<String> {
    depot.work("drop", bin, stop).await
}

pub(crate) fn registry() -> Registry {
    toolkit_core::registry![count_shelves, print_banner, get_bin, label_bin, drop_bin].unwrap()
}

pub(crate) fn builder(server: &ScriptedServer) -> AgentBuilder {
    builder_of(server, registry())
}

pub(crate) fn builder_of(server: &ScriptedServer, registry: Registry) -> AgentBuilder {
    let client = Client::builder()
        .base_url(server.url())
        .max_retries(0)
        .build()
        .unwrap();
    Agent::builder(client, "scripted", registry)
}

/// A strict server with this script, an agent with default settings, and an empty depot.
pub(crate) async fn stage(steps: impl IntoIterator<Item = Step>) -> (ScriptedServer, Agent, Depot) {
    stage_with(steps, |builder| builder).await
}

pub(crate) async fn stage_with(
    steps: impl IntoIterator<Item = Step>,
    configure: impl FnOnce(AgentBuilder) -> AgentBuilder,
) -> (ScriptedServer, Agent, Depot) {
    let server = ScriptedServer::start(steps).await;
    let agent = configure(builder(&server)).build().unwrap();
    (server, agent, Depot::default())
}

/// One response that makes these calls: `("drop", 1)` calls `drop_bin` on bin 1.
pub(crate) fn turn<const N: usize>(calls: [(&str, u8); N]) -> Step {
    Step::calls(calls.map(|(verb, bin)| (format!("{verb}_bin"), json!({ "bin": bin }))))
}

pub(crate) fn done() -> Step {
    Step::answer("Done.")
}

pub(crate) fn call_item(call_id: &str, name: &str, arguments: &str) -> Value {
    json!({"type": "function_call", "call_id": call_id, "name": name, "arguments": arguments})
}

pub(crate) fn items(conversation: &Conversation) -> Vec<Value> {
    conversation
        .items()
        .map(|item| serde_json::from_str(item.get()).unwrap())
        .collect()
}

/// Each output in `items`: the code of an error, or else the text.
pub(crate) fn results_in(items: &[Value]) -> Vec<String> {
    let outputs = items.iter().filter(|item| item.get("call_id").is_some());
    let texts = outputs.filter_map(|item| item["output"].as_str());
    let code = |text: &str| {
        Some(
            serde_json::from_str::<Value>(text).ok()?["error"]
                .as_str()?
                .to_owned(),
        )
    };
    texts
        .map(|text| code(text).unwrap_or_else(|| text.to_owned()))
        .collect()
}

/// The [results](results_in) in the last request.
pub(crate) fn results(server: &ScriptedServer) -> Vec<String> {
    results_in(server.requests().last().unwrap().input())
}

/// The output at `index` in the last request, as JSON.
pub(crate) fn output(server: &ScriptedServer, index: usize) -> Value {
    serde_json::from_str(&server.requests().last().unwrap().outputs()[index].1).unwrap()
}

pub(crate) fn approve_all(pause: &Pause) -> Decisions {
    pause
        .pending()
        .iter()
        .fold(Decisions::new(), |all, call| all.approve(call.id()))
}

#[track_caller]
pub(crate) fn finished<T: std::fmt::Debug>(
    outcome: Result<Outcome<T>, toolkit_runtime::Error>,
) -> Answer<T> {
    match outcome {
        Ok(Outcome::Finished(answer)) => answer,
        other => panic!("expected an answer, got {other:?}"),
    }
}

#[track_caller]
pub(crate) fn paused<T: std::fmt::Debug>(
    outcome: Result<Outcome<T>, toolkit_runtime::Error>,
) -> Pause {
    match outcome {
        Ok(Outcome::Paused(pause)) => pause,
        other => panic!("expected a pause, got {other:?}"),
    }
}

#[track_caller]
pub(crate) fn stopped(outcome: Result<Outcome, toolkit_runtime::Error>) -> Stop {
    match outcome {
        Ok(Outcome::Stopped(stop)) => stop,
        other => panic!("expected a stop, got {other:?}"),
    }
}
