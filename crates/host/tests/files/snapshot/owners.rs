//! Steps that overlap, in one session and in two.

use std::time::Duration;

use nibiru_host::snapshot::Origin::{Agent, Background, LongCommand, OtherSession};
use nibiru_host::snapshot::{Hints, Outcome, Resolution, Snapshots, Touch};

use super::{Project, named};

fn naming(project: &Project, name: &str) -> Hints {
    Hints { touches: vec![Touch::Replace(project.root.join(name))], ..Hints::default() }
}

#[test]
fn another_sessions_edits_and_named_files_are_not_this_ones() {
    let project = Project::new("seq 9 > shared");
    let other = Snapshots::open(project.config.clone());
    let long = other.before_step(&naming(&project, "theirs"));
    project.user("echo a > theirs; sed -i 1s/1/one/ shared");
    project.edit("shared", &project.read("shared").replace('9', "nine"));
    let own =
        project.agent_with(&naming(&project, "mine"), "echo b > mine; echo c > unnamed; echo a >> theirs");
    assert_eq!(project.origins(&own), named([("mine", Agent), ("unnamed", OtherSession)]));

    let step = other.after_step(long);
    assert_eq!(
        project.origins(&step),
        named([("shared", Agent), ("theirs", Agent), ("unnamed", OtherSession)])
    );
    project.undo(&[step], Resolution::Keep);
    assert_eq!(project.user("ls; sed -n '1p;$p' shared"), "mine\nshared\nunnamed\n1\nnine\n");
}

#[test]
fn overlapping_steps_of_one_session_report_each_change_once_and_in_order() {
    let project = Project::new("echo a > edited");
    let original = project.listing();
    let first = project.snapshots.before_step(&Hints::default());
    project.user("echo log > early; echo b > edited");
    let mut steps = vec![project.edit("edited", "c"), project.agent("echo b > made")];
    project.user("echo log > late");
    steps.push(project.snapshots.after_step(first));
    assert_eq!(project.origins(&steps[1]), named([("made", Agent)]));
    assert_eq!(project.origins(&steps[2]), named([("early", Agent), ("edited", Agent), ("late", Agent)]));
    project.undo(&steps, Resolution::Keep);
    assert_eq!(project.listing(), original);
}

#[test]
fn what_a_long_or_background_command_does_not_name_is_asked_about() {
    let project = Project::with("", |config| config.limits.long_step = Duration::ZERO);
    let long = project.agent_with(&naming(&project, "log"), "touch log thesis");
    assert_eq!(project.origins(&long), named([("log", Agent), ("thesis", LongCommand)]));
    assert_eq!(project.outcomes(&[long]), named([("log", Outcome::Restore), ("thesis", Outcome::Conflict)]));

    let server = project.snapshots.before_step(&Hints::default());
    server.move_to_background();
    project.user("touch between");
    assert_eq!(project.origins(&project.snapshots.changes_so_far(&server)), named([("between", Background)]));
}

#[test]
fn a_killed_sessions_step_casts_no_doubt() {
    let project = Project::new("");
    let open = Snapshots::open(project.config.clone()).before_step(&Hints::default());
    project.user("cp ../store/steps-1/*.jsonl ../store/steps-1/dead.jsonl");
    drop(open);
    assert_eq!(project.origins(&project.agent("touch a")), named([("a", Agent)]));
    assert_eq!(project.user("ls ../store/steps-1"), "");
}

#[test]
fn a_scan_enters_no_other_worktree() {
    let project = Project::new("git init -q; git commit -q --allow-empty -m one; git worktree add -q side");
    let step =
        project.agent("touch mine side/theirs; mkdir -p .claude/worktrees/b; touch .claude/worktrees/b/f");
    assert_eq!(project.changed(&step), [".claude", "mine"]);
}
