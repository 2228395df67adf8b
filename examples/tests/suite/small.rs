//! The programs that each show one thing.

use std::io::Write;

use toolkit_test::{ScriptedServer, Step};

use crate::programs::{program, stdout};

const APPROVALS: &str = env!("CARGO_BIN_EXE_approvals");
const FIRST_TOOL: &str = env!("CARGO_BIN_EXE_first_tool");
const OWN_LOOP: &str = env!("CARGO_BIN_EXE_own_loop");
const STREAMING: &str = env!("CARGO_BIN_EXE_streaming");
const TYPED_ANSWER: &str = env!("CARGO_BIN_EXE_typed_answer");

/// What the program prints after it has said that its model is scripted.
fn play(path: &str, typed: &str) -> String {
    let (input, mut keyboard) = std::io::pipe().unwrap();
    keyboard.write_all(typed.as_bytes()).unwrap();
    drop(keyboard);
    let screen = stdout(program(path).stdin(input));
    let (label, rest) = screen.split_once('\n').unwrap();
    assert!(label.contains("scripted"), "{screen}");
    rest.to_owned()
}

#[test]
fn the_answers_come_from_the_tools() {
    assert_eq!(play(FIRST_TOOL, ""), "We have 40 bolts.\n");
    assert_eq!(play(OWN_LOOP, ""), "It is 7006652.\n");
}

#[test]
fn only_a_yes_cancels_the_order() {
    assert_eq!(
        play(APPROVALS, "y\n"),
        "Cancel order 7? [y/N]\n(cancel_order runs for order 7)\nOrder 7 is cancelled.\n"
    );
    for typed in ["n\n", ""] {
        assert_eq!(
            play(APPROVALS, typed),
            "Cancel order 7? [y/N]\nOrder 7 still stands.\n"
        );
    }
}

#[test]
fn events_are_shown_in_order() {
    assert_eq!(
        play(STREAMING, ""),
        "[calling count_pallets]\n[counted the north warehouse]\n[counted the south warehouse]\n\
         We have 42 pallets.\n[2 steps]\n"
    );
}

#[test]
fn the_answer_that_is_out_of_range_is_not_taken() {
    assert_eq!(play(TYPED_ANSWER, ""), "Billing, priority 1\n");
}

#[tokio::test]
async fn with_a_model_set_each_asks_that_model() {
    for path in [APPROVALS, FIRST_TOOL, OWN_LOOP, STREAMING, TYPED_ANSWER] {
        let answer = Step::answer(r#"{"team": "shipping", "priority": 3}"#)
            .expect(|request| assert_eq!(request.json()["model"], "my-model"));
        let server = ScriptedServer::start([answer]).await;
        let mut command = program(path);
        command
            .env("OPENAI_MODEL", "my-model")
            .env("OPENAI_BASE_URL", server.url());
        let screen = tokio::task::spawn_blocking(move || stdout(&mut command))
            .await
            .unwrap();
        assert!(screen.contains("hipping"), "{screen}");
        assert!(!screen.contains("scripted"), "{screen}");
    }
}
