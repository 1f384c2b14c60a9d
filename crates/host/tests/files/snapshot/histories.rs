//! Random turns of an agent and a user, rewound to every prompt and redone.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use nibiru_host::snapshot::{Hints, Outcome, Resolution, Step};
use proptest::prelude::*;

use super::{Listing, Project};

/// Both of them edit this file: the agent its even lines and the user its odd ones.
const SHARED: &str = "shared";
const SHARED_LINES: usize = 8;
/// Only the user works in this folder.
const USERS: &str = "users";

#[derive(Debug, Clone)]
enum Action {
    Write(String, Vec<u8>),
    Remove(String),
    Rename(String, String),
    Mkdir(String),
    Symlink(String, String),
    Chmod(String, u32),
    EditShared(usize),
}

#[derive(Debug, Clone)]
enum Event {
    Shell(Vec<Action>),
    FileTool(String, String),
    User(Action),
    Restart,
}

/// Few names, so that files, folders and symlinks keep taking each other's places.
fn name() -> impl Strategy<Value = String> {
    "([abc]/){0,2}([abc]|\\.env)"
}

fn action() -> impl Strategy<Value = Action> {
    prop_oneof![
        3 => (name(), prop::collection::vec(any::<u8>(), 0..3)).prop_map(|(name, bytes)| Action::Write(name, bytes)),
        1 => name().prop_map(Action::Remove),
        2 => (name(), name()).prop_map(|(from, to)| Action::Rename(from, to)),
        1 => name().prop_map(Action::Mkdir),
        1 => (name(), "[abc]").prop_map(|(name, target)| Action::Symlink(name, target)),
        1 => (name(), prop::sample::select(vec![0o700, 0o750, 0o777])).prop_map(|(name, mode)| Action::Chmod(name, mode)),
        2 => (0..SHARED_LINES / 2).prop_map(Action::EditShared),
    ]
}

fn event() -> impl Strategy<Value = Event> {
    prop_oneof![
        4 => prop::collection::vec(action(), 1..5).prop_map(Event::Shell),
        2 => (name(), "[xy]{1,2}").prop_map(|(name, text)| Event::FileTool(name, text)),
        4 => action().prop_map(Event::User),
        1 => Just(Event::Restart),
    ]
}

/// An action that cannot be done, such as a write below a file, does nothing, as in a shell.
fn perform(action: &Action, root: &Path, is_user: bool) {
    let base = if is_user { root.join(USERS) } else { root.to_owned() };
    let place = |name: &str| {
        let _ = fs::create_dir_all(base.join(name).parent().unwrap());
        base.join(name)
    };
    let _ = match action {
        Action::Write(name, bytes) => fs::write(place(name), bytes),
        Action::Remove(name) => {
            fs::remove_file(base.join(name)).or_else(|_| fs::remove_dir_all(base.join(name)))
        }
        Action::Rename(from, to) => fs::rename(base.join(from), place(to)),
        Action::Mkdir(name) => fs::create_dir(place(name)),
        Action::Symlink(name, target) => symlink(target, place(name)),
        Action::Chmod(name, mode) => fs::set_permissions(base.join(name), Permissions::from_mode(*mode)),
        Action::EditShared(pair) => {
            let mut lines: Vec<_> =
                fs::read_to_string(root.join(SHARED)).unwrap().lines().map(String::from).collect();
            // Two fixed lines part the agent's line from the user's.
            lines[(pair * 2 + usize::from(is_user)) * 3].push('+');
            fs::write(root.join(SHARED), lines.join("\n") + "\n")
        }
    };
}

/// The agent's files and lines as at a prompt, and the user's as they are at the end.
fn expected(at_prompt: &Listing, at_end: &Listing, root: &Path) -> Listing {
    let is_users = |path: &PathBuf| path.starts_with(root.join(USERS));
    let agents = at_prompt.iter().filter(|(path, _)| !is_users(path));
    let users = at_end.iter().filter(|(path, _)| is_users(path));
    let mut listing: Listing =
        agents.chain(users).map(|(path, entry)| (path.clone(), entry.clone())).collect();
    let [old, new] = [at_prompt, at_end].map(|listing| listing[&root.join(SHARED)].1.split_inclusive(r"\n"));
    let lines =
        old.zip(new).enumerate().map(|(index, (old, new))| if index / 3 % 2 == 0 { old } else { new });
    listing.get_mut(&root.join(SHARED)).unwrap().1 = lines.collect();
    listing
}

proptest! {
    #![proptest_config(crate::seeded(40))]

    #[test]
    fn a_rewind_to_any_prompt_is_exact_keeps_the_users_work_and_can_be_redone(
        tree in prop::collection::vec(action(), 0..12),
        turns in prop::collection::vec(prop::collection::vec(event(), 1..6), 1..4),
        is_watched: bool,
    ) {
        let script = format!("mkdir .git {USERS}; echo ref > .git/HEAD; echo .env > .gitignore; seq {} > {SHARED}", SHARED_LINES * 3);
        let mut project = Project::with(&script, |config| config.limits.unwatched_entries *= usize::from(!is_watched));
        let root = project.root.clone();
        tree.iter().for_each(|action| perform(action, &root, false));

        let (mut steps, mut prompts) = (Vec::<Step>::new(), Vec::new());
        for turn in turns {
            project.snapshots.baseline();
            prompts.push((steps.len(), project.listing()));
            for event in turn {
                match event {
                    Event::Shell(actions) => {
                        let open = project.snapshots.before_step(&Hints::default());
                        actions.iter().for_each(|action| perform(action, &root, false));
                        steps.push(project.snapshots.after_step(open));
                    }
                    Event::FileTool(name, text) => {
                        let open = project.snapshots.before_write(&[root.join(&name)]);
                        let _ = nibiru_host::file::write(&root.join(name), text.as_bytes());
                        steps.push(project.snapshots.after_write(open));
                    }
                    Event::User(action) => perform(&action, &root, true),
                    Event::Restart => project.reopen(),
                }
            }
        }

        let at_end = project.listing();
        for (first_step, at_prompt) in &prompts {
            let outcomes = project.outcomes(&steps[*first_step..]);
            prop_assert!(outcomes.iter().all(|(_, outcome)| matches!(outcome, Outcome::Restore | Outcome::Merge)), "{outcomes:?}");
            let rewind = project.undo(&steps[*first_step..], Resolution::Keep);
            prop_assert_eq!(project.listing(), expected(at_prompt, &at_end, &root));
            project.undo(&[rewind], Resolution::Keep);
            prop_assert_eq!(&project.listing(), &at_end);
        }
        // One rewind after another, each among the steps that the next takes back.
        for (first_step, at_prompt) in prompts.iter().rev() {
            let rewind = project.undo(&steps[*first_step..], Resolution::Keep);
            steps.push(rewind);
            prop_assert_eq!(project.listing(), expected(at_prompt, &at_end, &root));
        }
    }
}
