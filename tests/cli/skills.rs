//! Skills and commands, typed and called.

use nibiru_testkit::Step;
use serde_json::json;

use crate::support::{BYPASS, Scene, assert_has};

fn call(skill: &str) -> Step {
    Step::call("Skill", json!({"skill": skill}))
}

#[test]
fn only_the_description_is_sent_until_the_skill_is_called() {
    let scene = Scene::new([call("secret"), call("ship")]);
    scene.write(".claude/skills/ship/SKILL.md", "---\ndescription: Use when: shipping\n---\nship-body");
    scene.write(
        ".claude/skills/secret/SKILL.md",
        "---\ndescription: typed-only\ndisable-model-invocation: true\n---\nsecret-body",
    );
    scene.ask("go", &[]);
    let first = scene.server.request(0);
    assert!(
        first.mentions("- ship: Use when: shipping")
            && !first.mentions("ship-body")
            && !first.mentions("typed-only")
    );
    assert!(scene.last().mentions("ship-body") && !scene.last().mentions("secret-body"));
}

#[test]
fn a_typed_command_is_filled_in_and_an_argument_is_never_shell_syntax() {
    let scene = Scene::new([]);
    scene.write("notes.txt", "attached-content");
    scene.write(".claude/commands/db/seed.md", "All <$ARGUMENTS> says !`echo $0` of @notes.txt");
    scene.ask("/db:seed 'a; touch pwned' b", &[BYPASS]);
    assert!(
        scene.last().mentions("All <'a; touch pwned' b> says a; touch pwned of")
            && scene.last().mentions("attached-content")
    );
    assert!(!scene.exists("pwned"));
}

#[test]
fn an_inline_command_goes_through_the_gate() {
    let scene = Scene::new([]);
    scene.write_home(".claude/commands/make.md", "Made: !`touch made`");
    let failed = scene.run(&["-p", "/make"]);
    assert_has(&failed.stderr, "its command `touch made` was refused");
    assert_eq!(failed.code, Some(1));
    assert!(!scene.exists("made") && scene.server.count() == 0);

    scene.write_home(
        ".claude/commands/make.md",
        "---\nallowed-tools: Bash(touch *)\n---\nMade: !`touch made`",
    );
    scene.server.push([Step::bash("touch granted"), Step::text("made"), Step::bash("touch later")]);
    scene.ask("/make", &[]);
    scene.ask("again", &["-c"]);
    assert_eq!(["made", "granted", "later"].map(|name| scene.exists(name)), [true, true, false]);
}

#[test]
fn a_skill_brings_its_model_and_hooks() {
    let scene = Scene::new([call("lint"), Step::bash("ls")]);
    let hooks = "hooks:\n  PostToolUse:\n    - matcher: Bash\n      hooks:\n        - {type: command, command: touch hooked}";
    scene.write_home(
        ".claude/skills/lint/SKILL.md",
        format!("---\ndescription: lints\nmodel: haiku\n{hooks}\n---\nbody"),
    );
    scene.ask("go", &[]);
    assert_has(scene.last().model(), "haiku");
    assert!(scene.exists("hooked"));
    std::fs::remove_file(scene.project().join("hooked")).unwrap();
    scene.server.push([Step::bash("ls")]);
    scene.ask("more", &["-c"]);
    assert_eq!(scene.last().model(), scene.server.request(0).model());
    assert!(scene.exists("hooked"));
}

#[test]
fn a_forked_skill_runs_in_a_subagent() {
    let scene = Scene::new([Step::text("the-findings")]);
    scene.write(
        ".claude/skills/audit/SKILL.md",
        "---\ndescription: audits\ncontext: fork\nagent: Explore\n---\naudit-body",
    );
    scene.ask("/audit", &[]);
    assert!(
        scene.server.request(0).mentions("audit-body") && !scene.server.request(0).tools().contains(&"Write")
    );
    assert!(scene.last().mentions("the-findings") && !scene.last().mentions("audit-body"));
}

#[test]
fn a_thousand_skills_stay_within_a_budget_and_can_all_be_found() {
    let scene = Scene::new([Step::text("none"), call("polish the zebra"), call("task-number-999")]);
    scene.ask("go", &[]);
    for n in 0..1000 {
        let subject = if n == 999 { "zebra".into() } else { format!("widget {n}") };
        let text = format!(
            "---\ndescription: Knows how to polish the {subject}. {}\n---\nbody-{n}.",
            "More words. ".repeat(20)
        );
        scene.write(format!(".claude/skills/task-number-{n}/SKILL.md"), text);
    }
    scene.ask("go", &[]);
    assert!(scene.server.request(1).bytes.len() - scene.server.request(0).bytes.len() < 17_000);
    assert_has(scene.last().results()[0].lines().nth(1).unwrap(), "task-number-999");
    assert!(scene.last().mentions("body-999."));
}

#[test]
fn built_in_commands_are_files_that_the_users_own_replace() {
    let scene = Scene::new([]);
    scene.ask("/init", &[]);
    assert!(scene.last().mentions(".cursorrules"));
    scene.write(".claude/commands/init.md", "our-own-init");
    scene.ask("/init", &["--trust"]);
    assert!(scene.last().mentions("our-own-init") && !scene.last().mentions(".cursorrules"));
    scene.ask("/usr/bin is full", &[]);
    assert!(scene.last().mentions("/usr/bin is full"));
}

#[test]
fn inline_commands_keep_the_folder_and_the_apostrophes_of_their_arguments() {
    let scene = Scene::new([Step::bash("cat top")]);
    scene.write("top", "at-the-top");
    scene.write("sub/inner", "");
    scene.write_home(".claude/commands/c.md", "!`cd sub && ls` !`cat top` <$0> <$2> <$3>");
    scene.ask("/c don't say it's 'so bad'", &[BYPASS]);
    assert!(scene.server.request(0).mentions("inner at-the-top <don't> <it's> <so bad>"));
    assert_eq!(scene.last().last_result(), "at-the-top");
}

#[test]
fn a_forked_command_whose_model_fails_is_an_error() {
    let scene = Scene::new([Step::error(400, "no such thing")]);
    scene.write_home(".claude/commands/c.md", "---\ncontext: fork\n---\nwork");
    let run = scene.run(&["-p", "/c"]);
    assert_eq!(run.code, Some(1));
    assert_has(&run.stderr, "no such thing");
}

#[test]
fn the_first_skill_of_a_running_conversation_keeps_the_cache_and_can_be_called() {
    let late = Step::call("CallTool", json!({"name": "Skill", "input": {"skill": "late"}}));
    let scene = Scene::new([Step::text("first"), late]);
    scene.ask("go", &[]);
    let before = scene.last();
    assert!(!before.tools().contains(&"Skill"));
    scene.write(".claude/skills/late/SKILL.md", "---\ndescription: late-summary\n---\nlate-body");
    scene.ask("next", &["-c"]);
    let after = scene.last();
    assert!(after.extends(&before));
    assert!(after.mentions("late-summary") && after.mentions("late-body"));
}
