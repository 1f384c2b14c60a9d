//! `nibiru mcp ...` and the flags.

use nibiru_testkit::Step;
use serde_json::{Value, json};

use crate::support::{BYPASS, Scene, assert_has};
use crate::{Fake, define};

#[track_caller]
pub(crate) fn mcp(scene: &Scene, args: &[&str]) -> String {
    let run = scene.run(&[&["mcp"], args].concat());
    assert_eq!(run.code, Some(0), "{run:?}");
    run.stdout
}

#[test]
fn servers_are_added_listed_and_removed() {
    let scene = Scene::new([]);
    Fake::new(&scene, "sky");
    mcp(&scene, &["add", "-s", "project", "db", "-e", "A=1", "B=2", "--", "touch", "-m", "ran"]);
    mcp(&scene, &["add", "-s", "project", "web", "http://127.0.0.1:9/${KEY:-k}", "-H", "X-Key: v: w"]);
    mcp(&scene, &["add-json", "db", r#"{"command": "false"}"#]);
    let expected = json!({
        "db": {"type": "stdio", "command": "touch", "args": ["-m", "ran"], "env": {"A": "1", "B": "2"}},
        "web": {"type": "http", "url": "http://127.0.0.1:9/${KEY:-k}", "headers": {"X-Key": "v: w"}},
    });
    assert_eq!(serde_json::from_str::<Value>(&scene.read(".mcp.json")).unwrap()["mcpServers"], expected);
    let list = mcp(&scene, &["list"]);
    for part in ["connected, 1 tool", "db: false - failed: it exited with code 1", "${KEY:-k} - not approved"]
    {
        assert_has(&list, part);
    }
    assert_has(&mcp(&scene, &["get", "sky"]), "forecast");
    for (args, complaint) in [
        (&["add", "db", "x"][..], "already has"),
        (&["get", "no"], "no MCP server"),
        (&["remove", "db"], "--scope"),
        (&["remove", "sky"], "does not change"),
    ] {
        let run = scene.run(&[&["mcp"], args].concat());
        assert_eq!(run.code, Some(1));
        assert_has(&run.stderr, complaint);
    }
    mcp(&scene, &["remove", "db", "-s", "local"]);
    assert_has(&mcp(&scene, &["get", "db"]), "not approved");
    mcp(&scene, &["remove", "db"]);
    assert!(!scene.exists("ran") && !scene.read(".mcp.json").contains("touch"));
}

#[test]
fn strict_leaves_only_the_given_servers() {
    let scene = Scene::new([]);
    Fake::new(&scene, "sky");
    let given = scene.read(scene.home().join(".claude.json")).replace(r#""sky":"#, r#""given":"#);
    scene.ask("go", &["--strict-mcp-config", "--mcp-config", &given]);
    assert!(scene.last().tools().contains(&"mcp__given__forecast") && !scene.last().mentions("mcp__sky"));
}

#[test]
fn serve_offers_the_built_in_tools_through_the_gate_with_no_key() {
    let run = |command: &str| Step::call("mcp__inner__Bash", json!({"command": command}));
    let scene = Scene::new([
        run("touch allowed"),
        run("touch other"),
        Step::call("mcp__inner__Read", json!({"file_path": ".env"})),
    ]);
    scene.write(".env", "violet");
    let serve = ["mcp", "serve", "--allowedTools", "Bash(touch allowed)", "--disallowedTools", "Read(.env)"];
    let env = json!({"ANTHROPIC_API_KEY": "", "ANTHROPIC_BASE_URL": ""});
    define(&scene, "inner", json!({"command": env!("CARGO_BIN_EXE_nibiru"), "args": serve, "env": env}));
    scene.ask("go", &[BYPASS]);
    assert!(
        scene.exists("allowed") && !scene.exists("other") && !scene.last().mentions("violet"),
        "{:?}",
        scene.last().results()
    );
    assert_eq!(scene.last().failed_results().len(), 2);
}

#[test]
#[ignore = "needs bubblewrap"]
fn serve_runs_commands_in_the_sandbox_when_it_is_on() {
    let scene = Scene::new([Step::call(
        "mcp__inner__Bash",
        json!({"command": "touch inside; sh -c 'touch ~/outside'"}),
    )]);
    let settings = json!({"sandbox": {"enabled": true, "failIfUnavailable": true}}).to_string();
    let serve = ["mcp", "serve", "--allowedTools", "Bash", "--settings", &settings];
    define(&scene, "inner", json!({"command": env!("CARGO_BIN_EXE_nibiru"), "args": serve}));
    scene.ask("go", &[BYPASS]);
    assert!(
        scene.exists("inside") && !scene.exists(scene.home().join("outside")),
        "{:?}",
        scene.last().results()
    );
}
