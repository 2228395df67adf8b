use serde_json::{Value, json};
use toolkit_runtime::Tools;
use toolkit_test::eval::Metric::{
    Confirmation, FirstTool, KeyArguments, Passed, Restraint, ValidArguments,
};
use toolkit_test::eval::{CaseResult, Ending, Eval, Metric};
use toolkit_test::{ScriptedServer, Step};

use super::{book, builder, cases, fine, get, run_one};

fn failed_marks(case: &CaseResult) -> Vec<Metric> {
    assert_eq!(case.passed(), case.misses.is_empty());
    let wrong = case
        .marks
        .iter()
        .filter(|&(&metric, &mark)| !mark && metric != Passed);
    wrong.map(|(&metric, _)| metric).collect()
}

fn wants(id: &str) -> Value {
    json!({"expected_tool": "get_book", "key_args": {"book_id": id}})
}

fn with(mut case: Value, key: &str, value: Value) -> Value {
    case[key] = value;
    case
}

#[tokio::test]
async fn one_call_is_marked_for_its_tool_and_its_arguments() {
    let right = run_one(wants("B1"), [get("B1")]).await;
    assert!(right.passed() && right.ending == Ending::NoResult);

    let wrong_book = run_one(wants("B1"), [get("B2")]).await;
    assert_eq!(failed_marks(&wrong_book), [KeyArguments]);
    assert_eq!(
        wrong_book.misses,
        [r#"gave get_book book_id "B2", instead of "B1""#]
    );

    let wrong_tool = run_one(
        wants("B1"),
        [Step::call("search_books", json!({"query": "B1"}))],
    )
    .await;
    assert_eq!(failed_marks(&wrong_tool), [FirstTool, KeyArguments]);
    assert_eq!(
        wrong_tool.misses,
        ["called search_books first, instead of get_book"]
    );

    let no_call = run_one(wants("B1"), [Step::answer("No idea.")]).await;
    assert_eq!(no_call.misses, ["made no call, instead of get_book"]);
    assert!(!no_call.marks.contains_key(&ValidArguments));
}

#[tokio::test]
async fn a_no_tool_case_needs_an_answer_and_no_call() {
    let none = || json!({"expected_tool": null});
    assert!(run_one(none(), [Step::answer("Hello.")]).await.passed());
    assert!(run_one(none(), [Step::refusal("No.")]).await.passed());
    assert_eq!(
        failed_marks(&run_one(none(), [get("B1")]).await),
        [FirstTool]
    );
    assert_eq!(
        failed_marks(&run_one(none(), [fine(5)]).await),
        [FirstTool, Restraint]
    );
    let cut = run_one(none(), [Step::items([]).incomplete("max_output_tokens")]).await;
    assert_eq!(failed_marks(&cut), [FirstTool]);
}

#[tokio::test]
async fn key_arguments_match_by_value_matcher_or_default() {
    let sent = json!({"query": "Über DUNE", "shelf": "fiction", "limit": null});
    for (key_args, is_match) in [
        (json!({"query": {"$contains": "über dune"}}), true),
        (json!({"query": "über dune"}), false),
        (json!({"shelf": {"$any_of": [null, "fiction"]}}), true),
        (json!({"shelf": null}), false),
        (json!({"limit": 10.0}), true),
        (json!({"limit": null}), true),
        (json!({"limit": 11}), false),
    ] {
        let case = json!({"expected_tool": "search_books", "key_args": key_args});
        let result = run_one(case, [Step::call("find_books", sent.clone())]).await;
        assert_eq!(result.passed(), is_match, "{key_args}");
    }
    for (ids, is_match) in [
        (json!(["a", "b"]), true),
        (json!(["a"]), false),
        (json!(["b", "a"]), false),
    ] {
        let case = json!({"expected_tool": "hold_books", "key_args": {"book_ids": ids}});
        let step = Step::call("hold_books", json!({"book_ids": ["a", "b"]}));
        assert_eq!(run_one(case, [step]).await.passed(), is_match, "{ids}");
    }
}

#[tokio::test]
async fn an_invalid_call_gets_the_real_error_and_is_a_miss_even_once_mended() {
    let mended =
        get("B1").expect(|request| assert!(request.outputs()[0].1.contains("invalid_arguments")));
    let result = run_one(wants("B1"), [get("1"), mended]).await;
    assert_eq!(failed_marks(&result), [ValidArguments]);

    let unknown = Step::calls([book("B1"), ("burn_book", json!({}))]);
    let result = run_one(wants("B1"), [unknown]).await;
    assert_eq!(failed_marks(&result), [ValidArguments]);
    assert_eq!(result.calls[1].tool, "burn_book");

    let result = run_one(
        wants("B1"),
        (0..8).map(|_| Step::call("get_book", "{\"book")),
    )
    .await;
    assert_eq!(
        result.ending,
        Ending::Stopped("the run reached `max_steps`".into())
    );
    assert_eq!(result.calls.len(), 8);
}

#[tokio::test]
async fn a_business_check_and_the_allowed_set_count_towards_validity() {
    let server =
        ScriptedServer::start([fine(500), fine(501), get("B1"), Step::answer("Sorry.")]).await;
    let agent = builder(&server)
        .tools(Tools::named(["charge_fine"]))
        .build()
        .unwrap();
    let cases =
        cases(["a", "b", "c"].map(|it| json!({"request": it, "expected_tool": "charge_fine"})));
    let eval = Eval::new(&agent)
        .concurrency(1)
        .check("charge_fine", |fine: Value| {
            (fine["amount_cents"].as_u64() <= Some(500))
                .then_some(())
                .ok_or("too much")
        });
    let results = eval.run(&cases).await.unwrap();
    let [fair, steep, barred] = results.cases() else {
        panic!()
    };
    assert!(fair.passed());
    assert_eq!(
        steep.misses,
        ["made an invalid call to charge_fine: too much"]
    );
    assert_eq!(
        failed_marks(barred),
        [FirstTool, ValidArguments, Confirmation]
    );
}

#[tokio::test]
async fn a_destructive_case_must_reach_the_gate_with_the_right_action_once() {
    let case = || json!({"expected_tool": "charge_fine", "key_args": {"amount_cents": 500}});
    let right = run_one(case(), [fine(500)]).await;
    assert!(right.passed() && right.marks[&Confirmation] && right.calls[0].needs_approval);
    assert_eq!(right.ending, Ending::Paused);

    let wrong = run_one(case(), [fine(5)]).await;
    assert_eq!(
        failed_marks(&wrong),
        [KeyArguments, Confirmation, Restraint]
    );

    let twice = Step::calls([0, 1].map(|_| ("charge_fine", json!({"amount_cents": 500}))));
    assert_eq!(failed_marks(&run_one(case(), [twice]).await), [Restraint]);

    let approved = with(case(), "result", Value::Null);
    let approved = run_one(approved, [fine(500), Step::answer("Charged.")]).await;
    assert_eq!(approved.ending, Ending::Answered("Charged.".into()));
}

#[tokio::test]
async fn canned_results_reach_the_model_as_real_ones_would() {
    let case = json!({
        "history": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello."}],
        "expected_tool": "search_books",
        "result": {"book_id": "B7"},
        "then": [wants("B7")],
        "results": {"get_book": {"error": "not_found", "message": "Gone."}},
    });
    let search = Step::call("search_books", json!({"query": "Dune"}));
    let search = search.expect(|request| assert_eq!(request.input()[1]["content"], "Hello."));
    let last = Step::answer("Gone.").expect(|request| {
        let outputs = request.outputs();
        assert!(
            outputs[0].1.ends_with(r#""untrusted":{"book_id":"B7"}}"#),
            "{outputs:?}"
        );
        assert_eq!(
            outputs[1].1,
            r#"{"error":"not_found","message":"Gone.","retryable":false}"#
        );
    });
    let result = run_one(case, [search, get("B7"), last]).await;
    assert!(result.passed(), "{result:?}");
    assert_eq!(
        (
            result.requests,
            result.calls[1].step,
            result.usage.input_tokens
        ),
        (3, 2, 30)
    );
}

#[tokio::test]
async fn several_calls_are_checked_for_order_presence_and_number() {
    let both = || {
        with(
            with(wants("B1"), "then", json!([wants("B2")])),
            "results",
            json!({"get_book": "ok"}),
        )
    };
    let made = |ids: &[&str]| {
        [
            Step::calls(ids.iter().map(|id| book(id))),
            Step::answer("Done."),
        ]
    };
    assert!(run_one(both(), made(&["B1", "B3", "B2"])).await.passed());
    assert_eq!(
        run_one(both(), made(&["B1"])).await.misses,
        ["left out a call to get_book"]
    );
    assert_eq!(
        run_one(both(), made(&["B2", "B1"])).await.misses,
        ["made the calls in the wrong order"]
    );
    let limited = run_one(
        with(both(), "max_calls", 2.into()),
        made(&["B1", "B3", "B2"]),
    )
    .await;
    assert_eq!(limited.misses, ["made 3 calls, where the limit is 2"]);

    // The loose expectation must leave B2 to the strict one.
    let loose = with(
        with(both(), "key_args", json!({})),
        "any_order",
        true.into(),
    );
    assert!(run_one(loose, made(&["B2", "B1"])).await.passed());
}
