//! Starting a step: what the model is offered, and the request that says so.

use std::collections::{BTreeMap, VecDeque};

use bytes::Bytes;
use serde_json::value::RawValue;
use toolkit_core::Tool;

use super::Machine;
use crate::wire::repair::{Item, Repairer};
use crate::wire::request::{Request, write_field};
use crate::{Error, NextStep, StopReason, ToolChoice, Tools};

const CIPHERTEXT: &str = "reasoning.encrypted_content";

/// One try at getting a response. Nothing of it enters the run before the response has ended.
#[derive(Default)]
pub(super) struct Attempt {
    pub(super) offer: Offer,
    pub(super) repairer: Repairer,
    /// The items so far, without gaps.
    pub(super) items: Vec<Item>,
    /// Items that overtook an earlier one, by index.
    pub(super) early: BTreeMap<usize, Box<RawValue>>,
    /// Our answers to items other than calls.
    pub(super) answers: Vec<Box<RawValue>>,
    pub(super) meets_choice: bool,
}

/// The calls that the model may make in one step.
#[derive(Default)]
pub(super) struct Offer {
    pub(super) choice: ToolChoice,
    pub(super) tools: Option<Tools>,
}

impl Offer {
    pub(super) fn is_forced(&self) -> bool {
        !matches!(self.choice, ToolChoice::Auto | ToolChoice::None)
    }

    pub(super) fn includes(&self, tool: &Tool) -> bool {
        let is_chosen = match &self.choice {
            ToolChoice::Auto | ToolChoice::Required => true,
            ToolChoice::Tool(name) => name == tool.name(),
            ToolChoice::None | ToolChoice::Hosted(_) => false,
        };
        is_chosen && self.tools.as_ref().is_none_or(|tools| tools.contains(tool))
    }
}

impl Machine {
    pub(super) fn reached_limit(&self) -> Option<StopReason> {
        let (run, terms) = (&self.run, &self.terms);
        if terms.max_calls.is_some_and(|max| run.calls > max as usize) {
            Some(StopReason::CallBudget)
        } else if terms
            .max_total_tokens
            .is_some_and(|max| run.usage.total_tokens() >= max)
        {
            Some(StopReason::TokenBudget)
        } else {
            (run.steps >= terms.max_steps).then_some(StopReason::StepLimit)
        }
    }

    pub(super) fn begin_attempt(&mut self) {
        self.attempt = Some(Attempt {
            offer: self.offer(),
            ..Attempt::default()
        });
    }

    fn offer(&self) -> Offer {
        let step_tools = self.plan.tools_per_step.as_ref().map(|choose| {
            choose(&NextStep {
                number: self.run.steps + 1,
                usage: self.run.usage,
                succeeded: &self.run.succeeded_tools,
                conversation: &self.run.conversation,
            })
        });
        let tools = Tools::narrow(self.terms.tools.clone(), step_tools);
        let is_allowed = |tool: &&Tool| tools.as_ref().is_none_or(|tools| tools.contains(tool));
        let toolset = &self.plan.toolset;
        let choice = match &self.terms.tool_choice {
            ToolChoice::None => ToolChoice::None,
            _ if self.run.is_choice_met => ToolChoice::Auto,
            // A forced call waits for a step that allows it.
            ToolChoice::Tool(name) => {
                let tool = toolset.registry.get(name).filter(is_allowed);
                tool.map_or(ToolChoice::Auto, |tool| ToolChoice::tool(tool.name()))
            }
            ToolChoice::Required if toolset.is_empty_under(tools.as_ref()) => ToolChoice::Auto,
            choice => choice.clone(),
        };
        Offer { choice, tools }
    }

    /// The request to send after [`Action::Ask`](super::Action::Ask), and again after
    /// [`discard`](Self::discard).
    pub fn request(&mut self, stream: bool) -> Request {
        let mut step = Vec::with_capacity(128);
        let mut include: Vec<_> = self
            .terms
            .include
            .iter()
            .filter_map(|it| it.as_str())
            .collect();
        if self.asks_for_ciphertext && !include.contains(&CIPHERTEXT) {
            include.push(CIPHERTEXT);
        }
        if !include.is_empty() {
            write_field(&mut step, "include", &include);
        }
        if let Some(Attempt { offer, .. }) = &self.attempt
            && let Some(choice) = self
                .plan
                .toolset
                .choice(&offer.choice, offer.tools.as_ref())
        {
            write_field(&mut step, "tool_choice", &choice);
        }
        if stream {
            write_field(&mut step, "stream", &true);
        }
        let conversation = &mut self.run.conversation;
        let mut first_item = conversation.replay_from;
        if let Some(chain) = conversation.chain.as_ref().filter(|_| self.plan.chains) {
            write_field(&mut step, "previous_response_id", &chain.response_id);
            first_item = chain.items;
        }
        step.extend_from_slice(br#","input":["#);

        let mut chunks = VecDeque::with_capacity(4 + conversation.history.chunk_count());
        chunks.extend([
            self.plan.head.clone(),
            self.terms.fields.clone(),
            step.into(),
        ]);
        chunks.extend(conversation.history.chunks_from(first_item));
        chunks.push_back(Bytes::from_static(b"]}"));
        Request {
            chunks,
            is_streamed: stream,
        }
    }

    /// Forgets the items of a response that was cut off, so that the request can be sent again.
    /// Reads that they started are no longer [awaited](Self::awaits).
    pub fn discard(&mut self) {
        if let Some(attempt) = &mut self.attempt {
            *attempt = Attempt {
                offer: std::mem::take(&mut attempt.offer),
                ..Attempt::default()
            };
            self.drop_turn();
        }
    }

    /// Changes the request to get past `error`, if there is a way. Returns whether to send it.
    ///
    /// A server that has forgotten the previous response gets the whole history, and a model
    /// without encrypted reasoning is no longer asked for it.
    pub fn adapt_to(&mut self, error: &Error) -> bool {
        if error.code() == Some("previous_response_not_found") {
            return self.run.conversation.chain.take().is_some();
        }
        error
            .message()
            .contains("Encrypted content is not supported")
            && std::mem::take(&mut self.asks_for_ciphertext)
    }

    pub(crate) fn asks_for_ciphertext(&mut self) -> &mut bool {
        &mut self.asks_for_ciphertext
    }
}
