//! One test's deployment: a task queue, a scripted model and worker processes.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use futures_util::future::BoxFuture;
use serde_json::json;
use temporalio_client::{
    Client, ClientOptions, ConnectionOptions, UntypedWorkflowHandle, Url,
    WorkflowFetchHistoryOptions,
};
use temporalio_common::data_converters::{
    DataConverter, DefaultFailureConverter, PayloadCodec, PayloadConversionError, PayloadConverter,
    SerializationContextData,
};
use temporalio_common::protos::temporal::api::common::v1::Payload;
use temporalio_common::protos::temporal::api::history::v1::HistoryEvent;
use temporalio_common::protos::temporal::api::history::v1::history_event::Attributes;
use toolkit_runtime::{Conversation, Decisions, Error, Outcome, Pause};
use toolkit_temporal::DurableAgent;
use toolkit_test::{ScriptedServer, Step};

pub(crate) const OWNER: &str = "acme/user-17";

pub(crate) struct Site {
    pub(crate) agent: DurableAgent,
    pub(crate) model: ScriptedServer,
    client: Client,
    task_queue: String,
    folder: PathBuf,
}

/// Dropping it is `kill -9`.
pub(crate) struct WorkerProcess(Child);

/// Stands for encryption.
struct Scrambler;

type Coding = BoxFuture<'static, Result<Vec<Payload>, PayloadConversionError>>;

impl PayloadCodec for Scrambler {
    fn encode(&self, _: &SerializationContextData, mut payloads: Vec<Payload>) -> Coding {
        for byte in payloads.iter_mut().flat_map(|payload| &mut payload.data) {
            *byte = !*byte;
        }
        Box::pin(async { Ok(payloads) })
    }

    fn decode(&self, context: &SerializationContextData, payloads: Vec<Payload>) -> Coding {
        self.encode(context, payloads)
    }
}

pub(crate) async fn connect(scrambles: bool) -> Client {
    let address = env::var("TOOLKIT_TEMPORAL_ADDRESS").expect("run this through .ci/temporal");
    let url = Url::parse(&format!("http://{address}")).unwrap();
    let connection = ConnectionOptions::new(url)
        .identity("test".to_owned())
        .build();
    let mut options = ClientOptions::new("default").build();
    if scrambles {
        let failures = DefaultFailureConverter::new(true);
        options.data_converter =
            DataConverter::new(PayloadConverter::default(), failures, Scrambler);
    }
    Client::connect(connection, options).await.unwrap()
}

impl Site {
    pub(crate) async fn new(steps: impl IntoIterator<Item = Step>) -> Self {
        let (client, task_queue) = (connect(false).await, Conversation::new().id().to_owned());
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(&task_queue);
        fs::create_dir_all(&folder).unwrap();
        Self {
            agent: DurableAgent::new(client.clone(), &task_queue),
            model: ScriptedServer::start(steps).await,
            client,
            task_queue,
            folder,
        }
    }

    pub(crate) async fn scramble(&mut self) {
        self.agent = DurableAgent::new(connect(true).await, &self.task_queue);
    }

    pub(crate) fn deploy(&self, release: &str) -> WorkerProcess {
        let worker = Command::new(env::current_exe().unwrap())
            .args(["--exact", "worker::process", "--ignored", "--nocapture"])
            .env("WORKER_RELEASE", release)
            .env("WORKER_MODEL_URL", self.model.url())
            .env("WORKER_TASK_QUEUE", &self.task_queue)
            .env("WORKER_FOLDER", &self.folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .spawn();
        WorkerProcess(worker.unwrap())
    }

    pub(crate) fn stall(&self, what: &str) {
        fs::write(self.folder.join(format!("stall-{what}")), "").unwrap();
    }

    pub(crate) fn release(&self, what: &str) {
        fs::remove_file(self.folder.join(format!("stall-{what}"))).unwrap();
    }

    /// What the tools have begun to do, in all processes.
    pub(crate) fn ledger(&self) -> Vec<String> {
        self.lines("ledger")
    }

    pub(crate) fn lines(&self, file: &str) -> Vec<String> {
        let text = fs::read_to_string(self.folder.join(file)).unwrap_or_default();
        text.lines().map(str::to_owned).collect()
    }

    pub(crate) async fn until_ledger_has(&self, lines: usize) {
        until(async || self.ledger().len() >= lines).await;
    }

    /// The outputs in the model's last request: a result's text, or an error's code.
    pub(crate) fn outputs(&self) -> Vec<String> {
        let outputs = self.model.requests().last().unwrap().outputs();
        let code = |text: &str| {
            Some(
                serde_json::from_str::<serde_json::Value>(text).ok()?["error"]
                    .as_str()?
                    .to_owned(),
            )
        };
        outputs
            .into_iter()
            .map(|(_, text)| code(&text).unwrap_or(text))
            .collect()
    }

    pub(crate) async fn pause(&self) -> Pause {
        paused(self.agent.run("Refund it.", OWNER).await)
    }

    pub(crate) async fn approve(&self, pause: &Pause) -> Result<Outcome, Error> {
        self.agent.resume(pause.id(), approval(pause), OWNER).await
    }

    pub(crate) fn workflow(&self, conversation_id: &str) -> UntypedWorkflowHandle<Client> {
        self.client
            .get_workflow_handle(format!("toolkit-{conversation_id}"))
    }

    /// The history of each execution of the conversation's latest run, newest first.
    pub(crate) async fn histories(&self, conversation_id: &str) -> Vec<Vec<HistoryEvent>> {
        let mut info = self.workflow(conversation_id).info().clone();
        let mut histories = Vec::new();
        while info.run_id.as_deref() != Some("") {
            let execution = info.clone().bind_untyped(self.client.clone());
            let history = execution.fetch_history(WorkflowFetchHistoryOptions::default());
            let events = history.into_events().await.unwrap();
            let Some(Attributes::WorkflowExecutionStartedEventAttributes(start)) =
                &events[0].attributes
            else {
                panic!("a history opens with its start");
            };
            info.run_id = Some(start.continued_execution_run_id.clone());
            histories.push(events);
        }
        histories
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}

impl Drop for WorkerProcess {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

pub(crate) async fn until(holds: impl AsyncFn() -> bool) {
    let started = Instant::now();
    while !holds().await {
        assert!(
            started.elapsed() < Duration::from_mins(2),
            "it never happened"
        );
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

pub(crate) fn look_up() -> Step {
    Step::call("look_up", json!({"invoice": "INV-1"}))
}

pub(crate) fn refund() -> Step {
    Step::call("refund", json!({"invoice": "INV-1"}))
}

pub(crate) fn done() -> Step {
    Step::answer("Done.")
}

pub(crate) fn approval(pause: &Pause) -> Decisions {
    Decisions::new().approve(pause.pending()[0].id())
}

#[track_caller]
pub(crate) fn paused(result: Result<Outcome, Error>) -> Pause {
    match result {
        Ok(Outcome::Paused(pause)) => pause,
        other => panic!("expected a pause: {other:?}"),
    }
}

#[track_caller]
pub(crate) fn finished(result: Result<Outcome, Error>) -> Conversation {
    match result {
        Ok(Outcome::Finished(answer)) if answer.text() == "Done." => answer.into_conversation(),
        other => panic!("expected the answer: {other:?}"),
    }
}
