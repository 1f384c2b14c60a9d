//! Compares two lists of lines or words.

use std::time::Instant;

pub use similar::{DiffOp, DiffTag, group_diff_ops};

/// The steps from `old` to `new`. Past the deadline they are still right, but no longer the fewest.
pub fn diff<T: AsRef<[u8]>>(old: &[T], new: &[T], deadline: Option<Instant>) -> Vec<DiffOp> {
    let [old, new] = [old, new].map(|side| side.iter().map(T::as_ref).collect::<Vec<_>>());
    of_bytes(&old, &new, deadline)
}

/// The algorithm is large, so it is compiled for one type only.
fn of_bytes(old: &[&[u8]], new: &[&[u8]], deadline: Option<Instant>) -> Vec<DiffOp> {
    similar::capture_diff_slices_deadline(similar::Algorithm::Myers, old, new, deadline)
}
