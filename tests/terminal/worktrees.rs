//! A session in a worktree: the banner, the question at exit, and the way back.

use nibiru_testkit::Step;

use crate::{open, open_with, scene};

const TREE: &str = ".nibiru/worktrees/fix";

#[test]
fn exit_offers_to_keep_or_remove_the_worktree_and_the_picker_leads_back_to_it() {
    let (_server, workspace) = scene([Step::text("One."), Step::text("Two.")]);
    workspace.write("a", "a");
    workspace.commit("start");
    let mut pty = open_with(&workspace, &["-w", "fix"]);
    pty.wait("worktree fix").enter("first task").done("One.");
    pty.enter("/exit").wait("Keep the worktree fix?").wait("It holds no work.").enter("");
    assert_eq!(pty.exit_code(), 0);
    workspace.write(format!("{TREE}/draft.md"), "x");

    let mut pty = open(&workspace);
    pty.enter("/resume").wait("first task").wait("worktree fix").enter("").wait("Resumed");
    pty.enter("/clear").enter("second task").done("Two.");
    pty.enter("/exit").wait("Keep the worktree fix?").wait("draft.md");
    // The yes covers only what was shown.
    workspace.write(format!("{TREE}/late.md"), "x");
    assert_eq!(pty.send("2").exit_code(), 0);
    assert!(workspace.exists(format!("{TREE}/draft.md")));

    let mut pty = open_with(&workspace, &["-w", "fix"]);
    assert_eq!(pty.enter("/exit").wait("late.md").send("2").exit_code(), 0);
    assert!(!workspace.exists(TREE));
}

#[test]
fn the_memory_and_skills_screens_show_the_worktrees_files() {
    let (_server, workspace) = scene([]);
    workspace.write("a", "a");
    workspace.commit("start");
    let mut pty = open_with(&workspace, &["-w", "fix"]);
    workspace.write(format!("{TREE}/.claude/commands/inner.md"), "Inner.");
    workspace.write(format!("{TREE}/.claude/rules/inner-rule.md"), "Be brief.");
    pty.enter("/skills")
        .wait("inner")
        .send(crate::pty::ESC)
        .gone("inner")
        .enter("/memory")
        .wait("inner-rule.md");
}
