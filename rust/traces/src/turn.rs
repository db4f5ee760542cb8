//! The model's replies, and what happens between them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::signs::{Output, Signs};
use crate::tokens::Tokens;

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum TurnKind {
    #[default]
    Reply,
    /// The harness refused it, as for its format. It was paid for, and made no call.
    Rejected,
    /// A request that summarises the context.
    Compaction,
    /// Another model's part in a reply.
    Advisor,
}

impl TurnKind {
    pub fn name(self) -> &'static str {
        ["reply", "rejected", "compaction", "advisor"][self as usize]
    }
}

/// One reply of the model. It may hold several calls, or none.
#[derive(Default, Serialize, Deserialize)]
pub struct Turn {
    /// Equal in every copy of one session.
    pub key: u64,
    /// Whether the key is equal in a fork of the session too, and nowhere else.
    pub is_recognisable: bool,
    /// `None` for the main agent.
    pub agent: Option<Arc<str>>,
    /// The key of the user's prompt that it serves.
    pub prompt: Option<u64>,
    pub kind: TurnKind,
    pub timestamp: Option<i64>,
    /// Where this is `None`, the run's model stands in.
    pub model: Option<Box<str>>,
    pub tokens: Tokens,
    pub cost_usd: Option<f64>,
    /// Of the prompts since this agent's previous turn, which are a sub-agent's instructions.
    pub prompt_chars: Option<u32>,
    /// Of its text, its reasoning and its calls' arguments.
    pub reply_chars: Option<u32>,
    /// The line in which the harness says why it refused this.
    pub rejection: Option<Box<str>>,
    /// The user broke in during this turn or its calls.
    pub is_interrupted: bool,
    /// The context was compacted since this agent's previous turn.
    pub follows_compaction: bool,
    #[serde(skip)]
    pub(crate) keeps_details: bool,
    #[serde(skip)]
    pub(crate) words: Option<Box<Words>>,
}

/// Kept only when one run is read to be shown.
#[derive(Default)]
pub(crate) struct Words {
    /// Each piece of text, of reasoning and of arguments.
    pub reply: Vec<String>,
    pub complaint: String,
}

impl Turn {
    pub fn add_to_reply<'a>(&mut self, part: impl Into<Output<'a>>) {
        let part = part.into();
        if self.keeps_details {
            self.reply_chars = Some(self.reply_chars.unwrap_or(0).saturating_add(part.chars()));
        }
        if let Some(words) = &mut self.words {
            words.reply.push(part.decoded().into());
        }
    }

    pub fn reject<'a>(&mut self, complaint: impl Into<Output<'a>>) {
        self.kind = TurnKind::Rejected;
        let complaint = complaint.into();
        if let Some(words) = &mut self.words {
            words.complaint = complaint.decoded().into();
        }
        if self.keeps_details {
            self.rejection = Signs::of_file_tool(0, complaint, true).signature.map(Into::into);
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Happening {
    Prompt,
    Interruption,
    Compaction,
}

/// Something in the main agent's conversation that is no reply of the model.
#[derive(Serialize, Deserialize)]
pub struct Moment {
    pub what: Happening,
    /// Equal in every copy of one session.
    pub key: u64,
    pub timestamp: Option<i64>,
    /// A prompt's, kept only when one run is read to be shown.
    #[serde(skip)]
    pub text: Option<Box<str>>,
}

/// What an agent's next turn will follow.
#[derive(Default)]
pub(crate) struct Lead {
    pub prompt_chars: Option<u32>,
    pub is_compacted: bool,
}
