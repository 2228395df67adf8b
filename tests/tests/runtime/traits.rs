//! The traits that a service relies on. Losing an auto trait would break it without any sign here.

use std::error::Error as StdError;
use std::fmt::Debug;

use toolkit_core as kit;
use toolkit_runtime::{self as runtime, ReasoningEffort, ReasoningSummary, Usage, store};

/// Does not compile unless each type has the bounds.
macro_rules! implement {
    ([$($bounds:tt)*] for $($type:ty),*) => {
        const _: () = {
            const fn check<T: $($bounds)* + 'static>() {}
            $(check::<$type>();)*
        };
    };
}

implement!([Clone + Debug + Send + Sync] for
    kit::Attachment, kit::Batch<u8>, kit::Cancellation, kit::Content, kit::Context,
    kit::Output, kit::Page<u8>, kit::Progress, kit::Proposal, kit::Registry, kit::Tool,
    runtime::Agent, runtime::Call, runtime::Client, runtime::Conversation, runtime::Decisions,
    runtime::Event, runtime::Input, runtime::Message, runtime::Outcome, runtime::PendingCall,
    runtime::Tools, runtime::machine::Run, store::MemoryStore
);
implement!([Debug + Send + Sync] for
    kit::Approval, kit::Invocation, kit::Schema<u8>, runtime::AgentBuilder,
    runtime::ClientBuilder, runtime::machine::Machine
);
implement!([Debug + Send + Unpin] for runtime::Events, runtime::Running);
implement!([StdError + Send + Sync] for
    kit::ContextError, kit::RegistryError, kit::ToolError, runtime::Error, store::StoreError
);
implement!([Eq] for kit::Batch<u8>, kit::RegistryError, runtime::Decisions);
implement!([AsRef<str>] for kit::CallId, kit::IdempotencyKey);

#[test]
fn usage_adds_up_without_overflow() {
    let mut one = Usage::default();
    (one.input_tokens, one.output_tokens) = (3, u64::MAX);
    let sum: Usage = [one, one].into_iter().sum();
    assert_eq!((sum.input_tokens, sum.output_tokens), (6, u64::MAX));
    assert_eq!(sum, one + one);
}

#[test]
fn reasoning_settings_are_read_from_a_configuration() {
    let read: (ReasoningEffort, ReasoningSummary) =
        serde_json::from_str(r#"["xhigh", "concise"]"#).unwrap();
    assert_eq!(read, (ReasoningEffort::XHigh, ReasoningSummary::Concise));
}
