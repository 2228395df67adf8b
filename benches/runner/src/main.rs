//! Builds the contestants, measures them side by side and reports. See `README.md`.

mod cargo;
mod chart;
mod compile;
mod contestant;
mod mock;
mod outcome;
mod probe;
mod rows;
mod table;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use serde_json::json;

use crate::contestant::Contestant;
use crate::outcome::{Figure, Outcome};
use crate::rows::Row;

/// Measure toolkit beside its peers, against a scripted server.
#[derive(Parser)]
struct Options {
    /// Rows to measure, by the start of their names [default: all]
    rows: Vec<String>,
    /// Measure only these contestants [default: all]
    #[arg(long, value_delimiter = ',')]
    only: Vec<Contestant>,
    /// Rounds to take the median of
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
    /// Folder for results.md, results.json and chart.svg
    #[arg(long, default_value_os_t = cargo::root().join("target/results"))]
    out: PathBuf,
    /// List the rows and stop
    #[arg(long)]
    list: bool,
    /// Run each contestant under this command, such as "perf record -o perf.data"
    #[arg(long, value_delimiter = ' ')]
    under: Vec<String>,
}

impl Options {
    fn rows(&self) -> Result<Vec<Row>> {
        let mut rows = rows::all();
        for name in &self.rows {
            let known = rows.iter().any(|row| row.name.starts_with(name));
            ensure!(known, "no row starts with `{name}`; see --list");
        }
        if !self.rows.is_empty() {
            rows.retain(|row| self.rows.iter().any(|name| row.name.starts_with(name)));
        }
        if !self.only.is_empty() {
            rows.retain_mut(|row| {
                row.entries
                    .retain(|entry| self.only.contains(&entry.contestant));
                !row.entries.is_empty()
            });
        }
        Ok(rows)
    }

    /// Takes turns within each round, so that a busy moment hits every contestant alike.
    fn measure(&self, row: &Row) -> Result<Outcome> {
        for entry in &row.entries {
            entry.probe.prepare(entry.contestant)?;
        }
        let mut samples = vec![Vec::new(); row.entries.len()];
        for round in 0..self.rounds {
            for (entry, samples) in row.entries.iter().zip(&mut samples) {
                if round < entry.probe.most_rounds() {
                    let sample = entry.probe.measure(entry.contestant, &self.under);
                    samples.push(sample.context(entry.label)?);
                }
            }
        }
        let figures = row.entries.iter().zip(samples);
        let figures = figures.map(|(entry, samples)| Figure::new(entry.label, samples));
        Ok(Outcome::new(row, figures.collect()))
    }

    /// Writes the result files and returns the tables.
    fn save(&self, machine: &str, outcomes: &[Outcome]) -> Result<String> {
        let markdown = format!(
            "{}{machine}. Rounds: {}.\n",
            table::render(outcomes),
            self.rounds
        );
        let results = json!({"machine": machine, "rows": outcomes});
        fs::create_dir_all(&self.out)?;
        fs::write(self.out.join("results.md"), &markdown)?;
        fs::write(self.out.join("results.json"), format!("{results:#}\n"))?;
        fs::write(self.out.join("chart.svg"), chart::render(outcomes))?;
        Ok(markdown)
    }
}

fn machine() -> Result<String> {
    let cpus = fs::read_to_string("/proc/cpuinfo")?;
    let model = cpus
        .lines()
        .find_map(|line| line.strip_prefix("model name\t: "));
    let cores = std::thread::available_parallelism()?;
    let cargo = cargo::output(cargo::command().arg("--version"))?;
    Ok(format!(
        "{}, {cores} cores, {}",
        model.unwrap_or("Unknown CPU"),
        cargo.trim()
    ))
}

fn main() -> Result<()> {
    let options = Options::parse();
    let rows = options.rows()?;
    if options.list {
        for row in rows {
            println!("{:20}{}", row.name, row.title);
        }
        return Ok(());
    }

    // Each concurrent run holds a socket at both ends.
    let (_, most_files) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most_files, most_files)?;

    let machine = machine()?;
    let (mut outcomes, mut failed) = (Vec::new(), Vec::new());
    for row in &rows {
        eprintln!("Measuring {}", row.name);
        match options.measure(row) {
            Ok(outcome) => outcomes.push(outcome),
            Err(error) => {
                eprintln!("{} failed: {error:#}", row.name);
                failed.push(row.name);
            }
        }
        // After each row, so that an interrupted run keeps what it has measured.
        options.save(&machine, &outcomes)?;
    }
    print!("{}", options.save(&machine, &outcomes)?);
    eprintln!("Results are in {}", options.out.display());
    ensure!(
        failed.is_empty(),
        "these rows failed: {}",
        failed.join(", ")
    );
    Ok(())
}
