//! Any bytes as an event stream, from a scripted server on loopback.

#![no_main]

use std::sync::{LazyLock, Mutex};

use tokio::runtime::{Builder, Runtime};
use toolkit_core::Context;
use toolkit_runtime::{Agent, Error, ErrorKind, Event, Outcome};
use toolkit_test::{ScriptedServer, Step};

/// A server keeps every request, so it is replaced now and then.
const RUNS_PER_SERVER: usize = 2000;

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_all().build().unwrap());
static BODY: Mutex<Vec<u8>> = Mutex::new(Vec::new());
static STAGE: Mutex<Option<Stage>> = Mutex::new(None);

struct Stage {
    _server: ScriptedServer,
    agent: Agent,
    runs: usize,
}

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    body.clone_into(&mut BODY.lock().unwrap());
    let mut stage = STAGE.lock().unwrap();
    stage.take_if(|stage| stage.runs == RUNS_PER_SERVER);
    let stage = stage.get_or_insert_with(|| RUNTIME.block_on(Stage::new()));
    stage.runs += 1;

    let ended = RUNTIME.block_on(stream(&stage.agent));
    toolkit_fuzz::check(&stage.agent, &ended);
    match ended {
        Ok(_) => {
            let body = String::from_utf8_lossy(body);
            let may_end = ["completed", "incomplete", "\\u"].map(|word| body.contains(word));
            assert!(may_end.contains(&true), "the end of a stream is no success");
        }
        Err(error) => {
            use ErrorKind::{Connection, Protocol, ResponseFailed};
            assert!([Connection, Protocol, ResponseFailed].contains(&error.kind()));
            assert!(!error.to_string().contains(char::is_control));
        }
    }
});

impl Stage {
    async fn new() -> Self {
        let reply = || Step::raw(200, "text/event-stream", &*BODY.lock().unwrap());
        let server = ScriptedServer::respond_with(move |_| reply()).await;
        Self {
            agent: toolkit_fuzz::agent(server.url()),
            _server: server,
            runs: 0,
        }
    }
}

async fn stream(agent: &Agent) -> Result<Outcome, Error> {
    let mut events = agent.stream("Go.", &Context::new().owner("acme/ada"));
    let mut running = 0_usize;
    loop {
        match events.next().await.unwrap()? {
            Event::CallStarted(_) => running += 1,
            Event::CallFinished(..) => running = running.checked_sub(1).unwrap(),
            Event::Done(outcome) => {
                assert_eq!(running, 0, "a call that starts also finishes");
                return Ok(outcome);
            }
            _ => {}
        }
    }
}
