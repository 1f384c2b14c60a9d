//! The editing keys of readline, with its kill ring.

use std::collections::VecDeque;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::buffer::Buffer;
use super::chips::{self, is_chip};
use super::{ALT, CONTROL, NONE};

const MAX_KILLS: usize = 16;

#[derive(Default)]
pub(super) struct Readline {
    /// The newest first.
    kills: VecDeque<String>,
    /// The last action, and the buffer's state after it. Actions only add up while that state lasts.
    last: Option<(Last, (usize, usize))>,
}

#[derive(Clone, Copy, PartialEq)]
enum Last {
    Typed,
    Erased,
    Killed,
    Yanked { from: usize },
}

impl Readline {
    /// Returns whether the key is one of readline's.
    pub(super) fn key(&mut self, key: KeyEvent, buffer: &mut Buffer) -> bool {
        use KeyCode::{Backspace, Char, Delete, End, Home, Left, Right};
        let caret = buffer.caret();
        let is_word = |c: char| c.is_alphanumeric() || is_chip(c);
        let word_start = || buffer.skip_back(buffer.skip_back(caret, |c| !is_word(c)), is_word);
        let word_end = || buffer.skip(buffer.skip(caret, |c| !is_word(c)), is_word);
        match (key.code, key.modifiers - KeyModifiers::SHIFT) {
            (Char(c), NONE) => self.type_char(c, buffer),
            (Left, NONE) | (Char('b'), CONTROL) => buffer.move_to(buffer.previous(caret)),
            (Right, NONE) | (Char('f'), CONTROL) => buffer.move_to(buffer.next(caret)),
            (Left, ALT | CONTROL) | (Char('b'), ALT) => buffer.move_to(word_start()),
            (Right, ALT | CONTROL) | (Char('f'), ALT) => buffer.move_to(word_end()),
            (Home, NONE) | (Char('a'), CONTROL) => buffer.move_to(buffer.line(caret).start),
            (End, NONE) | (Char('e'), CONTROL) => buffer.move_to(buffer.line(caret).end),
            (Home, CONTROL) | (Char('<'), ALT) => buffer.move_to(0),
            (End, CONTROL) | (Char('>'), ALT) => buffer.move_to(usize::MAX),
            (Backspace, NONE) | (Char('h'), CONTROL) => self.erase(buffer.previous(caret), buffer),
            (Char('d'), CONTROL) if buffer.text().is_empty() => return false,
            (Delete, NONE) | (Char('d'), CONTROL) => self.erase(buffer.next(caret), buffer),
            (Char('k'), CONTROL) => self.kill(buffer.line(caret).end.max(buffer.next(caret)), buffer),
            (Char('u'), CONTROL) => self.kill(buffer.line(caret).start.min(buffer.previous(caret)), buffer),
            (Char('w'), CONTROL) => {
                let end = buffer.skip_back(caret, char::is_whitespace);
                self.kill(buffer.skip_back(end, |c| !c.is_whitespace()), buffer);
            }
            (Backspace, ALT | CONTROL) => self.kill(word_start(), buffer),
            (Delete, ALT | CONTROL) | (Char('d'), ALT) => self.kill(word_end(), buffer),
            (Char('y'), CONTROL) => self.yank(caret, buffer),
            (Char('y'), ALT) => {
                if let Some(Last::Yanked { from }) = self.last(buffer) {
                    self.kills.rotate_left(1);
                    self.yank(from, buffer);
                }
            }
            // Terminals disagree on what Ctrl+_ is.
            (Char('_' | '-' | '/' | '7'), CONTROL) => buffer.undo(),
            (Char('_' | '/'), ALT) => buffer.redo(),
            _ => return false,
        }
        true
    }

    /// A word and the space before it are one step for undo.
    fn type_char(&mut self, c: char, buffer: &mut Buffer) {
        if c == ' ' || self.last(buffer) != Some(Last::Typed) {
            buffer.start_step();
        }
        buffer.insert(&chips::typed(c.encode_utf8(&mut [0; 4])));
        self.last = Some((Last::Typed, buffer.state()));
    }

    fn erase(&mut self, to: usize, buffer: &mut Buffer) {
        if self.last(buffer) != Some(Last::Erased) {
            buffer.start_step();
        }
        buffer.replace(to.min(buffer.caret())..to.max(buffer.caret()), "");
        self.last = Some((Last::Erased, buffer.state()));
    }

    fn kill(&mut self, to: usize, buffer: &mut Buffer) {
        let range = to.min(buffer.caret())..to.max(buffer.caret());
        let (text, adds_up) = (&buffer.text()[range.clone()], self.last(buffer) == Some(Last::Killed));
        match self.kills.front_mut() {
            _ if text.is_empty() => return,
            Some(kill) if adds_up => kill.insert_str(if to < buffer.caret() { 0 } else { kill.len() }, text),
            _ => self.keep(text.to_owned()),
        }
        buffer.start_step();
        buffer.replace(range, "");
        self.last = Some((Last::Killed, buffer.state()));
    }

    fn yank(&mut self, from: usize, buffer: &mut Buffer) {
        let Some(kill) = self.kills.front() else { return };
        buffer.start_step();
        buffer.replace(from..buffer.caret(), kill);
        self.last = Some((Last::Yanked { from }, buffer.state()));
    }

    fn last(&self, buffer: &Buffer) -> Option<Last> {
        self.last.filter(|(_, state)| *state == buffer.state()).map(|(last, _)| last)
    }

    pub(super) fn keep(&mut self, text: String) {
        self.kills.push_front(text);
        self.kills.truncate(MAX_KILLS);
    }

    pub(super) fn newest_kill(&self) -> &str {
        self.kills.front().map_or("", String::as_str)
    }

    pub(super) fn holds(&self, chip: char) -> bool {
        self.kills.iter().any(|kill| kill.contains(chip))
    }
}
