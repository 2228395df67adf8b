//! Subcommands that a program mounts, since its tools exist only inside its own binary.
//!
//! ```
//! use std::process::ExitCode;
//!
//! use clap::Parser;
//! use toolkit_test::cli::{Command, Program};
//!
//! #[derive(Parser)]
//! struct Cli {
//!     #[command(subcommand)]
//!     command: Command,
//! }
//!
//! # use toolkit_core::{registry, tool};
//! # use toolkit_runtime::Agent;
//! # /// Tell the time.
//! # #[tool(read_only)]
//! # async fn get_time() {}
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let client = toolkit_runtime::Client::new("unused")?;
//! # let agent = Agent::builder(client, "model", registry![get_time]?).build()?;
//! # let ctx = toolkit_core::Context::new();
//! let cli = Cli::parse_from(["desk", "call", "get_time"]); // In `main`, `Cli::parse()`.
//! let code = Program::new(agent, ctx).run(cli.command).await;
//! assert_eq!(code, ExitCode::SUCCESS);
//! # Ok(()) }
//! ```
//!
//! Beside subcommands of your own, put it in a variant marked `#[command(flatten)]`.

mod call;
mod eval;

use std::error::Error;
use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Args, Subcommand};
use toolkit_core::Context;
use toolkit_runtime::Agent;

pub use self::call::CallArgs;
pub use self::eval::{EvalArgs, ReportArgs};
use crate::eval::Eval;
use crate::printing::in_lines;
use crate::{Report, Review, Rule, UnknownRule};

/// Whether a subcommand passed, or why it could not run.
type Passed = Result<bool, Box<dyn Error + Send + Sync>>;

/// The subcommands. [`Program::run`] carries one out.
#[derive(Clone, Debug, Subcommand)]
#[command(about = None, long_about = None)]
#[non_exhaustive]
pub enum Command {
    /// Print the `tools` array that the model is sent, as JSON
    Schema,
    /// Check the tools' design, and fail on any finding
    Review(ReviewArgs),
    /// Summarise the tools, the loop's limits and what is injected, as Markdown
    Report(ReportArgs),
    /// Call one tool without a model. A destructive one asks first
    Call(CallArgs),
    /// Score how well the model picks tools and arguments. No tool runs
    Eval(Box<EvalArgs>),
}

impl Command {
    /// Whether it sends requests to the agent's model, and so needs a real client and key.
    pub fn is_live(&self) -> bool {
        matches!(self, Self::Eval(args) if args.is_live())
    }
}

/// The options of `review`.
#[derive(Clone, Debug, Args)]
pub struct ReviewArgs {
    /// Accept a rule's findings: everywhere, on one tool, or on one parameter
    #[arg(long, value_name = "RULE[=TOOL[.PARAMETER]]", value_parser = allowance)]
    allow: Vec<(Rule, Option<String>)>,

    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
}

fn allowance(text: &str) -> Result<(Rule, Option<String>), UnknownRule> {
    Ok(match text.split_once('=') {
        Some((rule, target)) => (rule.parse()?, Some(target.to_owned())),
        None => (text.parse()?, None),
    })
}

/// What the subcommands work on.
#[derive(Debug)]
#[must_use]
pub struct Program {
    agent: Agent,
    ctx: Context,
    review: Review,
    eval: Eval,
}

impl Program {
    /// The subcommands for `agent`. `call` lends `ctx` to the tool.
    pub fn new(agent: Agent, ctx: Context) -> Self {
        Self {
            review: Review::of_agent(&agent),
            eval: Eval::new(&agent),
            agent,
            ctx,
        }
    }

    /// Sets up what `review` runs, as in `.review(|it| it.allow(rule, "tool"))`.
    pub fn review(mut self, set_up: impl FnOnce(Review) -> Review) -> Self {
        self.review = set_up(self.review);
        self
    }

    /// Sets up what `eval` runs, as in `.eval(|it| it.check("tool", rule))`.
    pub fn eval(mut self, set_up: impl FnOnce(Eval) -> Eval) -> Self {
        self.eval = set_up(self.eval);
        self
    }

    /// Carries out `command`. The exit code is 1 for a finding, a failed eval or a call that failed
    /// or was not approved, and 2 if the command could not run.
    pub async fn run(self, command: Command) -> ExitCode {
        match self.dispatch(command).await {
            Ok(true) => ExitCode::SUCCESS,
            Ok(false) => ExitCode::FAILURE,
            Err(error) => {
                eprintln!("error: {}", in_lines(&error.to_string()));
                ExitCode::from(2)
            }
        }
    }

    async fn dispatch(self, command: Command) -> Passed {
        match command {
            Command::Schema => print(self.agent.overview().definitions)?,
            Command::Report(args) => print(args.add_to(Report::of(&self.agent))?)?,
            Command::Review(args) => return args.run(self.review),
            Command::Eval(args) => return args.run(&self.agent, self.eval).await,
            Command::Call(args) => return args.run(&self.agent, &self.ctx).await,
        }
        Ok(true)
    }
}

impl ReviewArgs {
    fn run(self, review: Review) -> Passed {
        let review = self
            .allow
            .into_iter()
            .fold(review, |review, (rule, target)| match target {
                Some(target) => review.allow(rule, target),
                None => review.allow_everywhere(rule),
            });
        let findings = review.findings();
        if self.json {
            print(serde_json::to_string_pretty(&findings)?)?;
        } else {
            print(&findings)?;
        }
        Ok(findings.is_empty())
    }
}

/// As `println!`, but a reader that has seen enough, such as `head`, is no error.
fn print(text: impl Display) -> io::Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}
