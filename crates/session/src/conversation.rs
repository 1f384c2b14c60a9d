//! The projection of a path of entries to what the model sees, and to the state that goes with it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use nibiru_model::{Block, Content, Message, Reply, Request, Usage};
use nibiru_policy::Mode;

use crate::{
    Compaction, Entry, EntryId, Frame, Note, Record, ResultRecord, Source, Todo, estimate_message,
    estimate_text, estimate_tool,
};

// These words are part of the format: a rebuilt request must have the ones that were sent.
const NO_RESULT: &str =
    "Error: nibiru stopped before this call finished. It may have run in part; check before you repeat it.";
const MASKED: &str = "[Old output, removed to save room. The Recall tool finds it.]";
const SET_ASIDE: &str = "[Left out, because the provider refused this content.]";

/// A result shorter than this is not worth masking.
const MASK_FROM_TOKENS: u64 = 100;

/// Whatever entries it is given, its messages are a valid history: each call has exactly one result.
#[derive(Debug, Clone, Default)]
pub struct Conversation {
    pub frame: Option<Frame>,
    /// The provider's options for the last request.
    pub encoding: Option<serde_json::Value>,
    /// All that the user has typed, through every compaction.
    pub typed: Vec<Typed>,
    /// The bodies of invoked skills by name, oldest first.
    pub skills: Vec<(String, String)>,
    pub todos: Vec<Todo>,
    /// Prompts that the user has sent and the model has not been given yet.
    pub queue: Vec<String>,
    /// The background tasks whose end the model has not been told, by id, with what each is about.
    pub open_tasks: BTreeMap<String, String>,
    pub changed_files: BTreeSet<PathBuf>,
    /// Where results say that their whole output is.
    pub output_folders: BTreeSet<PathBuf>,
    /// The fingerprint of each file as the model last saw it.
    pub seen_files: BTreeMap<PathBuf, String>,
    /// The model's last summary; `None` until the first compaction.
    pub summary: Option<String>,
    pub mode: Option<Mode>,
    pub title: Option<String>,
    /// With subagents and side calls.
    pub cost_usd: f64,
    /// Of this conversation's own replies.
    pub usage: Usage,
    messages: Vec<Message>,
    origins: Vec<Origin>,
    told: BTreeMap<String, String>,
    /// The messages that stand in for results still to come.
    awaited: Vec<usize>,
    /// The provider's own count of the frame and the first so many messages.
    counted: Option<(usize, u64)>,
}

/// Where a message came from.
#[derive(Debug, Clone, PartialEq)]
pub struct Origin {
    pub entry: EntryId,
    /// Set for nibiru's own notes.
    pub source: Option<Source>,
    /// What a result is about.
    pub subject: String,
    /// An estimate.
    pub tokens: u64,
    /// It states standing facts, which are told afresh after a compaction.
    pub standing: bool,
    /// Its content has been masked or set aside.
    pub removed: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Typed {
    pub entry: EntryId,
    pub text: String,
}

impl Conversation {
    pub fn apply(&mut self, entry: Entry) {
        let id = entry.id;
        match entry.record {
            Record::Frame(frame) => {
                if self.frame.replace(frame).is_some() {
                    self.break_prefix();
                }
            }
            Record::Prompt(prompt) => {
                self.typed.push(Typed { entry: id, text: prompt.typed_text() });
                self.push(id, Message::User { content: prompt.content });
            }
            Record::Note(note) => self.add_note(id, note),
            Record::Request { encoding, .. } => {
                self.encoding = encoding.or(self.encoding.take());
                self.awaited.clear();
            }
            Record::Reply { reply, .. } => self.add_reply(id, reply),
            Record::Result(result) => self.add_result(id, result),
            Record::Compaction(compaction) => self.compact(id, compaction),
            Record::Mask { through, .. } => self.mask(through),
            Record::SetAside { entries, notice, .. } => {
                self.set_aside(&entries, notice.as_deref().unwrap_or(SET_ASIDE))
            }
            Record::Side(side) => self.cost_usd += side.reply.map_or(0.0, |reply| reply.cost_usd),
            Record::Subagent { cost_usd, .. } => self.cost_usd += cost_usd,
            Record::Mode { mode } => self.mode = Some(mode),
            Record::Title { title } => self.title = Some(title),
            Record::Todos { todos } => self.todos = todos,
            Record::Queue { prompts } => self.queue = prompts,
            Record::Start(_) | Record::Call(_) | Record::Hook(_) | Record::Branch { .. } => {}
            Record::Retry { .. }
            | Record::Shell(_)
            | Record::Failure { .. }
            | Record::Checkpoint(_)
            | Record::Worktree { .. }
            | Record::Rewind { .. }
            | Record::Redo { .. } => {}
        }
    }

    pub fn request(&self) -> Request<'_> {
        let frame = self.frame.as_ref();
        Request {
            system: frame.map_or("", |frame| &frame.system),
            tools: frame.map_or(&[], |frame| &frame.tools),
            messages: &self.messages,
            effort: frame.and_then(|frame| frame.effort),
            max_output_tokens: None,
        }
    }

    /// Whether a call of the last reply has no result yet.
    pub fn awaits_results(&self) -> bool {
        !self.awaited.is_empty()
    }

    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// The position of the model's last reply among [`Self::messages`].
    pub fn last_reply(&self) -> Option<usize> {
        self.messages.iter().rposition(|message| matches!(message, Message::Assistant { .. }))
    }

    /// One for each of [`Self::messages`].
    pub fn origins(&self) -> &[Origin] {
        &self.origins
    }

    /// Each standing fact that the model has in its context, with the digest of what it was told.
    pub fn told(&self) -> &BTreeMap<String, String> {
        &self.told
    }

    /// The size of the next request: the provider's count as far as there is one, then estimates.
    pub fn tokens(&self) -> u64 {
        let (from, known) = self.counted.unwrap_or_else(|| (0, self.frame_tokens()));
        self.origins[from..].iter().fold(known, |sum, origin| sum.saturating_add(origin.tokens))
    }

    pub fn frame_tokens(&self) -> u64 {
        let request = self.request();
        estimate_text(request.system) + request.tools.iter().map(estimate_tool).sum::<u64>()
    }

    /// About how many tokens a [`Record::Mask`] through this entry would free.
    pub fn maskable_tokens(&self, through: EntryId) -> u64 {
        self.maskable(through).map(|index| self.origins[index].tokens - MASK_FROM_TOKENS / 2).sum()
    }

    fn push(&mut self, entry: EntryId, message: Message) -> &mut Origin {
        let tokens = estimate_message(&message);
        self.messages.push(message);
        self.origins.push_mut(Origin {
            entry,
            source: None,
            subject: String::new(),
            tokens,
            standing: false,
            removed: false,
        })
    }

    fn add_note(&mut self, id: EntryId, note: Note) {
        if let Source::Skill(name) = &note.source
            && note.tells.is_empty()
        {
            self.skills.retain(|(invoked, _)| invoked != name);
            self.skills.push((name.clone(), Content::text_of(&note.content)));
        }
        if note.source == Source::task_ended() {
            let text = Content::text_of(&note.content);
            self.open_tasks.retain(|task, _| !text.contains(task));
        }
        let origin = self.push(id, Message::User { content: note.content });
        (origin.source, origin.standing) = (Some(note.source), !note.tells.is_empty());
        for told in note.tells {
            match told.digest.as_str() {
                "" => self.told.remove(&told.topic),
                _ => self.told.insert(told.topic, told.digest),
            };
        }
    }

    /// Each call gets a stand-in result at once, so no crash can leave one unanswered.
    fn add_reply(&mut self, id: EntryId, reply: Reply) {
        self.cost_usd += reply.cost_usd;
        self.usage += reply.usage;
        if reply.usage.prompt() > 0 {
            self.counted = Some((self.messages.len(), reply.usage.prompt()));
        }
        let stand_ins: Vec<_> = reply
            .calls()
            .map(|call| Message::Result {
                call_id: call.id.clone(),
                tool: call.name.clone(),
                content: vec![Content::text(NO_RESULT)],
                is_error: true,
            })
            .collect();
        self.awaited.clear();
        if !reply.blocks.is_empty() {
            self.push(id, Message::Assistant { author: reply.author, blocks: reply.blocks });
        }
        for stand_in in stand_ins {
            self.awaited.push(self.messages.len());
            self.push(id, stand_in);
        }
    }

    fn add_result(&mut self, id: EntryId, result: ResultRecord) {
        self.changed_files.extend(result.changes.into_iter().map(|change| change.path));
        self.seen_files.extend(result.seen);
        self.open_tasks.extend(result.task.map(|task| (task, result.subject.clone())));
        self.output_folders.extend(result.saved.as_ref().and_then(|path| path.parent()).map(PathBuf::from));
        let answers = |&index: &usize| matches!(&self.messages[index], Message::Result { call_id, .. } if *call_id == result.call_id);
        let Some(position) = self.awaited.iter().position(answers) else {
            // Its call was on a damaged line; the output is still worth having.
            let heading = format!("Output of an earlier {} call ({}):", result.tool, result.subject);
            self.push(id, Message::User { content: [vec![Content::text(heading)], result.content].concat() });
            return;
        };
        let index = self.awaited.remove(position);
        if let Message::Result { is_error, .. } = &mut self.messages[index] {
            *is_error = result.is_error;
        }
        self.replace_content(index, result.content);
        (self.origins[index].entry, self.origins[index].subject) = (id, result.subject);
    }

    fn compact(&mut self, id: EntryId, compaction: Compaction) {
        let opens_tail = |(message, origin): &(Message, Origin)| {
            !matches!(message, Message::Result { .. }) && Some(origin.entry) == compaction.keep_from
        };
        let old = std::mem::take(&mut self.messages).into_iter().zip(std::mem::take(&mut self.origins));
        let tail = old.skip_while(|pair| !opens_tail(pair)).filter(|(_, origin)| !origin.standing);
        let (messages, origins): (Vec<_>, Vec<_>) = tail.unzip();
        self.push(id, Message::User { content: vec![Content::text(compaction.preamble)] }).source =
            Some(Source::Summary);
        self.messages.extend(messages);
        self.origins.extend(origins);
        self.summary = Some(compaction.summary);
        self.told.clear();
        self.awaited.clear();
        self.break_prefix();
    }

    fn maskable(&self, through: EntryId) -> impl Iterator<Item = usize> {
        (0..self.messages.len()).filter(move |&index| {
            let origin = &self.origins[index];
            let is_result = matches!(self.messages[index], Message::Result { .. });
            is_result && origin.entry <= through && origin.tokens > MASK_FROM_TOKENS
        })
    }

    fn mask(&mut self, through: EntryId) {
        for index in self.maskable(through).collect::<Vec<_>>() {
            self.remove_content(index, MASKED);
        }
        self.break_prefix();
    }

    /// With no entries, it is the reasoning that was refused.
    fn set_aside(&mut self, entries: &[EntryId], notice: &str) {
        for index in 0..self.messages.len() {
            if let (Message::Assistant { blocks, .. }, []) = (&mut self.messages[index], entries) {
                blocks.iter_mut().for_each(nibiru_model::forget_signature);
            }
            match &self.messages[index] {
                _ if !entries.contains(&self.origins[index].entry) => {}
                // An image is the likelier culprit, so the words beside it get another chance.
                Message::User { content } | Message::Result { content, .. }
                    if content.iter().any(|part| part.as_text().is_none()) =>
                {
                    let words = content.iter().map(|part| Content::text(part.as_text().unwrap_or(notice)));
                    self.replace_content(index, words.collect());
                }
                _ => self.remove_content(index, notice),
            }
        }
        self.break_prefix();
    }

    fn remove_content(&mut self, index: usize, notice: &str) {
        self.replace_content(index, vec![Content::text(notice)]);
        self.origins[index].removed = true;
    }

    /// A reply keeps its calls, emptied, because their results follow it.
    fn replace_content(&mut self, index: usize, new: Vec<Content>) {
        match &mut self.messages[index] {
            Message::User { content } | Message::Result { content, .. } => *content = new,
            Message::Assistant { blocks, .. } => {
                blocks.retain_mut(|block| {
                    let Block::Call(call) = block else { return false };
                    call.arguments = nibiru_model::Arguments::Parsed(serde_json::json!({}));
                    true
                });
                blocks.insert(0, Block::text(Content::text_of(&new)));
            }
        }
        self.origins[index].tokens = estimate_message(&self.messages[index]);
    }

    /// Reasoning is bound to all that came before it, so it cannot outlive a change there.
    fn break_prefix(&mut self) {
        self.counted = None;
        for (message, origin) in self.messages.iter_mut().zip(&mut self.origins) {
            if let Message::Assistant { blocks, .. } = message
                && blocks.iter().any(|block| matches!(block, Block::Thinking { .. }))
            {
                blocks.retain(|block| !matches!(block, Block::Thinking { .. }));
                origin.tokens = estimate_message(message);
            }
        }
    }
}
