//! Reads where a run stands from its history, which needs no worker.

use futures_util::TryStreamExt as _;
use temporalio_client::errors::WorkflowInteractionError;
use temporalio_client::{
    Client, HistoryEventFilterType, WorkflowDescribeOptions, WorkflowExecutionStatus,
    WorkflowFetchHistoryOptions, WorkflowHandle,
};
use temporalio_common::data_converters::{
    PayloadConversionError, SerializationContextData, WorkflowSerializationContext,
};
use temporalio_common::error::IncomingError;
use temporalio_common::payload_visitor::decode_payloads;
use temporalio_common::protos::temporal::api::common::v1::Payloads;
use temporalio_common::protos::temporal::api::failure::v1::Failure;
use temporalio_common::protos::temporal::api::failure::v1::failure::FailureInfo;
use temporalio_common::protos::temporal::api::history::v1::history_event::Attributes;
use toolkit_runtime::{Error, ErrorKind};

use crate::checkpoint::Checkpoint;
use crate::workflow::AgentRun;

pub(crate) type Handle = WorkflowHandle<Client, AgentRun>;

/// The newest execution of a conversation's workflow.
pub(crate) struct Execution {
    pub(crate) handle: Handle,
    pub(crate) start: Checkpoint,
    pub(crate) phase: Phase,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Phase {
    Running,
    /// Nothing has happened since the pause that it started from.
    Waiting,
    Closed,
}

impl Execution {
    pub(crate) async fn latest(workflow: &Handle) -> Result<Option<Self>, Error> {
        let description = match workflow.describe(WorkflowDescribeOptions::default()).await {
            Err(WorkflowInteractionError::NotFound(_)) => return Ok(None),
            result => result.map_err(unavailable)?,
        };
        let handle = pin_to(workflow, description.run_id().to_owned());
        let mut history = handle.fetch_history(WorkflowFetchHistoryOptions::default());
        let first = history.try_next().await.map_err(unavailable)?;
        let input = match first.and_then(|event| event.attributes) {
            Some(Attributes::WorkflowExecutionStartedEventAttributes(started)) => started.input,
            _ => None,
        };
        let start = decode(&handle, input.unwrap_or_default()).await?;
        let mut phase = match description.status() {
            WorkflowExecutionStatus::Running if start.run.is_paused() => Phase::Waiting,
            WorkflowExecutionStatus::Running => Phase::Running,
            _ => Phase::Closed,
        };
        while phase == Phase::Waiting
            && let Some(event) = history.try_next().await.map_err(unavailable)?
        {
            if let Some(
                Attributes::WorkflowExecutionUpdateAcceptedEventAttributes(_)
                | Attributes::WorkflowExecutionCancelRequestedEventAttributes(_)
                | Attributes::TimerFiredEventAttributes(_),
            ) = event.attributes
            {
                phase = Phase::Running;
            }
        }
        Ok(Some(Self {
            handle,
            start,
            phase,
        }))
    }
}

/// Waits until the run pauses or ends. `None` if it ended without a checkpoint, as when terminated.
pub(crate) async fn settled(mut execution: Handle) -> Result<Option<Checkpoint>, Error> {
    loop {
        let options = WorkflowFetchHistoryOptions::builder()
            .wait_new_event(true)
            .event_filter_type(HistoryEventFilterType::CloseEvent);
        let close = execution.fetch_history(options.build()).try_next().await;
        let Some(close) = close.map_err(unavailable)? else {
            continue;
        };
        let payloads = match close.attributes {
            Some(Attributes::WorkflowExecutionContinuedAsNewEventAttributes(next)) => {
                let checkpoint = decode(&execution, next.input.unwrap_or_default()).await?;
                if checkpoint.run.is_paused() {
                    return Ok(Some(checkpoint));
                }
                execution = pin_to(&execution, next.new_execution_run_id);
                continue;
            }
            Some(Attributes::WorkflowExecutionCompletedEventAttributes(end)) => end.result,
            Some(Attributes::WorkflowExecutionCanceledEventAttributes(end)) => end.details,
            Some(Attributes::WorkflowExecutionFailedEventAttributes(end)) => {
                match end.failure.and_then(|failure| failure.failure_info) {
                    Some(FailureInfo::ApplicationFailureInfo(info)) => info.details,
                    _ => None,
                }
            }
            _ => None,
        };
        return match payloads.filter(|it| !it.payloads.is_empty()) {
            Some(payloads) => decode(&execution, payloads).await.map(Some),
            None => Ok(None),
        };
    }
}

/// A handle on one execution of the same workflow.
pub(crate) fn pin_to(workflow: &Handle, run_id: String) -> Handle {
    let mut info = workflow.info().clone();
    info.run_id = Some(run_id);
    Handle::new(workflow.client().clone(), info)
}

async fn decode(workflow: &Handle, payloads: Payloads) -> Result<Checkpoint, Error> {
    let context = SerializationContextData::Workflow(WorkflowSerializationContext::new());
    let converter = &workflow.client().options().data_converter;
    let decoded = converter.from_payloads(&context, payloads.payloads).await;
    decoded.map_err(unreadable)
}

/// The SDK hands an update's failure over as it came, and its message may be encrypted.
pub(crate) async fn decode_failure(
    workflow: &Handle,
    mut failure: Failure,
) -> Result<IncomingError, Error> {
    let context = SerializationContextData::Workflow(WorkflowSerializationContext::new());
    let converter = &workflow.client().options().data_converter;
    let decoded = decode_payloads(&mut failure, converter.codec(), &context).await;
    decoded.map_err(unreadable)?;
    let failures = converter.failure_converter();
    let error = failures.to_error(failure, converter.payload_converter(), &context);
    error.map_err(unreadable)
}

fn unreadable(cause: PayloadConversionError) -> Error {
    let message = "the workflow holds data that this release cannot read; check that client and workers have the same data converter";
    Error::new(ErrorKind::Format, message).caused_by(cause)
}

pub(crate) fn unavailable(cause: impl std::error::Error + Send + Sync + 'static) -> Error {
    let message = "a request to Temporal failed; a run that has started goes on regardless";
    Error::new(ErrorKind::Store, message).caused_by(cause)
}
