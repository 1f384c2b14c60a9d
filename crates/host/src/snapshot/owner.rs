//! Decides whose a change is, from what each step that was open at the time knows of its own doings.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::activity::{Claim, Neighbour, Note};
use super::leaf::Stamp;
use super::recorder::Found;
use super::{Change, Origin, State, coverage};

/// The kernel stamps files by a clock that may lag by this many microseconds.
const CLOCK_TICK: u64 = 20_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    No,
    Possible,
    Certain,
}

/// What a step has noted about itself.
#[derive(Default)]
pub(super) struct Doings {
    pub(super) reach: Vec<PathBuf>,
    pub(super) began: Option<u64>,
    pub(super) is_traced: bool,
    pub(super) is_background: bool,
    pub(super) runs_git: bool,
    writes_repository: bool,
    /// When each path was last touched, and whether with all that is under it.
    pub(super) touched: HashMap<PathBuf, (u64, bool)>,
    mentioned: HashSet<PathBuf>,
}

/// All that bears on the changes which one step saw.
pub(super) struct Inquiry<'a> {
    pub(super) session: &'a str,
    pub(super) own: &'a Doings,
    /// When its first scan ended, and when its last began.
    pub(super) since: u64,
    pub(super) ended: u64,
    pub(super) is_long: bool,
    pub(super) long_step: Duration,
    /// The other open steps: those of this session, and those of others.
    pub(super) siblings: Vec<Doings>,
    pub(super) strangers: Vec<Doings>,
    pub(super) news: News,
}

/// From the steps that have ended meanwhile.
#[derive(Default)]
pub(super) struct News {
    /// What they have recorded, in the order in which they ended.
    pub(super) claims: HashMap<PathBuf, Vec<Claim>>,
    /// The repositories that other sessions have changed.
    pub(super) repositories: HashSet<PathBuf>,
}

impl Doings {
    /// Those of `session`, and those of others.
    pub(super) fn of_all(neighbours: &[Neighbour], session: &str) -> (Vec<Self>, Vec<Self>) {
        let of = |is_own: bool| {
            neighbours.iter().filter(|it| (it.session == session) == is_own).map(Self::of).collect()
        };
        (of(true), of(false))
    }

    fn of(neighbour: &Neighbour) -> Self {
        let mut doings = Self { reach: neighbour.reach.clone(), ..Self::default() };
        for note in neighbour.notes() {
            doings.learn(note);
        }
        doings
    }

    pub(super) fn learn(&mut self, note: Note) {
        match note {
            Note::Began(at) => self.began = Some(at),
            Note::Traced(is_traced) => self.is_traced = is_traced,
            Note::Background => self.is_background = true,
            Note::RunsGit => self.runs_git = true,
            Note::WritesRepository => self.writes_repository = true,
            Note::Touched { path, is_whole, at } => {
                let known = self.touched.entry(path.0).or_default();
                *known = (at, known.1 || is_whole);
            }
            Note::Mentioned(path) => drop(self.mentioned.insert(path.0)),
            Note::Opened { .. } | Note::Claimed(_) | Note::ChangedRepository(_) => {}
        }
    }

    /// `changed` is when the path last changed, if something is still there.
    fn evidence(&self, found: &Found, changed: Option<u64>, long_step: Duration) -> Evidence {
        let Change { path, before, after, .. } = &found.change;
        let Some(began) = self.began.filter(|began| changed.is_none_or(|at| at + CLOCK_TICK >= *began))
        else {
            return Evidence::No;
        };
        let is_new = *before == State::Absent;
        let is_mentioned = is_new && !self.is_traced && self.mentioned.contains(path);
        // Long after a step touched a file, somebody else may have been at it.
        let is_fresh = |touched: u64| {
            is_new && !self.is_background
                || changed.is_none_or(|at| Duration::from_micros(at.saturating_sub(touched)) <= long_step)
        };
        let escapes_tracing =
            found.is_untraceable || before.blob().is_some() && before.blob() == after.blob();
        match self.last_touch(path).or(is_mentioned.then_some(began)) {
            Some(touched) if is_fresh(touched) => Evidence::Certain,
            Some(_) => Evidence::Possible,
            None if self.is_traced && !escapes_tracing || !self.reaches(path) => Evidence::No,
            None => Evidence::Possible,
        }
    }

    fn last_touch(&self, path: &Path) -> Option<u64> {
        let touch_of =
            |above: &Path| self.touched.get(above).filter(|(_, is_whole)| *is_whole || above == path);
        path.ancestors().filter_map(touch_of).map(|(at, _)| *at).max()
    }

    /// A step does not reach into a worktree that lies inside its working directory.
    fn reaches(&self, path: &Path) -> bool {
        let within = |root: &PathBuf| {
            path.starts_with(root)
                && !path
                    .ancestors()
                    .skip(1)
                    .take_while(|above| above != root && above.starts_with(root))
                    .any(coverage::is_worktree)
        };
        self.reach.iter().any(within)
    }
}

impl Inquiry<'_> {
    /// The parts of a change that are this step's, or may be.
    pub(super) fn own_parts(&self, found: &Found) -> Vec<Change> {
        let change = &found.change;
        let Some(origin) = self.origin(found) else { return Vec::new() };
        let part = |before: &State, after: &State, origin| Change {
            before: before.clone(),
            after: after.clone(),
            origin,
            ..change.clone()
        };
        let (mut parts, mut state) = (Vec::new(), &change.before);
        let (claims, mut passed) = (self.claims_within(change), vec![state]);
        for Claim { session, began, step, change: theirs } in &claims {
            // Several steps may have seen one change, and each then reports it.
            if *state != theirs.before && passed.contains(&&theirs.after) {
                continue;
            }
            // A step that began earlier measures from a state that this one has not made.
            if *state != theirs.before && *began >= self.since && !passed.contains(&&theirs.before) {
                parts.push(Change { precedes: Some(*step), ..part(state, &theirs.before, origin) });
                state = &theirs.before;
            }
            // They could not tell either.
            if theirs.origin == Origin::OtherSession && session != self.session {
                parts.push(part(state, &theirs.after, theirs.origin));
            }
            passed.extend([&theirs.before, &theirs.after]);
            state = &theirs.after;
        }
        if *state != change.after || claims.is_empty() {
            parts.push(part(state, &change.after, origin));
        }
        parts
    }

    /// Whether what changed in a repository is this step's doing, and whether another session had a hand in it.
    pub(super) fn has_used_git_in(&self, root: &Path) -> (bool, bool) {
        let is_shared = self.news.repositories.contains(root)
            || self.strangers.iter().any(|it| it.runs_git && !it.is_background);
        let has_rival = is_shared || self.siblings.iter().any(|it| it.runs_git);
        // A script may run git too. In the sandbox, it is known whether git wrote anything.
        let may_have = !(self.is_long || self.own.is_background || has_rival);
        let could_write = !self.own.is_traced || self.own.writes_repository;
        (could_write && (self.own.runs_git || may_have), is_shared)
    }

    /// The claims on parts of `change`, in the order in which those were made.
    fn claims_within<'a>(&'a self, change: &'a Change) -> Vec<&'a Claim> {
        let mut claims: Vec<_> = self.news.claims.get(&change.path).into_iter().flatten().collect();
        // Claims also arrive for what happened just before the first scan, or just after the last.
        drop_lead_up(
            &mut claims,
            &change.before,
            |claim| claim.began < self.since,
            |change| (&change.before, &change.after),
        );
        claims.reverse();
        drop_lead_up(
            &mut claims,
            &change.after,
            |claim| claim.step > self.ended,
            |change| (&change.after, &change.before),
        );
        claims.reverse();

        // They arrive as their steps end, so only their states show the order.
        let (mut ordered, mut state) = (Vec::new(), &change.before);
        while !claims.is_empty() {
            let follows_none =
                |claim: &&Claim| !claims.iter().any(|other| other.change.after == claim.change.before);
            let next = claims.iter().position(|claim| claim.change.before == *state);
            let next = claims.remove(next.or_else(|| claims.iter().position(follows_none)).unwrap_or(0));
            state = &next.change.after;
            ordered.push(next);
        }
        ordered
    }

    /// `None` if it is somebody else's.
    fn origin(&self, found: &Found) -> Option<Origin> {
        let changed = Stamp::at(&found.change.path).ok().map(|stamp| stamp.changed());
        let evidence = |doings: &Doings| match doings.evidence(found, changed, self.long_step) {
            // As with the user, what changes during a step is the step's, and not a background command's.
            Evidence::Possible if doings.is_background => Evidence::No,
            other => other,
        };
        // A scan has shown the change within this step, so its time says nothing more.
        let own =
            self.own.evidence(found, changed.map(|at| at.max(self.own.began.unwrap_or(0))), self.long_step);
        let strangers = self.strangers.iter().map(evidence).max().unwrap_or(Evidence::No);
        let sure_sibling = self.siblings.iter().find(|sibling| evidence(sibling) == Evidence::Certain);
        let as_agents = found.change.origin;
        match (own, strangers) {
            (Evidence::No, _) | (Evidence::Possible, Evidence::Certain) => None,
            (Evidence::Certain, Evidence::Certain) => Some(Origin::OtherSession),
            (Evidence::Certain, _) => Some(as_agents),
            _ if found.change.before.unsaved().or(found.change.after.unsaved())
                == Some(super::Reason::Worktree) =>
            {
                None
            }
            // The sibling records it, unless it began too late to see all of it.
            _ if sure_sibling.is_some_and(|sibling| sibling.began < Some(found.first_seen)) => None,
            _ if sure_sibling.is_some() => Some(as_agents),
            _ if self.own.is_background => Some(Origin::Background),
            (_, Evidence::Possible) => Some(Origin::OtherSession),
            _ if self.is_long => Some(Origin::LongCommand),
            _ => Some(as_agents),
        }
    }
}

/// Removes the claims that only led up to `start`. `ends` gives the state that a change leaves and the one it reaches.
fn drop_lead_up<'a>(
    claims: &mut Vec<&'a Claim>,
    start: &'a State,
    may_be_outside: impl Fn(&Claim) -> bool,
    ends: fn(&Change) -> (&State, &State),
) {
    let (from, to) = (|claim: &'a Claim| ends(&claim.change).0, |claim: &'a Claim| ends(&claim.change).1);
    let mut later = vec![start];
    while let Some(next) =
        claims.iter().find(|claim| later.contains(&from(claim)) && !later.contains(&to(claim)))
    {
        later.push(to(next));
    }
    // Where the path has come back to an earlier state, only the order of arrival can tell.
    let first_later = claims.iter().position(|claim| from(claim) == start).unwrap_or(claims.len());
    let mut candidates: Vec<_> = claims.drain(..).enumerate().collect();
    let mut earlier = vec![start];
    while let Some(found) = candidates.iter().position(|(position, claim)| {
        may_be_outside(claim)
            && earlier.contains(&to(claim))
            && (*position < first_later || !later.contains(&from(claim)))
    }) {
        earlier.push(from(candidates.remove(found).1));
    }
    claims.extend(candidates.into_iter().map(|(_, claim)| claim));
}
