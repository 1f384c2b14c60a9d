//! Tells typing from pasting, and Esc from the start of a sequence. It is given the time and does no I/O.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::Input;
use super::decode::{self, Token};

/// Nobody types two keys this close together.
const BURST_GAP: Duration = Duration::from_millis(10);
/// How long a burst, or an Esc that may begin a sequence, waits for more.
const SHORT_WAIT: Duration = Duration::from_millis(25);
/// How long a bracketed paste or a longer sequence waits for its end.
const LONG_WAIT: Duration = Duration::from_secs(2);
const PASTE_END: &[u8] = b"\x1b[201~";

#[derive(Default)]
pub(super) struct Keyboard {
    bytes: Vec<u8>,
    /// In a bracketed paste: how many of `bytes` are known not to start its end mark.
    pasted: Option<usize>,
    /// Text that came too fast to be typed, held until it is clear whether a line break is inside it.
    burst: Vec<KeyEvent>,
    last_read: Option<Instant>,
    ready: VecDeque<Input>,
}

impl Keyboard {
    pub(super) fn feed(&mut self, bytes: &[u8], now: Instant) {
        let hurried = self.last_read.replace(now).is_some_and(|last| now - last < BURST_GAP);
        self.bytes.extend_from_slice(bytes);
        let mut used = 0;
        while let Some(length) = self.take(used) {
            used += length;
        }
        self.bytes.drain(..used);
        let lone_key = self.burst.len() == 1 && !hurried;
        if lone_key || !self.burst.iter().any(|key| text_of(key) == Some('\n')) {
            self.end_burst();
        }
    }

    pub(super) fn next(&mut self) -> Option<Input> {
        self.ready.pop_front()
    }

    pub(super) fn has_input(&self) -> bool {
        !self.ready.is_empty()
    }

    /// When [`Self::expire`] is due, if anything is held back.
    pub(super) fn deadline(&self) -> Option<Instant> {
        let wait = match (self.bytes.as_slice(), self.pasted) {
            ([], None) if self.burst.is_empty() => return None,
            ([] | [0x1b] | [0x1b, _], None) => SHORT_WAIT,
            _ => LONG_WAIT,
        };
        Some(self.last_read? + wait)
    }

    pub(super) fn expire(&mut self) {
        self.end_burst();
        let bytes = std::mem::take(&mut self.bytes);
        match self.pasted.take() {
            Some(_) => self.ready.push_back(paste(&String::from_utf8_lossy(&bytes))),
            None => self.accept(decode::unfinished(&bytes)),
        }
    }

    /// Takes one token or paste at `start`, and returns its length.
    fn take(&mut self, start: usize) -> Option<usize> {
        let rest = &self.bytes[start..];
        let Some(searched) = self.pasted else {
            let (token, length) = decode::token(rest)?;
            match token {
                // A key that came as a sequence was pressed, so it cannot be part of a paste.
                Token::Key(key) if rest[0] != 0x1b && text_of(&key).is_some() => self.burst.push(key),
                token => self.accept(token),
            }
            return Some(length);
        };
        let Some(offset) = rest[searched..].windows(PASTE_END.len()).position(|mark| mark == PASTE_END)
        else {
            self.pasted = Some(rest.len().saturating_sub(PASTE_END.len()));
            return None;
        };
        self.ready.push_back(paste(&String::from_utf8_lossy(&rest[..searched + offset])));
        self.pasted = None;
        Some(searched + offset + PASTE_END.len())
    }

    fn accept(&mut self, token: Token) {
        match token {
            Token::Key(key) => {
                self.end_burst();
                self.ready.push_back(Input::Key(key));
            }
            Token::PasteStart => {
                self.end_burst();
                self.pasted = Some(0);
            }
            Token::Focus(focused) => self.ready.push_back(Input::Focus(focused)),
            Token::Reply(reply) => self.ready.push_back(Input::Reply(reply)),
            Token::Unknown => {}
        }
    }

    /// A line break with text after it makes the burst a paste. One at the end is a script's Enter.
    fn end_burst(&mut self) {
        let keys = std::mem::take(&mut self.burst);
        let raw = |key: &KeyEvent| if key.code == KeyCode::Enter { Some('\r') } else { text_of(key) };
        let text: String = keys.iter().filter_map(raw).collect();
        if text.trim_end_matches(['\r', '\n']).contains(['\r', '\n']) {
            self.ready.push_back(paste(&text));
        } else {
            self.ready.extend(keys.into_iter().map(Input::Key));
        }
    }
}

fn text_of(key: &KeyEvent) -> Option<char> {
    match (key.code, key.modifiers) {
        (KeyCode::Char(character), KeyModifiers::NONE) => Some(character),
        (KeyCode::Tab, KeyModifiers::NONE) => Some('\t'),
        (KeyCode::Enter, KeyModifiers::NONE) | (KeyCode::Char('j'), KeyModifiers::CONTROL) => Some('\n'),
        _ => None,
    }
}

fn paste(text: &str) -> Input {
    Input::Paste(text.replace("\r\n", "\n").replace('\r', "\n"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::terminal::Reply;

    /// Feeds each chunk at its time in milliseconds, then lets all waits run out.
    fn read(chunks: &[(u64, &[u8])]) -> Vec<Input> {
        let (mut keyboard, start) = (Keyboard::default(), Instant::now());
        for (at, bytes) in chunks {
            let now = start + Duration::from_millis(*at);
            if keyboard.deadline().is_some_and(|deadline| deadline <= now) {
                keyboard.expire();
            }
            keyboard.feed(bytes, now);
        }
        keyboard.expire();
        std::iter::from_fn(|| keyboard.next()).collect()
    }

    fn key(code: KeyCode, modifiers: KeyModifiers) -> Input {
        Input::Key(KeyEvent::new(code, modifiers))
    }

    fn typed(character: char) -> Input {
        key(KeyCode::Char(character), KeyModifiers::NONE)
    }

    #[test]
    fn a_burst_with_a_line_break_inside_is_one_paste() {
        assert_eq!(read(&[(0, b"a\r\n\tb\r")]), [Input::Paste("a\n\tb\n".into())]);
        assert_eq!(read(&[(0, b"a"), (1, b"\r"), (2, b"b")]), [typed('a'), Input::Paste("\nb".into())]);
    }

    #[test]
    fn enter_after_typing_or_at_the_end_of_a_burst_is_a_key() {
        let enter = || key(KeyCode::Enter, KeyModifiers::NONE);
        assert_eq!(read(&[(0, b"a\r")]), [typed('a'), enter()]);
        assert_eq!(read(&[(0, b"a\x1b[13ub")]), [typed('a'), enter(), typed('b')]);
        assert_eq!(read(&[(0, b"a"), (80, b"\r"), (85, b"b")]), [typed('a'), enter(), typed('b')]);
    }

    #[test]
    fn each_protocol_gives_the_same_key() {
        for bytes in [&b"\x1b[13;2u"[..], b"\x1b[27;2;13~"] {
            assert_eq!(read(&[(0, bytes)]), [key(KeyCode::Enter, KeyModifiers::SHIFT)]);
        }
        for bytes in [
            &b"\x03"[..],
            b"\x1b[99;5u",
            b"\x1b[99;69u",
            b"\x1b[27;5;99~",
            b"\x1b[1089;5u",
            b"\x1b[27;5;968~",
        ] {
            assert_eq!(read(&[(0, bytes)]), [key(KeyCode::Char('c'), KeyModifiers::CONTROL)]);
        }
        for bytes in [&b"\x1b[Z"[..], b"\x1b[9;2u"] {
            assert_eq!(read(&[(0, bytes)]), [key(KeyCode::BackTab, KeyModifiers::SHIFT)]);
        }
        for bytes in [&b"\x1b"[..], b"\x1b[27u"] {
            assert_eq!(read(&[(0, bytes)]), [key(KeyCode::Esc, KeyModifiers::NONE)]);
        }
    }

    #[test]
    fn input_reads_the_same_wherever_it_is_split() {
        let bytes =
            "\x1b]11;rgb:ffff/ffff/dddd\x1b\\한\x1b[200~a\r\x1b[A\x1b[201~\x1b[1;5D\x1bP>|tmux 3.5\x1b\\";
        let expected = [
            Input::Reply(Reply::Background { light: true }),
            typed('한'),
            Input::Paste("a\n\x1b[A".into()),
            key(KeyCode::Left, KeyModifiers::CONTROL),
            Input::Reply(Reply::Name("tmux 3.5".into())),
        ];
        for cut in 0..bytes.len() {
            let (first, second) = bytes.as_bytes().split_at(cut);
            assert_eq!(read(&[(0, first), (5, second)]), expected, "cut at {cut}");
        }
    }

    #[test]
    fn no_bytes_jam_the_keyboard() {
        let mut random = fastrand::Rng::with_seed(4);
        let alphabet = b"\x1b\x1b\x1b[[]OP>;:0129u~\x07\r\xe2\x80\xff a";
        for _ in 0..5000 {
            let noise: Vec<u8> = (0..12).filter_map(|_| random.choice(alphabet).copied()).collect();
            assert_eq!(read(&[(0, &noise), (9000, b"x")]).last(), Some(&typed('x')), "{noise:?}");
        }
    }
}
