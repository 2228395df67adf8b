//! The HTML page. It has no script and loads nothing, and all outside text goes through [`Text`].

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Write as _};

use serde_json::Value;

use super::case::Role;
use super::summary::Table;
use super::{CaseResult, Comparison, Ending, Metric, Results};
use crate::printing::{clip, in_lines};

const SHOWN_CHARS: usize = 4000;
const NO_TOOL: &str = "no tool";

/// Text that stays text, in an element or a quoted attribute.
struct Text<'a>(&'a str);

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (head, marker) = clip(self.0, SHOWN_CHARS);
        for character in in_lines(head).chars() {
            match character {
                '&' | '<' | '>' | '"' | '\'' => write!(f, "&#{};", u32::from(character))?,
                _ => f.write_char(character)?,
            }
        }
        f.write_str(&marker)
    }
}

pub(super) fn render(results: &Results, comparison: Option<&Comparison<'_>>) -> String {
    fmt::from_fn(|f| page(f, results, comparison)).to_string()
}

fn page(
    f: &mut fmt::Formatter<'_>,
    results: &Results,
    comparison: Option<&Comparison<'_>>,
) -> fmt::Result {
    write!(
        f,
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Tool selection: {model}</title>
<style>
{style}</style>
<main>
<h1>Tool selection: {model}</h1>
<p class="quiet">{headline}</p>
<p class="verdict {class}">{verdict}</p>
"#,
        model = Text(&results.model),
        style = include_str!("page.css"),
        headline = results.headline(),
        class = if results.passed() { "good" } else { "bad" },
        verdict = results.verdict(),
    )?;
    writeln!(f, r#"<h2>Scores</h2><div class="beside">"#)?;
    table(f, &results.score_table())?;
    table(f, &results.tag_table())?;
    writeln!(f, "</div>")?;
    let uncovered = results.uncovered_tools();
    if !uncovered.is_empty() {
        writeln!(f, "<p>No case covers: {}.</p>", Text(&uncovered.join(", ")))?;
    }
    if let Some(comparison) = comparison {
        changes(f, comparison)?;
    }
    matrix(f, results)?;

    let sections = [
        ("Not run", None, " open"),
        ("Misses", Some(false), " open"),
        ("Passed", Some(true), ""),
    ];
    for (title, mark, open) in sections {
        let cases = results.cases.iter();
        let cases: Vec<_> = cases.filter(|it| it.mark(Metric::Passed) == mark).collect();
        if !cases.is_empty() {
            writeln!(f, "<h2>{title} ({})</h2>", cases.len())?;
        }
        cases.into_iter().try_for_each(|it| case(f, it, open))?;
    }
    writeln!(f, "</main>\n</html>")
}

fn table(f: &mut fmt::Formatter<'_>, table: &Table) -> fmt::Result {
    if table.is_empty() {
        return Ok(());
    }
    write!(f, r#"<div class="scroll"><table>"#)?;
    for (row, cells) in table.rows.iter().enumerate() {
        write!(f, "<tr>")?;
        for column in 0..table.rows[0].len() {
            let cell = Text(cells.get(column).map_or("", String::as_str));
            match (row, column) {
                (0, _) => write!(f, r#"<th scope="col">{cell}</th>"#)?,
                (_, 0) => write!(f, r#"<th scope="row">{cell}</th>"#)?,
                _ => write!(f, "<td>{cell}</td>")?,
            }
        }
        writeln!(f, "</tr>")?;
    }
    writeln!(f, "</table></div>")
}

fn changes(f: &mut fmt::Formatter<'_>, comparison: &Comparison<'_>) -> fmt::Result {
    let notes = comparison.notes().join(" ");
    writeln!(f, "<h2>Comparison</h2><p>{}</p>", Text(&notes))?;
    table(f, &comparison.table())?;
    write!(f, r#"<ul class="changes">"#)?;
    let broken = comparison.broken().map(|case| ("bad", "broken", case));
    for (class, label, case) in broken.chain(comparison.fixed().map(|it| ("good", "fixed", it))) {
        let (line, request) = (case.line, Text(&case.request));
        writeln!(
            f,
            r##"<li><span class="tag {class}">{label}</span> <a href="#line-{line}">{request}</a></li>"##
        )?;
    }
    writeln!(f, "</ul>")
}

/// The expected first tool, and the one called. Where any order will do, a right start is its own
/// expectation.
fn first_tools(case: &CaseResult) -> Option<(&str, &str)> {
    let called = match (case.calls.first(), &case.ending) {
        (Some(call), _) => &call.tool,
        (None, Ending::Stopped(_)) => "no answer",
        (None, _) => NO_TOOL,
    };
    let expected = case.expected.first().map_or(NO_TOOL, |call| &call.tool);
    Some((
        if case.mark(Metric::FirstTool)? {
            called
        } else {
            expected
        },
        called,
    ))
}

fn matrix(f: &mut fmt::Formatter<'_>, results: &Results) -> fmt::Result {
    let mut cells = BTreeMap::<_, Vec<_>>::new();
    for case in &results.cases {
        if let Some(tools) = first_tools(case) {
            cells.entry(tools).or_default().push(case.line);
        }
    }
    if cells.is_empty() {
        return Ok(());
    }
    let last = |name: &str| name == NO_TOOL;
    let rows: BTreeSet<_> = cells.keys().map(|&(it, _)| (last(it), it)).collect();
    let others = cells.keys().map(|&(_, it)| (last(it), it));
    // The rows come first among the columns, which puts the right choices on the diagonal.
    let others: BTreeSet<_> = others.filter(|it| !rows.contains(it)).collect();
    let columns: Vec<_> = rows.iter().chain(&others).map(|&(_, it)| it).collect();

    writeln!(
        f,
        r#"<h2>First tool</h2><div class="scroll"><table class="matrix">"#
    )?;
    write!(f, r#"<tr><td class="quiet">expected ↓ called →</td>"#)?;
    for column in &columns {
        write!(f, r#"<th scope="col"><span>{}</span></th>"#, Text(column))?;
    }
    for &(_, row) in &rows {
        write!(f, "</tr>\n<tr><th scope=\"row\">{}</th>", Text(row))?;
        for &column in &columns {
            let Some(lines) = cells.get(&(row, column)) else {
                write!(f, "<td></td>")?;
                continue;
            };
            let class = if row == column { "good" } else { "bad" };
            let (first, count) = (lines[0], lines.len());
            write!(
                f,
                r##"<td class="{class}"><a href="#line-{first}" title="lines {lines:?}">{count}</a></td>"##
            )?;
        }
    }
    writeln!(f, "</tr></table></div>")
}

fn case(f: &mut fmt::Formatter<'_>, case: &CaseResult, open: &str) -> fmt::Result {
    let (line, request) = (case.line, Text(&case.request));
    write!(
        f,
        r#"<details id="line-{line}"{open}><summary><b>{request}</b> <span class="quiet">line {line}</span>"#
    )?;
    for tag in Some(&case.id)
        .filter(|&id| *id != case.request)
        .into_iter()
        .chain(&case.tags)
    {
        write!(f, r#" <span class="tag">{}</span>"#, Text(tag))?;
    }
    write!(f, "</summary><dl>")?;
    let mut entry = |term, class, text: &str| {
        write!(
            f,
            r#"<dt>{term}</dt><dd class="{class}">{}</dd>"#,
            Text(text)
        )
    };
    for turn in &case.history {
        let term = if turn.role == Role::User {
            "Earlier user"
        } else {
            "Earlier answer"
        };
        entry(term, "", &turn.content)?;
    }
    if case.expected.is_empty() {
        entry("Expected", "", NO_TOOL)?;
    }
    for call in &case.expected {
        let key_args = Value::Object(call.key_args.clone());
        entry("Expected", "code", &format!("{} {key_args}", call.tool))?;
    }
    for call in &case.calls {
        let term = if call.needs_approval {
            "Proposed"
        } else {
            "Called"
        };
        entry(term, "code", &format!("{} {}", call.tool, call.arguments))?;
    }
    match &case.ending {
        Ending::Answered(text) => entry("Answered", "", text)?,
        Ending::Refused(text) => entry("Refused", "", text)?,
        Ending::Stopped(reason) => entry("Stopped", "", reason)?,
        Ending::Failed(error) => entry("Error", "miss", error)?,
        Ending::Paused | Ending::NoResult => {}
    }
    for miss in &case.misses {
        entry("Miss", "miss", miss)?;
    }
    writeln!(f, "</dl></details>")
}
