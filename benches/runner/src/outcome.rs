//! A row's figures, judged against its targets.

use serde::Serialize;

use crate::contestant::Contestant;
use crate::rows::{Aim, Row, Target};

#[derive(Serialize)]
pub struct Outcome {
    pub name: &'static str,
    pub title: &'static str,
    pub unit: Unit,
    pub figures: Vec<Figure>,
    /// One for each target whose peer was measured.
    pub verdicts: Vec<Verdict>,
    pub growth: Option<Growth>,
}

#[derive(Serialize)]
pub struct Figure {
    pub label: &'static str,
    pub median: f64,
    /// In ascending order.
    pub samples: Vec<f64>,
}

#[derive(Serialize)]
pub struct Verdict {
    /// What toolkit's figure was divided by, if anything.
    pub against: Option<&'static str>,
    pub value: f64,
    pub limit: f64,
    pub met: bool,
}

#[derive(Serialize)]
pub struct Growth {
    pub measured: f64,
    pub of_the_job: f64,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Seconds,
    Bytes,
    Count,
}

impl Figure {
    pub fn new(label: &'static str, mut samples: Vec<f64>) -> Self {
        samples.sort_by(f64::total_cmp);
        let median = f64::midpoint(samples[(samples.len() - 1) / 2], samples[samples.len() / 2]);
        Self {
            label,
            median,
            samples,
        }
    }
}

impl Outcome {
    pub fn new(row: &Row, figures: Vec<Figure>) -> Self {
        let Row {
            name, title, unit, ..
        } = *row;
        let mut outcome = Self {
            name,
            title,
            unit,
            figures,
            verdicts: Vec::new(),
            growth: None,
        };
        match row.aim {
            Aim::Targets(ref targets) => {
                outcome.verdicts = targets
                    .iter()
                    .filter_map(|&target| outcome.judge(target))
                    .collect();
            }
            Aim::Growth(of_the_job) => {
                let measured = outcome.figures[1].median / outcome.figures[0].median;
                outcome.growth = Some(Growth {
                    measured,
                    of_the_job,
                });
            }
        }
        outcome
    }

    pub fn figure(&self, contestant: Contestant) -> Option<&Figure> {
        self.figures
            .iter()
            .find(|figure| figure.label == contestant.name())
    }

    fn judge(&self, target: Target) -> Option<Verdict> {
        let peer = |contestant| {
            self.figure(contestant)
                .map(|figure| (Some(figure.label), figure.median))
        };
        let (limit, (against, divisor)) = match target {
            Target::Share(share, contestant) => (share, peer(contestant)?),
            Target::ShareOfBest(share) => {
                let peers = [Contestant::AsyncOpenai, Contestant::Rig, Contestant::Rmcp];
                (
                    share,
                    peers
                        .into_iter()
                        .filter_map(peer)
                        .min_by(|a, b| a.1.total_cmp(&b.1))?,
                )
            }
            Target::NearIdeal(multiple, ideal) => (multiple, (Some("the ideal"), ideal)),
            Target::Below(contestant) => (1.0_f64.next_down(), peer(contestant)?),
            Target::AtMost(limit) => (limit, (None, 1.0)),
        };
        let value = self.figure(Contestant::Toolkit)?.median / divisor;
        Some(Verdict {
            against,
            value,
            limit,
            met: value <= limit,
        })
    }
}

impl Unit {
    /// Three significant digits, or all of a count.
    pub fn show(self, value: f64) -> String {
        let (value, suffix) = match self {
            Self::Count => return format!("{value:.0}"),
            Self::Bytes => (value / f64::from(1 << 20), "MiB"),
            Self::Seconds if value < 1e-3 => (value * 1e6, "µs"),
            Self::Seconds if value < 1.0 => (value * 1e3, "ms"),
            Self::Seconds => (value, "s"),
        };
        let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
        format!("{value:.decimals$} {suffix}")
    }
}
