//! What source files held before the current batch of calls changed them.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use nibiru_code::{MAX_SOURCE_BYTES, Revision};
use nibiru_host::snapshot::{Snapshots, Step};
use nibiru_host::{file, lock};

/// A command that changes more, such as a generator, has only these checked.
const MAX_FILES: usize = 100;

/// Its methods block.
#[derive(Default)]
pub(crate) struct Originals(Mutex<Noted>);

#[derive(Default)]
struct Noted {
    /// `None` is no file.
    texts: BTreeMap<PathBuf, Option<String>>,
    /// Every file that has changed, also by git.
    changed: Vec<PathBuf>,
}

impl Originals {
    /// Call it just before a tool writes the file.
    pub(crate) fn before_write(&self, path: &Path) {
        let path = file::real_path(path).unwrap_or_else(|_| path.into());
        self.note(&path, || text_of(&path));
    }

    pub(crate) fn after_command(&self, step: &Step, snapshots: &Snapshots) {
        for change in step.changes.iter().filter(|change| !change.is_of_folder()) {
            // What a switch or a stash brings back was there before.
            let original = || snapshots.content_before(change).filter(|_| change.origin.is_edit());
            self.note(&change.path, || Some(original()?.map(|bytes| file::decode(&bytes).into_owned())));
        }
    }

    /// The revisions since the last call, and all the files that have changed.
    pub(crate) fn take(&self) -> (Vec<Revision>, Vec<PathBuf>) {
        let Noted { texts, changed } = std::mem::take(&mut *lock(&self.0));
        let revisions = texts
            .into_iter()
            .filter_map(|(path, before)| Some(Revision { after: text_of(&path)?, before, path }));
        (revisions.filter(|it| it.before != it.after).collect(), changed)
    }

    pub(crate) fn is_empty(&self) -> bool {
        lock(&self.0).changed.is_empty()
    }

    pub(crate) fn clear(&self) {
        *lock(&self.0) = Noted::default();
    }

    fn note(&self, path: &Path, text: impl FnOnce() -> Option<Option<String>>) {
        let noted = &mut *lock(&self.0);
        noted.changed.push(path.into());
        if noted.texts.len() < MAX_FILES && !noted.texts.contains_key(path) && path.extension().is_some() {
            noted.texts.extend(text().map(|text| (path.into(), text)));
        }
    }
}

/// `None` if it cannot be read, and `Some(None)` if there is no such file.
fn text_of(path: &Path) -> Option<Option<String>> {
    match file::read_text(path, MAX_SOURCE_BYTES) {
        Err(error) => (error.kind() == ErrorKind::NotFound).then_some(None),
        Ok(text) => Some(Some(text)),
    }
}
