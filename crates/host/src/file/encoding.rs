//! Works out how a file's bytes spell text, and maps places in the text back to those bytes.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{DecoderResult, EncoderResult, UTF_8, UTF_16BE, UTF_16LE};

/// How much of a file decides whether it is binary.
const SNIFF_BYTES: usize = 8192;
/// How much of a file that is not Unicode goes to the detector, which is slow.
const GUESS_BYTES: usize = 32 * 1024;
const REPLACEMENT: usize = char::REPLACEMENT_CHARACTER.len_utf8();

/// The text that `bytes` spell, without a byte order mark.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    Encoding::detect(bytes).decode(bytes)
}

/// Whether a file that starts with `bytes` is something other than text.
pub fn is_binary(bytes: &[u8]) -> bool {
    let head = &bytes[..bytes.len().min(SNIFF_BYTES)];
    match encoding_rs::Encoding::for_bom(head) {
        Some((charset, _)) if charset != UTF_8 => head.chunks_exact(2).any(|unit| unit == [0, 0]),
        _ => head.contains(&0),
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Encoding {
    charset: &'static encoding_rs::Encoding,
    has_bom: bool,
}

/// CRLF and a lone CR become LF.
pub fn with_plain_line_ends(text: String) -> String {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text }
}

impl Encoding {
    /// By the byte order mark, else UTF-8 if the bytes are that, else the detector's guess.
    pub fn detect(bytes: &[u8]) -> Self {
        if let Some((charset, _)) = encoding_rs::Encoding::for_bom(bytes) {
            return Self { charset, has_bom: true };
        }
        let charset = if str::from_utf8(bytes).is_ok() { UTF_8 } else { guess(bytes) };
        Self { charset, has_bom: false }
    }

    pub fn name(self) -> &'static str {
        self.charset.name()
    }

    pub fn is_utf16(self) -> bool {
        self.charset == UTF_16LE || self.charset == UTF_16BE
    }

    /// The byte order mark that the file starts with, if any.
    pub fn bom(self) -> &'static [u8] {
        match self.charset {
            _ if !self.has_bom => b"",
            charset if charset == UTF_16LE => b"\xff\xfe",
            charset if charset == UTF_16BE => b"\xfe\xff",
            _ => b"\xef\xbb\xbf",
        }
    }

    /// Bytes that spell nothing become U+FFFD.
    pub fn decode(self, bytes: &[u8]) -> Cow<'_, str> {
        self.charset.decode_without_bom_handling(bytes.strip_prefix(self.bom()).unwrap_or(bytes)).0
    }

    /// Adds no byte order mark. The error is the first character that this encoding lacks.
    pub fn encode(self, text: &str) -> Result<Cow<'_, [u8]>, char> {
        if self.charset == UTF_8 {
            return Ok(text.as_bytes().into());
        }
        if self.is_utf16() {
            let to_bytes = if self.charset == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            return Ok(text.encode_utf16().flat_map(to_bytes).collect());
        }
        // No encoding takes more than two bytes for one of UTF-8's; the rest is room for the encoder.
        let mut bytes = Vec::with_capacity(text.len() * 2 + 16);
        let mut encoder = self.charset.new_encoder();
        match encoder.encode_from_utf8_to_vec_without_replacement(text, &mut bytes, true).0 {
            EncoderResult::Unmappable(character) => Err(character),
            EncoderResult::InputEmpty | EncoderResult::OutputFull => Ok(bytes.into()),
        }
    }

    /// Where in `bytes` each of the ascending `offsets` into their decoded text lies.
    pub fn locate(self, bytes: &[u8], offsets: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let body = bytes.strip_prefix(self.bom()).unwrap_or(bytes);
        let mut widths = self.widths(body);
        let (mut in_text, mut in_bytes) = (0, bytes.len() - body.len());
        let locate = |offset| {
            while in_text < offset
                && let Some((decoded, raw)) = widths.next()
            {
                in_text += decoded;
                in_bytes += raw;
            }
            in_bytes.min(bytes.len())
        };
        offsets.into_iter().map(locate).collect()
    }

    /// Steps through `body`, giving each step's length in the decoded text and in the file.
    fn widths<'a>(self, body: &'a [u8]) -> Box<dyn Iterator<Item = (usize, usize)> + 'a> {
        if self.charset == UTF_8 {
            return Box::new(body.utf8_chunks().flat_map(|chunk| {
                let stray = (!chunk.invalid().is_empty()).then_some((REPLACEMENT, chunk.invalid().len()));
                std::iter::repeat_n((1, 1), chunk.valid().len()).chain(stray)
            }));
        }
        if self.is_utf16() {
            let characters = char::decode_utf16(utf16_units(body, self.charset));
            let whole = characters.map(|c| c.map_or((REPLACEMENT, 2), |c| (c.len_utf8(), c.len_utf16() * 2)));
            return Box::new(whole.chain([(REPLACEMENT, body.len() % 2)]));
        }
        let mut rest = body;
        Box::new(std::iter::from_fn(move || {
            let (decoded, raw) = first_character(rest, self.charset)?;
            rest = &rest[raw..];
            Some((decoded, raw))
        }))
    }
}

fn utf16_units(bytes: &[u8], charset: &'static encoding_rs::Encoding) -> impl Iterator<Item = u16> {
    let to_unit = if charset == UTF_16LE { u16::from_le_bytes } else { u16::from_be_bytes };
    bytes.chunks_exact(2).map(move |pair| to_unit([pair[0], pair[1]]))
}

/// The length of the first character in the decoded text and in `bytes`.
fn first_character(bytes: &[u8], charset: &'static encoding_rs::Encoding) -> Option<(usize, usize)> {
    if bytes.first()?.is_ascii() {
        return Some((1, 1));
    }
    let mut decoder = charset.new_decoder_without_bom_handling();
    for end in 1..=bytes.len() {
        let is_last = end == bytes.len();
        match decoder.decode_to_utf8_without_replacement(&bytes[end - 1..end], &mut [0; 16], is_last) {
            (DecoderResult::Malformed(length, _), ..) => return Some((REPLACEMENT, length.into())),
            (_, _, 0) => {}
            (_, _, written) => return Some((written, end)),
        }
    }
    None
}

fn guess(bytes: &[u8]) -> &'static encoding_rs::Encoding {
    let end = bytes.len().min(encoding_rs::Encoding::ascii_valid_up_to(bytes) + GUESS_BYTES);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[..end], end == bytes.len());
    detector.guess(None, Utf8Detection::Allow)
}
