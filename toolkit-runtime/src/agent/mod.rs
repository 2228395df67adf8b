mod builder;
mod overview;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use serde::de::DeserializeOwned;
use toolkit_core::{Context, Registry, Schema, StrictSchema};

pub use self::builder::AgentBuilder;
pub use self::overview::Overview;
use crate::driver::{Approver, AuditHook, Decode, Session, Storage};
use crate::machine::{AnswerFormat, Executor, Machine, Plan, Run};
use crate::{
    Answer, Client, Conversation, Decisions, Error, Events, Input, PendingCall, Running, ToolChoice,
};

/// A model with tools. It is cheap to clone, and serves any number of runs at once.
///
/// `T` is the type of its [typed answers](Self::answering), if it gives any.
///
/// ```
/// use toolkit_core::{Context, registry};
/// use toolkit_runtime::{Agent, Outcome};
///
/// # include!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/doctest.rs"));
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let client = scripted([calls("count_shelves", "{}"), says("Twelve.")]);
/// let agent = Agent::builder(client, "gpt-6-luna", registry![count_shelves]?).build()?;
/// let outcome = agent.run("How many shelves are there?", &Context::new()).await?;
/// assert!(matches!(outcome, Outcome::Finished(answer) if answer.text() == "Twelve."));
/// # Ok(()) }
/// ```
pub struct Agent<T = ()> {
    shared: Arc<Shared>,
    answer_format: Option<Arc<AnswerFormat>>,
    decode: Decode<T>,
}

pub(crate) struct Shared {
    pub(crate) plan: Arc<Plan>,
    pub(crate) client: Client,
    pub(crate) call_timeout: Duration,
    pub(crate) storage: Storage,
    pub(crate) approver: Option<Approver>,
    pub(crate) audit: Option<AuditHook>,
    pub(crate) name: Option<String>,
    pub(crate) records_content: bool,
    /// Learnt from the first refusal, so that later runs do not repeat it.
    pub(crate) refuses_ciphertext: AtomicBool,
}

impl Agent {
    /// Starts setting up an agent that offers the tools of `registry` to `model`.
    pub fn builder(client: Client, model: impl Into<String>, registry: Registry) -> AgentBuilder {
        AgentBuilder::new(client, model.into(), registry)
    }

    fn new(shared: Shared) -> Self {
        Self {
            shared: Arc::new(shared),
            answer_format: None,
            decode: Arc::new(|_| Ok(())),
        }
    }

    /// The same agent, with answers of type `T`.
    ///
    /// The type's schema is sent as `text.format`, and each answer is checked against it. One that
    /// does not fit goes back to the model with its problems, at most twice.
    ///
    /// ```
    /// # use toolkit_core::{Context, StrictSchema};
    /// # use toolkit_runtime::Outcome;
    /// #[derive(serde::Deserialize, StrictSchema)]
    /// struct Triage { urgent: bool }
    ///
    /// # include!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/doctest.rs"));
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (agent, ctx) = (agent([says(r#"{"urgent": true}"#)]), Context::new());
    /// let outcome = agent.answering::<Triage>().run("Triage ticket 7.", &ctx).await?;
    /// assert!(matches!(outcome, Outcome::Finished(answer) if answer.value().urgent));
    /// # Ok(()) }
    /// ```
    pub fn answering<T: StrictSchema + DeserializeOwned + 'static>(&self) -> Agent<T> {
        let schema = Schema::<T>::new();
        let (name, json) = (schema.name().to_owned(), schema.json().to_owned());
        let decode: Decode<T> = Arc::new(move |text| schema.decode(text));
        let check = Arc::clone(&decode);
        Agent {
            shared: Arc::clone(&self.shared),
            answer_format: Some(Arc::new(AnswerFormat {
                name,
                schema: json,
                check: Box::new(move |text| check(text).map(drop)),
            })),
            decode,
        }
    }

    /// Forces one call to `tool` in a single request, and returns its checked arguments as `A`,
    /// with defaults resolved. The tool does not run, whatever its effect.
    ///
    /// A custom tool's input is read as a string.
    ///
    /// # Errors
    ///
    /// If the request fails, the model makes no such call, or its arguments do not fit.
    pub async fn extract<A: DeserializeOwned>(
        &self,
        tool: &str,
        input: impl Into<Input>,
    ) -> Result<Answer<A>, Error> {
        let input = input
            .into()
            .tool_choice(ToolChoice::tool(tool))
            .parallel_tool_calls(false);
        let arguments = self.session(&Context::new()).extract(input).await?;
        arguments.decode(|text| serde_json::from_str(text))
    }
}

impl<T> Agent<T> {
    /// Runs the loop until the model answers, a person is needed, or a limit is reached.
    ///
    /// If the conversation has a live pause, it is closed first: results so far are kept, and the
    /// other calls get `not_run`.
    ///
    /// # Panics
    ///
    /// If it is polled outside a tokio runtime with I/O and timers, as `#[tokio::main]` sets up.
    pub fn run(&self, input: impl Into<Input>, ctx: &Context) -> Running<T> {
        self.start(self.session(ctx), input.into())
    }

    /// As [`run`](Self::run), as a stream of events. Reads start while the model is still writing.
    ///
    /// ```
    /// # use toolkit_runtime::Event;
    /// # include!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/doctest.rs"));
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let agent = agent([calls("count_shelves", "{}"), says("Twelve.")]);
    /// # let ctx = toolkit_core::Context::new();
    /// let mut shown = String::new();
    /// let mut events = agent.stream("How many shelves are there?", &ctx);
    /// while let Some(event) = events.next().await {
    ///     match event? {
    ///         Event::CallStarted(call) => shown += &format!("[{}] ", call.tool()),
    ///         Event::Text(text) => shown += &text,
    ///         _ => {}
    ///     }
    /// }
    /// assert_eq!(shown, "[count_shelves] Twelve.");
    /// # Ok(()) }
    /// ```
    pub fn stream(&self, input: impl Into<Input>, ctx: &Context) -> Events<T> {
        Events::new(self.session(ctx), |session| {
            self.start(session, input.into())
        })
    }

    /// Goes on from a pause. `ctx` must have the owner that the run started with.
    ///
    /// It is safe to repeat, from any process that shares the store. A call runs at most once: a
    /// second resume carries on where an interrupted one stopped, returns the outcome of a
    /// finished one, or fails as [`Busy`](crate::ErrorKind::Busy) while another is at work.
    pub fn resume(&self, pause_id: &str, decisions: Decisions, ctx: &Context) -> Running<T> {
        self.restart(self.session(ctx), pause_id, decisions)
    }

    /// As [`resume`](Self::resume), as a stream of events.
    pub fn resume_stream(&self, pause_id: &str, decisions: Decisions, ctx: &Context) -> Events<T> {
        Events::new(self.session(ctx), |session| {
            self.restart(session, pause_id, decisions)
        })
    }

    /// The calls of a pause that are still undecided.
    ///
    /// # Errors
    ///
    /// If the pause is unknown, closed or another owner's, or the store fails.
    pub async fn pending(&self, pause_id: &str, ctx: &Context) -> Result<Vec<PendingCall>, Error> {
        self.session(ctx).pending(pause_id).await
    }

    /// Closes a pause for good, and returns the conversation. Calls that have not run get `not_run`.
    ///
    /// # Errors
    ///
    /// If the pause is unknown or another owner's, is being resumed, or the store fails.
    pub async fn abandon(&self, pause_id: &str, ctx: &Context) -> Result<Conversation, Error> {
        self.session(ctx).abandon(pause_id).await
    }

    /// Brings a saved conversation up to date with any later run that wrote or paused, and closes
    /// that run. Use it where the outcome may have been lost, as when a request handler is dropped.
    ///
    /// # Errors
    ///
    /// If the conversation is another owner's, is still being run, or the store fails.
    pub async fn recover(
        &self,
        conversation: &mut Conversation,
        ctx: &Context,
    ) -> Result<(), Error> {
        self.session(ctx).catch_up(conversation).await
    }

    /// The state machine for a new or restored run, to [drive in your own way](crate::machine).
    /// A write that was under way when the run was saved counts as cut off.
    ///
    /// # Errors
    ///
    /// If the run's settings do not suit this agent.
    pub fn machine(&self, run: Run) -> Result<Machine, Error> {
        self.executor().machine(run)
    }

    /// What carries out a machine's actions one at a time, in any process.
    pub fn executor(&self) -> Executor {
        Executor(self.session(&Context::new()))
    }

    /// The agent's tools.
    pub fn registry(&self) -> &Registry {
        &self.shared.plan.toolset.registry
    }

    /// The agent's client.
    pub fn client(&self) -> &Client {
        &self.shared.client
    }

    /// The name of the agent's model.
    pub fn model(&self) -> &str {
        &self.shared.plan.model
    }

    fn session(&self, ctx: &Context) -> Session {
        Session::new(
            Arc::clone(&self.shared),
            self.answer_format.clone(),
            ctx.clone(),
        )
    }

    fn start(&self, session: Session, input: Input) -> Running<T> {
        Running::new(session, Arc::clone(&self.decode), |session| {
            session.run(input)
        })
    }

    fn restart(&self, session: Session, pause_id: &str, decisions: Decisions) -> Running<T> {
        let resume = |session: Session| session.resume(pause_id.to_owned(), decisions);
        Running::new(session, Arc::clone(&self.decode), resume)
    }
}

impl<T> Clone for Agent<T> {
    fn clone(&self) -> Self {
        Self {
            shared: Arc::clone(&self.shared),
            answer_format: self.answer_format.clone(),
            decode: Arc::clone(&self.decode),
        }
    }
}

impl<T> fmt::Debug for Agent<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Agent")
            .field("client", self.client())
            .field("model", &self.model())
            .finish_non_exhaustive()
    }
}
