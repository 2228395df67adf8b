//! Functions as people have already written them.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use toolkit_core::{Context, Effect, Registry, StrictSchema, ToolError, registry, tool};

use crate::support::{call, code, schema};

#[derive(Debug, Deserialize, StrictSchema)]
struct Row<'a> {
    name: &'a str,
}

type Label<'a> = Option<&'a str>;

/// Borrows in every way.
#[tool(read_only)]
#[allow(clippy::too_many_arguments, clippy::needless_lifetimes)]
#[allow(clippy::unused_async, reason = "the macro must not repeat this")]
async fn borrows<'a>(
    text: &'a str,
    rows: &[Row<'a>],
    row: &Row<'_>,
    label: Label<'_>,
    bytes: Option<&[u8]>,
    size: core::option::Option<&u8>,
    words: Vec<&str>,
    path: &Path,
    note: Cow<'_, str>,
) -> &'a str {
    assert_eq!((rows[0].name, row.name, label), ("a", "b", Some("c")));
    assert_eq!((bytes, size), (Some(&[1][..]), None));
    assert_eq!((words, path, &*note), (vec!["d"], Path::new("e"), "f"));
    text
}

#[tokio::test]
async fn borrowed_parameters() {
    let arguments = json!({
        "text": "ok", "rows": [{"name": "a"}], "row": {"name": "b"}, "label": "c",
        "bytes": [1], "size": null, "words": ["d"], "path": "e", "note": "f",
    });
    assert_eq!(
        call(&registry![borrows].unwrap(), &arguments.to_string())
            .await
            .text(),
        "ok"
    );
}

/// Has odd names and other attributes.
#[tracing::instrument(skip_all)]
#[tool(read_only)]
#[tracing::instrument(name = "inner", skip_all)]
#[inline]
pub(crate) async fn r#match(
    mut r#type: u8,
    _unused: bool,
    #[allow(unused_variables)] spare: bool,
    #[cfg(any())] absent: Missing,
    #[strict(rename = "self")] own: u8,
    #[strict(as = String)] address: std::net::SocketAddr,
) -> u16 {
    r#type += own;
    u16::from(r#type) + address.port()
}

#[tokio::test]
async fn odd_names_and_other_attributes() {
    let registry = registry![r#match].unwrap();
    assert_eq!(registry.tools()[0].name(), "match");
    assert_eq!(
        schema(&registry)["required"],
        json!(["type", "unused", "spare", "self", "address"])
    );
    let output = call(
        &registry,
        r#"{"type":1,"unused":true,"spare":true,"self":2,"address":"1.1.1.1:80"}"#,
    )
    .await;
    assert_eq!(output.text(), "83");
}

macro_rules! getter {
    ($name:ident, $docs:expr, $group:literal, $parameter:ident: $type:ty, $max:expr, $body:block) => {
        #[doc = $docs]
        #[tool(read_only, group = $group)]
        async fn $name(
            #[strict(max_length = $max)] $parameter: $type,
            extra: Option<u8>,
        ) -> String {
            assert_eq!(extra, None);
            $body
        }
    };
}

getter!(shout, concat!("Shouts", "."), "made", words: &str, 3, { words.to_uppercase() });

#[tokio::test]
async fn a_function_made_by_a_macro() {
    let registry = Registry::group("made").unwrap();
    assert_eq!(registry.tools()[0].description(), "Shouts.");
    assert_eq!(call(&registry, r#"{"words":"hey"}"#).await.text(), "HEY");
}

#[derive(Clone)]
struct Desk {
    name: &'static str,
}

trait Greets {
    async fn greet(&self) -> String;
}

#[tool(group = "desk")]
impl Desk {
    const CLOSED: &str = "closed";

    /// Names the desk.
    #[tool(read_only)]
    async fn desk_name(&self) -> &str {
        self.name
    }

    /// Closes the desk.
    #[tool(destructive, preview = Self::describe_closing)]
    async fn close_desk(self: Arc<Self>, #[inject] _same: &Self, until: u8) -> String {
        format!("{} {until}", Self::CLOSED)
    }

    #[allow(clippy::unused_async)]
    async fn describe_closing(self: Arc<Self>, _: &Self, until: u8) -> String {
        format!("Close {} until {until}", self.name)
    }

    /// Needs no desk.
    #[tool(read_only)]
    async fn opening_hour() -> u8 {
        9
    }

    /// Is compiled out.
    #[cfg(any())]
    #[tool(read_only)]
    async fn absent(&self) {}
}

#[tool(group = "desk")]
impl Greets for Desk {
    /// Greets.
    #[tool(read_only)]
    async fn greet(&self) -> String {
        format!("{} here", self.name)
    }
}

#[tokio::test]
async fn methods_take_their_receiver_from_the_context() {
    let registry = Registry::group("desk").unwrap();
    let ctx = Context::new().with(Arc::new(Desk { name: "front" }));
    assert_eq!(registry.call("desk_name", "", &ctx).await.text(), "front");
    assert_eq!(registry.call("greet", "", &ctx).await.text(), "front here");
    assert_eq!(registry.call("opening_hour", "", &ctx).await.text(), "9");
    let proposal = registry
        .call("close_desk", r#"{"until":5}"#, &ctx)
        .await
        .into_proposal()
        .unwrap();
    assert_eq!(proposal.summary(), "Close front until 5");
    assert_eq!(
        registry
            .call_approved(proposal.approve(), &ctx)
            .await
            .text(),
        "closed 5"
    );
    assert_eq!(
        registry![Desk::desk_name, Desk::greet]
            .unwrap()
            .tools()
            .len(),
        2
    );
}

mod renamed {
    use toolkit_core as kit;

    #[derive(serde::Deserialize, kit::StrictSchema)]
    #[strict(crate = kit)]
    pub(super) struct Id(u8);

    /// Names the owner.
    #[kit::tool(read_only, crate = kit)]
    pub(super) async fn whoami(#[inject] context: &kit::Context, id: Id) -> String {
        format!("{} {}", context.owner_id().unwrap_or_default(), id.0)
    }
}

#[tokio::test]
async fn a_renamed_dependency() {
    let registry = registry![renamed::whoami].unwrap();
    assert_eq!(schema(&registry)["required"], json!(["id"]));
    assert_eq!(
        registry
            .call("whoami", r#"{"id":1}"#, &Context::new().owner("ann"))
            .await
            .text(),
        "ann 1"
    );
}

const PATIENCE: Duration = Duration::from_secs(7);

/// Has every option.
#[tool(
    idempotent,
    name = "set-status",
    alias = "mark",
    alias = "flag",
    group = "options",
    timeout = "90s",
    max_output = 500,
    open_world
)]
async fn set_status(
    #[strict(not_auth = "a coin's ticker")] token: Option<String>,
) -> Result<Option<String>, ToolError> {
    Ok(token)
}

/// Waits.
#[tool(read_only, timeout = PATIENCE)]
async fn wait() {}

#[tokio::test]
async fn options_are_reported() {
    let registry = registry![set_status, wait].unwrap();
    let tool = registry.get("mark").unwrap();
    assert_eq!(
        (tool.name(), tool.group(), tool.effect()),
        ("set-status", Some("options"), Effect::Idempotent)
    );
    assert_eq!(
        (tool.timeout(), tool.max_output(), tool.is_open_world()),
        (Some(Duration::from_secs(90)), Some(500), true)
    );
    assert_eq!(tool.aliases().collect::<Vec<_>>(), ["mark", "flag"]);
    assert_eq!(
        (tool.waivers()[0].path(), tool.waivers()[0].reason()),
        ("token", "a coin's ticker")
    );
    assert!(tool.location().file().ends_with("functions.rs"));
    assert_eq!(registry.get("wait").unwrap().timeout(), Some(PATIENCE));
    assert_eq!(tool.effect().to_string(), "idempotent");

    assert!(
        !serde_json::to_string(&registry.definitions())
            .unwrap()
            .contains("mark")
    );
    assert_eq!(
        code(&registry.call("set_status", "{}", &Context::new()).await),
        "unknown_tool"
    );
}

#[derive(Deserialize, StrictSchema)]
struct Copies(u8);

#[derive(Deserialize, StrictSchema)]
struct PageRange {
    first: u8,
    last: u8,
}

/// Destructures its parameters.
#[tool(read_only)]
async fn print(
    Copies(count): Copies,
    &PageRange { first, last }: &PageRange,
    ask_password: Option<bool>,
) -> u8 {
    count * (last - first) + u8::from(ask_password.is_some())
}

#[tokio::test]
async fn a_pattern_names_its_parameter_and_a_flag_is_no_credential() {
    let arguments = r#"{"count": 2, "page_range": {"first": 1, "last": 4}, "ask_password": true}"#;
    assert_eq!(
        call(&registry![print].unwrap(), arguments).await.text(),
        "7"
    );
}

struct Optional(u8);

#[cfg_attr(test, tool(group = "optional"))]
impl Optional {
    /// Is a tool in this build.
    #[cfg_attr(test, tool(read_only), inline)]
    async fn present(&self, #[cfg_attr(test, strict(default = 3))] more: u8) -> u8 {
        self.0 + more
    }

    /// Is not.
    #[cfg_attr(not(test), tool(destructive))]
    async fn absent(#[cfg_attr(not(test), inject)] _ctx: &Context) {}
}

#[cfg_attr(test, doc = "Is described only in this build.")]
#[cfg_attr(test, tool(read_only, group = "optional"))]
async fn reveal(#[cfg_attr(test, inject)] optional: &Optional) -> u8 {
    optional.0
}

#[tokio::test]
async fn every_attribute_can_be_conditional() {
    let (registry, ctx) = (
        Registry::group("optional").unwrap(),
        Context::new().with(Optional(1)),
    );
    assert_eq!(registry.tools().len(), 2);
    assert_eq!(registry.call("present", "{}", &ctx).await.text(), "4");
    assert_eq!(registry.call("reveal", "{}", &ctx).await.text(), "1");
    Optional::absent(&ctx).await;
}

/// Sorts the scores and adds a bonus.
///
/// # Arguments
///
/// * `extra` - Points on top.
#[tool(read_only)]
async fn rank(
    scores: Option<&mut [u8]>,
    #[strict(rename = "bonus")] extra: Option<&mut u8>,
) -> String {
    let scores = scores.unwrap_or_default();
    scores.sort_unstable();
    format!("{scores:?} {:?}", extra.map(std::mem::take))
}

#[tokio::test]
async fn an_optional_parameter_may_be_borrowed_mutably() {
    let output = call(&registry![rank].unwrap(), r#"{"scores":[2,1],"bonus":3}"#).await;
    assert_eq!(output.text(), "[1, 2] Some(3)");
}

#[test]
fn a_renamed_parameter_keeps_its_item_in_the_arguments_list() {
    let bonus = schema(&registry![rank].unwrap())["properties"]["bonus"].take();
    assert_eq!(bonus["description"], "Points on top.");
}
