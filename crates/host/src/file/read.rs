//! Reading that cannot hang on a pipe or run out of memory.

use std::fs::{self, File, FileType};
use std::io::{self, ErrorKind, Read};

use crate::platform;
use std::path::Path;

/// Reads a file of at most `limit` bytes as text, whatever its encoding. Line ends stay as they are.
pub fn read_text(path: &Path, limit: u64) -> io::Result<String> {
    Ok(super::decode(&read(path, limit)?).into_owned())
}

/// Reads a regular file. One of more than `limit` bytes fails with [`ErrorKind::FileTooLarge`].
pub fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let file = open(path)?;
    let size = file.metadata()?.len();
    let too_large =
        || io::Error::new(ErrorKind::FileTooLarge, format!("it is over the limit of {limit} bytes"));
    if size > limit {
        return Err(too_large());
    }
    // The size is only a hint: files grow, and those under /proc report none.
    let mut bytes = Vec::with_capacity(size as usize + 1);
    file.take(limit.saturating_add(1)).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(too_large());
    }
    Ok(bytes)
}

/// Opens a regular file for reading, and refuses anything else at once.
pub fn open(path: &Path) -> io::Result<File> {
    // Checked before, as opening a device can have effects, and after, as the path may have been swapped.
    require_regular(fs::metadata(path)?.file_type())?;
    let file = platform::wary_options(true).read(true).open(path)?;
    require_regular(file.metadata()?.file_type())?;
    Ok(file)
}

pub(super) fn require_regular(kind: FileType) -> io::Result<()> {
    let (error, what) = match kind {
        _ if kind.is_file() => return Ok(()),
        _ if kind.is_dir() => (ErrorKind::IsADirectory, "a directory"),
        _ => (ErrorKind::InvalidInput, platform::describe_special(kind)),
    };
    Err(io::Error::new(error, format!("it is {what}, not a regular file")))
}
