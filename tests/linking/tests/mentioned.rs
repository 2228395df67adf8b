//! A program that names the library once, and none of its items.

use std::pin::pin;
use std::task::{self, Poll, Waker};

use depot_tools as _;
use kit::{Context, Registry, Tool, tool};

/// Say whether the depot is open.
#[tool(read_only, crate = kit)]
async fn is_open() -> bool {
    true
}

#[test]
fn the_tools_of_both_crates_are_collected_in_order() {
    let registry = Registry::collect().unwrap();
    let names: Vec<_> = registry.tools().iter().map(Tool::name).collect();
    assert_eq!(
        names,
        ["count_shelves", "empty_bin", "is_open", "reserved_by"]
    );
    assert_eq!(Registry::group("depot").unwrap().tools().len(), 2);
}

#[test]
fn a_renamed_context_is_injected_and_stays_out_of_the_schema() {
    let (registry, ctx) = (Registry::collect().unwrap(), Context::new().owner("ann"));
    let schema = registry.get("reserved_by").unwrap().parameters().unwrap();
    assert!(schema.get().contains(r#""required":["bin"]"#), "{schema}");

    let call = pin!(registry.call("reserved_by", "{}", &ctx));
    let output = call.poll(&mut task::Context::from_waker(Waker::noop()));
    assert_eq!(
        output.map(kit::Output::into_text),
        Poll::Ready("ann has bin 1".into())
    );
}
