//! A conversation as the user sees it, built from the agent's events. A subagent has one of its own.

mod activity;
mod block;
mod call;
mod layout;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use nibiru_agent::{Event, Level};
use nibiru_model::{Block as ReplyBlock, Delta, Reply};
use nibiru_session::{ResultRecord, Todo};

use crate::format;
pub(crate) use activity::checklist;
use activity::{Activity, Running};
pub(crate) use block::{Block, Detail, Tone};
pub(crate) use call::change_counts;
use layout::Printer;

/// The folders that paths are shown from.
#[derive(Clone)]
pub(crate) struct Roots {
    pub(crate) project: PathBuf,
    pub(crate) home: PathBuf,
}

impl Roots {
    pub(crate) fn show(&self, path: impl AsRef<std::path::Path>) -> String {
        format::path(path.as_ref(), &self.project, &self.home)
    }
}

pub(crate) struct Transcript {
    pub(crate) roots: Roots,
    pub(crate) todos: Vec<Todo>,
    blocks: Vec<Block>,
    /// The block that the model is writing.
    open: Option<usize>,
    /// Whether the reply to the last request has come in pieces.
    streamed: bool,
    /// Blocks before this one have been compacted away, so the model no longer has them.
    forgotten: usize,
    turn: Option<Turn>,
    printer: Printer,
}

struct Turn {
    started: Instant,
    has_asked_model: bool,
    activity: Activity,
    running: Vec<Running>,
}

impl Transcript {
    pub(crate) fn new(roots: Roots) -> Self {
        Self {
            roots,
            todos: Vec::new(),
            blocks: Vec::new(),
            open: None,
            streamed: false,
            forgotten: 0,
            turn: None,
            printer: Printer::default(),
        }
    }

    pub(crate) fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    pub(crate) fn is_busy(&self) -> bool {
        self.turn.is_some()
    }

    pub(crate) fn turn_time(&self) -> Option<Duration> {
        self.turn.as_ref().map(|turn| turn.started.elapsed())
    }

    /// False in the turn of a `!` command.
    pub(crate) fn has_asked_model(&self) -> bool {
        self.turn.as_ref().is_some_and(|turn| turn.has_asked_model)
    }

    pub(crate) fn has_running_calls(&self) -> bool {
        self.turn.as_ref().is_some_and(|turn| !turn.running.is_empty())
    }

    pub(crate) fn has_prompts(&self) -> bool {
        self.blocks.iter().any(|block| matches!(block, Block::Prompt { .. }))
    }

    pub(crate) fn push(&mut self, block: Block) {
        self.blocks.push(block);
    }

    pub(crate) fn note(&mut self, tone: Tone, text: impl Into<String>) {
        self.push(Block::Note(tone, text.into()));
    }

    pub(crate) fn apply(&mut self, event: Event) {
        match event {
            Event::History(events) => self.replace(events),
            Event::TurnStarted => {
                let (started, activity) = (Instant::now(), Activity::Working);
                self.turn = Some(Turn { started, has_asked_model: false, activity, running: Vec::new() });
            }
            Event::Prompted { text, attached, .. } => {
                self.push(Block::Prompt { text, folded: None, attached })
            }
            Event::Requesting => {
                self.turn.iter_mut().for_each(|turn| turn.has_asked_model = true);
                self.set_activity(Activity::Working);
            }
            Event::Delta(delta) => self.delta(delta),
            Event::Replied(reply) => self.replied(reply),
            Event::CallStarted { call, .. } => {
                self.set_activity(Activity::Working);
                self.turn.iter_mut().for_each(|turn| turn.running.push(Running::new(&call)));
            }
            Event::CallOutput { call_id, tail } => self.show_output(&call_id, tail),
            Event::CallEnded(finished) => self.end_call(finished.result, Block::Call),
            Event::Todos(todos) => self.todos = todos,
            Event::CheckStarted { command } => self.set_activity(Activity::Checking(command)),
            Event::CheckEnded(run) => self.push(Block::Check(run)),
            Event::HookStarted(hook) => match hook.status_message {
                Some(message) if self.is_busy() => self.set_activity(Activity::Hook(message)),
                Some(message) => self.note(Tone::Quiet, message),
                None => {}
            },
            Event::HookEnded(hook, _) if hook.status_message.is_some() => {
                self.set_activity(Activity::Working)
            }
            Event::Compacting => self.set_activity(Activity::Compacting),
            Event::Compacted(compacted) => {
                self.set_activity(Activity::Working);
                self.forgotten = if compacted.summary.is_some() { self.blocks.len() } else { self.forgotten };
                self.push(Block::Compacted(compacted));
            }
            Event::TurnEnded(report) => {
                self.stop();
                self.push(Block::Closing(Box::new(report)));
            }
            Event::Notice(notice) => {
                self.note(
                    if notice.level == Level::Warning { Tone::Warning } else { Tone::Quiet },
                    notice.text,
                );
            }
            _ => {}
        }
    }

    pub(crate) fn end_call(&mut self, mut result: ResultRecord, block: fn(Box<ResultRecord>) -> Block) {
        self.turn.iter_mut().for_each(|turn| turn.running.retain(|call| call.id != result.call_id));
        result.content.retain(|content| content.as_text().is_some());
        self.push(block(Box::new(result)));
    }

    /// Replaces the last lines of a running call.
    pub(crate) fn show_output(&mut self, call_id: &str, tail: String) {
        let mut running = self.turn.iter_mut().flat_map(|turn| &mut turn.running);
        if let Some(call) = running.find(|call| call.id == call_id) {
            call.tail = tail;
        }
    }

    pub(crate) fn is_running(&self, call_id: &str) -> bool {
        self.turn.iter().flat_map(|turn| &turn.running).any(|call| call.id == call_id)
    }

    /// No more events will come for the running turn.
    pub(crate) fn stop(&mut self) {
        (self.turn, self.open, self.streamed) = (None, None, false);
    }

    /// Starts over with another conversation. Only its end is printed.
    pub(crate) fn replace(&mut self, history: Vec<Event>) {
        self.stop();
        self.printer.retire(std::mem::take(&mut self.blocks));
        self.forgotten = 0;
        history.into_iter().for_each(|event| self.apply(event));
        self.printer.skip_to_end(&self.blocks);
    }

    fn delta(&mut self, delta: Delta) {
        match delta {
            Delta::Text(text) => self.write(Block::Answer(text)),
            Delta::Thinking(text) => self.write(Block::Thinking(text)),
            Delta::Call { name } => {
                self.open = None;
                self.set_activity(Activity::Calling(name));
            }
            Delta::Retry { attempt, max_attempts, delay, error } => {
                self.open = None;
                if std::mem::take(&mut self.streamed) {
                    self.note(Tone::Warning, "That reply broke off. It is dropped, and asked for again.");
                }
                let until = Instant::now() + delay;
                self.set_activity(Activity::Retrying { attempt, max_attempts, until, error: error.message });
            }
            Delta::Usage { .. } => {}
            Delta::Preparing { activity, done, total, .. } => {
                self.set_activity(Activity::Preparing { what: activity, done, total });
            }
        }
    }

    fn write(&mut self, piece: Block) {
        self.streamed = true;
        let thinks = matches!(piece, Block::Thinking(_));
        self.set_activity(if thinks { Activity::Thinking } else { Activity::Working });
        match (self.open.map(|open| &mut self.blocks[open]), piece) {
            (Some(Block::Answer(text)), Block::Answer(more))
            | (Some(Block::Thinking(text)), Block::Thinking(more)) => {
                text.push_str(&more);
            }
            (_, piece) => {
                self.open = Some(self.blocks.len());
                self.push(piece);
            }
        }
    }

    fn replied(&mut self, reply: Reply) {
        self.open = None;
        if std::mem::take(&mut self.streamed) {
            return;
        }
        self.blocks.extend(reply.blocks.into_iter().filter_map(|block| match block {
            ReplyBlock::Text { text, .. } => Some(Block::Answer(text)),
            ReplyBlock::Thinking { text, .. } => Some(Block::Thinking(text)),
            ReplyBlock::Call(_) | ReplyBlock::Opaque { .. } => None,
        }));
    }

    fn set_activity(&mut self, activity: Activity) {
        if let Some(turn) = &mut self.turn {
            turn.activity = activity;
        }
    }
}
