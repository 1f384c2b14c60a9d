//! Where a path really leads.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use nibiru_host::platform::{self, Canonical};

/// The system gives up on a path after this many links.
const MAX_LINKS: usize = 40;

#[derive(Debug, Clone)]
pub(crate) struct Resolved {
    /// The folder entry itself, with only the links above it followed.
    pub entry: PathBuf,
    /// With every link followed, a dangling one too. A part that does not exist is kept as it is.
    pub real: PathBuf,
    /// Every name that the path goes by on the way, from as written to `real`.
    pub names: Vec<PathBuf>,
}

impl Resolved {
    pub(crate) fn new(path: &Path) -> Self {
        let path = &*platform::native(path);
        let mut names = vec![normalize(path)];
        let (mut real, mut entry) = (root_of(path), None);
        let (mut rest, mut missing) = (reversed_parts(path), None::<PathBuf>);
        while let Some(part) = rest.pop() {
            if part == ".." {
                real.pop();
                continue;
            }
            real.push(part);
            // Nothing lies below what is missing.
            if missing.as_ref().is_some_and(|missing| real.starts_with(missing))
                || platform::hazard(&real).is_some()
            {
                continue;
            }
            let link = real.read_link();
            missing =
                link.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound).then(|| real.clone());
            let Some(target) = link.ok().filter(|_| names.len() <= MAX_LINKS) else {
                // The disk knows its case, and the long form of a name such as `PROGRA~1`.
                if platform::IGNORES_CASE && !real.is_symlink() {
                    real = real.canonical().unwrap_or(real);
                }
                continue;
            };
            let target = platform::native(&target);
            if rest.is_empty() {
                entry.get_or_insert_with(|| real.clone());
            }
            names.push(normalize(&rest.iter().rev().fold(real.clone(), |path, part| path.join(part))));
            real.pop();
            if target.has_root() {
                real = root_of(&real.join(&target));
            }
            rest.extend(reversed_parts(&target));
        }
        names.push(real.clone());
        names.dedup();
        Self { entry: entry.unwrap_or_else(|| real.clone()), real, names }
    }

    /// The link itself, as `rm` and `mv` see it.
    pub(crate) fn without_target(path: &Path) -> Self {
        let resolved = Self::new(path);
        let text = path.as_os_str().as_encoded_bytes();
        if text.ends_with(b"/") || text.ends_with(b"/.") || resolved.entry == resolved.real {
            return resolved;
        }
        Self {
            names: vec![normalize(path), resolved.entry.clone()],
            real: resolved.entry.clone(),
            entry: resolved.entry,
        }
    }

    /// Whether the path leads into `folder`, which is itself resolved. Links under `/proc` never do,
    /// because they lead elsewhere for another process.
    pub(crate) fn is_under(&self, folder: &Path) -> bool {
        self.real.starts_with(folder) && !self.names.iter().any(|name| name.starts_with("/proc"))
    }
}

fn root_of(path: &Path) -> PathBuf {
    let root = path.components().take_while(|part| matches!(part, Component::Prefix(_)));
    root.chain([Component::RootDir]).collect()
}

fn reversed_parts(path: &Path) -> Vec<OsString> {
    let parts = path.components().filter(|part| matches!(part, Component::Normal(_) | Component::ParentDir));
    parts.rev().map(|part| part.as_os_str().into()).collect()
}

/// Removes `.` and `..` without looking at the disk.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(normal.pop()),
            Component::CurDir => {}
            _ => normal.push(part),
        }
    }
    normal
}

/// The folder as it is written and, if that differs, as it really is.
pub(crate) fn both_names(folder: &Path) -> Vec<PathBuf> {
    let mut names = vec![normalize(folder), Resolved::new(folder).real];
    names.dedup();
    names
}
