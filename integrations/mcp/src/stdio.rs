//! Serving one client over a pair of byte streams.

use std::io;
use std::sync::Arc;

use rmcp::service::{QuitReason, ServerInitializeError};
use tokio::io::{AsyncRead, AsyncWrite};
use toolkit_core::{Context, ContextError};

use crate::Server;
use crate::handler::Handler;

/// Why a [`Server`] could not serve its client.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The context cannot supply one of the tools.
    #[error(transparent)]
    Context(#[from] ContextError),
    /// Standard output could not be taken over.
    #[error("cannot reserve standard output for MCP")]
    Stdout(#[source] io::Error),
    /// The client did not open the connection as the protocol says, or the connection broke.
    #[error("the MCP connection failed")]
    Connection(#[source] Box<dyn std::error::Error + Send + Sync>),
}

impl Server {
    /// Serves the client that started this process, until it closes standard input and the writes
    /// under way have returned.
    ///
    /// On Unix, whatever else the process prints to standard output goes to standard error from
    /// here on, so a stray `println!` or a child process cannot corrupt the protocol.
    ///
    /// # Errors
    ///
    /// As [`serve`](Self::serve).
    pub async fn serve_stdio(self, ctx: Context) -> Result<(), Error> {
        let output = reserve_stdout().map_err(Error::Stdout)?;
        self.serve(tokio::io::stdin(), output, ctx).await
    }

    /// Serves one client with the framing of stdio, a message a line, over any pair of streams.
    ///
    /// # Errors
    ///
    /// At once, if `ctx` lacks a type that a tool injects. Later, if the connection fails.
    pub async fn serve(
        self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
        ctx: Context,
    ) -> Result<(), Error> {
        for tool in self.registry.tools() {
            tool.check_context(&ctx)?;
        }
        let handler = Arc::new(Handler::new(self, move |_| Some(ctx.clone())));
        let running = match rmcp::serve_server(Arc::clone(&handler), (input, output)).await {
            Ok(running) => running,
            Err(ServerInitializeError::ConnectionClosed(_)) => return Ok(()),
            // This error's own text would quote the message, arguments and all.
            Err(ServerInitializeError::ExpectedInitializeRequest(_)) => {
                return Err(Error::Connection(
                    "the client's first message opens no connection".into(),
                ));
            }
            Err(error) => return Err(Error::Connection(error.into())),
        };
        let ended = running.waiting().await;
        handler.finish_writes().await;
        match ended {
            Ok(QuitReason::JoinError(error)) | Err(error) => Err(Error::Connection(error.into())),
            Ok(_) => Ok(()),
        }
    }
}

#[cfg(unix)]
fn reserve_stdout() -> io::Result<tokio::fs::File> {
    use std::os::fd::AsFd as _;

    let reserved = io::stdout().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok(std::fs::File::from(reserved).into())
}

#[cfg(not(unix))]
#[expect(clippy::unnecessary_wraps, reason = "it can fail on Unix")]
fn reserve_stdout() -> io::Result<tokio::io::Stdout> {
    Ok(tokio::io::stdout())
}
