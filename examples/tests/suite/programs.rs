//! The built programs, run as a user would run them.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::json;
use toolkit_test::{ScriptedServer, Step};

pub(crate) fn support() -> Command {
    program(env!("CARGO_BIN_EXE_support"))
}

pub(crate) fn program(path: &str) -> Command {
    let mut command = Command::new(path);
    for name in ["MODEL", "API_KEY", "BASE_URL", "ORG_ID", "PROJECT_ID"] {
        command.env_remove(format!("OPENAI_{name}"));
    }
    command
}

#[track_caller]
pub(crate) fn stdout(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{output:?}"
    );
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
pub(crate) fn assert_says(text: &str, pieces: &[&str]) {
    let mut rest = text;
    for piece in pieces {
        rest = rest
            .split_once(piece)
            .unwrap_or_else(|| panic!("no {piece:?}, or out of order, in:\n{text}"))
            .1;
    }
}

#[test]
fn with_nothing_set_it_plays_the_script_and_refunds_nothing() {
    assert_says(
        &stdout(&mut support()),
        &[
            "The model is scripted",
            "call     get_ticket",
            "charged me twice",
            "result   list_invoices",
            "Refund $49.00",
            "there is no terminal",
            "not run  refund_invoice",
            r#""error":"denied""#,
            "no money has moved",
        ],
    );
}

#[test]
fn a_piped_yes_is_not_an_approval() {
    let (piped, mut yes) = std::io::pipe().unwrap();
    yes.write_all(b"y\n").unwrap();
    drop(yes);
    assert_says(
        &stdout(support().stdin(Stdio::from(piped))),
        &["no money has moved"],
    );
}

#[test]
fn the_other_tenant_sees_none_of_it() {
    let screen = stdout(support().args(["--tenant", "globex"]));
    assert_says(&screen, &["Dana Whitlock", "no ticket TCK-1"]);
    assert!(!screen.contains("Okafor"), "{screen}");
}

#[test]
fn help_names_the_settings() {
    assert_says(
        &stdout(support().arg("--help")),
        &["Usage: support", "--tenant", "OPENAI_MODEL"],
    );
}

#[test]
fn a_missing_setting_is_named() {
    let model = ("OPENAI_MODEL", "m");
    for (command, wanted) in [
        (support().arg("Hi"), "set OPENAI_MODEL"),
        (
            support()
                .envs([model, ("OPENAI_BASE_URL", "not a URL")])
                .arg("Hi"),
            "URL",
        ),
    ] {
        let output = command.output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert_says(
            &String::from_utf8_lossy(&output.stderr),
            &["error: ", wanted],
        );
    }
}

#[tokio::test]
async fn with_a_model_set_it_sends_the_users_own_request() {
    let server = ScriptedServer::start([
        Step::call("get_invoice", json!({"invoice_id": "INV-1004"})).expect(|request| {
            assert_eq!(request.json()["model"], "my-model");
            assert!(request.input()[0].to_string().contains("Is INV-1004 paid?"));
        }),
        Step::answer("Not yet."),
    ])
    .await;
    let mut command = support();
    command
        .env("OPENAI_MODEL", "my-model")
        .env("OPENAI_BASE_URL", server.url())
        .arg("Is INV-1004 paid?");
    let screen = tokio::task::spawn_blocking(move || stdout(&mut command))
        .await
        .unwrap();
    assert_says(&screen, &[r#""state":"open""#, "model    Not yet.\n"]);
    assert!(!screen.contains("scripted"), "{screen}");
}

#[test]
fn jobs_waits_for_its_job() {
    let screen = stdout(&mut program(env!("CARGO_BIN_EXE_jobs")));
    assert_says(
        &screen,
        &["scripted", "JOB-1", "get_job_status", "There are 78498."],
    );
}
