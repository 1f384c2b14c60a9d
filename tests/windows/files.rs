//! The file tools, and rules on paths.

use super::*;

#[test]
fn an_edit_keeps_crlf_line_ends_single() {
    let edit = json!({"file_path": r"src\a.txt", "old_string": "two\nthree", "new_string": "2\n2.5\n3"});
    let scene = Scene::new([
        read("src/a.txt"),
        Step::call("Edit", edit),
        Step::call("Grep", json!({"pattern": r"2\.5"})),
        Step::call("Glob", json!({"pattern": "src/*.txt"})),
    ]);
    scene.write("src/a.txt", "one\r\ntwo\r\nthree\r\n");
    let results = scene.results(&["--permission-mode", "acceptEdits"]);
    assert_eq!(scene.read("src/a.txt"), "one\r\n2\r\n2.5\r\n3\r\n");
    results[2..].iter().for_each(|found| assert_has(found, "a.txt"));
}

#[test]
fn a_file_that_was_read_under_one_spelling_is_known_under_the_others() {
    let scene = Scene::new([]);
    let path = scene.write(r"unicorn\a.txt", "old").display().to_string();
    let in_git_bash = format!("/{}{}", path[..1].to_lowercase(), path[2..].replace('\\', "/"));
    scene.server.push([read(&format!(r"\\?\{path}")), write(&in_git_bash, "new")]);
    scene.results(&["--permission-mode", "acceptEdits"]);
    assert_eq!(scene.read(r"unicorn\a.txt"), "new");
}

#[test]
fn a_deny_rule_holds_for_every_spelling() {
    let scene = Scene::new([]);
    let path = scene.write(r"Secret Folder\key.txt", "hidden words").display().to_string();
    let spellings = [
        r"SECRET FOLDER\KEY.TXT".into(),
        r"Secret Folder.\key.txt::$DATA".into(),
        format!(r"\??\{path}"),
        path.to_lowercase(),
    ];
    scene.server.push(
        spellings.iter().map(|it| read(it)).chain([powershell(r"Get-Content 'secret folder\key.txt'")]),
    );
    let folder = path.trim_end_matches("key.txt");
    for rule in [r"Read(secret folder\**)".into(), format!("Read({folder}**)"), "Read(//**/key.txt)".into()] {
        let results = scene.results(&[BYPASS, "--disallowedTools", &rule]);
        assert_eq!(results.len(), 5);
        results.iter().for_each(|result| assert_has(result, "matches"));
        assert!(!scene.server.last_request().mentions("hidden words"));
        scene
            .server
            .push(spellings.iter().map(|it| read(it)).chain([powershell(r"cat 'SECRET FOLDER/key.txt'")]));
    }
}

#[test]
fn a_short_name_is_judged_as_the_long_one() {
    let scene = Scene::new([]);
    scene.write("long name of a secret.txt", "hidden words");
    let listing =
        scene.command("cmd").args(["/c", "for %f in (long*) do @echo %~sf"]).output().unwrap().stdout;
    scene.server.push([read(String::from_utf8(listing).unwrap().trim())]);
    assert_has(&scene.results(&[BYPASS, "--disallowedTools", "Read(long name*)"])[0], "matches");
}

#[test]
fn a_network_path_and_a_device_ask_even_when_all_else_is_allowed() {
    let scene =
        Scene::new([read(r"\\localhost\share\a"), read(r"\??\UNC\localhost\share\a"), write("nul.txt", "x")]);
    let results = scene.results(&[BYPASS]);
    results[..2].iter().for_each(|result| assert_has(result, "another machine"));
    assert_has(&results[2], "names a device");
}

#[test]
fn nibirus_own_folder_is_out_of_reach_in_any_case() {
    let scene = Scene::new([]);
    scene.write_home(r".nibiru\notes.txt", "hidden words");
    scene.server.push([read(&scene.home().join(r".NIBIRU\notes.txt").display().to_string())]);
    assert_has(&scene.results(&[BYPASS])[0], "own folder");
}
