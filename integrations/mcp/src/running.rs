//! One call under its timeout. It is a task of its own, so a write outlives its request.

use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use toolkit_core::{Approval, Cancellation, Context, Cutoff, Effect, Invocation, Output, Tool};
use tracing::Instrument as _;

use crate::failures;

/// A tool that reports faster than its client reads loses the reports beyond these.
const PROGRESS_BACKLOG: usize = 64;

pub(crate) enum Work {
    /// For a destructive tool, this only makes the proposal.
    Call(String),
    Approved(Approval),
}

pub(crate) struct Job<'a> {
    pub(crate) tool: &'a Tool,
    pub(crate) work: Work,
    pub(crate) ctx: &'a Context,
    pub(crate) invocation: Invocation,
    pub(crate) timeout: Duration,
}

impl Job<'_> {
    pub(crate) async fn run(
        self,
        request: &RequestContext<RoleServer>,
        writes: &TaskTracker,
    ) -> Output {
        let (reports, backlog) = mpsc::channel(PROGRESS_BACKLOG);
        let invocation = self.invocation.on_progress(move |message| {
            let _ = reports.try_send(message);
        });
        let ended = CancellationToken::new();
        let output = async {
            let _ended = ended.drop_guard_ref();
            Self { invocation, ..self }.wait(&request.ct, writes).await
        };
        tokio::join!(output, forward_progress(backlog, &ended, request)).0
    }

    async fn wait(self, cancelled: &CancellationToken, writes: &TaskTracker) -> Output {
        // Taken before the check, so that a shutdown either stops the call or waits for it.
        let _starting = writes.token();
        if cancelled.is_cancelled() {
            return failures::not_started().into();
        }
        let effect = match (&self.work, self.tool.effect()) {
            (Work::Call(_), Effect::Destructive) => Effect::ReadOnly,
            (_, effect) => effect,
        };
        let (tool, timeout, cancellation) = (self.tool, self.timeout, Cancellation::new());
        let mut task = self.spawn(cancellation.clone(), effect, writes);
        let cause = tokio::select! {
            biased;
            output = &mut task => match output {
                Ok(output) => return output,
                Err(_) => Cutoff::Crash,
            },
            () = tokio::time::sleep(timeout) => Cutoff::Timeout,
            () = cancelled.cancelled() => Cutoff::Interruption,
        };
        cancellation.cancel();
        if effect == Effect::ReadOnly {
            task.abort();
        } else {
            tracing::warn!(tool = tool.name(), ?cause, "stopped waiting for a write");
        }
        cause.error(effect).into()
    }

    fn spawn(
        self,
        cancellation: Cancellation,
        effect: Effect,
        writes: &TaskTracker,
    ) -> JoinHandle<Output> {
        let (tool, work, ctx) = (self.tool.clone(), self.work, self.ctx.clone());
        let invocation = self.invocation.cancellation(cancellation.clone());
        let tracked = (effect != Effect::ReadOnly).then(|| writes.token());
        let span = tracing::info_span!("execute_tool", gen_ai.tool.name = tool.name());
        let call = async move {
            let output = match work {
                Work::Call(arguments) => tool.call(&arguments, &ctx, invocation).await,
                Work::Approved(approval) => tool.call_approved(approval, &ctx, invocation).await,
            };
            if tracked.is_some() && cancellation.is_cancelled() {
                let (tool, failed) = (tool.name(), output.error().is_some());
                tracing::warn!(tool, failed, "a write returned after its request had ended");
            }
            output
        };
        tokio::spawn(call.instrument(span))
    }
}

/// Returns once all that was reported before `ended` is sent, since none may follow the result.
async fn forward_progress(
    mut backlog: mpsc::Receiver<String>,
    ended: &CancellationToken,
    request: &RequestContext<RoleServer>,
) {
    let Some(token) = request.meta.get_progress_token() else {
        return;
    };
    let mut count = 0.0;
    loop {
        let message = tokio::select! {
            biased;
            () = ended.cancelled(), if !backlog.is_closed() => {
                backlog.close();
                continue;
            }
            message = backlog.recv() => message,
        };
        let Some(message) = message else { return };
        count += 1.0;
        let progress = ProgressNotificationParam::new(token.clone(), count).with_message(message);
        if request.peer.notify_progress(progress).await.is_err() {
            return;
        }
    }
}
