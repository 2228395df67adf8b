//! Everything that can go wrong, and how often it does in an episode that has it at all.

macro_rules! faults {
    ($($(#[$docs:meta])* $name:ident: $percent:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub(crate) enum Fault {
            $($(#[$docs])* $name,)*
        }

        impl Fault {
            pub(crate) const ALL: &[Self] = &[$(Self::$name,)*];

            pub(crate) fn percent(self) -> u8 {
                match self {
                    $(Self::$name => $percent,)*
                }
            }
        }
    };
}

faults! {
    // Tools, for each call.
    ToolError: 10,
    HiddenError: 10,
    Panic: 10,
    /// Longer than a lease, and shorter than the timeout.
    SlowTool: 35,
    HungTool: 10,
    PreviewError: 20,
    ApproverPanic: 15,

    // The model, for each call.
    BadArguments: 8,
    UnknownTool: 6,
    BadCallId: 15,
    CallSentTwice: 10,
    CallCutShort: 5,
    CreatedBy: 10,

    // The model, for each response.
    BareReasoning: 20,
    LoneReasoning: 15,
    ConstantIds: 50,
    StrangeItem: 30,
    EmptyResponse: 10,
    Incomplete: 8,
    Failed: 8,
    Refusal: 8,

    // HTTP, for each request.
    ServerError: 12,
    RateLimit: 12,
    BadRequest: 6,
    Garbage: 5,
    Disconnect: 6,
    Silence: 4,
    CutReply: 12,
    SlowReply: 25,
    Trickle: 10,
    ForgottenChain: 25,

    // The store, for each operation.
    StoreError: 10,
    StoreOutage: 5,
    StoreFull: 8,
    LostReply: 15,
    /// The change is made after the runtime has given up on it.
    LateChange: 2,
    SlowStore: 25,
    /// A lease seems to have lapsed while its holder lives.
    WrongClock: 30,

    // The application, for each run, resume or pause.
    Cancel: 20,
    Drop: 20,
    /// The future is not polled for longer than a lease, while another replica goes on.
    Stall: 25,
    Redeploy: 20,
    StaleCopy: 25,
    DoubleSubmit: 15,
    IgnoredPause: 25,
    AbandonedPause: 15,
    PartialDecision: 40,
    ConcurrentResumes: 35,
    RepeatedResume: 35,
    WrongOwner: 30,
    WrongIds: 25,
    Contradiction: 40,
    TightLimits: 25,
    ForcedChoice: 20,
}
