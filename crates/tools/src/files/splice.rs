//! Turns replacements in a file's text into the fewest changes to its bytes.

use std::borrow::Cow;
use std::ops::Range;
use std::time::{Duration, Instant};

use nibiru_host::diff::{DiffTag, diff};
use nibiru_host::file::Encoding;

use crate::Failure;

/// After this long, unchanged lines inside a replacement may be rewritten along with the rest.
const DIFF_TIME: Duration = Duration::from_millis(500);

/// A place in the decoded text, and what goes there.
pub(super) type Replacement<'a> = (Range<usize>, Cow<'a, str>);

pub(super) struct TextFile<'a> {
    bytes: &'a [u8],
    pub(super) encoding: Encoding,
    pub(super) text: Cow<'a, str>,
}

impl<'a> TextFile<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        let encoding = Encoding::detect(bytes);
        Self { bytes, encoding, text: encoding.decode(bytes) }
    }

    /// As [`Self::splice`], for text with LF line ends: a line that stays keeps its end, a new one takes its neighbour's.
    pub(super) fn splice_lines(&self, replacements: &[Replacement]) -> Result<Vec<u8>, Failure> {
        let breaks: Vec<_> = memchr::memchr_iter(b'\n', self.text.as_bytes()).collect();
        let is_crlf_at = |offset: usize| {
            let next = breaks.get(breaks.partition_point(|&place| place < offset)).or(breaks.last());
            next.is_some_and(|&place| self.text[..place].ends_with('\r'))
        };
        let deadline = Some(Instant::now() + DIFF_TIME);
        let mut narrowed = Vec::new();
        for (range, new) in replacements {
            let [old, new] =
                [&self.text[range.clone()], new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
            let [old_keys, new_keys] =
                [&old, &new].map(|lines| lines.iter().copied().map(key).collect::<Vec<_>>());
            let mut start = range.start;
            for step in diff(&old_keys, &new_keys, deadline) {
                let end = start + old[step.old_range()].iter().map(|line| line.len()).sum::<usize>();
                if step.tag() != DiffTag::Equal {
                    let lines = new[step.new_range()].concat();
                    let lines = if is_crlf_at(start) {
                        lines.replace("\r\n", "\n").replace('\n', "\r\n")
                    } else {
                        lines
                    };
                    narrowed.push((start..end, lines.into()));
                }
                start = end;
            }
        }
        self.splice(&narrowed)
    }

    /// The file's bytes after `replacements`, which are in order and do not overlap.
    pub(super) fn splice(&self, replacements: &[Replacement]) -> Result<Vec<u8>, Failure> {
        let changes: Vec<_> =
            replacements.iter().map(|(range, new)| self.differing(range.clone(), new)).collect();
        let places =
            self.encoding.locate(self.bytes, changes.iter().flat_map(|(range, _)| [range.start, range.end]));
        let mut bytes = Vec::with_capacity(self.bytes.len());
        let mut copied = 0;
        for ((_, new), place) in changes.iter().zip(places.chunks_exact(2)) {
            bytes.extend_from_slice(&self.bytes[copied..place[0]]);
            bytes.extend_from_slice(&self.encoding.encode(new).map_err(|character| self.lacks(character))?);
            copied = place[1];
        }
        bytes.extend_from_slice(&self.bytes[copied..]);
        Ok(bytes)
    }

    /// Leaves out what both sides start and end with, whose bytes may not survive a round trip.
    fn differing<'n>(&self, range: Range<usize>, new: &'n str) -> (Range<usize>, &'n str) {
        fn shared(left: impl Iterator<Item = char>, right: impl Iterator<Item = char>) -> usize {
            left.zip(right).take_while(|(left, right)| left == right).map(|(same, _)| same.len_utf8()).sum()
        }
        let old = &self.text[range.clone()];
        let head = shared(old.chars(), new.chars());
        let tail = shared(old[head..].chars().rev(), new[head..].chars().rev());
        (range.start + head..range.end - tail, &new[head..new.len() - tail])
    }

    fn lacks(&self, character: char) -> String {
        let (name, code) = (self.encoding.name(), u32::from(character));
        format!(
            "The file is encoded in {name}, which has no {character} (U+{code:04X}). Nothing was changed. \
             Write it as an escape, or first convert the file with iconv."
        )
    }
}

/// A line with its end, of either kind, as LF.
fn key(line: &str) -> Cow<'_, [u8]> {
    line.strip_suffix("\r\n").map_or(line.as_bytes().into(), |text| [text.as_bytes(), b"\n"].concat().into())
}
