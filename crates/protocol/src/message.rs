//! What travels between a server and one client.

use std::path::PathBuf;

use crate::{Request, Response};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Buffer, Event, HookInput, McpMessage, QuestionId, View};

/// Raised when a release sends what an earlier client would misread.
pub const VERSION: u32 = 1;

/// A client chooses it, and the response repeats it.
pub type RequestId = u64;

/// From a client to the server.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Envelope {
    pub id: RequestId,
    pub request: Request,
}

/// From the server to a client.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[allow(clippy::large_enum_variant, reason = "most messages are updates")]
pub enum Message {
    /// Always the first. Applying each later update to it keeps it current.
    Snapshot {
        version: u32,
        view: Box<View>,
    },
    /// Every client gets the same updates, in the same order.
    Update(Update),
    /// Comes after the updates that its request has caused.
    Response {
        id: RequestId,
        outcome: Result<Response, RequestError>,
    },
    /// For this client alone, which responds as it would to a question.
    Callback {
        id: QuestionId,
        callback: Callback,
    },
    CallbackCancelled(QuestionId),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Update {
    /// One more than that of the update or the snapshot before it.
    pub sequence: u64,
    pub time: Timestamp,
    pub event: Event,
}

/// What a client can do. It says so once, as it attaches.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Capabilities {
    /// It opens a [`Screen`](crate::Screen) for a slash command, and follows the user's preferences.
    pub screens: bool,
    /// It is an editor, and reads and writes unsaved buffers.
    pub buffers: bool,
    /// It is a program that has hooks and MCP servers of its own.
    pub callbacks: bool,
}

/// What the session needs from the one client that offers it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Callback {
    /// Answer with the file's [`Text`](crate::Answer::Text) as the editor holds it, saved or not.
    ReadBuffer(PathBuf),
    /// Answer [`Done`](crate::Answer::Done) once the buffer holds this text.
    WriteBuffer(Buffer),
    /// Answer a request with its JSON-RPC response, as [`Json`](crate::Answer::Json).
    Mcp(McpMessage),
    /// Answer with the hook's output as [`Json`](crate::Answer::Json), or with [`Failed`](crate::Answer::Failed).
    Hook(HookInput),
}

/// Each displays as a sentence for the user.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum RequestError {
    /// No key is set and no model is chosen. The text lists the ways to get one.
    #[error("{0}")]
    NoModel(String),
    /// A prompt starts with a slash command that does not exist. The text says what to use.
    #[error("{0}")]
    UnknownCommand(String),
    /// Another client has answered first, or nobody waits for the answer any more.
    #[error("That question is no longer open.")]
    NotOpen,
    #[error("It was cancelled.")]
    Cancelled,
    #[error("the session has ended")]
    Ended,
    #[error("{0}")]
    Failed(String),
}

impl RequestError {
    /// With the causes of an error that has any.
    pub fn failed(why: impl std::fmt::Display) -> Self {
        Self::Failed(format!("{why:#}"))
    }
}
