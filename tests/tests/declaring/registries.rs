//! Collecting tools into registries.

use toolkit_core::{Context, Effect, Registry, Tool, registry, tool};

use crate::support::assert_has;

mod drafts {
    /// Clears the screen. To list drafts, use `list_drafts`, not `grep`.
    #[toolkit_core::tool(read_only, group = "drafts", alias = "wipe")]
    pub(super) async fn clear() {}

    /// Lists drafts.
    #[toolkit_core::tool(read_only, group = "drafts")]
    pub(super) async fn list_drafts() {}
}

mod ledger {
    /// Clears the ledger.
    #[toolkit_core::tool(destructive, group = "ledger")]
    pub(super) async fn clear() {}

    /// Wipes the ledger.
    #[toolkit_core::tool(destructive)]
    pub(super) async fn wipe() {}
}

/// Archives.
#[tool(idempotent)]
async fn archive() {}

fn names(registry: &Registry) -> Vec<&str> {
    registry.tools().iter().map(Tool::name).collect()
}

#[test]
fn order_and_bytes_do_not_depend_on_how_tools_were_listed() {
    let listed = registry![drafts::list_drafts, archive, drafts::clear, archive].unwrap();
    let merged = Registry::group("drafts")
        .unwrap()
        .merge(&registry![archive, drafts::clear].unwrap())
        .unwrap();
    assert_eq!(names(&listed), ["archive", "clear", "list_drafts"]);
    let bytes = |registry: &Registry| serde_json::to_string(&registry.definitions()).unwrap();
    assert_eq!(bytes(&listed), bytes(&merged));
}

#[test]
fn a_repeated_name_or_alias_names_both_places() {
    let first = registry![drafts::clear].unwrap();
    for second in [
        registry![ledger::clear].unwrap(),
        registry![ledger::wipe].unwrap(),
    ] {
        let error = first.merge(&second).unwrap_err().to_string();
        assert_has(&error, &first.tools()[0].location().to_string());
        assert_has(&error, &second.tools()[0].location().to_string());
        assert_ne!(
            first.tools()[0].location().line(),
            second.tools()[0].location().line()
        );
    }
    assert_has(
        Registry::collect().unwrap_err().to_string(),
        "two tools answer to",
    );
}

#[test]
fn an_empty_registry_names_the_likely_cause() {
    let error = Registry::group("draft").unwrap_err().to_string();
    assert_has(&error, "did you mean `drafts`?");
    assert_has(&error, "use that_crate as _;");
    assert_has(
        registry![names].unwrap_err().to_string(),
        "registries::names` is not a tool",
    );
    assert!(registry![].is_err());
    assert!(registry![archive].unwrap().filter(|_| false).is_err());
}

#[tokio::test]
async fn prefixes_keep_services_apart() {
    let drafts = Registry::group("drafts").unwrap().prefixed("mail").unwrap();
    let both = drafts.merge(&Registry::group("ledger").unwrap()).unwrap();
    assert_eq!(names(&both), ["clear", "mail_clear", "mail_list_drafts"]);
    assert_has(
        both.get("mail_wipe").unwrap().description(),
        "use `mail_list_drafts`, not `grep`",
    );
    assert_eq!(
        both.call("mail_clear", "", &Context::new()).await.text(),
        "success"
    );

    let writes = both
        .filter(|tool| tool.effect() != Effect::ReadOnly)
        .unwrap();
    assert_eq!(names(&writes), ["clear"]);
    assert!(drafts.prefixed("my mail").is_err());
    assert!(drafts.prefixed(&"x".repeat(60)).is_err());
}

#[test]
fn an_unknown_name_gets_the_nearest_and_is_quoted_safely() {
    let registry = Registry::group("drafts").unwrap();
    let told = |name: &str| registry.resolve(name).unwrap_err().message().to_owned();
    assert_has(told("functions.list_drafts"), "Did you mean `list_drafts`?");
    assert_has(told("weather"), "The tools are `clear`, `list_drafts`.");
    let hostile = told(&"\u{202e}\n".repeat(50_000));
    assert!(hostile.len() < 600 && !hostile.contains(['\u{202e}', '\n']));
}
