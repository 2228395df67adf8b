//! Serves the test tools on stdio. Given `http`, it prints an address on loopback and serves there.

#[path = "../suite/tools.rs"]
mod tools;

use tokio::net::TcpListener;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (server, world) = (tools::server(), tools::World::default());
    if std::env::args().nth(1).as_deref() != Some("http") {
        return Ok(server.serve_stdio(world.context("ann")).await?);
    }
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("http://{}/mcp", listener.local_addr()?);
    Ok(axum::serve(listener, world.router(server.into_http())).await?)
}
