//! The copy beside a file that is about to take its place.

use std::fs::{self, File};
use std::io::{self, Write};

use std::path::Path;

use tempfile::{Builder, NamedTempFile};

use super::write::{folder_of, real_path};
use crate::platform;

/// Virus scanners and indexers hold a file for a moment after each change.
const RENAME_PAUSES_MS: &[u64] = if cfg!(windows) { &[5, 20, 75, 200, 500] } else { &[] };

/// Removes what a write to `path` left beside it when its process was killed.
///
/// A file with hard links is overwritten in place, so its copy may be the only whole one, and stays.
pub fn remove_staged(path: &Path) {
    let Ok(target) = real_path(path) else { return };
    if platform::stat(&target).is_ok_and(|about| about.links > 1) {
        return;
    }
    let prefix = prefix_for(&target);
    for entry in fs::read_dir(folder_of(&target)).into_iter().flatten().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes()) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// `bytes` are on the disk when this returns.
pub(super) fn stage(target: &Path, bytes: &[u8], mode: u32) -> io::Result<NamedTempFile> {
    let (mut builder, prefix, folder) = (Builder::new(), prefix_for(target), folder_of(target));
    platform::create_with_mode(builder.prefix(&prefix).suffix(".tmp"), mode);
    let fill = |mut file: &File| file.write_all(bytes).and_then(|()| file.sync_data());

    // Where it can, the copy has no name until it is whole, so a kill during the slow part leaves nothing.
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};
        use std::os::fd::AsRawFd;

        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        if let Ok(file) = open(folder, flags, Mode::from_raw_mode(mode)).map(File::from) {
            fill(&file)?;
            let nameless = format!("/proc/self/fd/{}", file.as_raw_fd());
            let link = |name: &Path| Ok(linkat(CWD, &nameless, CWD, name, AtFlags::SYMLINK_FOLLOW)?);
            if let Ok(named) = builder.make_in(folder, link) {
                return Ok(NamedTempFile::from_parts(file, named.into_temp_path()));
            }
        }
    }
    // The errors of tempfile name the copy, which means nothing to the reader.
    // On Windows it would also mark the copy as temporary.
    let create = |name: &Path| File::create_new(name);
    let staged = if cfg!(windows) { builder.make_in(folder, create) } else { builder.tempfile_in(folder) }
        .map_err(|error| error.kind())?;
    fill(staged.as_file())?;
    Ok(staged)
}

pub(crate) fn put_in_place(staged: &Path, target: &Path) -> io::Result<()> {
    retrying(RENAME_PAUSES_MS, || fs::rename(staged, target))
}

fn retrying(pauses_ms: &[u64], mut attempt: impl FnMut() -> io::Result<()>) -> io::Result<()> {
    for pause in pauses_ms {
        match attempt() {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                std::thread::sleep(std::time::Duration::from_millis(*pause))
            }
            outcome => return outcome,
        }
    }
    attempt()
}

fn prefix_for(target: &Path) -> String {
    let name = target.file_name().unwrap_or_default();
    format!(".nibiru-{}-", &blake3::hash(name.as_encoded_bytes()).to_hex()[..8])
}

#[cfg(test)]
mod tests {
    use std::io::ErrorKind::PermissionDenied;

    #[test]
    fn a_rename_outlasts_a_short_hold_on_the_file() {
        let rename_held = |mut times: std::ops::Range<u8>| {
            super::retrying(&[0, 0], || times.next().map_or(Ok(()), |_| Err(PermissionDenied.into())))
        };
        assert!(rename_held(0..2).is_ok());
        assert_eq!(rename_held(0..3).unwrap_err().kind(), PermissionDenied);
    }
}
