//! Turns terminal output into the text that a terminal would be left showing.

use nibiru_host::escapes::{Scanner, Token};

const BACKSPACE: u8 = 0x08;

/// The text without colour codes, redraws and control characters.
pub fn clean_terminal_output(bytes: &[u8]) -> String {
    let mut screen = Screen::default();
    screen.feed(bytes);
    readable(&screen.text)
}

/// Valid Unicode, with no control characters but tabs and newlines.
pub(super) fn readable(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace(|c: char| c.is_control() && c != '\n' && c != '\t', "")
}

#[derive(Default)]
pub(super) struct Screen {
    /// The owner may take bytes off the front; those can no longer be redrawn.
    pub(super) text: Vec<u8>,
    scanner: Scanner,
    /// The cursor is at the start of the last line, so the next text replaces that line.
    returned: bool,
}

impl Screen {
    /// Chunks may be cut anywhere.
    pub(super) fn feed(&mut self, bytes: &[u8]) {
        let mut scanner = std::mem::take(&mut self.scanner);
        scanner.feed(bytes, |token| match token {
            Token::Text(text) => self.take_text(text),
            Token::Control { action, params } => {
                self.control(action, params.iter().flatten().next().map_or(0, |first| usize::from(*first)))
            }
            _ => {}
        });
        self.scanner = scanner;
    }

    fn take_text(&mut self, mut text: &[u8]) {
        while let Some(at) = memchr::memchr3(b'\r', BACKSPACE, 0, text) {
            self.write(&text[..at]);
            match text[at] {
                b'\r' => self.returned = true,
                BACKSPACE => self.erase_character(),
                // `find -print0` stays legible, and the saved file is not taken for binary.
                _ => self.write(b" "),
            }
            text = &text[at + 1..];
        }
        self.write(text);
    }

    fn write(&mut self, plain: &[u8]) {
        if plain.first().is_some_and(|&first| std::mem::take(&mut self.returned) && first != b'\n') {
            self.erase_line();
        }
        self.text.extend_from_slice(plain);
    }

    fn control(&mut self, action: char, number: usize) {
        match action {
            'G' if number <= 1 => self.returned = true,
            'K' if number > 0 || self.returned => self.erase_line(),
            // Programs move up in order to draw those lines again.
            'A' | 'F' => {
                let mut line_ends = memchr::memrchr_iter(b'\n', &self.text);
                if let Some(end) = line_ends.nth(number.max(1) - 1) {
                    self.text.truncate(end);
                    self.returned = true;
                }
            }
            _ => {}
        }
    }

    fn erase_line(&mut self) {
        self.text.truncate(memchr::memrchr(b'\n', &self.text).map_or(0, |end| end + 1));
    }

    fn erase_character(&mut self) {
        while self.text.pop_if(|byte| *byte != b'\n').is_some_and(|byte| byte & 0xc0 == 0x80) {}
    }
}
