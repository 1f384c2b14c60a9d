//! Checks the files of a plan against each other, so that a rewind never makes things worse.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::Path;

use super::history::Event;
use super::{Identity, Origin, Outcome, PlannedFile, Reason, Snapshots, State, coverage};
use crate::file::is_binary;

type Histories<'a> = BTreeMap<&'a Path, Vec<Event<'a>>>;

impl Snapshots {
    /// `files` are sorted by path.
    pub(super) fn safeguard(&self, files: &mut Vec<PlannedFile>, histories: &Histories) {
        self.find_left_out(files);
        keep_repositories_whole(files);
        self.spare_only_copies(files, histories);
        mind_the_folders(files);
    }

    /// What was left out can come back only from the vault, or from where the steps moved it.
    fn find_left_out(&self, files: &mut [PlannedFile]) {
        let wanted: HashSet<_> =
            files.iter().filter(|it| it.is_possible()).filter_map(|it| it.target.id()).collect();
        let is_leaving =
            |file: &&PlannedFile| !wanted.is_empty() && file.is_possible() && file.current != State::Absent;
        let present =
            files.iter().filter(is_leaving).filter_map(|it| Some((Identity::at(&it.path)?, it.path.clone())));
        let present: HashMap<_, _> = present.filter(|(id, _)| wanted.contains(id)).collect();
        for file in files.iter_mut().filter(|file| file.is_possible()) {
            if let Some(id) = file.target.id() {
                file.source = present.get(&id).cloned();
            }
            let cannot_come =
                file.target.id().is_some_and(|id| file.source.is_none() && !self.vault.holds(id));
            let cannot_go = file.current.folder_id().is_some_and(|id| !wanted.contains(&id));
            if let Some(reason) = cannot_come
                .then(|| file.target.unsaved())
                .or(cannot_go.then(|| file.current.unsaved()))
                .flatten()
            {
                file.give_up(reason, cannot_come && is_worth_keeping(&file.path, reason));
            }
        }
    }

    /// When something cannot come back, a file that the steps made may be all that is left of it.
    fn spare_only_copies(&self, files: &mut [PlannedFile], histories: &Histories) {
        let lost = files
            .iter()
            .filter(|file| file.is_loss)
            .filter_map(|file| Some((histories.get(&*file.path)?, file.path.clone())));
        let lost: Vec<_> =
            lost.map(|(history, path)| (history.last().map_or(0, |event| event.step), path)).collect();
        let Some(last_loss) = lost.iter().map(|(step, _)| *step).max() else { return };
        let losing_steps: HashSet<_> = lost.iter().map(|(step, _)| *step).collect();
        let stem = |path: &Path| path.file_prefix().map(ToOwned::to_owned);
        let stems: HashSet<_> = lost.iter().map(|(_, path)| stem(path)).collect();
        let returning: Vec<_> =
            files.iter().filter(|it| it.is_possible()).map(|it| it.target.clone()).collect();
        let returning_blobs: HashSet<_> = returning.iter().filter_map(State::blob).collect();
        let returning_ids: HashSet<_> = returning.iter().filter_map(State::id).collect();

        for file in
            files.iter_mut().filter(|file| file.outcome == Outcome::Restore && file.target == State::Absent)
        {
            let is_packed = match &file.current {
                State::File { blob, .. } if returning_blobs.contains(blob) => continue,
                _ if Identity::at(&file.path).is_some_and(|id| returning_ids.contains(&id)) => continue,
                State::File { blob, .. } => self.store.get(*blob).is_ok_and(|bytes| is_binary(&bytes)),
                other if other.file_id().is_some() => true,
                _ => continue,
            };
            let may_hold_it = |event: &Event| {
                losing_steps.contains(&event.step)
                    || event.step < last_loss && (is_packed || stems.contains(&stem(&file.path)))
            };
            if histories.get(&*file.path).is_some_and(|history| history.iter().any(may_hold_it)) {
                (file.outcome, file.doubt) = (Outcome::Conflict, Some(Origin::OnlyCopy));
            }
        }
    }
}

pub(super) fn is_worth_keeping(path: &Path, reason: Reason) -> bool {
    !matches!(reason, Reason::BuildFolder | Reason::Special)
        && !path.file_name().is_some_and(coverage::is_disposable)
}

/// A repository that the steps made or brought in cannot be taken away, so its files stay with it.
fn keep_repositories_whole(files: &mut Vec<PlannedFile>) {
    let is_staying_data = |file: &&PlannedFile| {
        !file.is_possible()
            && file.current != State::Absent
            && file.path.file_name().is_some_and(coverage::is_repository_data)
    };
    let tops: HashSet<_> = files
        .iter()
        .filter(is_staying_data)
        .filter_map(|file| Some(file.path.parent()?.to_owned()))
        .collect();
    let mut whole = HashSet::new();
    for folder in files.iter_mut().filter(|file| tops.contains(&file.path) && !file.target.is_directory()) {
        folder.give_up(Reason::Repository, false);
        whole.insert(folder.path.clone());
    }
    files.retain(|file| !file.path.ancestors().skip(1).any(|above| whole.contains(above)));
}

/// A folder can go only if all in it does, and a file can come back only below folders.
///
/// Conflicts count as resolved in whichever way clears the path; applying the plan checks again.
fn mind_the_folders(files: &mut Vec<PlannedFile>) {
    let mut targets: HashMap<_, _> =
        files.iter().map(|file| (file.path.clone(), file.target.clone())).collect();
    for file in
        files.iter_mut().rev().filter(|file| file.current.is_directory() && !file.target.is_directory())
    {
        let mut entries = fs::read_dir(&file.path).into_iter().flatten().flatten();
        if entries.any(|entry| targets.get(&entry.path()) != Some(&State::Absent)) {
            if file.target != State::Absent {
                file.give_up(Reason::Blocked, true);
            }
            file.target = file.current.clone();
            targets.remove(&file.path);
        }
    }
    files.retain(|file| file.target != file.current || !file.is_possible());

    let is_in_the_way = |folder: &Path| match targets.get(folder) {
        Some(target) => !target.is_any_folder() && *target != State::Absent,
        None => folder.symlink_metadata().is_ok_and(|found| !found.is_dir()),
    };
    for file in files.iter_mut().filter(|file| file.target != State::Absent) {
        if file.path.ancestors().skip(1).any(is_in_the_way) {
            file.give_up(Reason::Blocked, true);
        }
    }
}
