//! The ways into a tool. Only `call_approved` reaches a destructive function.

use std::sync::atomic::Ordering;

use serde_json::Value;

use super::call::{Mode, Record};
use super::{Call, Input, Running, Summary, Tool, summary};
use crate::json::{self, Json};
use crate::output::Limits;
use crate::plan::Subject;
use crate::{Approval, Context, Effect, Invocation, Output, Proposal, ToolError, unwind};

impl Tool {
    /// Checks and decodes `arguments` without running anything. Returns them as canonical JSON,
    /// with defaults filled in; for a text tool, the text itself. Only a key whose serde default
    /// cannot be written as JSON is left out.
    ///
    /// # Errors
    ///
    /// `invalid_arguments`, with every problem worded for the model.
    pub fn check(&self, arguments: &str) -> Result<String, ToolError> {
        let json = self.decode(arguments).map_err(|error| self.logged(error))?;
        Ok(self.canonical(arguments, &json))
    }

    /// Runs the tool on what a model sent. A destructive tool does not run: its output is
    /// `needs_confirmation`, and holds a [`Proposal`].
    pub async fn call(&self, arguments: &str, context: &Context, invocation: Invocation) -> Output {
        if self.effect() != Effect::Destructive {
            return self.run(arguments, context, &invocation).await;
        }
        // Boxed, so that the future of every other call stays small.
        match Box::pin(self.propose(arguments, context)).await {
            Ok(proposal) => Output::needs_confirmation(proposal),
            Err(error) => Output::failure(error, self.limits(&invocation).characters),
        }
    }

    /// Prepares a call for a decision: checks the arguments, fills in defaults and writes the
    /// summary, through the tool's `preview` if it has one.
    ///
    /// # Errors
    ///
    /// If the arguments are wrong or the preview fails. Nobody need be asked then.
    pub async fn propose(&self, arguments: &str, context: &Context) -> Result<Proposal, ToolError> {
        let json = self.decode(arguments).map_err(|error| self.logged(error))?;
        let summary = match self.options().summary {
            Summary::Arguments => summary::of_arguments(self.name(), &json),
            Summary::Template(pieces) => summary::of_template(pieces, &json),
            Summary::Preview => {
                let (invocation, mut record) =
                    (Invocation::new(), Record::new(summary::PREVIEW_LIMITS));
                self.drive(Mode::Preview, &json, context, &invocation, &mut record)
                    .await;
                summary::of_preview(record.finish().map_err(|error| self.logged(error))?.text())
            }
        };
        Ok(Proposal::new(
            self,
            self.canonical(arguments, &json),
            summary,
        ))
    }

    /// Runs an approved call, after checking its arguments once more. If the tool's name, schema
    /// or effect is no longer what was proposed, the output is `not_run`.
    pub async fn call_approved(
        &self,
        approval: Approval,
        context: &Context,
        invocation: Invocation,
    ) -> Output {
        let Approval(proposal) = approval;
        if !proposal.matches(self) {
            return approval_is_void().into();
        }
        self.run(proposal.arguments(), context, &invocation).await
    }

    /// What the model would read if the function returned `result`: capped, and marked as
    /// untrusted if the tool is `open_world`. Nothing runs, so this is how to stub a tool.
    pub fn output_for(&self, result: &Value) -> Output {
        let limits = self.limits(&Invocation::new());
        match result {
            Value::String(text) => Output::of_text(text.into(), &limits),
            value => Output::of_value(value, &limits).unwrap_or_else(Output::from),
        }
    }

    async fn run(&self, arguments: &str, context: &Context, invocation: &Invocation) -> Output {
        let limits = self.limits(invocation);
        let mut record = Record::new(limits);
        match self.read(arguments) {
            Ok(json) => {
                self.drive(Mode::Run, &json, context, invocation, &mut record)
                    .await;
            }
            Err(error) => record.outcome = Some(Err(error)),
        }
        let may_have_acted = record.started && self.effect() == Effect::Destructive;
        match record.finish() {
            Ok(output) => {
                // Threads share the counter, so it is written only when it is well off.
                let size = output.size_hint();
                if size > limits.expected_bytes || size < limits.expected_bytes / 2 {
                    self.0.usual_output.store(size, Ordering::Relaxed);
                }
                output
            }
            Err(mut error) => {
                if error.log_cause(Some(self.name())) && may_have_acted {
                    error = ToolError::outcome_unknown("The call failed after it had started");
                }
                Output::failure(error, limits.characters)
            }
        }
    }

    async fn drive(
        &self,
        mode: Mode,
        json: &Json<'_>,
        context: &Context,
        invocation: &Invocation,
        record: &mut Record,
    ) {
        let finished = async {
            self.check_context(context)
                .map_err(|error| ToolError::hiding(error.to_string()).retryable(false))?;
            match self.start(Call::new(mode, json, context, invocation, record))? {
                Some(future) => unwind::catch_in(future).await,
                None => Ok(()),
            }
        };
        if let Err(error) = finished.await {
            record.outcome = Some(Err(error));
        }
    }

    /// Decoding, cloning and projecting are the application's code, and may panic.
    fn start<'a>(&self, call: Call<'a>) -> Result<Running<'a>, ToolError> {
        unwind::catch(|| (self.0.declared.run)(call))
    }

    /// Checks the arguments against the shape.
    fn read<'a>(&self, arguments: &'a str) -> Result<Json<'a>, ToolError> {
        if !self.takes_text() {
            // A serde default is the application's code.
            return unwind::catch(|| self.0.plan.read(arguments, Subject::Arguments))?;
        }
        let json = self.0.plan.read_text(arguments)?;
        match (&self.0.grammar, self.options().input) {
            (Some(regex), Input::Regex(pattern)) if !regex.is_match(arguments) => {
                Err(Subject::Arguments.error(format_args!(
                    "The whole input must match the regex {} .",
                    pattern.advertised
                )))
            }
            _ => Ok(json),
        }
    }

    /// Reads the arguments, and has each parameter's own `Deserialize` accept its value.
    fn decode<'a>(&self, arguments: &'a str) -> Result<Json<'a>, ToolError> {
        let json = self.read(arguments)?;
        let (context, invocation) = (Context::new(), Invocation::new());
        let mut record = Record::new(self.limits(&invocation));
        self.start(Call::new(
            Mode::Decode,
            &json,
            &context,
            &invocation,
            &mut record,
        ))?;
        if record.problems.is_empty() {
            Ok(json)
        } else {
            Err(record.problems.into_error(Subject::Arguments))
        }
    }

    fn canonical(&self, arguments: &str, json: &Json<'_>) -> String {
        if self.takes_text() {
            arguments.to_owned()
        } else {
            json::write(json)
        }
    }

    fn limits(&self, invocation: &Invocation) -> Limits {
        Limits {
            characters: self.max_output().unwrap_or(invocation.cap()),
            hint: self.options().truncation_hint,
            untrusted: self.is_open_world(),
            expected_bytes: self.0.usual_output.load(Ordering::Relaxed),
            for_request: invocation.is_for_request,
        }
    }

    fn logged(&self, mut error: ToolError) -> ToolError {
        error.log_cause(Some(self.name()));
        error
    }
}

pub(crate) fn approval_is_void() -> ToolError {
    ToolError::new(
        "not_run",
        "The tool has changed since this call was approved, so nothing ran. Call it again if it is still needed.",
    )
}
