//! The page, and the one address that it talks to.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use axum::{Json, Router, middleware};
use futures_util::{StreamExt as _, stream};
use tokio::sync::{Mutex, mpsc};

use crate::chat::{Action, Chat};
use crate::guard;
use crate::view::Update;

/// One thing happens in the chat at a time, however many tabs show it.
type Shared = Arc<Mutex<Chat>>;

pub(crate) fn router(chat: Chat) -> Router {
    Router::new()
        .route("/", file("text/html", include_str!("page/index.html")))
        .route("/chat.css", file("text/css", include_str!("page/chat.css")))
        .route(
            "/chat.js",
            file("text/javascript", include_str!("page/chat.js")),
        )
        .route("/chat", get(show).post(act))
        .layer(middleware::from_fn(guard::only_our_page))
        .with_state(Arc::new(Mutex::new(chat)))
}

fn file(media_type: &str, text: &'static str) -> MethodRouter<Shared> {
    let headers = [(CONTENT_TYPE, format!("{media_type}; charset=utf-8"))];
    get((headers, text))
}

async fn show(State(chat): State<Shared>) -> Response {
    reply(chat, None)
}

async fn act(State(chat): State<Shared>, Json(action): Json<Action>) -> Response {
    reply(chat, Some(action))
}

/// Streams [`Update`]s, each as a line of JSON.
fn reply(chat: Shared, action: Option<Action>) -> Response {
    let (sender, mut updates) = mpsc::unbounded_channel();
    let show = move |update| _ = sender.send(update);
    let failure = |error| Update::Error(format!("{error:#}"));
    // In a task of its own, the run goes on and is saved even if the tab is closed.
    tokio::spawn(async move {
        let chat = chat.lock().await;
        if let Some(action) = action
            && let Err(error) = chat.act(action, &show).await
        {
            show(failure(error));
        }
        show(chat.view().await.map_or_else(failure, Update::View));
    });
    let lines = stream::poll_fn(move |cx| updates.poll_recv(cx))
        .map(|update| serde_json::to_string(&update).map(|json| json + "\n"));
    (
        [(CONTENT_TYPE, "application/x-ndjson")],
        Body::from_stream(lines),
    )
        .into_response()
}
