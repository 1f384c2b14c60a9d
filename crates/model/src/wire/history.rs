//! Any conversation, as turns that no provider refuses.
//!
//! Turns alternate and start with the user's; none is empty or holds blank text; each call has a unique
//! id and one result, at the start of the next turn. A message is only ever judged by what came before
//! it, so a longer conversation gives the same turns and more.

use std::borrow::Cow;
use std::collections::{HashSet, VecDeque};

use serde_json::Value;

use super::names::{tag, tool_name};
use crate::{Arguments, Block, Call, Content, Media, Message, ModelInfo};

/// The most that one request holds.
pub const MAX_IMAGES: usize = 100;
const MAX_IMAGE_BASE64: usize = 10_000_000;
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

const GO_ON: &str = "Continue.";
const NO_OUTPUT: &str = "(no output)";
const ATTACHED: &str = "(The attachment is in the next message.)";
const NO_RESULT: &str = "This call was interrupted and has no result.";

/// What differs between wires.
pub(super) struct Rules {
    /// Whether an id can go as it is. The flag says that this provider issued it.
    pub(super) takes_id: fn(&str, bool) -> bool,
    /// Whether the `native` part of thinking or an opaque block is this wire's.
    pub(super) replays: fn(&Value) -> bool,
    /// The same for text and calls. A provider's wire can change with the user's settings.
    pub(super) keeps: fn(&Value) -> bool,
    /// A reply that paused in a server-side tool goes on by itself.
    pub(super) resumes: bool,
}

pub(super) struct Turn<'a> {
    pub(super) from_user: bool,
    pub(super) items: Vec<Item<'a>>,
    /// For each item, the index of the message that caused it.
    pub(super) sources: Vec<usize>,
}

/// A `native` is present only when it came from the provider that it now goes to.
pub(super) enum Item<'a> {
    Given(Part<'a>),
    Result { id: Cow<'a, str>, parts: Vec<Part<'a>>, is_error: bool },
    Said { text: &'a str, native: Option<&'a Value> },
    Thought { text: &'a str, native: &'a Value },
    Call { id: Cow<'a, str>, name: Cow<'a, str>, arguments: Option<&'a Value>, native: Option<&'a Value> },
    Opaque(&'a Value),
}

pub(super) enum Part<'a> {
    Text(Cow<'a, str>),
    Image(&'a Media),
    Pdf(&'a Media),
}

impl Part<'_> {
    pub(super) fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// For the wires whose results hold only text, with their attachments after them.
    pub(super) fn text_or_pointer(&self) -> &str {
        self.text().unwrap_or(ATTACHED)
    }
}

pub(super) fn turns<'a>(messages: &'a [Message], model: &ModelInfo, rules: &Rules) -> Vec<Turn<'a>> {
    let mut history = History {
        model,
        rules,
        turns: Vec::new(),
        owed: VecDeque::new(),
        ids: HashSet::new(),
        images: 0,
        source: 0,
    };
    for (source, message) in messages.iter().enumerate() {
        history.source = source;
        match message {
            Message::User { content } => history.user(content),
            Message::Assistant { author, blocks } => history.reply(blocks, author.provider == model.provider),
            Message::Result { call_id, tool, content, is_error } => {
                history.result(call_id, tool, content, *is_error)
            }
        }
    }
    history.hand_to_model();
    history.turns
}

/// The turns whose last items end this request and the one before it: where the cache is written and read.
pub(super) fn cache_points(turns: &[Turn<'_>]) -> Vec<usize> {
    (0..turns.len()).rev().filter(|&index| turns[index].from_user).take(2).collect()
}

struct History<'a, 'b> {
    model: &'b ModelInfo,
    rules: &'b Rules,
    turns: Vec<Turn<'a>>,
    /// The calls without a result yet: each id as stored and as sent.
    owed: VecDeque<(&'a str, Cow<'a, str>)>,
    ids: HashSet<Cow<'a, str>>,
    images: usize,
    source: usize,
}

impl<'a> History<'a, '_> {
    fn user(&mut self, content: &'a [Content]) {
        for content in content {
            if let Some(part) = self.part(content) {
                self.give(part);
            }
        }
    }

    fn result(&mut self, call_id: &str, tool: &str, content: &'a [Content], is_error: bool) {
        let owed = self.owed.iter().position(|(stored, _)| *stored == call_id);
        let Some((_, id)) = owed.and_then(|position| self.owed.remove(position)) else {
            self.give(Part::Text(format!("Output of an earlier {tool} call:").into()));
            return self.user(content);
        };
        let mut part = |content: &'a Content| match content {
            Content::Image(_) | Content::Document(_) if is_error => {
                Some(left_out("an error holds only text"))
            }
            _ => self.part(content),
        };
        let mut parts: Vec<_> = content.iter().filter_map(&mut part).collect();
        if parts.is_empty() {
            parts.push(Part::Text(NO_OUTPUT.into()));
        }
        self.push(true, Item::Result { id, parts, is_error });
    }

    fn reply(&mut self, blocks: &'a [Block], own: bool) {
        let Rules { replays, keeps, .. } = *self.rules;
        let native = |native: &'a Option<Value>| {
            native.as_ref().filter(|native| own && native.is_object() && keeps(native))
        };
        let stands_alone = |block: &Block| match block {
            Block::Text { text, .. } => !is_blank(text),
            Block::Thinking { .. } => false,
            Block::Call(_) => true,
            Block::Opaque { native } => own && replays(native),
        };
        // Thinking that led to nothing may not end a message.
        let Some(last) = blocks.iter().rposition(stands_alone) else { return };
        self.hand_to_model();
        for block in &blocks[..=last] {
            let item = match block {
                Block::Thinking { text, native: Some(native) } if own && replays(native) => {
                    Item::Thought { text, native }
                }
                Block::Thinking { .. } => continue,
                _ if !stands_alone(block) => continue,
                Block::Text { text, native: kept } => Item::Said { text, native: native(kept) },
                Block::Call(call) => self.call(call, own, native(&call.native)),
                Block::Opaque { native } => Item::Opaque(native),
            };
            self.push(false, item);
        }
    }

    fn call(&mut self, call: &'a Call, own: bool, native: Option<&'a Value>) -> Item<'a> {
        let mut id = Cow::from(&call.id);
        let mut salt = self.ids.len();
        while !(self.rules.takes_id)(&id, own) || !self.ids.insert(id.clone()) {
            id = tag(&call.id, salt).into();
            salt += 1;
        }
        self.owed.push_back((&call.id, id.clone()));
        let arguments = match &call.arguments {
            Arguments::Parsed(value) if value.is_object() => Some(value),
            _ => None,
        };
        Item::Call { id, name: tool_name(&call.name), arguments, native }
    }

    /// Makes it the model's turn.
    fn hand_to_model(&mut self) {
        self.settle_calls();
        let ready = |turn: &Turn<'_>| {
            turn.from_user || self.rules.resumes && matches!(turn.items.last(), Some(Item::Opaque(_)))
        };
        if !self.turns.last().is_some_and(ready) {
            self.give(Part::Text(GO_ON.into()));
        }
    }

    fn give(&mut self, part: Part<'a>) {
        self.settle_calls();
        self.push(true, Item::Given(part));
    }

    fn settle_calls(&mut self) {
        while let Some((_, id)) = self.owed.pop_front() {
            self.push(true, Item::Result { id, parts: vec![Part::Text(NO_RESULT.into())], is_error: true });
        }
    }

    fn push(&mut self, from_user: bool, item: Item<'a>) {
        match self.turns.last_mut() {
            Some(turn) if turn.from_user == from_user => {
                turn.items.push(item);
                turn.sources.push(self.source);
            }
            _ => self.turns.push(Turn { from_user, items: vec![item], sources: vec![self.source] }),
        }
    }

    fn part(&mut self, content: &'a Content) -> Option<Part<'a>> {
        Some(match content {
            Content::Text { text } if is_blank(text) => return None,
            Content::Text { text } => Part::Text(text.into()),
            Content::Image(image) => self.image(image),
            Content::Document(_) if !self.model.reads_pdfs => left_out("this model cannot read PDF files"),
            Content::Document(pdf) if pdf.media_type == "application/pdf" && !pdf.data.is_empty() => {
                Part::Pdf(pdf)
            }
            Content::Document(_) => left_out("the document is not a PDF file"),
        })
    }

    fn image(&mut self, image: &'a Media) -> Part<'a> {
        if !self.model.sees_images {
            left_out("this model cannot see images")
        } else if image.data.is_empty() || !IMAGE_TYPES.contains(&image.media_type.as_str()) {
            left_out("the image is not a PNG, JPEG, GIF or WebP file")
        } else if image.data.len() > MAX_IMAGE_BASE64 {
            left_out("the image is too large")
        } else if self.images == MAX_IMAGES {
            left_out("the conversation holds as many images as it can, until it is compacted")
        } else {
            self.images += 1;
            Part::Image(image)
        }
    }
}

fn left_out(why: &str) -> Part<'static> {
    Part::Text(format!("[An attachment was left out: {why}.]").into())
}

/// Services also count the ASCII separators and a byte-order mark as white space.
pub(super) fn is_blank(text: &str) -> bool {
    text.chars().all(|c| c.is_whitespace() || matches!(c, '\u{1c}'..='\u{1f}' | '\u{feff}'))
}
