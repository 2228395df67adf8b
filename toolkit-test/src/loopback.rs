//! An HTTP server on a free loopback port, which lives as long as a test holds it.

use std::fmt::Display;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};

use bytes::Bytes;
use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::task::{JoinHandle, JoinSet, yield_now};

/// Serves until dropped, which also closes every open connection.
pub(crate) struct Loopback {
    address: SocketAddr,
    task: JoinHandle<()>,
}

impl Loopback {
    pub(crate) async fn serve<F, B>(
        respond: impl Fn(Request<Incoming>) -> F + Clone + Send + 'static,
    ) -> io::Result<Self>
    where
        F: Future<Output = io::Result<Response<B>>> + Send + 'static,
        B: Body<Data = Bytes, Error: std::error::Error + Send + Sync> + Send + 'static,
    {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let address = listener.local_addr()?;
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            loop {
                while connections.try_join_next().is_some() {}
                let Ok((socket, _)) = listener.accept().await else {
                    yield_now().await;
                    continue;
                };
                // Without it, each small piece of a body would wait for the last one's
                // acknowledgement.
                _ = socket.set_nodelay(true);
                let (socket, service) = (TokioIo::new(socket), service_fn(respond.clone()));
                connections.spawn(http1::Builder::new().serve_connection(socket, service));
            }
        });
        Ok(Self { address, task })
    }

    pub(crate) fn address(&self) -> SocketAddr {
        self.address
    }
}

impl Drop for Loopback {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// Fails the test from the destructor of a server whose verdict nobody took.
pub(crate) fn fail_on_drop(verdict: Result<(), impl Display>) {
    match verdict {
        Ok(()) => {}
        // A test that is already failing has often failed because of this, so it is still shown.
        Err(verdict) if std::thread::panicking() => eprintln!("{verdict}"),
        Err(verdict) => panic!("{verdict}"),
    }
}
