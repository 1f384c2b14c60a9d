//! The life of a step that may change anything, such as a command.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::activity::{AnyPath, Claim, Entry, Neighbour, Note};
use super::git::{Activity, RepositoryState};
use super::owner::{Doings, Inquiry, News};
use super::recorder::{Found, Occasion};
use super::witness::Watched;
use super::{Change, Origin, Snapshots, State, Step, Touch, now};
use crate::lock;

/// A step under way. Dropping it leaves its changes to the user.
#[must_use]
pub struct OpenStep(pub(super) Arc<Mutex<Progress>>);

/// What a command line says about itself.
#[derive(Debug, Clone, Default)]
pub struct Hints {
    pub touches: Vec<Touch>,
    /// Arguments that may be paths.
    pub mentions: Vec<PathBuf>,
    pub runs_git: bool,
    /// The sandbox will report each change before it is made, so nothing needs to be kept in advance.
    pub is_witnessed: bool,
}

#[derive(Default)]
pub(super) struct Progress {
    /// `None` if the shared record cannot be written.
    entry: Option<Entry>,
    pub(super) doings: Doings,
    /// Since when changes have been gathered.
    pub(super) since: u64,
    /// When the scan began that they are measured from.
    scanned: u64,
    pub(super) found: Vec<Found>,
    pub(super) watched: Watched,
    repositories: Vec<Arc<RepositoryState>>,
}

impl Progress {
    pub(super) fn note(&mut self, note: Note) {
        if let Some(entry) = &self.entry {
            entry.tell(&note);
        }
        self.doings.learn(note);
    }

    fn add_news_to(&mut self, news: &mut News) {
        for note in self.entry.as_mut().map(Entry::news).unwrap_or_default() {
            match note {
                // It was made, and written over, before this step began.
                Note::Claimed(claim) if claim.change.precedes.is_some_and(|at| at < self.scanned) => {}
                Note::Claimed(claim) => news.claims.entry(claim.change.path.clone()).or_default().push(claim),
                Note::ChangedRepository(root) => drop(news.repositories.insert(root.0)),
                _ => {}
            }
        }
    }
}

impl OpenStep {
    /// Something that the sandbox does not see, such as a hook, is about to be part of the step.
    pub fn end_tracing(&self) {
        lock(&self.0).note(Note::Traced(false));
    }

    /// The step goes on while the user and other steps work.
    pub fn move_to_background(&self) {
        lock(&self.0).note(Note::Background);
    }
}

impl Snapshots {
    /// Opens a step that may change anything. Steps may overlap, in this process and across processes.
    pub fn before_step(&self, hints: &Hints) -> OpenStep {
        let recorder = &mut *self.recorder();
        self.take_up_roots(recorder);
        let reach = recorder.roots();
        // Before the scan, so that all who end a step after it report to this one.
        let entry = self.board.open(&reach, &[]).ok();
        let scanned = now();
        self.scan(recorder, Occasion::BeforeStep);
        let repositories = recorder.repositories.states(&self.config.env);
        let mut progress = Progress { entry, repositories, scanned, since: now(), ..Progress::default() };
        progress.doings.reach = reach;
        for touch in &hints.touches {
            self.expect(recorder, &mut progress, touch, hints);
        }
        for path in &hints.mentions {
            progress.note(Note::Mentioned(AnyPath(path.clone())));
        }
        if hints.runs_git {
            progress.note(Note::RunsGit);
        }
        progress.since = now();
        progress.note(Note::Began(progress.since));
        let step = Arc::new(Mutex::new(progress));
        recorder.watch(&step);
        OpenStep(step)
    }

    pub fn after_step(&self, step: OpenStep) -> Step {
        let recorder = &mut *self.recorder();
        let done = self.collect(recorder, &step);
        // Under the lock, so that no sibling leaves a change to a step that has ended.
        drop(step);
        done
    }

    /// What a step that goes on has changed since it began, or since the last call.
    pub fn changes_so_far(&self, step: &OpenStep) -> Step {
        self.collect(&mut self.recorder(), step)
    }

    fn collect(&self, recorder: &mut super::Recorder, step: &OpenStep) -> Step {
        let ended = now();
        self.scan(recorder, Occasion::AfterStep);
        let progress = &mut *lock(&step.0);
        let since = std::mem::replace(&mut progress.since, ended);
        let before =
            std::mem::replace(&mut progress.repositories, recorder.repositories.states(&self.config.env));
        let activities = Activity::between(&before, &progress.repositories, &self.config.env);
        let mut found = by_path(std::mem::take(&mut progress.found));
        let mut news = News::default();
        progress.add_news_to(&mut news);
        self.add_reversals(&mut found, &mut news.claims, ended);
        let found = self.with_watched(found, &mut progress.watched, ended);

        let mut done = Step::new(Vec::new());
        if !found.is_empty() || !activities.is_empty() {
            let neighbours = self.board.neighbours(progress.entry.as_ref(), &progress.doings.reach);
            let (siblings, strangers) = Doings::of_all(&neighbours, &self.board.session);
            // Its own file last, or a step that ends just now would be missed.
            progress.add_news_to(&mut news);
            let long_step = self.config.limits.long_step;
            let is_long = Duration::from_micros(ended.saturating_sub(since)) > long_step;
            let (session, own) = (&*self.board.session, &progress.doings);
            let inquiry =
                Inquiry { session, own, since, ended, is_long, long_step, siblings, strangers, news };
            let mut changes: Vec<_> = found.iter().flat_map(|found| inquiry.own_parts(found)).collect();
            let mut git = Vec::new();
            for mut activity in activities {
                let (is_own, is_shared) = inquiry.has_used_git_in(&activity.change.root);
                activity.mark_its_files(&mut changes, is_own, self);
                activity.change.is_shared =
                    is_shared || activity.has_moves_far_from([since, ended], long_step);
                git.extend(is_own.then_some(activity.change));
            }
            done = Step { git, ..self.step_of(changes) };
            self.publish(&done, progress.scanned, &neighbours);
        }
        progress.scanned = ended;
        self.release_unneeded(std::mem::take(&mut progress.watched.kept), &done);
        done
    }

    /// A scan shows no change where one step's change has been reversed, perhaps by this one.
    fn add_reversals(
        &self,
        found: &mut BTreeMap<PathBuf, Found>,
        claims: &mut HashMap<PathBuf, Vec<Claim>>,
        at: u64,
    ) {
        claims.retain(|path, claims| {
            let (Some(first), Some(last), false) = (claims.first(), claims.last(), found.contains_key(path))
            else {
                return true;
            };
            let (original, latest) = (&first.change.before, &last.change.after);
            if original == latest || self.observe(path, [original]) != *original {
                return true;
            }
            let change = Change::new(path.clone(), latest.clone(), original.clone());
            found.insert(path.clone(), Found { change, first_seen: at, is_untraceable: false });
            false
        });
    }

    /// Tells the steps that are still open what is no longer theirs to record.
    pub(super) fn publish(&self, step: &Step, began: u64, neighbours: &[Neighbour]) {
        let session = &self.board.session;
        for neighbour in neighbours {
            let is_relevant = |change: &&Change| {
                change.origin != Origin::Background
                    && neighbour.reach.iter().any(|root| change.path.starts_with(root))
            };
            let claim = |change: &Change| Claim {
                session: session.clone(),
                began,
                step: step.at,
                change: change.clone(),
            };
            let mut notes: Vec<_> =
                step.changes.iter().filter(is_relevant).map(claim).map(Note::Claimed).collect();
            if neighbour.session != *session {
                notes.extend(step.git.iter().map(|git| Note::ChangedRepository(AnyPath(git.root.clone()))));
            }
            neighbour.tell(&notes);
        }
    }

    /// The contents may leave the trees, so from now on their age and their mark keep them.
    pub(super) fn step_of(&self, changes: Vec<Change>) -> Step {
        let mut step = Step::new(changes);
        for change in &mut step.changes {
            if let Some(Err(reason)) = change.before.blob().map(|blob| self.store.renew(blob)) {
                change.before = State::Unsaved(reason);
            }
            // Only a merge needs this one.
            let _ = change.after.blob().map(|blob| self.store.renew(blob));
        }
        self.store.settle_if_grown();
        // A short run can end before its baseline has begun.
        if !step.is_empty() {
            self.remember_root();
        }
        Step { project: self.project(), ..step }
    }
}

/// Joins what successive scans found at each path.
fn by_path(found: Vec<Found>) -> BTreeMap<PathBuf, Found> {
    let mut joined = BTreeMap::<PathBuf, Found>::new();
    for next in found {
        let Some(first) = joined.get_mut(&next.change.path) else {
            joined.insert(next.change.path.clone(), next);
            continue;
        };
        let (first, next) = (&mut first.change, next.change);
        // A file and a folder that swap places are found as a removal and a creation, in either order.
        if first.before == State::Absent && next.after == State::Absent && first.after != next.before {
            first.before = next.before;
        } else {
            first.after = next.after;
        }
        first.linked &= next.linked;
        if next.origin == Origin::OnlyCopy {
            first.origin = next.origin;
        }
    }
    joined.retain(|_, found| found.change.is_real());
    joined
}
