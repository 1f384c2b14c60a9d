//! One conversation as the user sees it. A subagent has one of its own.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Block, CheckRun, Compacted, Delta, Event, Finished, HookCall, Notice, Reply, ResultRecord, SessionInfo,
    Step, Subagent, TaskInfo, Todo, ToolKind, TurnReport,
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Transcript {
    pub pieces: Vec<Piece>,
    /// The piece that the model is writing.
    pub open: Option<usize>,
    /// The pieces before this one have been compacted away, so the model no longer has them.
    pub forgotten: usize,
    pub todos: Vec<Todo>,
    pub turn: Option<RunningTurn>,
    /// Whether the conversation has any prompt.
    pub has_prompts: bool,
    /// Its model, and the size of the conversation after it.
    pub last_reply: Option<(String, u64)>,
    /// Whether the reply to the last request has come in deltas.
    is_streamed: bool,
    /// It keeps no pieces, because its only client is a program that keeps its own.
    is_transient: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Piece {
    /// `folded` is the text with its pastes as chips.
    Prompt {
        text: String,
        folded: Option<String>,
        attached: Vec<String>,
    },
    Answer(String),
    Thinking(String),
    Call(Box<ResultRecord>, ToolKind),
    /// A command that the user ran with `!`.
    Shell(Box<ResultRecord>),
    Check(CheckRun),
    Compacted(Compacted),
    Closing(Box<TurnReport>),
    TaskEnded(TaskInfo),
    Step {
        title: String,
        explanation: String,
        json: Value,
    },
    Notice(Notice),
    /// Holds the place of something that only one client shows, under that client's number for it.
    Local(usize),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunningTurn {
    pub started: Timestamp,
    /// False in the turn of a `!` command.
    pub has_asked_model: bool,
    pub activity: Activity,
    pub running: Vec<RunningCall>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Activity {
    Working,
    Thinking,
    Calling(String),
    Checking(String),
    /// A hook's own status message.
    Hook(String),
    Compacting,
    Preparing {
        what: String,
        done: u64,
        total: u64,
    },
    Retrying {
        attempt: u32,
        max_attempts: u32,
        until: Timestamp,
        error: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunningCall {
    pub id: String,
    pub tool: String,
    pub kind: ToolKind,
    pub subject: String,
    /// The last lines of its output.
    pub tail: String,
    pub started: Timestamp,
}

impl Piece {
    pub fn step(step: &Step, who: Option<&Subagent>) -> Self {
        let title = who.map_or(step.title.clone(), |who| format!("{}: {}", who.agent_type, step.title));
        Self::Step { title, explanation: step.explanation.clone(), json: step.abridged.clone() }
    }
}

impl Transcript {
    /// One that follows the running turn, and does not grow with the conversation.
    pub fn transient() -> Self {
        Self { is_transient: true, ..Self::default() }
    }

    pub fn is_busy(&self) -> bool {
        self.turn.is_some()
    }

    pub fn has_asked_model(&self) -> bool {
        self.turn.as_ref().is_some_and(|turn| turn.has_asked_model)
    }

    pub fn running(&self) -> &[RunningCall] {
        self.turn.as_ref().map_or(&[], |turn| &turn.running)
    }

    pub fn push(&mut self, piece: Piece) {
        self.has_prompts |= matches!(piece, Piece::Prompt { .. });
        if !self.is_transient {
            self.pieces.push(piece);
        }
    }

    /// No more events will come for the running turn.
    pub fn stop(&mut self) {
        (self.turn, self.open, self.is_streamed) = (None, None, false);
    }

    pub(crate) fn emptied(&self) -> Self {
        Self { is_transient: self.is_transient, ..Self::default() }
    }

    pub(crate) fn apply(&mut self, event: &Event, time: Timestamp, info: Option<&SessionInfo>) {
        let kind_of = |tool: &str| info.map(|info| info.kind_of(tool)).unwrap_or_default();
        match event {
            Event::History(events) => {
                *self = self.emptied();
                for event in events {
                    self.apply(event, time, info);
                }
            }
            Event::TurnStarted => {
                self.turn = Some(RunningTurn {
                    started: time,
                    has_asked_model: false,
                    activity: Activity::Working,
                    running: Vec::new(),
                });
            }
            Event::Prompted { text, attached, .. } => {
                self.push(Piece::Prompt { text: text.clone(), folded: None, attached: attached.clone() });
            }
            Event::Requesting => {
                if let Some(turn) = &mut self.turn {
                    (turn.has_asked_model, turn.activity) = (true, Activity::Working);
                }
            }
            Event::Delta(delta) => self.take_delta(delta, time),
            Event::Replied(reply) => self.take_reply(reply),
            Event::CallStarted { call, .. } => {
                if let Some(turn) = &mut self.turn {
                    turn.activity = Activity::Working;
                    turn.running.push(RunningCall {
                        id: call.id.clone(),
                        tool: call.tool.clone(),
                        kind: kind_of(&call.tool),
                        subject: call.subject.clone(),
                        tail: String::new(),
                        started: time,
                    });
                }
            }
            Event::CallOutput { call_id, tail } => {
                let mut running = self.turn.iter_mut().flat_map(|turn| &mut turn.running);
                if let Some(call) = running.find(|call| call.id == *call_id) {
                    call.tail.clone_from(tail);
                }
            }
            Event::CallEnded(Finished { result, .. })
                if result.call_id.starts_with(ResultRecord::OWN_COMMAND) =>
            {
                self.end_call(result, Piece::Shell)
            }
            Event::CallEnded(Finished { result, .. }) => {
                self.end_call(result, |ended| Piece::Call(ended, kind_of(&result.tool)));
            }
            Event::Stepped(step) => self.push(Piece::step(step, None)),
            Event::Todos(todos) => self.todos.clone_from(todos),
            Event::CheckStarted { command } => self.set_activity(Activity::Checking(command.clone())),
            Event::CheckEnded(run) => self.push(Piece::Check(run.clone())),
            Event::HookStarted(HookCall { status_message: Some(message), .. }) => match &mut self.turn {
                Some(turn) => turn.activity = Activity::Hook(message.clone()),
                None => self.push(Piece::Notice(Notice::info(message))),
            },
            Event::HookEnded(hook, _) if hook.status_message.is_some() => {
                self.set_activity(Activity::Working)
            }
            Event::Compacting => self.set_activity(Activity::Compacting),
            Event::Compacted(compacted) => {
                self.set_activity(Activity::Working);
                if compacted.summary.is_some() {
                    self.forgotten = self.pieces.len();
                }
                self.push(Piece::Compacted(compacted.clone()));
            }
            Event::TurnEnded(report) => {
                self.stop();
                self.push(Piece::Closing(Box::new(report.clone())));
            }
            Event::Notice(notice) => self.push(Piece::Notice(notice.clone())),
            _ => {}
        }
    }

    pub(crate) fn end_call(&mut self, result: &ResultRecord, piece: impl FnOnce(Box<ResultRecord>) -> Piece) {
        if let Some(turn) = &mut self.turn {
            turn.running.retain(|call| call.id != result.call_id);
        }
        if !self.is_transient {
            let mut result = Box::new(result.clone());
            result.drop_media();
            self.push(piece(result));
        }
    }

    fn take_delta(&mut self, delta: &Delta, time: Timestamp) {
        match delta {
            Delta::Text(text) => self.write(Piece::Answer(text.clone()), Activity::Working),
            Delta::Thinking(text) => self.write(Piece::Thinking(text.clone()), Activity::Thinking),
            Delta::Call { name } => {
                self.open = None;
                self.set_activity(Activity::Calling(name.clone()));
            }
            Delta::Retry { attempt, max_attempts, delay, error } => {
                self.open = None;
                if std::mem::take(&mut self.is_streamed) {
                    self.push(Piece::Notice(Notice::warning(
                        "That reply broke off. It is dropped, and asked for again.",
                    )));
                }
                self.set_activity(Activity::Retrying {
                    attempt: *attempt,
                    max_attempts: *max_attempts,
                    until: time.checked_add(*delay).unwrap_or(time),
                    error: error.message.clone(),
                });
            }
            Delta::Usage { .. } => {}
            Delta::Preparing { activity, done, total, .. } => {
                self.set_activity(Activity::Preparing { what: activity.clone(), done: *done, total: *total });
            }
        }
    }

    fn write(&mut self, piece: Piece, activity: Activity) {
        self.is_streamed = true;
        self.set_activity(activity);
        match (self.open.and_then(|open| self.pieces.get_mut(open)), piece) {
            (Some(Piece::Answer(text)), Piece::Answer(more))
            | (Some(Piece::Thinking(text)), Piece::Thinking(more)) => text.push_str(&more),
            (_, piece) => {
                self.open = Some(self.pieces.len());
                self.push(piece);
            }
        }
    }

    fn take_reply(&mut self, reply: &Reply) {
        self.last_reply =
            Some((reply.author.model.clone(), reply.usage.prompt().saturating_add(reply.usage.output)));
        self.open = None;
        if std::mem::take(&mut self.is_streamed) {
            return;
        }
        for block in &reply.blocks {
            match block {
                Block::Text { text, .. } => self.push(Piece::Answer(text.clone())),
                Block::Thinking { text, .. } => self.push(Piece::Thinking(text.clone())),
                Block::Call(_) | Block::Opaque { .. } => {}
            }
        }
    }

    fn set_activity(&mut self, activity: Activity) {
        if let Some(turn) = &mut self.turn {
            turn.activity = activity;
        }
    }
}
