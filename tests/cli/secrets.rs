//! Secrets reach commands, but not the model, the log or an export. Every one here is made up.

use std::path::Path;

use nibiru_testkit::Step;
use serde_json::json;

use crate::support::{BYPASS, Scene, assert_has, read, write};

const SECRET: &str = "violet-plum-4242";
const MASK: &str = "[STRIPE_SECRET_KEY, hidden by nibiru]";

fn env_file() -> String {
    format!("PORT=3000\nSTRIPE_SECRET_KEY={SECRET}\n")
}

fn holds_secret(path: &Path) -> bool {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flatten().any(|entry| holds_secret(&entry.path())),
        Err(_) => String::from_utf8_lossy(&std::fs::read(path).unwrap()).contains(SECRET),
    }
}

#[track_caller]
fn assert_kept_back(scene: &Scene) {
    let (requests, asides) = (scene.server.requests(), scene.server.asides());
    assert!(!requests.iter().chain(&asides).any(|request| request.mentions(SECRET)));
    assert!(!holds_secret(scene.log().parent().unwrap()));
}

#[test]
fn an_env_file_is_masked_by_whichever_route_it_is_read() {
    let routes = [
        read("apps/api/.env"),
        Step::call("Grep", json!({"pattern": "STRIPE", "path": "apps", "output_mode": "content"})),
        Step::bash("grep -rh STRIPE apps | cut -d= -f2"),
        Step::bash("seq 20000; cat apps/*/.e*"),
        Step::bash("cat ~/other/.env.local; rm ~/other/.env.local"),
    ];
    for route in routes {
        let scene = Scene::new([route]);
        scene.write("apps/api/.env", env_file());
        scene.write_home("other/.env.local", env_file());
        scene.ask("go", &[BYPASS, "--tools", "Read,Grep,Bash"]);
        assert_has(&scene.last().last_result(), MASK);
        assert_kept_back(&scene);
    }
}

#[test]
fn a_secret_that_a_command_has_just_made_is_masked() {
    let scene = Scene::new([Step::bash("sh make.sh")]);
    scene.write("make.sh", "mkdir new; echo APP_SECRET=violet-plum-$((42*101)) | tee new/.env");
    scene.ask("go", &[BYPASS]);
    assert_has(&scene.last().last_result(), "APP_SECRET=[APP_SECRET, hidden by nibiru]");
    assert_kept_back(&scene);
}

#[test]
fn commands_get_the_real_value_of_a_variable_that_the_model_does_not() {
    for source in ["environment", "start-up file", "settings", "url"] {
        let scene = Scene::new([Step::bash("echo \"$PORT <$DEPLOY_TOKEN$DATABASE_URL>\" | tee seen")]);
        let mut scene = scene.with("PORT", "3000").with("SHELL", "/bin/bash");
        match source {
            "environment" => scene = scene.with("DEPLOY_TOKEN", SECRET),
            "start-up file" => drop(scene.write_home(".bashrc", format!("export DEPLOY_TOKEN={SECRET}"))),
            "settings" => scene.user_settings(json!({"env": {"DEPLOY_TOKEN": SECRET}})),
            _ => scene = scene.with("DATABASE_URL", &format!("postgres://app:{SECRET}@db/app")),
        }
        scene.ask("go", &[BYPASS]);
        assert_has(&scene.read("seen"), SECRET);
        assert!(
            scene.last().last_result().starts_with("3000 <") && !scene.last().mentions(SECRET),
            "{source}"
        );
    }
}

#[test]
fn prompts_instructions_and_the_system_prompt_are_masked() {
    let scene = Scene::new([]);
    scene.write(".env", env_file());
    scene.write("CLAUDE.md", "Settings: @.env");
    let run = scene.ask(&format!("why is {SECRET} refused?"), &["--append-system-prompt", SECRET]);
    assert_has(&run.stderr, "A secret in the prompt was masked");
    assert!(scene.last().mentions("PORT=3000") && scene.last().mentions(MASK));
    assert_kept_back(&scene);
}

#[test]
fn a_mask_is_never_written_and_an_edit_beside_it_keeps_the_secret() {
    let edit = |path: &str, old: &str, new: &str| {
        Step::call("Edit", json!({"file_path": path, "old_string": old, "new_string": new}))
    };
    let line = format!("STRIPE_SECRET_KEY={MASK}");
    let scene = Scene::new([
        read(".env"),
        write(".env", &line),
        edit(".env", "PORT=3000", &line),
        Step::bash(&format!("echo '{line}' > copy")),
        edit(".env", "PORT=3000", "PORT=4000"),
        edit("manual.md", &format!("It shows {MASK}"), &format!("You see {MASK}")),
    ]);
    scene.write(".env", env_file());
    scene.write("manual.md", format!("It shows {MASK}"));
    scene.ask("go", &[BYPASS]);
    let refusals = scene.last().failed_results();
    assert!(refusals.len() == 3 && refusals.iter().all(|it| it.contains("is a mask")), "{refusals:?}");
    assert_eq!(scene.read(".env"), env_file().replace("3000", "4000"));
    assert!(!scene.exists("copy") && scene.read("manual.md").starts_with("You see"));
    assert_kept_back(&scene);
}

#[test]
fn only_a_rule_that_names_the_file_or_the_users_own_mention_lets_it_through() {
    for (prompt, piped, rule, is_sent) in [
        ("go", "", "Read(.env)", true),
        ("see @.env", "", "Glob", true),
        ("see @.env", "a log", "Glob", true),
        ("go", "see @.env", "Glob", false),
        ("/look", "", "Glob", false),
        ("go", "", "Read", false),
        ("go", "", "Read(./**)", false),
        ("go", "", "Edit(.env)", false),
    ] {
        let scene = Scene::new([read(".env")]);
        scene.write(".env", env_file());
        scene.write(".claude/commands/look.md", "See @.env");
        let piped = std::fs::File::open(scene.write("piped", piped)).unwrap();
        scene.finish(scene.nibiru(&["-p", prompt, "--allowedTools", rule]).stdin(piped).spawn().unwrap());
        assert_has(&scene.last().last_result(), "PORT=3000");
        assert_eq!(scene.last().mentions(SECRET), is_sent, "{prompt} {rule}");
    }
}

#[test]
fn an_export_masks_what_was_let_through_and_what_only_looks_like_a_secret() {
    let scene = Scene::new([read(".env"), read("config.py")]);
    scene.write(".env", format!("MAILER_KEY='{SECRET}'"));
    scene.write("config.py", "password = \"two plums\"");
    scene.ask("see @.env", &["-n", "job"]);
    for format in ["markdown", "atif"] {
        let export = |flags: &[&str]| {
            let text =
                scene.run(&[&["sessions", "export", "job", "--format", format], flags].concat()).stdout;
            ["config.py", SECRET, "two plums"].map(|part| text.contains(part))
        };
        assert_eq!((export(&[]), export(&["--show-secrets"])), ([true, false, false], [true; 3]));
    }
}

#[test]
fn a_server_gets_a_providers_key_only_if_its_definition_names_it() {
    let scene = Scene::new([]).with("OTHER_TOKEN", "theirs");
    let server = |name: &str| json!({"command": "sh", "args": ["-c", format!("env > {name}")]});
    let (mut by_env, mut by_argument) = (server("by-env"), server("by-argument"));
    by_env["env"] = json!({"KEY": "${ANTHROPIC_API_KEY}"});
    by_argument["args"].as_array_mut().unwrap().push("ANTHROPIC_API_KEY".into());
    let servers = json!({"mcpServers": {"a": server("plain"), "b": by_env, "c": by_argument}});
    scene.ask("go", &["--mcp-config", &servers.to_string()]);
    let has_key =
        ["plain", "by-env", "by-argument"].map(|file| scene.read(file).contains(nibiru_testkit::API_KEY));
    assert_eq!(has_key, [false, true, true]);
    assert_has(&scene.read("plain"), "OTHER_TOKEN=theirs");
}
