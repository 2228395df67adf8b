//! `.ci/adopt` copies this into a new crate whose program is the README's example.

use std::io::Write;
use std::process::Command;

use toolkit_test::{ScriptedServer, Step};

#[tokio::test]
async fn the_example_asks_and_then_refunds() {
    let server = ScriptedServer::start([
        Step::call(
            "refund_invoice",
            r#"{"invoice_id": "INV-7", "amount_cents": 500}"#,
        ),
        Step::with(|request| Step::answer(&request.outputs()[0].1)),
    ])
    .await;
    let (input, mut keyboard) = std::io::pipe().unwrap();
    keyboard.write_all(b"y\n").unwrap();
    drop(keyboard);

    let mut program = Command::new(env!("CARGO_BIN_EXE_consumer"));
    program
        .env_remove("OPENAI_API_KEY")
        .env("OPENAI_BASE_URL", server.url())
        .stdin(input);
    let output = tokio::task::spawn_blocking(move || program.output());
    let output = output.await.unwrap().unwrap();

    assert!(output.status.success(), "{output:?}");
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        "Refund 500 cents of INV-7? [y/N]\nRefunded 500 cents of acme's INV-7.\n"
    );
}
