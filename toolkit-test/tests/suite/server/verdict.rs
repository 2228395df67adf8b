use serde_json::json;
use toolkit_test::{Problem, ScriptedServer, Step};

use super::{accepted, exchange, output, request};

#[tokio::test]
#[should_panic(
    expected = "no request came for the step at toolkit-test/tests/suite/server/verdict.rs:"
)]
async fn an_unused_step_fails_the_test_and_says_where_it_is() {
    let step = Step::answer("Unheard.");
    drop(ScriptedServer::start([step.chunked(1).expect(|_| {})]).await);
}

#[tokio::test]
#[should_panic(expected = "the test's own failure")]
async fn a_failing_test_does_not_panic_twice() {
    let _server = ScriptedServer::start([Step::answer("Unheard.")]).await;
    panic!("the test's own failure");
}

#[tokio::test]
async fn the_verdict_lists_every_problem() {
    let server = ScriptedServer::start([
        Step::answer("a")
            .expect(|request| assert!(request.json()["model"] == "other", "wrong model")),
        Step::with(|request| Step::answer(request.path())),
    ])
    .await;
    let good = request(json!({}));
    assert_eq!(exchange(&server, &json!({"input": "Hi"})).await.0, 400);
    assert_eq!(exchange(&server, &good).await.0, 400);
    assert_eq!(
        accepted(&server, &good).await["output"][0]["content"][0]["text"],
        "/v1/responses"
    );
    assert_eq!(exchange(&server, &good).await.0, 400);

    assert_eq!(
        server.finish().unwrap_err().problems(),
        [
            Problem::Refused {
                request: 0,
                status: 400,
                code: Some("missing_required_parameter".into()),
                message: "Missing required parameter: 'model'.".into(),
            },
            Problem::Panicked {
                request: 1,
                message: "wrong model".into()
            },
            Problem::Extra { request: 3 },
        ]
    );
}

#[tokio::test]
async fn a_lenient_server_accepts_anything() {
    let server = ScriptedServer::lenient([Step::answer("a"), Step::call("a", json!({}))]).await;
    accepted(
        &server,
        &json!({"novel": 1, "input": [output("orphan")], "previous_response_id": "gone"}),
    )
    .await;
    accepted(&server, &json!("not an object")).await;
    server.finish().unwrap();
}
