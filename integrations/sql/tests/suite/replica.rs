//! A service in a process of its own. It is this test binary again, started with the same test's
//! name and with [`SETTINGS`], and it takes commands as lines of JSON.

use std::fs::OpenOptions;
use std::io::Write as _;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt as _, AsyncWriteExt as _, BufReader, Lines};
use tokio::process::{Child, ChildStdout};
use toolkit_core::{Context, registry, tool};
use toolkit_runtime::{Agent, Client, Decisions, ErrorKind, Outcome};

use crate::database::{Database, Pool};

const SETTINGS: &str = "TOOLKIT_TEST_REPLICA";
/// Tells a reply from what the test harness prints.
const REPLY: &str = "reply: ";

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Settings {
    pub(crate) name: String,
    pub(crate) database_url: String,
    pub(crate) model_url: String,
    /// A file with a line for each payment that was sent. It knows nothing of the database.
    pub(crate) ledger: PathBuf,
    pub(crate) lease: Duration,
    /// Whether the tool never returns once it has paid.
    pub(crate) hangs: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Command {
    Pay(usize),
    Approve(Ticket),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ticket {
    pause: String,
    call: String,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Reply {
    Paused(Ticket),
    Answered(String),
    Busy,
    Failed(String),
}

pub(crate) struct Replica {
    process: Child,
    replies: Lines<BufReader<ChildStdout>>,
}

impl Replica {
    pub(crate) fn start(db: &Database, settings: &Settings) -> Self {
        let mut process = tokio::process::Command::new(std::env::current_exe().unwrap())
            .args([db.test, "--exact", "--include-ignored", "--nocapture"])
            .env(SETTINGS, serde_json::to_string(settings).unwrap())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap()).lines();
        Self { process, replies }
    }

    /// Commands run side by side, so their replies come in any order.
    pub(crate) async fn send(&mut self, command: &Command) {
        let line = serde_json::to_string(command).unwrap() + "\n";
        let commands = self.process.stdin.as_mut().unwrap();
        commands.write_all(line.as_bytes()).await.unwrap();
    }

    pub(crate) async fn reply(&mut self) -> Reply {
        loop {
            let line = tokio::time::timeout(Duration::from_mins(2), self.replies.next_line());
            let line = line.await.unwrap().unwrap().expect("the replica has ended");
            if let Some((_, reply)) = line.split_once(REPLY) {
                return serde_json::from_str(reply).unwrap();
            }
        }
    }

    pub(crate) async fn ask(&mut self, command: &Command) -> Reply {
        self.send(command).await;
        self.reply().await
    }

    /// Sends `SIGKILL`, and waits for the process to end.
    pub(crate) async fn kill(mut self) {
        self.process.kill().await.unwrap();
    }
}

/// Pay for one order.
#[tool(destructive)]
async fn pay(#[inject] settings: &Settings, order: u32) -> String {
    let ledger = OpenOptions::new().append(true).open(&settings.ledger);
    let line = format!("{order} {}\n", settings.name);
    ledger.unwrap().write_all(line.as_bytes()).unwrap();
    if settings.hangs {
        std::future::pending::<()>().await;
    }
    format!("paid {order}")
}

/// In a replica's process, serves commands and never returns.
pub(crate) async fn serve_if_asked() {
    let Ok(settings) = std::env::var(SETTINGS) else {
        return;
    };
    let settings: Settings = serde_json::from_str(&settings).unwrap();
    let client = Client::builder()
        .base_url(&settings.model_url)
        .build()
        .unwrap();
    let pool = Pool::connect(&settings.database_url).await;
    let agent = Agent::builder(client, "scripted", registry![pay].unwrap())
        .store(pool.open().await.unwrap())
        .lease(settings.lease)
        .build()
        .unwrap();
    let ctx = Context::new().with(settings).owner("acme/sam");

    // This blocks the test's own thread, which is not one of the runtime's workers.
    for line in std::io::stdin().lines() {
        let run = match serde_json::from_str(&line.unwrap()).unwrap() {
            Command::Pay(order) => agent.run(order.to_string(), &ctx),
            Command::Approve(it) => {
                agent.resume(&it.pause, Decisions::new().approve(it.call), &ctx)
            }
        };
        tokio::spawn(async {
            let reply = match run.await {
                Ok(Outcome::Paused(pause)) => Reply::Paused(Ticket {
                    pause: pause.id().into(),
                    call: pause.pending()[0].id().into(),
                }),
                Ok(Outcome::Finished(answer)) => Reply::Answered(answer.text().into()),
                Err(error) if error.kind() == ErrorKind::Busy => Reply::Busy,
                other => Reply::Failed(format!("{other:?}")),
            };
            println!("{REPLY}{}", serde_json::to_string(&reply).unwrap());
        });
    }
    std::process::exit(0);
}
