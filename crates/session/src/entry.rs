//! What a log holds. `docs/reference/sessions.md` describes the stored form.

use std::path::PathBuf;

use jiff::Timestamp;
use nibiru_host::snapshot::Step;
use nibiru_host::worktree::Worktree;
use nibiru_model::{Content, Effort, Reply, ToolSpec};
use nibiru_policy::{Mode, Verdict};
use nibiru_protocol::{EntryId, HookRun, ResultRecord, Todo, Trigger};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Raised when a release writes what an earlier one would misread.
pub const FORMAT_VERSION: u32 = 2;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub id: EntryId,
    pub parent: Option<EntryId>,
    pub time: Timestamp,
    #[serde(flatten)]
    pub record: Record,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Record {
    Start(Start),
    Frame(Frame),
    Prompt(PromptRecord),
    Note(Note),
    /// A request went out. Its hash tells whether a rebuilt body is exact.
    Request {
        encoder: String,
        hash: String,
        bytes: usize,
        /// The provider's options that shaped the body, where they differ from the last on this path.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        encoding: Option<Value>,
    },
    /// A try of the request before it failed, and was made again after the delay.
    Retry {
        error: String,
        delay_ms: u64,
    },
    /// The request before it got no reply.
    Failure {
        error: String,
        duration_ms: u64,
    },
    Reply {
        reply: Reply,
        duration_ms: u64,
    },
    Call(CallRecord),
    Result(ResultRecord),
    /// A command that the user ran with `!`, as it was shown. The model reads the note that follows.
    Shell(ResultRecord),
    /// What a call changed on disk, be it the main agent's or a subagent's.
    Checkpoint(Checkpoint),
    /// The files went back to before the prompt with this id.
    Rewind {
        prompt: String,
        step: Step,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        left: Vec<Leftover>,
    },
    /// The latest rewind that still stood was taken back.
    Redo {
        step: Step,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        left: Vec<Leftover>,
    },
    Hook(HookRun),
    Side(SideCall),
    /// What a subagent spent; its steps are in a log of its own.
    Subagent {
        agent_id: String,
        agent_type: String,
        call_id: String,
        cost_usd: f64,
    },
    Compaction(Compaction),
    /// Long tool results up to and including `through` give way to a pointer.
    Mask {
        through: EntryId,
        tokens_before: u64,
    },
    /// The provider refused these entries or has no room for their images. With none named, the replayed reasoning goes.
    SetAside {
        entries: Vec<EntryId>,
        cause: String,
        /// What the model reads in their place, unless they were refused.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        notice: Option<String>,
    },
    /// The first entry of a branch: its parent is not the line before it.
    Branch {
        cause: String,
    },
    Mode {
        mode: Mode,
    },
    /// The session works in this worktree from here on, on every branch, and resumes there.
    Worktree {
        worktree: Worktree,
    },
    Title {
        title: String,
    },
    Todos {
        todos: Vec<Todo>,
    },
    /// The prompts that now wait for the running turn.
    Queue {
        prompts: Vec<String>,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Start {
    pub version: u32,
    pub session: String,
    pub cwd: PathBuf,
    /// The release that began the session.
    pub nibiru: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub git_branch: Option<String>,
}

/// All of a request but its messages. A new frame breaks the prompt cache, so it names its cause.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    pub cause: String,
    /// As `provider/id`.
    pub model: String,
    pub effort: Option<Effort>,
    pub system: String,
    pub tools: Vec<ToolSpec>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PromptRecord {
    pub uuid: String,
    /// What the user typed, where a command's expansion took its place in `content`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub typed: Option<String>,
    pub content: Vec<Content>,
}

impl PromptRecord {
    pub fn typed_text(&self) -> String {
        self.typed.clone().unwrap_or_else(|| Content::text_of(&self.content))
    }
}

/// Anything that nibiru itself tells the model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub source: Source,
    pub content: Vec<Content>,
    /// The standing facts that this note brings up to date.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tells: Vec<Told>,
}

/// The model knows `topic` as it was when it had this digest. An empty digest withdraws the topic.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Told {
    pub topic: String,
    pub digest: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", content = "name", rename_all = "snake_case")]
pub enum Source {
    Environment,
    Instructions(PathBuf),
    Memory,
    /// The list of skills or of subagents.
    Listing(String),
    /// The body of an invoked skill.
    Skill(String),
    Attachment(String),
    Hook(String),
    /// A command that the user ran with `!`.
    Shell,
    Check,
    Reminder(String),
    Summary,
}

impl Source {
    /// Of a note that a background task has ended. Such a note names the task's id.
    pub fn task_ended() -> Self {
        Self::Reminder("task".into())
    }
}

/// The gate's judgement of one call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CallRecord {
    pub call_id: String,
    pub tool: String,
    /// The input that was judged, where a hook or the user changed the model's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input: Option<Value>,
    pub cwd: PathBuf,
    pub mode: Mode,
    pub verdict: Verdict,
    pub allowed: bool,
    /// Who settled a verdict that left it open, and how.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub settled: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub step: Step,
    /// What restoring the files would not take back, such as `git push`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub not_undone: Vec<String>,
    /// Only in version 1: the command ran so long that some of the changes may be the user's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_long: bool,
}

/// What a rewind left standing that another try at the same turn may take back.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Leftover {
    /// Files that could not be written.
    Failures,
    /// Files that nobody was there to ask about.
    Questions,
    Git,
}

impl From<Step> for Checkpoint {
    fn from(step: Step) -> Self {
        Self { step, ..Self::default() }
    }
}

/// A request outside the conversation, such as a summary or a safety review.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SideCall {
    pub purpose: String,
    pub model: String,
    pub system: String,
    pub prompt: String,
    pub reply: Result<Reply, String>,
    pub duration_ms: u64,
}

/// All messages before `keep_from` give way to `preamble`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Compaction {
    pub trigger: Trigger,
    pub preamble: String,
    pub keep_from: Option<EntryId>,
    pub tokens_before: u64,
    /// The model's part of the preamble, which the next summary builds on.
    pub summary: String,
}

impl Record {
    /// The parts that may hold images or documents.
    pub(crate) fn content_mut(&mut self) -> &mut [Content] {
        match self {
            Self::Prompt(PromptRecord { content, .. })
            | Self::Note(Note { content, .. })
            | Self::Result(ResultRecord { content, .. }) => content,
            _ => &mut [],
        }
    }
}
