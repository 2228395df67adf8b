//! Shows a streamed run in a terminal, and asks there before anything destructive.

use std::io::{self, BufRead, IsTerminal, Write};

use anyhow::{Context as _, Result, bail};
use toolkit_core::Context;
use toolkit_runtime::{Agent, Conversation, Decisions, Event, Events, Input, Outcome, Pause};

/// The width of the column that says who is speaking.
const MARGIN: usize = 9;

/// A screen, and perhaps a person at its keyboard.
#[derive(Debug)]
pub struct Terminal<W, R> {
    screen: W,
    keyboard: Option<R>,
    is_model_speaking: bool,
}

impl Terminal<io::Stdout, io::BufReader<io::Stdin>> {
    /// Standard input and output. A pipe on either side means that nobody is there to ask.
    pub fn stdio() -> Self {
        let (screen, keyboard) = (io::stdout(), io::stdin());
        let is_attended = screen.is_terminal() && keyboard.is_terminal();
        Self::new(screen, is_attended.then(|| io::BufReader::new(keyboard)))
    }
}

impl<W: Write, R: BufRead> Terminal<W, R> {
    /// Without a keyboard, every destructive call is denied.
    pub fn new(screen: W, keyboard: Option<R>) -> Self {
        Self {
            screen,
            keyboard,
            is_model_speaking: false,
        }
    }

    /// Runs one request to its end, however often it pauses.
    pub async fn run(
        &mut self,
        agent: &Agent,
        input: impl Into<Input>,
        ctx: &Context,
    ) -> Result<Conversation> {
        let mut events = agent.stream(input, ctx);
        loop {
            let outcome = self.watch(events).await;
            self.end_speech()?;
            match outcome? {
                Outcome::Paused(pause) => {
                    events = agent.resume_stream(pause.id(), self.decide(&pause)?, ctx);
                }
                Outcome::Stopped(stop) => bail!("there is no answer: {}", stop.reason()),
                outcome => return Ok(outcome.into_conversation()),
            }
        }
    }

    /// Takes requests from the keyboard as one conversation, until an empty line.
    pub async fn chat(&mut self, agent: &Agent, ctx: &Context) -> Result<()> {
        if self.keyboard.is_none() {
            bail!("there is no terminal to type in, so give the request as an argument");
        }
        self.show("note", "Type a request, or an empty line to leave.")?;
        let mut conversation = Conversation::new();
        while let Some(request) = self.ask("you", "")?.filter(|line| !line.is_empty()) {
            conversation = self
                .run(agent, Input::new(request).after(conversation), ctx)
                .await?;
        }
        Ok(())
    }

    /// Prints one entry of the transcript.
    pub fn show(&mut self, speaker: &str, text: &str) -> io::Result<()> {
        self.end_speech()?;
        writeln!(self.screen, "{speaker:MARGIN$}{}", printable(text))
    }

    async fn watch(&mut self, mut events: Events) -> Result<Outcome> {
        loop {
            match events
                .next()
                .await
                .context("the run ended without an outcome")??
            {
                Event::Text(text) => self.speak(&text)?,
                Event::CallStarted(call) => {
                    self.show("call", &format!("{} {}", call.tool(), call.arguments()))?;
                }
                Event::Progress(call, text) => {
                    self.show("progress", &format!("{} {text}", call.tool()))?;
                }
                Event::CallFinished(call, output) => {
                    self.show("result", &format!("{} {}", call.tool(), output.text()))?;
                }
                Event::CallRefused(call, output) => {
                    let (tool, arguments) = (call.tool(), call.arguments());
                    self.show("not run", &format!("{tool} {arguments}\n{}", output.text()))?;
                }
                Event::Retrying => self.show("note", "The response broke off. Asking again.")?,
                Event::Done(outcome) => return Ok(outcome),
                _ => {}
            }
        }
    }

    fn decide(&mut self, pause: &Pause) -> io::Result<Decisions> {
        let mut decisions = Decisions::new();
        for call in pause.pending() {
            self.show(
                "pending",
                &format!("{} {}\n{}", call.tool(), call.arguments(), call.summary()),
            )?;
            if call.needs_person() {
                self.show(
                    "note",
                    "An earlier attempt may have gone through. Check before approving.",
                )?;
            }
            decisions = match self
                .ask("approve?", "[y/N] ")?
                .map(|reply| reply.to_lowercase())
                .as_deref()
            {
                Some("y" | "yes") => decisions.approve(call.id()),
                Some(_) => decisions.deny(call.id(), "The person at the terminal said no."),
                None => {
                    self.show("approve?", "No, because there is no terminal to ask at.")?;
                    decisions.deny(call.id(), "Nobody was there to approve it.")
                }
            };
        }
        Ok(decisions)
    }

    /// What the person types, or `None` if there is no keyboard.
    fn ask(&mut self, speaker: &str, hint: &str) -> io::Result<Option<String>> {
        let Some(keyboard) = &mut self.keyboard else {
            return Ok(None);
        };
        write!(self.screen, "{speaker:MARGIN$}{hint}")?;
        self.screen.flush()?;
        let mut line = String::new();
        if keyboard.read_line(&mut line)? == 0 {
            writeln!(self.screen)?;
        }
        Ok(Some(line.trim().to_owned()))
    }

    fn speak(&mut self, text: &str) -> io::Result<()> {
        if !std::mem::replace(&mut self.is_model_speaking, true) {
            write!(self.screen, "{:MARGIN$}", "model")?;
        }
        write!(self.screen, "{}", printable(text))?;
        self.screen.flush()
    }

    fn end_speech(&mut self) -> io::Result<()> {
        if std::mem::take(&mut self.is_model_speaking) {
            writeln!(self.screen)?;
        }
        Ok(())
    }
}

/// Escapes what could move the cursor or reorder a line. New lines are indented, so that outside
/// text cannot start one in the speakers' column and pass for a question of ours.
pub fn printable(text: &str) -> String {
    let lines: Vec<_> = text.split('\n').map(toolkit_core::printable).collect();
    lines.join(&format!("\n{:MARGIN$}", ""))
}
