//! What compiles, and what the compiler says when it does not.
//!
//! After changing a message, run with `TRYBUILD=overwrite` and read the snapshots as a user would.

#[test]
fn ui() {
    let cases = trybuild::TestCases::new();
    cases.compile_fail("fail/*.rs");
    cases.pass("pass/*.rs");
}
