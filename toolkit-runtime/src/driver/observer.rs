//! Tells the audit hook and the event stream what happens.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use tokio::sync::mpsc::UnboundedSender;
use toolkit_core::{Context, Invocation};

use super::{Event, Session};
use crate::agent::Shared;
use crate::machine::Machine;
use crate::{Activity, AuditEntry, Call};

pub(crate) type AuditHook = Box<dyn Fn(&AuditEntry<'_>) + Send + Sync>;

#[derive(Clone)]
pub(super) struct Observer {
    pub(super) agent: Arc<Shared>,
    pub(super) ctx: Context,
    conversation_id: String,
    events: Option<UnboundedSender<Event>>,
}

impl Observer {
    pub(super) fn new(session: &Session, conversation_id: &str) -> Self {
        Self {
            agent: Arc::clone(&session.agent),
            ctx: session.ctx.clone(),
            conversation_id: conversation_id.to_owned(),
            events: session.events.clone(),
        }
    }

    /// An observer for another run than the one that is being streamed.
    pub(super) fn audit_only(self) -> Self {
        Self {
            events: None,
            ..self
        }
    }

    pub(super) fn is_streaming(&self) -> bool {
        self.events.is_some()
    }

    pub(super) fn send(&self, event: impl FnOnce() -> Event) {
        if let Some(events) = &self.events {
            // A dropped stream still has a write to finish.
            let _ = events.send(event());
        }
    }

    pub(super) fn publish(&self, machine: &mut Machine) {
        while let Some(activity) = machine.next_activity() {
            self.audit(&activity);
            match activity {
                Activity::Started(call) => self.send(|| Event::CallStarted(call)),
                Activity::Finished(call, output) => self.send(|| Event::CallFinished(call, output)),
                Activity::Refused(call, output) => self.send(|| Event::CallRefused(call, output)),
                Activity::Proposed(_) | Activity::Decided(..) | Activity::FinishedLate(..) => {}
            }
        }
    }

    pub(super) fn audit(&self, activity: &Activity) {
        let Some(hook) = &self.agent.audit else {
            return;
        };
        let entry = AuditEntry {
            activity,
            conversation_id: &self.conversation_id,
            context: &self.ctx,
        };
        if catch_unwind(AssertUnwindSafe(|| hook(&entry))).is_err() {
            tracing::error!("the audit hook panicked");
        }
    }

    pub(super) fn forward_progress(&self, invocation: Invocation, call: &Call) -> Invocation {
        let Some(events) = self.events.clone() else {
            return invocation;
        };
        let call = call.clone();
        invocation.on_progress(move |text| _ = events.send(Event::Progress(call.clone(), text)))
    }
}
