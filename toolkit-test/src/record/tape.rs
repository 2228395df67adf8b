//! The file of a recording. It is a stored format: changing it takes a new version.
//!
//! It is JSON Lines, so that each exchange is saved by appending. After the header, a `settings`
//! line holds the request fields of the `exchange` lines that follow it.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File, TryLockError};
use std::io::{self, Read as _, Write as _};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::RecordingError;
use super::question::Question;
use crate::stored::{self, Format};

const FORMAT: Format = Format {
    name: "toolkit-recording",
    version: 1,
};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line<J, R> {
    Settings(J),
    Exchange { input: J, reply: R },
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Reply {
    Json(Box<RawValue>),
    Events(String),
    /// An HTTP 400, to which the loop may have adapted its next request.
    Refusal {
        code: Option<String>,
        message: String,
    },
}

struct Entry {
    reply: Reply,
    is_used: bool,
}

pub(super) struct Tape {
    path: PathBuf,
    entries: BTreeMap<Question, Entry>,
    known_settings: HashSet<Arc<str>>,
    /// The settings in force at the end of the file.
    last_settings: Option<Arc<str>>,
    /// Held, and locked, while recording.
    file: Option<File>,
}

impl Tape {
    pub(super) fn read(path: &Path) -> Result<Self, RecordingError> {
        let text = fs::read_to_string(path).map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => {
                io::Error::new(cause.kind(), "there is no such recording; record it first")
            }
            _ => cause,
        });
        Self::parse(path, &text.map_err(|cause| io_error(path, cause))?)
    }

    pub(super) fn extend(path: &Path) -> Result<Self, RecordingError> {
        let (mut file, text) = open_to_append(path).map_err(|cause| io_error(path, cause))?;
        let mut tape = Self::parse(path, &text)?;
        if !text.ends_with('\n') {
            writeln!(file).map_err(|cause| io_error(path, cause))?;
        }
        tape.file = Some(file);
        Ok(tape)
    }

    fn parse(path: &Path, text: &str) -> Result<Self, RecordingError> {
        let damaged = |line, problem| RecordingError::Format {
            path: path.to_owned(),
            line,
            problem,
        };
        let mut tape = Self {
            path: path.to_owned(),
            entries: BTreeMap::new(),
            known_settings: HashSet::new(),
            last_settings: None,
            file: None,
        };
        let mut lines = stored::lines(text);
        let (number, header) = lines.next().unwrap_or((1, ""));
        FORMAT
            .check(header)
            .map_err(|problem| damaged(number, problem))?;
        for (number, line) in lines {
            let line: Line<Value, Reply> = serde_json::from_str(line).map_err(|cause| {
                let cause = stored::within_line(&cause);
                damaged(number, format!("{cause}; delete the line and record again"))
            })?;
            match (line, tape.last_settings.clone()) {
                (Line::Settings(json), _) => {
                    tape.last_settings = Some(tape.share(&Question::spell_settings(json)));
                }
                (Line::Exchange { input, reply }, Some(settings)) => {
                    let (input, is_used) = (Question::spell_input(input), false);
                    tape.entries
                        .insert(Question { input, settings }, Entry { reply, is_used });
                }
                (Line::Exchange { .. }, None) => {
                    return Err(damaged(number, "no `settings` line comes before it".into()));
                }
            }
        }
        Ok(tape)
    }

    fn share(&mut self, settings: &str) -> Arc<str> {
        let shared = self.known_settings.get(settings).cloned();
        let shared = shared.unwrap_or_else(|| settings.into());
        self.known_settings.insert(Arc::clone(&shared));
        shared
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// While recording, a refusal is no answer: its cause may have been mended.
    pub(super) fn answer(&mut self, question: &Question) -> Option<Reply> {
        let entry = self.entries.get_mut(question)?;
        entry.is_used = true;
        let asks_again = self.file.is_some() && matches!(entry.reply, Reply::Refusal { .. });
        (!asks_again).then(|| entry.reply.clone())
    }

    /// The recorded question that starts most like this one.
    pub(super) fn nearest(&self, question: &Question) -> Option<&Question> {
        let shared =
            |a: &str, b: &str| a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
        let before = self.entries.range(..question).next_back();
        let mut after = self
            .entries
            .range((Bound::Excluded(question), Bound::Unbounded));
        let neighbours = before.into_iter().chain(after.next()).map(|(it, _)| it);
        neighbours.max_by_key(|it| {
            (
                shared(&it.input, &question.input),
                shared(&it.settings, &question.settings),
            )
        })
    }

    pub(super) fn add(&mut self, mut question: Question, reply: Reply) -> io::Result<()> {
        question.settings = self.share(&question.settings);
        let lines = lines_of(&question, &reply, &mut self.last_settings)?;
        let is_used = true;
        self.entries.insert(question, Entry { reply, is_used });
        self.file.as_mut().map_or(Ok(()), |it| it.write_all(&lines))
    }

    pub(super) fn unused(&self) -> usize {
        self.entries.values().filter(|it| !it.is_used).count()
    }

    pub(super) fn prune(&mut self) {
        if self.file.is_some() {
            self.entries.retain(|_, entry| entry.is_used);
        }
    }

    /// Ends a recording by rewriting it in an order that does not depend on timing.
    pub(super) fn close(&mut self) -> io::Result<()> {
        let Some(_lock) = self.file.take() else {
            return Ok(());
        };
        let mut entries: Vec<_> = self.entries.iter().collect();
        entries.sort_by_key(|(question, _)| &question.settings);
        let (mut text, mut settings) = (FORMAT.header().into_bytes(), None);
        for (question, entry) in entries {
            text.extend(lines_of(question, &entry.reply, &mut settings)?);
        }
        stored::replace(&self.path, &text)
    }
}

fn open_to_append(path: &Path) -> io::Result<(File, String)> {
    stored::create_folder_of(path)?;
    let mut options = File::options();
    let mut file = options.read(true).append(true).create(true).open(path)?;
    file.try_lock().map_err(|cause| match cause {
        TryLockError::WouldBlock => {
            io::Error::other("another recorder is writing it; give each test its own file")
        }
        TryLockError::Error(cause) => cause,
    })?;
    let mut text = String::new();
    if file.read_to_string(&mut text)? == 0 {
        text = FORMAT.header();
        file.write_all(text.as_bytes())?;
    }
    Ok((file, text))
}

/// The lines that add an exchange to a file in which `settings` are in force.
fn lines_of(
    question: &Question,
    reply: &Reply,
    settings: &mut Option<Arc<str>>,
) -> serde_json::Result<Vec<u8>> {
    let mut lines: Vec<Line<&RawValue, &Reply>> = Vec::new();
    if settings.as_ref() != Some(&question.settings) {
        lines.push(Line::Settings(serde_json::from_str(&question.settings)?));
    }
    let input = serde_json::from_str(&question.input)?;
    lines.push(Line::Exchange { input, reply });
    let mut text = Vec::new();
    for line in lines {
        serde_json::to_writer(&mut text, &line)?;
        text.push(b'\n');
    }
    *settings = Some(Arc::clone(&question.settings));
    Ok(text)
}

pub(super) fn io_error(path: &Path, cause: io::Error) -> RecordingError {
    let path = path.to_owned();
    RecordingError::Io { path, cause }
}
