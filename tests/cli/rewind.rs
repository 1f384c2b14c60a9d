//! Going back, from the shell and in a running session.

use nibiru_agent::{
    CloseReason, Command, Event, Front, Prompt, Query, Report, Rewind, RewindChoices, RewindPreview,
    RewindScope, Session, Setup, UndoAction,
};
use nibiru_config::Places;
use nibiru_policy::Mode;
use nibiru_testkit::{PATIENCE, Step};
use serde_json::json;

use crate::support::{BYPASS, Scene, assert_has, read, write};

fn done() -> Step {
    Step::text("done")
}

#[track_caller]
fn succeed(scene: &Scene, args: &[&str]) -> String {
    let run = scene.run(args);
    assert_eq!(run.code, Some(0), "{run:?}");
    run.stdout
}

#[test]
fn undo_takes_back_edits_and_commands_but_keeps_the_users_work() {
    let script = "rm gone; echo agent >> notes; git add edited; git commit -qm mine";
    let scene = Scene::new([read("edited"), write("edited", "new\n"), Step::bash(script)]);
    for name in ["edited", "gone", "notes"] {
        scene.write(name, "old\n");
    }
    scene.ask("change things", &[BYPASS]);
    scene.write("notes", "old\nagent\nmine\n");

    let preview = succeed(&scene, &["undo", "--dry-run"]);
    let lines = [
        "before: change things",
        "gone  +1 -0  comes back",
        "notes  +0 -1  your later",
        "Not undone: in git, the commit",
    ];
    lines.iter().for_each(|line| assert_has(&preview, line));
    assert_has(&scene.run(&["undo"]).stderr, "add --yes");
    assert!(!scene.exists("gone"));

    assert_has(&succeed(&scene, &["undo", "--yes"]), "Restored 3 files.");
    assert_eq!(["edited", "gone", "notes"].map(|name| scene.read(name)), ["old\n", "old\n", "old\nmine\n"]);
    scene.ask("next", &["-c"]);
    assert!(scene.last().mentions("The user undid earlier changes"));
    succeed(&scene, &["redo", "--yes"]);
    assert_eq!((scene.read("notes"), scene.exists("gone")), ("old\nagent\nmine\n".into(), false));
}

#[test]
fn undo_moves_files_back_and_keeps_the_only_copy_of_one_that_came_unseen() {
    let script =
        "mv build/a a; mv ~/note note; mv big.db big.bak; mv lib moved; mv old new; echo more >> new";
    let scene =
        Scene::new(["mv away ~/away", "mv ~/away back", script, "mv $(echo ~/unseen) ."].map(Step::bash));
    scene.user_settings(json!({"checks": [{"command": "touch ~/checked", "paths": ["unseen"]}]}));
    scene.write(".gitignore", "build/\n*.db\n");
    scene.write("big.db", "x".repeat(400_000));
    for name in ["note", "unseen"] {
        scene.write_home(name, name);
    }
    for name in ["build/a", "lib/f", "old", "away"] {
        scene.write(name, "mine");
    }
    // So that the files are older than the turn by more than a tick of the kernel's clock.
    std::thread::sleep(std::time::Duration::from_millis(30));
    scene.ask("tidy", &[BYPASS]);
    assert!(scene.exists(scene.home().join("checked")));
    let run = scene.run(&["undo", "--yes"]);
    assert_has(&run.stdout, "Left as it is: unseen (it may be the only copy)");
    assert_eq!(["build/a", "lib/f", "old", "away"].map(|name| scene.read(name)), ["mine"; 4]);
    assert!(scene.exists(scene.home().join("note")) && scene.exists("big.db"), "{run:?}");
    assert_eq!(["a", "note", "big.bak", "moved", "new", "back"].map(|name| scene.exists(name)), [false; 6]);
}

#[test]
fn undo_exits_with_1_for_a_file_that_cannot_come_back() {
    let scene = Scene::new([Step::bash("rm $(echo big.db); head -c 300000 /dev/zero > small.db")]);
    scene.write(".gitignore", "*.db\n");
    scene.write("big.db", "x".repeat(300_000));
    scene.write("small.db", "x");
    scene.ask("go", &[BYPASS]);
    let run = scene.run(&["undo", "--yes"]);
    assert_has(&run.stdout, "go\n  Not undone: big.db (too large to save)");
    assert_eq!((run.code, scene.read("small.db")), (Some(1), "x".into()));
}

#[test]
#[ignore = "needs bubblewrap"]
fn what_a_confined_script_destroys_comes_back_and_only_its_changes_are_undone() {
    let script = "rm -r data; mv big.db moved.db; echo gone > other.db; touch started; until test -e mine; do sleep 0.02; done";
    let scene = Scene::new([Step::bash("sh tidy.sh")]);
    scene.write("tidy.sh", script);
    scene.write(".gitignore", "data/\n*.db\n");
    let names: Vec<_> =
        (0..1100).map(|n| format!("data/{n}")).chain(["big.db".into(), "other.db".into()]).collect();
    let content = |name: &str| name.repeat(if name.ends_with("db") { 100_000 } else { 1 });
    names.iter().for_each(|name| drop(scene.write(name, content(name))));
    std::thread::scope(|scope| {
        scope.spawn(|| scene.ask("tidy", &["--permission-mode", "auto"]));
        nibiru_testkit::wait_until("the script", || scene.exists("started"));
        scene.write("mine", "the user's");
    });
    assert!(!scene.exists("data"));
    succeed(&scene, &["undo", "--yes"]);
    assert!(names.iter().all(|name| scene.read(name) == content(name)));
    assert_eq!(["moved.db", "started", "mine"].map(|name| scene.exists(name)), [false, false, true]);
}

#[test]
fn git_goes_back_only_on_request_and_a_second_undo_can_add_it() {
    let scene =
        Scene::new([write("first", "1"), done(), Step::bash("echo 2 > f; git add f; git commit -qm work")]);
    let state = || scene.git(&["log", "--format=%s"]) + "|" + &scene.git(&["status", "--short"]);
    scene.write("README.md", "start");
    scene.commit("start");
    let start = scene.git(&["log", "--format=%s"]);
    scene.ask("one", &[BYPASS]);
    scene.ask("two", &[BYPASS, "-c"]);
    let said = succeed(&scene, &["undo", "--yes"]);
    assert_has(&said, "Not undone: in git, the commit ");
    assert_has(&said, "`nibiru undo --git`");
    assert!(state().starts_with("work") && state().contains("D f"), "{}", state());
    assert_has(&succeed(&scene, &["undo", "--yes", "--git"]), "Taken back: in git, the commit ");
    assert_eq!(state().trim_end(), format!("{start}|?? first"));
    succeed(&scene, &["redo", "--yes"]);
    assert_eq!(state().trim_end(), format!("work\n{start}|?? first"));
}

#[test]
fn undo_takes_the_latest_change_of_any_session_and_follows_a_move() {
    let scene = Scene::new([write("old", "1"), done(), write("new", "2"), done()]);
    let id = "aaaaaaaa-0000-4000-8000-000000000001";
    scene.ask("first", &[BYPASS, "--session-id", id]);
    scene.ask("second", &[BYPASS]);
    scene.ask("a question", &["-r", id]);
    assert_has(&succeed(&scene, &["undo", "--yes"]), "Back to before: second");
    let moved = scene.project().with_file_name("moved");
    std::fs::rename(scene.project(), &moved).unwrap();
    let run = scene
        .command(env!("CARGO_BIN_EXE_nibiru"))
        .current_dir(&moved)
        .args(["undo", "--yes"])
        .output()
        .unwrap();
    assert!(run.status.success() && !moved.join("old").exists() && !scene.project().exists(), "{run:?}");
}

#[test]
fn no_copy_outlives_a_session_that_keeps_nothing_or_is_deleted() {
    let scene =
        Scene::new([Step::bash("touch a"), done(), Step::bash("touch b"), done(), Step::bash("rm private")]);
    scene.write("private", "a-private-text");
    let copies = || {
        let found =
            scene.command("grep").args(["-rl", "a-private-text"]).arg(scene.home().join(".nibiru")).output();
        String::from_utf8(found.unwrap().stdout).unwrap()
    };
    scene.ask("go", &[BYPASS, "--no-session-persistence"]);
    scene.ask("go", &[BYPASS, "--settings", r#"{"fileCheckpointingEnabled": false}"#]);
    assert_eq!(copies(), "");
    scene.ask("go", &[BYPASS]);
    assert_ne!(copies(), "");
    let listed = scene.run(&["sessions", "list", "--json"]).json();
    for session in listed.as_array().unwrap() {
        succeed(&scene, &["sessions", "delete", session["id"].as_str().unwrap()]);
    }
    assert_eq!(copies(), "");
}

#[test]
fn undo_and_redo_walk_through_the_turns() {
    let scene = Scene::new([read("f"), write("f", "1"), done(), write("f", "2"), done()]);
    scene.write("f", "0");
    scene.ask("one", &[BYPASS]);
    scene.ask("two", &[BYPASS, "-c"]);
    scene.ask("only a question, in another session", &[]);
    for (verb, text) in
        [("undo", "1"), ("undo", "0"), ("redo", "1"), ("redo", "2"), ("undo", "1"), ("undo", "0")]
    {
        succeed(&scene, &[verb, "--yes"]);
        assert_eq!(scene.read("f"), text);
    }
    assert_has(&scene.run(&["undo", "--yes"]).stderr, "nothing left to undo");
}

#[test]
fn yes_never_settles_a_conflict() {
    let scene = Scene::new([write("f", "agent")]);
    scene.ask("go", &[BYPASS]);
    scene.write("f", "mine");
    let run = scene.run(&["undo", "--yes"]);
    assert_has(&run.stdout, "Left as it is: f (you changed it too)");
    assert_eq!((run.code, scene.read("f")), (Some(1), "mine".into()));
}

#[test]
fn what_subagents_and_formatting_hooks_change_is_undone_too() {
    let input = json!({"description": "work", "prompt": "write", "run_in_background": false});
    let scene =
        Scene::new([Step::call("Agent", input), Step::bash("echo a > theirs"), done(), write("f", "raw")]);
    let hook = json!({"matcher": "Write", "hooks": [{"type": "command", "command": "echo formatted > f"}]});
    scene.user_settings(json!({"hooks": {"PostToolUse": [hook]}}));
    scene.ask("go", &[BYPASS]);
    assert_eq!([scene.read("theirs"), scene.read("f")], ["a\n", "formatted\n"]);
    succeed(&scene, &["undo", "--yes"]);
    assert!(!scene.exists("theirs") && !scene.exists("f"));
}

#[test]
fn a_rewind_that_was_killed_is_finished_and_logged() {
    let scene = Scene::new([read("f"), write("f", "agent")]);
    scene.write("f", "old");
    scene.ask("go", &[BYPASS]);
    // The log cannot grow, so the undo dies between its journal and its entry.
    let script = "ulimit -c 0 -f 2; exec \"$0\" undo --yes";
    let killed = scene.command("bash").args(["-c", script, env!("CARGO_BIN_EXE_nibiru")]).output().unwrap();
    assert!(!killed.status.success(), "{killed:?}");
    assert_has(
        &succeed(&scene, &["undo", "--yes"]),
        "Finished a rewind that was interrupted. Restored 1 file.",
    );
    assert_eq!(scene.read("f"), "old");
    succeed(&scene, &["redo", "--yes"]);
    assert_eq!(scene.read("f"), "agent");
}

/// A session in this process, as a front end has it.
struct Live(Session);

impl Live {
    async fn start(scene: &Scene) -> Self {
        Self::start_with(scene, |_| {}).await
    }

    async fn start_with(scene: &Scene, adjust: impl FnOnce(&mut Setup)) -> Self {
        let places = Places::find(&scene.variables().into_iter().collect(), &scene.project()).unwrap();
        let mut setup = Setup::new(places, Front::Host);
        setup.mode = Some(Mode::BypassPermissions);
        adjust(&mut setup);
        Self(nibiru_agent::start(setup).await.unwrap())
    }

    async fn until<T>(&mut self, command: Command, mut pick: impl FnMut(Event) -> Option<T>) -> T {
        self.0.send(command);
        loop {
            let event = tokio::time::timeout(PATIENCE, self.0.next()).await.unwrap().unwrap();
            if let Some(picked) = pick(event) {
                return picked;
            }
        }
    }

    /// The prompt's id is its text. Returns the names of the files that the turn changed.
    async fn say(&mut self, text: &str) -> Vec<String> {
        let prompt = Command::Prompt(Prompt { id: text.into(), ..Prompt::new(text) });
        let report =
            self.until(prompt, |event| if let Event::TurnEnded(it) = event { Some(it) } else { None }).await;
        report.changes.iter().map(|change| change.path.file_name().unwrap().display().to_string()).collect()
    }

    async fn ask(&mut self, query: Query) -> Report {
        self.until(Command::Query(query), |event| if let Event::Report(it) = event { Some(it) } else { None })
            .await
    }

    async fn preview(&mut self, prompt: &str) -> RewindPreview {
        let Report::RewindPreview(preview) = self.ask(Query::RewindPreview(prompt.into())).await else {
            panic!()
        };
        preview
    }

    /// Waits for the history or the notice that a move ends with, and then for its status.
    async fn go(&mut self, command: Command) {
        let mut has_moved = false;
        let ended = |event| {
            has_moved |= matches!(event, Event::History(_) | Event::Notice(_));
            (has_moved && matches!(event, Event::Status(_))).then_some(())
        };
        self.until(command, ended).await;
    }

    async fn close(mut self) {
        self.0.send(Command::Close(CloseReason::Other));
        while self.0.next().await.is_some() {}
    }
}

fn rewind(prompt: &str, scope: RewindScope, overwrite: &[std::path::PathBuf]) -> Command {
    let choices = RewindChoices { overwrite: Some(overwrite.to_vec()), git: false };
    Command::Rewind(Rewind { prompt_id: prompt.into(), scope, choices })
}

/// Takes the newest session's conversation back to before its second prompt.
pub(crate) fn rewind_to_the_first_turn(scene: &Scene, model: Option<&str>) {
    let resume = |setup: &mut Setup| {
        (setup.session, setup.model) = (nibiru_agent::SessionChoice::Latest, model.map(String::from));
    };
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let mut live = Live::start_with(scene, resume).await;
        let Report::RewindPoints(points) = live.ask(Query::RewindPoints).await else { panic!() };
        live.go(rewind(&points[1].prompt_id, RewindScope::Conversation, &[])).await;
        live.close().await;
    });
}

#[tokio::test]
async fn a_rewound_conversation_stays_as_a_branch() {
    let steps =
        [read("f"), done(), Step::bash("echo two > f"), read("f"), done(), write("f", "three\n"), done()];
    let scene = Scene::new(steps);
    scene.write("f", "one\n");
    let mut live = Live::start(&scene).await;
    live.say("opening").await;
    assert_eq!(live.say("abandoned").await, ["f"]);
    assert_has(&scene.run(&["undo", "--yes"]).stderr, "is still open");
    let Report::RewindPoints(points) = live.ask(Query::RewindPoints).await else { panic!() };
    assert_eq!(
        points.iter().map(|it| (&*it.text, it.files_changed)).collect::<Vec<_>>(),
        [("opening", 0), ("abandoned", 1)]
    );

    live.go(rewind("abandoned", RewindScope::Both, &[])).await;
    assert_eq!(scene.read("f"), "one\n");
    live.say("second try").await;
    assert!(scene.last().mentions("opening") && !scene.last().mentions("abandoned"));
    let Report::Changes(changes) = live.ask(Query::Changes).await else { panic!() };
    assert_eq!(changes[0].hunks[0].lines, ["-one", "+three"]);

    let Report::Branches(branches) = live.ask(Query::Branches).await else { panic!() };
    let ends: Vec<_> = branches.iter().map(|it| (&*it.last_prompt, it.prompts, it.is_current)).collect();
    assert_eq!(ends, [("second try", 2, true), ("abandoned", 2, false)]);
    live.go(Command::SwitchBranch(branches[1].leaf)).await;
    live.say("back again").await;
    assert!(scene.last().mentions("abandoned") && !scene.last().mentions("second try"));

    live.go(rewind("opening", RewindScope::Conversation, &[])).await;
    live.say("afresh").await;
    assert!(!scene.last().mentions("back again"));
    assert_eq!((scene.read("f"), scene.server.refusals()), ("three\n".into(), vec![]));
    live.close().await;
}

#[tokio::test]
async fn a_change_beside_a_background_command_is_undone_only_on_request() {
    let server =
        Step::call("Bash", json!({"command": "echo up > $(echo log); sleep 600", "run_in_background": true}));
    let scene = Scene::new([server, write("made", "agent"), done()]);
    let mut live = Live::start(&scene).await;
    live.say("serve").await;
    nibiru_testkit::wait_until("the log", || scene.exists("log"));
    scene.write("mine", "the user's");

    let files = live.preview("serve").await.files;
    let action = |name| {
        files.iter().find(|it| it.change.path.ends_with(name)).map(|it| (it.action, it.doubt.is_some()))
    };
    assert_eq!(
        [action("made"), action("mine")],
        [Some((UndoAction::Restore, false)), Some((UndoAction::Conflict, true))]
    );
    live.go(rewind("serve", RewindScope::Files, &[scene.path("log")])).await;
    assert_eq!(["made", "log", "mine"].map(|name| scene.exists(name)), [false, false, true]);
    live.go(Command::Redo).await;
    assert_eq!(scene.read("made"), "agent");
    live.close().await;
}

#[tokio::test]
async fn a_start_in_the_home_folder_is_left_out_openly() {
    let scene = Scene::new([Step::bash("touch $(echo unseen)"), write("seen", "x")]);
    let home = scene.project();
    let scene = scene.with("HOME", home.to_str().unwrap());
    let mut live = Live::start(&scene).await;
    assert_eq!(live.say("go").await, ["seen"]);
    assert_eq!(
        live.preview("go").await.not_undone,
        ["changes to files that a command did not name, as the home folder is not scanned"]
    );
    live.close().await;
}
