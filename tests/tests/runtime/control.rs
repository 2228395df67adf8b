//! Which tools the model may call, on the wire and locally, and the rest of the request.

use serde_json::{Value, json};
use toolkit_core::{registry, tool};
use toolkit_runtime::{
    AgentBuilder, ErrorKind, Input, ReasoningEffort, ReasoningSummary, ToolChoice, ToolSearch,
    Tools,
};
use toolkit_test::{ScriptedServer, Step};

use crate::depot::*;

fn choices(server: &ScriptedServer) -> Vec<Value> {
    server
        .requests()
        .iter()
        .map(|request| request.json()["tool_choice"].clone())
        .collect()
}

fn allowed(mode: &str, names: &[&str]) -> Value {
    let tools: Vec<_> = names
        .iter()
        .map(|name| json!({"type": "function", "name": name}))
        .collect();
    json!({"type": "allowed_tools", "mode": mode, "tools": tools})
}

#[tokio::test]
async fn a_read_only_run_is_narrowed_on_the_wire_and_locally() {
    let (server, agent, depot) = stage([
        turn([("get", 1), ("label", 2), ("drop", 3)]),
        done(),
        done(),
    ])
    .await;
    finished(agent.run(Input::new("Go.").read_only(), &depot.ctx()).await);
    assert_eq!(results(&server), ["get 1 ok", "not_allowed", "not_allowed"]);
    finished(agent.run("Go.", &depot.ctx()).await);
    assert_eq!(
        choices(&server)[0],
        allowed("auto", &["count_shelves", "get_bin", "print_banner"])
    );
    assert_eq!(
        server.requests()[0].json()["tools"],
        server.requests()[2].json()["tools"]
    );
}

#[tokio::test]
async fn agent_run_and_step_each_narrow_the_tools() {
    let (server, agent, depot) = stage_with(
        [
            turn([("label", 1), ("get", 1)]),
            turn([("label", 1)]),
            done(),
        ],
        |builder| {
            builder.tools(Tools::group("bins")).tools_per_step(|step| {
                if step.has_succeeded("get_bin") {
                    Tools::all()
                } else {
                    Tools::named(["peek_bin"])
                }
            })
        },
    )
    .await;
    let input = Input::new("Go.").tools(Tools::all().except(Tools::named(["drop_bin"])));
    finished(
        agent
            .run(input.tool_choice(ToolChoice::Required), &depot.ctx())
            .await,
    );
    assert_eq!(
        choices(&server)[..2],
        [
            allowed("required", &["get_bin"]),
            allowed("auto", &["get_bin", "label_bin"])
        ]
    );
    assert_eq!(results(&server), ["not_allowed", "get 1 ok", "label 1 ok"]);
}

#[tokio::test]
async fn a_forced_choice_holds_until_met_and_settings_survive_a_pause() {
    let script = [
        turn([("get", 1)]),
        Step::answer("Rather not."),
        turn([("drop", 2)]),
        turn([("label", 3)]),
        done(),
    ];
    let (server, agent, depot) = stage_with(script, |it| it.instructions("Be brief.")).await;
    let input = Input::new("Go.")
        .tool_choice(ToolChoice::tool("drop_bin"))
        .instructions("Be bold.");
    let pause = paused(
        agent
            .run(
                input.tools(Tools::named(["drop_bin", "get_bin"])),
                &depot.ctx(),
            )
            .await,
    );
    finished(
        agent
            .resume(pause.id(), approve_all(&pause), &depot.ctx())
            .await,
    );
    let (forced, relaxed) = (
        json!({"type": "function", "name": "drop_bin"}),
        allowed("auto", &["drop_bin", "get_bin"]),
    );
    assert_eq!(
        choices(&server),
        [
            forced.clone(),
            forced.clone(),
            forced,
            relaxed.clone(),
            relaxed
        ]
    );
    assert_eq!(
        results(&server),
        ["not_allowed", "drop 2 ok", "not_allowed"]
    );
    assert_eq!(server.requests()[4].json()["instructions"], "Be bold.");
}

#[tokio::test]
async fn a_forced_call_waits_for_a_step_that_allows_it() {
    for choice in [ToolChoice::Required, ToolChoice::tool("get_bin")] {
        let script = [turn([("get", 1)]), done(), turn([("get", 2)]), done()];
        let (server, agent, depot) = stage_with(script, |it| {
            it.tool_choice(choice.clone())
                .tools_per_step(|step| match step.number() {
                    1 => Tools::all().except(Tools::all()),
                    _ => Tools::all(),
                })
        })
        .await;
        finished(agent.run("Go.", &depot.ctx()).await);
        assert_eq!(choices(&server)[0], "none");
        assert_eq!(results(&server), ["not_allowed", "get 2 ok"]);
        assert!(output(&server, 0).to_string().contains("Go on without it."));
        let reminder = server.requests()[2].input().last().unwrap()["content"].clone();
        let wanted = if choice == ToolChoice::Required {
            "a tool"
        } else {
            "`get_bin`"
        };
        assert_eq!(reminder, format!("Call {wanted} before you answer."));
    }
}

#[tokio::test]
async fn a_step_that_leaves_nothing_to_force_may_answer() {
    for choice in [ToolChoice::Required, ToolChoice::tool("get_bin")] {
        let (_server, agent, depot) = stage_with([done()], |it| {
            it.tool_choice(choice)
                .tools_per_step(|_| Tools::all().except(Tools::all()))
        })
        .await;
        finished(agent.run("Go.", &depot.ctx()).await);
    }
}

#[tokio::test]
async fn a_server_that_ignores_required_is_an_error_not_an_answer() {
    let (_server, agent, depot) = stage_with([done(), done(), done()], |it| {
        it.tool_choice(ToolChoice::Required)
    })
    .await;
    assert_eq!(
        agent.run("Go.", &depot.ctx()).await.unwrap_err().kind(),
        ErrorKind::ToolChoiceIgnored
    );
}

#[tokio::test]
async fn no_tools_and_one_at_a_time_are_enforced_locally() {
    let two = || turn([("get", 1), ("get", 2)]);
    let (server, agent, depot) = stage([two(), done(), two(), done()]).await;
    finished(
        agent
            .run(
                Input::new("Go.").tool_choice(ToolChoice::None),
                &depot.ctx(),
            )
            .await,
    );
    assert_eq!(results(&server), ["not_allowed", "not_allowed"]);
    finished(
        agent
            .run(Input::new("Go.").parallel_tool_calls(false), &depot.ctx())
            .await,
    );
    assert_eq!(results(&server), ["get 1 ok", "not_allowed"]);
    assert_eq!(server.requests()[3].json()["parallel_tool_calls"], false);
}

#[tokio::test]
async fn hosted_tools_pass_through_and_can_be_forced_or_left_out() {
    let search = json!({"type": "web_search"});
    let searched = json!({"type": "web_search_call", "id": "ws_1", "status": "completed"});
    let script = [Step::items([searched]), done(), done()];
    let (server, agent, depot) = stage_with(script, |it| it.hosted_tool(search.clone())).await;
    finished(
        agent
            .run(
                Input::new("Go.")
                    .tool_choice(ToolChoice::Hosted(json!({"type": "web_search_preview"}))),
                &depot.ctx(),
            )
            .await,
    );
    finished(
        agent
            .run(
                Input::new("Go.").tools(Tools::named(["web_search"])),
                &depot.ctx(),
            )
            .await,
    );
    let only = json!({"type": "allowed_tools", "mode": "auto", "tools": [search]});
    assert_eq!(
        choices(&server),
        [json!({"type": "web_search_preview"}), Value::Null, only]
    );
    assert_eq!(server.requests()[0].json()["tools"][5], search);
}

#[tokio::test]
async fn other_fields_pass_through_and_a_run_overrides_its_agent() {
    let (server, agent, depot) = stage_with([done()], |builder| {
        let builder = builder
            .reasoning_effort(ReasoningEffort::Low)
            .reasoning_summary(ReasoningSummary::Auto);
        builder
            .max_output_tokens(500)
            .prompt_cache_key("desk")
            .field("include", ["message.output_text.logprobs"])
    })
    .await;
    let input = Input::new("Go.")
        .reasoning_effort(ReasoningEffort::XHigh)
        .safety_identifier("u-1");
    finished(
        agent
            .run(input.field("temperature", 0.5), &depot.ctx())
            .await,
    );
    let mut sent = server.requests()[0].json().as_object().unwrap().clone();
    sent.retain(|field, _| !["input", "tools", "model", "store"].contains(&field.as_str()));
    let expected = json!({"reasoning": {"effort": "xhigh", "summary": "auto"}, "max_output_tokens": 500,
        "prompt_cache_key": "desk", "safety_identifier": "u-1", "temperature": 0.5,
        "include": ["message.output_text.logprobs", "reasoning.encrypted_content"]});
    assert_eq!(Value::Object(sent), expected);
}

#[tokio::test]
async fn wrong_settings_are_refused_by_name() {
    type Mistake = fn(AgentBuilder) -> AgentBuilder;
    let (server, agent, depot) = stage([]).await;
    let mistakes: [(Mistake, &str); 9] = [
        (|it| it.tools(Tools::named(["get_bim"])), "get_bim"),
        (|it| it.namespace("bims", "Bins."), "bims"),
        (
            |it| it.tool_choice(ToolChoice::tool("drop_bin")).read_only(),
            "does not allow",
        ),
        (|it| it.field("input", "x"), "`input`"),
        (|it| it.field("background", true), "background"),
        (|it| it.chain_responses().field("store", false), "`store`"),
        (
            |it| it.hosted_tool(json!({"type": "function", "name": "f"})),
            "#[tool]",
        ),
        (|it| it.max_steps(0), "max_steps"),
        (|it| it.max_concurrent_calls(0), "max_concurrent_calls"),
    ];
    for (mistake, named) in mistakes {
        let error = mistake(builder(&server)).build().unwrap_err();
        assert!(
            error.kind() == ErrorKind::Config && error.to_string().contains(named),
            "{error}"
        );
    }
    let error = agent
        .run(Input::new("Go.").tools(Tools::group("bims")), &depot.ctx())
        .await
        .unwrap_err();
    assert_eq!(error.to_string(), "the agent has no group `bims`");
}

#[tokio::test]
async fn groups_become_namespaces_of_deferred_tools_that_are_narrowed_locally() {
    let (server, agent, depot) =
        stage_with([turn([("get", 1), ("label", 2)]), done()], |builder| {
            builder
                .namespace("bins", "Work on bins.")
                .defer_loading(Tools::group("bins"))
        })
        .await;
    finished(agent.run(Input::new("Go.").read_only(), &depot.ctx()).await);
    let tools = server.requests()[0].json()["tools"].clone();
    assert_eq!(
        (&tools[2]["type"], &tools[2]["name"]),
        (&json!("namespace"), &json!("bins"))
    );
    assert_eq!(
        (
            &tools[2]["tools"][1]["name"],
            &tools[2]["tools"][1]["defer_loading"]
        ),
        (&json!("get_bin"), &json!(true))
    );
    assert_eq!(tools[3], json!({"type": "tool_search"}));
    assert_eq!(choices(&server)[0], Value::Null);
    assert_eq!(results(&server), ["get 1 ok", "not_allowed"]);
}

#[tokio::test]
async fn a_local_search_loads_the_best_allowed_matches() {
    let search = json!({"type": "tool_search_call", "execution": "client", "call_id": "s", "status": "completed",
        "arguments": {"query": "labels for bins"}});
    let (server, agent, depot) = stage_with(
        [Step::items([search]), turn([("label", 1)]), done()],
        |builder| {
            builder
                .defer_loading(Tools::all())
                .tool_search(ToolSearch::Local)
        },
    )
    .await;
    finished(
        agent
            .run(
                Input::new("Go.").tools(Tools::all().except(Tools::named(["drop_bin"]))),
                &depot.ctx(),
            )
            .await,
    );
    let found = server.requests()[1].input()[2].clone();
    let names: Vec<_> = found["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| &tool["name"])
        .collect();
    assert_eq!(
        (&found["call_id"], names),
        (&json!("s"), vec![&json!("label_bin"), &json!("get_bin")])
    );
    assert_eq!(results(&server), ["label 1 ok"]);
}

/// Run one command on the sorter.
#[tool(destructive, regex = "^PURGE [0-9]+$")]
async fn run_command(command: &str) -> String {
    format!("ran {command}")
}

#[tokio::test]
async fn a_custom_tool_is_checked_and_gated_like_any_other() {
    let command = |text: &str| Step::call("run_command", text);
    let as_function = Step::items([call_item("f", "run_command", "{}")]);
    let server = ScriptedServer::start([
        command("PURGE all"),
        as_function,
        command("PURGE 7"),
        done(),
    ])
    .await;
    let agent = builder_of(&server, registry![run_command].unwrap())
        .build()
        .unwrap();
    let ctx = Depot::default().ctx();
    let pause = paused(
        agent
            .run(
                Input::new("Go.").tool_choice(ToolChoice::tool("run_command")),
                &ctx,
            )
            .await,
    );
    assert_eq!(
        serde_json::to_value(&pause.pending()[0]).unwrap()["arguments"],
        "PURGE 7"
    );
    finished(agent.resume(pause.id(), approve_all(&pause), &ctx).await);
    assert_eq!(
        choices(&server)[0],
        json!({"type": "custom", "name": "run_command"})
    );
    assert_eq!(
        results(&server),
        ["invalid_arguments", "invalid_arguments", "ran PURGE 7"]
    );
    assert_eq!(
        server.requests()[3].input().last().unwrap()["type"],
        "custom_tool_call_output"
    );
}
