//! Credentials, retries, timeouts and errors.

use std::process::Command;
use std::time::Duration;

use serde_json::json;
use toolkit_runtime::{Agent, Client, ClientBuilder, Error, ErrorKind, Outcome};
use toolkit_test::{ScriptedServer, Step};

use crate::depot::*;

const KEY: &str = "sk-test-0123456789";

async fn run(client: ClientBuilder) -> Result<Outcome, Error> {
    let agent = Agent::builder(client.build().unwrap(), "scripted", registry())
        .build()
        .unwrap();
    agent.run("Go.", &Depot::default().ctx()).await
}

fn client_of(server: &ScriptedServer) -> ClientBuilder {
    Client::builder().base_url(server.url()).api_key(KEY)
}

fn soon(step: Step) -> Step {
    step.header("retry-after-ms", "1")
}

/// Run by the test below, in a process with its own environment.
#[tokio::test]
async fn client_from_the_environment() {
    match std::env::var("EXPECT").as_deref() {
        Ok("answer") => drop(finished(run(ClientBuilder::from_env()).await)),
        Ok("no key") => assert!(
            Client::from_env()
                .unwrap_err()
                .to_string()
                .contains("OPENAI_API_KEY")
        ),
        _ => assert_eq!(
            Client::builder().build().unwrap_err().kind(),
            ErrorKind::Config
        ),
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn from_env_reads_its_variables_and_needs_a_key_only_for_openai() {
    let server = ScriptedServer::start([done(), done()]).await;
    let answer = [("EXPECT", "answer"), ("OPENAI_BASE_URL", server.url())];
    let credentials = [
        ("OPENAI_API_KEY", "sk-1\n"),
        ("OPENAI_ORG_ID", "org-1"),
        ("OPENAI_PROJECT_ID", "proj-1"),
    ];
    for variables in [
        [&answer[..], &credentials].concat(),
        answer.to_vec(),
        vec![("EXPECT", "no key"), ("OPENAI_API_KEY", " ")],
        vec![
            ("EXPECT", "no key"),
            ("OPENAI_BASE_URL", "https://eu.api.openai.com/v1"),
        ],
    ] {
        let mut child = Command::new(std::env::current_exe().unwrap());
        let child = child
            .args(["--exact", "client::client_from_the_environment"])
            .env_clear()
            .envs(variables);
        let stdout = String::from_utf8(child.output().unwrap().stdout).unwrap();
        assert!(stdout.contains("ok. 1 passed"), "{stdout}");
    }
    let requests = server.requests();
    let sent = ["authorization", "openai-organization", "openai-project"]
        .map(|name| requests[0].header(name));
    assert_eq!(sent, [Some("Bearer sk-1"), Some("org-1"), Some("proj-1")]);
    assert_eq!(requests[1].header("authorization"), None);
}

#[tokio::test]
async fn the_key_shows_nowhere_even_if_the_server_echoes_it() {
    let echo =
        json!({"error": {"message": format!("Bad key {KEY}\u{1b}[2J"), "code": "invalid_api_key"}});
    let step = Step::raw(401, "application/json", echo.to_string()).header("x-request-id", "req_7");
    let server = ScriptedServer::start([step]).await;
    let error = run(client_of(&server)).await.unwrap_err();
    assert_eq!(
        (error.status(), error.code(), error.request_id()),
        (Some(401), Some("invalid_api_key"), Some("req_7"))
    );
    assert!(
        error.to_string().contains("check OPENAI_API_KEY"),
        "{error}"
    );

    let malformed = Client::new(format!("{KEY}\r\nx: y")).unwrap_err();
    let in_url = Client::builder()
        .base_url(format!("https://u:{KEY}@example.com/v1?key={KEY}"))
        .build();
    let shown = format!(
        "{error} {error:?} {malformed:?} {in_url:?} {:?} {:?}",
        client_of(&server),
        client_of(&server).build()
    );
    assert!(!shown.contains(KEY) && !shown.contains('\u{1b}'), "{shown}");
}

#[tokio::test]
async fn a_placeholder_key_is_hidden_only_where_it_is_a_word() {
    let code = "context_length_exceeded";
    let body = json!({"error": {"message": "The text of 'x' is too long.", "code": code}});
    let step = Step::raw(400, "application/json", body.to_string());
    let server = ScriptedServer::start([step]).await;
    let error = run(client_of(&server).api_key("x")).await.unwrap_err();
    assert_eq!(error.code(), Some(code));
    assert!(
        error
            .message()
            .ends_with("The text of '[redacted]' is too long.")
    );
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = ScriptedServer::start([]).await;
    for status in [302, 307] {
        let redirect = Step::raw(status, "text/plain", "")
            .header("location", format!("{}/responses", elsewhere.url()));
        let server = ScriptedServer::start([redirect]).await;
        let error = run(client_of(&server)).await.unwrap_err();
        assert!(
            error.to_string().contains("redirects are not followed"),
            "{error}"
        );
    }
    assert!(elsewhere.requests().is_empty());
}

#[tokio::test]
async fn an_azure_address_an_own_client_and_headers_are_used_as_given() {
    let server = ScriptedServer::start([done()]).await;
    let base = server
        .url()
        .replace("/v1", "/openai/v1/?api-version=preview");
    let headers = [("x-own".parse().unwrap(), "client".parse().unwrap())]
        .into_iter()
        .collect();
    let own = reqwest::Client::builder()
        .no_proxy()
        .default_headers(headers)
        .build()
        .unwrap();
    finished(
        run(Client::builder()
            .base_url(base)
            .http_client(own)
            .header("api-key", KEY))
        .await,
    );
    let request = &server.requests()[0];
    assert_eq!(
        (request.path(), request.query()),
        ("/openai/v1/responses", Some("api-version=preview"))
    );
    assert_eq!(
        (request.header("x-own"), request.header("api-key")),
        (Some("client"), Some(KEY))
    );
}

#[tokio::test]
async fn passing_faults_are_retried_with_the_same_request_and_no_rerun() {
    let faults = [408, 409, 429, 500, 503].map(|status| soon(Step::error(status, "busy")));
    let others = [
        soon(Step::error(400, "odd").header("x-should-retry", "true")),
        Step::error(429, "busy").header("retry-after", "0.001"),
        Step::failed("rate_limit_exceeded", "Please try again in 1ms."),
        soon(done().cut_before_terminal()),
    ];
    let script = [turn([("label", 1)])]
        .into_iter()
        .chain(faults)
        .chain(others)
        .chain([done()]);
    let (server, depot) = (ScriptedServer::start(script).await, Depot::default());
    let agent = Agent::builder(
        client_of(&server).max_retries(9).build().unwrap(),
        "scripted",
        registry(),
    );
    assert_eq!(
        finished(agent.build().unwrap().run("Go.", &depot.ctx()).await).steps(),
        2
    );
    let requests = server.requests();
    assert!(
        requests[2..]
            .iter()
            .all(|request| request.body() == requests[1].body())
    );
    assert_eq!(depot.log(), ["label 1"]);
}

#[tokio::test]
async fn lasting_faults_are_not_retried() {
    let by_type = json!({"error": {"message": "Pay.", "type": "insufficient_quota", "code": null}});
    for step in [
        Step::error(400, "context_length_exceeded"),
        Step::error(404, "model_not_found"),
        Step::error(429, "project_spend_limit_exceeded"),
        Step::raw(429, "application/json", by_type.to_string()),
        Step::error(500, "server_error").header("x-should-retry", "false"),
        Step::error(503, "slow_down").header("retry-after", "121"),
        Step::error(503, "slow_down").header("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT"),
        Step::failed("insufficient_quota", "Pay."),
        Step::failed("context_length_exceeded", "Too long."),
    ] {
        let server = ScriptedServer::start([step]).await;
        run(client_of(&server)).await.unwrap_err();
        assert_eq!(server.requests().len(), 1);
    }
}

#[tokio::test]
async fn the_wait_in_a_message_is_read_in_all_its_units() {
    for (wait, millis) in [
        ("20ms.", Some(20)),
        ("1.5s. Visit 3 sites.", Some(1500)),
        ("7 seconds", Some(7000)),
        ("2m30s.", Some(150_000)),
        ("1h0m0.5s", Some(3_600_500)),
        ("a while", None),
    ] {
        let limited = Step::failed("rate_limit_exceeded", format!("Please try again in {wait}"));
        let server = ScriptedServer::start([limited]).await;
        let error = run(client_of(&server).max_retries(0)).await.unwrap_err();
        assert_eq!(error.retry_after(), millis.map(Duration::from_millis));
    }
}

#[tokio::test]
async fn retries_are_bounded_and_the_error_can_be_proceeded_from() {
    let down = || soon(Step::raw(502, "text/html", "<h1>Bad gateway</h1>"));
    let server = ScriptedServer::start([
        turn([("get", 1)]).usage(5, 5),
        down(),
        down(),
        down(),
        done(),
    ])
    .await;
    let error = run(client_of(&server)).await.unwrap_err();
    assert_eq!(
        (
            error.status(),
            error.is_retryable(),
            error.usage().total_tokens()
        ),
        (Some(502), true, 10)
    );
    finished(
        builder(&server)
            .build()
            .unwrap()
            .run(error.proceed().unwrap(), &Depot::default().ctx())
            .await,
    );
    assert_eq!(results(&server), ["get 1 ok"]);
}

#[tokio::test]
async fn silence_size_and_broken_connections_are_limited() {
    const BRIEF: Duration = Duration::from_millis(500);
    type Limit = fn(ClientBuilder) -> ClientBuilder;
    let cases: [(Step, Limit, ErrorKind); 4] = [
        (Step::hang(), |it| it.timeout(BRIEF), ErrorKind::Timeout),
        (
            Step::hang(),
            |it| it.idle_timeout(BRIEF),
            ErrorKind::Timeout,
        ),
        (
            Step::answer("x".repeat(5000)),
            |it| it.max_response_bytes(4000),
            ErrorKind::Protocol,
        ),
        (Step::disconnect(), |it| it, ErrorKind::Connection),
    ];
    for (step, limit, kind) in cases {
        let server = ScriptedServer::start([step]).await;
        assert_eq!(
            run(limit(client_of(&server).max_retries(0)))
                .await
                .unwrap_err()
                .kind(),
            kind
        );
    }
}

#[tokio::test]
async fn a_model_without_encrypted_reasoning_is_asked_for_it_only_once() {
    let refusal = json!({"error": {"message": "Encrypted content is not supported with this model.", "param": "include"}});
    let (server, agent, depot) = stage([
        Step::raw(400, "application/json", refusal.to_string()),
        done(),
        done(),
    ])
    .await;
    for _ in 0..2 {
        finished(agent.run("Go.", &depot.ctx()).await);
    }
    let asked: Vec<_> = server
        .requests()
        .iter()
        .map(|it| it.json().get("include").is_some())
        .collect();
    assert_eq!(asked, [true, false, false]);
}
