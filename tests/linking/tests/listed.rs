//! A program that lists the library's tools one by one.

use kit::{Schema, registry};

/// Has the same body and signature as the next, which an optimiser may merge with it.
#[kit::tool(read_only, crate = kit)]
async fn peek() {}

/// Has the same body and signature as the last.
#[kit::tool(destructive, crate = kit)]
async fn purge() {}

#[test]
fn a_listed_function_is_its_own_tool() {
    let registry = registry![depot_tools::reserved_by, purge].unwrap();
    let names: Vec<_> = registry.tools().iter().map(kit::Tool::name).collect();
    assert_eq!(names, ["purge", "reserved_by"]);
    assert_eq!(registry![peek].unwrap().tools()[0].name(), "peek");
}

#[test]
fn a_type_derives_its_schema_under_the_new_name() {
    let schema = Schema::<depot_tools::Bin>::new();
    assert!(schema.json().get().contains(r#""maximum":9"#));
}
