//! Saying how a request differs from a recorded one.

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::path::Path;

use serde_json::Value;

use crate::printing::clipped;

const SHOWN_CHANGES: usize = 10;
const SHOWN_CHARS: usize = 80;
/// How much of two long values is shown before the point where they part.
const LEAD_CHARS: usize = 20;

/// One line for each difference, such as `tools[get_invoice].description was "..", is now ".."`.
pub(super) fn between(recorded: &Value, sent: &Value) -> Vec<String> {
    let mut changes = Vec::new();
    compare("", Some(recorded), Some(sent), &mut changes);
    changes
}

pub(super) fn report(path: &Path, requests: usize, changes: &[String]) -> String {
    let mut text = format!(
        "{} is stale: it has no reply for {requests} of the requests. Against the nearest recorded ones:",
        path.display()
    );
    for change in changes.iter().take(SHOWN_CHANGES) {
        _ = write!(text, "\n  {change}");
    }
    if changes.len() > SHOWN_CHANGES {
        _ = write!(text, "\n  and {} more", changes.len() - SHOWN_CHANGES);
    }
    text + "\nIf the change is meant, record again: set TOOLKIT_RECORD=1 for a test, or pass --record to `eval`."
}

fn compare(path: &str, old: Option<&Value>, new: Option<&Value>, changes: &mut Vec<String>) {
    let change = match (old, new) {
        _ if old == new => return,
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            for key in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
                let path = format!("{path}.{key}");
                compare(&path, old.get(key), new.get(key), changes);
            }
            return;
        }
        (Some(Value::Array(old)), Some(Value::Array(new)))
            if old.iter().chain(new).all(Value::is_object) =>
        {
            return compare_lists(path, old, new, changes);
        }
        (Some(old), Some(new)) => {
            let (old, new) = (old.to_string(), new.to_string());
            let shared = old.chars().zip(new.chars()).take_while(|(a, b)| a == b);
            let skipped = shared.count().saturating_sub(LEAD_CHARS);
            let (old, new) = (excerpt(&old, skipped), excerpt(&new, skipped));
            format!("was {old}, is now {new}")
        }
        (None, Some(new)) => format!("is new: {}", excerpt(&new.to_string(), 0)),
        (_, None) => "is gone".to_owned(),
    };
    let path = clipped(path.trim_start_matches('.'), 2 * SHOWN_CHARS);
    changes.push(format!("{path} {change}"));
}

/// Tools are paired by name, so that adding one does not change all that follow it.
fn compare_lists(path: &str, old: &[Value], new: &[Value], changes: &mut Vec<String>) {
    let earlier_changes = changes.len();
    if path.rsplit('.').next() == Some("tools") {
        let names: BTreeSet<_> = old.iter().chain(new).map(tool_name).collect();
        for name in names {
            let [old, new] = [old, new].map(|tools| tools.iter().find(|it| tool_name(it) == name));
            compare(&format!("{path}[{name}]"), old, new, changes);
        }
    }
    if changes.len() == earlier_changes {
        for index in 0..old.len().max(new.len()) {
            let path = format!("{path}[{index}]");
            compare(&path, old.get(index), new.get(index), changes);
        }
    }
}

fn tool_name(tool: &Value) -> &str {
    let mut names = ["name", "server_label", "type"].into_iter();
    names.find_map(|key| tool[key].as_str()).unwrap_or_default()
}

fn excerpt(text: &str, skipped: usize) -> String {
    if skipped == 0 || text.chars().count() <= SHOWN_CHARS {
        return clipped(text, SHOWN_CHARS);
    }
    let rest: String = text.chars().skip(skipped).collect();
    format!("…{}", clipped(&rest, SHOWN_CHARS))
}
