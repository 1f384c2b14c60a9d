//! What scans leave out: what is kept all the same, what the gate is told, and what a rewind must not worsen.

use nibiru_host::snapshot::Outcome::{CannotRestore, Conflict, Restore};
use nibiru_host::snapshot::{Hints, Reason, Resolution, Snapshots, Touch};

use super::{Project, named};

fn project() -> Project {
    let script = r"
        git init -q; printf '/build\ndata\n*.db\n*.log\n' > .gitignore
        mkdir -p build data/deep libs/inner src; git init -q libs/inner; echo a > libs/inner/f; echo a > src/f
        for n in 1 2 3 4; do echo $n > data/deep/$n; done
        seq 20 > app.db; seq 20 > app.log; seq 100 > huge; seq 101 > tracked.bin; echo a > build/out; echo a > build/run.sh
        git add -f build/run.sh tracked.bin; sleep 0.03";
    let project = Project::with(script, |config| {
        config.limits.file_bytes = 100;
        config.limits.ignored_file_bytes = 20;
        config.limits.ignored_entries = 3;
    });
    project.snapshots.baseline();
    project
}

#[test]
fn the_gate_is_told_of_exactly_what_a_scan_leaves_out() {
    let project = project();
    let gap = |name: &str| {
        let gap = project.snapshots.gap(&project.root, &project.root.join(name))?;
        Some((project.name(&gap.path), gap.reason))
    };
    for covered in ["src", "build", "build/run.sh", "app.log", "tracked.bin", "libs/inner/f", "missing/f"] {
        assert_eq!(gap(covered), None, "{covered}");
    }
    let expected = [
        ("app.db", Reason::TooLarge),
        ("huge", Reason::TooLarge),
        ("data/deep/1", Reason::TooManyFiles),
        ("libs/inner/.git", Reason::Repository),
    ];
    assert_eq!(
        ["app.db", "huge", "data/deep/1", "libs"].map(|name| gap(name).unwrap()).to_vec(),
        named(expected)
    );
}

#[test]
fn what_a_command_names_comes_back_and_goes_again() {
    let project = project();
    let at = |name: &str| project.root.join(name);
    let cases = [
        (Touch::Remove(at("huge")), "rm huge"),
        (Touch::Remove(at("data")), "rm -r data"),
        (Touch::Replace(at("app.db")), "echo gone > app.db"),
        (Touch::Replace(at("huge")), "gzip huge"),
        (Touch::Modify(at("data/deep/1")), "echo more >> data/deep/1"),
        (Touch::Move(at("data"), at("src/data")), "mv data src"),
        (Touch::Move(at("data"), at("renamed")), "mv data renamed"),
        (Touch::Move(at("huge"), at("app.db")), "mv huge app.db"),
        (Touch::Move(at("libs"), at("src/libs")), "mv libs src"),
    ];
    for (touch, script) in cases {
        let before = project.listing();
        let step = project.agent_with(&Hints { touches: vec![touch], ..Hints::default() }, script);
        let after = project.listing();
        let rewind = project.undo(std::slice::from_ref(&step), Resolution::Keep);
        assert_eq!(project.listing(), before, "{script}");
        let redo = project.undo(std::slice::from_ref(&rewind), Resolution::Keep);
        assert_eq!(project.listing(), after, "{script}");
        project.undo(&[step, rewind, redo], Resolution::Keep);
        assert_eq!(project.listing(), before, "{script}");
        project.snapshots.baseline();
    }
    assert_eq!(project.user("find huge app.db data -type f -links +1"), "");
}

#[test]
fn tracked_files_are_covered_whatever_their_place_and_size() {
    let project = project();
    let step = project.agent("rm -r build; echo a > tracked.bin");
    project.undo(&[step], Resolution::Keep);
    assert_eq!(
        project.user("cat build/run.sh; wc -l < tracked.bin").split_whitespace().collect::<Vec<_>>(),
        ["a", "101"]
    );
}

#[test]
fn what_may_be_the_only_copy_is_asked_about() {
    let project = project();
    let steps = [project.agent("tar czf all.tgz huge; echo a > note"), project.agent("rm huge")];
    let expected = [("all.tgz", Conflict), ("huge", CannotRestore(Reason::TooLarge)), ("note", Restore)];
    assert_eq!(project.outcomes(&steps), named(expected));
    assert!(project.snapshots.plan_undo(&steps, Vec::new()).files[1].is_loss);
}

#[test]
fn a_new_repository_stays_with_its_files() {
    let project = project();
    let step = project.agent("git init -q src/new; echo a > src/new/f");
    assert_eq!(project.outcomes(&[step]), named([("src/new", CannotRestore(Reason::Repository))]));
}

#[test]
fn a_folder_that_outgrows_its_limit_still_gives_back_what_it_held() {
    let project = Project::with("echo few > .gitignore; mkdir few; echo a > few/mine", |config| {
        config.limits.ignored_entries = 3
    });
    project.undo(&[project.agent("rm few/mine; touch few/{1..5}")], Resolution::Keep);
    assert_eq!(project.read("few/mine"), "a\n");
}

#[test]
fn a_moved_project_is_restored_in_place() {
    let mut project = Project::new("echo a > f");
    project.snapshots.baseline();
    let (mut steps, old) = ([project.agent("rm f")], project.root.clone());
    project.user("mkdir ../unrelated; mv ../project ../moved");
    project.config.roots = vec![old.with_file_name("unrelated")];
    assert_eq!(Snapshots::open(project.config.clone()).relocate(&mut steps), Err(old.clone()));

    project.root = old.with_file_name("moved");
    project.config.roots = vec![project.root.clone()];
    project.reopen();
    assert_eq!(project.snapshots.earlier_roots(), [&*old]);
    project.snapshots.relocate(&mut steps).unwrap();
    project.undo(&steps, Resolution::Keep);
    assert_eq!((project.read("f"), old.exists()), ("a\n".into(), false));
}
