//! A scripted Responses server on loopback: a thread a connection, with every reply made ahead.

mod replies;
mod verify;

use std::io::{BufRead, BufReader, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Barrier, OnceLock};
use std::thread;

use anyhow::{Context, Result, bail, ensure};
use nix::sys::socket::{Backlog, listen};
use workload::{PACE, Script};

use self::replies::Reply;
use self::verify::Verifier;

pub struct Mock {
    address: SocketAddr,
    state: Arc<State>,
}

struct State {
    verifier: Verifier,
    replies: Vec<Reply>,
    /// How often each reply was sent.
    sent: Vec<AtomicU32>,
    /// Holds the last reply until every concurrent run waits for it, with its whole history.
    last_step: Option<Barrier>,
    complaint: OnceLock<String>,
    stopped: AtomicBool,
}

/// What a mock saw.
pub struct Served {
    pub tools: String,
    sent: Vec<u32>,
}

impl Mock {
    pub fn start(script: Script, concurrent: Option<u32>) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listen(&listener, Backlog::MAXCONN)?;
        let address = listener.local_addr()?;
        let steps = 0..=script.steps;
        let state = Arc::new(State {
            verifier: Verifier::new(script),
            replies: steps
                .clone()
                .map(|step| replies::build(&script, step))
                .collect(),
            sent: steps.map(|_| AtomicU32::new(0)).collect(),
            last_step: concurrent.map(|runs| Barrier::new(runs as usize)),
            complaint: OnceLock::new(),
            stopped: AtomicBool::new(false),
        });
        thread::spawn({
            let state = Arc::clone(&state);
            move || state.accept(&listener)
        });
        Ok(Self { address, state })
    }

    pub fn base_url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    /// Stops the server. Fails if it refused a request.
    pub fn finish(self) -> Result<Served> {
        self.state.stopped.store(true, Ordering::SeqCst);
        // Wakes the accepting thread, unless it has seen the flag already.
        drop(TcpStream::connect(self.address));
        if let Some(complaint) = self.state.complaint.get() {
            bail!("the mock refused a request: {complaint}");
        }
        Ok(Served {
            tools: self.state.verifier.tools().to_owned(),
            sent: self
                .state
                .sent
                .iter()
                .map(|count| count.load(Ordering::SeqCst))
                .collect(),
        })
    }
}

impl Served {
    pub fn ensure_runs(&self, runs: u32) -> Result<()> {
        let sent = &self.sent;
        let complete = sent.iter().all(|&count| count == runs);
        ensure!(
            complete,
            "{runs} runs were timed, but the steps were requested {sent:?} times"
        );
        Ok(())
    }
}

impl State {
    fn accept(self: Arc<Self>, listener: &TcpListener) {
        for stream in listener.incoming().map_while(Result::ok) {
            if self.stopped.load(Ordering::SeqCst) {
                return;
            }
            let state = Arc::clone(&self);
            // A broken connection is for the client to report.
            thread::spawn(move || drop(state.serve(&stream)));
        }
    }

    fn serve(&self, mut stream: &TcpStream) -> Result<()> {
        stream.set_nodelay(true)?;
        let mut reader = BufReader::new(stream);
        let mut body = Vec::new();
        while !reader.fill_buf()?.is_empty() {
            let step =
                read_body(&mut reader, &mut body).and_then(|()| self.verifier.step_of(&body));
            let step = match step {
                Ok(step) => step,
                Err(error) => {
                    self.complaint.get_or_init(|| format!("{error:#}"));
                    return Ok(stream.write_all(replies::REFUSAL)?);
                }
            };
            if let Some(barrier) = &self.last_step
                && step == self.replies.len() - 1
            {
                barrier.wait();
            }
            self.sent[step].fetch_add(1, Ordering::SeqCst);
            for (index, burst) in self.replies[step].iter().enumerate() {
                if index > 0 {
                    thread::sleep(PACE);
                }
                stream.write_all(burst.as_bytes())?;
            }
        }
        Ok(())
    }
}

fn read_body(reader: &mut impl BufRead, body: &mut Vec<u8>) -> Result<()> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        ensure!(
            reader.read_until(b'\n', &mut head)? > 0,
            "the request was cut off"
        );
    }
    let mut headers = [httparse::EMPTY_HEADER; 32];
    let mut request = httparse::Request::new(&mut headers);
    request.parse(&head)?;
    ensure!(
        request.path == Some("/v1/responses"),
        "wrong path {:?}",
        request.path
    );
    let mut headers = request.headers.iter();
    let length = headers.find(|header| header.name.eq_ignore_ascii_case("content-length"));
    let length = str::from_utf8(length.context("no content-length")?.value)?.parse()?;
    body.resize(length, 0);
    Ok(reader.read_exact(body)?)
}
