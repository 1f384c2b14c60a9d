//! Finds and ends all the processes that a child started.
//!
//! A process belongs to a tree if it was seen in it before, if its environment holds the tree's mark,
//! or if its parent or its session's leader belongs. A bare process id is never trusted after its
//! owner has been reaped, since the kernel may have given it to a stranger.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal};

use super::table::{self, Identity};
use crate::Env;
use crate::lock;

pub(super) const MARK: &str = "NIBIRU_TREE";
/// How long a process may take over SIGTERM; git and package managers remove their lock files in it.
const GRACE: Duration = Duration::from_secs(1);
const LOOK_AGAIN: Duration = Duration::from_millis(2);
/// A tree that forks as fast as it is killed is given up on after this many rounds.
const KILL_ROUNDS: usize = 50;

static TREES: Mutex<Vec<Arc<Tree>>> = Mutex::new(Vec::new());

/// Ends every child and all that they left behind. Call it once, as the program exits.
/// It blocks for a second at most, and only if something ignores SIGTERM.
pub fn end_all() {
    let trees = std::mem::take(&mut *lock(&TREES));
    if trees.is_empty() {
        return;
    }
    Tree::of_all(trees.iter().map(|tree| &**tree)).end();
}

#[derive(Default)]
pub(super) struct Tree {
    leaders: HashSet<u32>,
    marks: HashSet<String>,
    seen: Mutex<HashSet<Identity>>,
}

impl Tree {
    /// Adds a fresh mark to a child's environment, after those of any nibiru above this one.
    pub(super) fn mark(env: &mut Env) -> String {
        let mark = format!("{:016x}", RandomState::new().hash_one(std::process::id()));
        env.set(MARK, env.get(MARK).map_or(mark.clone(), |outer| format!("{outer}:{mark}")));
        mark
    }

    pub(super) fn of_all<'a>(trees: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let marks = trees.clone().flat_map(|tree| tree.marks.clone()).collect();
        let seen = trees.clone().flat_map(|tree| lock(&tree.seen).clone()).collect();
        Self { leaders: trees.flat_map(|tree| tree.leaders.clone()).collect(), marks, seen: Mutex::new(seen) }
    }

    pub(super) fn is_led_by(&self, process: u32) -> bool {
        self.leaders.contains(&process)
    }

    pub(super) fn watch(leader: u32, mark: String) -> Arc<Self> {
        let seen = Mutex::new(table::identify(leader).into_iter().collect());
        let tree = Arc::new(Self { leaders: HashSet::from([leader]), marks: HashSet::from([mark]), seen });
        lock(&TREES).push(tree.clone());
        tree
    }

    /// Notes who is left in the leader's session, while its id can still be trusted.
    pub(super) fn leader_exited(&self, leader: u32) {
        if pid(leader).is_some_and(|group| rustix::process::test_kill_process_group(group).is_ok()) {
            let left = table::read().into_iter().filter(|process| process.session == leader);
            lock(&self.seen).extend(left.map(|process| process.identity));
        }
    }

    pub(super) fn forget(self: &Arc<Self>) {
        lock(&TREES).retain(|tree| !Arc::ptr_eq(tree, self));
    }

    pub(super) fn end(&self) {
        let mut members = self.victims();
        if members.is_empty() {
            return;
        }
        send(&members, Signal::TERM);
        send(&members, Signal::CONT);
        let deadline = Instant::now() + GRACE;
        while !members.is_empty() && Instant::now() < deadline {
            std::thread::sleep(LOOK_AGAIN);
            members.retain(|member| table::identify(member.pid) == Some(*member));
        }
        self.kill();
    }

    pub(super) fn kill(&self) {
        for _ in 0..KILL_ROUNDS {
            let members = self.victims();
            if members.is_empty() {
                return;
            }
            send(&members, Signal::KILL);
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// Those that may be ended.
    fn victims(&self) -> Vec<Identity> {
        let members = self.members().into_iter().map(|process| process.identity);
        members.filter(|identity| !lock(&super::daemons::SPARED).contains(identity)).collect()
    }

    pub(super) fn members(&self) -> Vec<table::Process> {
        let mut seen = lock(&self.seen);
        let (mut found, mut others): (Vec<_>, Vec<_>) = table::read().into_iter().partition(|process| {
            seen.contains(&process.identity)
                || table::variable(process.identity.pid, MARK)
                    .is_some_and(|marks| marks.split(':').any(|mark| self.marks.contains(mark)))
        });
        let mut kin = HashSet::new();
        let mut members = Vec::new();
        while !found.is_empty() {
            kin.extend(found.iter().map(|process| process.identity.pid));
            // Not any session: the user's own build daemon may run a worker that has our mark.
            kin.extend(found.iter().map(|process| process.session).filter(|id| self.leaders.contains(id)));
            members.append(&mut found);
            (found, others) = others
                .into_iter()
                .partition(|process| kin.contains(&process.parent) || kin.contains(&process.session));
        }
        seen.extend(members.iter().map(|process| process.identity));
        members
    }
}

fn send(members: &[Identity], signal: Signal) {
    for member in members.iter().filter_map(|member| pid(member.pid)) {
        let _ = rustix::process::kill_process(member, signal);
    }
}

fn pid(number: u32) -> Option<Pid> {
    Pid::from_raw(number.try_into().ok()?)
}
