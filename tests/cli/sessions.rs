//! `nibiru sessions`, and Claude Code's transcripts.

use std::path::PathBuf;

use nibiru_testkit::Step;
use serde_json::{Value, json};

use crate::support::{BYPASS, Scene, assert_has};

const ID: &str = "0c1a0de0-0000-4000-8000-000000000001";

#[test]
fn sessions_are_listed_searched_exported_and_deleted() {
    let scene = Scene::new([Step::bash("echo Port-$((40+2)) | tee f"), Step::text("It is there.")]);
    scene.ask("find the\n\x1b[2Jport", &[BYPASS]);
    scene.ask("something else", &["-n", "other"]);
    let sessions = |args: &[&str]| scene.run(&[&["sessions"], args].concat());

    let listed = sessions(&["list", "--json"]).json();
    assert_eq!(listed.as_array().unwrap().len(), 2);
    let id =
        listed.as_array().unwrap().iter().find(|it| it["title"].is_null()).unwrap()["id"].as_str().unwrap();
    assert_has(&sessions(&["list"]).stdout, "  find the port\n");
    let found = sessions(&["search", "port-42"]).stdout;
    assert!(found.starts_with(id) && found.contains("Port-42") && found.lines().count() == 2, "{found}");
    assert_eq!(sessions(&["search", "nowhere"]).code, Some(1));

    let markdown = sessions(&["export", &id[..8]]).stdout;
    ["## You\n\nfind the", "**Bash**", "+Port-42", "It is there."]
        .iter()
        .for_each(|part| assert_has(&markdown, part));
    assert_eq!(sessions(&["delete", "other"]).code, Some(0));
    assert_eq!(sessions(&["list", "--all"]).stdout.lines().count(), 1);
    assert_has(&sessions(&["delete", "other"]).stderr, "no session is named `other`");
}

/// A transcript in Claude Code's shape, with parallel calls, a rewound branch, a compaction and a lost result.
fn transcript(scene: &Scene) -> PathBuf {
    let line = |kind: &str, uuid: &str, parent: &str, mut fields: Value| {
        (fields["type"], fields["uuid"], fields["cwd"]) = (kind.into(), uuid.into(), json!(scene.project()));
        fields["parentUuid"] = json!(Some(parent).filter(|parent| !parent.is_empty()));
        fields.to_string()
    };
    let user =
        |uuid, parent, content: Value| line("user", uuid, parent, json!({"message": {"content": content}}));
    let reply = |uuid, parent, id: &str, block: Value| {
        line("assistant", uuid, parent, json!({"message": {"id": id, "model": "m", "content": [block]}}))
    };
    let call = |id: &str| json!({"type": "tool_use", "id": id, "name": "Bash", "input": {"command": "true"}});
    let result =
        |id: &str| json!([{"type": "tool_result", "tool_use_id": id, "content": format!("result of {id}")}]);
    let text = |text: &str| json!({"type": "text", "text": text});
    let boundary = json!({
        "subtype": "compact_boundary", "logicalParentUuid": "a1",
        "compactMetadata": {"trigger": "manual", "preservedMessages": {"uuids": ["a1"]}},
    });
    let lines = [
        user("u1", "", json!("the first prompt")),
        line("attachment", "x1", "u1", json!({"attachment": {"type": "date"}})),
        reply("a0", "x1", "m0", call("early")),
        user("r0", "a0", result("early")),
        reply("a1", "r0", "m1", text("a preserved answer")),
        line("system", "b", "", boundary),
        line("user", "s", "b", json!({"isCompactSummary": true, "message": {"content": "the summary"}})),
        user("c1", "s", json!("<command-name>/compact</command-name>")),
        user("gone", "c1", json!("a rewound prompt")),
        "{\"type\":\"user\",\"uuid\":\"torn".into(),
        user(
            "u2",
            "c1",
            json!([text("<system-reminder>its own</system-reminder>"), text("the second prompt")]),
        ),
        reply("t", "u2", "m2", json!({"type": "thinking", "thinking": "hm", "signature": "bound"})),
        reply("p1", "t", "m2", call("one")),
        reply("p2", "p1", "m2", call("two")),
        reply("p3", "p2", "m2", call("unanswered")),
        user("r2", "p2", result("two")),
        user("r1", "p1", result("one")),
        line("user", "side", "r1", json!({"isSidechain": true, "message": {"content": "a subagent's"}})),
        json!({"type": "custom-title", "customTitle": "theirs"}).to_string(),
    ];
    let key = scene.project().to_str().unwrap().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    scene.write_home(
        format!(".claude/projects/{key}/{ID}.jsonl"),
        lines.join("\n").replace("second prompt", r"second prompt\ud83d"),
    )
}

#[test]
fn a_claude_code_transcript_resumes_as_a_copy_with_a_valid_history() {
    let scene = Scene::new([]);
    let original = transcript(&scene);
    let before = scene.read(&original);
    assert_has(&scene.run(&["sessions", "list"]).stdout, "theirs  (Claude Code)");

    scene.ask("go on", &["-r", "theirs"]);
    let request = scene.last();
    assert_eq!(request.results()[..2], ["result of one", "result of two"]);
    assert_eq!(request.failed_results().len(), 1);
    for sent in ["the summary", "a preserved answer", "the second prompt"] {
        assert!(request.mentions(sent), "{sent}");
    }
    for left in
        ["result of early", "a rewound prompt", "/compact</", "its own</", "\"bound\"", "a subagent's\""]
    {
        assert!(!String::from_utf8_lossy(&request.bytes).contains(left), "{left}");
    }

    scene.ask("and on", &["-r", ID]);
    assert!(scene.last().extends(&request));
    assert_has(&scene.run(&["sessions", "export", ID]).stdout, "result of early");
    assert_eq!(scene.run(&["sessions", "list", "--json"]).json().as_array().unwrap().len(), 1);
    assert_eq!(scene.read(&original), before);
}

#[test]
fn json_output_keeps_control_characters_as_escapes() {
    let scene = Scene::new([Step::text("a\u{7f}b\u{9b}c")]);
    scene.ask("go", &["--name", "odd"]);
    assert_has(&scene.run(&["sessions", "export", "odd", "--format", "atif"]).stdout, r"a\u007fb\u009bc");
}

#[test]
fn a_new_user_gets_the_xdg_folder_and_an_old_one_keeps_theirs() {
    let scene = Scene::new([Step::text("one"), Step::text("two")]);
    let data = scene.root().join("data");
    let ask = || {
        scene
            .command(env!("CARGO_BIN_EXE_nibiru"))
            .env("XDG_DATA_HOME", &data)
            .args(["-p", "go"])
            .output()
            .unwrap()
    };
    assert!(
        ask().status.success()
            && data.join("nibiru/projects").is_dir()
            && !scene.home().join(".nibiru").exists()
    );
    scene.write_home(".nibiru/settings.json", "{}");
    assert!(ask().status.success() && scene.home().join(".nibiru/projects").is_dir());
}
