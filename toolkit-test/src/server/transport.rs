//! Puts answers on real sockets, faults included.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::{self, OptionFuture};
use futures_util::stream::{self, BoxStream, Stream, StreamExt, TryStreamExt};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::{Response, StatusCode};
use tokio::task::yield_now;

use super::Request;
use super::session::Session;
use super::step::Delivery;

pub(super) enum Answer {
    /// A cut or a hold falls between `head` and `tail`.
    Body {
        status: StatusCode,
        head: Bytes,
        tail: Bytes,
    },
    Disconnect,
    Hang,
}

type Body = StreamBody<BoxStream<'static, io::Result<Frame<Bytes>>>>;

/// An error makes hyper close the connection without a response.
pub(super) async fn respond(
    session: Arc<Session>,
    request: hyper::Request<Incoming>,
) -> io::Result<Response<Body>> {
    let (head, body) = request.into_parts();
    let body = body.collect().await.map_err(io::Error::other)?.to_bytes();
    let (answer, mut delivery) = session.answer(&Request::new(head, body));
    OptionFuture::from(delivery.delay.map(tokio::time::sleep)).await;
    match answer {
        Answer::Disconnect => Err(io::ErrorKind::ConnectionAborted.into()),
        Answer::Hang => future::pending().await,
        Answer::Body { status, head, tail } => {
            let headers = std::mem::take(&mut delivery.headers);
            let mut response = Response::new(body_of(head, tail, delivery));
            *response.status_mut() = status;
            *response.headers_mut() = headers;
            Ok(response)
        }
    }
}

fn body_of(head: Bytes, tail: Bytes, delivery: Delivery) -> Body {
    let Delivery {
        chunk_size,
        hold,
        cut,
        ..
    } = delivery;
    let size = chunk_size.map_or(usize::MAX, usize::from);
    let rest = stream::once(async move {
        OptionFuture::from(hold).await;
        if cut {
            // Lets hyper flush the head before the error makes it hang up.
            yield_now().await;
            return Err(io::Error::from(io::ErrorKind::ConnectionAborted));
        }
        Ok(pieces(tail, size))
    });
    StreamBody::new(pieces(head, size).chain(rest.try_flatten()).boxed())
}

fn pieces(bytes: Bytes, size: usize) -> impl Stream<Item = io::Result<Frame<Bytes>>> {
    stream::unfold(bytes, move |mut rest| async move {
        if rest.is_empty() {
            return None;
        }
        let piece = rest.split_to(size.min(rest.len()));
        if !rest.is_empty() {
            // hyper would otherwise gather the pieces into one write.
            yield_now().await;
        }
        Some((Ok(Frame::data(piece)), rest))
    })
}
