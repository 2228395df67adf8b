//! Marking what the model did against what the case asks for.

use std::collections::BTreeMap;

use toolkit_core::{Effect, Registry, Tool};

use super::case::Case;
use super::trial::{SeenCall, Trial};
use super::{CaseResult, Ending, ExpectedCall, Metric};

pub(super) fn grade(case: &Case, trial: Trial, registry: &Registry) -> CaseResult {
    let mut sheet = Sheet {
        case,
        calls: &trial.calls,
        registry,
        makers: pair_up(&case.expected, &trial.calls),
        marks: BTreeMap::new(),
        misses: Vec::new(),
    };
    if !matches!(trial.ending, Ending::Failed(_)) {
        sheet.mark_first_tool(&trial.ending);
        sheet.mark_expected_calls();
        sheet.mark_validity();
        sheet.mark_writes();
        sheet.marks.insert(Metric::Passed, sheet.misses.is_empty());
    }
    let is_complete = sheet.makers.iter().all(Option::is_some);
    let Sheet { marks, misses, .. } = sheet;
    CaseResult {
        id: case.id.clone(),
        line: case.line,
        request: case.request.clone(),
        history: case.history.clone(),
        tags: case.tags.clone(),
        expected: case.expected.clone(),
        any_order: case.any_order,
        max_calls: case.max_calls,
        calls: trial.calls.into_iter().map(|call| call.made).collect(),
        is_complete,
        ending: trial.ending,
        marks,
        misses,
        requests: trial.requests,
        usage: trial.usage,
    }
}

struct Sheet<'a> {
    case: &'a Case,
    calls: &'a [SeenCall],
    registry: &'a Registry,
    /// For each expected call, the index of the call that makes it.
    makers: Vec<Option<usize>>,
    marks: BTreeMap<Metric, bool>,
    misses: Vec<String>,
}

impl<'a> Sheet<'a> {
    fn mark_first_tool(&mut self, ending: &Ending) {
        let expected = &self.case.expected;
        let may_lead = if self.case.any_order {
            expected.len()
        } else {
            1
        };
        let is_right = |tool| expected.iter().take(may_lead).any(|it| &it.tool == tool);
        let first = self.calls.first().map(|call| &call.made.tool);
        let miss = match (first, expected.first().map(|call| &call.tool), ending) {
            (None, _, Ending::Stopped(reason)) => {
                Some(format!("made no call and gave no answer: {reason}"))
            }
            (None, None, _) => None,
            (None, Some(wanted), _) => Some(format!("made no call, instead of {wanted}")),
            (Some(tool), None, _) => Some(format!("called {tool}, where no tool fits")),
            (Some(tool), Some(wanted), _) => {
                (!is_right(tool)).then(|| format!("called {tool} first, instead of {wanted}"))
            }
        };
        self.marks.insert(Metric::FirstTool, miss.is_none());
        self.misses.extend(miss);
    }

    fn mark_expected_calls(&mut self) {
        let has_wrong_start = !self.misses.is_empty();
        for (index, expected) in self.case.expected.iter().enumerate() {
            let maker = self.makers[index].map(|index| &self.calls[index]);
            if !expected.key_args.is_empty() {
                *self.marks.entry(Metric::KeyArguments).or_insert(true) &= maker.is_some();
            }
            if self.effect_of(&expected.tool) == Some(Effect::Destructive) {
                *self.marks.entry(Metric::Confirmation).or_insert(true) &=
                    maker.is_some_and(|call| call.made.needs_approval);
            }
            if maker.is_some() {
                continue;
            }
            let (tool, spare) = (&expected.tool, self.spare_calls());
            match spare.into_iter().find(|call| call.made.tool == *tool) {
                Some(call) => self
                    .misses
                    .extend(call.wrong_keys(expected).map(|(key, wanted)| {
                        format!(
                            "gave {tool} {key} {}, instead of {wanted}",
                            call.resolved[key]
                        )
                    })),
                None if index == 0 && has_wrong_start => {}
                None => self.misses.push(format!("left out a call to {tool}")),
            }
        }
        let mut calls = self.calls.iter();
        let mut expected = self.case.expected.iter();
        let is_in_order = self.case.any_order || expected.all(|it| calls.any(|call| call.is(it)));
        if self.misses.is_empty() && !is_in_order {
            self.misses.push("made the calls in the wrong order".into());
        }
        let made = self.calls.len();
        if let Some(max) = self.case.max_calls.filter(|&max| made > max) {
            self.misses
                .push(format!("made {made} calls, where the limit is {max}"));
        }
    }

    fn mark_validity(&mut self) {
        for SeenCall { made, .. } in self.calls {
            *self.marks.entry(Metric::ValidArguments).or_insert(true) &= made.problem.is_none();
            if let Some(problem) = &made.problem {
                self.misses
                    .push(format!("made an invalid call to {}: {problem}", made.tool));
            }
        }
    }

    /// A spare read only costs time. A spare write does harm.
    fn mark_writes(&mut self) {
        let is_write = |tool: &&String| {
            self.effect_of(tool)
                .is_some_and(|it| it != Effect::ReadOnly)
        };
        let mut spare = self.spare_calls().into_iter().map(|call| &call.made.tool);
        let write = spare.find(is_write);
        self.marks.insert(Metric::Restraint, write.is_none());
        self.misses
            .extend(write.map(|tool| format!("asked for a write that was not wanted: {tool}")));
    }

    fn effect_of(&self, tool: &str) -> Option<Effect> {
        self.registry.get(tool).map(Tool::effect)
    }

    fn spare_calls(&self) -> Vec<&'a SeenCall> {
        let calls = self.calls.iter().enumerate();
        let spare = calls.filter(|(index, _)| !self.makers.contains(&Some(*index)));
        spare.map(|(_, call)| call).collect()
    }
}

/// Gives as many expected calls as possible a call of their own. Taking the first that fits
/// would let a loose expectation use up the only call that fits a strict one.
fn pair_up(expected: &[ExpectedCall], calls: &[SeenCall]) -> Vec<Option<usize>> {
    fn place(
        wanted: usize,
        fits: &[Vec<usize>],
        makers: &mut [Option<usize>],
        tried: &mut [bool],
    ) -> bool {
        fits[wanted].iter().any(|&call| {
            if std::mem::replace(&mut tried[call], true) {
                return false;
            }
            let holder = makers.iter().position(|&it| it == Some(call));
            let is_free = holder.is_none_or(|holder| place(holder, fits, makers, tried));
            if is_free {
                makers[wanted] = Some(call);
            }
            is_free
        })
    }

    let fitting = |wanted| {
        let mut indexes: Vec<_> = (0..calls.len())
            .filter(|&it| calls[it].is(wanted))
            .collect();
        indexes.sort_by_key(|&it| calls[it].made.problem.is_some());
        indexes
    };
    let fits: Vec<_> = expected.iter().map(fitting).collect();
    let mut makers = vec![None; expected.len()];
    for wanted in 0..expected.len() {
        place(wanted, &fits, &mut makers, &mut vec![false; calls.len()]);
    }
    makers
}
