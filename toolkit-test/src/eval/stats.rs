//! Rates, means and differences, each with its 95% interval.

#![expect(
    clippy::cast_precision_loss,
    reason = "counts of cases are far below 2^52"
)]

use std::fmt;

use serde::Serialize;

const Z: f64 = 1.959_963_984_540_054;

/// A measured value, and the ends of its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Estimate {
    /// What was measured.
    pub value: f64,
    /// The lower end.
    pub low: f64,
    /// The upper end.
    pub high: f64,
}

impl Estimate {
    fn around(value: f64, margin: f64, [min, max]: [f64; 2]) -> Self {
        let (low, high) = ((value - margin).max(min), (value + margin).min(max));
        Self { value, low, high }
    }

    /// By the normal approximation.
    pub(super) fn mean(counts: &[usize]) -> Option<Self> {
        let n = counts.len() as f64;
        let mean = counts.iter().sum::<usize>() as f64 / n;
        let squares: f64 = counts.iter().map(|&it| (it as f64 - mean).powi(2)).sum();
        let margin = Z * (squares / (n - 1.0).max(1.0) / n).sqrt();
        (!counts.is_empty()).then(|| Self::around(mean, margin, [0.0, f64::MAX]))
    }
}

/// How many cases got a [`Metric`](super::Metric) right. It displays as `18/20 90% (70–97%)`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Score {
    /// The cases that got it right.
    pub hits: usize,
    /// The cases that it applies to, at least one.
    pub cases: usize,
    /// Their ratio, with Wilson's interval.
    pub rate: Estimate,
}

impl Score {
    pub(super) fn of(marks: impl Iterator<Item = bool>) -> Option<Self> {
        let (hits, cases) = marks.fold((0, 0), |(hits, n), hit| (hits + usize::from(hit), n + 1));
        let (n, value) = (cases as f64, hits as f64 / cases as f64);
        let centre = (n * value + Z * Z / 2.0) / (n + Z * Z);
        let margin = Z * (n * value * (1.0 - value) + Z * Z / 4.0).sqrt() / (n + Z * Z);
        let rate = Estimate {
            value,
            ..Estimate::around(centre, margin, [0.0, 1.0])
        };
        (cases > 0).then_some(Self { hits, cases, rate })
    }

    pub(super) fn fraction(&self) -> String {
        format!("{}/{}", self.hits, self.cases)
    }

    pub(super) fn percent(&self) -> String {
        // Rounding must not make a score with a miss look perfect.
        let cap = if self.hits < self.cases { 99.0 } else { 100.0 };
        format!("{:.0}%", (self.rate.value * 100.0).min(cap))
    }

    pub(super) fn interval(&self) -> String {
        format!(
            "{:.0}–{:.0}%",
            self.rate.low * 100.0,
            self.rate.high * 100.0
        )
    }
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} {} ({})",
            self.fraction(),
            self.percent(),
            self.interval()
        )
    }
}

/// How a [`Metric`](super::Metric) moved, over the cases that it applies to in both runs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Gain {
    /// The earlier score on those cases.
    pub before: Score,
    /// The later one.
    pub after: Score,
    /// Cases that were wrong and are right.
    pub fixed: usize,
    /// Cases that were right and are wrong.
    pub broken: usize,
    /// The change in the rate, with Agresti and Min's interval for paired results.
    pub change: Estimate,
    /// The chance of a split of `fixed` and `broken` at least this uneven, had nothing changed:
    /// the exact two-sided sign test.
    pub p_value: f64,
}

impl Gain {
    pub(super) fn of(pairs: &[(bool, bool)]) -> Option<Self> {
        let count = |pair| pairs.iter().filter(|&&it| it == pair).count();
        let (fixed, broken) = (count((false, true)), count((true, false)));
        let (n, net) = (pairs.len() as f64 + 2.0, fixed as f64 - broken as f64);
        let margin = Z * ((fixed + broken + 1) as f64 - net * net / n).sqrt() / n;
        let Estimate { low, high, .. } = Estimate::around(net / n, margin, [-1.0, 1.0]);
        let value = net / pairs.len() as f64;
        Some(Self {
            before: Score::of(pairs.iter().map(|pair| pair.0))?,
            after: Score::of(pairs.iter().map(|pair| pair.1))?,
            fixed,
            broken,
            change: Estimate { value, low, high },
            p_value: sign_test(fixed, broken),
        })
    }
}

fn sign_test(a: usize, b: usize) -> f64 {
    let n = (a + b) as f64;
    // In logarithms, since 2^-n is zero past 1,074 changed cases.
    let mut term = -n * std::f64::consts::LN_2;
    let mut tail = 0.0;
    for k in 0..=a.min(b) {
        tail += term.exp();
        term += ((n - k as f64) / (k as f64 + 1.0)).ln();
    }
    (2.0 * tail).min(1.0)
}
