//! One record of Claude Code.

use std::borrow::Cow;

use crate::format::*;

/// The members of a record that are always read.
pub struct Line<'a> {
    pub record: Json<'a>,
    pub kind: Json<'a>,
    pub session: Json<'a>,
    pub parent_uuid: Json<'a>,
    pub timestamp: Json<'a>,
    pub message: Json<'a>,
    pub uuid: Json<'a>,
    pub is_sidechain: Json<'a>,
    pub agent_id: Json<'a>,
    pub parent_call: Json<'a>,
}

impl<'a> Line<'a> {
    #[inline]
    pub fn of<const STREAMED: bool>(record: Json<'a>) -> Self {
        let [kind, message, session, uuid, parent_uuid, timestamp, is_sidechain, agent_id, call] =
            record.pick([
                "type",
                "message",
                if STREAMED { "session_id" } else { "sessionId" },
                "uuid",
                "parentUuid",
                "timestamp",
                "isSidechain",
                "agentId",
                "parent_tool_use_id",
            ]);
        Self {
            record,
            kind,
            session,
            parent_uuid,
            timestamp,
            message,
            uuid,
            is_sidechain,
            agent_id,
            parent_call: call,
        }
    }

    /// The same in a fork, which gives its copies new ids.
    pub fn first_uuid(&self) -> &'a [u8] {
        self.record.at("forkedFrom.messageUuid").or(self.uuid).raw()
    }

    /// In a stream, a sub-agent's ids can collide with its parent's.
    pub fn scoped(&self, id: Json<'a>) -> Cow<'a, [u8]> {
        match self.parent_call.raw() {
            [] => id.raw().into(),
            parent => [parent, b"/", id.raw()].concat().into(),
        }
    }

    /// For a message that Claude Code wrote in the model's place.
    pub fn is_api_error(&self) -> bool {
        let content = self.message.get("content");
        self.record.get("isApiErrorMessage").is_true()
            || self.record.get("error").is_text()
            || content.first().get("text").or(content).raw().starts_with(b"API Error")
    }
}
