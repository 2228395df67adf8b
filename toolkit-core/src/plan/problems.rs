use std::fmt::{self, Write};

use crate::ToolError;
use crate::json::DecodeError;
use crate::text::safe;

/// How many problems a message lists. The rest are only counted.
const LISTED: usize = 20;

/// What is being checked, for the wording of the error.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Subject {
    Arguments,
    Answer,
}

impl Subject {
    pub(crate) fn error(self, problems: impl fmt::Display) -> ToolError {
        let (code, next) = match self {
            Self::Arguments => (
                "invalid_arguments",
                "Nothing ran. Correct the arguments and call again.",
            ),
            Self::Answer => ("invalid_answer", "Correct the answer and give it again."),
        };
        ToolError::new(code, format!("{problems} {next}"))
    }
}

/// Everything that is wrong with one call.
#[derive(Debug, Default)]
pub(crate) struct Problems {
    text: String,
    count: usize,
}

impl Problems {
    /// Counts problems without wording them.
    pub(super) fn muted() -> Self {
        Self {
            text: String::new(),
            count: LISTED,
        }
    }

    pub(super) fn count(&self) -> usize {
        self.count
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.count == 0
    }

    #[cold]
    pub(super) fn add(&mut self, path: &dyn fmt::Display, problem: impl FnOnce() -> String) {
        self.count += 1;
        if self.count <= LISTED {
            let path = path.to_string();
            let problem = problem();
            let stop = if problem.ends_with(['.', '?']) {
                ""
            } else {
                "."
            };
            let _ = match path.trim_start_matches('.') {
                "" => write!(self.text, " At the top level: {problem}{stop}"),
                path => write!(self.text, " `{path}`: {problem}{stop}"),
            };
        }
    }

    pub(crate) fn add_decoding(&mut self, error: &DecodeError) {
        self.add(&error.path, || safe(&error.message, 300));
    }

    pub(crate) fn into_error(mut self, subject: Subject) -> ToolError {
        if self.count > LISTED {
            let _ = write!(
                self.text,
                " There are {} more problems.",
                self.count - LISTED
            );
        }
        subject.error(self.text.trim_start())
    }
}
