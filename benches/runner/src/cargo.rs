//! Running cargo and other programs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// The benchmark's workspace.
pub fn root() -> &'static Path {
    let runner = Path::new(env!("CARGO_MANIFEST_DIR"));
    runner.parent().unwrap_or(runner)
}

pub fn command() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(root());
    cargo.env("CARGO_TARGET_DIR", root().join("target"));
    cargo
}

/// What a program printed, or its complaints if it failed.
pub fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command
        .output()
        .with_context(|| format!("cannot start {program}"))?;
    let complaints = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "{program} ended with {}\n{complaints}",
        output.status
    );
    Ok(String::from_utf8(output.stdout)?)
}

/// Builds one package by itself, so that it gets only the features that it asks for.
pub fn build(package: &str) -> Result<()> {
    // rig declares a newer compiler than it needs.
    let flags = ["build", "--release", "--ignore-rust-version", "--package"];
    output(command().args(flags).arg(package)).map(drop)
}

pub fn binary(name: &str) -> PathBuf {
    root().join("target/release").join(name)
}

/// How many crates `package` depends on, leaving out the benchmark's own.
pub fn count_crates(package: &str) -> Result<u32> {
    let flags = [
        "tree",
        "--edges=normal",
        "--prefix=none",
        "--prune=workload",
        "--package",
    ];
    let tree = output(command().args(flags).arg(package))?;
    let crates = tree
        .lines()
        .skip(1)
        .map(|line| line.trim_end_matches(" (*)"));
    Ok(crates.collect::<BTreeSet<_>>().len().try_into()?)
}
