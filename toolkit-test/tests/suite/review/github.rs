//! The review on tools that were written without it.

use std::fs;

use serde_json::Value;
use toolkit_test::{Review, Rule};

#[test]
#[ignore = "reads ../shared"]
fn the_github_mcp_server_gets_the_counts_in_the_manual() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../shared/data/github-mcp");
    let paths = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> = paths
        .filter(|it| it.extension().is_some_and(|it| it == "snap"))
        .collect();
    paths.sort();
    let read = |path| serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    let definitions: Vec<Value> = paths.iter().map(read).collect();

    let findings = Review::of_definitions(&definitions).unwrap().findings();
    println!("{findings}");

    let manual = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/review.md");
    let manual = fs::read_to_string(manual).unwrap();
    let (_, measured) = manual.split_once("## How often it is wrong").unwrap();
    for rule in Rule::ALL {
        let row = measured
            .lines()
            .find_map(|line| line.strip_prefix(&format!("| `{rule}` | ")));
        let stated = row.map_or(0, |row| row.split(' ').next().unwrap().parse().unwrap());
        let count = findings.iter().filter(|it| it.rule() == *rule).count();
        assert_eq!(count, stated, "{rule}");
    }
}
