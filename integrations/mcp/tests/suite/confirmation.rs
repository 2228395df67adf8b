use std::time::Duration;

use serde_json::json;

use crate::client::{NEWEST, PREVIOUS, Setup, code, error, text, yes};
use crate::tools::server;

crate::on_every_setup!(
    what_is_shown_is_what_runs,
    only_a_plain_yes_approves,
    a_confirmation_expires,
    a_client_that_cannot_ask_is_refused,
    a_rule_decides_for_a_client_that_cannot_ask,
    a_rule_approves_no_repeat_of_a_running_call,
    a_retry_keeps_its_key_however_it_is_spelt,
);

async fn what_is_shown_is_what_runs(setup: Setup) {
    // A rule has no say where the user can be asked.
    let (mut client, world) = setup.start(server().approve_unasked(|_, _| true)).await;
    assert_eq!(
        code(&client.call("pay", json!({"payee": 7})).await),
        "invalid_arguments"
    );

    let question = client
        .question("transfer", json!({"payee": "Bo\u{202e}"}))
        .await;
    let expected =
        "Pay Bo\\u{202e}\n\nTool: pay\nArguments: {\"payee\":\"Bo\\u{202e}\",\"cents\":100}";
    assert_eq!(question.form["message"], expected);
    assert_eq!(
        question.form["requestedSchema"]["required"],
        json!(["approve"])
    );
    assert!(world.events().is_empty());
    assert_eq!(text(&client.answer(&question, yes()).await), "paid");
    assert_eq!(world.events(), ["paid Bo\u{202e} 100"]);

    let payee = "B".repeat(5000);
    let question = client.question("pay", json!({"payee": payee})).await;
    assert!(question.form["message"].as_str().unwrap().contains(&payee));
}

async fn only_a_plain_yes_approves(setup: Setup) {
    let (mut client, world) = setup.start(server()).await;
    for (answer, expected) in [
        (
            json!({"action": "decline", "content": {"approve": true}}),
            "denied",
        ),
        (
            json!({"action": "accept", "content": {"approve": false}}),
            "denied",
        ),
        (
            json!({"action": "cancel", "content": {"approve": true}}),
            "not_run",
        ),
        (json!({"action": "accept"}), "not_run"),
        (
            json!({"action": "accept", "content": {"approve": "true"}}),
            "not_run",
        ),
        (json!({"action": "accept", "content": [true]}), "not_run"),
        (json!({}), "not_run"),
    ] {
        let question = client.question("pay", json!({"payee": "Bo"})).await;
        assert_eq!(code(&client.answer(&question, answer).await), expected);
    }
    assert!(world.events().is_empty());
}

async fn a_confirmation_expires(setup: Setup) {
    let lifetime = Duration::from_millis(10);
    let (mut client, world) = setup.start(server().confirm_within(lifetime)).await;
    let question = client.question("pay", json!({"payee": "Bo"})).await;
    let result = if setup.revision == NEWEST {
        tokio::time::sleep(2 * lifetime).await;
        client.answer(&question, yes()).await
    } else {
        let mut message = client.receive().await;
        // Over HTTP, rmcp may route the withdrawal to another stream.
        if message["method"] == "notifications/cancelled" {
            assert_eq!(message["params"]["requestId"], question.handle);
            message = client.receive().await;
        }
        client
            .send(json!({"id": question.handle, "result": yes()}))
            .await;
        message["result"].take()
    };
    assert_eq!(code(&result), "not_run");
    assert_eq!(text(&client.call("history", json!({})).await), "[]");
    assert!(world.events().is_empty());
}

async fn a_client_that_cannot_ask_is_refused(setup: Setup) {
    let (mut client, world) = Setup {
        can_ask: false,
        ..setup
    }
    .start(server())
    .await;
    assert_eq!(
        code(&client.call("pay", json!({"payee": "Bo"})).await),
        "not_allowed"
    );
    let unbidden = json!({"name": "pay", "arguments": {"payee": "Bo"}, "inputResponses": {"confirmation": yes()}});
    assert_eq!(
        code(&client.request("tools/call", unbidden).await["result"]),
        "not_allowed"
    );
    assert!(world.events().is_empty());
}

async fn a_rule_decides_for_a_client_that_cannot_ask(setup: Setup) {
    let server = server().approve_unasked(|call, _| call.tool() != "charge");
    let (mut client, world) = Setup {
        can_ask: false,
        ..setup
    }
    .start(server)
    .await;
    assert_eq!(
        code(&client.call("charge", json!({"payee": "Bo"})).await),
        "not_allowed"
    );
    for _ in 0..2 {
        assert_eq!(
            text(&client.call("pay", json!({"payee": "Bo"})).await),
            "paid"
        );
    }
    assert_eq!(world.events(), ["paid Bo 100"; 2]);

    assert_eq!(
        code(&client.call("ship", json!({})).await),
        "outcome_unknown"
    );
    for again in [json!({}), json!({"parcels": 1}), json!({"parcels": 2})] {
        assert_eq!(code(&client.call("ship", again).await), "not_run");
    }
}

async fn a_rule_approves_no_repeat_of_a_running_call(setup: Setup) {
    let setup = Setup {
        can_ask: false,
        ..setup
    };
    let (mut client, world) = setup.start(server().approve_unasked(|_, _| true)).await;
    client.begin("tools/call", json!({"name": "send"})).await;
    world.wait_for(1).await;
    assert_eq!(code(&client.call("send", json!({})).await), "not_run");
    world.gate.notify_one();
    assert_eq!(text(&client.receive().await["result"]), "success");
    assert_eq!(world.events(), ["began"]);
}

async fn a_retry_keeps_its_key_however_it_is_spelt(setup: Setup) {
    for can_ask in [true, false] {
        let server = server().approve_unasked(|_, _| true);
        let (mut client, _) = Setup { can_ask, ..setup }.start(server).await;
        let mut keys = Vec::new();
        for arguments in [json!({}), json!({"seats": 1}), json!({"seats": 2})] {
            let result = if can_ask {
                client.approve("book", arguments).await
            } else {
                client.call("book", arguments).await
            };
            assert!(code(&result).ends_with("_seats"), "{result}");
            keys.push(error(&result)["message"].take());
        }
        assert_eq!(keys[0], keys[1]);
        assert_ne!(keys[0], keys[2]);
    }
}

#[tokio::test]
async fn a_token_is_good_once_and_for_one_call() {
    for over_http in [false, true] {
        let (mut client, world) = Setup::new(NEWEST, over_http).start(server()).await;
        for (key, value) in [
            ("arguments", json!({"payee": "Bo", "cents": 999})),
            ("name", json!("charge")),
        ] {
            let question = client.question("pay", json!({"payee": "Bo"})).await;
            let mut altered = question.clone();
            altered.handle[key] = value;
            assert_eq!(code(&client.answer(&altered, yes()).await), "not_run");
            assert_eq!(code(&client.answer(&question, yes()).await), "not_run");
        }

        let question = client.question("pay", json!({"payee": "Bo"})).await;
        client.answer(&question, json!({"action": "decline"})).await;
        assert_eq!(code(&client.answer(&question, yes()).await), "not_run");
        assert!(world.events().is_empty());

        let mut repeat = client.question("pay", json!({"payee": "Bo"})).await.handle;
        repeat["inputResponses"] = json!({"confirmation": yes()});
        for _ in 0..8 {
            client.begin("tools/call", repeat.clone()).await;
        }
        for _ in 0..8 {
            client.receive().await;
        }
        assert_eq!(world.events(), ["paid Bo 100"]);
    }
}

#[tokio::test]
async fn beyond_256_open_questions_the_oldest_lapses() {
    let (mut client, _) = Setup::new(NEWEST, false).start(server()).await;
    let mut questions = Vec::new();
    for _ in 0..257 {
        questions.push(client.question("pay", json!({"payee": "Bo"})).await);
    }
    assert_eq!(code(&client.answer(&questions[0], yes()).await), "not_run");
    assert_eq!(text(&client.answer(&questions[1], yes()).await), "paid");
}

#[tokio::test]
async fn cancelling_the_call_withdraws_its_question() {
    let (mut client, world) = Setup::new(PREVIOUS, false).start(server()).await;
    let question = client.question("pay", json!({"payee": "Bo"})).await;
    client.cancel().await;
    assert_eq!(
        client.receive().await["params"]["requestId"],
        question.handle
    );
    client
        .send(json!({"id": question.handle, "result": yes()}))
        .await;
    assert_eq!(text(&client.call("history", json!({})).await), "[]");
    assert!(world.events().is_empty());
}
