//! The results as Markdown.

use crate::contestant::Contestant;
use crate::outcome::{Outcome, Verdict};

pub fn render(outcomes: &[Outcome]) -> String {
    let mut header = vec!["Row", "Work"];
    header.extend(Contestant::ALL.map(Contestant::name));
    header.push("toolkit's ratio (target)");
    let contests = outcomes.iter().filter(|outcome| outcome.growth.is_none());

    table(&header, contests.map(contest).collect())
        + &table(
            &[
                "Row",
                "Work",
                "Usual size",
                "Ten times it",
                "Growth",
                "The job grows",
            ],
            outcomes.iter().filter_map(growth).collect(),
        )
}

fn table(header: &[&str], rows: Vec<Vec<String>>) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let mut lines = vec![header.join(" | "), vec!["---"; header.len()].join(" | ")];
    lines.extend(rows.into_iter().map(|cells| cells.join(" | ")));
    format!("| {} |\n\n", lines.join(" |\n| "))
}

fn contest(outcome: &Outcome) -> Vec<String> {
    let mut cells = vec![outcome.name.to_owned(), outcome.title.to_owned()];
    cells.extend(Contestant::ALL.map(|contestant| {
        let figure = outcome.figure(contestant);
        figure
            .map(|figure| outcome.unit.show(figure.median))
            .unwrap_or_default()
    }));
    cells.push(
        outcome
            .verdicts
            .iter()
            .map(verdict)
            .collect::<Vec<_>>()
            .join("; "),
    );
    cells
}

fn verdict(
    &Verdict {
        against,
        value,
        limit,
        met,
    }: &Verdict,
) -> String {
    let word = if met { "met" } else { "**missed**" };
    match against {
        Some(peer) => format!("{value:.3} of {peer} ({limit:.3}) {word}"),
        None => format!("{value} ({limit}) {word}"),
    }
}

fn growth(outcome: &Outcome) -> Option<Vec<String>> {
    let growth = outcome.growth.as_ref()?;
    let mut cells = vec![outcome.name.to_owned(), outcome.title.to_owned()];
    cells.extend(
        outcome
            .figures
            .iter()
            .map(|figure| outcome.unit.show(figure.median)),
    );
    cells.push(format!("{:.1}×", growth.measured));
    cells.push(format!("{}×", growth.of_the_job));
    Some(cells)
}
