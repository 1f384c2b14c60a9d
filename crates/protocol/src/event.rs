//! What happens in a session.

use serde::{Deserialize, Serialize};

use crate::{
    CallInfo, CheckRun, Compacted, Delta, Finished, HookCall, HookResult, Notice, Preferences, Question,
    QuestionId, Reply, SessionInfo, Status, Step, Subagent, TaskInfo, Todo, TurnReport, Verdict,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[allow(clippy::large_enum_variant, reason = "an event is short-lived")]
pub enum Event {
    /// Comes before the first turn, and again when the tools or commands change.
    Session(SessionInfo),
    Status(Status),
    Preferences(Preferences),
    /// The conversation so far, after a resume, a rewind or a change of branch. It holds only `Prompted`,
    /// `Replied`, `CallEnded` and `Compacted`, and takes the place of any earlier history.
    History(Vec<Event>),
    /// The agent has ended, to make way for another.
    Closed,
    /// Another has started. `previous` is the id that resumes the one before it.
    Switched {
        how: Switch,
        previous: Option<String>,
    },
    Queued(Queued),
    /// The prompt with this id was taken back or dropped, and never entered the conversation.
    Unqueued(String),
    /// One of the user's own `!` commands waits for its turn.
    CommandQueued(String),
    TurnStarted,
    /// A prompt has entered the conversation, with the files that its mentions attached.
    Prompted {
        id: String,
        text: String,
        attached: Vec<String>,
    },
    Requesting,
    Delta(Delta),
    /// The whole of what the deltas since `Requesting` said. After an interrupt, the part that is kept.
    Replied(Reply),
    CallStarted {
        call: CallInfo,
        verdict: Verdict,
    },
    /// The last lines of a running call's output, in place of those before.
    CallOutput {
        call_id: String,
        tail: String,
    },
    /// Every call ends, also one that never started.
    CallEnded(Finished),
    Asked(Question),
    /// The question has been answered or withdrawn.
    Settled(QuestionId),
    Stepped(Step),
    Todos(Vec<Todo>),
    CheckStarted {
        command: String,
    },
    CheckEnded(CheckRun),
    HookStarted(HookCall),
    HookEnded(HookCall, HookResult),
    Compacting,
    Compacted(Compacted),
    TurnEnded(TurnReport),
    /// A background command or a subagent has started or ended.
    Task(TaskInfo),
    /// An event of a subagent at any depth.
    Subagent(Subagent, Box<Event>),
    Notice(Notice),
}

/// Which conversation takes over from the present one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Switch {
    Clear,
    /// By id or title.
    Resume(String),
    Fork {
        title: Option<String>,
    },
    /// A copy of it, in this folder.
    Folder(std::path::PathBuf),
}

/// A prompt that has been sent, and has not entered the conversation yet.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Queued {
    pub id: String,
    /// Its text as the user saw it, with long pastes folded.
    pub shown: String,
    /// Otherwise it joins the running turn.
    pub is_after_turn: bool,
}
