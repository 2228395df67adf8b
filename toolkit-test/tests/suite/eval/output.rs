use std::fs;

use serde_json::{Value, json};
use toolkit_runtime::Agent;
use toolkit_test::eval::{Estimate, Metric, Results};
use toolkit_test::{Report, ScriptedServer, Step};

use super::{book, builder, cases, fine, get, run};

const FIXTURE: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/tests/fixtures/results-v1.json"
);

/// One case for each way in which a case can end.
async fn mixed() -> Results {
    let cases = cases([
        json!({"request": "Get B1", "expected_tool": "get_book", "result": "Dune", "tags": ["easy"]}),
        json!({"id": "fine", "request": "Fine me $5", "expected_tool": "charge_fine", "key_args": {"amount_cents": 500}}),
        json!({"request": "Any Dune?", "expected_tool": "search_books", "tags": ["easy"]}),
        json!({"request": "And?", "expected_tool": null, "history": [{"role": "user", "content": "Hi"}]}),
        json!({"request": "Think", "expected_tool": null, "max_calls": 0}),
        json!({"request": "Bye", "expected_tool": null}),
    ]);
    let steps = [
        Step::calls([book("B1"), book("B1")]),
        Step::answer("Dune."),
        fine(5),
        get("B9"),
        Step::refusal("No."),
        Step::items([]).incomplete("max_output_tokens"),
        Step::raw(
            400,
            "application/json",
            r#"{"error": {"message": "Too long"}}"#,
        ),
    ];
    run(&cases, steps).await
}

/// A run in which case `n` passes if `passes[n]`.
async fn passing(passes: impl IntoIterator<Item = bool> + Clone) -> Results {
    let numbers = passes.clone().into_iter().enumerate();
    let cases =
        cases(numbers.map(|(n, _)| json!({"request": format!("Hi {n}"), "expected_tool": null})));
    let step = |passes| {
        if passes {
            Step::answer("Hello.")
        } else {
            get("B1")
        }
    };
    run(&cases, passes.into_iter().map(step)).await
}

fn rounded(estimate: Estimate) -> String {
    format!(
        "{:.4} {:.4} {:.4}",
        estimate.value, estimate.low, estimate.high
    )
}

#[tokio::test]
async fn the_summary_has_misses_scores_tags_and_gaps() {
    let summary = mixed().await.to_string();
    assert_eq!(
        summary,
        include_str!("summary.txt").replace('\r', ""),
        "\n{summary}"
    );
}

#[tokio::test]
async fn the_first_format_still_loads_and_is_still_what_is_written() {
    let (stored, fresh) = (Results::load(FIXTURE).unwrap(), mixed().await);
    assert_eq!(stored.to_string(), fresh.to_string());
    assert_eq!(stored.to_json(), fresh.to_json());
    let json: Value = serde_json::from_str(&fresh.to_json()).unwrap();
    assert_eq!(json["summary"]["scores"]["first_tool"]["hits"], 3);
    assert_eq!(json["summary"]["uncovered_tools"], json!(["hold_books"]));

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new/results.json");
    fresh.save(&path).unwrap();
    let text = fs::read_to_string(&path).unwrap();
    fs::write(&path, format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
    assert_eq!(Results::load(&path).unwrap().to_json(), text);
    fs::write(&path, text.replace("\"version\": 1", "\"version\": 2")).unwrap();
    let error = Results::load(&path).unwrap_err().to_string();
    assert!(
        error.contains("results.json: format version 2 is unknown"),
        "{error}"
    );
}

#[tokio::test]
async fn intervals_and_the_sign_test_agree_with_worked_values() {
    let before = passing((0..20).map(|n| n < 10)).await;
    let after = passing((0..20).map(|n| (1..19).contains(&n))).await;
    assert_eq!(
        rounded(after.score(Metric::Passed).unwrap().rate),
        "0.9000 0.6990 0.9721"
    );

    let comparison = after.compare(&before);
    let gain = comparison.gain(Metric::Passed).unwrap();
    assert_eq!(
        (gain.before.hits, gain.after.hits, gain.fixed, gain.broken),
        (10, 18, 9, 1)
    );
    // 8/22 ± 1.96 × √(11 − 64/22) / 22, and 2 × (1 + 10) / 2¹⁰.
    assert_eq!(rounded(gain.change), "0.4000 0.1102 0.6170");
    assert!((gain.p_value - 22.0 / 1024.0).abs() < 1e-12);
    assert!(comparison.broken().map(|it| &it.request).eq(["Hi 0"]));
    assert!(comparison.to_string().contains("unlikely to be chance"));
    assert!((after.compare(&after).gain(Metric::Passed).unwrap().p_value - 1.0).abs() < 1e-12);
}

#[tokio::test]
async fn relabelling_a_case_is_no_gain() {
    let before = passing([false, true]).await;
    let relabelled = cases([
        json!({"request": "Hi 0", "expected_tool": "get_book"}),
        json!({"request": "Hi 1", "expected_tool": null}),
    ]);
    let after = run(&relabelled, [get("B1"), Step::answer("Hello.")]).await;
    let comparison = after.compare(&before);
    assert_eq!(comparison.fixed().count(), 0);
    assert!(
        comparison
            .to_string()
            .contains("Left out as new, edited or not scored: 1 case.")
    );
}

#[tokio::test]
async fn the_page_has_the_matrix_and_each_miss() {
    let results = mixed().await;
    let page = results.to_html();
    let row = page
        .lines()
        .find(|it| it.starts_with(r#"<tr><th scope="row">search_books"#));
    assert!(
        row.unwrap()
            .contains(r##"</th><td></td><td class="bad"><a href="#line-3""##),
        "{row:?}"
    );
    for part in [
        "Misses (3)",
        "Not run (1)",
        "Passed (2)",
        "called get_book first",
        "hold_books",
    ] {
        assert!(page.contains(part), "{part}");
    }
    assert!(
        !page.contains("Comparison") && results.compare(&results).to_html().contains("Comparison")
    );
}

#[tokio::test]
async fn outside_text_stays_text_in_the_page_and_the_terminal() {
    let text =
        "</dd></title><script>alert(1)</script><img src=x onerror='a'>\"\u{1b}[2J\u{202e}\rPassed.";
    let case = |n: u8| json!({"id": format!("{n}{text}"), "request": text, "expected_tool": "get_book", "tags": [text]});
    let server = ScriptedServer::lenient([
        Step::answer(text.repeat(10_000)),
        Step::calls([book(text), (text, text.into())]),
        Step::refusal(text),
        Step::raw(400, "text/html", text),
    ])
    .await;
    let agent = Agent::builder(server.client(), text, super::tools())
        .build()
        .unwrap();
    let eval = toolkit_test::eval::Eval::new(&agent).concurrency(1);
    let results = eval.run(&cases([0, 1, 2].map(case))).await.unwrap();
    let earlier = mixed().await;

    let page = earlier.compare(&results).to_html() + &results.compare(&earlier).to_html();
    assert!(page.contains("&#60;script&#62;") && page.len() < 50_000);
    assert!(!page.contains("<script") && !page.contains("<img"));
    let terminal = format!(
        "{results}{}{}",
        earlier.compare(&results),
        Report::of(&agent).evals(&results)
    );
    for output in [page, terminal] {
        assert!(!output.contains(['\u{1b}', '\u{202e}', '\r']));
    }
}

#[tokio::test]
async fn the_report_takes_the_scores_and_says_when_they_are_outdated() {
    let (results, server) = (mixed().await, ScriptedServer::start([]).await);
    let report = Report::of(&builder(&server).build().unwrap())
        .evals(&results)
        .to_string();
    assert!(
        report.contains("**Evals:** scripted: passed 2/5 40% (12–77%), first tool 3/5"),
        "{report}"
    );
    assert!(
        report.contains("2.00 calls per task, 1 case not run"),
        "{report}"
    );

    let fewer = super::tools()
        .filter(|tool| tool.name() != "get_book")
        .unwrap();
    let changed = Agent::builder(server.client(), "scripted", fewer)
        .build()
        .unwrap();
    let report = Report::of(&changed).evals(&results).to_string();
    assert!(
        report.contains("scripted (before the tools last changed): "),
        "{report}"
    );
}
