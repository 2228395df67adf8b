//! One step's request, with its retries.

use std::num::NonZeroUsize;
use std::pin::pin;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use sse_core::{SseDecoder, SseEvent};
use tracing::{Instrument as _, Span};

use super::{Driver, Event, Halt, telemetry};
use crate::agent::Shared;
use crate::client::Reply;
use crate::machine::Machine;
use crate::wire::event::StreamEvent;
use crate::wire::response::Response;
use crate::{Error, ErrorKind};

const USUAL_EVENT_BYTES: usize = 1024;

impl Driver {
    pub(super) async fn ask(&mut self) -> Result<(), Halt> {
        let span = telemetry::chat_span(
            self.agent(),
            self.machine.run(),
            self.observer.is_streaming(),
        );
        let first_new_item = self.machine.run().conversation.len();
        let result = self.ask_with_retries(&span).instrument(span.clone()).await;
        match &result {
            Ok(()) => {
                telemetry::record_output(&span, self.agent(), self.machine.run(), first_new_item);
            }
            Err(Halt::Failed(error)) => telemetry::record_error(&span, error),
            Err(_) => {}
        }
        result
    }

    async fn ask_with_retries(&mut self, span: &Span) -> Result<(), Halt> {
        let mut retries = 0;
        loop {
            self.session.agent.prepare(&mut self.machine);
            let error = match self.attempt(span).await {
                Err(Halt::Failed(error)) => error,
                result => return result,
            };
            self.machine.discard();
            self.give_up_unwanted_jobs(Machine::awaits);
            if self.session.agent.adapt(&mut self.machine, &error) {
                continue;
            }
            let Some(delay) = self.agent().client.retry_delay(&error, retries) else {
                return Err(error.into());
            };
            retries += 1;
            let (kind, status, code) = (error.kind(), error.status(), error.code());
            tracing::warn!(?kind, status, code, ?delay, "repeating the request");
            self.observer.publish(&mut self.machine);
            self.observer.send(|| Event::Retrying);
            self.alongside(pin!(tokio::time::sleep(delay))).await?;
        }
    }

    async fn attempt(&mut self, span: &Span) -> Result<(), Halt> {
        let request = self.machine.request(self.observer.is_streaming());
        let client = self.agent().client.clone();
        let mut reply = self.alongside(pin!(client.open(request))).await??;
        let result = if reply.is_stream() {
            self.read_stream(&mut reply, span).await
        } else {
            self.read_whole(&mut reply, span).await
        };
        result.map_err(|halt| match halt {
            Halt::Failed(error) => reply.explain(error).into(),
            halt => halt,
        })
    }

    async fn read_whole(&mut self, reply: &mut Reply, span: &Span) -> Result<(), Halt> {
        let body = self.alongside(pin!(reply.body())).await??;
        Ok(self.complete(&parse_body(&body)?, false, span)?)
    }

    async fn read_stream(&mut self, reply: &mut Reply, span: &Span) -> Result<(), Halt> {
        // The reply as a whole is limited, so an event needs no limit of its own.
        let new_decoder = || SseDecoder::with_limit(NonZeroUsize::MAX);
        let mut decoder = new_decoder();
        let mut has_streamed_text = false;
        loop {
            let chunk = self.alongside(pin!(reply.chunk())).await??;
            let is_last = chunk.is_none();
            // Some servers close without the blank line that ends their last event.
            let mut chunk = chunk.unwrap_or(Bytes::from_static(b"\n\n"));
            while let Some(frame) = decoder.next(&mut chunk) {
                let Ok(SseEvent::Message(frame)) = frame else {
                    continue;
                };
                if frame.data.capacity() > USUAL_EVENT_BYTES {
                    // It would allocate as much again for each event that follows.
                    decoder = new_decoder();
                }
                match StreamEvent::parse(&frame.event, &frame.data) {
                    Some(StreamEvent::Text(text)) => {
                        has_streamed_text = true;
                        self.observer.send(|| Event::Text(text.into_owned()));
                    }
                    Some(StreamEvent::Reasoning(text)) => {
                        self.observer.send(|| Event::Reasoning(text.into_owned()));
                    }
                    Some(StreamEvent::Item(index, item)) => {
                        self.machine.receive_item(index, item)?;
                        self.start_early_reads();
                    }
                    Some(StreamEvent::Terminal(response)) => {
                        return Ok(self.complete(&response, has_streamed_text, span)?);
                    }
                    Some(StreamEvent::Error(fault)) => {
                        return Err(fault.into_error(ErrorKind::ResponseFailed).into());
                    }
                    None => {}
                }
            }
            if is_last {
                let message = "the stream ended before the response did";
                return Err(Error::new(ErrorKind::Connection, message).into());
            }
        }
    }

    fn complete(
        &mut self,
        response: &Response<'_>,
        has_streamed_text: bool,
        span: &Span,
    ) -> Result<(), Error> {
        telemetry::record_response(span, response);
        self.machine.complete(response)?;
        self.give_up_unwanted_jobs(Machine::awaits);
        if let Some(text) = self
            .machine
            .run()
            .last_words()
            .filter(|_| !has_streamed_text)
        {
            self.observer.send(|| Event::Text(text.to_owned()));
        }
        self.observer.send(|| Event::Usage(response.usage()));
        Ok(())
    }
}

impl Shared {
    /// Applies what earlier refusals have taught.
    pub(super) fn prepare(&self, machine: &mut Machine) {
        *machine.asks_for_ciphertext() &= !self.refuses_ciphertext.load(Relaxed);
    }

    /// As [`Machine::adapt_to`], and remembers the lesson for later runs.
    pub(super) fn adapt(&self, machine: &mut Machine, error: &Error) -> bool {
        let has_adapted = machine.adapt_to(error);
        if !*machine.asks_for_ciphertext() {
            self.refuses_ciphertext.store(true, Relaxed);
        }
        has_adapted
    }
}

pub(super) fn parse_body(body: &[u8]) -> Result<Response<'_>, Error> {
    let text = std::str::from_utf8(body).map_err(|cause| {
        Error::new(ErrorKind::Protocol, "the reply is not UTF-8").caused_by(cause)
    })?;
    Response::parse(text)
}
