//! Writes that are under way, or of which the client cannot know whether they happened.

use std::time::Duration;

use toolkit_core::{Context, Effect, Output, Tool, ToolError};
use uuid::Uuid;

use crate::failures;
use crate::shelf::Shelf;

/// MCP has no conversation that a doubt could end with.
const LIFETIME: Duration = Duration::from_hours(1);

/// Who lets a write run.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Leave {
    Client,
    Rule,
}

pub(crate) struct Doubts {
    /// The idempotency keys that a repeat must get, by call.
    keys: Shelf<Uuid>,
    /// What no rule may approve: calls whose result is still out, and tools with an unknown outcome.
    needs_person: Shelf<()>,
}

/// A write that has begun. Unless it is [ended](Self::end), it stays in doubt.
pub(crate) struct Write<'a> {
    doubts: &'a Doubts,
    tool: &'a Tool,
    ctx: &'a Context,
    call: String,
    pub(crate) idempotency_key: Uuid,
    is_repeat: bool,
}

impl Doubts {
    pub(crate) fn new() -> Self {
        Self {
            keys: Shelf::new(LIFETIME),
            needs_person: Shelf::new(LIFETIME),
        }
    }

    pub(crate) fn begin<'a>(
        &'a self,
        tool: &'a Tool,
        arguments: &str,
        ctx: &'a Context,
        leave: Leave,
    ) -> Result<Write<'a>, ToolError> {
        // Canonical, so that spelling out a default does not hide a repeat.
        let call = format!("{} {}", tool.name(), tool.check(arguments)?);
        if tool.effect() == Effect::Destructive {
            let is_rule = leave == Leave::Rule;
            if is_rule && self.needs_person.has(ctx, tool.name()) {
                return Err(failures::still_in_doubt());
            }
            if self.needs_person.keep(ctx, &call, (), 0).is_some() && is_rule {
                return Err(failures::still_in_doubt());
            }
        }
        let new_key = Uuid::new_v4();
        let old_key = self.keys.keep(ctx, &call, new_key, 0);
        Ok(Write {
            doubts: self,
            tool,
            ctx,
            call,
            idempotency_key: old_key.unwrap_or(new_key),
            is_repeat: old_key.is_some(),
        })
    }
}

impl Write<'_> {
    /// Takes the output, and whether the client will get it.
    pub(crate) fn end(self, output: &Output, is_heard: bool) {
        let Doubts { keys, needs_person } = self.doubts;
        let error = output.error();
        if error.is_some_and(ToolError::is_outcome_unknown) {
            needs_person.keep(self.ctx, self.tool.name(), (), 0);
        }
        if !is_heard {
            return;
        }
        needs_person.take(self.ctx, &self.call);
        // A repeat that fails says nothing about the first attempt.
        if error.is_none_or(|error| !self.is_repeat && !error.leaves_doubt()) {
            keys.take(self.ctx, &self.call);
        }
    }
}
