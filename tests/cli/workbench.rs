//! What saves the model a step: news that it need not ask for, and calls that are not wasted.

use nibiru_testkit::Step;
use serde_json::json;

use crate::support::{BYPASS, Scene, assert_has, read, write};

const NPM: &str = r#"{"scripts": {"test": "node --test"}}"#;

#[test]
fn the_model_hears_what_a_command_changed_but_not_of_denied_files() {
    let scene = Scene::new([Step::bash("sh renew.sh"), Step::text("Done.")]);
    scene.write("renew.sh", "for f in src/*; do echo new > $f; done");
    scene.user_settings(json!({"permissions": {"deny": ["Read(src/gamma.ts)"]}}));
    for name in ["alpha", "beta", "gamma"] {
        scene.write(format!("src/{name}.ts"), "old");
    }
    scene.ask("go", &[BYPASS]);
    let told = scene.last().user_texts().join("\n");
    let (_, list) = told.split_once("Your commands changed:").unwrap();
    assert!(list.contains("- src/alpha.ts\n- src/beta.ts") && !list.contains("gamma"), "{list}");
}

#[test]
fn a_command_after_a_failed_edit_is_not_run_and_other_edits_are() {
    let edit = |old: &str| json!({"file_path": "a.txt", "old_string": old, "new_string": "two"});
    let reply = Step::call("Edit", edit("missing"))
        .and_call("Edit", edit("one"))
        .and_call("Bash", json!({"command": "touch ran"}));
    let scene = Scene::new([reply, Step::bash("touch later"), Step::text("Done.")]);
    scene.write("a.txt", "one");
    scene.ask("go", &[BYPASS]);
    assert_has(&scene.last().results()[2], "an edit earlier in this reply failed");
    assert_eq!(
        (scene.read("a.txt"), scene.exists("ran"), scene.exists("later")),
        ("two".into(), false, true)
    );
}

#[test]
fn a_path_in_the_home_folder_is_expanded_before_rules_judge_it() {
    let glob = Step::call("Glob", json!({"pattern": "~/notes/*.txt"}));
    let scene = Scene::new([
        write("~/notes/a.txt", "plum"),
        read("~/notes/a.txt"),
        glob,
        read("~/kept"),
        Step::text("Done."),
    ]);
    std::fs::write(scene.home().join("kept"), "quince").unwrap();
    scene.user_settings(json!({"permissions": {"deny": ["Read(~/kept)"]}}));
    scene.ask("go", &[BYPASS]);
    let sent = scene.last();
    assert_has(&sent.results()[1], "plum");
    assert_has(&sent.results()[2], "notes/a.txt");
    assert!(!sent.mentions("quince") && !scene.exists("~"));
}

#[test]
fn a_script_waits_for_a_command_that_ran_past_the_default_timeout() {
    let slow = Step::bash("echo; until [ -e go ]; do sleep 0.01; done; echo FAILED $((6 * 7)); exit 1");
    let scene = Scene::new([slow, Step::text("Waiting."), Step::text("One test fails.")])
        .with("BASH_DEFAULT_TIMEOUT_MS", "50");
    let child = scene.nibiru(&["-p", "go", BYPASS]).spawn().unwrap();
    nibiru_testkit::wait_until("the model has answered", || scene.server.count() == 2);
    scene.write("go", "");
    assert_eq!(scene.finish(child).stdout, "One test fails.\n");
    assert!(scene.last().mentions("FAILED 42"));
}

#[test]
fn a_command_that_never_ends_is_waited_for_only_up_to_the_longest_timeout() {
    let scene = Scene::new([Step::bash("echo; sleep 600"), Step::text("Waiting."), Step::text("It hangs.")])
        .with("BASH_DEFAULT_TIMEOUT_MS", "50")
        .with("BASH_MAX_TIMEOUT_MS", "100");
    assert_eq!(scene.ask("go", &[BYPASS]).stdout, "It hangs.\n");
    assert!(scene.last().mentions("has been ended"));
}

/// What the model is told after `steps` and an answer, if it is sent back. It then answers twice more, if asked.
fn objection(files: &[(&str, &str)], steps: Vec<Step>) -> Option<String> {
    let count = steps.len();
    let scene = Scene::on(nibiru_testkit::Server::play(steps).then_always(Step::text("Done.")));
    for (name, text) in files {
        scene.write(name, text);
    }
    scene.ask("go", &[BYPASS]);
    assert!(scene.server.count() <= count + 2, "it was sent back more than once");
    scene.last().user_texts().pop().filter(|_| scene.server.count() == count + 2)
}

#[test]
fn an_untested_edit_is_sent_back_once_with_the_projects_own_command() {
    let marked = format!("\u{feff}{NPM}\r\n");
    for (files, command) in [
        (&[("package.json", marked.as_str()), ("yarn.lock", "")][..], "`yarn run test`"),
        (
            &[("package.json", r#"{"scripts": {"test": "echo no test specified", "build": "tsc"}}"#)],
            "`npm run build`",
        ),
        (&[("package.json", "[1"), ("Makefile", "all:\r\ntest: all\r\n")], "`make test`"),
        (&[("pyproject.toml", "[tool.pytest.ini_options]\n")], "`pytest`"),
    ] {
        assert_has(&objection(files, vec![write("a.js", "1")]).unwrap(), command);
    }
}

#[test]
fn tested_work_prose_and_a_project_without_tests_finish_at_once() {
    let project = [("package.json", NPM)];
    assert_eq!(objection(&project, vec![write("a.js", "1"), Step::bash("sh -c 'exit 0'")]), None);
    assert_eq!(objection(&project, vec![write("notes.md", "1")]), None);
    assert_eq!(objection(&[("pyproject.toml", "[project]\n")], vec![write("a.py", "1")]), None);
}

#[test]
fn open_todos_are_sent_back_once() {
    let todos = |status: &str| {
        Step::call(
            "TodoWrite",
            json!({"todos": [{"content": "Test", "status": status, "activeForm": "Testing"}]}),
        )
    };
    assert_has(&objection(&[("go.mod", "")], vec![todos("pending")]).unwrap(), "open items");
    assert_eq!(objection(&[("go.mod", "")], vec![todos("completed")]), None);
}

#[test]
fn a_small_models_usual_slips_are_corrected() {
    let edit = |path: &str, old: &str, new: &str| {
        Step::call("Edit", json!({"file_path": path, "old_string": old, "new_string": new}))
    };
    for (prompt, list) in [("Add tea", "rice\nsalt\ntea\n"), ("Add tea instead of salt", "rice\ntea\n")] {
        let scene = Scene::new([edit("list.txt", "salt", "tea"), edit("a.json", "{\"b\": 2}", "{\"b\": 3}")]);
        scene.write("list.txt", "rice\nsalt\n");
        scene.write("a.json", "{\n  \"a\": 1,\n  \"b\": 2\n}\n");
        scene.ask(&format!("{prompt} in list.txt, and see to a.json"), &[BYPASS, "--profile", "compact"]);
        assert_eq!([scene.read("list.txt"), scene.read("a.json")], [list, "{\n  \"a\": 1,\n  \"b\": 3\n}\n"]);
    }
}

#[test]
fn a_small_model_cannot_pin_a_version_that_it_made_up() {
    let add = |line: &str| {
        Step::call("Edit", json!({"file_path": "deps.txt", "old_string": "", "new_string": line}))
    };
    let scene = Scene::new([add("rich==9.9"), add("rich>=9.9"), add("attrs==2.5")]);
    scene.write("deps.txt", "click\n");
    scene.ask("Add rich and attrs 2.5 to deps.txt", &[BYPASS, "--profile", "compact"]);
    assert_eq!(scene.read("deps.txt"), "click\nattrs==2.5\n");
}

#[test]
fn a_small_models_guesses_never_damage_a_file() {
    let edit = |path: &str, old: &str, new: &str| {
        Step::call("Edit", json!({"file_path": path, "old_string": old, "new_string": new}))
    };
    let scene = Scene::new([
        edit("app.ini", "width = 110", "width = 1"),
        edit("app.ini", "width", "width = 100"),
        edit("app.ini", "width = 11", "width = 100"),
        edit("a.json", "1}", "2"),
        write(".gitignore", "dist/\n"),
        edit(".gitignore", "", "dist/"),
        edit("app.ini", "width = 110", "width = 100"),
        Step::text("Done."),
    ]);
    scene.write("app.ini", "width = 110\n");
    scene.write("a.json", "{\"a\": 1}\n");
    scene.write(".gitignore", "target/\n*.log");
    scene.ask("Tidy `a.json` and .gitignore.", &[BYPASS, "--profile", "compact"]);
    assert!(scene.server.request(0).mentions("*.log") && !scene.server.request(0).mentions("width"));
    let failures = scene.last().failed_results();
    assert!(failures.len() == 5 && failures[0].contains("It holds:\n\nwidth = 110"), "{failures:?}");
    assert_eq!(
        ["app.ini", "a.json", ".gitignore"].map(|name| scene.read(name)),
        ["width = 100\n", "{\"a\": 1}\n", "target/\n*.log\ndist/\n"]
    );
}

#[test]
fn skill_is_offered_only_where_there_are_skills() {
    let scene = Scene::new([Step::text("One."), Step::text("Two.")]);
    scene.ask("go", &[]);
    assert!(!scene.last().tools().contains(&"Skill"));
    scene.write(".claude/skills/tidy/SKILL.md", "---\ndescription: Tidies\n---\nTidy up.");
    scene.ask("go", &[]);
    assert!(scene.last().tools().contains(&"Skill"));
}
