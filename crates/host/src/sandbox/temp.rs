//! A session's `/tmp`.
//!
//! Confined commands get a private folder in its place, because other programs trust what they find in the real one.
//! The two meet at the entries that the model names: a private one gets a link in the real `/tmp`, and a real one
//! shows inside, read-only.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io;

use std::path::{Component, Path, PathBuf};
use std::sync::Mutex;

use crate::file::create_private_dir;
use crate::platform::Canonical;
use crate::{Env, lock};

const REAL: &str = "/tmp";
/// Each borrowed entry is a mount in every later command.
const BORROW_LIMIT: usize = 100;

/// Making one costs nothing: the folder is made at first use.
#[derive(Debug)]
pub struct TempFolder {
    /// The sandbox's own files, with the private `/tmp` among them.
    scratch: PathBuf,
    state: Mutex<State>,
}

/// Each set holds names at the top of `/tmp`.
#[derive(Debug, Default)]
struct State {
    is_made: bool,
    named: BTreeSet<OsString>,
    /// The real entries among those named.
    borrowed: BTreeSet<OsString>,
    /// What the private folder holds under these names is only a place to mount the real entry.
    mount_points: BTreeSet<OsString>,
}

impl TempFolder {
    pub fn new(env: &Env) -> Self {
        let named = ["CLAUDE_CODE_TMPDIR", "TMPDIR"].into_iter().filter_map(|name| env.path(name));
        let parent = named
            .chain([crate::platform::temp_dir(&Env::default())])
            .find_map(|dir| dir.canonical().ok().filter(|dir| dir.is_dir()));
        let name: String = std::iter::repeat_with(fastrand::alphanumeric).take(8).collect();
        Self {
            scratch: parent.unwrap_or_else(|| REAL.into()).join(format!("nibiru-{name}")),
            state: Mutex::default(),
        }
    }

    /// Where the private `/tmp` is, for programs outside the sandbox.
    pub fn path(&self) -> PathBuf {
        self.scratch.join("tmp")
    }

    /// The file that a confined command means by `path`, if that is a private one. With `claims`, a new entry is.
    pub fn locate(&self, path: &Path, claims: bool) -> Option<PathBuf> {
        let rest = path
            .strip_prefix(REAL)
            .ok()
            .filter(|rest| !rest.components().any(|it| it == Component::ParentDir))?;
        let top = rest.iter().next()?;
        let is_new = claims && self.is_free(top) && self.scratch().is_ok();
        let state = &mut *lock(&self.state);
        (is_new && !state.mount_points.contains(top) || self.holds(state, top)).then(|| {
            state.named.insert(top.to_owned());
            self.path().join(rest)
        })
    }

    /// Takes note of the entries that a command line names. It writes the files in `replaced` without reading them.
    pub fn expect(&self, command: &str, replaced: &[&Path]) {
        let state = &mut *lock(&self.state);
        for name in names_in(command).map(OsStr::new) {
            let real = Path::new(REAL).join(name);
            state.named.insert(name.to_owned());
            if replaced.contains(&real.as_path()) {
                self.give_back(state, name);
            } else if !self.holds(state, name)
                && state.borrowed.len() < BORROW_LIMIT
                && real.symlink_metadata().is_ok_and(|about| about.is_file() || about.is_dir())
            {
                state.borrowed.insert(name.to_owned());
            }
        }
    }

    /// Brings the links in the real `/tmp` up to date. Call it after a call that may have changed the private one.
    pub fn publish(&self) {
        let state = &*lock(&self.state);
        for name in &state.named {
            let real = Path::new(REAL).join(name);
            // A link is a convenience: where the name is taken, the file is still at its own path.
            if self.holds(state, name) {
                let _ = crate::platform::symlink(self.path().join(name), real);
            } else if self.is_linked(name) {
                let _ = fs::remove_file(real);
            }
        }
    }

    /// Moves the named entries to the real `/tmp`, and removes the rest. The folder stays if one cannot move.
    pub fn close(&self) {
        self.publish();
        let state = std::mem::take(&mut *lock(&self.state));
        let mut is_needed = false;
        for name in state.named.iter().filter(|name| self.holds(&state, name)) {
            let (own, real) = (self.path().join(name), Path::new(REAL).join(name));
            if !self.is_linked(name) {
                is_needed = true;
            } else if fs::remove_file(&real).is_ok() && !own.is_symlink() && fs::rename(&own, &real).is_err()
            {
                is_needed = true;
                let _ = crate::platform::symlink(own, real);
            }
        }
        if state.is_made && !is_needed {
            let _ = fs::remove_dir_all(&self.scratch);
        }
    }

    /// Makes the folder, also after a cleaner of old temp files has taken it.
    pub(super) fn scratch(&self) -> io::Result<&Path> {
        let state = &mut *lock(&self.state);
        if !state.is_made || !self.scratch.is_dir() {
            crate::platform::create_private_folder(&self.scratch)?;
            state.is_made = true;
        }
        create_private_dir(&self.path())?;
        Ok(&self.scratch)
    }

    /// The real entries that commands have named.
    pub(super) fn borrowed(&self) -> Vec<PathBuf> {
        let state = &mut *lock(&self.state);
        for name in state.borrowed.clone().iter().filter(|name| self.is_free(name)) {
            self.give_back(state, name);
        }
        state.borrowed.iter().map(|name| Path::new(REAL).join(name)).collect()
    }

    /// Prepares for the real entry `name` to show in the private folder, and gives its path if it can.
    #[cfg(target_os = "linux")]
    pub(super) fn mount_point_for(&self, name: &OsStr) -> io::Result<Option<PathBuf>> {
        let (real, own) = (Path::new(REAL).join(name), self.path().join(name));
        // A mount follows a link, which a confined command may have aimed at a hidden folder.
        if !real.symlink_metadata().is_ok_and(|about| !about.is_symlink()) {
            return Ok(None);
        }
        if own.is_symlink() {
            fs::remove_file(own)?;
        }
        lock(&self.state).mount_points.insert(name.to_owned());
        Ok(Some(real))
    }

    /// Whether `path`, as a confined command spells it, is in the private folder, or would be if it existed.
    #[cfg(target_os = "linux")]
    pub(super) fn is_private(&self, path: &Path) -> bool {
        let top = path.strip_prefix(REAL).ok().and_then(|rest| rest.iter().next());
        path.starts_with(self.path())
            || top.is_some_and(|top| lock(&self.state).named.contains(top) && self.is_free(top))
    }

    fn give_back(&self, state: &mut State, name: &OsStr) {
        if state.borrowed.remove(name) && state.mount_points.remove(name) {
            let own = self.path().join(name);
            let _ = fs::remove_file(&own).or_else(|_| fs::remove_dir(&own));
        }
    }

    fn holds(&self, state: &State, name: &OsStr) -> bool {
        state.is_made
            && !state.mount_points.contains(name)
            && self.path().join(name).symlink_metadata().is_ok()
    }

    fn is_linked(&self, name: &OsStr) -> bool {
        Path::new(REAL).join(name).read_link().is_ok_and(|target| target == self.path().join(name))
    }

    fn is_free(&self, name: &OsStr) -> bool {
        self.is_linked(name) || Path::new(REAL).join(name).symlink_metadata().is_err()
    }
}

impl Drop for TempFolder {
    fn drop(&mut self) {
        self.close();
    }
}

/// Each NAME of a `/tmp/NAME` in the text. Hidden entries belong to the desktop and to servers.
fn names_in(text: &str) -> impl Iterator<Item = &str> {
    let is_of_name = |c: char| c.is_alphanumeric() || "._-+@%~".contains(c);
    let starts = text.match_indices("/tmp/").filter(move |(at, _)| !text[..*at].ends_with(is_of_name));
    let names = starts.filter_map(move |(at, found)| {
        let rest = &text[at + found.len()..];
        match text[..at].chars().next_back() {
            // In quotes, a name may have spaces.
            Some(quote @ ('"' | '\'')) => rest.split([quote, '/', '\n']).next(),
            _ => rest.split(|c| !is_of_name(c)).next(),
        }
    });
    names.filter(|name| !name.is_empty() && !name.starts_with('.'))
}
