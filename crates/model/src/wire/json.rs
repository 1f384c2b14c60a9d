//! Writes a request's body. Every step writes the whole history again, and most of that is tool output.
//!
//! serde_json copies a string piece by piece between its escapes, which is slow for many short lines. So the
//! fields that can be long are marked with [`long_text`], and are escaped here to the same bytes.

use std::io::{self, Write};

use serde::{Serialize, Serializer};
use serde_json::ser::Formatter;

const CHUNK: usize = 512;
const LONGEST_ESCAPE: usize = 6;
/// For each byte: what is written for it, and in the last place, the length of that.
static ESCAPES: [[u8; 8]; 256] = escapes();

pub(super) fn to_json(body: &impl Serialize) -> Vec<u8> {
    let mut json = Vec::new();
    body.serialize(&mut serde_json::Serializer::with_formatter(&mut json, BytesAsText))
        .expect("a request holds only strings, numbers and JSON values");
    json
}

/// For `serialize_with`, and only under [`to_json`]: bytes are all that serde_json hands over whole.
pub(super) fn long_text<S: Serializer>(text: &impl AsRef<str>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(text.as_ref().as_bytes())
}

struct BytesAsText;

impl Formatter for BytesAsText {
    fn write_byte_array<W: ?Sized + Write>(&mut self, writer: &mut W, text: &[u8]) -> io::Result<()> {
        let mut escaped = [0; CHUNK * LONGEST_ESCAPE + 8];
        writer.write_all(b"\"")?;
        for chunk in text.chunks(CHUNK) {
            let mut length = 0;
            for byte in chunk {
                // A copy of fixed size needs no branch; the next one overwrites the excess.
                let escape = &ESCAPES[usize::from(*byte)];
                escaped[length..length + 8].copy_from_slice(escape);
                length += usize::from(escape[7]);
            }
            writer.write_all(&escaped[..length])?;
        }
        writer.write_all(b"\"")
    }
}

const fn escapes() -> [[u8; 8]; 256] {
    const HEX: &[u8; 16] = b"0123456789abcdef";
    const fn short(letter: u8) -> [u8; 8] {
        [b'\\', letter, 0, 0, 0, 0, 0, 2]
    }
    let (mut table, mut index) = ([[0; 8]; 256], 0);
    while index < table.len() {
        table[index] = match index as u8 {
            byte @ (b'"' | b'\\') => short(byte),
            0x08 => short(b'b'),
            0x0c => short(b'f'),
            b'\n' => short(b'n'),
            b'\r' => short(b'r'),
            b'\t' => short(b't'),
            ..0x20 => [b'\\', b'u', b'0', b'0', HEX[index >> 4], HEX[index & 15], 0, 6],
            byte => [byte, 0, 0, 0, 0, 0, 0, 1],
        };
        index += 1;
    }
    table
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Serialize)]
    struct Long<'a>(#[serde(serialize_with = "long_text")] &'a str);

    #[test]
    fn long_text_has_the_bytes_that_serde_json_gives_a_string() {
        let mut random = fastrand::Rng::with_seed(1);
        let mixed = (0..200).map(|round| {
            let highest = ['\u{20}', '\u{7f}', '\u{2100}', char::MAX][round % 4];
            (0..random.usize(..3 * CHUNK)).map(|_| random.char(..=highest)).collect()
        });
        let edges = [String::new(), ('\0'..='\u{ff}').collect(), "\0".repeat(2 * CHUNK)];
        for text in edges.into_iter().chain(mixed) {
            assert_eq!(to_json(&Long(&text)), serde_json::to_vec(&text).unwrap(), "{text:?}");
        }
    }
}
