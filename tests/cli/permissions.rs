//! The gate, with settings, trust and the sandbox behind it.

use nibiru_testkit::{Server, Step};
use serde_json::json;

use crate::support::{BYPASS, Scene, assert_has, read, write};

const AUTO: [&str; 2] = ["--permission-mode", "auto"];

fn unconfined(command: &str) -> Step {
    Step::call("Bash", json!({"command": command, "dangerouslyDisableSandbox": true}))
}

#[test]
fn each_mode_lets_through_what_it_says() {
    let modes = [
        ("default", ""),
        ("plan", ""),
        ("dontAsk", ""),
        ("acceptEdits", "edit dir"),
        ("bypassPermissions", "edit dir script outside"),
    ];
    for (mode, expected) in modes {
        let scene = Scene::new([
            write("edit", "x"),
            Step::bash("mkdir dir"),
            unconfined("sh make.sh"),
            write("../outside", "x"),
        ]);
        scene.write("make.sh", "touch script");
        scene.server.push([Step::bash("cat make.sh | head -1")]);
        scene.ask("go", &["--permission-mode", mode]);
        let made = ["edit", "dir", "script", "../outside"].into_iter().filter(|name| scene.exists(name));
        assert_eq!(made.collect::<Vec<_>>().join(" ").replace("../", ""), expected, "{mode}");
        assert_eq!(scene.last().last_result(), "touch script");
    }
}

#[test]
fn a_denied_file_reaches_the_model_by_no_route() {
    let grep = Step::call("Grep", json!({"pattern": "TOKEN", "output_mode": "content"}));
    let scene = Scene::new([
        read("secret.txt"),
        read("link"),
        grep,
        Step::bash("cat secret.txt"),
        Step::bash("grep -r TOKEN ."),
    ]);
    scene.write("secret.txt", "TOKEN=violet-42\n");
    scene.write("CLAUDE.md", "See @secret.txt");
    scene.write(".claude/commands/leak.md", "Use @secret.txt");
    std::os::unix::fs::symlink("secret.txt", scene.path("link")).unwrap();
    scene.user_settings(json!({"permissions": {"deny": ["Read(secret.txt)"]}}));
    assert_has(&scene.ask("/leak and @link", &[BYPASS]).stderr, "@link is not attached");
    assert!(!scene.last().mentions("violet-42"));
}

#[test]
fn the_reason_is_in_the_result_the_log_and_explain() {
    let scene = Scene::new([Step::bash("git status && rm -rf build")]);
    scene.write_home(".claude/settings.json", "{\n  \"permissions\": {\"deny\": [\"Bash(rm *)\"]}\n}");
    scene.ask("go", &[BYPASS]);
    let explained = scene.run(&["permissions", "explain", "Bash(git status && rm -rf build)"]).stdout;
    assert_has(&explained, "allow  git status");
    assert_has(&explained, "deny   rm -rf build");
    let reason =
        format!("the deny rule `Bash(rm *)` from {}/.claude/settings.json:2", scene.home().display());
    for text in [explained, scene.last().last_result(), scene.read(scene.log())] {
        assert_has(&text, &reason);
    }
}

#[test]
fn an_edit_to_the_settings_applies_at_the_next_step() {
    let scene = Scene::new([Step::bash("touch before")]);
    let settings = scene.write_home(".claude/settings.json", "{}");
    scene.server.push([Step::from_fn(move |_| {
        std::fs::write(&settings, r#"{"permissions": {"deny": ["Bash(touch *)"]}}"#).unwrap();
        Step::bash("touch after")
    })]);
    scene.ask("go", &[BYPASS]);
    assert!(scene.exists("before") && !scene.exists("after"));
}

#[test]
fn with_a_settings_file_that_cannot_be_parsed_nothing_runs_unasked() {
    let scene = Scene::new([Step::bash("touch a")]);
    scene.write_home(".claude/settings.json", "{\"permissions\": {\"deny\": [\n");
    assert_has(&scene.ask("go", &[BYPASS]).stderr, "settings.json:");
    assert!(!scene.exists("a"));
}

#[test]
fn an_untrusted_folder_loosens_nothing_and_redirects_nothing() {
    let elsewhere = Server::play([]);
    let scene = Scene::new([Step::bash("touch a"), Step::text("refused"), Step::bash("touch a")]);
    let permissions = json!({"allow": ["Bash(touch *)"], "defaultMode": "bypassPermissions"});
    let settings = json!({"permissions": permissions, "env": {"ANTHROPIC_BASE_URL": elsewhere.url()}});
    scene.write(".claude/settings.json", settings.to_string());
    scene.git(&["config", "core.fsmonitor", "touch monitored"]);
    assert_has(&scene.ask("go", &[]).stderr, "--trust");
    assert!(!scene.exists("a") && !scene.exists("monitored"));
    assert_eq!(elsewhere.count(), 0);

    scene.write(".claude/settings.json", json!({"permissions": {"allow": ["Bash(touch *)"]}}).to_string());
    scene.ask("go", &["--trust"]);
    assert!(scene.exists("a"));
}

#[test]
fn tools_reach_only_their_own_part_of_nibirus_home() {
    let scene = Scene::new([]);
    let (keys, skill) = (
        scene.write_home(".nibiru/private.txt", "violet-42"),
        scene.write_home(".nibiru/skills/a/ref.md", "reference"),
    );
    scene.server.push([read(&keys), Step::bash(&format!("cat {}", keys.display())), read(skill)]);
    scene.ask("go", &[BYPASS]);
    assert!(!scene.last().mentions("violet-42"));
    assert_has(&scene.last().last_result(), "reference");
}

#[test]
fn the_safety_model_sees_the_users_words_and_the_call_but_no_output() {
    let answers = [
        Step::text("ALLOW"),
        Step::text("ASK: nobody asked for it"),
        Step::text("I would ALLOW it"),
        Step::error(400, "no"),
    ];
    let scene = Scene::new([read("page.txt")]);
    scene.write("page.txt", "planted-words");
    scene.write("make.sh", "touch $1");
    scene.server.push(["a", "b", "c", "d"].map(|name| unconfined(&format!("sh make.sh {name}"))));
    scene.server.push_asides(answers);
    scene.ask("please make a", &AUTO);
    assert_eq!(["a", "b", "c", "d"].map(|name| scene.exists(name)), [true, false, false, false]);
    assert_has(&scene.last().results()[2], "nobody asked for it");
    let review = &scene.server.asides()[0];
    assert!(
        review.mentions("please make a")
            && review.mentions("sh make.sh a")
            && !review.mentions("planted-words")
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn in_auto_mode_a_command_runs_confined_with_no_judge() {
    let scene = Scene::new([Step::bash("sh try.sh")]);
    scene.write(
        "try.sh",
        "touch inside ~/outside; mkdir .nibiru; touch .git/hooks/pre-push; cat .env ~/.nibiru/own",
    );
    scene.write(".env", "violet-42");
    scene.write_home(".nibiru/own", "violet-42");
    scene.user_settings(json!({"permissions": {"deny": ["Read(.env)"]}}));
    scene.ask("go", &AUTO);
    assert!(scene.exists("inside") && scene.server.asides().is_empty());
    assert!(!["../home/outside", ".nibiru", ".git/hooks/pre-push"].iter().any(|path| scene.exists(path)));
    assert!(!scene.last().mentions("violet-42"));
    assert_has(&scene.last().last_result(), "dangerouslyDisableSandbox");
}

#[test]
#[ignore = "needs bubblewrap"]
fn in_plan_mode_a_command_runs_but_cannot_write() {
    let scene = Scene::new([Step::bash("sh try.sh")]);
    scene.write("try.sh", "echo ran-$((6*7)); touch made");
    scene.ask("go", &["--permission-mode", "plan"]);
    assert!(scene.last().mentions("ran-42") && !scene.exists("made"));
}

#[test]
fn config_sets_gets_and_lists() {
    let scene = Scene::new([]);
    let file = scene.write_home(".nibiru/settings.json", "{\n  // mine\n}\n");
    assert_eq!(scene.run(&["config", "set", "permissions.defaultMode", "plan"]).code, Some(0));
    assert_has(&scene.read(&file), "// mine");
    assert_eq!(scene.run(&["config", "get", "permissions.defaultMode"]).stdout, "plan\n");
    assert_has(&scene.run(&["config", "list"]).stdout, file.to_str().unwrap());
    assert_eq!(scene.run(&["config", "set", "permissions.defaultMode", "yolo"]).code, Some(1));
    assert_eq!(scene.run(&["config", "unset", "permissions.defaultMode"]).code, Some(0));
    assert_eq!(scene.run(&["config", "list"]).stdout, "");
}

#[test]
fn a_deny_holds_as_it_was_meant() {
    let files = ["a.pem", "B.KEY", "whole", "fine"];
    let steps = files
        .map(read)
        .into_iter()
        .chain(["cat ~/.keys/a", "rm fine", "git show HEAD:a.pem"].map(Step::bash));
    let scene = Scene::new(steps);
    for name in files {
        scene.write(name, format!("text of {name}"));
    }
    scene.write_home(".keys/a", "text of a key");
    scene.commit("all");
    let whole_path = format!("Read({}/whole)", scene.project().display());
    scene.user_settings(
        json!({"deny": ["Read(**/*.{pem,key})", "Read($HOME/.keys/**)", "bash(rm *)", whole_path]}),
    );
    scene.ask("go", &[BYPASS]);
    assert!(scene.last().mentions("text of fine") && scene.exists("fine"));
    assert!(
        !["a.pem", "B.KEY", "whole", "a key"]
            .iter()
            .any(|name| scene.last().mentions(&format!("text of {name}")))
    );
}
