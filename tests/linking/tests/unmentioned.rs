//! A program that depends on the library and never names it.

use kit::Registry;

#[test]
fn an_empty_registry_says_how_to_link_the_crate() {
    for result in [Registry::collect(), Registry::group("depot")] {
        let message = result.unwrap_err().to_string();
        assert!(message.contains("add `use that_crate as _;`"), "{message}");
    }
}
