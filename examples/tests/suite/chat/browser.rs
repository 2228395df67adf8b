//! Headless Chromium, driven through the `chromedriver` on the `PATH`.

use std::os::unix::fs::MetadataExt as _;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::{Child, Command};

use super::{http_client, spawn_until};

pub(super) struct Browser {
    client: reqwest::Client,
    url: String,
    _driver: Child,
    _profile: TempDir,
}

impl Browser {
    pub(super) async fn start() -> Self {
        let profile = TempDir::new().unwrap();
        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-background-networking",
            "--disable-component-update",
            "--no-proxy-server",
            // Over a pipe, the browser ends with its driver, even after a failed test.
            "--remote-debugging-pipe",
            // Another site's name leads to this machine, as after DNS rebinding. No other resolves.
            "--host-resolver-rules=MAP other.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ];
        let is_root = profile.path().metadata().unwrap().uid() == 0;
        flags.extend(is_root.then_some("--no-sandbox"));

        let mut command = Command::new("chromedriver");
        command.arg("--port=0").env("TMPDIR", profile.path());
        let (driver, port) = spawn_until(&mut command, "successfully on port ").await;
        let mut browser = Self {
            client: http_client(),
            url: format!("http://127.0.0.1:{}", port.trim_end_matches('.')),
            _driver: driver,
            _profile: profile,
        };
        let wanted =
            json!({"goog:chromeOptions": {"args": flags}, "timeouts": {"implicit": 60_000}});
        let session = browser
            .post("session", json!({"capabilities": {"alwaysMatch": wanted}}))
            .await;
        browser.url = format!(
            "{}/session/{}",
            browser.url,
            session["sessionId"].as_str().unwrap()
        );
        browser
    }

    pub(super) async fn post(&self, path: &str, body: Value) -> Value {
        let request = self.client.post(format!("{}/{path}", self.url));
        let response = request.body(body.to_string()).send().await.unwrap();
        let (status, text) = (response.status(), response.text().await.unwrap());
        assert!(status.is_success(), "{path} {body}: {text}");
        serde_json::from_str::<Value>(&text).unwrap()["value"].take()
    }

    pub(super) async fn open(&self, url: &str) {
        self.post("url", json!({"url": url})).await;
    }

    /// The value of a JavaScript expression, awaited if it is a promise.
    pub(super) async fn evaluate(&self, expression: &str) -> Value {
        let script = json!({"script": format!("return {expression}"), "args": []});
        self.post("execute/sync", script).await
    }

    /// Waits for an element, and returns its path.
    async fn find(&self, selector: &str) -> String {
        let found = self
            .post(
                "element",
                json!({"using": "css selector", "value": selector}),
            )
            .await;
        let id = found.as_object().unwrap().values().next().unwrap();
        format!("element/{}", id.as_str().unwrap())
    }

    pub(super) async fn click(&self, selector: &str) {
        let button = self.find(&format!("[aria-busy=false] {selector}")).await;
        self.post(&format!("{button}/click"), json!({})).await;
    }

    pub(super) async fn type_in(&self, selector: &str, text: &str) {
        let input = self.find(selector).await;
        self.post(&format!("{input}/value"), json!({"text": text}))
            .await;
    }

    /// The text of each element that matches, once the page is at rest.
    pub(super) async fn texts(&self, selector: &str) -> Vec<String> {
        self.find("[aria-busy=false]").await;
        self.texts_now(selector).await
    }

    async fn texts_now(&self, selector: &str) -> Vec<String> {
        let texts =
            format!("[...document.querySelectorAll({selector:?})].map(it => it.textContent)");
        serde_json::from_value(self.evaluate(&texts).await).unwrap()
    }

    pub(super) async fn wait_for_texts(&self, selector: &str, expected: &[&str]) {
        for _ in 0..600 {
            if self.texts_now(selector).await == expected {
                return;
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        assert_eq!(self.texts_now(selector).await, expected);
    }

    pub(super) async fn close(self) {
        self.client.delete(&self.url).send().await.unwrap();
    }
}
