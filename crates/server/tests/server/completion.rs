//! The paths that complete a mention.

use nibiru_protocol::request::CompletePath;
use nibiru_protocol::{Capabilities, Client};
use nibiru_testkit::Workspace;

use crate::{serve, setup};

fn project(files: &[&str]) -> (Workspace, Client) {
    let workspace = Workspace::without_git();
    workspace.write(".gitignore", "ignored/\n");
    for file in files {
        workspace.write(file, "");
    }
    let client = serve(setup(&workspace)).attach(Capabilities::default());
    (workspace, client)
}

/// Asks again until the walk has ended.
async fn complete(client: &mut Client, query: &str) -> Vec<String> {
    let mut is_repeat = false;
    loop {
        let found =
            client.call(CompletePath { query: query.into(), relist: !is_repeat, is_repeat }).await.unwrap();
        if !found.is_partial {
            return found.paths;
        }
        is_repeat = true;
    }
}

#[tokio::test]
async fn project_files_and_names_rank_first() {
    let (_workspace, mut client) = project(&[
        ".git/calc",
        "ignored/calc.py",
        "vendor/calc.py",
        "c/a/l.txt",
        "src/local.py",
        "src/deep/calc.py",
        "calc.py",
    ]);
    assert_eq!(
        complete(&mut client, "cal").await,
        ["calc.py", "src/deep/calc.py", "src/local.py", "vendor/calc.py", "c/a/l.txt"]
    );
}

#[tokio::test]
async fn ignored_and_outside_folders_complete_when_named() {
    let (workspace, mut client) = project(&["ignored/out.log", "../notes.md"]);
    workspace.write_home("notes.md", "");
    for (typed, path) in [("ignored/o", "ignored/out.log"), ("~/no", "~/notes.md"), ("../no", "../notes.md")]
    {
        assert_eq!(complete(&mut client, typed).await[0], path);
    }
}

#[tokio::test]
async fn ignored_files_are_offered_on_request() {
    let (workspace, mut client) = project(&["ignored/out.log", ".git/out"]);
    workspace.write_home(".claude/settings.json", r#"{"respectGitignore": false}"#);
    assert_eq!(complete(&mut client, "out").await, ["ignored/out.log"]);
}

#[tokio::test]
async fn a_new_file_is_found_by_the_next_mention() {
    let (workspace, mut client) = project(&["src/old.rs"]);
    assert_eq!(complete(&mut client, "old").await, ["src/old.rs"]);
    workspace.write("src/new.rs", "");
    assert_eq!(complete(&mut client, "new").await, ["src/new.rs"]);
}
