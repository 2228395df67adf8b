use crate::settings::{Settings, settings_methods};
use crate::{Conversation, Message};

/// What a run starts from: a message, the conversation before it, and settings for this run.
///
/// A string or [`Message`] converts into the start of a new conversation, and a [`Conversation`]
/// into its continuation without a new message. Settings override the agent's and survive a
/// pause.
///
/// ```
/// # use toolkit_runtime::{Conversation, Input};
/// # let earlier = Conversation::new();
/// let input = Input::new("And the one before?").after(earlier).read_only();
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Input {
    pub(crate) message: Option<Message>,
    pub(crate) conversation: Conversation,
    pub(crate) settings: Settings,
}

impl Input {
    /// The first turn of a new conversation.
    pub fn new(message: impl Into<Message>) -> Self {
        Self {
            message: Some(message.into()),
            ..Conversation::new().into()
        }
    }

    /// Makes the message the next turn of `conversation`.
    pub fn after(mut self, conversation: Conversation) -> Self {
        self.conversation = conversation;
        self
    }

    /// The conversation that the message will join.
    pub fn conversation(&self) -> &Conversation {
        &self.conversation
    }

    settings_methods!();
}

impl<M: Into<Message>> From<M> for Input {
    fn from(message: M) -> Self {
        Self::new(message)
    }
}

impl From<Conversation> for Input {
    fn from(conversation: Conversation) -> Self {
        Self {
            message: None,
            conversation,
            settings: Settings::default(),
        }
    }
}
