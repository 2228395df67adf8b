use toolkit_test::eval::{Cases, EvalError};

use super::tools;

#[test]
fn every_bad_case_gets_its_line_and_cause() {
    let get = |rest: &str| format!(r#"{{"request": "a", "expected_tool": "get_book", {rest}}}"#);
    let search =
        |args: &str| get(&format!(r#""key_args": {args}"#)).replace("get_book", "search_books");
    let bad = [
        (
            r#"{"request": "a", "expected_tool": "get_bok"}"#.to_owned(),
            "no tool `get_bok`. Did you mean `get_book`?",
        ),
        (
            r#"{"request": "a"}"#.into(),
            "missing field `expected_tool`",
        ),
        (
            r#"{"request": " ", "expected_tool": null}"#.into(),
            "`request` is empty",
        ),
        (
            r#"{"request": "a", "expected_tool": null"#.into(),
            "EOF while parsing an object at column 38",
        ),
        (
            r#"{"request": "a", "expected_tool": null, "key_args": {"a": 1}}"#.into(),
            "is null, so",
        ),
        (r#"["a", null]"#.into(), "one JSON object on one line"),
        (
            r#"{"request": "fine", "expected_tool": null}"#.into(),
            "repeats line 1",
        ),
        (get(r#""keyargs": {}"#), "unknown field `keyargs`"),
        (
            get(r#""key_args": {"id": "B1"}"#),
            r#"`key_args.id` does not exist; the names are ["book_id"]"#,
        ),
        (
            get(r#""key_args": {"book_id": "1"}"#),
            r#"can never be "1": its pattern is"#,
        ),
        (
            get(r#""key_args": {"book_id": {"$like": "B"}}"#),
            "is no matcher",
        ),
        (get(r#""results": {"get_shelf": 1}"#), "no tool `get_shelf`"),
        (
            get(r#""then": [{"expected_tool": "charge_fine"}]"#),
            "may follow `get_book`, so it needs a `result`",
        ),
        (get(r#""max_calls": 0"#), "less than the 1 expected"),
        (
            search(r#"{"shelf": "poetry"}"#),
            r#"its enum is ["fiction","science"]"#,
        ),
        (search(r#"{"limit": "5"}"#), "its type is"),
        (
            search(r#"{"limit": {"$any_of": [5, 51]}}"#),
            "its maximum is 50",
        ),
        (search(r#"{"limit": {"$contains": "5"}}"#), "its type is"),
    ];
    let lines: Vec<_> = bad.iter().map(|(line, _)| line.as_str()).collect();
    let text = format!(
        "{{\"request\": \"fine\", \"expected_tool\": null}}\n\n{}",
        lines.join("\n")
    );

    let error = Cases::parse(&text, &tools()).unwrap_err();
    assert!(
        error.to_string().starts_with("cases:3: There is no tool"),
        "{error}"
    );
    let EvalError::Cases { cases, .. } = error else {
        panic!("{error}");
    };
    assert_eq!(cases.len(), bad.len());
    for ((line, (_, cause)), found) in (3..).zip(bad).zip(cases) {
        assert!(
            found.line == line && found.problem.contains(cause),
            "{found:?} lacks {cause}"
        );
    }
}

#[test]
fn a_byte_order_mark_crlf_and_blank_lines_change_nothing() {
    let clean = r#"{"request": "a", "expected_tool": "find_books", "tags": ["x"], "note": "An alias."}
{"request": "b", "expected_tool": null, "key_args": null}"#;
    let saved = format!("\u{feff}{}\r\n \t\r\n\r\n", clean.replace('\n', "\r\n"));
    let [clean, saved] = [clean, &saved].map(|text| Cases::parse(text, &tools()).unwrap());
    assert_eq!(format!("{saved:?}"), format!("{clean:?}"));
    assert_eq!((saved.count(), saved.tagged("x").unwrap().count()), (2, 1));
}

#[test]
fn a_tag_has_one_spelling() {
    let text = r#"{"request": "a", "expected_tool": null, "tags": ["held_out", "c++"]}
{"request": "b", "expected_tool": null, "tags": ["held_out", "c#"]}
{"request": "c", "expected_tool": null, "tags": [" Held-out"]}"#;
    assert_eq!(
        Cases::parse(text, &tools()).unwrap_err().to_string(),
        r#"cases:3: the tag " Held-out" is "held_out" on line 1; spell both alike"#
    );
}

#[test]
fn an_indented_array_is_one_error() {
    let text = "[\n  {\n    \"request\": \"a\"\n  }\n]";
    assert_eq!(
        Cases::parse(text, &tools()).unwrap_err().to_string(),
        "cases:1: a case must be one JSON object on one line (JSON Lines)"
    );
}

#[test]
fn nothing_to_run_is_an_error() {
    let empty = Cases::parse("\n", &tools()).unwrap_err();
    assert_eq!(empty.to_string(), "cases: there are no cases");
    let cases = Cases::parse(
        r#"{"request": "a", "expected_tool": null, "tags": ["x"]}"#,
        &tools(),
    );
    let untagged = cases.unwrap().tagged("y").unwrap_err();
    assert_eq!(
        untagged.to_string(),
        r#"no case has the tag "y"; the tags are ["x"]"#
    );
}
