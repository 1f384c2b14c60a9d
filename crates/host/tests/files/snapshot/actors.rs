//! Two sessions with parallel subagents, the user and git, interleaved at random in one folder.
//!
//! Each actor has one line of every shared file, and files of its own. Every write is a text that occurs once.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use nibiru_host::snapshot::{Hints, OpenStep, Resolution, Snapshots, Step, Touch};
use proptest::prelude::*;

use super::{Project, list, undo};

const SHARED: [&str; 2] = ["shared-a", "shared-b"];
const USER: usize = 2;

#[derive(Debug, Clone, Copy)]
enum Deed {
    EditShared(usize),
    WriteOwn(usize),
    RemoveOwn(usize),
}

#[derive(Debug, Clone)]
enum Event {
    /// A subagent of a session starts a command, which may name its file. It is carried out by the next event
    /// of that subagent, and it ends with the one after.
    Command {
        session: usize,
        subagent: usize,
        deed: Deed,
        is_named: bool,
    },
    FileTool {
        session: usize,
        deed: Deed,
    },
    User(Deed),
    Git {
        actor: usize,
        script: &'static str,
    },
}

fn event() -> impl Strategy<Value = Event> {
    let deed = || {
        prop_oneof![
            (0..2usize).prop_map(Deed::EditShared),
            (0..2usize).prop_map(Deed::WriteOwn),
            (0..2usize).prop_map(Deed::RemoveOwn)
        ]
    };
    let scripts = vec![
        "git add -A; git commit -qm work",
        "git add -A",
        "git switch -qc branch-$(git branch | wc -l | tr -d ' ')",
        "git add -A; git stash -q; git stash pop -q --index",
        "git -C ../up commit -q --allow-empty -m up; git fetch -q ../up main; git merge -q --no-edit FETCH_HEAD",
    ];
    prop_oneof![
        9 => (0..2usize, 0..2usize, deed(), prop::bool::weighted(0.7))
            .prop_map(|(session, subagent, deed, is_named)| Event::Command { session, subagent, deed, is_named }),
        3 => (0..2usize, deed()).prop_map(|(session, deed)| Event::FileTool { session, deed }),
        2 => deed().prop_map(Event::User),
        1 => (0..3usize, prop::sample::select(scripts)).prop_map(|(actor, script)| Event::Git { actor, script }),
    ]
}

struct World {
    project: Project,
    sessions: [(Snapshots, Vec<Step>); 2],
    /// For each subagent, its open step and the deed that is still to come.
    running: BTreeMap<(usize, usize), (OpenStep, Option<Deed>)>,
    writes: usize,
    /// Commands of both sessions have overlapped, so some changes may be asked about.
    has_doubt: bool,
}

impl World {
    fn new() -> Self {
        let project = Project::new(
            "git init -q -b main; seq 9 | tee shared-a > shared-b; for a in 0 1 2; do echo start-$a > own-$a-0; done
             git add .; git commit -qm one; git clone -q . ../up; cd ../up; echo t > theirs; git add .; git commit -qm theirs",
        );
        let sessions = [(); 2].map(|()| (Snapshots::open(project.config.clone()), Vec::new()));
        Self { project, sessions, running: BTreeMap::new(), writes: 0, has_doubt: false }
    }

    fn path(&self, actor: usize, deed: Deed) -> std::path::PathBuf {
        self.project.root.join(match deed {
            Deed::EditShared(file) => SHARED[file].into(),
            Deed::WriteOwn(file) | Deed::RemoveOwn(file) => format!("own-{actor}-{file}"),
        })
    }

    fn perform(&mut self, actor: usize, deed: Deed) {
        self.writes += 1;
        let (path, text) = (self.path(actor, deed), format!("write-{}", self.writes));
        match deed {
            Deed::EditShared(_) => {
                let mut lines: Vec<_> =
                    fs::read_to_string(&path).unwrap().lines().map(String::from).collect();
                lines[actor * 3 + 1] = text;
                fs::write(path, lines.join("\n") + "\n").unwrap();
            }
            Deed::WriteOwn(_) => fs::write(path, text).unwrap(),
            Deed::RemoveOwn(_) => drop(fs::remove_file(path)),
        }
    }

    fn advance(&mut self, session: usize, subagent: usize) {
        let Some((step, deed)) = self.running.remove(&(session, subagent)) else { return };
        if let Some(deed) = deed {
            self.perform(session, deed);
            self.running.insert((session, subagent), (step, None));
        } else {
            let (snapshots, steps) = &mut self.sessions[session];
            steps.push(snapshots.after_step(step));
        }
    }

    fn finish_commands(&mut self) {
        while let Some(&(session, subagent)) = self.running.keys().next() {
            self.advance(session, subagent);
        }
    }

    fn play(&mut self, event: Event) {
        match event {
            Event::Command { session, subagent, .. } if self.running.contains_key(&(session, subagent)) => {
                self.advance(session, subagent);
            }
            Event::Command { session, subagent, deed, is_named } => {
                self.has_doubt |= self.running.keys().any(|(other, _)| *other != session);
                // A file that one command names counts as that command's, even if another writes it unseen.
                let is_named = is_named || matches!(deed, Deed::EditShared(_));
                let touches = Vec::from_iter(is_named.then(|| Touch::Replace(self.path(session, deed))));
                let step = self.sessions[session].0.before_step(&Hints { touches, ..Hints::default() });
                self.running.insert((session, subagent), (step, Some(deed)));
            }
            Event::FileTool { session, deed } => {
                let write = self.sessions[session].0.before_write(&[self.path(session, deed)]);
                self.perform(session, deed);
                let (snapshots, steps) = &mut self.sessions[session];
                steps.push(snapshots.after_write(write));
            }
            // Nothing tells the user's change from that of a short command which runs unconfined at that moment.
            Event::User(deed) => {
                self.finish_commands();
                self.perform(USER, deed);
            }
            Event::Git { actor, script } => {
                let script = format!("({script}) > /dev/null 2>&1 || true");
                if actor == USER {
                    self.finish_commands();
                    self.project.user(&script);
                    return;
                }
                self.has_doubt |= !self.running.is_empty();
                let (snapshots, steps) = &mut self.sessions[actor];
                let step = snapshots.before_step(&Hints { runs_git: true, ..Hints::default() });
                self.project.user(&script);
                steps.push(snapshots.after_step(step));
            }
        }
    }

    /// What one actor has in the folder: its files, and its line of each shared one.
    fn share(&self, actor: usize) -> Vec<Option<String>> {
        let own = (0..2).map(|file| fs::read_to_string(self.path(actor, Deed::WriteOwn(file))).ok());
        own.chain(SHARED.map(|name| self.project.read(name).lines().nth(actor * 3 + 1).map(String::from)))
            .collect()
    }

    fn files(&self) -> BTreeMap<std::path::PathBuf, String> {
        let outside_git = self
            .project
            .listing()
            .into_iter()
            .filter(|(path, _)| !path.starts_with(self.project.root.join(".git")));
        outside_git.map(|(path, (_, content))| (path, content)).collect()
    }

    fn git_state(&self) -> String {
        self.project
            .user("git symbolic-ref HEAD; git for-each-ref refs/heads; git ls-files --stage; git stash list")
    }
}

proptest! {
    #![proptest_config(crate::seeded(40))]

    #[test]
    fn an_undo_leaves_every_other_actors_work_loses_no_version_and_is_redone_exactly(
        events in prop::collection::vec(event(), 4..24),
        with_git: bool,
    ) {
        let mut world = World::new();
        let at_start = [0, 1].map(|session| world.share(session));
        events.into_iter().for_each(|event| world.play(event));
        world.finish_commands();

        let (files, git, shares) = (world.files(), world.git_state(), [0, 1, USER].map(|actor| world.share(actor)));
        for (session, (snapshots, steps)) in world.sessions.iter().enumerate() {
            let rewind = undo(snapshots, steps, with_git, Resolution::Keep);
            for other in (0..3).filter(|actor| *actor != session) {
                prop_assert_eq!(&world.share(other), &shares[other], "actor {} after the undo of {}", other, session);
            }
            let has_changed_branch = !git.starts_with("refs/heads/main");
            if !world.has_doubt && !has_changed_branch {
                prop_assert_eq!(&world.share(session), &at_start[session]);
            }
            if rewind.git.is_empty() {
                prop_assert_eq!((&world.git_state(), world.project.root.join("theirs").exists()), (&git, files.keys().any(|path| path.ends_with("theirs"))));
            }
            let stored = list(&world.project.config.store.join("v1/objects")).into_values().map(|(_, content)| content);
            let somewhere: BTreeSet<_> = stored.chain(world.files().into_values()).collect();
            prop_assert!(files.values().all(|version| somewhere.contains(version)));

            undo(snapshots, &[rewind], true, Resolution::Keep);
            prop_assert_eq!((&world.files(), &world.git_state()), (&files, &git));
        }
    }
}
