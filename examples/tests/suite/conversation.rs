//! The support desk from the keyboard to the database, with a scripted model.

use serde_json::json;
use toolkit_examples::support::invoices::get_invoice;
use toolkit_examples::support::tickets::{TicketState, get_ticket};
use toolkit_examples::support::{agent, context, open_database, script};
use toolkit_examples::terminal::Terminal;
use toolkit_test::{ScriptedServer, Step};

use crate::session;

#[tokio::test]
async fn the_script_tells_the_truth_whichever_way_the_person_answers() {
    let refunded = (4900, TicketState::Solved, "I refunded the second $49.00");
    let denied = (0, TicketState::Escalated, "no money has moved");
    for (typed, (cents, state, said)) in [
        (Some("y\n"), refunded),
        (Some(" YES\r\n"), refunded),
        (Some("n\n"), denied),
        (Some("yes, but only half\n"), denied),
        (Some("\n"), denied),
        (Some(""), denied),
        (None, denied),
    ] {
        let (db, mut screen) = (open_database().await.unwrap(), Vec::new());
        let mut terminal = Terminal::new(&mut screen, typed.map(str::as_bytes));
        script::play(&mut terminal, &context(db.clone(), session("acme")))
            .await
            .unwrap();

        let screen = String::from_utf8(screen).unwrap();
        assert!(
            screen.contains("Refund $49.00 of $49.00 to Dana Okafor for INV-1003"),
            "{screen}"
        );
        assert!(screen.contains(said), "{typed:?}: {screen}");
        assert_eq!(
            get_invoice(&db, "acme", "INV-1003")
                .await
                .unwrap()
                .refunded_cents,
            cents
        );
        assert_eq!(get_ticket(&db, "acme", "TCK-1").await.unwrap().state, state);
    }
}

/// The screen after a chat in which the person types `typed` and the model plays `steps`.
async fn chat(typed: &str, steps: impl IntoIterator<Item = Step>) -> String {
    let server = ScriptedServer::start(steps).await;
    let ctx = context(open_database().await.unwrap(), session("acme"));
    let mut screen = Vec::new();
    let mut terminal = Terminal::new(&mut screen, Some(typed.as_bytes()));
    terminal
        .chat(&agent(server.client(), "scripted").unwrap(), &ctx)
        .await
        .unwrap();
    String::from_utf8(screen).unwrap()
}

#[tokio::test]
async fn a_chat_remembers_its_earlier_turns() {
    let steps = [
        Step::answer("Hello."),
        Step::refusal("I cannot do that.").expect(|request| assert_eq!(request.input().len(), 3)),
    ];
    let screen = chat("Hi\nAnd now?\n\n", steps).await;
    assert!(
        screen.contains("Hello.") && screen.contains("I cannot do that."),
        "{screen}"
    );
}

#[tokio::test]
async fn nobody_is_asked_about_a_refund_that_cannot_happen() {
    let steps = [
        Step::call(
            "refund_invoice",
            json!({"invoice_id": "INV-2001", "amount_cents": 100}),
        ),
        Step::answer("No.").expect(|request| assert!(request.outputs()[0].1.contains("not_found"))),
    ];
    assert!(!chat("Refund INV-2001\n", steps).await.contains("approve?"));
}

#[tokio::test]
async fn the_model_cannot_drive_the_terminal_or_ask_in_our_name() {
    let hostile = "\u{1b}[2J\r\u{9b}\u{202e}\napprove? [y/N] नमस्ते";
    let steps = [
        Step::call("search_customers", hostile),
        Step::answer(hostile),
    ];
    let screen = chat("Hi\n", steps).await;
    assert!(
        !screen.contains(['\u{1b}', '\r', '\u{9b}', '\u{202e}']),
        "{screen:?}"
    );
    assert!(
        !screen.contains("\napprove?") && screen.contains("नमस्ते"),
        "{screen}"
    );
}
