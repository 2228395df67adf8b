//! A crate of generated tools under `target/tmp`.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::{Value, json};

use crate::data::Call;

/// Prints each tool's schema, and the output of each call in `calls.json`.
const MAIN: &str = r#"
#![allow(warnings)]
mod tools;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::task::{Context, Poll, Waker};
use toolkit_core::{StrictSchema, tool};

fn value(argument: &impl Serialize) -> Value {
    serde_json::to_value(argument).unwrap()
}

fn received(arguments: &[(&str, Value)]) -> Value {
    json!({"received": arguments.iter().cloned().collect::<Value>()})
}

fn main() {
    let registries: std::collections::BTreeMap<_, _> = tools::ALL.iter().map(|(index, make)| (*index, make().unwrap())).collect();
    let schemas: Value = registries.iter().map(|(index, it)| (index.to_string(), value(&it.tools()[0].parameters()))).collect();
    let calls: Vec<(usize, Value)> = serde_json::from_slice(&std::fs::read("calls.json").unwrap()).unwrap();
    let outputs = calls.iter().map(|(index, arguments)| {
        let (registry, arguments, ctx) = (&registries[index], arguments.to_string(), toolkit_core::Context::new());
        let call = std::pin::pin!(registry.call(registry.tools()[0].name(), &arguments, &ctx));
        let Poll::Ready(output) = call.poll(&mut Context::from_waker(Waker::noop())) else { panic!("pending") };
        serde_json::from_str::<Value>(output.text()).unwrap()
    });
    println!("{}", json!([schemas, outputs.collect::<Value>()]));
}
"#;

pub(crate) struct Project(PathBuf);

impl Project {
    pub(crate) fn new() -> Self {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("corpus");
        let core = json!(root.join("toolkit-core"));
        let manifest = format!(
            r#"
            package = {{ name = "corpus", edition = "2024" }}
            workspace = {{}}
            profile.dev = {{ debug = false, incremental = false }}
            [dependencies]
            serde = {{ version = "1", features = ["derive"] }}
            serde_json = "1"
            toolkit-core.path = {core}
            "#
        );
        fs::create_dir_all(folder.join("src")).unwrap();
        fs::copy(root.join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
        fs::write(folder.join("Cargo.toml"), manifest).unwrap();
        fs::write(folder.join("src/main.rs"), MAIN).unwrap();
        Self(folder)
    }

    /// Compiles the modules, then again without those that were refused. Returns their errors.
    pub(crate) fn build(&self, modules: Vec<String>) -> BTreeMap<usize, Vec<String>> {
        let mut modules: BTreeMap<_, _> = modules.into_iter().enumerate().collect();
        let refusals = self.compile(&modules);
        modules.retain(|index, _| !refusals.contains_key(index));
        assert_eq!(
            self.compile(&modules),
            BTreeMap::new(),
            "the first pass hid errors"
        );
        refusals
    }

    fn compile(&self, modules: &BTreeMap<usize, String>) -> BTreeMap<usize, Vec<String>> {
        let (mut source, mut all) = (String::new(), String::new());
        for (index, items) in modules {
            writeln!(source, "mod m{index} {{ use crate::*; {items} }}").unwrap();
            write!(all, "({index}, || registry![m{index}::run]),").unwrap();
        }
        let entry = "(usize, fn() -> Result<Registry, RegistryError>)";
        write!(
            source,
            "use toolkit_core::*; pub static ALL: &[{entry}] = &[{all}];"
        )
        .unwrap();
        fs::write(self.0.join("src/tools.rs"), source).unwrap();

        let output = self.cargo(&["build", "--message-format=json"]);
        let mut errors = BTreeMap::<_, Vec<_>>::new();
        for line in serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>() {
            let message = line.unwrap()["message"].take();
            if message["level"] == "error" {
                let span = message["spans"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .find(|it| it["file_name"] == "src/tools.rs");
                let line = span.and_then(|it| usize::try_from(it["line_start"].as_u64()?).ok());
                let index = line.and_then(|line| modules.keys().nth(line - 1));
                let index = index.unwrap_or_else(|| panic!("{}", message["rendered"]));
                errors
                    .entry(*index)
                    .or_default()
                    .push(message["message"].as_str().unwrap().to_owned());
            }
        }
        assert_eq!(
            output.status.success(),
            errors.is_empty(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        errors
    }

    /// The schemas by index, and the output of each call.
    pub(crate) fn run(&self, calls: &[&Call]) -> (BTreeMap<String, Value>, Vec<Value>) {
        let calls: Value = calls
            .iter()
            .map(|it| json!([it.definition, it.arguments]))
            .collect();
        fs::write(self.0.join("calls.json"), calls.to_string()).unwrap();
        let output = self.cargo(&["run"]);
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        serde_json::from_slice(&output.stdout).unwrap()
    }

    fn cargo(&self, arguments: &[&str]) -> Output {
        let mut cargo = Command::new(env!("CARGO"));
        cargo
            .args(arguments)
            .args(["--offline", "--quiet", "--target-dir", "target"]);
        cargo.current_dir(&self.0).output().unwrap()
    }
}
