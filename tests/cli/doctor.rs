//! `nibiru doctor`

use serde_json::{Value, json};

use crate::support::{Scene, assert_has};

const AGENT: &str = "---\nname: scout\ndescription: looks around\n---\nLook.";

fn doctor(scene: &Scene, flags: &[&str]) -> Value {
    let run = scene.run(&[&["doctor", "--json"], flags].concat());
    assert_eq!((run.code, run.stderr.as_str()), (Some(0), ""));
    run.json()
}

fn column(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

fn touching(file: &str) -> Value {
    json!({"SessionStart": [{"hooks": [{"type": "command", "command": format!("touch {file}")}]}]})
}

#[test]
fn with_no_files_the_lists_are_empty_and_nothing_is_written() {
    let scene = Scene::new([]);
    let report = doctor(&scene, &[]);
    for list in ["skills", "commands", "agents", "mcpServers", "hooks", "problems"] {
        assert_eq!(report[list], json!([]), "{list}");
    }
    assert_eq!(report["rules"], json!({"allow": [], "ask": [], "deny": []}));
    assert_eq!(report["builtIn"]["agents"], json!(["general-purpose", "Explore", "Plan"]));
    assert_has(&scene.run(&["doctor"]).stdout, "No problems");
    assert!(!scene.home().join(".nibiru").exists());
}

#[test]
fn all_that_loads_is_listed_with_its_file_and_none_of_it_runs() {
    let scene = Scene::new([]);
    let allow = ["Bash(npm test:*)", "Bash(echo (hi))"];
    scene.user_settings(json!({"permissions": {"allow": allow}, "hooks": touching("hooked"),
        "apiKeyHelper": "touch helped", "env": {"MY_TOKEN": "hush-hush"}}));
    let skill = scene
        .write_home(".claude/skills/ship/SKILL.md", "---\ndescription: Use when: x\n---\n!`touch inline`");
    let loser = scene.write(".claude/skills/ship/SKILL.md", "the project's");
    scene.write(".claude/commands/db/seed.md", "Seeds it");
    let agent = scene.write(".claude/agents/a.md", AGENT);
    let servers =
        scene.write(".mcp.json", r#"{"mcpServers": {"db": {"command": "touch", "args": ["served"]}}}"#);
    scene.write("CLAUDE.md", "Be brief.");

    let report =
        doctor(&scene, &["--trust", "--agents", r#"{"extra": {"description": "d", "prompt": "p"}}"#]);
    assert_eq!(column(&report["skills"], "description"), json!(["Use when: x"]));
    assert_eq!(column(&report["skills"], "path"), json!([skill]));
    assert_eq!(column(&report["commands"], "name"), json!(["db:seed"]));
    assert_eq!(column(&report["agents"], "path"), json!(["--agents", agent]));
    assert_eq!(column(&report["mcpServers"], "path"), json!([servers]));
    assert_eq!(column(&report["hooks"], "command"), json!(["touch hooked"]));
    assert_eq!(column(&report["instructions"], "path"), json!([scene.path("CLAUDE.md")]));
    assert_eq!(report["rules"]["allow"], json!(allow));
    assert_eq!(report["shadowed"], json!([{"kind": "skill", "name": "ship", "path": loser, "by": skill}]));
    assert_eq!(report["problems"], json!([]));

    let text = scene.run(&["doctor", "--trust"]).stdout;
    assert_has(&text, ".claude/skills/ship/SKILL.md loses to ~/.claude/skills/ship/SKILL.md");
    assert!(!text.contains("hush-hush") && !report.to_string().contains("hush-hush"));
    assert!(["hooked", "helped", "inline", "served"].iter().all(|file| !scene.exists(file)));
}

#[test]
fn an_untrusted_folders_content_is_listed_as_held_back() {
    let scene = Scene::new([]);
    let settings =
        json!({"permissions": {"allow": ["Edit"], "deny": ["Read(.env)"]}, "hooks": touching("x")});
    scene.write(".claude/settings.json", settings.to_string());
    scene.write(".claude/skills/ship/SKILL.md", "---\nallowed-tools: Bash\n---\nShips");
    scene.write(".mcp.json", r#"{"mcpServers": {"db": {"command": "serve"}}}"#);
    for (flags, held) in [(&[][..], true), (&["--trust"], false)] {
        let report = doctor(&scene, flags);
        assert_eq!(report["rules"], json!({"allow": ["Edit"], "ask": [], "deny": ["Read(.env)"]}));
        for list in ["hooks", "skills", "mcpServers"] {
            assert_eq!(column(&report[list], "heldBack"), json!([held]), "{list}");
        }
        let mut rules = report["ruleSources"].as_array().unwrap().iter();
        assert!(rules.all(|rule| rule["heldBack"] == (held && rule["behavior"] == "allow")));
    }
    assert_has(&scene.run(&["doctor"]).stdout, "[held back] touch x");
}

#[test]
fn what_is_wrong_misplaced_or_unsupported_is_named() {
    let scene = Scene::new([]);
    let settings = json!({"mcpServers": {}, "cleanupPeriodDays": 7, "verbose": [], "\u{1b}[2J": 1});
    scene.write(".claude/settings.json", settings.to_string());
    scene.write(".claude/mcp.json", "{}");
    scene.write(".claude/agents/nameless.md", "---\ndescription: d\n---\n");
    scene.write(".mcp.json", "{\"mcpServers\": ");
    let report = doctor(&scene, &[]);
    let expected = [
        ("settings.json", "mcpServers: servers do not belong"),
        ("settings.json", "cleanupPeriodDays: is not supported"),
        ("settings.json", "verbose"),
        (".claude/mcp.json", "is not read"),
        ("nameless.md", "needs frontmatter"),
        ("/.mcp.json", "not valid JSON"),
    ];
    for (file, words) in expected {
        let is_it = |it: &&Value| {
            it["path"].as_str().unwrap().ends_with(file) && it["message"].as_str().unwrap().contains(words)
        };
        assert_eq!(
            report["problems"].as_array().unwrap().iter().filter(is_it).count(),
            1,
            "{words}: {report:#}"
        );
    }
    assert!(!scene.run(&["doctor"]).stdout.contains('\u{1b}'));
}

#[test]
fn git_instructions_can_be_switched_off() {
    for is_on in [true, false] {
        let scene = Scene::new([]);
        scene.user_settings(json!({"includeGitInstructions": is_on}));
        scene.ask("hi", &[]);
        assert_has(&scene.last().system(), "# Writing code");
        assert_eq!(
            (scene.last().system().contains("# Git"), scene.last().mentions("Git branch")),
            (is_on, is_on)
        );
    }
}

#[test]
fn headers_in_the_settings_are_never_printed() {
    let scene = Scene::new([]);
    let headers = json!({"Authorization": "Bearer violet"});
    let hook = json!({"type": "http", "url": "http://127.0.0.1:9", "headers": headers});
    let provider = json!({"baseUrl": "http://127.0.0.1:9", "headers": headers});
    scene.user_settings(json!({"providers": {"own": provider}, "hooks": {"Stop": [{"hooks": [hook]}]}}));
    assert_has(&scene.run(&["config", "list"]).stdout, r#""Authorization":"(hidden)""#);
    for command in [&["config", "list"][..], &["doctor"], &["doctor", "--json"]] {
        assert!(!scene.run(command).stdout.contains("violet"), "{command:?}");
    }
}
