//! Saves accepted requests, so that a whole test suite's traffic can be checked afterwards.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex};
use std::{env, fs};

use serde_json::Value;

use super::Request;
use super::session::lock;

/// Fingerprints of the settings and input items that this process has saved.
static SEEN: LazyLock<Mutex<HashSet<u64>>> = LazyLock::new(Mutex::default);

pub(super) struct RequestLog {
    directory: PathBuf,
    dictated: HashSet<Value>,
}

impl RequestLog {
    pub(super) fn from_env() -> Option<Self> {
        let directory = env::var_os("TOOLKIT_REQUEST_LOG").filter(|path| !path.is_empty())?;
        Some(Self {
            directory: directory.into(),
            dictated: HashSet::new(),
        })
    }

    /// Items that a script spelled out are the test's words, and are often wrong on purpose. A
    /// client that sends them back unchanged has done its job.
    pub(super) fn leave_out(&mut self, items: &[Value]) {
        self.dictated.extend(items.iter().cloned());
    }

    /// Saves the request if its settings or any of its items are new.
    ///
    /// Panics if it cannot, since a check of a partial log would pass for the wrong reason.
    pub(super) fn append(&self, request: &Request) {
        let mut body = request.json().clone();
        let mut input = body["input"].take();
        let mut parts = vec![hash(&body)];
        if let Value::Array(items) = &mut input {
            items.retain(|item| !self.dictated.contains(item));
            parts.extend(items.iter().map(fingerprint));
        } else {
            parts.push(fingerprint(&input));
        }
        let mut seen = lock(&SEEN);
        let known = seen.len();
        seen.extend(parts);
        if seen.len() == known {
            return;
        }
        if request.json().get("input").is_some() {
            body["input"] = input;
        } else if let Some(fields) = body.as_object_mut() {
            fields.remove("input");
        }
        let file = self.directory.join(format!("{:016x}.json", hash(&body)));
        if let Err(error) =
            fs::create_dir_all(&self.directory).and_then(|()| fs::write(&file, body.to_string()))
        {
            panic!(
                "cannot write {} for TOOLKIT_REQUEST_LOG: {error}",
                file.display()
            );
        }
    }
}

/// The same for items that differ only in their digits, such as the calls of a long simulation.
fn fingerprint(item: &Value) -> u64 {
    hash(&item.to_string().replace(|c: char| c.is_ascii_digit(), "0"))
}

fn hash(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
