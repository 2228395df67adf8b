//! What a workflow execution starts from and ends with, and how large that may be.

use serde::{Deserialize, Serialize};
use toolkit_runtime::machine::Run;
use toolkit_runtime::{Error, ErrorKind, Outcome};

/// The most JSON that a run may hold, its conversation included.
///
/// Temporal refuses a payload past 2 MiB. The difference is kept so that a run which reaches the
/// limit can still answer its calls and hand back its conversation.
pub const MAX_RUN_BYTES: usize = 1_800_000;
/// Temporal's limit, less a margin for a codec.
pub(crate) const MAX_PAYLOAD_BYTES: usize = 2_080_000;

/// A stored format. It names the owner, and holds nothing else of the `Context`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    version: Version,
    pub(crate) owner: String,
    pub(crate) run: Run,
    /// Why the run ended without an outcome.
    pub(crate) error: Option<Error>,
}

#[derive(Serialize, Deserialize)]
enum Version {
    #[serde(rename = "1")]
    One,
}

impl Checkpoint {
    pub(crate) fn new(owner: String, run: Run, error: Option<Error>) -> Self {
        Self {
            version: Version::One,
            owner,
            run,
            error,
        }
    }

    pub(crate) fn into_outcome(self) -> Result<Outcome, Error> {
        match self.error {
            Some(error) => Err(self.run.attach_to(error)),
            None => self.run.into_outcome(),
        }
    }
}

pub(crate) fn check_owner(owner: &str, caller: &str) -> Result<(), Error> {
    let message = "the conversation belongs to another owner";
    let refuse = || Error::new(ErrorKind::WrongOwner, message);
    (owner == caller).then_some(()).ok_or_else(refuse)
}

pub(crate) fn json_size(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(usize::MAX, |json| json.len())
}

pub(crate) fn check_size(value: &impl Serialize, limit: usize) -> Result<(), Error> {
    let size = json_size(value);
    if size <= limit {
        return Ok(());
    }
    let message = format!(
        "the run needs {size} bytes, and on Temporal it may have {limit}; shorten it with `Conversation::trim_to_bytes`, and pass files by id or URL"
    );
    Err(Error::new(ErrorKind::Store, message))
}

pub(crate) fn busy() -> Error {
    let message = "a workflow is running this conversation; wait for its `outcome`, or `cancel` it";
    Error::new(ErrorKind::Busy, message)
}
