#![allow(
    unused_variables,
    dead_code,
    clippy::unused_async,
    reason = "only the declarations matter"
)]

mod github;
mod rules;

use serde::Deserialize;
use serde_json::json;
use toolkit_core::{IdempotencyKey, StrictSchema, registry, tool};
use toolkit_runtime::{Agent, Client, Tools};
use toolkit_test::{Review, Rule};

struct Session {
    workspace: String,
}

/// Archive one board. Use it when its project has ended.
#[tool(idempotent)]
async fn archive_board(
    #[inject(|s: &Session| &s.workspace)] workspace: &str,
    #[inject] key: &IdempotencyKey,
    #[strict(pattern = "^B[0-9]+$")] board_id: &str,
) {
}

/// Pin a note. Use it when the user wants it on top.
#[tool(idempotent)]
async fn pin_note(
    /// Where the note is.
    workspace_id: &str,
    /// The note's key.
    key: &str,
    /// A ticker such as ETH.
    #[strict(not_auth = "a currency")]
    token: &str,
    #[strict(default = 3)] rank: u8,
) {
}

#[derive(Deserialize, StrictSchema)]
struct Outline {
    /// The heading.
    title: String,
    children: Vec<Outline>,
}

/// Store an outline. Use it when the user has agreed to it.
#[tool(idempotent)]
async fn save_outline(outline: Outline) {}

/// Read the new mail. Use it when the user asks for it. Returns each subject.
#[tool(read_only, timeout = "10m")]
async fn read_mail(
    /// Include junk.
    #[strict(default = false)]
    junk: bool,
) {
}

/// Read a page. Use it when the user gives a link. Returns its text.
#[tool(read_only, open_world, timeout = "2m")]
async fn fetch_webpage() {}

fn found(review: &Review) -> Vec<String> {
    let line =
        |it: &toolkit_test::Finding| format!("{} {}", it.rule(), it.parameter().unwrap_or("-"));
    review.findings().iter().map(line).collect()
}

fn notes() -> Review {
    Review::of(&registry![archive_board, pin_note].unwrap())
}

#[test]
fn declared_tools_show_injections_waivers_and_defaults_that_are_no_description() {
    let expected = [
        "undocumented_parameter rank",
        "injected_elsewhere workspace_id",
        "auth_waiver token",
    ];
    assert_eq!(found(&notes()), expected);
}

#[test]
fn declared_tools_show_their_timeout_and_whether_their_output_is_trusted() {
    let review = Review::of(&registry![read_mail, fetch_webpage].unwrap());
    assert_eq!(
        found(&review),
        ["unmarked_outside_data -", "long_running -"]
    );
}

#[test]
fn a_recursive_type_is_too_deep_once() {
    let review = Review::of(&registry![save_outline].unwrap());
    assert_eq!(found(&review), ["deep_nesting outline.children[].children"]);
}

#[test]
fn a_finding_has_the_place_the_cause_the_fix_and_the_way_to_accept_it() {
    let location = registry![pin_note].unwrap().tools()[0].location();
    assert_eq!(
        notes().findings()[1].to_string(),
        format!(
            "warning[injected_elsewhere]: `workspace_id` of `pin_note` comes from the model, but `archive_board` injects `workspace`
  --> {location}
   = why: a value that the server knows can be forged once the model supplies it
   = fix: mark it `#[inject]` here too, or rename it if it means something else
   = to accept it: .allow(Rule::InjectedElsewhere, \"pin_note.workspace_id\")"
        )
    );
}

#[test]
fn findings_are_allowed_by_parameter_by_tool_or_everywhere() {
    notes()
        .allow(Rule::AuthWaiver, "pin_note.token")
        .allow(Rule::InjectedElsewhere, "pin_note")
        .allow_everywhere(Rule::UndocumentedParameter)
        .assert_clean();
}

#[test]
fn an_allowance_for_something_else_hides_nothing_and_is_reported() {
    let review = notes()
        .allow(Rule::AuthWaiver, "archive_board")
        .allow(Rule::AuthWaiver, "pin_note.key");
    let found = found(&review);
    assert_eq!(found[..2], ["unused_allow -"; 2]);
    assert_eq!(found[2..], self::found(&notes()));
}

#[test]
#[should_panic(expected = "3 findings in 2 tools")]
fn the_assertion_fails_on_a_finding() {
    notes().assert_clean();
}

#[test]
fn only_live_tools_count_towards_the_limit() {
    let one = registry![archive_board].unwrap();
    let copies = (0..20).map(|index| one.prefixed(&format!("team{index}")).unwrap());
    let registry = copies.fold(one.clone(), |all, copy| all.merge(&copy).unwrap());
    let agent = || Agent::builder(Client::new("key").unwrap(), "model", registry.clone());
    let is_crowded = |review: Review| found(&review).contains(&"too_many_tools -".to_owned());
    let first = || Tools::named(["archive_board"]);

    assert!(is_crowded(Review::of(&registry)));
    assert!(is_crowded(Review::of_agent(&agent().build().unwrap())));
    for narrowed in [
        agent().defer_loading(first()),
        agent().tools(Tools::all().except(first())),
    ] {
        assert!(!is_crowded(Review::of_agent(&narrowed.build().unwrap())));
    }
}

#[test]
fn odd_definitions_are_reviewed_or_refused_and_print_as_text() {
    let error = Review::of_definitions(&[json!({"name": "a"}), json!(7)]).unwrap_err();
    assert!(error.to_string().contains("index 1"), "{error}");

    let endless = json!({"properties": {"a": {"$ref": "#/properties/a"}, "b": {"type": "array", "items": {"$ref": "#/properties/b"}}, "c": true}});
    let odd = [
        json!({"name": "", "parameters": 3}),
        json!({"name": "x\u{1b}[2J\ny", "inputSchema": endless}),
    ];
    let printed = Review::of_definitions(&odd).unwrap().findings().to_string();
    assert!(
        printed.contains(r"`x\u{1b}[2J\ny` is not in snake case"),
        "{printed}"
    );
    assert!(!printed.contains('\u{1b}'));
}
