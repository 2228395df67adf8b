//! The side-by-side rows as an SVG of bar charts, each on its own linear scale from zero.

use crate::contestant::Contestant;
use crate::outcome::{Outcome, Unit};

const COLUMNS: usize = 2;
const PANEL_WIDTH: usize = 420;
const PANEL_HEIGHT: usize = 140;
const LINE_HEIGHT: usize = 20;
const BAR_START: f64 = 110.0;
const LONGEST_BAR: f64 = 230.0;

pub fn render(outcomes: &[Outcome]) -> String {
    let charted =
        |outcome: &&Outcome| outcome.growth.is_none() && !matches!(outcome.unit, Unit::Count);
    let panels: Vec<_> = outcomes
        .iter()
        .filter(charted)
        .enumerate()
        .map(panel)
        .collect();
    let width = COLUMNS * PANEL_WIDTH;
    let height = panels.len().div_ceil(COLUMNS) * PANEL_HEIGHT + LINE_HEIGHT;
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" role="img" font-family="sans-serif" font-size="13" fill="#1f2328">
<title>toolkit beside its peers. Shorter is better.</title>
<rect width="100%" height="100%" fill="#fff"/>
{}</svg>
"##,
        panels.concat()
    )
}

fn panel((index, outcome): (usize, &Outcome)) -> String {
    let (left, top) = (
        index % COLUMNS * PANEL_WIDTH,
        index / COLUMNS * PANEL_HEIGHT,
    );
    let largest = outcome
        .figures
        .iter()
        .map(|figure| figure.median)
        .fold(0.0, f64::max);
    let bars = outcome.figures.iter().enumerate().map(|(line, figure)| {
        let length = figure.median / largest * LONGEST_BAR;
        let colour = if figure.label == Contestant::Toolkit.name() { "#0969da" } else { "#afb8c1" };
        format!(
            r#"<g transform="translate({BAR_START} {})"><text x="-8" text-anchor="end">{}</text><rect y="-12" width="{length:.1}" height="15" fill="{colour}"/><text x="{:.1}">{}</text></g>
"#,
            (line + 1) * LINE_HEIGHT + 28,
            figure.label,
            length + 6.0,
            outcome.unit.show(figure.median),
        )
    });
    format!(
        r#"<g transform="translate({left} {top})"><text x="16" y="26" font-weight="bold">{}</text>
{}</g>
"#,
        outcome.title,
        bars.collect::<Vec<_>>().concat()
    )
}
