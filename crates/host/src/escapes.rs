//! Tells escape sequences from the text around them. `vte` reads each sequence; this decides when to give one up.

pub use vte::Params;
use vte::{Parser, Perform};

const ESCAPE: u8 = 0x1b;
/// Longer than any title or link. Past it an unclosed sequence is taken for stray bytes.
const MAX_SEQUENCE_BYTES: usize = 4096;

pub enum Token<'a> {
    /// It may hold any control character but ESC.
    Text(&'a [u8]),
    /// `ESC [`, such as a colour or a move of the cursor.
    Control {
        action: char,
        params: &'a Params,
    },
    /// What stands between `ESC ]` and its end, such as a title or a link.
    Command(&'a [u8]),
    /// What follows the opener of a title, link or picture that never ends.
    Unclosed(&'a [u8]),
    Other,
}

#[derive(Default)]
pub struct Scanner {
    parser: Parser,
    /// The sequence so far.
    open: Vec<u8>,
}

/// For a whole text.
pub fn scan(bytes: &[u8], mut take: impl FnMut(Token<'_>)) {
    let mut scanner = Scanner::default();
    scanner.feed(bytes, &mut take);
    scanner.give_up(&mut take);
}

impl Scanner {
    /// Chunks may be cut anywhere.
    pub fn feed(&mut self, mut bytes: &[u8], mut take: impl FnMut(Token<'_>)) {
        while let Some(&byte) = bytes.first() {
            if self.open.is_empty() && byte != ESCAPE {
                let (text, rest) = bytes.split_at(memchr::memchr(ESCAPE, bytes).unwrap_or(bytes.len()));
                take(Token::Text(text));
                bytes = rest;
            } else if self.open.is_empty() || self.goes_on_with(byte) {
                self.advance(byte, &mut take);
                bytes = &bytes[1..];
            } else {
                // A terminal would go on waiting, and so let a stray ESC hide the lines after it.
                self.give_up(&mut take);
            }
        }
    }

    fn is_string(&self) -> bool {
        matches!(self.open.get(1), Some(b']' | b'P' | b'X' | b'^' | b'_'))
    }

    fn goes_on_with(&self, byte: u8) -> bool {
        let fits = match self.open.last() {
            _ if !self.is_string() => matches!(byte, b' '..=b'~'),
            Some(&ESCAPE) => byte == b'\\',
            _ => byte != b'\n',
        };
        fits && self.open.len() < MAX_SEQUENCE_BYTES
    }

    fn advance(&mut self, byte: u8, take: &mut impl FnMut(Token<'_>)) {
        self.open.push(byte);
        let mut dispatch = Dispatch { sequence: &self.open, take, has_ended: false };
        self.parser.advance(&mut dispatch, &[byte]);
        if dispatch.has_ended {
            self.open.clear();
        }
    }

    fn give_up(&mut self, take: &mut impl FnMut(Token<'_>)) {
        let is_string = self.is_string();
        let Self { open, .. } = std::mem::take(self);
        // An ESC that does not end a string begins the next sequence.
        let without_next = open.strip_suffix(&[ESCAPE]).filter(|_| is_string);
        match without_next.unwrap_or(&open) {
            [] => {}
            [_, _, body @ ..] if is_string => take(Token::Unclosed(body)),
            _ => take(Token::Other),
        }
        if without_next.is_some() {
            self.advance(ESCAPE, take);
        }
    }
}

struct Dispatch<'a, F> {
    sequence: &'a [u8],
    take: &'a mut F,
    has_ended: bool,
}

impl<F: FnMut(Token<'_>)> Dispatch<'_, F> {
    fn end(&mut self, token: Token<'_>) {
        self.has_ended = true;
        (self.take)(token);
    }
}

impl<F: FnMut(Token<'_>)> Perform for Dispatch<'_, F> {
    /// The parser has dropped a malformed sequence without a word.
    fn print(&mut self, character: char) {
        (self.take)(Token::Other);
        self.end(Token::Text(character.encode_utf8(&mut [0; 4]).as_bytes()));
    }

    fn csi_dispatch(&mut self, params: &Params, intermediates: &[u8], is_ignored: bool, action: char) {
        self.end(if is_ignored || !intermediates.is_empty() {
            Token::Other
        } else {
            Token::Control { action, params }
        });
    }

    fn osc_dispatch(&mut self, _: &[&[u8]], has_bell: bool) {
        if let ([_, _, body @ .., _], true) = (self.sequence, has_bell) {
            self.end(Token::Command(body));
        }
    }

    fn esc_dispatch(&mut self, _: &[u8], _: bool, _: u8) {
        match self.sequence {
            [_, b']', body @ .., ESCAPE, b'\\'] => self.end(Token::Command(body)),
            _ => self.end(Token::Other),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The text, and a mark for each sequence.
    fn read(chunks: &[&[u8]]) -> Vec<u8> {
        let (mut scanner, mut read) = (Scanner::default(), Vec::new());
        let mut take = |token: Token<'_>| match token {
            Token::Text(text) => read.extend(text),
            Token::Control { action, params } => read.extend(format!("<{action} {params:?}>").bytes()),
            Token::Command(body) => read.extend([b"{", body, b"}"].concat()),
            Token::Unclosed(body) => read.extend([b"(", body, b")"].concat()),
            Token::Other => read.push(b'*'),
        };
        for chunk in chunks {
            scanner.feed(chunk, &mut take);
        }
        scanner.give_up(&mut take);
        read
    }

    #[test]
    fn a_sequence_that_never_ends_hides_no_later_line() {
        assert_eq!(read(&[b"a\x1b[1;31mb\x1b]0;t\x1b\\c\x1b[?25h\x1bPq\x1b\\"]), b"a<m [1;31]>b{0;t}c**");
        assert_eq!(
            read(&[b"\x1b]0;open\nnext\x1b[3\n\x1b]8;x\x1b[Kend\x1b"]),
            b"(0;open)\nnext*\n(8;x)<K [0]>end*"
        );
    }

    #[test]
    fn any_bytes_read_the_same_wherever_they_are_cut_and_keep_every_line() {
        let alphabet = b"\x1b\x1b\x1b[[]P_\\;:?01m \x07\x18\n\xc2\x9ca".to_vec();
        let bytes = proptest::collection::vec(proptest::sample::select(alphabet), 0..24);
        let mut runner = proptest::test_runner::TestRunner::deterministic();
        let check = |(bytes, cut): (Vec<u8>, usize)| {
            let (whole, (first, second)) = (read(&[&bytes]), bytes.split_at(cut.min(bytes.len())));
            let lines = |text: &[u8]| text.iter().filter(|byte| **byte == b'\n').count();
            assert_eq!(read(&[first, second]), whole);
            assert_eq!(lines(&whole), lines(&bytes));
            assert!(!whole.contains(&ESCAPE));
            Ok(())
        };
        runner.run(&(bytes, 0..24usize), check).unwrap();
    }
}
