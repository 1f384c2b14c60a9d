//! Carries out a plan. Every move can be repeated, so a rewind that was killed is finished by running it again.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::io::{self, ErrorKind, Write};

use std::path::{Path, PathBuf};

use super::journal::{Entry, Journal};
use super::vault::Fate;
use super::{Change, Identity, Origin, Outcome, Plan, PlannedFile, Reason, Snapshots, State, Step};
use crate::file::{self, unless_missing};
use crate::platform;
use crate::platform::Canonical;

/// Always the same, so that finishing a killed rewind also clears away the file that it was writing.
const STAGED_NAME: &str = ".nibiru-rewind.tmp";
/// For a folder that the user removed, and that a restored file needs.
const NEW_FOLDER_MODE: u32 = 0o755;
const OWNER_ACCESS: u32 = 0o700;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Resolution {
    /// Leaves the file as it is.
    Keep,
    /// Does as the preview shows.
    Restore,
}

/// A rewind that is done on disk. It counts as interrupted until [`Self::recorded`] is called.
#[derive(Debug)]
#[must_use]
pub struct Applied {
    /// What was changed. Undoing it is the redo.
    pub step: Step,
    /// What was not restored after all, and why.
    pub failed: Vec<(PathBuf, String)>,
    /// As given to [`Snapshots::apply`].
    pub note: String,
    journal: Journal,
}

impl Applied {
    /// Call this once `step` is safely stored.
    pub fn recorded(self) -> io::Result<()> {
        self.journal.remove()
    }
}

impl Snapshots {
    /// Restores the plan's files, asking `resolve` about each conflict. One that has changed since is left alone.
    ///
    /// `note` is kept with the journal, to tell whoever finishes the rewind what it was for.
    pub fn apply(
        &self,
        plan: &Plan,
        mut resolve: impl FnMut(&PlannedFile) -> Resolution,
        note: &str,
    ) -> io::Result<Applied> {
        let journal = Journal::lock(self.journal_path())?;
        if journal.read()?.is_some() {
            return Err(io::Error::other("an earlier rewind was interrupted and must be finished first"));
        }
        let mut chosen: Vec<_> = plan.files.iter().filter(|file| file.is_possible()).collect();
        let is_folder = |file: &PlannedFile| {
            file.preview.is_none() && (file.current.is_any_folder() || file.target.is_any_folder())
        };
        chosen.retain(|file| {
            file.outcome != Outcome::Conflict || is_folder(file) || resolve(file) == Resolution::Restore
        });
        // Nobody is asked about a folder: it goes the way of the files in it.
        let above: BTreeSet<_> =
            chosen.iter().filter(|file| !is_folder(file)).flat_map(|file| file.path.ancestors()).collect();
        chosen.retain(|file| file.outcome != Outcome::Conflict || above.contains(&*file.path));

        let (mut changes, mut failed) = (Vec::new(), Vec::new());
        for file in chosen {
            if let Err(error) = self.secure(file) {
                failed.push((file.path.clone(), format!("no copy of it could be kept: {error}")));
                continue;
            }
            let origin = if file.is_of_git && !plan.git.is_empty() { Origin::Git } else { Origin::Agent };
            let change = Change::new(file.path.clone(), file.current.clone(), file.target.clone());
            changes.push(Change { linked: file.linked, origin, ..change });
        }
        changes.extend(missing_folders(&changes));
        let entry =
            Entry { note: note.to_owned(), step: Step { git: plan.git.clone(), ..Step::new(changes) } };
        journal.write(&entry)?;
        let mut applied = self.carry_out(entry, journal)?;
        applied.failed.extend(failed);
        Ok(applied)
    }

    /// Makes sure that what is about to be replaced, and what is to replace it, outlive a crash.
    fn secure(&self, file: &PlannedFile) -> io::Result<()> {
        let keep = |path: &Path, id| self.vault.keep(path, id, Fate::Unlinked, u64::MAX).map(drop);
        if let Some((id, source)) = file.target.file_id().zip(file.source.as_ref()) {
            keep(source, id)?;
        }
        if let Some(id) = file.current.file_id() {
            keep(&file.path, id)?;
        }
        let Some(blob) = file.current.blob() else { return Ok(()) };
        self.store.renew(blob).map_err(failure)?;
        // The store is about to hold the only copy of some of the user's work.
        if file.outcome == Outcome::Restore { Ok(()) } else { self.store.sync(blob) }
    }

    /// The note of this project's rewind that was killed half-way, if there is one. Usually costs one `stat`.
    pub fn interrupted(&self) -> Option<String> {
        let path = Some(self.journal_path()).filter(|path| path.exists())?;
        Some(Journal::lock(path).ok()?.read().ok()??.note)
    }

    /// Finishes the interrupted rewind, if there is one. The step covers all of it, the part before the kill too.
    pub fn finish_interrupted(&self) -> io::Result<Option<Applied>> {
        let journal = Journal::lock(self.journal_path())?;
        journal.read()?.map(|entry| self.carry_out(entry, journal)).transpose()
    }

    /// Fails only if git does, and then no file has changed.
    fn carry_out(&self, Entry { note, step }: Entry, journal: Journal) -> io::Result<Applied> {
        let (env, paths) = (&self.config.env, step.changes.iter().map(|change| change.path.clone()));
        let announcement = self.announce(&paths.collect::<Vec<_>>(), !step.git.is_empty());
        if let Err(error) = step.git.iter().try_for_each(|git| git.carry_out(&step.at.to_string(), env)) {
            return journal.remove().and(Err(error));
        }
        let folders =
            step.changes.iter().filter_map(|it| Some((it.before.folder_id()?, it.path.clone()))).collect();
        let mut moves: Vec<_> = step.changes.into_iter().map(|change| (change, Ok(()))).collect();
        // Sorted by path, a folder comes before its contents.
        pass(moves.iter_mut(), |change| self.check_and_open(change));
        pass(moves.iter_mut().rev(), |change| {
            self.clear(change).or_else(|error| unless_in_use(change, error))
        });
        pass(moves.iter_mut(), |change| self.create(change, &folders));
        // A left-out folder has moved out only now.
        pass(moves.iter_mut().rev().filter(|(it, _)| it.before.is_directory()), |change| self.clear(change));
        pass(moves.iter_mut().rev(), set_folder_mode);

        let (mut done, mut failed) = (Vec::new(), Vec::new());
        for (mut change, mut result) in moves {
            if result.is_ok() && change.before.folder_id().is_some() && self.now(&change) == change.before {
                result = Err(failure(Reason::Blocked));
            }
            if let Err(error) = result {
                // A folder that holds the user's files stays, and that is no failure.
                if error.kind() != ErrorKind::DirectoryNotEmpty || change.after != State::Absent {
                    failed.push((change.path.clone(), error.to_string()));
                }
                // Its place may have been cleared already, and a redo must know.
                if !is_swap(&change) || self.now(&change) != State::Absent {
                    continue;
                }
                change.after = State::Absent;
            }
            if let State::LeftOut(restored) = &mut change.after {
                self.vault.release_if_linked(restored.id);
                // A copy from another disk has an inode of its own.
                restored.id = Identity::at(&change.path).unwrap_or(restored.id);
            }
            done.push(change);
        }
        step.git.iter().for_each(|git| git.refresh_index(env));
        let step = Step { at: step.at, git: step.git, is_rewind: true, ..self.step_of(done) };
        self.conclude(&step, announcement);
        Ok(Applied { step, failed, note, journal })
    }

    /// What is at the path of `change`, in its own terms.
    fn now(&self, change: &Change) -> State {
        let now = self.observe(&change.path, [&change.before, &change.after]);
        if now != change.before && now.is_like(&change.after) { change.after.clone() } else { now }
    }

    /// Accepts a path that is before, in the middle of or after its move, and makes a folder writable.
    fn check_and_open(&self, change: &Change) -> io::Result<()> {
        match self.now(change) {
            State::Directory { mode } if change.before.is_directory() || change.after.is_directory() => {
                set_mode(&change.path, mode | OWNER_ACCESS)
            }
            State::Absent if is_swap(change) => Ok(()),
            now if now == change.before || now == change.after => Ok(()),
            _ => Err(changed_since()),
        }
    }

    /// Removes what cannot simply be renamed over.
    fn clear(&self, change: &Change) -> io::Result<()> {
        if change.after != State::Absent && !is_swap(change) {
            return Ok(());
        }
        match (self.now(change), &change.before) {
            (State::Directory { .. }, State::Directory { mode }) => {
                fs::remove_dir(&change.path).or_else(|error| set_mode(&change.path, *mode).and(Err(error)))
            }
            (State::Absent, _) => Ok(()),
            (now, before) if now == *before && !before.is_any_folder() => fs::remove_file(&change.path),
            _ => Ok(()),
        }
    }

    /// `folders` says where each left-out folder is.
    fn create(&self, change: &Change, folders: &HashMap<Identity, PathBuf>) -> io::Result<()> {
        let Change { path, after, .. } = change;
        let now = self.now(change);
        let leaves_later = *after == State::Absent && now.is_any_folder();
        if now == *after || now.is_directory() && after.is_directory() || leaves_later {
            return Ok(());
        }
        if now != change.before && now != State::Absent {
            return Err(changed_since());
        }
        let folder = path.parent().unwrap_or(path);
        if !folder.canonical().is_ok_and(|real| real == folder && real.is_dir()) {
            return Err(failure(Reason::Blocked));
        }
        let staged = folder.join(STAGED_NAME);
        unless_missing(fs::remove_file(&staged))?;
        let result = match after {
            State::Absent | State::Unsaved(_) => return Err(changed_since()),
            State::Directory { .. } => return fs::create_dir(path),
            State::LeftOut(folder) if after.is_any_folder() => {
                let source = folders.get(&folder.id).filter(|source| Identity::at(source) == Some(folder.id));
                return fs::rename(source.filter(|_| now == State::Absent).ok_or_else(changed_since)?, path);
            }
            State::LeftOut(file) => self.vault.restore(file.id, &staged),
            State::Symlink(target) => platform::symlink(target, &staged),
            State::File { blob, mode } => {
                let bytes = self.store.get(*blob).map_err(failure)?;
                if change.linked && now.blob().is_some() {
                    return set_mode(path, mode | 0o200)
                        .and(file::write(path, &bytes))
                        .and(set_mode(path, *mode));
                }
                stage(&staged, path, &bytes, *mode)
            }
        };
        result
            .and_then(|()| file::put_in_place(&staged, path))
            .inspect_err(|_| drop(fs::remove_file(&staged)))
    }
}

/// Tries `action` on each move that has not failed yet.
fn pass<'a>(
    moves: impl Iterator<Item = &'a mut (Change, io::Result<()>)>,
    action: impl Fn(&Change) -> io::Result<()>,
) {
    for (change, result) in moves.filter(|(_, result)| result.is_ok()) {
        *result = action(change);
    }
}

/// A folder that is to go may still hold a left-out one that is to move.
fn unless_in_use(change: &Change, error: io::Error) -> io::Result<()> {
    if error.kind() == ErrorKind::DirectoryNotEmpty && change.after == State::Absent {
        Ok(())
    } else {
        Err(error)
    }
}

/// Whether a folder takes the place of a file or the reverse, which no rename can do.
fn is_swap(change: &Change) -> bool {
    change.before.is_any_folder() != change.after.is_any_folder()
}

fn missing_folders(changes: &[Change]) -> Vec<Change> {
    let planned: BTreeSet<_> = changes.iter().map(|change| &*change.path).collect();
    let restored = changes.iter().filter(|change| change.after != State::Absent);
    let needed: BTreeSet<_> = restored.flat_map(|change| change.path.ancestors().skip(1)).collect();
    let missing = needed.difference(&planned).filter(|folder| folder.symlink_metadata().is_err());
    let creation = |folder: &&Path| {
        Change::new(folder.into(), State::Absent, State::Directory { mode: NEW_FOLDER_MODE })
    };
    missing.map(creation).collect()
}

fn stage(staged: &Path, replaced: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    let mut file = platform::private_options().write(true).create_new(true).open(staged)?;
    file.write_all(bytes)?;
    if replaced.symlink_metadata().is_ok_and(|old| old.is_file()) {
        // The content matters more than an owner that cannot be kept.
        let _ = platform::imitate(&file, staged, replaced);
    }
    platform::set_mode_of(&file, mode)?;
    file.sync_data()
}

fn set_folder_mode(change: &Change) -> io::Result<()> {
    if let State::Directory { mode } = change.after { set_mode(&change.path, mode) } else { Ok(()) }
}

fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    if platform::stat(path)?.mode & 0o7777 == mode {
        return Ok(());
    }
    platform::set_mode(path, mode)
}

fn changed_since() -> io::Error {
    io::Error::other("it has changed since the rewind was planned")
}

fn failure(reason: Reason) -> io::Error {
    io::Error::other(reason.to_string())
}
