//! What the agent tells a front end.

use std::path::PathBuf;

use nibiru_model::{Delta, Reply};
use nibiru_policy::Verdict;
use nibiru_protocol::{
    Approval, Buffer, CallInfo, CheckRun, Compacted, Consent, Elicitation, Elicited, Finished, HookCall,
    HookInput, HookResult, Interview, McpLogin, McpMessage, NetworkAccess, Notice, Pace, PlanReview, Report,
    SessionInfo, Status, Step, Subagent, TaskInfo, TurnReport,
};
use nibiru_session::Todo;
use serde_json::Value;

use super::asking::Asking;

#[derive(Debug)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "an event is moved once, through a channel")]
pub enum Event {
    /// Comes before the first turn, and again when the tools or commands change.
    Session(SessionInfo),
    Status(Status),
    /// The conversation so far, after a resume, a rewind or a change of branch. It holds only `Prompted`,
    /// `Replied`, `CallEnded` and `Compacted`, and takes the place of any earlier history.
    History(Vec<Event>),

    TurnStarted,
    /// A prompt has entered the conversation, with the files that its mentions attached.
    Prompted {
        id: String,
        text: String,
        attached: Vec<String>,
    },
    /// A request has gone out.
    Requesting,
    Delta(Delta),
    /// The whole of what the deltas since `Requesting` said. After an interrupt, the part that is kept.
    Replied(Reply),
    /// The gate has let a call through, and it is running.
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
    Approval(Asking<Approval, Consent>),
    /// The model has questions for the user. Answer with [`Interview::answered`].
    Interview(Asking<Interview, Consent>),
    /// Answer with [`PlanReview::approved`], or refuse with a comment.
    Plan(Asking<PlanReview, Consent>),
    Network(Asking<NetworkAccess, Consent>),
    /// A run of a [`CallbackHook`](super::CallbackHook) that has no function. Answer with the hook's output.
    HookCallback(Asking<HookInput, Result<Value, String>>),
    Elicitation(Asking<Elicitation, Elicited>),
    McpLogin(Asking<McpLogin, String>),
    /// For an `sdk` server. Answer a request with its JSON-RPC response.
    McpMessage(Asking<McpMessage, Value>),
    /// For an editor. Answer with the file's text as it holds it, saved or not.
    ReadBuffer(Asking<PathBuf, String>),
    /// For an editor: a file that had unsaved changes has been edited. Answer once its buffer holds this text.
    WriteBuffer(Asking<Buffer, ()>),
    /// Under `--step`: a request or a call is about to go out.
    Paused(Asking<Step, Pace>),
    /// Under `--step`: a step with no pause, such as a reply or a result.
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
    /// An event of a subagent at any depth, its approvals included.
    Subagent(Subagent, Box<Event>),

    /// These prompts were still waiting when a resumed session last ended. They are not sent now.
    Unsent(Vec<String>),
    Report(Report),
    /// What came of the [`Command::Tracked`](crate::Command::Tracked) with this id.
    Outcome {
        id: String,
        outcome: Result<Option<Report>, String>,
    },
    Notice(Notice),
}
