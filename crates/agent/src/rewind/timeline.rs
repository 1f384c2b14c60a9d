//! A session's log as the history of its files, and as the tree of its prompts.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use nibiru_host::snapshot::{Origin, Project, Step};
use nibiru_protocol::{Branch, RewindPoint};
use nibiru_session::{Checkpoint, Entry, EntryId, Leftover, Reader, Record};

#[derive(Default)]
pub struct Timeline {
    /// Of every branch, in the order logged.
    pub(super) prompts: Vec<Turn>,
    /// With the steps of rewinds, in the order logged.
    pub(super) checkpoints: Vec<Checkpoint>,
    /// The last prompt whose changes are in the files.
    standing: Option<usize>,
    /// What the last rewind left of the turn at this index, if no file has changed since.
    unfinished: Option<(usize, Vec<Leftover>)>,
    /// For steps of version 1, which do not name their project.
    project: Option<Project>,
    /// The rewinds that can be redone, the latest last.
    rewinds: Vec<Rewind>,
    /// For each entry, its time and the last prompt on its path.
    places: HashMap<EntryId, (Timestamp, Option<usize>)>,
    /// The end of each branch, the current one last.
    leaves: Vec<EntryId>,
}

pub(super) struct Turn {
    pub(super) id: String,
    pub(super) text: String,
    /// The entry that the conversation goes back to.
    pub(super) before: Option<EntryId>,
    pub(super) first_checkpoint: usize,
    time: Timestamp,
    /// The prompt before it on its branch.
    previous: Option<usize>,
    standing_before: Option<usize>,
    files: HashSet<std::path::PathBuf>,
    /// The `at` of its last step that changed anything.
    changed_at: u64,
}

/// A turn whose changes, or some of them, are in the files.
pub struct Standing<'a> {
    pub prompt_id: &'a str,
    pub text: &'a str,
    /// In microseconds since 1970.
    pub changed_at: u64,
}

struct Rewind {
    /// More than one if it took several tries.
    checkpoints: Vec<usize>,
    standing_before: Option<usize>,
    standing_after: Option<usize>,
}

impl Timeline {
    pub fn read(reader: &Reader) -> Self {
        let mut timeline = Self { leaves: reader.leaves(), ..Self::default() };
        let mut last = None;
        for entry in reader.all() {
            // An entry whose parent is damaged follows the one before it.
            last = entry.parent.and_then(|parent| timeline.places.get(&parent)).map_or(last, |place| place.1);
            let (id, time) = (entry.id, entry.time);
            last = timeline.add(entry, last).or(last);
            timeline.places.insert(id, (time, last));
        }
        timeline
    }

    /// Returns the index of the entry if it is a prompt.
    fn add(&mut self, entry: Entry, previous: Option<usize>) -> Option<usize> {
        match entry.record {
            Record::Prompt(prompt) => {
                self.prompts.push(Turn {
                    text: prompt.typed_text(),
                    id: prompt.uuid,
                    before: entry.parent,
                    first_checkpoint: self.checkpoints.len(),
                    time: entry.time,
                    previous,
                    standing_before: self.standing,
                    files: HashSet::new(),
                    changed_at: 0,
                });
                return Some(self.prompts.len() - 1);
            }
            Record::Start(start) => self.project = Some(Project { root: start.cwd, id: None, branch: None }),
            Record::Checkpoint(checkpoint) => self.add_checkpoint(checkpoint),
            Record::Rewind { prompt, step, left } => self.add_rewind(&prompt, step, left),
            Record::Redo { step, left } => {
                let checkpoint = self.push_rewind_step(step);
                self.unfinished = None;
                if left.contains(&Leftover::Failures) {
                    self.rewinds
                        .last_mut()
                        .into_iter()
                        .for_each(|rewind| rewind.checkpoints.push(checkpoint));
                } else if let Some(rewind) =
                    self.rewinds.pop().filter(|it| it.standing_after == self.standing)
                {
                    self.standing = rewind.standing_before;
                }
            }
            _ => {}
        }
        None
    }

    fn add_checkpoint(&mut self, mut checkpoint: Checkpoint) {
        let step = &mut checkpoint.step;
        step.project = step.project.take().or_else(|| self.project.clone());
        for change in step.changes.iter_mut().filter(|it| checkpoint.was_long && it.origin == Origin::Agent) {
            change.origin = Origin::LongCommand;
        }
        if let Some(turn) = self.prompts.last_mut().filter(|_| !step.is_empty()) {
            let files =
                step.changes.iter().filter(|change| !change.is_of_folder() && change.origin != Origin::Git);
            turn.files.extend(files.map(|change| change.path.clone()));
            turn.changed_at = step.at;
            (self.standing, self.unfinished) = (Some(self.prompts.len() - 1), None);
        }
        self.checkpoints.push(checkpoint);
    }

    fn add_rewind(&mut self, prompt_id: &str, step: Step, left: Vec<Leftover>) {
        let checkpoint = self.push_rewind_step(step);
        let turn = self.prompts.iter().rposition(|turn| turn.id == prompt_id);
        let is_another_try = self.unfinished.take().is_some_and(|(last, _)| Some(last) == turn);
        self.unfinished = turn.filter(|_| !left.is_empty()).map(|turn| (turn, left));
        if let Some(rewind) = self.rewinds.last_mut().filter(|_| is_another_try) {
            return rewind.checkpoints.push(checkpoint);
        }
        let standing_before = self.standing;
        self.standing = turn.map_or(self.standing, |turn| self.prompts[turn].standing_before);
        self.rewinds.push(Rewind {
            checkpoints: vec![checkpoint],
            standing_before,
            standing_after: self.standing,
        });
    }

    fn push_rewind_step(&mut self, step: Step) -> usize {
        let project = step.project.or_else(|| self.project.clone());
        self.checkpoints.push(Step { is_rewind: true, project, ..step }.into());
        self.checkpoints.len() - 1
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.checkpoints.iter().map(|checkpoint| &checkpoint.step).filter(|step| !step.is_empty())
    }

    /// Those of the turn that began with this prompt.
    pub fn steps_of(&self, prompt_id: &str) -> impl Iterator<Item = &Step> {
        let at = self.prompts.iter().rposition(|turn| turn.id == prompt_id).unwrap_or(self.prompts.len());
        let [start, end] = [at, at + 1]
            .map(|at| self.prompts.get(at).map_or(self.checkpoints.len(), |it| it.first_checkpoint));
        self.checkpoints[start..end].iter().map(|checkpoint| &checkpoint.step).filter(|step| !step.is_rewind)
    }

    /// The last turn whose changes have not been undone. One that was undone in part counts if any of `wanted` is left.
    pub fn last_change(&self, wanted: &[Leftover]) -> Option<Standing<'_>> {
        let unfinished =
            self.unfinished.as_ref().filter(|(_, left)| left.iter().any(|it| wanted.contains(it)));
        let turn = &self.prompts[unfinished.map(|(turn, _)| *turn).or(self.standing)?];
        Some(Standing { prompt_id: &turn.id, text: &turn.text, changed_at: turn.changed_at })
    }

    /// The steps of the last rewind that can be taken back, oldest first.
    pub fn last_rewind(&self) -> Vec<&Step> {
        let checkpoints = self.rewinds.last().into_iter().flat_map(|rewind| &rewind.checkpoints);
        checkpoints.map(|index| &self.checkpoints[*index].step).collect()
    }

    pub(super) fn require(&self, prompt_id: &str) -> Result<&Turn, String> {
        self.prompts
            .iter()
            .rfind(|turn| turn.id == prompt_id)
            .ok_or_else(|| format!("This session has no prompt with the id {prompt_id}."))
    }

    /// The prompts of the current branch, oldest first.
    pub fn points(&self) -> Vec<RewindPoint> {
        let last = self.leaves.last().and_then(|leaf| self.place(*leaf).1);
        let point = |turn: &Turn| RewindPoint {
            prompt_id: turn.id.clone(),
            text: turn.text.clone(),
            time: turn.time,
            files_changed: turn.files.len(),
        };
        let mut points: Vec<_> = self.back_from(last).map(point).collect();
        points.reverse();
        points
    }

    /// Newest first. A branch that was left with no prompt of its own is not worth returning to.
    pub(super) fn branches(&self) -> Vec<Branch> {
        let mut covered: HashSet<_> = self.prompts.iter().map(|turn| turn.previous).collect();
        let branch = |(age, &leaf): (usize, &EntryId)| {
            let (time, last) = self.place(leaf);
            let last_prompt = self.back_from(last).next().map(|turn| turn.text.clone()).unwrap_or_default();
            let branch = Branch {
                leaf,
                last_prompt,
                prompts: self.back_from(last).count(),
                time,
                is_current: age == 0,
            };
            (covered.insert(last) || branch.is_current).then_some(branch)
        };
        self.leaves.iter().rev().enumerate().filter_map(branch).collect()
    }

    /// An entry that cannot be read stands where the one before it does.
    fn place(&self, entry: EntryId) -> (Timestamp, Option<usize>) {
        let nearest =
            || self.places.iter().filter(|(id, _)| **id < entry).max_by_key(|(id, _)| **id).map(|(_, it)| it);
        self.places.get(&entry).or_else(nearest).copied().unwrap_or_default()
    }

    fn back_from(&self, last: Option<usize>) -> impl Iterator<Item = &Turn> {
        std::iter::successors(last, |&index| self.prompts[index].previous).map(|index| &self.prompts[index])
    }
}
