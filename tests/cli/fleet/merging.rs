//! Bringing a session's work back, and several attempts at one task.

use std::sync::atomic::{AtomicUsize, Ordering};

use nibiru_testkit::{Server, Step};
use serde_json::json;

use super::{EDITS, Fleet, edit};
use crate::support::{BYPASS, assert_has, write};

#[test]
fn work_merges_beside_the_users_own_and_undo_takes_it_back() {
    let fleet = Fleet::by_prompt(vec![("job-a", vec![edit(2, "by a")]), ("job-b", vec![edit(20, "by b")])]);
    fleet.write("before.txt", "uncommitted at the start\n");
    let [a, b] = ["job-a", "job-b"].map(|prompt| fleet.complete(prompt, EDITS));
    assert_eq!((&fleet.row(&a)["overlapsWith"], &fleet.row(&a)["linesAdded"]), (&json!([b]), &json!(1)));
    fleet.write("f.txt", fleet.read("f.txt") + "mine\n");
    fleet.git(&["add", "f.txt"]);
    let before = fleet.read("f.txt");
    assert_has(&fleet.run(&["merge", &a]).stderr, "--yes");
    assert_has(&fleet.ok(&["merge", &a, "--dry-run"]).stdout, "+by a");
    assert_eq!(fleet.read("f.txt"), before);

    fleet.ok(&["merge", &a, "--yes"]);
    fleet.ok(&["merge", &b, "--yes"]);
    let with_a = before.replace("line 2\n", "by a\n");
    assert_eq!(fleet.read("f.txt"), with_a.replace("line 20\n", "by b\n"));
    assert_eq!(fleet.git(&["status", "--short"]), "MM f.txt\n?? before.txt\n");
    fleet.ok(&["undo", "--yes"]);
    assert_eq!(fleet.read("f.txt"), with_a);
    assert_eq!((&fleet.row(&a)["merged"], &fleet.row(&b)["merged"]), (&json!(true), &json!(false)));
    fleet.ok(&["rm", &a]);
    assert_eq!(fleet.run(&["rm", &b]).code, Some(1));
}

#[test]
fn commits_stay_commits_and_a_second_merge_brings_only_what_is_new() {
    let first = vec![edit(2, "one"), Step::bash("git commit -qam 'First fix'"), write("loose.txt", "x")];
    let second = vec![edit(9, "two"), Step::bash("git commit -qam 'Second fix'")];
    let fleet = Fleet::by_prompt(vec![("job-a", first), ("job-b", second)]);
    fleet.write("draft.txt", "mine");
    let id = fleet.complete("job-a", &[BYPASS]);
    fleet.write("other.txt", "x");
    fleet.git(&["add", "other.txt"]);
    fleet.git(&["commit", "-qm", "Meanwhile"]);

    assert_has(&fleet.ok(&["merge", &id, "--yes"]).stdout, "Commit: First fix");
    assert_eq!(fleet.git(&["status", "--short"]), "?? draft.txt\n?? loose.txt\n");
    assert_has(&fleet.ok(&["merge", &id, "--yes"]).stdout, "has no changes to merge");
    fleet.ok(&["send", &id, "job-b"]);
    fleet.answer_of(&id);
    fleet.ok(&["merge", &id, "--yes"]);
    assert_eq!(fleet.git(&["log", "--format=%s"]), "Second fix\nFirst fix\nMeanwhile\nstart\n");

    fleet.ok(&["undo", "--git", "--yes"]);
    assert_eq!(fleet.git(&["log", "--format=%s"]), "First fix\nMeanwhile\nstart\n");
    assert_eq!(fleet.git(&["status", "--short"]), "?? draft.txt\n?? loose.txt\n");
}

#[test]
fn a_conflict_changes_nothing_and_can_be_handed_back() {
    let resolve = Step::from_fn(|request| {
        let rebase = request
            .user_texts()
            .concat()
            .split('`')
            .find(|part| part.starts_with("git rebase --autostash"))
            .unwrap()
            .to_owned();
        Step::bash(&format!(
            "{rebase}; sed -i -e '/^[<=>]/d' f.txt; git add f.txt; GIT_EDITOR=true git rebase --continue"
        ))
    });
    let work = vec![edit(2, "theirs"), Step::bash("git commit -qam Work")];
    let fleet = Fleet::by_prompt(vec![("job-a", work), ("Your work conflicts", vec![resolve])]);
    let id = fleet.complete("job-a", &[BYPASS]);
    fleet.write("f.txt", fleet.read("f.txt").replace("line 2\n", "mine\n"));
    let before = fleet.read("f.txt");
    assert_has(&fleet.run(&["merge", &id, "--yes"]).stdout, "Conflict in f.txt");
    assert_eq!(fleet.run(&["merge", &id, "--hand-back"]).code, Some(1));
    assert_eq!(fleet.read("f.txt"), before);
    fleet.answer_of(&id);
    fleet.ok(&["merge", &id, "--yes"]);
    assert_eq!(fleet.read("f.txt"), before.replace("mine\n", "mine\ntheirs\n"));
}

#[test]
fn the_checks_run_on_the_merged_result() {
    let fleet = Fleet::new([write("theirs.txt", "x")]);
    fleet.user_settings(json!({"checks": ["test ! -e theirs.txt || test ! -e mine.txt"]}));
    let id = fleet.complete("work", &["--trust", BYPASS]);
    assert_eq!(fleet.row(&id)["checksPassed"], true);
    fleet.write("mine.txt", "x");
    assert_has(&fleet.run(&["merge", &id, "--yes"]).stderr, "fails on the result");
    assert!(!fleet.exists("theirs.txt"));
    assert_eq!(fleet.git(&["worktree", "list"]).lines().count(), 2);
    fleet.ok(&["merge", &id, "--yes", "--no-checks"]);
    assert!(fleet.exists("theirs.txt"));
}

#[test]
fn attempts_take_the_models_in_turn_and_the_best_is_merged() {
    let next = AtomicUsize::new(0);
    let fleet = Fleet::on(Server::always(Step::from_fn(move |request| match request.results().len() {
        0 => write(
            "out.txt",
            ["wrong\n", "right\nbut\nlong\n", "right\n"][next.fetch_add(1, Ordering::Relaxed)],
        ),
        _ => Step::text("done"),
    })));
    fleet.user_settings(json!({"checks": ["grep -q right out.txt"]}));
    let id = fleet.complete("work", &["--trust", BYPASS, "--attempts", "3", "--model", "sonnet,haiku"]);
    let uses_haiku =
        |number| fleet.row(&format!("{id}-{number}"))["model"].as_str().unwrap().contains("haiku");
    assert_eq!([1, 2, 3].map(uses_haiku), [false, true, false]);
    assert_has(&fleet.ok(&["merge", &id, "--yes"]).stdout, "Attempt");
    assert_eq!(fleet.read("out.txt"), "right\n");
    fleet.ok(&["rm", &id, "--yes"]);
    assert!(fleet.rows().is_empty());
}
