//! Expands a contestant's `tools.rs` to any number of tools.
//!
//! The lines between `// each tool` and `// end` are repeated, with `NNN` replaced by the tool's
//! number. The tools that run and the tools whose compilation is timed thus have one source.

use std::path::Path;
use std::{env, fs, io};

/// How many tools an agent has.
pub const AGENT_TOOLS: usize = 20;

/// A tool's number as it stands in names.
pub fn number(tool: usize) -> String {
    format!("{tool:03}")
}

pub fn expand(template: &str, tools: usize) -> String {
    let mut source = String::new();
    for section in template.split("// each tool\n") {
        let (repeated, rest) = section.split_once("// end\n").unwrap_or(("", section));
        source.extend((0..tools).map(|tool| repeated.replace("NNN", &number(tool))));
        source.push_str(rest);
    }
    source
}

/// From a build script: expands `template` into `$OUT_DIR/{name}`.
pub fn generate(template: &str, tools: usize, name: &str) -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let out_dir = env::var("OUT_DIR").map_err(io::Error::other)?;
    fs::write(Path::new(&out_dir).join(name), expand(template, tools))
}
