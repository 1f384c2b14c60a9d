//! These need Git for Windows, junctions or access lists, which Wine lacks.

use super::*;

#[test]
fn git_bash_keeps_its_folder_and_makes_no_file_called_nul() {
    let scene =
        Scene::new([Step::bash("mkdir sub && cd sub && ls missing 2>nul; echo made > a.txt"), read("a.txt")]);
    assert_has(&scene.results(&[BYPASS])[1], "made");
    assert_eq!(scene.path("sub").read_dir().unwrap().count(), 1);
}

#[test]
fn undo_and_the_removal_of_a_worktree_follow_no_junction() {
    let scene = Scene::new([]);
    let outside = scene.write_home(r"outside\kept.txt", "kept");
    let link = format!("New-Item -ItemType Junction link -Target '{}'", outside.parent().unwrap().display());
    scene.git(&["init", "--quiet"]);
    scene.commit("start");
    scene.server.push([powershell(&link), Step::text("done"), powershell(&link)]);
    scene.results(&[BYPASS]);
    scene.run(&["undo", "--yes"]);
    assert!(!scene.exists("link"));
    let printed = scene.run(&["--bg", "link it", BYPASS]);
    let id = &printed.strip_prefix("backgrounded · ").unwrap()[..8];
    scene.run(&["wait", id]);
    scene.run(&["rm", id, "--yes"]);
    assert_eq!(scene.read(outside), "kept");
}

#[test]
fn a_junction_does_not_get_past_a_deny_rule() {
    let scene = Scene::new([
        powershell("New-Item -ItemType Junction open -Target (Resolve-Path secret)"),
        read(r"open\key.txt"),
    ]);
    scene.write(r"secret\key.txt", "hidden words");
    assert_has(&scene.results(&[BYPASS, "--disallowedTools", "Read(secret/**)"])[1], "matches");
}

#[test]
fn stored_files_are_for_their_owner_alone() {
    let scene = Scene::new([]);
    scene.results(&[]);
    let listed = scene.command("icacls").arg(scene.home().join(".nibiru")).arg("/t").output().unwrap().stdout;
    let listed = String::from_utf8_lossy(&listed);
    assert_has(&listed, ".jsonl");
    assert!(!listed.contains("BUILTIN") && !listed.contains("Everyone"), "{listed}");
}
