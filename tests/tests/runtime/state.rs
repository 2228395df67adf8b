//! Conversations across turns: saving, trimming, compaction and chaining.

use serde_json::{Value, json};
use toolkit_runtime::{Conversation, Input, Message};
use toolkit_test::{ScriptedServer, Step};

use crate::depot::*;

fn kinds(items: &[Value]) -> Vec<&str> {
    items
        .iter()
        .map(|item| item["role"].as_str().or(item["type"].as_str()).unwrap())
        .collect()
}

#[tokio::test]
async fn a_saved_conversation_leads_to_the_same_request() {
    let (server, agent, depot) = stage([turn([("get", 1)]), done(), done(), done()]).await;
    let kept = finished(agent.run("Look.", &depot.ctx()).await).into_conversation();
    let loaded: Conversation =
        serde_json::from_str(&serde_json::to_string(&kept).unwrap()).unwrap();
    assert_eq!(loaded.id(), kept.id());
    for conversation in [kept, loaded] {
        finished(
            agent
                .run(Input::new("And now?").after(conversation), &depot.ctx())
                .await,
        );
    }
    assert_eq!(server.requests()[2].body(), server.requests()[3].body());
    assert_eq!(results(&server), ["get 1 ok"]);
}

#[test]
fn an_unknown_format_version_is_named() {
    let mut saved = serde_json::to_value(Conversation::new()).unwrap();
    saved["version"] = json!(2);
    let error = serde_json::from_value::<Conversation>(saved).unwrap_err();
    assert!(
        error.to_string().contains("format version 2 is unknown"),
        "{error}"
    );
}

#[tokio::test]
async fn a_turn_takes_text_images_and_files() {
    let (server, agent, depot) = stage([done()]).await;
    let message = Message::from("Compare.")
        .image("image/png", b"png")
        .image_id("file-1");
    let message = message
        .file("a.pdf", "application/pdf", b"pdf")
        .file_url("https://example.com/b.pdf");
    finished(agent.run(message, &depot.ctx()).await);
    let expected = json!([
        {"type": "input_text", "text": "Compare."},
        {"type": "input_image", "image_url": "data:image/png;base64,cG5n", "detail": "auto"},
        {"type": "input_image", "file_id": "file-1", "detail": "auto"},
        {"type": "input_file", "file_data": "data:application/pdf;base64,cGRm", "filename": "a.pdf"},
        {"type": "input_file", "file_url": "https://example.com/b.pdf"},
    ]);
    assert_eq!(server.requests()[0].input()[0]["content"], expected);
}

#[tokio::test]
async fn trimming_cuts_between_turns_and_keeps_the_preamble() {
    let (server, agent, depot) = stage([
        turn([("get", 1)]),
        done(),
        turn([("get", 2)]),
        done(),
        turn([("get", 3)]),
        done(),
        done(),
    ])
    .await;
    let mut conversation =
        Conversation::from_items([json!({"role": "system", "content": "Be brief."})]).unwrap();
    for _ in 0..3 {
        conversation = finished(
            agent
                .run(Input::new("Look.").after(conversation), &depot.ctx())
                .await,
        )
        .into_conversation();
    }
    let trimmed = |trim: &dyn Fn(&mut Conversation)| {
        let mut conversation = conversation.clone();
        trim(&mut conversation);
        results_in(&items(&conversation)).len()
    };
    let size: usize = conversation.items().map(|item| item.get().len()).sum();
    assert_eq!(
        [9, 3, 2, 0].map(|turns| trimmed(&|it| it.keep_last_turns(turns))),
        [3, 3, 2, 1]
    );
    assert_eq!(
        [2 * size, size * 3 / 4, 0].map(|bytes| trimmed(&|it| it.trim_to_bytes(bytes))),
        [3, 2, 1]
    );

    conversation.keep_last_turns(1);
    finished(
        agent
            .run(Input::new("Thanks.").after(conversation), &depot.ctx())
            .await,
    );
    assert_eq!(
        kinds(server.requests()[6].input())[..5],
        [
            "system",
            "user",
            "reasoning",
            "function_call",
            "function_call_output"
        ]
    );
}

#[test]
fn imported_items_get_outputs_for_their_open_calls() {
    let conversation = Conversation::from_items([call_item("a", "get_bin", "{}")]).unwrap();
    assert_eq!(results_in(&items(&conversation)), ["outcome_unknown"]);
    assert!(Conversation::from_items(["text"]).is_err());
}

#[tokio::test]
async fn items_before_a_compaction_are_kept_but_not_sent() {
    let compaction =
        |id: &str| json!({"type": "compaction", "id": id, "encrypted_content": "sealed"});
    let count = |id| call_item(id, "count_shelves", "{}");
    let script = [
        Step::items([json!({"type": "novel"}), compaction("cmp_1"), count("a")]),
        Step::items([count("b"), compaction("cmp_2")]),
        done(),
    ];
    let (server, agent, depot) = stage(script).await;
    let answer = finished(agent.run("Go.", &depot.ctx()).await);
    assert_eq!(
        kinds(server.requests()[1].input()),
        ["compaction", "function_call", "function_call_output"]
    );
    assert_eq!(
        kinds(server.requests()[2].input()),
        ["function_call", "compaction", "function_call_output"]
    );
    assert_eq!(items(answer.conversation())[0]["content"], "Go.");
}

#[tokio::test]
async fn chaining_sends_only_new_items_also_across_a_pause_and_a_turn() {
    let script = [turn([("get", 1), ("drop", 2)]), done(), done()];
    let (server, agent, depot) =
        stage_with(script, |it| it.chain_responses().instructions("Be brief.")).await;
    let pause = paused(agent.run("Go.", &depot.ctx()).await);
    let answer = finished(
        agent
            .resume(pause.id(), approve_all(&pause), &depot.ctx())
            .await,
    );
    finished(
        agent
            .run(
                Input::new("Thanks.").after(answer.into_conversation()),
                &depot.ctx(),
            )
            .await,
    );
    let requests = server.requests();
    assert_eq!(kinds(requests[1].input()), ["function_call_output"; 2]);
    assert_eq!(kinds(requests[2].input()), ["user"]);
    for request in &requests[1..] {
        assert!(request.json()["previous_response_id"].is_string());
        assert_eq!(
            (&request.json()["store"], &request.json()["instructions"]),
            (&json!(true), &json!("Be brief."))
        );
    }
}

#[tokio::test]
async fn a_chain_that_is_lost_or_repaired_falls_back_to_the_whole_history() {
    let lost = Step::error(400, "previous_response_not_found");
    let nameless = Step::items([call_item("", "count_shelves", "{}")]);
    let server = ScriptedServer::start([turn([("get", 1)]), lost, nameless, done()]).await;
    finished(
        builder(&server)
            .chain_responses()
            .build()
            .unwrap()
            .run("Go.", &Depot::default().ctx())
            .await,
    );
    let is_chained: Vec<_> = server
        .requests()
        .iter()
        .map(|it| it.json().get("previous_response_id").is_some())
        .collect();
    assert_eq!(is_chained, [false, true, false, false]);
    assert_eq!(results(&server), ["get 1 ok", "12"]);
}
