//! A three-way merge by lines. Unlike git's, it joins changes that merely touch, such as a line added after another.

use std::ops::Range;
use std::time::{Duration, Instant};

use crate::diff::{DiffTag, diff};
use crate::file::{Encoding, is_binary};

/// After this long the diffs get coarser, which can only turn a merge into a conflict.
const DIFF_TIME: Duration = Duration::from_secs(1);

pub(super) struct Merged {
    /// Where the two sides conflict, this has the older one.
    pub(super) bytes: Vec<u8>,
    pub(super) has_conflict: bool,
}

/// Lines of the base, and what one side has in their place.
#[derive(PartialEq)]
struct Edit {
    lines: Range<usize>,
    text: Vec<u8>,
}

/// Takes the change from `older` to `base` out of `current`, which descends from `base`.
pub(super) fn revert(older: &[u8], base: &[u8], current: &[u8]) -> Merged {
    let versions = [older, base, current];
    let encoding = Encoding::detect(base);
    let in_own_encoding =
        |text: &[u8]| Some([encoding.bom(), &encoding.encode(str::from_utf8(text).ok()?).ok()?].concat());
    let unmergeable = || Merged { bytes: older.to_vec(), has_conflict: true };
    if versions.into_iter().any(is_binary) {
        return unmergeable();
    }
    if !versions.into_iter().any(|bytes| Encoding::detect(bytes).is_utf16()) {
        return merge(older, base, current);
    }
    // In UTF-16 the byte of a line end also occurs inside characters.
    let texts = versions.map(|bytes| encoding.decode(bytes).into_owned().into_bytes());
    if texts.iter().zip(versions).any(|(text, bytes)| in_own_encoding(text).as_deref() != Some(bytes)) {
        return unmergeable();
    }
    let merged = merge(&texts[0], &texts[1], &texts[2]);
    in_own_encoding(&merged.bytes).map_or_else(unmergeable, |bytes| Merged { bytes, ..merged })
}

fn merge(older: &[u8], base: &[u8], current: &[u8]) -> Merged {
    let base = lines(base);
    let deadline = Instant::now() + DIFF_TIME;
    let (mut edits, mut users) = (edits(&base, older, deadline), edits(&base, current, deadline));
    let mut has_conflict = false;
    users.retain(|user| {
        let near = edits[edits.partition_point(|undo| undo.lines.end < user.lines.start)..].iter();
        let clash =
            near.take_while(|undo| undo.lines.start <= user.lines.end).find(|undo| undo.clashes_with(user));
        has_conflict |= clash.is_some_and(|undo| undo != user);
        clash.is_none()
    });
    edits.extend(users);
    edits.sort_by_key(|edit| (edit.lines.start, edit.lines.end));

    let mut bytes = Vec::new();
    let mut append = |text: &[u8]| {
        // A side that ends without a line end cannot be followed as it is.
        if !text.is_empty() && bytes.last().is_some_and(|&last| last != b'\n') {
            has_conflict = true;
            bytes.push(b'\n');
        }
        bytes.extend_from_slice(text);
    };
    let mut copied = 0;
    for edit in edits {
        append(&base[copied..edit.lines.start].concat());
        append(&edit.text);
        copied = edit.lines.end;
    }
    append(&base[copied..].concat());
    Merged { bytes, has_conflict }
}

impl Edit {
    /// Two insertions at one place clash too, as their order would be a guess.
    fn clashes_with(&self, other: &Self) -> bool {
        self.lines == other.lines || self.lines.start < other.lines.end && other.lines.start < self.lines.end
    }
}

fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|&byte| byte == b'\n').collect()
}

/// In order, with at least one unchanged line between any two.
fn edits(base: &[&[u8]], side: &[u8], deadline: Instant) -> Vec<Edit> {
    let side = lines(side);
    let steps = diff(base, &side, Some(deadline));
    let (mut edits, mut line) = (Vec::<Edit>::new(), 0);
    for step in steps {
        let lines = line..line + step.old_range().len();
        line = lines.end;
        match edits.last_mut() {
            _ if step.tag() == DiffTag::Equal => {}
            Some(last) if last.lines.end == lines.start => {
                last.lines.end = lines.end;
                last.text.extend(side[step.new_range()].concat());
            }
            _ => edits.push(Edit { lines, text: side[step.new_range()].concat() }),
        }
    }
    edits
}
