//! What the files that users keep have in common.

use std::path::Path;
use std::{env, fs, io};

use serde::Deserialize;
use serde::de::DeserializeOwned;

/// The `format` and `version` fields that open a stored file.
pub(crate) struct Format {
    pub(crate) name: &'static str,
    pub(crate) version: u32,
}

impl Format {
    pub(crate) fn header(&self) -> String {
        let Self { name, version } = self;
        format!("{{\"format\":\"{name}\",\"version\":{version}}}\n")
    }

    /// Reads a file that is one JSON object.
    pub(crate) fn load<T: DeserializeOwned>(&self, path: &Path) -> io::Result<T> {
        let text = fs::read_to_string(path)?;
        let json = without_bom(&text);
        self.check(json).map_err(io::Error::other)?;
        Ok(serde_json::from_str(json)?)
    }

    /// Checks the two fields of a JSON object before any others, which a later version may change.
    pub(crate) fn check(&self, json: &str) -> Result<(), String> {
        #[derive(Deserialize)]
        struct Header {
            format: String,
            version: u32,
        }

        let Self { name, version } = *self;
        match serde_json::from_str::<Header>(json) {
            Ok(found) if found.format == name && found.version == version => Ok(()),
            Ok(found) if found.format == name => Err(format!(
                "format version {} is unknown to this release of toolkit, which reads version {version}",
                found.version
            )),
            Ok(Header { format, .. }) => Err(format!("this is not a {name} file, but {format:?}")),
            Err(cause) => Err(format!("this is not a {name} file: {cause}")),
        }
    }
}

fn without_bom(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

/// The lines of a JSON Lines file that are not blank, numbered as an editor shows them.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = (1..).zip(text.lines().map(without_bom));
    lines.filter(|(_, line)| !line.trim().is_empty())
}

/// Words an error in one line of a file, which `serde_json` takes to be line 1.
pub(crate) fn within_line(error: &serde_json::Error) -> String {
    error
        .to_string()
        .replace(" at line 1 column ", " at column ")
}

/// Whether the environment asks for a file to be rewritten. Only `1` does, so `false` cannot.
pub(crate) fn may_update(variable: &str) -> bool {
    env::var_os(variable).is_some_and(|value| value == "1")
}

pub(crate) fn create_folder_of(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

/// Writes a file whole or not at all.
pub(crate) fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    create_folder_of(path)?;
    let draft = path.with_added_extension(format!("{}.tmp", std::process::id()));
    fs::write(&draft, contents)?;
    fs::rename(draft, path)
}
