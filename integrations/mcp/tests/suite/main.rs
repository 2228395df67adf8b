//! Every test of the MCP server, in one binary because linking is slow.
//!
//! `.ci/mcp` also tests it with the official Python client.

#![cfg(unix)]

mod calls;
mod client;
mod confirmation;
mod cutoffs;
mod http;
mod stdio;
mod tools;

/// Runs each of these functions on both revisions, over both transports.
macro_rules! on_every_setup {
    ($($test:ident),* $(,)?) => {
        $crate::on_every_setup!(@ newest_over_pipes, NEWEST, false, $($test)*);
        $crate::on_every_setup!(@ newest_over_http, NEWEST, true, $($test)*);
        $crate::on_every_setup!(@ previous_over_pipes, PREVIOUS, false, $($test)*);
        $crate::on_every_setup!(@ previous_over_http, PREVIOUS, true, $($test)*);
    };
    (@ $module:ident, $revision:ident, $over_http:literal, $($test:ident)*) => {
        mod $module {$(
            #[tokio::test]
            async fn $test() {
                super::$test($crate::client::Setup::new($crate::client::$revision, $over_http)).await;
            }
        )*}
    };
}
use on_every_setup;

impl tools::World {
    fn events(&self) -> Vec<String> {
        self.log.borrow().clone()
    }

    /// The events, once there are `count` of them.
    async fn wait_for(&self, count: usize) -> Vec<String> {
        let mut log = self.log.subscribe();
        client::soon(log.wait_for(|log| log.len() >= count))
            .await
            .unwrap()
            .clone()
    }
}
