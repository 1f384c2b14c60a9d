use std::process::{Command, Stdio};
use std::time::Duration;

use nibiru_host::snapshot::Outcome::{CannotRestore, Conflict, Merge, Restore};
use nibiru_host::snapshot::{Outcome, Reason, Resolution};

use super::Project;

/// The agent and then the user rewrite a file; the rewind restores through any conflict.
#[track_caller]
fn check([original, agents, users]: [&str; 3], outcome: Outcome, result: &str) {
    let project = Project::new(&format!("printf '{original}' > f"));
    let steps = [project.agent(&format!("printf '{agents}' > f"))];
    project.user(&format!("printf '{users}' > f"));
    let before = project.listing();
    assert_eq!(project.outcomes(&steps), [("f".into(), outcome)]);
    let rewind = project.undo(&steps, Resolution::Restore);
    assert_eq!(project.read("f"), result);
    project.undo(&[rewind], Resolution::Keep);
    assert_eq!(project.listing(), before);
}

#[test]
fn the_users_later_lines_stay() {
    check(["a\n", "A\n", "A\nmine\n"], Merge, "a\nmine\n");
    check(["a\n", "a\nagent\n", "mine\na\nagent\nmine\n"], Merge, "mine\na\nmine\n");
    check(["a\r\nb\r\nc", "A\r\nb\r\nc", "A\r\nb\r\nC"], Merge, "a\r\nb\r\nC");
    let project = Project::new(r"printf '\xff\xfea\0\n\0' > f");
    let steps = [project.agent(r"printf '\xff\xfeA\0\n\0' > f")];
    project.user(r"printf 'm\0\n\0' >> f");
    project.undo(&steps, Resolution::Keep);
    assert_eq!(std::fs::read(project.root.join("f")).unwrap(), b"\xff\xfea\0\n\0m\0\n\0");
}

#[test]
fn a_conflict_costs_only_the_lines_that_clash() {
    check(["a\nb\nc\n", "A\nb\nc\n", "mine\nb\nC\n"], Conflict, "a\nb\nC\n");
    check(["a\nb\n", "a\n", "a\nmine\n"], Conflict, "a\nb\n");
    check(["a", "A\n", "A\nmine\n"], Conflict, "a\nmine\n");
    check([r"\0\0a", r"\0\0b", r"\0\0c"], Conflict, "\0\0a");
}

#[test]
fn a_conflict_that_is_kept_changes_nothing() {
    let project = Project::new("echo a > edited");
    let steps = [project.agent("echo b > edited; mkdir d; echo b > d/made")];
    project.user("rm edited; echo mine >> d/made");
    let before = project.listing();
    assert!(project.undo(&steps, Resolution::Keep).is_empty());
    assert_eq!(project.listing(), before);
}

#[test]
fn a_folder_stays_for_the_users_files_and_returns_for_the_agents() {
    let project = Project::new("mkdir old; echo a > old/f");
    let steps = [project.agent("mkdir new; echo b > new/made; rm old/f")];
    project.user("echo mine > new/mine; rmdir old");
    assert_eq!(project.outcomes(&steps), [("new/made".into(), Restore), ("old/f".into(), Restore)]);
    project.undo(&steps, Resolution::Keep);
    assert_eq!([project.read("new/mine"), project.read("old/f")], ["mine\n", "a\n"]);
}

#[test]
fn nothing_is_restored_through_a_symlink() {
    let project = Project::new("mkdir d ../elsewhere; echo a > d/f");
    let steps = [project.agent("rm d/f")];
    project.user("rmdir d; ln -s ../elsewhere d");
    assert_eq!(project.outcomes(&steps), [("d/f".into(), CannotRestore(Reason::Blocked))]);
}

#[test]
fn read_only_files_and_odd_names_come_back() {
    let project = Project::new(r"mkdir d; echo a > d/f; echo a > $'new\nline'; echo a > $'\xff' || true");
    let before = project.listing();
    let step = project.agent("rm -r ./*; mkdir d; echo b > d/f; chmod 444 d/f; chmod 555 d");
    project.undo(&[step], Resolution::Keep);
    assert_eq!(project.listing(), before);
}

#[test]
fn a_hard_link_is_written_through_only_if_the_change_was() {
    let project = Project::new("echo a > f; ln f ../twin; echo a > g; echo other > ../other");
    let steps = [project.edit("f", "b\n"), project.agent("ln -f ../other g")];
    project.undo(&steps, Resolution::Keep);
    assert_eq!(
        ["f", "../twin", "g", "../other"].map(|name| project.read(name)),
        ["a\n", "a\n", "a\n", "other\n"]
    );
}

#[test]
fn a_file_that_changes_after_the_preview_is_left_alone() {
    let project = Project::new("echo a > f");
    let plan = project.snapshots.plan_undo(&[project.agent("echo b > f")], Vec::new());
    assert_eq!(plan.files[0].preview.as_ref().unwrap().hunks[0].lines, ["-b", "+a"]);
    project.user("echo mine > f");
    let applied = project.snapshots.apply(&plan, |_| Resolution::Restore, "").unwrap();
    assert!(applied.step.is_empty() && applied.failed[0].1.contains("has changed"));
    assert_eq!(project.read("f"), "mine\n");
}

#[test]
fn a_killed_rewind_is_finished_and_can_be_undone_whole() {
    let mut project = Project::new("echo a > done; echo a > due; echo a > swapped");
    let original = project.listing();
    let step = project.agent("echo b > done; echo b > due; rm swapped; mkdir swapped; echo b > swapped/f");
    let changed = project.listing();

    let plan = project.snapshots.plan_undo(&[step], Vec::new());
    let applied = project.snapshots.apply(&plan, |_| Resolution::Keep, "to prompt 3").unwrap();
    assert_eq!(project.snapshots.interrupted(), None);
    drop(applied);
    // As a kill would leave it: one file done, one half written, and one cleared away but not yet back.
    project.user("echo b > due; printf a > .nibiru-rewind.tmp; rm swapped");

    project.reopen();
    assert_eq!(project.snapshots.interrupted().as_deref(), Some("to prompt 3"));
    assert!(project.snapshots.apply(&plan, |_| Resolution::Keep, "").is_err());
    let finished = project.snapshots.finish_interrupted().unwrap().unwrap();
    assert_eq!(project.listing(), original);
    let rewind = finished.step.clone();
    finished.recorded().unwrap();
    assert_eq!(project.snapshots.interrupted(), None);
    project.undo(&[rewind], Resolution::Keep);
    assert_eq!(project.listing(), changed);
}

/// Runs itself again to have a process to kill. Whenever the kill lands, the end must be the same.
#[test]
fn a_rewind_survives_a_real_kill() {
    const MARK: &str = "NIBIRU_TEST_REWIND_IN";
    if let Some(base) = std::env::var_os(MARK).map(std::path::PathBuf::from) {
        let project = Project::with("", |config| {
            (config.store, config.shared) = (base.join("store"), base.join("store"));
            config.roots = vec![base.join("project")];
        });
        let step = serde_json::from_slice(&std::fs::read(base.join("step")).unwrap()).unwrap();
        let Project { snapshots, _scratch: scratch, .. } = project;
        drop(scratch);
        drop(snapshots.apply(&snapshots.plan_undo(&[step], Vec::new()), |_| Resolution::Keep, "").unwrap());
        return;
    }
    let project = Project::new("for n in {10..59}; do echo $n > $n; done");
    let (original, base) = (project.listing(), project.root.parent().unwrap());
    std::fs::write(base.join("step"), serde_json::to_vec(&project.agent("rm ./*")).unwrap()).unwrap();

    let mut command = Command::new(std::env::current_exe().unwrap());
    let mut child =
        command.arg("a_rewind_survives_a_real_kill").env(MARK, base).stdout(Stdio::null()).spawn().unwrap();
    while !project.root.join("12").exists() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_micros(200));
    }
    child.kill().unwrap();
    child.wait().unwrap();

    assert_eq!(project.snapshots.finish_interrupted().unwrap().unwrap().step.changes.len(), 50);
    assert_eq!(project.listing(), original);
}
