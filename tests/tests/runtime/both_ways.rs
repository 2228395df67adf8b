//! Faults of models and servers, each met once in a whole response and once in a stream.

use serde_json::{Value, json};
use toolkit_core::{registry, tool};
use toolkit_runtime::{
    Agent, Decisions, Error, ErrorKind, Event, Events, Input, Outcome, StopReason, ToolChoice,
    Verdict,
};
use toolkit_test::{Request, ScriptedServer, Step};

use crate::depot::*;

#[derive(Clone, Copy)]
enum Way {
    Whole,
    Streamed,
}

const WAYS: [Way; 2] = [Way::Whole, Way::Streamed];

impl Way {
    async fn run(
        self,
        agent: &Agent,
        input: impl Into<Input>,
        depot: &Depot,
    ) -> Result<Outcome, Error> {
        match self {
            Self::Whole => agent.run(input, &depot.ctx()).await,
            Self::Streamed => last_of(agent.stream(input, &depot.ctx())).await,
        }
    }

    async fn resume(
        self,
        agent: &Agent,
        (id, decisions): (&str, Decisions),
        depot: &Depot,
    ) -> Result<Outcome, Error> {
        match self {
            Self::Whole => agent.resume(id, decisions, &depot.ctx()).await,
            Self::Streamed => last_of(agent.resume_stream(id, decisions, &depot.ctx())).await,
        }
    }

    /// A response that the scripted model would not send, since it is given as text.
    fn raw(self, status: &str, item: &str) -> Step {
        let response = format!(r#"{{"status":"{status}","output":[{item}]}}"#);
        let done = format!(r#"{{"type":"response.output_item.done","item":{item}}}"#);
        let end = format!(r#"{{"type":"response.{status}","response":{response}}}"#);
        match self {
            Self::Whole => Step::raw(200, "application/json", response),
            Self::Streamed => {
                let events = format!("data: {done}\n\ndata: {end}\n\n");
                Step::raw(200, "text/event-stream", events)
            }
        }
    }
}

async fn last_of(mut events: Events) -> Result<Outcome, Error> {
    loop {
        if let Event::Done(outcome) = events.next().await.unwrap()? {
            return Ok(outcome);
        }
    }
}

fn bin(call_id: &str, tool: &str) -> Value {
    let mut call = call_item(call_id, tool, r#"{"bin":1}"#);
    call["id"] = format!("fc_{call_id}").into();
    call
}

#[tokio::test]
async fn ciphertext_is_asked_for_and_comes_back_with_unknown_items_after_a_pause() {
    let reply = |request: &Request| {
        let mut reasoning = json!({"type": "reasoning", "id": "rs_a", "summary": []});
        if request.json()["include"] == json!(["reasoning.encrypted_content"]) {
            reasoning["encrypted_content"] = "sealed".into();
        }
        let unknown = json!({"type": "hologram", "id": "h_a", "frames": [null]});
        Step::items([reasoning, bin("a", "drop_bin"), unknown])
    };
    for way in WAYS {
        let (server, agent, depot) = stage([Step::with(reply), done()]).await;
        let pause = paused(way.run(&agent, "Go.", &depot).await);
        let approval = (pause.id(), approve_all(&pause));
        finished(way.resume(&agent, approval, &depot).await);
        let input = server.requests()[1].input().to_vec();
        let ids: Vec<_> = input.iter().filter_map(|it| it["id"].as_str()).collect();
        assert_eq!(ids, ["rs_a", "fc_a", "h_a"]);
        assert_eq!(input[1]["encrypted_content"], "sealed");
    }
}

#[tokio::test]
async fn a_response_that_ends_in_its_reasoning_can_be_continued() {
    let reasoning =
        json!({"type": "reasoning", "id": "rs_a", "summary": [], "encrypted_content": "sealed"});
    for way in WAYS {
        let cut = Step::items([reasoning.clone()]).incomplete("max_output_tokens");
        let (server, agent, depot) = stage([cut, done()]).await;
        let stop = stopped(way.run(&agent, "Go.", &depot).await);
        finished(way.run(&agent, stop.proceed(), &depot).await);
        assert_eq!(server.requests()[1].input().len(), 1);
    }
}

#[tokio::test]
async fn writes_that_share_an_id_or_have_none_get_their_own_decisions_and_keys() {
    let nameless = |tool, bin: u8| json!({"type": "function_call", "name": tool, "arguments": json!({"bin": bin}).to_string()});
    for way in WAYS {
        let calls = Step::items([
            nameless("label_bin", 1),
            call_item("", "label_bin", r#"{"bin":2}"#),
            call_item("same", "drop_bin", r#"{"bin":3}"#),
            call_item("same", "drop_bin", r#"{"bin":4}"#),
        ]);
        let (server, agent, depot) = stage([calls, done()]).await;
        let pause = paused(way.run(&agent, "Go.", &depot).await);
        let [three, four] = [0, 1].map(|index| pause.pending()[index].id());
        let decisions = Decisions::new().deny(three, "No.").approve(four);
        finished(way.resume(&agent, (pause.id(), decisions), &depot).await);
        assert_eq!(
            results(&server),
            ["label 1 ok", "label 2 ok", "denied", "drop 4 ok"]
        );
        assert_ne!(depot.keys()[0], depot.keys()[1]);
    }
}

#[tokio::test]
async fn absent_arguments_are_an_empty_object_and_name_what_is_missing() {
    for way in WAYS {
        for absent in [r#","arguments":"""#, r#","arguments":null"#, ""] {
            let call = |name| {
                let item = format!(r#"{{"type":"function_call","name":"{name}"{absent}}}"#);
                way.raw("completed", &item)
            };
            let script = [call("count_shelves"), call("drop_bin"), done()];
            let (server, agent, depot) = stage(script).await;
            finished(way.run(&agent, "Go.", &depot).await);
            assert_eq!(results(&server), ["12", "invalid_arguments"]);
            let message = output(&server, 1)["message"].to_string();
            assert!(message.contains("bin") && message.contains("missing"));
        }
    }
}

#[tokio::test]
async fn a_write_is_never_guessed_from_arguments_that_are_nearly_right() {
    let deep = format!(r#"{{"bin":{}1{}}}"#, "[".repeat(9999), "]".repeat(9999));
    let huge = format!(r#"{{"bin":1{}}}"#, " ".repeat(4 << 20));
    for arguments in [
        r#"{}{"bin":1}"#,
        r#"{"bin":1}{"bin":1}"#,
        r#"{"bin":1,"bin":2}"#,
        r#"{"bin":1,}"#,
        r#"{"bin":1} Done."#,
        r#"{"bin":"1"}"#,
        r#"{"bin":1,"owner":"globex/ada"}"#,
        r#"[{"bin":1}]"#,
        r#""{\"bin\":1}""#,
        "```json\n{\"bin\":1}\n```",
        "{'bin':1}",
        "null",
        &deep,
        &huge,
    ] {
        // Streaming megabytes in deltas would only be slow.
        for way in &WAYS[..if arguments.len() > 100 { 1 } else { 2 }] {
            let call = |tool| Step::items([call_item(tool, tool, arguments)]);
            let (server, agent, depot) = stage([call("label_bin"), call("drop_bin"), done()]).await;
            finished(way.run(&agent, "Go.", &depot).await);
            assert_eq!(results(&server), ["invalid_arguments"; 2]);
            assert!(depot.log().is_empty());
        }
    }
}

#[tokio::test]
async fn even_whole_calls_of_a_response_that_was_cut_short_are_not_run_or_put_to_anyone() {
    for way in WAYS {
        for reason in ["max_output_tokens", "content_filter"] {
            let cut = call_item("c", "label_bin", r#"{"bin":"#);
            let calls = Step::items([bin("a", "label_bin"), bin("b", "drop_bin"), cut]);
            let (server, agent, depot) = stage_with([calls.incomplete(reason), done()], |it| {
                it.approver(|_, _| async { Verdict::approve() })
            })
            .await;
            let stop = stopped(way.run(&agent, "Go.", &depot).await);
            assert_eq!(*stop.reason(), StopReason::Incomplete(reason.into()));
            finished(way.run(&agent, stop.proceed(), &depot).await);
            assert_eq!(results(&server), ["not_run"; 3]);
            assert!(output(&server, 2)["message"].to_string().contains(reason));
            assert!(depot.log().is_empty());
        }
    }
}

#[tokio::test]
async fn a_failed_response_runs_none_of_its_calls() {
    for way in WAYS {
        let failed = way.raw("failed", &bin("a", "label_bin").to_string());
        let (_server, agent, depot) = stage([failed]).await;
        let error = way.run(&agent, "Go.", &depot).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::ResponseFailed);
        assert_eq!(error.conversation().unwrap().len(), 1);
        assert!(depot.log().is_empty());
    }
}

#[tokio::test]
async fn a_call_that_every_retry_repeats_has_at_most_one_effect() {
    let call = || Step::items([bin("a", "drop_bin")]).header("retry-after-ms", "1");
    let cut = || call().cut_before_terminal();
    for way in WAYS {
        let script = [cut(), cut(), cut(), cut(), call(), cut(), done()];
        let (server, depot) = (ScriptedServer::start(script).await, Depot::default());
        let agent = Agent::builder(server.client(), "scripted", registry());
        let agent = agent.approver(|_, _| async { Verdict::approve() });
        let agent = agent.build().unwrap();
        let error = way.run(&agent, "Go.", &depot).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Connection);
        assert_eq!((server.requests().len(), depot.log().len()), (3, 0));
        finished(way.run(&agent, error.proceed().unwrap(), &depot).await);
        assert_eq!(depot.log(), ["drop 1"]);
    }
}

#[tokio::test]
async fn a_model_that_calls_whenever_it_is_forced_gets_to_answer_after_a_denial() {
    let obey = |request: &Request| match request.json().get("tool_choice") {
        Some(choice) if choice != "auto" => turn([("drop", 1)]),
        _ => done(),
    };
    for way in WAYS {
        for choice in [ToolChoice::Required, ToolChoice::tool("drop_bin")] {
            let (server, depot) = (ScriptedServer::respond_with(obey).await, Depot::default());
            let agent = builder(&server).tool_choice(choice).build().unwrap();
            let pause = paused(way.run(&agent, "Go.", &depot).await);
            let denial = Decisions::new().deny(pause.pending()[0].id(), "");
            let answer = finished(way.resume(&agent, (pause.id(), denial), &depot).await);
            assert_eq!(answer.steps(), 2);
        }
    }
}

#[tokio::test]
async fn a_huge_reason_or_tool_name_is_capped_like_a_result() {
    let huge = "x".repeat(100_000);
    for way in WAYS {
        let calls = Step::items([call_item("a", &huge, "{}"), bin("b", "drop_bin")]);
        let (server, agent, depot) = stage([calls, done()]).await;
        let pause = paused(way.run(&agent, "Go.", &depot).await);
        let denial = Decisions::new().deny(pause.pending()[0].id(), &huge);
        finished(way.resume(&agent, (pause.id(), denial), &depot).await);
        assert_eq!(results(&server), ["unknown_tool", "denied"]);
        let outputs = server.requests()[1].outputs();
        assert!(outputs.iter().all(|(_, it)| it.chars().count() <= 20_000));
    }
}

#[tokio::test]
async fn half_an_emoji_loses_no_answer_and_spoils_no_later_request() {
    let part = r#"{"type":"output_text","text":"Twelve \ud83d shelves."}"#;
    let message = format!(r#"{{"type":"message","role":"assistant","content":[{part}]}}"#);
    for way in WAYS {
        let (_server, agent, depot) = stage([way.raw("completed", &message), done()]).await;
        let answer = finished(way.run(&agent, "Go.", &depot).await);
        assert_eq!(answer.text().replace('\u{fffd}', ""), "Twelve  shelves.");
        let input = Input::new("Thanks.").after(answer.into_conversation());
        finished(way.run(&agent, input, &depot).await);
    }
}

/// Write on the wall.
#[tool(idempotent, text)]
async fn write_note(note: &str) -> String {
    format!("wrote {note}")
}

#[tokio::test]
async fn a_custom_tool_does_not_run_on_input_that_is_not_text() {
    for way in WAYS {
        for input in [r#""Hi \ud83d""#, r#"{"note":"Hi"}"#, "null"] {
            let call =
                format!(r#"{{"type":"custom_tool_call","name":"write_note","input":{input}}}"#);
            let server = ScriptedServer::start([way.raw("completed", &call), done()]).await;
            let agent = builder_of(&server, registry![write_note].unwrap());
            finished(
                way.run(&agent.build().unwrap(), "Go.", &Depot::default())
                    .await,
            );
            assert_eq!(results(&server), ["not_run"]);
        }
    }
}
