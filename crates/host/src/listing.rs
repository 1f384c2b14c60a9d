//! Names that are separated by NULs, as git's `-z` prints them.

use std::path::Path;

pub(crate) fn fields(listing: &[u8]) -> impl Iterator<Item = &[u8]> {
    listing.split(|byte| *byte == 0).filter(|field| !field.is_empty())
}

#[cfg(unix)]
pub(crate) fn as_path(bytes: &[u8]) -> &Path {
    Path::new(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes))
}

/// No file here has a name that is not Unicode.
#[cfg(windows)]
pub(crate) fn as_path(bytes: &[u8]) -> &Path {
    Path::new(str::from_utf8(bytes).unwrap_or("\u{fffd}"))
}
