use serde_json::{Value, json};
use toolkit_test::{ScriptedServer, Step};

use super::{accepted, exchange, output, request, streamed, tools, user};

#[tokio::test]
async fn plays_a_tool_loop_with_predictable_ids() {
    let server = ScriptedServer::start([
        Step::calls([("a", json!({"n": 1})), ("b", json!({}))]),
        Step::call("c", "{not json").usage(7, 3),
        Step::answer("Done."),
    ])
    .await;
    let mut input = vec![user()];
    let mut responses = Vec::new();
    for answered in [&["call_1", "call_2"][..], &["call_3"], &[]] {
        let response = accepted(&server, &request(json!({"input": input}))).await;
        input.extend(response["output"].as_array().unwrap().clone());
        input.extend(answered.iter().map(|id| output(id)));
        responses.push(response);
    }

    let ids: Vec<_> = input
        .iter()
        .filter_map(|item| item["id"].as_str())
        .collect();
    assert_eq!(ids, ["rs_1", "fc_1", "fc_2", "rs_3", "fc_3", "msg_1"]);
    assert_eq!(responses[0]["output"][1]["arguments"], r#"{"n":1}"#);
    assert_eq!(responses[1]["output"][1]["arguments"], "{not json");
    assert_eq!(responses[1]["usage"]["total_tokens"], 10);
    assert_eq!(responses[2]["output"][0]["content"][0]["text"], "Done.");
    assert_eq!(
        server.requests()[1].outputs(),
        ["call_1", "call_2"].map(|id| (id.to_owned(), "ok".to_owned()))
    );
}

#[tokio::test]
async fn a_new_server_continues_a_saved_conversation() {
    let first = ScriptedServer::start([Step::call("a", json!({}))]).await;
    let items = accepted(&first, &request(json!({}))).await["output"].take();

    let second = ScriptedServer::start([Step::call("b", json!({}))]).await;
    let input = json!([user(), items[0], items[1], output("call_1")]);
    let response = accepted(&second, &request(json!({"input": input}))).await;
    assert_eq!(response["output"][1]["call_id"], "call_2");
}

#[tokio::test]
async fn a_call_takes_the_form_of_its_tool() {
    let names = ["plain", "raw", "late", "member", "crm.plain"];
    let server = ScriptedServer::start([Step::calls(names.map(|name| (name, "{}")))]).await;
    let response = accepted(&server, &request(json!({"tools": tools()}))).await;
    let calls = &response["output"].as_array().unwrap()[1..];
    let forms: Value = calls
        .iter()
        .map(|call| json!([call["type"], call["name"], call["namespace"]]))
        .collect();
    assert_eq!(
        forms,
        json!([
            ["function_call", "plain", null],
            ["custom_tool_call", "raw", null],
            ["function_call", "late", "late"],
            ["function_call", "member", "crm"],
            ["function_call", "plain", "crm"],
        ])
    );
    assert_eq!(calls[1]["input"], "{}");
}

#[tokio::test]
async fn a_stream_says_what_the_json_says() {
    let steps = || {
        [
            (
                Step::call("plain", json!({"city": "Zürich"})),
                "completed",
                r#"{"city":"Zürich"}"#,
            ),
            (Step::call("raw", "SELECT 1"), "completed", "SELECT 1"),
            (Step::answer("Grüezi, 世界"), "completed", "Grüezi, 世界"),
            (Step::refusal("I cannot."), "completed", "I cannot."),
            (
                Step::answer("Once upon").incomplete("max_output_tokens"),
                "incomplete",
                "Once upon",
            ),
            (Step::failed("server_error", "Oops"), "failed", ""),
        ]
    };
    let body = request(json!({"tools": tools()}));
    for ((step, status, said), (twin, ..)) in steps().into_iter().zip(steps()) {
        let whole = accepted(&ScriptedServer::start([step]).await, &body).await;
        let events = streamed(&ScriptedServer::start([twin.chunked(7)]).await, &body).await;

        let deltas: String = events
            .iter()
            .filter_map(|event| event["delta"].as_str())
            .collect();
        let done = events
            .iter()
            .filter(|event| event["type"] == "response.output_item.done");
        let terminal = events.last().unwrap();
        assert_eq!(deltas, said);
        assert_eq!(
            done.map(|event| event["item"].clone()).collect::<Value>(),
            whole["output"]
        );
        assert_eq!(terminal["type"], format!("response.{status}"));
        assert_eq!(terminal["response"], whole);
        assert_eq!(terminal["sequence_number"], events.len() - 1);
    }
}

#[tokio::test]
async fn dictated_items_are_sent_as_they_are() {
    let items = [
        json!({"type": "function_call", "arguments": "{\"a"}),
        json!({"type": "novel"}),
        json!(7),
    ];
    let server = ScriptedServer::start(
        [0, 1].map(|_| Step::items(items.clone()).incomplete("max_output_tokens")),
    )
    .await;
    let response = accepted(&server, &request(json!({}))).await;
    assert_eq!(response["output"], json!(items));
    assert_eq!(
        response["incomplete_details"]["reason"],
        "max_output_tokens"
    );
    assert_eq!(
        streamed(&server, &request(json!({}))).await.last().unwrap()["response"]["output"],
        json!(items)
    );
}

#[tokio::test]
async fn only_a_stored_response_can_be_continued() {
    let server = ScriptedServer::respond_with(|_| Step::call("a", json!({}))).await;
    let after = |id, input| json!({"model": "m", "previous_response_id": id, "input": [input]});
    accepted(&server, &json!({"model": "m", "input": "Hi"})).await;
    accepted(&server, &request(json!({}))).await;

    let (_, unstored) = exchange(&server, &after("resp_2", output("call_2"))).await;
    let (_, unanswered) = exchange(&server, &after("resp_1", user())).await;
    assert_eq!(unstored["error"]["code"], "previous_response_not_found");
    assert_eq!(
        unanswered["error"]["message"],
        "No tool output found for function call call_1."
    );
    accepted(&server, &after("resp_1", output("call_1"))).await;
    assert_eq!(server.requests()[0].input(), [user()]);
    assert_eq!(server.finish().unwrap_err().problems().len(), 2);
}
