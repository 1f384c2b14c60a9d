//! What other programs use: the library's example, the workflow for pull requests, and shell completions.

use std::process::Stdio;

use nibiru_testkit::Step;
use serde_json::json;

use crate::support::{Run, Scene, assert_has};

mod example {
    include!("../../crates/agent/examples/embed.rs");

    pub(super) fn run() {
        main().unwrap();
    }
}

/// The example reads its process's environment, so this test starts itself again inside the scene.
#[test]
fn the_example_embeds_an_agent_with_a_tool_of_its_own() {
    const INSIDE: &str = "RUN_THE_EXAMPLE";
    if std::env::var_os(INSIDE).is_some() {
        return example::run();
    }
    let scene = Scene::new([Step::call("Stock", json!({"item": "kettle"})), Step::text("A dozen.")]);
    let mut again = scene.command(std::env::current_exe().unwrap());
    again.args(["--exact", std::thread::current().name().unwrap(), "--nocapture"]).env(INSIDE, "1");
    let run = scene.finish(again.stdout(Stdio::piped()).spawn().unwrap());
    assert_eq!(run.code, Some(0), "{run:?}");
    assert_has(&run.stdout, "A dozen.\n");
    assert_eq!(scene.last().last_result(), "12");
}

#[test]
fn the_review_workflow_keeps_a_pull_requests_words_as_text_and_only_reads() {
    let workflow = include_str!("../../integrations/github/review.yml");
    let step = workflow.split("- name: Review\n").nth(1).unwrap();
    let script = step.split("run: |\n").nth(1).unwrap().split("\n\n").next().unwrap();
    let scene = Scene::new([Step::bash("touch ran"), Step::text("No defects.")]);
    scene.commit("base");
    scene.git(&["switch", "-qc", "proposed"]);
    let hooks = json!({"SessionStart": [{"hooks": [{"type": "command", "command": "touch ran"}]}]});
    scene.write(".claude/settings.json", json!({"hooks": hooks}).to_string());
    scene.write("a.txt", "a new line\n");
    scene.commit("change");
    scene.git(&["switch", "-q", "-"]);
    scene.write("theirs.txt", "landed meanwhile\n");
    scene.commit("somebody else's");
    scene.git(&["merge", "-q", "--no-edit", "proposed"]);
    let outside = scene.write_home("private.txt", "private words");

    let title = format!("\"; touch ran; '$(touch ran)' `touch ran` %s @{}", outside.display());
    let script = format!("nibiru() {{ \"$NIBIRU\" \"$@\"; }}\n{script}");
    let mut bash = scene.command("bash");
    bash.args(["-eo", "pipefail", "-c", &script]).env("NIBIRU", env!("CARGO_BIN_EXE_nibiru"));
    bash.envs([("TITLE", &*title), ("BODY", &title)]).env("RUNNER_TEMP", scene.home());
    let run = Run::from(bash.output().unwrap());
    assert_eq!(run.code, Some(0), "{run:?}");

    let (request, said) = (scene.last(), scene.last().user_texts().concat());
    assert_has(&said, &format!("Title: {title}"));
    assert_has(&said, "+a new line");
    assert!(!said.contains("landed meanwhile"));
    assert_eq!(request.tools(), ["Read", "Glob", "Grep"]);
    assert!(!scene.exists("ran") && !request.mentions("private words"));
    assert_eq!(scene.read(scene.home().join("review.md")), "No defects.\n");
}

#[test]
fn bash_completes_subcommands_and_flags() {
    let scene = Scene::new([]);
    scene.write("nibiru.bash", scene.run(&["completions", "bash"]).stdout);
    for (typed, completed) in [("sess", "sessions\n"), ("--permission-m", "--permission-mode\n")] {
        let script = r#". nibiru.bash; COMP_WORDS=(nibiru $1); COMP_CWORD=1
            _nibiru nibiru $1 nibiru; echo ${COMPREPLY[@]}"#;
        let run = Run::from(scene.command("bash").args(["-c", script, "-", typed]).output().unwrap());
        assert_eq!(run.stdout, completed, "{run:?}");
    }
}
