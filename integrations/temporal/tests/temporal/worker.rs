//! The worker process, and the releases of it that tests deploy.

use std::io::{Read as _, Write as _};
use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs};

use temporalio_sdk::runtime::RuntimeOptions;
use temporalio_sdk::{Runtime, Worker, WorkerOptions};
use toolkit_core::{Attachment, Cancellation, Content, Context, IdempotencyKey, registry, tool};
use toolkit_runtime::{Activity, Agent, Client, Verdict};

pub(crate) const API_KEY: &str = "sk-model-key-4f1b";
pub(crate) const SESSION_TOKEN: &str = "session-token-77ad";
pub(crate) const MCP_TOKEN: &str = "mcp-token-90c3";

/// A folder that outlives the worker. Tools write to its ledger, and stall while told to.
struct World(PathBuf);

struct Session {
    token: &'static str,
}

#[derive(serde::Deserialize, toolkit_core::StrictSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct Triage {
    urgent: bool,
}

impl World {
    fn note(&self, file: &str, line: &str) {
        let file = fs::File::options()
            .create(true)
            .append(true)
            .open(self.0.join(file));
        file.unwrap()
            .write_all(format!("{line}\n").as_bytes())
            .unwrap();
    }

    async fn act(&self, tool: &str, detail: &str) {
        self.note("ledger", &format!("{tool} {detail}"));
        while self.0.join(format!("stall-{tool}")).exists() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }
}

/// Look one invoice up.
#[tool(read_only)]
async fn look_up(#[inject] world: &World, #[inject] session: &Session, invoice: &str) -> String {
    assert_eq!(session.token, SESSION_TOKEN);
    world.act("look_up", invoice).await;
    format!("{invoice} is paid")
}

/// Get a scan of so many bytes.
#[tool(read_only)]
async fn scan(bytes: u32) -> Content {
    Content::new("scanned").attach(Attachment::image("image/png", vec![0; bytes as usize]))
}

/// Fail with a secret in the cause.
#[tool(read_only)]
async fn leak(#[inject] session: &Session) -> anyhow::Result<()> {
    anyhow::bail!("the database refused {}", session.token)
}

/// Flag the account.
#[tool(idempotent)]
async fn flag(#[inject] world: &World, #[inject] key: &IdempotencyKey) {
    world.act("flag", key.as_str()).await;
}

/// Refund one invoice.
#[tool(destructive, summary = "Refund {invoice}")]
async fn refund(
    #[inject] world: &World,
    #[inject] stop: &Cancellation,
    invoice: &str,
) -> &'static str {
    tokio::select! {
        biased;
        () = world.act("refund", invoice) => "refunded",
        () = stop.cancelled() => "rolled back",
    }
}

mod changed {
    use super::{World, tool};

    /// Refund one invoice, by its number.
    #[tool(destructive)]
    pub(super) async fn refund(#[inject] world: &World, invoice: &str, reason: Option<&str>) {
        world.act("changed refund", reason.unwrap_or(invoice)).await;
    }
}

pub(crate) fn agent(release: &str, model_url: &str) -> Agent {
    let registry = match release {
        "changed refund, no look_up" => registry![changed::refund, flag],
        "no look_up" => registry![refund, flag],
        _ => registry![look_up, scan, leak, flag, refund],
    };
    let client = Client::builder()
        .base_url(model_url)
        .api_key(API_KEY)
        .build();
    let builder = Agent::builder(client.unwrap(), "scripted", registry.unwrap())
        .lease(Duration::from_secs(6))
        .audit(|entry| {
            let line = match entry.activity {
                Activity::Proposed(call) => format!("proposed {}", call.tool()),
                Activity::Decided(_, decision) => format!("decided {:?}", decision.decider()),
                Activity::Started(call) => format!("started {}", call.tool()),
                Activity::Finished(_, output) => {
                    format!("finished {output:.20}", output = output.text())
                }
                other => format!("{other:?}"),
            };
            entry.context.get::<World>().unwrap().note("audit", &line);
        });
    let builder = match release {
        "short pauses" => builder.keep_pauses_for(Duration::from_secs(3)),
        "rule" => builder.approver(|_, _| async { Verdict::approve() }),
        "hosted" => builder.hosted_tool(serde_json::json!({
            "type": "mcp",
            "server_label": "crm",
            "connector_id": "connector_dropbox",
            "authorization": MCP_TOKEN,
        })),
        _ => builder,
    };
    builder.build().unwrap()
}

fn options<T>(task_queue: &str, agent: &Agent<T>, folder: PathBuf) -> WorkerOptions {
    let mut options = WorkerOptions::new(task_queue)
        .sticky_queue_schedule_to_start_timeout(Duration::from_secs(2))
        .build();
    let context = move |_| {
        let folder = folder.clone();
        async move {
            if folder.join("stall-context").exists() {
                return Err(format!("the vault refused {SESSION_TOKEN}").into());
            }
            let audit = fs::read_to_string(folder.join("audit")).unwrap_or_default();
            let world = World(folder);
            if audit.ends_with("started refund\n")
                && fs::remove_file(world.0.join("stall-refund-context")).is_ok()
            {
                world.note("ledger", "waiting for the vault");
                std::future::pending::<()>().await;
            }
            let token = SESSION_TOKEN;
            Ok(Context::new().with(world).with(Session { token }))
        }
    };
    toolkit_temporal::register(&mut options, agent, context).unwrap();
    options
}

#[tokio::test]
#[ignore = "not a test: the live tests start it as their worker"]
async fn process() {
    let names = ["RELEASE", "MODEL_URL", "TASK_QUEUE", "FOLDER"];
    let [Ok(release), Ok(model_url), Ok(task_queue), Ok(folder)] =
        names.map(|it| env::var(format!("WORKER_{it}")))
    else {
        return;
    };
    // Ends with the test that holds the other end of the pipe, however that ends.
    std::thread::spawn(|| {
        let _ = std::io::stdin().read(&mut [0]);
        std::process::exit(0);
    });
    let agent = agent(&release, &model_url);
    let options = match &*release {
        "typed" => options(&task_queue, &agent.answering::<Triage>(), folder.into()),
        _ => options(&task_queue, &agent, folder.into()),
    };
    let client = crate::site::connect(release == "scrambled").await;
    let runtime = Runtime::from_current_tokio(RuntimeOptions::default()).unwrap();
    let mut worker = Worker::new(&runtime, client, options).unwrap();
    worker.run().await.unwrap();
}
