//! Worktrees: what they start with, when they are removed, and resuming in them.

use nibiru_testkit::{Gate, Step, wait_until};
use serde_json::json;

use crate::support::{BYPASS, Scene, assert_has, read, write};

const TREE: &str = ".nibiru/worktrees/try";
const IN_TREE: &[&str] = &[BYPASS, "-w", "try"];
const ID: &str = "6f1c2a34-0000-4000-8000-000000000001";

fn sh(scene: &Scene, script: &str) {
    let output = scene.command("sh").args(["-ec", script]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn a_worktree_is_removed_only_if_nothing_would_be_lost() {
    let jobs = [
        (Step::bash("ls"), false),
        (Step::bash("touch new.txt"), true),
        (Step::bash("touch .env"), true),
        (Step::bash("mkdir data; touch data/report.md"), true),
        (Step::bash("mkdir build; echo x > build/report.md"), true),
        (Step::bash("mkdir build __pycache__; touch build/a.o __pycache__/a.pyc"), false),
        (Step::bash("mkdir node_modules; touch node_modules/a.js"), false),
        (write("node_modules/patched.js", "fix"), true),
        (Step::bash("git update-index --assume-unchanged .gitignore; echo x >> .gitignore"), true),
        (Step::bash("git commit -q --allow-empty -m work"), true),
        (Step::bash("git switch -q --detach; git commit -q --allow-empty -m work"), true),
    ];
    for (index, (step, stays)) in jobs.into_iter().enumerate() {
        let scene = Scene::new([step]);
        scene.write(".gitignore", ".env\ndata/\nbuild/\n*.pyc\nnode_modules/\n");
        scene.commit("start");
        let run = scene.ask("go", IN_TREE);
        assert_eq!(scene.exists(".nibiru"), stays, "job {index}: {run:?}");
        assert_eq!(scene.git(&["branch"]).contains("worktree-try"), stays);
        assert_eq!(run.stderr.contains("stays"), stays);
        assert_eq!(scene.git(&["status", "--short"]), "");
    }
}

#[test]
fn work_in_a_submodule_keeps_the_worktree() {
    let jobs = [
        ("true", false),
        ("echo fix >> lib/lib.c", true),
        ("touch lib/new.c", true),
        ("git -C lib commit -q --allow-empty -m fix; git submodule -q update", true),
    ];
    for (command, stays) in jobs {
        let scene = Scene::new([Step::bash(&format!("git submodule -q update --init && {command}"))]);
        sh(
            &scene,
            "git config --global protocol.file.allow always
            git init -q ../lib; echo one > ../lib/lib.c; git -C ../lib add .; git -C ../lib commit -qm lib
            git submodule -q add \"$PWD/../lib\" lib; git commit -qm sub",
        );
        let run = scene.ask("go", IN_TREE);
        assert_eq!(scene.exists(TREE), stays, "{command}: {run:?}");
    }
}

#[test]
fn a_worktree_stays_while_any_session_lives_and_not_after_a_kill() {
    let gate = Gate::default();
    let scene = Scene::new([Step::text("slow").hold(&gate)]);
    scene.write("a", "a");
    scene.commit("start");
    let mut first = scene.nibiru(&["-p", "long", "-w", "try"]).spawn().unwrap();
    wait_until("the first request", || !scene.server.requests().is_empty());
    assert_has(&scene.ask("short", IN_TREE).stderr, "another session is using it");
    assert!(scene.exists(TREE));
    first.kill().unwrap();
    first.wait().unwrap();
    scene.ask("short", IN_TREE);
    assert!(!scene.exists(".nibiru"));
}

#[test]
fn a_session_resumes_in_its_worktree_from_anywhere_or_says_that_it_is_gone() {
    let scene = Scene::new([Step::bash("echo half-done > work.txt")]);
    scene.write("a", "a");
    scene.commit("start");
    scene.ask("go", &[IN_TREE, &["--session-id", ID, "-n", "task"]].concat());
    for (folder, name) in [(scene.project(), "task"), (scene.home(), ID)] {
        scene.server.push([Step::bash("cat work.txt")]);
        let resumed = scene.nibiru(&["-p", "more", BYPASS, "-r", name]).current_dir(folder).spawn().unwrap();
        assert_has(&scene.finish(resumed).stderr, "goes on in the worktree");
        assert_has(&scene.last().last_result(), "half-done");
    }

    scene.git(&["worktree", "remove", "--force", TREE]);
    let refused = scene.run(&["-p", "more", "-r", ID]);
    assert_ne!(refused.code, Some(0));
    assert_has(&refused.stderr, &format!("is gone. To go on in a new one, run `nibiru -r {ID} -w try`"));

    scene.server.push([Step::bash("touch moved")]);
    scene.ask("more", &[BYPASS, "-r", ID, "-w", "other"]);
    scene.server.push([Step::bash("ls")]);
    scene.ask("more", &[BYPASS, "-r", ID]);
    assert_has(&scene.last().last_result(), "moved");
}

#[test]
fn a_log_that_names_only_its_folder_resumes_in_its_worktree() {
    let scene = Scene::new([Step::bash("echo half-done > work.txt")]);
    scene.write("a", "a");
    scene.commit("start");
    scene.ask("go", &[IN_TREE, &["--session-id", ID]].concat());
    let store = nibiru_session::Store::new(&scene.home().join(".nibiru"), &scene.path(TREE));
    let log = store.paths(ID).log().to_owned();
    let text = std::fs::read_to_string(&log).unwrap();
    let lines: Vec<_> =
        text.split_inclusive('\n').filter(|line| !line.contains(r#""type":"worktree""#)).collect();
    assert_eq!(lines.len() + 1, text.lines().count());
    std::fs::write(log, lines.concat()).unwrap();
    scene.server.push([Step::bash("cat work.txt")]);
    scene.ask("more", &[BYPASS, "-r", ID]);
    assert_has(&scene.last().last_result(), "half-done");
}

#[test]
fn the_users_own_worktree_is_resumed_in_and_never_removed() {
    let scene = Scene::new([Step::text("one"), Step::bash("git branch --show-current")]);
    scene.write("a", "a");
    scene.commit("start");
    scene.write("CLAUDE.local.md", "local-note");
    scene.git(&["worktree", "add", "-qb", "by-hand", "../side"]);
    let started = scene.nibiru(&["-p", "go", "--session-id", ID]).current_dir(scene.path("../side")).spawn();
    scene.finish(started.unwrap());
    assert!(scene.last().mentions("local-note"));
    scene.ask("more", &[BYPASS, "-r", ID]);
    assert_has(&scene.last().last_result(), "by-hand");
    assert!(scene.exists("../side/a"));
}

#[test]
fn instructions_come_from_the_worktree_once_with_the_checkouts_own() {
    let scene = Scene::new([]);
    scene.write("CLAUDE.md", "committed-rule");
    scene.commit("start");
    scene.write("CLAUDE.local.md", "local-note");
    scene.write(".claude/rules/mine.md", "untracked-rule");
    scene.write("extra.json", json!({"env": {"FROM_FLAG": "flag-value"}}).to_string());
    scene.server.push([
        Step::call("Agent", json!({"description": "d", "prompt": "p", "isolation": "worktree"})),
        read("CLAUDE.md"),
    ]);
    scene.ask("go", &[BYPASS]);
    // Once as an instruction, and once as the result.
    assert_eq!(scene.server.request(2).body.to_string().matches("committed-rule").count(), 2);

    scene.write("CLAUDE.md", "edited-in-the-checkout");
    scene.server.push([Step::bash("echo $FROM_FLAG")]);
    scene.ask("go", &[IN_TREE, &["--settings", "extra.json"]].concat());
    let sent = scene.last().body.to_string();
    let counts = ["committed-rule", "local-note", "untracked-rule", "edited-in-the-checkout", "flag-value"]
        .map(|text| sent.matches(text).count());
    assert_eq!(counts, [1, 1, 1, 0, 1]);
}

#[test]
fn a_new_worktree_has_its_included_files_and_the_users_filters() {
    let scene = Scene::new([Step::bash("git branch --show-current; cat .env conf/key real.dat; ls other")]);
    sh(
        &scene,
        "git config --global filter.store.clean base64; git config --global filter.store.smudge 'base64 -d'
        echo '*.dat filter=store' > .gitattributes; echo as-written > real.dat
        printf '.env\\nconf/\\nother\\n' > .gitignore; git add .; git commit -qm start
        mkdir conf; echo PORT=4417 > .env; echo nested-file > conf/key; touch other",
    );
    scene.write(".worktreeinclude", "\u{feff}.env\r\n# a comment\r\nconf/\r\n");
    scene.ask("go", &[BYPASS, "-w", "feature/login"]);
    let result = scene.last().last_result();
    assert_has(&result, "worktree-feature+login\nPORT=4417\nnested-file\nas-written\n");
    assert_has(&result, "No such file");
    assert!(!scene.exists(".nibiru"), "unchanged copies are no work");
    for name in ["../up", "a//b", "-x", "a.lock"] {
        assert_has(&scene.run(&["-p", "go", &format!("--worktree={name}")]).stderr, "cannot name a worktree");
    }
}
