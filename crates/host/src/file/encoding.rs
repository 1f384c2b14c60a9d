//! Works out how a file's bytes spell text, and maps places in the text back to those bytes.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{EncoderResult, SHIFT_JIS, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// How much of a file decides whether it is binary or UTF-16.
const SNIFF_BYTES: usize = 8192;
/// How much of a file that is not Unicode goes to the detector, which is slow.
const GUESS_BYTES: usize = 32 * 1024;
const FEWEST_TELLING_BYTES: usize = 4;

/// The text that `bytes` spell, without a byte order mark.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    Encoding::detect(bytes).decode(bytes)
}

/// Whether a file that starts with `bytes` is something other than text.
pub fn is_binary(bytes: &[u8]) -> bool {
    let head = &bytes[..bytes.len().min(SNIFF_BYTES)];
    match encoding_rs::Encoding::for_bom(head) {
        Some((charset, _)) if charset != UTF_8 => head.chunks_exact(2).any(|unit| unit == [0, 0]),
        _ => head.contains(&0) && unmarked_utf16(head).is_none(),
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Encoding {
    charset: &'static encoding_rs::Encoding,
    has_bom: bool,
}

impl Encoding {
    pub fn detect(bytes: &[u8]) -> Self {
        if let Some((charset, _)) = encoding_rs::Encoding::for_bom(bytes) {
            return Self { charset, has_bom: true };
        }
        let charset = unmarked_utf16(&bytes[..bytes.len().min(SNIFF_BYTES)])
            .unwrap_or_else(|| if is_mostly_utf8(bytes) { UTF_8 } else { guess_legacy(bytes) });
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
        const REPLACEMENT: usize = char::REPLACEMENT_CHARACTER.len_utf8();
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
        let mut decoder = self.charset.new_decoder_without_bom_handling();
        Box::new(body.iter().map(move |&byte| (decoder.decode_to_utf8(&[byte], &mut [0; 16], false).2, 1)))
    }
}

fn utf16_units(bytes: &[u8], charset: &'static encoding_rs::Encoding) -> impl Iterator<Item = u16> {
    let to_unit = if charset == UTF_16LE { u16::from_le_bytes } else { u16::from_be_bytes };
    bytes.chunks_exact(2).map(move |pair| to_unit([pair[0], pair[1]]))
}

/// UTF-16 shows in ASCII characters whose zero bytes all fall on the same side.
fn unmarked_utf16(head: &[u8]) -> Option<&'static encoding_rs::Encoding> {
    if !head.contains(&0) || !head.len().is_multiple_of(2) {
        return None;
    }
    [UTF_16LE, UTF_16BE].into_iter().find(|&charset| {
        let count = |test: fn(&u16) -> bool| utf16_units(head, charset).filter(test).count();
        let controls = count(|&unit| unit < 0x20 && !matches!(unit, 0x09..=0x0d | 0x1b));
        let (ascii, swapped) = (count(|&unit| unit < 0x80), count(|&unit| unit & 0xff == 0));
        let has_lines = count(|&unit| unit == 0x0a) > 0;
        controls == 0 && (ascii * 4 > head.len() || has_lines && ascii > swapped * 2)
    })
}

/// A few stray bytes do not make a UTF-8 file Latin-1.
fn is_mostly_utf8(bytes: &[u8]) -> bool {
    if str::from_utf8(bytes).is_ok() {
        return true;
    }
    let (mut sequences, mut strays) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        sequences += chunk.valid().bytes().filter(|&byte| byte >= 0xc0).count();
        strays += chunk.invalid().len();
    }
    sequences >= strays
}

/// Falls back to Windows-1252, in which every byte is a character, so that nothing is ever lost.
fn guess_legacy(bytes: &[u8]) -> &'static encoding_rs::Encoding {
    let start = encoding_rs::Encoding::ascii_valid_up_to(bytes).saturating_sub(16);
    let end = bytes.len().min(start + GUESS_BYTES);
    let sample = &bytes[start..end];
    let guess = if spells_kana(sample) {
        SHIFT_JIS
    } else if sample.iter().filter(|byte| !byte.is_ascii()).count() < FEWEST_TELLING_BYTES {
        // A stray `µ` or `£` is no evidence of another script.
        WINDOWS_1252
    } else {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(sample, end == bytes.len());
        detector.guess(None, Utf8Detection::Deny)
    };
    if guess.decode_without_bom_handling_and_without_replacement(bytes).is_some() {
        guess
    } else {
        WINDOWS_1252
    }
}

/// The detector overlooks a short Japanese comment, but other encodings hardly ever spell kana by chance.
fn spells_kana(sample: &[u8]) -> bool {
    let (text, _) = SHIFT_JIS.decode_without_bom_handling(sample);
    let kana = text.chars().filter(|character| ('ぁ'..='ヶ').contains(character)).count();
    kana >= 2 && kana * 4 >= text.chars().filter(|character| !character.is_ascii()).count()
}
