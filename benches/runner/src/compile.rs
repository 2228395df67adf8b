//! Times the compilation of one library of 200 tools, with its dependencies already built.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

use crate::cargo;
use crate::contestant::Contestant;

const TOOLS: usize = 200;

#[derive(Clone, Copy)]
pub struct Compile {
    /// `check` or `build`.
    pub subcommand: &'static str,
    /// Time the rebuild after an edit instead of the first build.
    pub after_edit: bool,
}

impl Compile {
    /// Writes the library and builds its dependencies.
    pub fn prepare(self, contestant: Contestant) -> Result<()> {
        let library = Library(contestant);
        library.create()?;
        self.run(&library).map(drop)
    }

    pub fn measure(self, contestant: Contestant) -> Result<Duration> {
        let library = Library(contestant);
        if self.after_edit {
            library.edit_middle_tool()?;
        } else {
            cargo::output(library.cargo("clean").args(["--package", &library.name()]))?;
        }
        self.run(&library)
    }

    fn run(self, library: &Library) -> Result<Duration> {
        let before = cpu_of_children()?;
        cargo::output(library.cargo(self.subcommand).arg("--ignore-rust-version"))?;
        Ok(cpu_of_children()?.saturating_sub(before))
    }
}

/// A generated package with cargo's stock profiles, in a workspace of its own.
struct Library(Contestant);

impl Library {
    fn name(&self) -> String {
        format!("tools-{}", self.0.name())
    }

    fn folder(&self) -> PathBuf {
        cargo::root().join("target/compile").join(self.name())
    }

    fn cargo(&self, subcommand: &str) -> Command {
        let mut cargo = cargo::command();
        cargo
            .current_dir(self.folder())
            .env("CARGO_INCREMENTAL", "1")
            .arg(subcommand);
        cargo
    }

    fn create(&self) -> Result<()> {
        let dependencies = match self.0 {
            Contestant::Toolkit => r#"toolkit-core = { path = "../../../../toolkit-core" }"#,
            Contestant::AsyncOpenai => "schemars = \"*\"\nserde_json = \"*\"",
            Contestant::Rig => "schemars = \"*\"\nrig-agent = \"*\"\nrig-core = \"*\"",
            Contestant::Rmcp => {
                r#"schemars = "*"
rmcp = { version = "*", default-features = false, features = ["server", "macros"] }"#
            }
            Contestant::Floor => bail!("the floor declares no tools"),
        };
        let manifest = format!(
            r#"[workspace]

[package]
name = "{}"
edition = "2024"

[dependencies]
workload = {{ path = "../../../workload" }}
serde = {{ version = "*", features = ["derive"] }}
{dependencies}
"#,
            self.name()
        );
        let template = cargo::root()
            .join("contestants")
            .join(self.0.name())
            .join("tools.rs");
        let source = template::expand(&fs::read_to_string(template)?, TOOLS);

        let folder = self.folder();
        fs::create_dir_all(folder.join("src"))?;
        fs::write(folder.join("Cargo.toml"), manifest)?;
        // The lockfile pins every `*` to the version that the other rows measure.
        fs::copy(cargo::root().join("Cargo.lock"), folder.join("Cargo.lock"))?;
        Ok(fs::write(folder.join("src/lib.rs"), source)?)
    }

    /// Adds a statement, which also moves every later tool down a line.
    fn edit_middle_tool(&self) -> Result<()> {
        let path = self.folder().join("src/lib.rs");
        let mut source = fs::read_to_string(&path)?;
        let call = source.find(&format!("respond({},", template::number(TOOLS / 2)));
        let line = call.and_then(|call| source[..call].rfind('\n'));
        source.insert_str(
            line.context("no middle tool")?,
            "\n    let limit = limit + 1;",
        );
        Ok(fs::write(path, source)?)
    }
}

fn cpu_of_children() -> Result<Duration> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    let micros = (usage.user_time() + usage.system_time()).num_microseconds();
    Ok(Duration::from_micros(micros.try_into()?))
}
