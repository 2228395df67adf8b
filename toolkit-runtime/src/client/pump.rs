//! Reads a streamed body in a task of its own, and hands it on in batches.
//!
//! hyper passes a body one HTTP chunk at a time, with a task switch for each, and a stream has a
//! chunk for every few characters. Joining those that have already arrived means that the driver,
//! its timers and the caller's task wake once for a burst.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;

use bytes::Bytes;
use reqwest::Response;
use tokio::sync::mpsc;
use tokio::task::AbortHandle;

const MAX_BATCH: usize = 16 << 10;

pub(super) struct Pump {
    batches: mpsc::Receiver<reqwest::Result<Bytes>>,
    task: AbortHandle,
}

impl Pump {
    pub(super) fn start(mut response: Response) -> Self {
        let (sender, batches) = mpsc::channel(1);
        let task = tokio::spawn(async move {
            let mut batch = Vec::new();
            loop {
                let next = match batch.len() {
                    0 => Some(response.chunk().await),
                    1..MAX_BATCH => if_at_hand(response.chunk()).await,
                    _ => None,
                };
                if let Some(Ok(Some(chunk))) = &next {
                    batch.extend_from_slice(chunk);
                    continue;
                }
                // The receiver outlives this task, so a send cannot fail.
                let _ = sender.send(Ok(std::mem::take(&mut batch).into())).await;
                match next {
                    Some(Ok(_)) => return,
                    Some(Err(error)) => return drop(sender.send(Err(error)).await),
                    None => {}
                }
            }
        });
        let task = task.abort_handle();
        Self { batches, task }
    }

    pub(super) async fn chunk(&mut self) -> reqwest::Result<Option<Bytes>> {
        self.batches.recv().await.transpose()
    }
}

impl Drop for Pump {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// The output of `future` if it is ready once the connection's task has had a turn.
async fn if_at_hand<T>(future: impl Future<Output = T>) -> Option<T> {
    let mut future = pin!(future);
    let mut has_yielded = false;
    poll_fn(|cx| match future.as_mut().poll(cx) {
        Poll::Ready(output) => Poll::Ready(Some(output)),
        Poll::Pending if has_yielded => Poll::Ready(None),
        Poll::Pending => {
            // Unlike `yield_now`, this does not make the runtime poll for I/O first.
            has_yielded = true;
            cx.waker().wake_by_ref();
            Poll::Pending
        }
    })
    .await
}
