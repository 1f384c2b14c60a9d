//! Takes out of foreign text whatever a terminal would obey.

use std::borrow::Cow;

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
    let (mut rest, mut last_stop) = (text, 0);
    while let Some((at, found)) = rest.char_indices().find(|(_, c)| is_unsafe(*c)) {
        out.push_str(&rest[..at]);
        rest = &rest[at..];
        match found {
            '\t' => {
                out.extend(std::iter::repeat_n(' ', TAB_STOP - width(&out[last_stop..]) % TAB_STOP));
                last_stop = out.len();
            }
            '\n' | '\u{2028}' | '\u{2029}' => out.push(' '),
            _ => {}
        }
        rest = &rest[if found == '\x1b' { escape_length(rest) } else { found.len_utf8() }..];
    }
    Cow::Owned(out + rest)
}

fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The length of the sequence that opens `text`, which starts with ESC. Of a string sequence that never
/// ends only the opener counts, so that it cannot swallow the text after it.
pub(super) fn escape_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let ends_after = |from: usize, middle: std::ops::Range<u8>| {
        let end = from + bytes[from..].iter().take_while(|byte| middle.contains(byte)).count();
        end + usize::from(bytes.get(end).is_some_and(u8::is_ascii_graphic))
    };
    match bytes.get(1) {
        Some(b'[') => ends_after(2, 0x20..0x40),
        Some(b']' | b'P' | b'X' | b'^' | b'_') => {
            let stop = bytes[2..].iter().position(|byte| matches!(byte, 0x07 | 0x1b | b'\n'));
            match stop.map(|at| (at + 2, &bytes[at + 2..])) {
                Some((at, [0x07, ..])) => at + 1,
                Some((at, [0x1b, b'\\', ..])) => at + 2,
                _ => 2,
            }
        }
        _ => ends_after(1, 0x20..0x30),
    }
}
