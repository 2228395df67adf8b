//! Checks the requests that the other tests sent against OpenAI's published schema.
//!
//! Run those tests first, with `TOOLKIT_REQUEST_LOG` set to an absolute path, and then this one
//! with the same setting.

use std::path::Path;
use std::{env, fs};

use serde_json::Value;

fn read(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

#[test]
#[ignore = "reads ../shared, and the TOOLKIT_REQUEST_LOG of an earlier test run"]
fn every_logged_request_fits_the_published_schema() {
    let log =
        env::var_os("TOOLKIT_REQUEST_LOG").expect("TOOLKIT_REQUEST_LOG names the log to check");
    let files = fs::read_dir(log).expect("an earlier test run has written the log");
    let files: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    assert!(!files.is_empty(), "no request was logged");

    let schema =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/reference/responses.schema.json");
    let validator = jsonschema::validator_for(&read(&schema)).unwrap();
    let invalid: Vec<_> = files
        .iter()
        .filter_map(|file| {
            let request = read(file);
            let error = validator.validate(&request).err()?;
            Some(format!(
                "{} at {}: {}",
                file.display(),
                error.instance_path(),
                error.masked()
            ))
        })
        .collect();
    println!("checked {} requests", files.len());
    assert!(invalid.is_empty(), "{invalid:#?}");
}
