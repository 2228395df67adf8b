//! What compiles, and what the compiler says when it does not.
//!
//! After changing a message, run with `TRYBUILD=overwrite` and read the snapshots as a user would.

#[test]
fn ui() {
    let cases = trybuild::TestCases::new();
    cases.compile_fail("fail/*.rs");
    cases.pass("pass/*.rs");
}

#[test]
fn the_readme_shows_a_real_error() {
    let readme = include_str!("../../README.md");
    let lines = include_str!("fail/readme.stderr").lines();
    let without_path: Vec<_> = lines.filter(|line| !line.contains("-->")).collect();
    assert!(readme.contains(&without_path.join("\n")));
}
