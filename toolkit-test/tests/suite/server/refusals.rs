use serde_json::{Value, json};
use toolkit_test::{ScriptedServer, Step};

use super::{accepted, exchange, function, merge, output, request, streamed, tools, user};

/// Each case is the request's fields, and a piece of `status code param message`.
async fn assert_refused(server: ScriptedServer, cases: Vec<(Value, &str)>) {
    let count = cases.len();
    for (fields, wanted) in cases {
        let (status, reply) = exchange(&server, &request(fields)).await;
        let [code, param, message] =
            ["code", "param", "message"].map(|key| reply["error"][key].as_str().unwrap_or("-"));
        let got = format!("{status} {code} {param} {message}");
        assert!(got.contains(wanted), "wanted {wanted:?}, got {got:?}");
    }
    assert_eq!(server.finish().unwrap_err().problems().len(), count);
}

async fn answering() -> ScriptedServer {
    ScriptedServer::respond_with(|_| Step::answer("Fine.")).await
}

fn without(item: &Value, key: &str) -> Value {
    let mut item = item.clone();
    item.as_object_mut().unwrap().remove(key).unwrap();
    item
}

#[tokio::test]
async fn settings() {
    let format = |format| json!({"text": {"format": format}});
    let cases = vec![
        (
            json!({"messages": []}),
            "400 unknown_parameter messages Unknown parameter: 'messages'.",
        ),
        (json!({"input": []}), "400 missing_required_parameter"),
        (json!({"store": "no"}), "400 invalid_type store"),
        (
            json!({"include": ["reasoning"]}),
            "400 invalid_value include[0]",
        ),
        (
            json!({"max_output_tokens": 15}),
            "400 integer_below_min_value max_output_tokens",
        ),
        (
            json!({"prompt_cache_key": "k".repeat(65)}),
            "400 string_above_max_length prompt_cache_key",
        ),
        (json!({"metadata": {"k": 1}}), "400 invalid_type metadata.k"),
        (
            json!({"reasoning": {"effort": "some"}}),
            "400 invalid_value reasoning.effort",
        ),
        (json!({"stream_options": {}}), "400 - stream_options"),
        (
            json!({"prompt": {"id": "p"}}),
            "400 saved_prompts_deprecated",
        ),
        (
            json!({"previous_response_id": "r", "conversation": "c"}),
            "400 mutually_exclusive_parameters",
        ),
        (
            format(json!({"type": "json_object"})),
            "must contain the word 'json'",
        ),
        (
            format(json!({"type": "json_schema", "json_schema": {}})),
            "400 missing_required_parameter text.format.name",
        ),
        (
            format(json!({"type": "json_schema", "name": "Vec<T>", "schema": {}})),
            "400 invalid_value text.format.name",
        ),
        (
            format(
                json!({"type": "json_schema", "name": "n", "strict": true, "schema": {"type": "object"}}),
            ),
            "400 invalid_json_schema text.format.schema Invalid schema for response_format 'n': In context=(), ",
        ),
    ];
    assert_refused(answering().await, cases).await;
}

#[tokio::test]
async fn tool_definitions() {
    let only = |tool| json!({"tools": [tool]});
    let changed = |fields| only(merge(function("f"), fields));
    let namespace = |name, members| {
        only(json!({"type": "namespace", "name": name, "description": "d", "tools": members}))
    };
    let server = answering().await;
    accepted(
        &server,
        &request(changed(
            json!({"strict": false, "parameters": {"type": "object"}}),
        )),
    )
    .await;
    let cases = vec![
        (
            changed(json!({"parameters": {"type": "object"}})),
            "400 invalid_function_parameters tools[0].parameters Invalid schema for function 'f': In context=(), ",
        ),
        (
            only(function("a.b")),
            "400 invalid_value tools[0].name Invalid 'tools[0].name': string does not match",
        ),
        (
            only(function(&"f".repeat(129))),
            "400 string_above_max_length tools[0].name",
        ),
        (
            only(json!({"type": "function", "function": {}})),
            "400 missing_required_parameter tools[0].name",
        ),
        (
            changed(json!({"effect": "read_only"})),
            "400 unknown_parameter tools[0].effect",
        ),
        (
            changed(json!({"defer_loading": true})),
            "Deferred tools require tools.tool_search.",
        ),
        (
            only(json!({"type": "tool_search"})),
            "requires at least one deferred tool",
        ),
        (
            only(
                json!({"type": "custom", "name": "c", "format": {"type": "grammar", "syntax": "ebnf"}}),
            ),
            "400 invalid_value tools[0].format.syntax",
        ),
        (namespace("n", json!([])), "400 empty_array tools[0].tools"),
        (
            namespace("n", json!([function("a b")])),
            "400 invalid_value tools[0].tools[0].name",
        ),
        (
            namespace("web", json!([function("run")])),
            "'web.run' is reserved",
        ),
    ];
    assert_refused(server, cases).await;
}

#[tokio::test]
async fn tool_choice() {
    let choose = |choice| json!({"tools": tools(), "tool_choice": choice});
    let allow = |tool| choose(json!({"type": "allowed_tools", "mode": "auto", "tools": [tool]}));
    let named = |name| json!({"type": "function", "name": name});
    let server = answering().await;
    for fields in [
        allow(named("plain")),
        allow(json!({"type": "custom", "name": "raw"})),
        choose(named("crm.member")),
    ] {
        accepted(&server, &request(fields)).await;
    }
    let cases = vec![
        (choose(json!("any")), "400 invalid_value tool_choice"),
        (
            json!({"tool_choice": "required"}),
            "must be specified with 'tools'",
        ),
        (
            choose(named("gone")),
            "400 - tool_choice Tool choice 'gone' not found in 'tools' parameter.",
        ),
        (choose(named("raw")), "'raw' not found"),
        (
            choose(json!({"type": "web_search"})),
            "'web_search' not found",
        ),
        (
            choose(merge(named("member"), json!({"namespace": "crm"}))),
            "400 unknown_parameter tool_choice.namespace",
        ),
        (allow(named("late")), "'late' not found"),
        (allow(named("crm.member")), "'crm.member' not found"),
        (
            allow(json!({"type": "tool_search"})),
            "'tool_search' not found",
        ),
    ];
    assert_refused(server, cases).await;
}

#[tokio::test]
async fn calls_and_outputs() {
    let call = json!({"type": "function_call", "call_id": "c", "name": "f", "arguments": "{}"});
    let custom = json!({"type": "custom_tool_call", "call_id": "c", "name": "f", "input": ""});
    let input = |items| json!({"input": items});
    let with_call = |fields| input(json!([merge(call.clone(), fields), output("c")]));
    let with_output = |fields| input(json!([call, merge(output("c"), fields)]));
    let server = answering().await;
    for fields in [
        input(json!([call, output("c"), output("c")])),
        input(json!([merge(call.clone(), json!({"async": true}))])),
        with_call(json!({"novel": 1})),
    ] {
        accepted(&server, &request(fields)).await;
    }
    let cases = vec![
        (
            input(json!([call, user()])),
            "400 - input No tool output found for function call c.",
        ),
        (
            input(json!([custom])),
            "No tool output found for custom tool call c.",
        ),
        (
            input(json!([output("c"), call])),
            "400 - input No tool call found for function call output with call_id c.",
        ),
        (
            input(json!([custom, output("c")])),
            "No tool call found for function call output",
        ),
        (
            with_call(json!({"call_id": ""})),
            "400 empty_string input[0].call_id",
        ),
        (
            with_call(json!({"call_id": "c".repeat(65)})),
            "400 string_above_max_length input[0].call_id",
        ),
        (
            with_call(json!({"name": "a.b"})),
            "400 invalid_value input[0].name",
        ),
        (
            with_call(json!({"arguments": {}})),
            "400 invalid_type input[0].arguments",
        ),
        (
            with_call(json!({"created_by": "x"})),
            "400 unknown_parameter input[0].created_by",
        ),
        (
            with_output(json!({"output": {"a": 1}})),
            "400 invalid_type input[1].output",
        ),
        (
            with_output(json!({"output": "x".repeat(10_485_761)})),
            "400 string_above_max_length input[1].output",
        ),
        (
            with_output(json!({"output": [{"type": "text"}]})),
            "400 invalid_value input[1].output[0].type",
        ),
        (
            with_output(json!({"is_error": true})),
            "400 unknown_parameter input[1].is_error",
        ),
        (
            input(json!([{"role": "tool", "content": ""}])),
            "400 invalid_value input[0].role",
        ),
        (
            input(json!([{"role": "assistant", "content": [{"type": "input_text"}]}])),
            "400 invalid_value input[0].content[0].type",
        ),
        (input(json!(["Hi"])), "400 invalid_type input[0]"),
    ];
    assert_refused(server, cases).await;
}

#[tokio::test]
async fn replayed_items() {
    let server = ScriptedServer::respond_with(|_| Step::call("late", json!({}))).await;
    let events = streamed(&server, &request(json!({"tools": tools()}))).await;
    let announced = &events[2]["item"];
    let items = &events.last().unwrap()["response"]["output"];
    let (reasoning, call) = (&items[0], &items[1]);
    let replay =
        |items: &[&Value]| json!({"input": ([&[&user()], items, &[&output("call_1")]].concat())});
    accepted(&server, &request(replay(&[reasoning, call]))).await;
    accepted(&server, &request(replay(&[&without(call, "id")]))).await;

    let with_content = merge(
        reasoning.clone(),
        json!({"content": [{"type": "reasoning_text", "text": "t"}]}),
    );
    let cases = vec![
        (
            replay(&[call]),
            "400 - input Item 'fc_1' of type 'function_call' was provided without its required 'reasoning' item: 'rs_1'.",
        ),
        (
            replay(&[reasoning, &without(call, "id")]),
            "400 - input Item 'rs_1' of type 'reasoning' was provided without its required following item.",
        ),
        (
            json!({"input": [reasoning]}),
            "without its required following item",
        ),
        (
            replay(&[&without(reasoning, "encrypted_content"), call]),
            "404 - input Item with id 'rs_1' not found.",
        ),
        (replay(&[announced, call]), "400 invalid_encrypted_content"),
        (
            replay(&[&with_content, call]),
            "400 array_above_max_length input[1].content",
        ),
        (
            replay(&[reasoning, &without(call, "namespace")]),
            "400 - input[2].namespace Missing namespace for function_call 'late'.",
        ),
        (
            replay(&[reasoning, call, call]),
            "Duplicate item found with id fc_1.",
        ),
    ];
    assert_refused(server, cases).await;
}

#[tokio::test]
async fn reasoning_that_was_not_included_can_be_replayed_only_if_stored() {
    for (store, status) in [(true, 200), (false, 404)] {
        let server = ScriptedServer::respond_with(|_| Step::call("f", json!({}))).await;
        let body = json!({"model": "m", "input": "Hi", "store": store});
        let items = accepted(&server, &body).await["output"].take();
        assert_eq!(items[0].get("encrypted_content"), None);
        let replay = merge(
            body,
            json!({"input": [items[0], items[1], output("call_1")]}),
        );
        assert_eq!(exchange(&server, &replay).await.0, status);
        assert_eq!(server.finish().is_ok(), store);
    }
}
