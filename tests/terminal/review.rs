//! The review screen.

use nibiru_testkit::{Server, Step, Workspace};
use serde_json::json;

use crate::pty::{ENTER, ESC, Pty, RIGHT};
use crate::scene;

fn numbered() -> String {
    (1..=40).map(|number| format!("line {number}\n")).collect()
}

fn open(workspace: &Workspace, arguments: &[&str]) -> Pty {
    let mut pty =
        Pty::start(workspace, &[&["--trust", "--dangerously-skip-permissions"], arguments].concat());
    pty.wait("% context");
    pty
}

fn committed(steps: impl IntoIterator<Item = Step>) -> (Server, Workspace) {
    let (server, workspace) = scene(steps);
    workspace.write("f.txt", numbered());
    workspace.commit("start");
    (server, workspace)
}

#[test]
fn comments_go_to_the_model_with_their_lines_after_a_revert_and_a_staging() {
    let edit = Step::bash("sed -i -e '5s/.*/first\\nextra/' -e '20s/.*/second/' -e '35s/.*/third/' f.txt");
    let (server, workspace) = committed([edit, Step::text("Edited."), Step::text("Will do.")]);
    let mut pty = open(&workspace, &[]);
    pty.enter("go").done("Edited.").enter("/diff").wait("This session  1 file +4 -3");
    pty.send("/")
        .enter("third")
        .wait("Match 1 of 1")
        .send("c")
        .wait("Comment on line 36")
        .enter("Name this better")
        .wait("you: Name");
    pty.send("[c").wait("line 20 (removed)").enter("Why remove this?").wait("2 comments");
    pty.send("s").wait("Staged a hunk of f.txt").wait("hunk 2 of 3  staged");
    pty.send("[r").wait("Reverted a hunk").wait("+2 -2").send("u").wait("has those changes again");
    assert!(workspace.read("f.txt").contains("extra"));
    pty.send("gr").wait("Reverted a hunk");
    let second = numbered().replace("line 20\n", "second\n");
    assert_eq!(workspace.read("f.txt"), second.replace("line 35\n", "third\n"));
    assert_eq!(workspace.git(&["show", ":f.txt"]), second);

    // They outlast the session and a later edit.
    assert_eq!(pty.send(ESC).wait("% context").enter("/exit").exit_code(), 0);
    workspace.write("f.txt", format!("a\nb\nc\n{}", workspace.read("f.txt")));
    let mut pty = open(&workspace, &["-c"]);
    pty.enter("/diff").wait("2 comments").send("p").done("Will do.");
    let sent = server.last_request();
    assert!(sent.mentions(
        "f.txt, line 20 (removed)\n> line 20\nWhy remove this?\n\nf.txt, line 38\n> third\nName this better"
    ));
    pty.enter("/diff").wait("This session").send("p").wait("no comments to send");
}

#[test]
fn scopes_cover_turns_without_git() {
    let server = Server::play([
        Step::bash("echo alpha > a.txt"),
        Step::text("One."),
        Step::bash("echo beta | tee a.txt > b.txt"),
        Step::text("Two."),
    ]);
    let workspace = Workspace::without_git().with_server(&server).with("TERM", "xterm-256color");
    let mut pty = open(&workspace, &[]);
    pty.enter("make a")
        .done("One.")
        .enter("make b")
        .done("Two.")
        .enter("/diff")
        .wait("This session  2 files +2 -0");
    pty.send("o").wait("Turn: make a").send("1").wait("The last turn  2 files +2 -1");
    pty.send(RIGHT)
        .wait("file 2 of 2")
        .send("R")
        .wait("Reverted b.txt")
        .send("S")
        .wait("not in a git repository");
    assert!(!workspace.exists("b.txt"));
    pty.send("o")
        .wait("Turn: make a")
        .send("4")
        .wait("changed again since")
        .wait("+ alpha")
        .send("R")
        .wait("wider scope");
    assert_eq!(pty.send(ESC).wait("% context").enter("/exit").exit_code(), 0);
    assert!(workspace.command(crate::pty::NIBIRU).args(["undo", "--yes"]).output().unwrap().status.success());
    assert_eq!((workspace.read("a.txt"), workspace.read("b.txt")), ("beta\n".into(), "beta\n".into()));
}

#[test]
fn the_users_own_work_shows_side_by_side_and_is_never_reverted_unseen() {
    let (_server, workspace) = committed([]);
    workspace.git(&["switch", "-qc", "topic"]);
    workspace.write("done.txt", "committed\n");
    workspace.commit("work");
    workspace.write("f.txt", numbered().replace("line 3\n", "mine\n"));
    workspace.write("key.pem", "hidden words\n");
    workspace
        .write_home(".claude/settings.json", json!({"permissions": {"deny": ["Read(*.pem)"]}}).to_string());
    let mut pty = open(&workspace, &[]);
    pty.resize(30, 180).enter("/diff").wait("All that is uncommitted  2 files");
    pty.until("two columns", |pty| {
        pty.screen().lines().any(|row| row.contains("- line 3") && row.contains("+ mine"))
    });
    workspace.write("f.txt", "newer\n");
    pty.send("R").wait("has changed since it was shown").wait("newer");
    pty.send("f").enter("key").wait("Your rules deny reading it");
    assert!(!pty.written().contains("hidden words"));
    pty.send("o").wait("against main").send("3").wait("This branch against main  3 files");
}

#[test]
fn review_gives_the_model_a_scope_and_its_findings_become_comments() {
    let findings = json!({"findings": [{"file": "f.txt", "line": 3, "summary": "It is wrong"}, {"file": "f.txt", "line": 30, "summary": "Far away"}]});
    let (server, workspace) = committed([
        Step::call("ReportFindings", findings),
        Step::text("Two findings."),
        Step::text("Fixed."),
    ]);
    workspace.write("f.txt", numbered().replace("line 3\n", "mine\n"));
    let mut pty = open(&workspace, &[]);
    pty.enter("/review").wait("What should the model review?").send(ENTER).done("Two findings.");
    assert!(
        server.request(0).mentions("-line 3\n+mine") && server.request(0).mentions("try to prove it wrong")
    );
    pty.enter("/diff")
        .wait("finding: It is wrong")
        .wait("line 30: line 30")
        .send("x")
        .wait("1 comment")
        .send("p")
        .done("Fixed.");
    assert!(server.last_request().mentions("f.txt, line 3\n> mine\nA finding that I have kept: It is wrong"));
}

#[test]
fn comments_of_version_1_open() {
    let (_server, workspace) = committed([Step::text("One.")]);
    let mut pty = open(&workspace, &[]);
    pty.enter("go").done("One.");
    let session = nibiru_session::Store::new(&workspace.home().join(".nibiru"), &workspace.project())
        .sessions()
        .remove(0);
    let sample = include_str!("comments-1.json").replace("/project", workspace.project().to_str().unwrap());
    workspace.write(session.folder().join("comments.json"), sample);
    pty.enter("/diff").wait("line 7: line 7").wait("you: Explain this");
}
