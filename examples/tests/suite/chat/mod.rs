//! The `chat` program, run as a user would run it.

mod browser;
mod http;
mod live_browser;

use std::process::Stdio;

use sqlx::{Connection as _, SqliteConnection};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt as _, BufReader};
use tokio::process::{Child, Command};
use toolkit_test::ScriptedServer;

use crate::programs::program;

struct Server {
    process: Child,
    command: Command,
    url: String,
    folder: TempDir,
}

impl Server {
    /// With `model`, the program takes it for a real one.
    async fn start(model: Option<&ScriptedServer>) -> Self {
        let folder = TempDir::new().unwrap();
        let mut command = Command::from(program(env!("CARGO_BIN_EXE_chat")));
        command.current_dir(&folder).args(["--port", "0"]);
        if let Some(model) = model {
            command.envs([("OPENAI_MODEL", "m"), ("OPENAI_BASE_URL", model.url())]);
        }
        let (process, url) = spawn_until(&mut command, "Open ").await;
        Self {
            process,
            command,
            url,
            folder,
        }
    }

    /// Kills the process, and starts another on the same file.
    async fn restart(&mut self) {
        self.process.kill().await.unwrap();
        (self.process, self.url) = spawn_until(&mut self.command, "Open ").await;
    }

    /// The cents of each refund that has been made.
    async fn refunds(&self) -> Vec<u32> {
        let url = format!("sqlite:{}/chat.db", self.folder.path().display());
        let mut db = SqliteConnection::connect(&url).await.unwrap();
        let query = sqlx::query_scalar("SELECT amount_cents FROM refunds");
        query.fetch_all(&mut db).await.unwrap()
    }
}

/// Starts a process, waits for it to print `marker`, and returns the rest of that line.
async fn spawn_until(command: &mut Command, marker: &str) -> (Child, String) {
    let mut process = command
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(process.stdout.as_mut().unwrap()).lines();
    loop {
        let line = lines
            .next_line()
            .await
            .unwrap()
            .expect("the process has ended");
        if let Some((_, rest)) = line.split_once(marker) {
            return (process, rest.into());
        }
    }
}

fn http_client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().build().unwrap()
}

fn refund(amount_cents: u32) -> (&'static str, serde_json::Value) {
    let arguments = serde_json::json!({"invoice_id": "INV-1003", "amount_cents": amount_cents});
    ("refund_invoice", arguments)
}
