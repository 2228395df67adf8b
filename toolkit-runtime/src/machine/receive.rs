//! Taking a response, item by item, and deciding what its end means.

use std::collections::BTreeSet;

use serde_json::value::RawValue;
use toolkit_core::{Tool, ToolError};

use super::ask::{Attempt, Offer};
use super::run::{Ending, Fate, Slot, State};
use super::{Machine, failures};
use crate::call::CallData;
use crate::conversation::Chain;
use crate::wire::item::{CallKind, Fields, Said};
use crate::wire::output::{SearchOutput, TextMessage, mcp_denial};
use crate::wire::raw_json;
use crate::wire::repair::{Item, Meaning, Question, RequestedCall, replayable, valid_name};
use crate::wire::response::{Response, Status};
use crate::{Call, Error, ErrorKind, StopReason, ToolChoice};

const MAX_ITEMS: usize = 10_000;
/// How often in a row a response without a usable answer is sent back.
const MAX_CORRECTIONS: u8 = 2;

impl Machine {
    /// Takes one finished item of a response that is still streaming, with its `output_index`.
    /// A read that no write precedes can then start.
    ///
    /// # Errors
    ///
    /// Past 10,000 items.
    pub fn receive_item(&mut self, index: Option<usize>, item: &RawValue) -> Result<(), Error> {
        let Some(mut attempt) = self.attempt.take() else {
            return Ok(());
        };
        let result = self.place(&mut attempt, index, item);
        self.attempt = Some(attempt);
        result
    }

    /// Takes the JSON of a response that has ended, whether or not its items came before.
    ///
    /// # Errors
    ///
    /// If it is not a response, or reports a failure. The request can then be sent again.
    pub fn respond(&mut self, response: &str) -> Result<(), Error> {
        let response = Response::parse(response).inspect_err(|_| self.discard())?;
        self.complete(&response)
    }

    pub(crate) fn complete(&mut self, response: &Response<'_>) -> Result<(), Error> {
        self.run.usage += response.usage();
        let cut_short = match response.status() {
            Status::Completed => Ok(None),
            Status::Incomplete(reason) => Ok(Some(reason)),
            Status::Failed(fault) => Err(fault.into_error(ErrorKind::ResponseFailed)),
            Status::Unfinished => Err(Error::new(
                ErrorKind::Protocol,
                "the server queued the response, and background responses are not supported",
            )),
        };
        let output = response.output.as_deref().unwrap_or_default();
        let cut_short = cut_short
            .and_then(|reason| self.fill_gaps(output).map(|()| reason))
            .inspect_err(|_| self.discard())?;
        if let Some(mut attempt) = self.attempt.take() {
            for item in std::mem::take(&mut attempt.early).into_values() {
                self.admit(&mut attempt, &item);
            }
            self.commit(attempt, response, cut_short);
        }
        Ok(())
    }

    fn place(
        &mut self,
        attempt: &mut Attempt,
        index: Option<usize>,
        item: &RawValue,
    ) -> Result<(), Error> {
        if attempt.len() >= MAX_ITEMS {
            let message = format!("the response has more than {MAX_ITEMS} items");
            return Err(Error::new(ErrorKind::Protocol, message));
        }
        let index = index.filter(|&index| index < MAX_ITEMS && attempt.at(index).is_none());
        let after_the_last = attempt.early.last_key_value().map(|(index, _)| index + 1);
        match index.or(after_the_last) {
            Some(index) if index > attempt.items.len() => {
                attempt.early.insert(index, item.to_owned());
            }
            _ => self.admit(attempt, item),
        }
        while let Some(item) = attempt.early.remove(&attempt.items.len()) {
            self.admit(attempt, &item);
        }
        Ok(())
    }

    /// Adds the items of the final `output` that did not arrive by themselves.
    fn fill_gaps(&mut self, output: &[&RawValue]) -> Result<(), Error> {
        if self.has_lost_arguments(output) {
            self.discard();
        }
        let Some(attempt) = self.attempt.as_ref().filter(|it| it.len() < output.len()) else {
            return Ok(());
        };
        if !attempt.lines_up_with(output) {
            self.discard();
        }
        for (index, item) in output.iter().enumerate() {
            if self
                .attempt
                .as_ref()
                .is_some_and(|it| it.at(index).is_none())
            {
                self.receive_item(Some(index), item)?;
            }
        }
        Ok(())
    }

    /// Whether a call came blank, though the final `output` has its arguments. It would run on
    /// its defaults, which is not what the model asked for.
    fn has_lost_arguments(&self, output: &[&RawValue]) -> bool {
        let calls = self.run.turn.slots.iter().map(|slot| &slot.call);
        let blank = calls.filter(|call| call.arguments().trim().is_empty());
        let blank: BTreeSet<_> = blank.map(Call::call_id).collect();
        let fills_one = |item: Fields<'_>| {
            item.has_arguments() && item.call_id().is_some_and(|id| blank.contains(&*id))
        };
        !blank.is_empty() && output.iter().filter_map(|it| Fields::of(it)).any(fills_one)
    }

    fn admit(&mut self, attempt: &mut Attempt, json: &RawValue) {
        let run = &mut self.run;
        let (step, position) = (run.steps + 1, attempt.items.len());
        let fresh_id = || format!("{}-{step}-{position}", run.id);
        let fresh_call_id = || format!("call_{}", fresh_id());
        let (item, question) =
            attempt
                .repairer
                .repair(json, run.conversation.used_ids(), &fresh_call_id);
        match question {
            Some(Question::Call(call)) => {
                let id = fresh_id();
                attempt.meets_choice |= self.admit_call(id, call, &attempt.offer);
            }
            Some(Question::Search { call_id, query }) => {
                let found = self
                    .plan
                    .toolset
                    .search(&query, attempt.offer.tools.as_ref());
                attempt
                    .answers
                    .push(raw_json(&SearchOutput::new(&call_id, &found)));
            }
            Some(Question::McpApproval { request_id }) => {
                tracing::warn!("denied a hosted MCP server's request for approval");
                attempt.answers.push(raw_json(&mcp_denial(&request_id)));
            }
            None => {
                attempt.meets_choice |= matches!(item.meaning, Meaning::HostedCall)
                    && !matches!(attempt.offer.choice, ToolChoice::Tool(_));
            }
        }
        attempt.items.push(item);
    }

    /// Returns whether the call may go ahead.
    fn admit_call(&mut self, id: String, requested: RequestedCall, offer: &Offer) -> bool {
        let (registry, index) = (&self.plan.toolset.registry, self.run.turn.slots.len());
        let tool = registry.get(&requested.name);
        let name = tool.map_or_else(|| valid_name(&requested.name), |it| it.name().into());
        let name = name.into_owned();
        let mistake = match tool {
            Some(tool) => self.permit(tool, &requested, offer).err(),
            // Thousands of searches for a near match would hold up the thread.
            None if index >= self.plan.limits.calls_per_turn => None,
            None => registry.resolve(&requested.name).err(),
        };
        self.run.turn.slots.push(Slot {
            call: Call::new(CallData {
                id,
                call_id: requested.call_id,
                tool: name,
                arguments: requested.arguments,
            }),
            recipient: requested.recipient,
            proposal: None,
            was_reviewed: false,
            state: State::Waiting,
        });
        match (mistake, self.lack_of_room(index)) {
            (Some(mistake), _) => self.settle(index, self.output_of(mistake)),
            // No failure, or the model would be told both to make it again and not to.
            (None, Some(lack)) => self.skip(index, lack, Fate::Skipped),
            (None, None) => return true,
        }
        false
    }

    fn permit(&self, tool: &Tool, call: &RequestedCall, offer: &Offer) -> Result<(), ToolError> {
        let toolset = &self.plan.toolset;
        Err(if call.is_cut_short {
            failures::cut_short("the call is incomplete")
        } else if call
            .namespace
            .as_ref()
            .is_some_and(|it| !toolset.is_in_namespace(tool, it))
        {
            failures::wrong_namespace(tool)
        } else if !offer.includes(tool) {
            failures::not_allowed(tool, toolset.tools().filter(|tool| offer.includes(tool)))
        } else if tool.takes_text() != (call.recipient.kind == CallKind::Custom) {
            failures::wrong_kind(tool)
        } else {
            return Ok(());
        })
    }

    /// Why the turn takes no call after `earlier` others.
    fn lack_of_room(&self, earlier: usize) -> Option<ToolError> {
        let is_spent = |budget: u32| self.run.calls + earlier >= budget as usize;
        if self.terms.one_call_per_turn && earlier > 0 {
            Some(failures::one_at_a_time())
        } else if earlier >= self.plan.limits.calls_per_turn {
            Some(failures::too_many_calls(self.plan.limits.calls_per_turn))
        } else {
            let is_spent = self.terms.max_calls.is_some_and(is_spent);
            is_spent.then(failures::out_of_calls)
        }
    }

    fn commit(&mut self, attempt: Attempt, response: &Response<'_>, cut_short: Option<String>) {
        let items = replayable(attempt.items, self.terms.server_keeps_items);
        let has_questions = items
            .iter()
            .any(|item| matches!(item.meaning, Meaning::Question));
        let conversation = &mut self.run.conversation;
        if let Some(offset) = compacted_prefix(&items) {
            conversation.replay_from = conversation.len() + offset;
        }
        conversation
            .history
            .reserve(items.iter().map(|item| item.json.get().len() + 1).sum());
        for item in &items {
            conversation.history.push(&item.json);
        }
        let can_chain = self.plan.chains && !attempt.repairer.diverged && cut_short.is_none();
        conversation.chain = response
            .id
            .non_empty_text()
            .filter(|_| can_chain)
            .map(|id| Chain {
                response_id: id.into_owned(),
                items: conversation.len(),
            });
        for answer in &attempt.answers {
            conversation.history.push(answer);
        }
        conversation.used_ids().merge(attempt.repairer.ids);

        self.run.steps += 1;
        self.run.calls += self.run.turn.slots.len();
        self.run.turn.is_whole = true;
        self.run.is_choice_met |= attempt.meets_choice && attempt.offer.is_forced();

        if let Some(reason) = cut_short {
            self.void_calls(&failures::cut_short(&reason));
            let text = answers(items).map(|said| said.text).collect();
            let reason = StopReason::Incomplete(reason);
            self.end(Ending::Stopped { reason, text });
        } else if has_questions {
            self.run.corrections = 0;
        } else {
            self.conclude(answers(items).collect(), &attempt.offer);
        }
    }

    /// Reads that started early are voided too, so a streamed run has the history of any other.
    fn void_calls(&mut self, error: &ToolError) {
        for index in 0..self.run.turn.slots.len() {
            self.skip(index, error.clone(), Fate::Skipped);
        }
    }

    /// Ends the run on a response without calls, or sends the model back to work.
    fn conclude(&mut self, mut said: Vec<Said>, offer: &Offer) {
        if let Some(refusal) = said.iter_mut().find_map(|said| said.refusal.take()) {
            return self.end(Ending::Refused(refusal));
        }
        let Some(last) = said.last() else {
            let (reason, text) = (StopReason::NoAnswer, String::new());
            return self.correct(None, Ending::Stopped { reason, text });
        };
        if offer.is_forced() && !self.run.is_choice_met {
            let correction = failures::call_expected(&offer.choice);
            return self.correct(Some(&correction), Ending::ToolChoiceIgnored);
        }
        let Some(format) = &self.answer_format else {
            let text = said.into_iter().map(|said| said.text).collect();
            return self.end(Ending::Answered(text));
        };
        match (format.check)(&last.text) {
            Ok(()) => self.end(Ending::Answered(last.text.clone())),
            Err(error) => {
                let correction = failures::answer_expected(&error, &format.schema);
                self.correct(
                    Some(&correction),
                    Ending::InvalidAnswer(format.name.clone()),
                );
            }
        }
    }

    fn correct(&mut self, correction: Option<&str>, when_out_of_patience: Ending) {
        if self.run.corrections >= MAX_CORRECTIONS {
            return self.end(when_out_of_patience);
        }
        self.run.corrections += 1;
        if let Some(correction) = correction {
            let history = &mut self.run.conversation.history;
            history.push(&TextMessage::new("developer", correction));
        }
    }
}

impl Attempt {
    fn len(&self) -> usize {
        self.items.len() + self.early.len()
    }

    fn at(&self, index: usize) -> Option<&RawValue> {
        let in_order = self.items.get(index).map(|item| &item.json);
        in_order
            .or_else(|| self.early.get(&index))
            .map(AsRef::as_ref)
    }

    /// Whether each item so far has the same place in `output`.
    fn lines_up_with(&self, output: &[&RawValue]) -> bool {
        let identity = |item| Fields::of(item).map(|it| (it.item_type(), it.identity()));
        let mut indexes = (0..self.items.len()).chain(self.early.keys().copied());
        indexes
            .all(|index| self.at(index).map(identity) == output.get(index).copied().map(identity))
    }
}

/// The messages that are meant as the answer.
fn answers(items: Vec<Item>) -> impl Iterator<Item = Said> {
    items.into_iter().filter_map(|item| match item.meaning {
        Meaning::Message(said) if !said.is_commentary => Some(said),
        _ => None,
    })
}

/// If the response compacts the conversation, how many of its own items need no replay either.
fn compacted_prefix(items: &[Item]) -> Option<usize> {
    let compaction = items
        .iter()
        .rposition(|item| matches!(item.meaning, Meaning::Compaction))?;
    let before = &items[..compaction];
    let would_split = before
        .iter()
        .any(|item| matches!(item.meaning, Meaning::Question))
        || before
            .last()
            .is_some_and(|item| matches!(item.meaning, Meaning::Reasoning { .. }));
    Some(if would_split { 0 } else { compaction })
}
