//! Takes one hunk out of a file, or puts one into the index's version, byte for byte.

use std::ops::Range;
use std::time::{Duration, Instant};

use nibiru_host::diff::{DiffOp, DiffTag, diff};
use nibiru_host::file::Version;
use nibiru_protocol::{FileChange, Hunk};

const DIFF_TIME: Duration = Duration::from_secs(1);

pub(super) fn is_cut_short(change: &FileChange) -> bool {
    let shown =
        change.hunks.iter().flat_map(|hunk| &hunk.lines).filter(|line| !line.starts_with(' ')).count();
    shown < change.added + change.removed
}

/// `after`, with the hunk's lines as they were in `before`.
pub(super) fn without(hunk: &Hunk, before: &[u8], after: &[u8]) -> Option<Vec<u8>> {
    let (old, new, range) = (lines(before), lines(after), new_range(hunk));
    let restored = old.get(hunk.old_start - 1..hunk.old_start - 1 + hunk.old_lines)?;
    Some([new.get(..range.start)?, restored, new.get(range.end..)?].concat().concat())
}

/// `in_index`, with those of its differences from `after` that lie in the hunk.
pub(super) fn with(hunk: &Hunk, in_index: &[u8], after: &[u8]) -> Vec<u8> {
    let (old, new) = (lines(in_index), lines(after));
    let side =
        |step: &DiffOp| if touches(step, hunk) { &new[step.new_range()] } else { &old[step.old_range()] };
    compare(&old, &new).iter().flat_map(side).copied().collect::<Vec<_>>().concat()
}

/// For each hunk, whether `in_index` has all of it.
pub(super) fn which_are_in(in_index: &Version, after: &Version, hunks: &[Hunk]) -> Vec<bool> {
    let [old, new] = [in_index, after].map(|side| lines(side.bytes().unwrap_or_default()));
    let steps = compare(&old, &new);
    hunks.iter().map(|hunk| !steps.iter().any(|step| touches(step, hunk))).collect()
}

fn touches(step: &DiffOp, hunk: &Hunk) -> bool {
    let (own, range) = (step.new_range(), new_range(hunk));
    let is_inside = if own.is_empty() {
        (range.start..=range.end).contains(&own.start)
    } else {
        own.start < range.end && range.start < own.end
    };
    step.tag() != DiffTag::Equal && is_inside
}

fn new_range(hunk: &Hunk) -> Range<usize> {
    hunk.new_start - 1..hunk.new_start - 1 + hunk.new_lines
}

fn compare(old: &[&[u8]], new: &[&[u8]]) -> Vec<DiffOp> {
    diff(old, new, Some(Instant::now() + DIFF_TIME))
}

fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split_inclusive(|byte| *byte == b'\n').collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hunk_by_hunk_a_file_goes_all_the_way_back_and_the_index_all_the_way_forward() {
        let mut random = fastrand::Rng::with_seed(22);
        for _ in 0..500 {
            let before: Vec<_> = (0..random.usize(..40)).map(|at| format!("{at}\r\n")).collect();
            let mut change = |line: &String| match random.u8(..20) {
                0 => String::new(),
                1 => format!("new\n{line}"),
                2 => "other\r\n".into(),
                _ => line.clone(),
            };
            let after: String = before.iter().map(&mut change).collect();
            let (before, after) = (
                before.concat().into_bytes(),
                after.trim_end_matches(['\r', '\n'][random.usize(..2)]).as_bytes().to_vec(),
            );
            let hunks = FileChange::between("f", Some(&before), Some(&after)).hunks;
            assert_eq!(
                hunks.iter().rev().fold(after.clone(), |text, hunk| without(hunk, &before, &text).unwrap()),
                before
            );
            let mut in_index = before.clone();
            for (done, hunk) in hunks.iter().enumerate() {
                in_index = with(hunk, &in_index, &after);
                let [index, now] = [&in_index, &after]
                    .map(|bytes| Version::File { bytes: bytes.clone(), is_executable: false });
                assert_eq!(
                    which_are_in(&index, &now, &hunks),
                    Vec::from_iter((0..hunks.len()).map(|at| at <= done))
                );
            }
            assert_eq!(in_index, after);
        }
    }
}
