//! Asking the client's user about a destructive call.
//!
//! Up to revision 2025-11-25 the server sends the question and waits. Since 2026-07-28 it returns
//! the question as the call's result, and the client repeats the call with the answer.

use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::{
    BooleanSchema, ClientResult, ElicitRequest, ElicitRequestParams, ElicitResult,
    ElicitationAction, ElicitationSchema, InputRequest, InputRequiredResult, InputResponses,
    PrimitiveSchemaDefinition, ProtocolVersion, ServerRequest,
};
use rmcp::service::{PeerRequestOptions, RequestContext};
use toolkit_core::{Approval, Context, Proposal, Tool, ToolError, printable};
use uuid::Uuid;

use crate::failures;
use crate::shelf::Shelf;

const QUESTION: &str = "confirmation";
const FIELD: &str = "approve";

/// The questions that are out. A client holds only a random token for each.
pub(crate) struct Confirmations {
    open: Shelf<Asked>,
    lifetime: Duration,
}

#[derive(Clone)]
struct Asked {
    proposal: Proposal,
    /// As sent. The proposal's have defaults, which may differ from one moment to the next.
    arguments: String,
}

pub(crate) fn can_ask(request: &RequestContext<RoleServer>) -> bool {
    let elicitation = request
        .client_capabilities()
        .and_then(|client| client.elicitation);
    elicitation.is_some_and(|elicitation| elicitation.supports_form())
}

pub(crate) fn answers_by_repeating(request: &RequestContext<RoleServer>) -> bool {
    // Revisions are dates, which sort as text.
    (request.protocol_version())
        .is_some_and(|version| version.as_str() >= ProtocolVersion::V_2026_07_28.as_str())
}

impl Confirmations {
    pub(crate) fn new(lifetime: Duration) -> Self {
        let open = Shelf::new(lifetime);
        Self { open, lifetime }
    }

    /// The result that has the client ask, and come back to [`redeem`](Self::redeem) the answer.
    pub(crate) fn issue(
        &self,
        proposal: Proposal,
        arguments: String,
        ctx: &Context,
    ) -> InputRequiredResult {
        let question = InputRequest::Elicitation(question(&proposal));
        let token = Uuid::new_v4().simple().to_string();
        let bytes = proposal.arguments().len() + arguments.len();
        self.open.keep(
            ctx,
            &token,
            Asked {
                proposal,
                arguments,
            },
            bytes,
        );
        InputRequiredResult::new(Some([(QUESTION.to_owned(), question)].into()), Some(token))
    }

    /// Uses up the token, whatever the answer.
    pub(crate) fn redeem(
        &self,
        token: &str,
        answers: Option<InputResponses>,
        tool: &Tool,
        arguments: &str,
        ctx: &Context,
    ) -> Result<Approval, ToolError> {
        let asked = self
            .open
            .take(ctx, token)
            .ok_or_else(failures::confirmation_gone)?;
        if !asked.proposal.matches(tool) || asked.arguments != arguments {
            return Err(failures::another_call());
        }
        let answer = answers.and_then(|mut answers| answers.remove(QUESTION));
        let answer = answer.and_then(|answer| serde_json::from_value(answer).ok());
        decide(asked.proposal, answer)
    }

    /// Sends the question, and withdraws it if the call is cancelled or the time runs out.
    pub(crate) async fn ask(
        &self,
        proposal: Proposal,
        request: &RequestContext<RoleServer>,
    ) -> Result<Approval, ToolError> {
        let question = ServerRequest::ElicitRequest(question(&proposal));
        let options = PeerRequestOptions::no_options();
        let sent = request
            .peer
            .send_cancellable_request(question, options)
            .await;
        let mut sent = sent.map_err(|_| failures::unanswered())?;
        let reply = tokio::time::timeout(self.lifetime, &mut sent.rx);
        let answer = match request.ct.run_until_cancelled(reply).await {
            Some(Ok(Ok(Ok(ClientResult::ElicitResult(answer))))) => Some(answer),
            Some(Ok(_)) => None,
            Some(Err(_)) | None => {
                // This fails only if the client has gone, and its form with it.
                let _ = sent.cancel(None).await;
                None
            }
        };
        decide(proposal, answer)
    }
}

/// The form has a field, so that a client which accepts empty forms by itself approves nothing.
fn question(proposal: &Proposal) -> ElicitRequest {
    let approve = PrimitiveSchemaDefinition::Boolean(BooleanSchema::new().title("Approve"));
    let mut form = ElicitationSchema::new([(FIELD.to_owned(), approve)].into());
    form.required = Some(vec![FIELD.to_owned()]);
    ElicitRequest::new(ElicitRequestParams::FormElicitationParams {
        meta: None,
        message: format!(
            "{}\n\nTool: {}\nArguments: {}",
            proposal.summary(),
            proposal.tool(),
            printable(proposal.arguments())
        ),
        requested_schema: form,
    })
}

fn decide(proposal: Proposal, answer: Option<ElicitResult>) -> Result<Approval, ToolError> {
    let answer = answer.ok_or_else(failures::unanswered)?;
    let approves = answer.content.and_then(|form| form[FIELD].as_bool());
    match (answer.action, approves) {
        (ElicitationAction::Accept, Some(true)) => Ok(proposal.approve()),
        (ElicitationAction::Accept, Some(false)) | (ElicitationAction::Decline, _) => {
            Err(ToolError::denied(""))
        }
        _ => Err(failures::unanswered()),
    }
}
