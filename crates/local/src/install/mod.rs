//! First use: downloads a pinned release and leaves one quantised GGUF file in its place.

mod convert;
mod download;
mod gguf_writer;
mod safetensors;

use nibiru_host::platform;
use nibiru_host::platform::Advisory;
use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub(crate) use self::download::Hub;
use crate::fault::{Fault, Result};
use crate::job::Job;

/// One revision of a SmolLM3 repository on Hugging Face.
pub(crate) struct Release<'a> {
    pub(crate) name: &'a str,
    pub(crate) repository: &'a str,
    pub(crate) revision: &'a str,
    pub(crate) files: &'a [Pinned<'a>],
    /// The file that conversion makes. A new revision or recipe needs a new name.
    pub(crate) converted: &'a str,
    pub(crate) converted_size: u64,
}

pub(crate) struct Pinned<'a> {
    pub(crate) name: &'static str,
    pub(crate) size: u64,
    pub(crate) sha256: &'a str,
}

pub(crate) const SMOLLM3: Release<'static> = Release {
    name: "SmolLM3-3B",
    repository: "HuggingFaceTB/SmolLM3-3B",
    revision: "fcdab600285a1a9288ed2b08a38e2499bb9cca79",
    files: &[
        Pinned {
            name: "config.json",
            size: 1915,
            sha256: "c72b1031274ff4626e434d0019e88e95a767460135db9ee492eb80652b786af1",
        },
        Pinned {
            name: "tokenizer.json",
            size: 17_208_819,
            sha256: "7b6a500b662a34eb3f0374db856ba4ad7de4c81040571d78dc0d357238930005",
        },
        Pinned {
            name: "model-00001-of-00002.safetensors",
            size: 4_966_315_264,
            sha256: "e5eed4113a925264c33e3cdf76cd9f547c06a207ef2270914a7274a2bf685ffd",
        },
        Pinned {
            name: "model-00002-of-00002.safetensors",
            size: 1_183_919_744,
            sha256: "6c3ad90646457295723e4da5ee8afac47006e20407b122df5174693dd8d68a43",
        },
    ],
    converted: "SmolLM3-3B-fcdab60-Q4_K.gguf",
    converted_size: 1_820_000_000,
};

/// The path of the converted weights, which are fetched if they are not there.
pub(crate) fn ensure(release: &Release<'_>, folder: &Path, hub: &Hub, job: &Job) -> Result<PathBuf> {
    let target = folder.join(release.converted);
    let work = target.with_extension("download");
    if target.exists() && !work.exists() {
        return Ok(target);
    }
    create_private_folder(folder)?;
    let _lock = lock(&target.with_extension("lock"), job)?;
    if !target.exists() {
        install(release, &work, &target, hub, job).map_err(|fault| match fault {
            Fault::Io { source, .. }
                if matches!(source.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) =>
            {
                Fault::DiskFull { folder: folder.to_owned(), missing: space_to_come(release, &work) }
            }
            other => other,
        })?;
    }
    // If the originals cannot be removed now, the next run tries again.
    fs::remove_dir_all(&work).ok();
    Ok(target)
}

fn install(release: &Release<'_>, work: &Path, target: &Path, hub: &Hub, job: &Job) -> Result<()> {
    create_private_folder(work)?;
    let draft = work.join("converted.gguf");
    fs::remove_file(&draft).ok();
    // Better to refuse now than after gigabytes. Some file systems do not know their size.
    if let Some(free) = nibiru_host::platform::free_bytes(work) {
        let missing = space_to_come(release, work).saturating_sub(free);
        if missing > 0 {
            return Err(Fault::DiskFull { folder: work.parent().unwrap_or(work).to_owned(), missing });
        }
    }
    hub.download(release, work, job)?;
    convert::convert(release, work, &draft, job)?;
    fs::rename(&draft, target).map_err(Fault::io(target))
}

/// The bytes that an installation has yet to write.
fn space_to_come(release: &Release<'_>, work: &Path) -> u64 {
    let held = |file: &Pinned<'_>| work.join(file.name).metadata().map_or(0, |held| held.len());
    release.files.iter().map(|file| file.size.saturating_sub(held(file))).sum::<u64>()
        + release.converted_size
}

/// Held until the file is dropped, or the process dies.
fn lock(path: &Path, job: &Job) -> Result<File> {
    let file = open_private(path)?;
    loop {
        match file.try_hold() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(error)) => return Err(Fault::io(path)(error)),
            Err(TryLockError::WouldBlock) => {
                job.progress("Waiting for another nibiru to download the model", 0, 1, "downloads")?;
                job.pause(Duration::from_millis(250))?;
            }
        }
    }
}

pub(crate) fn create_private_folder(path: &Path) -> Result<()> {
    nibiru_host::file::create_private_dir(path).map_err(Fault::io(path))
}

/// For reading and appending; made if it is missing.
fn open_private(path: &Path) -> Result<File> {
    platform::private_options().read(true).append(true).create(true).open(path).map_err(Fault::io(path))
}
