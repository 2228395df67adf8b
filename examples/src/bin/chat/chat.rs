//! One person's chat with the support desk. All its state is in SQLite.

use std::path::Path;

use anyhow::{Context as _, Result, bail, ensure};
use serde::Deserialize;
use sqlx::SqlitePool;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode};
use toolkit_core::Context;
use toolkit_examples::support::{self, Session, script};
use toolkit_runtime::{
    Agent, Client, Conversation, Decisions, ErrorKind, Event, Events, Input, Outcome,
};
use toolkit_sql::SqlStore;

use crate::view::{self, Pause, Script, Update, View};

pub(crate) const SCRIPTED: &str = "scripted";
/// A real service takes this from its authentication layer, on each request.
const USER: &str = "sam";

/// Each model has its own chat, since none can read another's encrypted reasoning.
const CREATE_CHATS: &str =
    "CREATE TABLE chats (model TEXT PRIMARY KEY, conversation TEXT NOT NULL, pause TEXT) STRICT";

/// What the page may ask for. A decision is ids only, so it cannot alter the action.
#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Action {
    Say {
        text: String,
    },
    Approve {
        pause: String,
        call: String,
    },
    Deny {
        pause: String,
        call: String,
    },
    /// Goes on with a run that was interrupted after its last decision.
    Continue {
        pause: String,
    },
    StartOver,
}

pub(crate) struct Chat {
    db: SqlitePool,
    agent: Agent,
    ctx: Context,
}

/// The store has the paused run. The application keeps the conversation, and the pause's id.
#[derive(Default)]
struct Saved {
    conversation: Conversation,
    pause: Option<String>,
}

impl Chat {
    pub(crate) async fn open(file: &Path, client: Client, model: &str) -> Result<Self> {
        let options = SqliteConnectOptions::new()
            .filename(file)
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal);
        let db = SqlitePool::connect_with(options).await?;
        create_tables(&db).await?;
        let agent = support::agent_builder(client, model)?
            .store(SqlStore::sqlite(db.clone()).await?)
            .build()?;
        let session = Session {
            tenant: "acme".into(),
            user: USER.into(),
        };
        let ctx = support::context(db.clone(), session);
        Ok(Self { db, agent, ctx })
    }

    pub(crate) async fn view(&self) -> Result<View> {
        let saved = self.load().await?;
        let pause = match saved.pause {
            // The card comes from the store, which holds what will really run.
            Some(id) => match self.agent.pending(&id, &self.ctx).await {
                Ok(pending) => Some(Pause::new(id, &pending)),
                Err(error) => match error.kind() {
                    ErrorKind::UnknownPause | ErrorKind::PauseClosed => None,
                    _ => return Err(error.into()),
                },
            },
            None => None,
        };
        Ok(View {
            script: (self.agent.model() == SCRIPTED).then_some(Script {
                notice: script::NOTICE,
                request: script::REQUEST,
            }),
            entries: view::entries(&saved.conversation),
            pause,
        })
    }

    pub(crate) async fn act(&self, action: Action, show: impl Fn(Update)) -> Result<()> {
        let mut saved = self.load().await?;
        let decisions = Decisions::new().by(USER);
        let events = match action {
            Action::Say { text } => self.say(&mut saved, text).await?,
            Action::Approve { pause, call } => {
                self.resume(&saved, &pause, decisions.approve(call))?
            }
            Action::Deny { pause, call } => {
                self.resume(&saved, &pause, decisions.deny(call, "The user said no."))?
            }
            Action::Continue { pause } => self.resume(&saved, &pause, decisions)?,
            Action::StartOver => return self.start_over().await,
        };
        let ended = follow(events, &mut saved, show).await;
        self.save(&saved).await?;
        ended
    }

    async fn say(&self, saved: &mut Saved, text: String) -> Result<Events> {
        ensure!(!text.trim().is_empty(), "the message is empty");
        // The last run may have written something before the server stopped. Its pause is closed.
        self.agent
            .recover(&mut saved.conversation, &self.ctx)
            .await?;
        saved.pause = None;
        let input = Input::new(text).after(saved.conversation.clone());
        Ok(self.agent.stream(input, &self.ctx))
    }

    fn resume(&self, saved: &Saved, pause: &str, decisions: Decisions) -> Result<Events> {
        // An old pause would run nothing, but its outcome would replace the turns since.
        ensure!(
            saved.pause.as_deref() == Some(pause),
            "that action is no longer waiting for a decision"
        );
        Ok(self.agent.resume_stream(pause, decisions, &self.ctx))
    }

    /// Forgets the chats, and undoes what the tools have done to the sample data.
    async fn start_over(&self) -> Result<()> {
        let undo = "DELETE FROM chats; DELETE FROM refunds; UPDATE tickets SET state = 'open'";
        sqlx::raw_sql(undo).execute(&self.db).await?;
        Ok(())
    }

    async fn load(&self) -> Result<Saved> {
        let query = sqlx::query_as("SELECT conversation, pause FROM chats WHERE model = ?");
        let row: Option<(String, _)> = query
            .bind(self.agent.model())
            .fetch_optional(&self.db)
            .await?;
        let Some((conversation, pause)) = row else {
            return Ok(Saved::default());
        };
        Ok(Saved {
            conversation: serde_json::from_str(&conversation)
                .context("the saved chat cannot be read")?,
            pause,
        })
    }

    async fn save(&self, saved: &Saved) -> Result<()> {
        sqlx::query("REPLACE INTO chats (model, conversation, pause) VALUES (?, ?, ?)")
            .bind(self.agent.model())
            .bind(serde_json::to_string(&saved.conversation)?)
            .bind(&saved.pause)
            .execute(&self.db)
            .await?;
        Ok(())
    }
}

/// Shows a run as it goes, and leaves in `saved` how far it came, even if it failed.
async fn follow(mut events: Events, saved: &mut Saved, show: impl Fn(Update)) -> Result<()> {
    let outcome = loop {
        match events.next().await.context("the run had no outcome")? {
            Ok(Event::Done(outcome)) => break outcome,
            Ok(event) => Update::of(event).into_iter().for_each(&show),
            Err(error) => {
                if let Some(conversation) = error.conversation() {
                    saved.conversation = conversation.clone();
                }
                return Err(error.into());
            }
        }
    };
    saved.conversation = outcome.conversation().clone();
    saved.pause = None;
    match outcome {
        Outcome::Paused(pause) => saved.pause = Some(pause.id().into()),
        Outcome::Stopped(stop) => bail!("there is no answer: {}", stop.reason()),
        _ => {}
    }
    Ok(())
}

async fn create_tables(db: &SqlitePool) -> sqlx::Result<()> {
    let mut transaction = db.begin_with("BEGIN IMMEDIATE").await?;
    let chats = sqlx::query("SELECT 1 FROM sqlite_schema WHERE name = 'chats'");
    if chats.fetch_optional(&mut *transaction).await?.is_none() {
        for sql in [support::SAMPLE_DATABASE, CREATE_CHATS] {
            sqlx::raw_sql(sql).execute(&mut *transaction).await?;
        }
    }
    transaction.commit().await
}
