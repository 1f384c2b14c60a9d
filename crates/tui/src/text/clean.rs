//! Takes out of foreign text whatever a terminal would obey.

use std::borrow::Cow;

use nibiru_host::escapes::{self, Token};
pub use nibiru_protocol::words::is_hidden;

use super::width;

const TAB_STOP: usize = 4;

/// `text` as one printable line: escape sequences, controls and direction overrides are dropped, a line
/// break becomes a space, and tabs are expanded.
pub fn clean(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let mut out = String::with_capacity(text.len());
    let mut last_stop = 0;
    escapes::scan(text.as_bytes(), |token| {
        // A sequence that never ends must not swallow the text after it.
        let (Token::Text(text) | Token::Unclosed(text)) = token else { return };
        for character in String::from_utf8_lossy(text).chars() {
            match character {
                '\t' => {
                    out.extend(std::iter::repeat_n(' ', TAB_STOP - width(&out[last_stop..]) % TAB_STOP));
                    last_stop = out.len();
                }
                '\n' | '\u{2028}' | '\u{2029}' => out.push(' '),
                _ if is_unsafe(character) => {}
                _ => out.push(character),
            }
        }
    });
    Cow::Owned(out)
}

fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
