use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::ops::Deref;
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use crate::{Cancellation, DEFAULT_MAX_OUTPUT};

/// What a loop knows about one call. A tool reads it by injecting [`CallId`], [`IdempotencyKey`],
/// [`Cancellation`] or [`Progress`]; whatever is not set has a harmless stand-in.
///
/// ```
/// use toolkit_core::{Context, IdempotencyKey, Invocation, Progress, registry, tool};
///
/// /// Reserve a seat.
/// #[tool(idempotent)]
/// async fn reserve(#[inject] key: &IdempotencyKey, #[inject] progress: &Progress) -> String {
///     progress.report("asking the box office");
///     format!("reserved under {key}")
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let (sender, reports) = std::sync::mpsc::channel();
/// let invocation = Invocation::new()
///     .idempotency_key("order-7")
///     .on_progress(move |report| drop(sender.send(report)));
///
/// let output = registry![reserve]?.resolve("reserve")?.call("{}", &Context::new(), invocation).await;
/// assert_eq!(output.text(), "reserved under order-7");
/// assert_eq!(reports.recv()?, "asking the box office");
/// # Ok(()) }
/// ```
#[derive(Debug, Default)]
#[must_use]
pub struct Invocation {
    call_id: OnceLock<CallId>,
    idempotency_key: OnceLock<IdempotencyKey>,
    cancellation: OnceLock<Cancellation>,
    progress: Progress,
    max_output: Option<usize>,
    pub(crate) is_for_request: bool,
}

impl Invocation {
    /// An invocation with nothing set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the id of the model's call.
    pub fn call_id(mut self, id: impl Into<String>) -> Self {
        self.call_id = CallId(id.into()).into();
        self
    }

    /// Sets the key of a write. Give a retry the key of the first attempt.
    pub fn idempotency_key(mut self, key: impl Into<String>) -> Self {
        self.idempotency_key = IdempotencyKey(key.into()).into();
        self
    }

    /// Sets the signal that asks the tool to stop.
    pub fn cancellation(mut self, cancellation: Cancellation) -> Self {
        self.cancellation = cancellation.into();
        self
    }

    /// Receives what the tool reports through [`Progress`].
    pub fn on_progress(mut self, listener: impl Fn(String) + Send + Sync + 'static) -> Self {
        self.progress = Progress(Some(Arc::new(listener)));
        self
    }

    /// Caps the output, in characters, for a tool that sets no `max_output` of its own.
    pub fn max_output(mut self, characters: usize) -> Self {
        self.max_output = Some(characters);
        self
    }

    /// Says that the output will go into a request through [`Output::write_json`], so that a result
    /// is escaped while it is serialised. The output reads the same either way.
    ///
    /// [`Output::write_json`]: crate::Output::write_json
    pub fn for_request(mut self) -> Self {
        self.is_for_request = true;
        self
    }

    pub(crate) fn id(&self) -> &CallId {
        self.call_id.get_or_init(|| CallId(unique("call")))
    }

    pub(crate) fn key(&self) -> &IdempotencyKey {
        self.idempotency_key
            .get_or_init(|| IdempotencyKey(unique("key")))
    }

    pub(crate) fn signal(&self) -> &Cancellation {
        self.cancellation.get_or_init(Cancellation::new)
    }

    pub(crate) fn progress(&self) -> &Progress {
        &self.progress
    }

    pub(crate) fn cap(&self) -> usize {
        self.max_output.unwrap_or(DEFAULT_MAX_OUTPUT)
    }
}

/// Each `RandomState` has new keys, which the operating system seeds.
fn unique(prefix: &str) -> String {
    let word = || RandomState::new().hash_one(SystemTime::now());
    format!("{prefix}_{:016x}{:016x}", word(), word())
}

macro_rules! texts {
    ($($(#[$docs:meta])* $name:ident;)*) => {$(
        $(#[$docs])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        pub struct $name(String);

        impl $name {
            /// Wraps `text`, for calling a tool as a plain function.
            pub fn new(text: impl Into<String>) -> Self {
                Self(text.into())
            }

            /// The text.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

texts! {
    /// The id of the model's call, for logs. Servers repeat ids, so it is no [`IdempotencyKey`].
    CallId;
    /// A key that is unique to this write and the same for its retries. Pass it to the service
    /// that does the work.
    IdempotencyKey;
}

/// Tells whoever is watching how a long call is going. The model does not see it.
#[derive(Clone, Default)]
pub struct Progress(Option<Arc<dyn Fn(String) + Send + Sync>>);

impl Progress {
    /// Sends `message` to the listener, if there is one.
    pub fn report(&self, message: impl Into<String>) {
        if let Some(listener) = &self.0 {
            listener(message.into());
        }
    }
}

impl fmt::Debug for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Progress").finish_non_exhaustive()
    }
}
