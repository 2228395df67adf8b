use std::path::{Path, PathBuf};
use std::{fmt, io};

use crate::printing::clipped;

const SHOWN_CASES: usize = 20;

/// Why an eval could not start, or its results could not be saved or read.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum EvalError {
    /// A file could not be read or written, or is not what it should be.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong.
        cause: io::Error,
    },
    /// Some cases are malformed, or do not fit the tools.
    #[error("{}", list(path, cases))]
    Cases {
        /// The file of cases.
        path: PathBuf,
        /// Every problem, in the file's order.
        cases: Vec<BadCase>,
    },
    /// A threshold, tag, check or setting is wrong.
    #[error("{0}")]
    Setting(String),
}

/// A problem with one case.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BadCase {
    /// The case's line, counted from 1.
    pub line: usize,
    /// What is wrong with it.
    pub problem: String,
}

impl EvalError {
    pub(crate) fn file(path: &Path) -> impl Fn(io::Error) -> Self {
        |cause| Self::File {
            path: path.to_owned(),
            cause,
        }
    }
}

fn list(path: &Path, cases: &[BadCase]) -> String {
    let shown = cases.iter().take(SHOWN_CASES);
    let mut lines: Vec<_> = shown
        .map(|BadCase { line, problem }| {
            format!("{}:{line}: {}", path.display(), clipped(problem, 500))
        })
        .collect();
    if cases.len() > SHOWN_CASES {
        lines.push(format!("and {} more", cases.len() - SHOWN_CASES));
    }
    lines.join("\n")
}

/// As `Display`, since this is what `unwrap` and `?` print in a test.
impl fmt::Debug for EvalError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
