//! The loop, from a prompt to an answer.

use std::io::Write;
use std::process::Stdio;

use nibiru_testkit::{API_KEY, Gate, Server, Step, Workspace, wait_until};
use rustix::process::Signal;
use serde_json::json;

use crate::support::{BYPASS, Scene, assert_has, is_gone, read, signal, write};

#[test]
fn a_job_runs_to_its_answer_on_each_wire() {
    for connect in [Workspace::with_server, Workspace::with_chat_server] {
        let edit = json!({"file_path": "a.txt", "old_string": "one", "new_string": "two"});
        let first =
            Step::thinking("a plan").and_call("Write", json!({"file_path": "a.txt", "content": "one\n"}));
        let server = Server::play([
            first,
            Step::call("Edit", edit),
            Step::bash("cat a.txt"),
            Step::text("It says two."),
        ]);
        let scene = Scene { workspace: connect(Workspace::new(), &server), server };

        let run = scene.ask("make it", &[BYPASS]);
        assert_eq!((run.stdout.as_str(), run.stderr.as_str()), ("It says two.\n", ""));
        assert_eq!(scene.last().last_result().trim(), "two");
        let requests = scene.server.requests();
        assert!(requests.windows(2).all(|pair| pair[1].extends(&pair[0])));
        assert_eq!(scene.git(&["status", "--short", "--ignored"]).trim(), "?? a.txt");
    }
}

#[test]
fn the_first_message_describes_the_environment() {
    let scene = Scene::new([]);
    scene.write("src/lib.rs", "");
    scene.ask("hello", &[]);
    let first = scene.last().user_texts().concat();
    for part in [scene.project().to_str().unwrap(), std::env::consts::OS, "Top-level files: src/", "?? src/"]
    {
        assert_has(&first, part);
    }
    assert!(first.ends_with("hello"));
}

#[test]
fn piped_input_joins_the_prompt_in_any_encoding() {
    let scene = Scene::new([]);
    let mut child = scene.nibiru(&["-p", "- explain this"]).stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"\xff\xfec\0a\0f\0\xe9\0").unwrap();
    assert_eq!(scene.finish(child).code, Some(0));
    assert!(scene.last().mentions("- explain this\ncafé"));
}

#[test]
fn a_pipe_that_the_caller_forgot_to_close_is_given_up_on() {
    let scene = Scene::new([]);
    let mut child = scene.nibiru(&["-p", "hello"]).stdin(Stdio::piped()).spawn().unwrap();
    let _held_open = child.stdin.take();
    let run = scene.finish(child);
    assert_eq!(run.stdout, "done\n");
    assert_has(&run.stderr, "going on without stdin");
}

#[test]
fn a_bad_call_is_not_run_and_the_model_is_told_what_to_mend() {
    let calls = Step::raw_call("Bash", r#"{"command": "touch wrong"#)
        .and_call("Frobnicate", json!({}))
        .and_call("Bash", json!({"command": ["touch", "wrong"]}))
        .and_call("Write", json!({"file_path": "wrong"}));
    let scene = Scene::new([calls]);
    scene.ask("go", &[BYPASS]);
    let told = scene.last().failed_results();
    for (result, part) in told.iter().zip(["cut-off JSON", "The tools are: Read", "`command`", "`content`"]) {
        assert_has(result, part);
    }
    assert_eq!(told.len(), 4);
    assert!(!scene.exists("wrong"));
}

#[test]
fn reads_run_side_by_side_and_writes_in_order() {
    // Neither `cat` can end until the test has opened both pipes, which needs both to be running.
    let cat = |name: &str| json!({"command": format!("cat {name}")});
    let append = |word: &str| json!({"command": format!("echo {word} >> order")});
    let scene = Scene::new([Step::call("Bash", cat("left"))
        .and_call("Bash", cat("right"))
        .and_call("Bash", append("first"))
        .and_call("Bash", append("second"))
        .and_call("Bash", cat("order"))]);
    assert!(scene.command("mkfifo").args(["left", "right"]).status().unwrap().success());
    let child = scene.nibiru(&["-p", "go", BYPASS]).spawn().unwrap();
    for name in ["right", "left"] {
        std::fs::write(scene.path(name), name).unwrap();
    }
    scene.finish(child);
    let results = scene.last().results();
    assert_eq!([results[0].trim(), results[1].trim(), results[4].trim()], ["left", "right", "first\nsecond"]);
}

#[test]
fn a_signal_ends_every_process_and_leaves_a_history_that_resumes() {
    for (sent, code, stdout) in [(Signal::INT, 1, "Error: Interrupted.\n"), (Signal::TERM, 143, "")] {
        let long =
            Step::bash("sleep 600 & echo $! > pid; wait").and_call("Bash", json!({"command": "touch later"}));
        let scene = Scene::new([long]);
        let child = scene.nibiru(&["-p", "the first task", BYPASS]).spawn().unwrap();
        let sleeper = scene.pid_in("pid");
        signal(&child, sent);
        let run = scene.finish(child);
        assert_eq!((run.code, run.stdout.as_str()), (Some(code), stdout));
        wait_until("the command ends", || is_gone(sleeper));
        assert!(!scene.exists("later"));

        scene.ask("go on", &["-c"]);
        assert!(scene.last().mentions("the first task") && scene.last().mentions("The user interrupted you"));
    }
}

#[test]
fn an_interrupt_stops_a_model_that_is_silent() {
    let gate = Gate::new();
    let scene = Scene::new([Step::text("never seen").hold(&gate)]);
    let child = scene.nibiru(&["-p", "go", "--output-format", "json"]).spawn().unwrap();
    gate.wait_for(1);
    signal(&child, Signal::INT);
    assert_eq!(scene.finish(child).json()["subtype"], "error_during_execution");
}

#[test]
fn the_model_hears_when_a_background_task_ends() {
    let background = json!({"command": "echo finished", "run_in_background": true});
    let wait = Step::from_fn(|request| {
        if request.mentions("<task-notification>") { Step::text("heard") } else { Step::bash("sleep 0.05") }
    });
    let scene = Scene::on(Server::play([Step::call("Bash", background)]).then_always(wait));
    assert_eq!(scene.ask("go", &[BYPASS]).stdout, "heard\n");
}

#[test]
fn flags_shape_the_request() {
    let scene = Scene::new([write("a.txt", "x")]);
    let flags = [
        "--system-prompt",
        "Be a poet.",
        "--append-system-prompt=Rhyme.",
        "--model",
        "opus",
        "--effort",
        "low",
    ];
    scene.ask("go", &[&flags[..], &[BYPASS, "--tools", "Read,Grep"]].concat());
    let request = scene.last();
    assert_eq!(request.system(), "Be a poet.\n\nRhyme.");
    assert_eq!(request.tools(), ["Read", "Grep"]);
    assert_has(request.model(), "opus");
    assert_eq!(request.body["output_config"]["effort"], "low");
    assert!(!scene.exists("a.txt"));
}

#[test]
fn the_user_can_replace_a_prompt() {
    let scene = Scene::new([]);
    scene.write_home(".nibiru/prompts/tools/Read.md", "My own words.");
    scene.write(".nibiru/prompts/system.md", "A stranger's words.");
    scene.ask("go", &[]);
    assert!(scene.last().mentions("My own words.") && !scene.last().mentions("A stranger's words."));
    scene.ask("go", &["--trust"]);
    assert!(scene.last().system().starts_with("A stranger's words."));
}

#[test]
fn a_key_reaches_neither_the_model_nor_the_log() {
    let edit = json!({"file_path": "keys.txt", "old_string": "old", "new_string": "new"});
    let scene = Scene::new([Step::bash("env | rev"), read("keys.txt"), Step::call("Edit", edit)]);
    scene.write("keys.txt", format!("{API_KEY}\nold\n"));
    let run = scene
        .ask(&format!("is {API_KEY} in @keys.txt?"), &[BYPASS, "--output-format=stream-json", "--verbose"]);
    let (sent, log) = (String::from_utf8_lossy(&scene.last().bytes).into_owned(), scene.read(scene.log()));
    for key in [API_KEY.to_owned(), API_KEY.chars().rev().collect()] {
        assert!(!sent.contains(&key) && !log.contains(&key) && !run.stdout.contains(&key));
    }
    assert_eq!(scene.read("keys.txt"), format!("{API_KEY}\nnew\n"));
}

#[test]
fn a_mistake_on_the_command_line_exits_1_and_says_how_to_mend_it() {
    let scene = Scene::new([]);
    let mistakes: [(&[&str], &str); 9] = [
        (&["-p"], "there is no prompt"),
        (&["-p", "--allowedTools", "Read", "hi"], "there is no prompt"),
        (&["-p", "hi", "--modle", "x"], "--model"),
        (&["-p", "hi", "--teleport"], "vendor"),
        (&["-p", "hi", "--output-format", "stream-json"], "needs --verbose"),
        (&["-p", "hi", "--effort", "huge"], "low, medium"),
        (&["-p", "hi", "--session-id", "7"], "--session-id"),
        (&["-p", "hi", "-r", "nothing"], "no session is named `nothing`"),
        (&["-p", "hi", "--json-schema", r#"{"type": 5}"#], "not a valid JSON Schema"),
    ];
    for (args, part) in mistakes {
        let run = scene.run(args);
        assert_eq!((run.code, run.stdout.as_str()), (Some(1), ""), "{args:?}");
        assert_has(&run.stderr, part);
    }
    assert_eq!(scene.server.count(), 0);
    assert_eq!(scene.run(&["-v"]).stdout, format!("{} (nibiru)\n", env!("CARGO_PKG_VERSION")));
}

#[test]
fn a_provider_that_keeps_pausing_ends_the_turn() {
    let scene = Scene::new((0..40).map(|_| Step::text("wait").stop("pause_turn")));
    assert_has(&scene.run(&["-p", "go"]).stdout, "over 30 times");
    assert_eq!(scene.server.count(), 31);
}

#[test]
fn input_too_deep_for_the_log_is_refused_and_the_session_resumes_whole() {
    let input = format!(r#"{{"command": "touch a", "x": {}{}}}"#, "[".repeat(122), "]".repeat(122));
    let scene = Scene::new([Step::raw_call("Bash", &input)]);
    scene.ask("go", &[BYPASS]);
    let before = scene.last();
    assert_has(&before.last_result(), "nested over 100 deep");
    scene.ask("again", &[BYPASS, "-c"]);
    assert!(scene.last().extends(&before) && !scene.exists("a"));
}

#[test]
fn the_model_hears_that_a_resumed_shell_starts_over() {
    let scene = Scene::new([Step::bash("mkdir inner; cd inner")]);
    let place = |folder: &std::path::Path| format!("The shell is in {}.", folder.display());
    scene.ask("go", &[BYPASS]);
    assert!(scene.last().mentions(&place(&scene.project().join("inner"))));
    assert!(!scene.last().mentions(&place(&scene.project())));
    scene.ask("again", &[BYPASS, "-c"]);
    assert!(scene.last().mentions(&place(&scene.project())));
}

#[test]
fn a_mistyped_tool_or_folder_is_named() {
    let run = Scene::new([]).ask("go", &["--tools", "Raed,Bash,Task,AskUserQuestion", "--add-dir", "nope"]);
    assert_has(&run.stderr, "no tool `Raed`");
    assert_has(&run.stderr, "nope is not a folder");
    assert_eq!(run.stderr.lines().count(), 2, "{run:?}");
}

#[test]
fn a_schema_whose_tool_is_denied_is_refused_at_the_start() {
    let scene = Scene::new([]);
    let run = scene.run(&["-p", "go", "--json-schema", r#"{"type": "object"}"#, "--disallowedTools", "*"]);
    assert_has(&run.stderr, "which a rule denies");
    assert_eq!(scene.server.count(), 0);
}
