//! The support desk's toolset, and the subcommands that `support` mounts.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};
use toolkit_core::Registry;
use toolkit_test::{Review, ScriptedServer, Snapshot, Step};

use crate::programs::{assert_says, stdout, support};

const REFUND: [&str; 3] = [
    "call",
    "refund_invoice",
    r#"{"invoice_id": "INV-1002", "amount_cents": 100}"#,
];

fn registry() -> Registry {
    Registry::group("support").unwrap()
}

/// The exit code, and all that was printed.
fn run(arguments: &[&str]) -> (i32, String) {
    let (piped, mut yes) = std::io::pipe().unwrap();
    yes.write_all(b"y\n").unwrap();
    drop(yes);
    let output = support()
        .args(arguments)
        .stdin(Stdio::from(piped))
        .output()
        .unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), printed)
}

#[test]
fn the_tools_pass_their_review() {
    Review::of(&registry()).assert_clean();
}

#[test]
fn the_tools_match_their_snapshot() {
    Snapshot::of(&registry()).assert_matches("tests/support-tools.json");
}

#[test]
fn schema_prints_the_tools_array() {
    let expected = serde_json::to_string(&registry().definitions()).unwrap();
    assert_eq!(stdout(support().arg("schema")).trim_end(), expected);
}

#[test]
fn review_fails_on_a_finding() {
    assert_eq!(run(&["review"]), (0, "0 findings in 6 tools\n".to_owned()));

    let (code, printed) = run(&["review", "--json", "--allow", "shouting=get_ticket"]);
    let printed: Value = serde_json::from_str(&printed).unwrap();
    assert_eq!(
        (code, &printed["findings"][0]["rule"]),
        (1, &json!("unused_allow"))
    );

    let (code, printed) = run(&["review", "--allow", "yelling"]);
    assert_eq!(code, 2);
    assert_says(&printed, &["no rule \"yelling\"", "shouting"]);
}

#[test]
fn report_names_the_gate_and_what_is_injected() {
    let pieces = [
        "`refund_invoice` (write, confirmation required)",
        "all tools strict",
        "from `Session`",
    ];
    assert_says(&stdout(support().arg("report")), &pieces);
}

#[test]
fn call_runs_a_tool_as_the_signed_in_tenant() {
    let ticket = r#"{"ticket_id": "TCK-1"}"#;
    for (arguments, code, says) in [
        (&["call", "get_ticket", ticket][..], 0, "charged me twice"),
        (
            &["--tenant", "globex", "call", "get_ticket", ticket],
            1,
            "not_found",
        ),
        (&["call", "get_ticket"], 1, "invalid_arguments"),
        (&["call", "get_tiket"], 2, "Did you mean `get_ticket`?"),
    ] {
        let (actual, printed) = run(arguments);
        assert_eq!(actual, code, "{printed}");
        assert_says(&printed, &[says]);
    }
}

#[test]
fn call_takes_no_yes_from_a_pipe() {
    let (code, printed) = run(&REFUND);
    assert_eq!(code, 1);
    assert_says(
        &printed,
        &["needs_confirmation", "Refund $1.00", "no terminal"],
    );
}

/// util-linux's `script` lends the program a terminal.
#[test]
#[cfg(target_os = "linux")]
fn call_asks_at_a_terminal() {
    let command = format!(
        "'{}' '{}'",
        env!("CARGO_BIN_EXE_support"),
        REFUND.join("' '")
    );
    for (reply, code, says) in [("y\n", 0, "refund_id"), ("\n", 1, "needs_confirmation")] {
        let mut script = std::process::Command::new("script");
        script.args(["--quiet", "--return", "--command", &command, "/dev/null"]);
        let mut child = script
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut keyboard = child.stdin.take().unwrap();
        keyboard.write_all(reply.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_says(
            &String::from_utf8_lossy(&output.stdout),
            &["Refund $1.00", "Run it? [y/N]", says],
        );
        assert_eq!(output.status.code(), Some(code));
    }
}

#[test]
fn eval_asks_the_model_in_the_environment_and_needs_one() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name| folder.path().join(name).to_str().unwrap().to_owned();
    let (cases, recording) = (file("cases.jsonl"), file("recording.jsonl"));
    let case = r#"{"request": "Show TCK-1.", "expected_tool": "get_ticket"}"#;
    std::fs::write(&cases, case).unwrap();

    let (code, printed) = run(&["eval", &cases]);
    assert_eq!(code, 2);
    assert_says(&printed, &["set OPENAI_MODEL", "--replay"]);

    let runtime = tokio::runtime::Runtime::new().unwrap();
    let call = Step::call("get_ticket", json!({"ticket_id": "TCK-1"}));
    let server = runtime.block_on(ScriptedServer::start([call]));
    for mode in ["--record", "--replay"] {
        let mut eval = support();
        eval.args(["eval", &cases, mode, &recording]);
        eval.env("OPENAI_MODEL", "scripted");
        eval.env("OPENAI_BASE_URL", server.url());
        assert_says(&stdout(&mut eval), &["scripted: 1 case", "Passed."]);
    }

    let (code, printed) = run(&["eval", &cases, "--replay", &recording]);
    assert_eq!(code, 1);
    assert_says(&printed, &["is stale", r#"model was "scripted""#]);
}
