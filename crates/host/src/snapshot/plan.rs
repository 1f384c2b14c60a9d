//! Works out what taking back some steps would do to each file, without changing any.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::display::Differ;
use super::history::{Event, condensed, histories};
use super::leaf::Leaf;
use super::safeguards::is_worth_keeping;
use super::store::Purpose;
use super::{Blob, Change, GitChange, Origin, Reason, Snapshots, State, Step, merge};
use crate::file::FileChange;

#[derive(Debug, Clone)]
pub struct Plan {
    /// By path. What is already as it should be is not listed.
    pub files: Vec<PlannedFile>,
    pub(super) git: Vec<GitChange>,
    /// The branch that the last of the steps was made on, and the present one, if they differ.
    pub branches: Option<(String, String)>,
}

#[derive(Debug, Clone)]
pub struct PlannedFile {
    pub path: PathBuf,
    pub outcome: Outcome,
    /// Why it is asked about as a conflict, if not for a later change.
    pub doubt: Option<Origin>,
    /// It cannot be restored, and something of value is gone with it.
    pub is_loss: bool,
    /// From the file as it is to the file as it would be; for a conflict, if it is resolved by restoring.
    /// `None` for a folder and for what cannot be restored.
    pub preview: Option<FileChange>,
    pub(super) current: State,
    pub(super) target: State,
    /// Where a left-out target is now.
    pub(super) source: Option<PathBuf>,
    pub(super) linked: bool,
    pub(super) is_of_git: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// Only the agent changed it.
    Restore,
    /// The user changed it too, and those changes stay.
    Merge,
    /// Undoing the agent's change would lose somebody else's, or may.
    Conflict,
    CannotRestore(Reason),
}

/// What a plan depends on besides its steps.
pub(super) struct Context<'a> {
    pub(super) git: &'a [GitChange],
    /// Whether a step was made on another branch than the present one.
    pub(super) is_elsewhere: &'a dyn Fn(&Step) -> bool,
}

impl PlannedFile {
    pub(super) fn is_possible(&self) -> bool {
        !matches!(self.outcome, Outcome::CannotRestore(_))
    }

    pub(super) fn give_up(&mut self, reason: Reason, is_loss: bool) {
        (self.outcome, self.target, self.is_loss) =
            (Outcome::CannotRestore(reason), self.current.clone(), is_loss);
    }
}

impl Snapshots {
    /// Plans to undo `steps`, given oldest first. Those of earlier rewinds belong among them.
    ///
    /// `git` is from [`Self::plan_git`], for the repositories that go back too. Elsewhere, what git wrote stays.
    pub fn plan_undo(&self, steps: &[Step], git: Vec<GitChange>) -> Plan {
        let branch_of = |step: &Step| step.project.as_ref()?.branch.clone();
        let present = self.project().and_then(|project| project.branch).filter(|_| git.is_empty());
        let is_elsewhere =
            |step: &Step| branch_of(step).zip(present.as_ref()).is_some_and(|(then, now)| then != *now);
        let mut files = self.plan_files(steps, &Context { git: &git, is_elsewhere: &is_elsewhere });
        let mut differ = Differ::new(self);
        // Conflicts come first in the budget for diffs, as the user must decide on them.
        for outcome in [Outcome::Conflict, Outcome::Merge, Outcome::Restore] {
            for file in files.iter_mut().filter(|file| file.outcome == outcome) {
                file.preview = differ.diff(&file.path, &file.current, &file.target);
            }
        }
        let last = steps.iter().rfind(|step| !step.is_empty()).filter(|step| is_elsewhere(step));
        Plan { files, branches: last.and_then(branch_of).zip(present.clone()), git }
    }

    pub(super) fn plan_files(&self, steps: &[Step], context: &Context) -> Vec<PlannedFile> {
        let histories = histories(steps);
        let going_back: HashSet<_> = context.git.iter().map(|change| &*change.root).collect();
        let repositories: HashSet<_> =
            steps.iter().flat_map(|step| &step.git).map(|change| &*change.root).collect();
        let has_user_switched = steps.iter().rfind(|step| !step.is_empty()).is_some_and(context.is_elsewhere);
        let plan = |(path, history): (&&Path, &Vec<Event>)| {
            let repository = path.ancestors().find(|above| repositories.contains(above));
            let mut file =
                self.plan_history(history, repository.is_some_and(|root| going_back.contains(root)))?;
            let was_elsewhere = |event: &Event| (context.is_elsewhere)(&steps[event.step]);
            // A branch that the agent made from its own work has the same files.
            let has_other_version =
                has_user_switched || history.iter().any(|event| event.change.origin.is_of_git());
            if file.outcome == Outcome::Merge && has_other_version && history.iter().any(was_elsewhere) {
                (file.outcome, file.doubt) = (Outcome::Conflict, Some(Origin::OtherBranch));
            }
            Some(file)
        };
        let mut files: Vec<_> = histories.iter().filter_map(plan).collect();
        self.safeguard(&mut files, &histories);
        self.store.settle_if_grown();
        files
    }

    /// What is at `path` now, in the form of one of `known` if that names it. It is saved however full the
    /// store is, so that a rewind can be undone.
    pub(super) fn observe<'a>(&self, path: &Path, known: impl IntoIterator<Item = &'a State>) -> State {
        let known: Vec<_> = known.into_iter().collect();
        let id = super::Identity::at(path)
            .filter(|id| known.iter().any(|state| state.id().is_some_and(|it| it.resembles(*id))));
        // A file that is recognised need not be read.
        let file_bytes = if id.is_some() { 0 } else { self.config.limits.file_bytes };
        Leaf::observe(path, super::leaf::Saver { file_bytes, ..self.saver(Purpose::Rewind) })
            .into_one_of(path, known)
    }

    /// A change that may be somebody else's counts as theirs. If that leaves nothing to do, it is asked about.
    fn plan_history(&self, history: &[Event], git_goes_back: bool) -> Option<PlannedFile> {
        let changes =
            history.iter().map(|event| event.change).filter(|it| git_goes_back || it.origin != Origin::Git);
        let is_sure =
            |change: &&Change| change.origin == Origin::Agent || git_goes_back && change.origin.is_of_git();
        let is_of_git = changes.clone().any(|change| change.origin.is_of_git());
        let sure = self.plan_file(&condensed(changes.clone().filter(is_sure)));
        let file = match changes.clone().rfind(|change| !is_sure(change)) {
            Some(doubtful)
                if sure
                    .as_ref()
                    .is_none_or(|file| !matches!(file.outcome, Outcome::Restore | Outcome::Merge)) =>
            {
                let mut file = self.plan_file(&condensed(changes)).or(sure)?;
                if file.is_possible() {
                    (file.outcome, file.doubt) = (Outcome::Conflict, Some(doubtful.origin));
                }
                file
            }
            _ => sure?,
        };
        Some(PlannedFile { is_of_git, ..file })
    }

    fn plan_file(&self, history: &[Change]) -> Option<PlannedFile> {
        let first = history.first()?;
        let current =
            self.observe(&first.path, history.iter().flat_map(|change| [&change.before, &change.after]));
        let mut file = PlannedFile {
            path: first.path.clone(),
            outcome: Outcome::Restore,
            doubt: None,
            is_loss: false,
            preview: None,
            target: current.clone(),
            current,
            source: None,
            linked: history.iter().all(|change| change.linked),
            is_of_git: false,
        };
        match self.undo_all(history, file.current.clone()) {
            Ok((target, _)) if target == file.current => return None,
            Ok(undone) => (file.target, file.outcome) = undone,
            Err(reason) => {
                let existed = first.before != State::Absent && !first.before.is_directory();
                file.give_up(reason, existed && is_worth_keeping(&first.path, reason));
            }
        }
        Some(file)
    }

    fn undo_all(&self, history: &[Change], mut state: State) -> Result<(State, Outcome), Reason> {
        let mut worst = Outcome::Restore;
        for change in history.iter().rev() {
            let outcome;
            (state, outcome) = self.undo(change, state)?;
            if worst != Outcome::Conflict && outcome != Outcome::Restore {
                worst = outcome;
            }
        }
        state.blob().map(|blob| self.store.renew(blob).and_then(|()| self.store.get(blob))).transpose()?;
        Ok((state, worst))
    }

    fn undo(&self, Change { before, after, .. }: &Change, now: State) -> Result<(State, Outcome), Reason> {
        use State::{Absent, Directory, File, Unsaved};
        let mode = |older: u32, base: u32, current: u32| if current == base { older } else { current };
        Ok(match (before, after, &now) {
            (Unsaved(reason), ..) | (_, _, Unsaved(reason)) => return Err(*reason),
            _ if now.is_like(before) || now.is_like(after) => (before.clone(), Outcome::Restore),
            (Absent | Directory { .. }, Unsaved(reason), _) => return Err(*reason),
            (_, State::LeftOut(folder), Directory { .. }) if after.is_any_folder() => {
                return Err(folder.reason);
            }
            (Absent, Directory { .. }, Directory { .. }) => (Absent, Outcome::Restore),
            (
                File { blob: older, mode: was },
                File { blob: base, mode: became },
                File { blob: current, mode: is },
            ) => {
                let (blob, outcome) = self.merge(*older, *base, *current)?;
                let modes_clash = was != became && is != became && is != was;
                match modes_clash {
                    true => (File { blob, mode: *was }, Outcome::Conflict),
                    false => (File { blob, mode: mode(*was, *became, *is) }, outcome),
                }
            }
            _ => (before.clone(), Outcome::Conflict),
        })
    }

    fn merge(&self, older: Blob, base: Blob, current: Blob) -> Result<(Blob, Outcome), Reason> {
        if current == base || current == older {
            return Ok((older, Outcome::Merge));
        }
        if older == base {
            return Ok((current, Outcome::Merge));
        }
        let merged =
            merge::revert(&self.store.get(older)?, &self.store.get(base)?, &self.store.get(current)?);
        let blob = self.store.put(Blob(blake3::hash(&merged.bytes)), &merged.bytes, Purpose::Rewind)?;
        Ok((blob, if merged.has_conflict { Outcome::Conflict } else { Outcome::Merge }))
    }
}
