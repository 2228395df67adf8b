use serde_json::json;

use crate::client::{Setup, code, text};
use crate::tools::server;

crate::on_every_setup!(
    annotations_follow_from_the_effect,
    arguments_are_checked,
    failures_keep_their_secrets,
    a_text_tool_takes_one_string,
    output_is_capped_and_marked,
    progress_precedes_a_result_with_attachments,
);

async fn annotations_follow_from_the_effect(setup: Setup) {
    let (mut client, _) = setup.start(server()).await;
    let reply = client.request("tools/list", json!({})).await;
    let tools = reply["result"]["tools"].as_array().unwrap();
    assert!(tools.is_sorted_by_key(|tool| tool["name"].as_str()));
    let find = |name| tools.iter().find(|tool| tool["name"] == name);
    for (name, [read_only, destructive, idempotent, open_world]) in [
        ("add", [true, false, true, false]),
        ("fetch", [true, false, true, true]),
        ("save", [false, false, true, false]),
        ("pay", [false, true, false, false]),
    ] {
        let expected = json!({
            "readOnlyHint": read_only,
            "destructiveHint": destructive,
            "idempotentHint": idempotent,
            "openWorldHint": open_world,
        });
        assert_eq!(find(name).unwrap()["annotations"], expected, "{name}");
    }
    assert_eq!(find("sum"), None);
    let pay = find("pay").unwrap();
    assert_eq!(pay["description"], "Pay someone.");
    assert_eq!(pay["inputSchema"]["required"], json!(["payee", "cents"]));
    assert_eq!(
        find("roll").unwrap()["inputSchema"]["properties"]["input"]["description"],
        "All of it must match this regex grammar:\n\\d+d\\d+"
    );

    let reply = client.request("tools/list", json!({"cursor": "2"})).await;
    assert_eq!(reply["error"]["code"], -32602);
}

async fn arguments_are_checked(setup: Setup) {
    let (mut client, _) = setup.start(server()).await;
    assert_eq!(
        text(&client.call("add", json!({"a": 2, "b": 3})).await),
        "5"
    );
    assert_eq!(text(&client.call("sum", json!({"a": 2})).await), "3");
    let reply = client
        .request("tools/call", json!({"name": "whoami"}))
        .await;
    assert_eq!(text(&reply["result"]), "ann");

    for wrong in [json!({}), json!({"a": "2"}), json!({"a": 2, "c": 3})] {
        assert_eq!(code(&client.call("add", wrong).await), "invalid_arguments");
    }
    let reply = client.request("tools/call", json!({"name": "fecth"})).await;
    assert_eq!(reply["error"]["code"], -32602);
    assert_eq!(
        reply["error"]["message"],
        "There is no tool `fecth`. Did you mean `fetch`?"
    );
}

async fn failures_keep_their_secrets(setup: Setup) {
    let (mut client, _) = setup.start(server()).await;
    for panics in [true, false] {
        let result = client.call("fail", json!({"panics": panics})).await;
        assert_eq!(code(&result), "internal_error");
        assert!(!result.to_string().contains("secret"));
    }
    let result = client
        .approve("pay", json!({"payee": "Bo", "cents": 13}))
        .await;
    assert_eq!(code(&result), "outcome_unknown");
    let result = client
        .approve("pay", json!({"payee": "Bo", "cents": 0}))
        .await;
    assert_eq!(code(&result), "too_little");
}

async fn a_text_tool_takes_one_string(setup: Setup) {
    let (mut client, _) = setup.start(server()).await;
    assert_eq!(
        text(&client.call("roll", json!({"input": "2d6"})).await),
        "rolled 2d6"
    );
    for wrong in [
        json!({"input": "2d"}),
        json!({"input": 2}),
        json!({"input": "2d6", "n": 1}),
        json!({}),
    ] {
        assert_eq!(code(&client.call("roll", wrong).await), "invalid_arguments");
    }
}

async fn output_is_capped_and_marked(setup: Setup) {
    for (server, cap) in [(server(), 20_000), (server().max_output(500), 500)] {
        let (mut client, _) = setup.start(server).await;
        let result = client.call("fetch", json!({"characters": 30_000})).await;
        assert!((cap - 100..=cap).contains(&text(&result).chars().count()));
        assert!(text(&result).contains(r#""untrusted":"xxx"#));
    }
}

async fn progress_precedes_a_result_with_attachments(setup: Setup) {
    let (mut client, _) = setup.start(server()).await;
    let call = json!({"name": "report", "_meta": {"progressToken": "t"}});
    client.begin("tools/call", call).await;
    for (progress, message) in [(1.0, "drawing"), (2.0, "printing")] {
        let expected = json!({"progressToken": "t", "progress": progress, "message": message});
        assert_eq!(client.receive().await["params"], expected);
    }
    let pdf = json!({"uri": "attachment:///q3%20%231.pdf", "mimeType": "application/pdf", "blob": "cGRm"});
    let expected = json!([
        {"type": "text", "text": "Done."},
        {"type": "image", "mimeType": "image/png", "data": "cG5n"},
        {"type": "resource", "resource": pdf},
        {"type": "audio", "mimeType": "audio/wav", "data": "d2F2"},
        {"type": "resource_link", "uri": "https://example.com/q3.csv", "name": "file"},
        {"type": "text", "text": "[The image `file-1` is stored with a model provider, and cannot be attached here.]"},
    ]);
    assert_eq!(client.receive().await["result"]["content"], expected);
    // Without a token, the result comes alone.
    assert_eq!(client.call("report", json!({})).await["content"], expected);
}
