#![allow(
    unused_variables,
    dead_code,
    clippy::unused_async,
    reason = "only the declarations matter"
)]

use std::fs;
use std::path::PathBuf;

use serde::Deserialize;
use toolkit_core::{StrictSchema, registry, tool};
use toolkit_test::Snapshot;

const FIXTURE: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/tests/fixtures/snapshot-v1.json"
);

/// Declares a function for each version of a tool.
macro_rules! versions {
    ($($function:ident [$($option:tt)*] ($($parameter:tt)*);)*) => {$(
        /// Do the thing.
        #[tool($($option)*)]
        async fn $function($($parameter)*) {}
    )*};
}

macro_rules! snapshot {
    ($($tool:path),*) => { Snapshot::of(&registry![$($tool),*].unwrap()) };
}

macro_rules! assert_changes {
    ($old:path => $new:path, $expected:expr) => {
        assert_eq!(
            snapshot!($new).changes_since(&snapshot!($old)).to_string(),
            $expected
        )
    };
}

macro_rules! types {
    ($module:ident { $($state:ident),* } { $($variant:tt)* } $leaf:ty) => {
        mod $module {
            use super::{Deserialize, StrictSchema};

            #[derive(Deserialize, StrictSchema)]
            pub(super) enum State { $($state),* }

            #[derive(Deserialize, StrictSchema)]
            #[serde(tag = "kind")]
            pub(super) enum Payment { $($variant)* }

            #[derive(Deserialize, StrictSchema)]
            pub(super) struct Tree { value: $leaf, children: Vec<Tree> }
        }
    };
}

types!(wide { Open, Paid, Void } { Card { digits: u16 }, Cash { cents: u32 }, Gift { code: String } } u16);
types!(narrow { Open, Paid } { Card { digits: u8 }, Cash { cents: u32 } } u8);

versions! {
    gated [destructive, name = "t"] (id: u8);
    ungated [idempotent, name = "t"] (id: u8);
    reading [read_only, name = "t"] (id: u8);
    untrusted [read_only, open_world, name = "t"] (id: u8);
    renamed [destructive, name = "u"] (id: u8);
    aliased [destructive, name = "u", alias = "t"] (id: u8);
    aliased_and_ungated [idempotent, name = "u", alias = "t"] (id: u8);
    optional [destructive, name = "t"] (id: Option<u8>);
    one_more [destructive, name = "t"] (id: u8, note: Option<String>, reason: String);
    fractional [destructive, name = "t"] (id: f64);
    textual [destructive, name = "t"] (id: String);
    patterned [destructive, name = "t"] (#[strict(pattern = "^A$")] id: String);
    listed [destructive, name = "t"] (id: wide::State);
    ten [destructive, name = "t"] (#[strict(default = 10)] id: u8);
    twenty [destructive, name = "t"] (#[strict(default = 20)] id: u8);
    wide_types [read_only, name = "t"] (state: Option<wide::State>, pay: wide::Payment, tree: wide::Tree);
    narrow_types [read_only, name = "t"] (state: Option<narrow::State>, pay: narrow::Payment, tree: narrow::Tree);
    any_text [read_only, text, name = "raw"] (input: &str);
    digits [read_only, regex = "[0-9]+", name = "raw"] (input: &str);
}

/// Something else entirely.
#[tool(read_only, open_world)]
async fn other() {}

/// Do the thing, in new words.
#[tool(destructive, name = "t")]
async fn reworded(
    /// Which one.
    id: u8,
) {
}

fn stored() -> Snapshot {
    snapshot!(aliased, digits, other)
}

fn scratch(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name)
}

#[test]
fn a_name_may_go_only_if_an_alias_stays() {
    assert_changes!(gated => gated, "");
    assert_changes!(gated => renamed, "breaking: `t` was renamed to `u` without an alias; add `alias = \"t\"`");
    assert_changes!(gated => aliased, "harmless: `t` is now `u`, with the old name as an alias");
    assert_changes!(aliased => renamed, "breaking: `u` no longer answers to `t`");
    assert_changes!(gated => other, "breaking: `t` was removed\nharmless: `other` was added");
}

#[test]
fn less_care_is_breaking_also_behind_a_rename() {
    assert_changes!(ungated => reading, "breaking: `t` had its effect weakened from `idempotent` to `read_only`");
    assert_changes!(reading => gated, "harmless: `t` had its effect strengthened from `read_only` to `destructive`");
    assert_changes!(untrusted => reading, "breaking: `t` no longer marks its output as untrusted");
    assert!(
        snapshot!(aliased_and_ungated)
            .changes_since(&snapshot!(gated))
            .is_breaking()
    );
}

#[test]
fn parameters_may_widen_and_not_narrow() {
    assert_changes!(gated => optional, "harmless: `t.id` now takes null");
    assert_changes!(optional => gated, "breaking: `t.id` no longer takes null");
    assert_changes!(gated => one_more, "breaking: `t.reason` was added, and is required\nharmless: `t.note` was added, and is optional");
    assert_changes!(one_more => gated, "breaking: `t.note` was removed\nbreaking: `t.reason` was removed");
    assert_changes!(textual => patterned, "breaking: `t.id` was narrowed: `pattern` went from none to \"^A$\"");
    assert_changes!(listed => textual, "harmless: `t.id` now takes free text");
    assert_changes!(textual => listed, "breaking: `t.id` no longer takes free text");
    assert_changes!(any_text => digits, "breaking: `raw` has a new grammar");
    assert_changes!(digits => any_text, "harmless: `raw` no longer has a grammar");
    assert!(
        !snapshot!(fractional)
            .changes_since(&snapshot!(gated))
            .is_breaking()
    );
    assert!(
        snapshot!(gated)
            .changes_since(&snapshot!(fractional))
            .is_breaking()
    );
}

#[test]
fn new_words_are_harmless_and_a_new_default_is_not() {
    assert_changes!(gated => reworded, "harmless: `t` has a new description\nharmless: `t.id` has a new description");
    assert_changes!(ten => twenty, "breaking: `t.id` had its default changed from 10 to 20");
    assert!(
        !snapshot!(ten)
            .changes_since(&snapshot!(gated))
            .is_breaking()
    );
}

#[test]
fn changes_are_found_inside_enums_and_recursive_types() {
    assert_changes!(wide_types => narrow_types, "\
breaking: `t.pay.digits` was narrowed: `maximum` went from 65535 to 255
breaking: `t.pay` no longer takes the variant \"Gift\"
breaking: `t.state` no longer takes \"Void\"
breaking: `t.tree.value` was narrowed: `maximum` went from 65535 to 255");
    let back = snapshot!(wide_types).changes_since(&snapshot!(narrow_types));
    assert_eq!((back.len(), back.is_breaking()), (4, false), "{back}");
}

#[test]
fn format_1_is_read_and_written() {
    stored().assert_matches(FIXTURE);
    let path = scratch("new/folder/saved.json");
    stored().save(&path).unwrap();
    assert!(
        fs::read_to_string(path)
            .unwrap()
            .lines()
            .eq(fs::read_to_string(FIXTURE).unwrap().lines())
    );
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let path = scratch("windows.json");
    let text = fs::read_to_string(FIXTURE)
        .unwrap()
        .replace('\n', "\r\n\r\n");
    fs::write(&path, format!("\u{feff}{text}")).unwrap();
    assert_eq!(Snapshot::load(path).unwrap(), stored());
}

#[test]
fn a_bad_file_gets_its_path_and_cause() {
    let path = scratch("bad.json");
    for (text, cause) in [
        (
            r#"{"format": "toolkit-snapshot", "version": 2}"#,
            "format version 2 is unknown",
        ),
        ("{\n<<<<<<<", "line 2"),
    ] {
        fs::write(&path, text).unwrap();
        let error = Snapshot::load(&path).unwrap_err().to_string();
        assert!(
            error.contains("bad.json") && error.contains(cause),
            "{error}"
        );
    }
}

#[test]
fn each_assertion_fails_on_what_it_guards() {
    // The variable turns both assertions into a save.
    if std::env::var_os("TOOLKIT_UPDATE_SNAPSHOTS").is_some() {
        return;
    }
    let failure = |assert: fn(&Snapshot, PathBuf), now: Snapshot, name| {
        let panic = std::panic::catch_unwind(|| assert(&now, scratch(name))).err()?;
        panic.downcast_ref::<String>().cloned()
    };
    snapshot!(gated).save(scratch("gated.json")).unwrap();

    assert_eq!(
        failure(
            Snapshot::assert_compatible,
            snapshot!(reworded),
            "gated.json"
        ),
        None
    );
    assert!(
        failure(Snapshot::assert_matches, snapshot!(reworded), "gated.json")
            .unwrap()
            .contains("harmless: `t`")
    );
    assert!(
        failure(
            Snapshot::assert_compatible,
            snapshot!(ungated),
            "gated.json"
        )
        .unwrap()
        .contains("weakened")
    );
    assert!(
        failure(
            Snapshot::assert_compatible,
            snapshot!(gated),
            "missing.json"
        )
        .unwrap()
        .contains("TOOLKIT_UPDATE_SNAPSHOTS=1")
    );
}
