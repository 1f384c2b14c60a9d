//! Reads bf16 tensors from safetensors files a few rows at a time.

use nibiru_host::platform;
use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::fault::{Fault, Result};

pub(super) struct Stored {
    pub(super) name: String,
    pub(super) shape: Vec<usize>,
    path: PathBuf,
    offset: u64,
}

#[derive(Deserialize)]
struct Entry {
    dtype: String,
    shape: Vec<usize>,
    data_offsets: [u64; 2],
}

/// The tensors in a file whose checksum has been checked.
pub(super) fn list(path: &Path) -> Result<Vec<Stored>> {
    let length = read(path, 0, 8)?.iter().rev().fold(0, |sum, byte| sum << 8 | usize::from(*byte));
    let mut header: BTreeMap<String, serde_json::Value> =
        serde_json::from_slice(&read(path, 8, length)?).map_err(Fault::model)?;
    header.remove("__metadata__");
    let tensors = header.into_iter().map(|(name, entry)| {
        let Entry { dtype, shape, data_offsets: [start, _] } =
            Entry::deserialize(entry).map_err(Fault::model)?;
        if dtype != "BF16" {
            return Err(Fault::model(format!("`{name}` is {dtype}, not BF16")));
        }
        Ok(Stored { name, shape, path: path.to_owned(), offset: 8 + length as u64 + start })
    });
    tensors.collect()
}

impl Stored {
    pub(super) fn columns(&self) -> usize {
        self.shape.last().copied().unwrap_or(1)
    }

    /// A vector counts as one row.
    pub(super) fn rows(&self) -> usize {
        self.shape.iter().rev().skip(1).product()
    }

    pub(super) fn read_rows(&self, rows: Range<usize>) -> Result<Vec<f32>> {
        let row_size = self.columns() * 2;
        let bytes = read(&self.path, self.offset + (rows.start * row_size) as u64, rows.len() * row_size)?;
        // A bf16 is the upper half of an f32.
        Ok(bytes.chunks_exact(2).map(|half| f32::from_le_bytes([0, 0, half[0], half[1]])).collect())
    }
}

fn read(path: &Path, offset: u64, length: usize) -> Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    File::open(path)
        .and_then(|file| platform::read_exact_at(&file, &mut bytes, offset))
        .map_err(Fault::io(path))?;
    Ok(bytes)
}
