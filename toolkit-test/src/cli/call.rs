//! `call`: one tool, behind the same checks and gate as in a run.

use std::io::{self, IsTerminal};
use std::pin::pin;
use std::time::Duration;

use clap::Args;
use tokio::time::timeout;
use toolkit_core::{Cancellation, Context, Effect, Invocation, Output, Proposal, Tool, ToolError};
use toolkit_runtime::Agent;

use super::{Passed, print};
use crate::printing::{in_lines, one_line};

/// The arguments of `call`.
#[derive(Clone, Debug, Args)]
pub struct CallArgs {
    /// The tool's name
    tool: String,

    /// Its arguments as a JSON object, or the input of a text tool
    #[arg(default_value = "{}", allow_hyphen_values = true)]
    arguments: String,
}

impl CallArgs {
    pub(super) async fn run(self, agent: &Agent, ctx: &Context) -> Passed {
        let tool = agent.registry().resolve(&self.tool)?;
        let overview = agent.overview();
        let mut allowed = overview.live.iter().chain(&overview.deferred);
        if !allowed.any(|it| it.name() == tool.name()) {
            return Err(format!("the agent does not allow `{}`", tool.name()).into());
        }
        tool.check_context(ctx)?;

        let attempt = Attempt {
            limit: tool.timeout().unwrap_or(overview.call_timeout),
            max_output: overview.max_output,
        };
        // The first call of a destructive tool only previews it.
        let writes = tool.effect() == Effect::Idempotent;
        let mut output = attempt
            .run(writes, |it| tool.call(&self.arguments, ctx, it))
            .await;
        if let Some(proposal) = output.proposal().cloned()
            && confirm(tool, &proposal).await?
        {
            output = attempt
                .run(true, |it| tool.call_approved(proposal.approve(), ctx, it))
                .await;
        }

        if io::stdout().is_terminal() {
            print(in_lines(output.text()))?;
        } else {
            print(output.text())?;
        }
        for attachment in output.attachments() {
            let name = attachment
                .filename()
                .or(attachment.url())
                .or(attachment.id());
            eprintln!("attachment: {}", one_line(name.unwrap_or("an image")));
        }
        Ok(output.error().is_none() && output.proposal().is_none())
    }
}

struct Attempt {
    limit: Duration,
    max_output: usize,
}

impl Attempt {
    async fn run<F: Future<Output = Output>>(
        &self,
        writes: bool,
        call: impl FnOnce(Invocation) -> F,
    ) -> Output {
        let cancellation = Cancellation::new();
        let invocation = Invocation::new()
            .cancellation(cancellation.clone())
            .max_output(self.max_output)
            .on_progress(|message| eprintln!("progress: {}", one_line(&message)));
        let mut call = pin!(call(invocation));
        if let Ok(output) = timeout(self.limit, &mut call).await {
            return output;
        }
        cancellation.cancel();
        if writes {
            // Leaving would end the process, and the write with it.
            eprintln!(
                "The call has taken over {:?}. It was asked to stop; waiting for it.",
                self.limit
            );
            return call.await;
        }
        let message = format!("The tool did not finish within {:?}.", self.limit);
        ToolError::new("timeout", message).retryable(true).into()
    }
}

/// Asks the person at the terminal. A pipe is not a person, whatever it says.
async fn confirm(tool: &Tool, proposal: &Proposal) -> Passed {
    if !(io::stdin().is_terminal() && io::stderr().is_terminal()) {
        eprintln!(
            "Not run: `{}` is destructive, and there is no terminal to ask at.",
            tool.name()
        );
        return Ok(false);
    }
    let arguments = one_line(proposal.arguments());
    eprint!(
        "{}\n{} {arguments}\nRun it? [y/N] ",
        proposal.summary(),
        tool.name()
    );
    let reply = tokio::task::spawn_blocking(|| io::stdin().lines().next().transpose()).await??;
    let is_yes = matches!(
        reply.unwrap_or_default().trim().to_lowercase().as_str(),
        "y" | "yes"
    );
    if !is_yes {
        eprintln!("Not run.");
    }
    Ok(is_yes)
}
