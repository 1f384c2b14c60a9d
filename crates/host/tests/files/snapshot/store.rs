use std::time::Duration;

use nibiru_host::snapshot::Outcome::{CannotRestore, Restore};
use nibiru_host::snapshot::{Origin, Reason, Resolution, Snapshots, Step};
use serde_json::json;

use super::{Project, list};

const BLOCK: u64 = 4096;

fn objects(project: &Project) -> usize {
    list(&project.config.store.join("v1/objects")).keys().filter(|path| path.is_file()).count()
}

#[test]
fn a_step_and_a_store_of_version_1_still_restore() {
    let hash = blake3::hash(b"a\n").to_hex();
    let (folder, name) = hash.split_at(2);
    let project = Project::new(&format!(
        "ln -s t f; mkdir d; mkdir -p ../store/v1/objects/{folder}; echo a > \"$_/{name}\""
    ));
    let sample = json!({"at": 1, "changes": [
        {"path": project.root.join("d"), "before": "absent", "after": {"directory": {"mode": 0o755}}, "uncertain": true},
        {"path": project.root.join("f"), "before": {"file": {"blob": hash.as_str(), "mode": 0o644}}, "after": {"symlink": "t"}},
        {"path": [47, 255], "before": {"unsaved": "too_large"}, "after": "absent"},
    ]});
    let step: Step = serde_json::from_value(sample.clone()).unwrap();
    assert_eq!(step.changes[0].origin, Origin::Background);
    project.undo(&[step], Resolution::Keep);
    assert_eq!((project.read("f"), project.root.join("d").is_dir()), ("a\n".into(), true));
}

#[test]
fn a_step_of_version_2_keeps_its_form() {
    let sample: serde_json::Value = serde_json::from_str(include_str!("step-version-2.json")).unwrap();
    let step: Step = serde_json::from_value(sample.clone()).unwrap();
    assert_eq!(serde_json::to_value(&step).unwrap(), sample);
}

#[test]
fn a_baseline_never_takes_the_room_of_recent_steps() {
    let mut project = Project::with("echo only > draft", |config| config.limits.store_bytes = 16 * BLOCK);
    project.snapshots.baseline();
    let step = project.agent("rm draft");
    project.user("for n in {1..40}; do echo $n > $n; done");
    for _ in 0..2 {
        project.reopen();
        assert!(project.snapshots.baseline().iter().any(|skipped| skipped.reason == Reason::NoRoom));
    }
    assert_eq!(project.outcomes(&[step]), [("draft".into(), Restore)]);
}

#[test]
fn forgetting_drops_only_what_nothing_else_needs() {
    let project = Project::new("echo own > a; echo shared > b; echo present > c");
    project.snapshots.baseline();
    let (own, others) = (project.agent("rm a; cp c d; mv b e"), project.agent("rm e"));
    project.snapshots.baseline();
    project.snapshots.forget(&[own], [others.clone()].into_iter(), false).unwrap();
    assert_eq!(objects(&project), 2);
    project.snapshots.forget(&[others], std::iter::empty(), true).unwrap();
    assert_eq!(objects(&project), 0);
}

#[test]
fn the_store_is_private_and_grows_only_with_new_content() {
    let project = Project::new("echo a > f; echo a > same");
    assert!(!project.config.store.exists());
    project.snapshots.baseline();
    project.agent("echo b > f; mv same moved");
    assert_eq!(objects(&project), 2);
    assert!(list(&project.config.store).values().all(|(mode, _)| mode & 0o077 == 0));
}

#[test]
fn old_history_expires_but_a_tree_in_use_does_not() {
    let mut project = Project::new("echo a > f; echo kept > g");
    project.snapshots.baseline();
    let old = project.agent("echo b > f");
    project.user("find ../store -type f -exec touch -t 202001010000 {} +");
    project.reopen();
    project.snapshots.baseline();
    let outcomes = project.outcomes(&[old, project.agent("rm g")]);
    assert_eq!(outcomes, [("f".into(), CannotRestore(Reason::Expired)), ("g".into(), Restore)]);
}

#[test]
fn a_full_store_says_so_and_keeps_room_for_steps() {
    let project = Project::with("for n in {1..9}; do echo $n > $n; done", |config| {
        config.limits.store_bytes = 8 * BLOCK
    });
    let skipped = project.snapshots.baseline();
    assert_eq!(skipped.iter().map(|skipped| skipped.reason).collect::<Vec<_>>(), [Reason::NoRoom; 3]);
    assert_eq!(project.agent("echo a > a; echo b > b; echo c > c").skipped().count(), 1);
    assert_eq!(objects(&project), 8);
}

#[test]
fn a_project_whose_files_were_pruned_by_another_saves_them_again() {
    let project = Project::with(
        "echo a > f; mkdir ../other; for n in {1..6}; do echo $n > ../other/$n; done",
        |config| {
            config.limits.store_bytes = 8 * BLOCK;
        },
    );
    project.snapshots.baseline();
    let mut config = project.config.clone();
    config.roots = vec![project.root.join("../other")];
    config.limits.age = Duration::ZERO;
    assert_eq!(Snapshots::open(config).baseline(), []);
    project.user("rm -r ../other; touch -t $(date +%Y)01010000 ../store/v1/trees/*");
    project.snapshots.baseline();
    assert_eq!(project.outcomes(&[project.agent("rm f")]), [("f".into(), Restore)]);
}

#[test]
fn damage_in_the_store_never_reaches_the_project() {
    let mut project = Project::new("echo a > f");
    project.snapshots.baseline();
    let step = project.agent("echo b > f");
    project.user("for file in $(find ../store -type f); do echo x > $file; done");
    project.reopen();
    assert_eq!(project.snapshots.baseline(), []);
    assert_eq!(project.outcomes(&[step]), [("f".into(), CannotRestore(Reason::Expired))]);
    project.undo(&[project.agent("rm f")], Resolution::Keep);
    assert_eq!(project.read("f"), "b\n");
}
