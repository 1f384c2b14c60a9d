//! The real `nibiru.exe` against a scripted model. It needs PowerShell 7. `.ci/windows` runs it under Wine.

#![cfg(windows)]
#![allow(clippy::unwrap_used)]

mod beyond_wine;
mod commands;
mod files;
mod sessions;

use std::io::Write;
use std::process::{Command, Stdio};

use nibiru_testkit::{Server, Step, Workspace};
use serde_json::json;

const BYPASS: &str = "--dangerously-skip-permissions";

struct Scene {
    server: Server,
    workspace: Workspace,
}

impl std::ops::Deref for Scene {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        &self.workspace
    }
}

impl Scene {
    fn new(steps: impl IntoIterator<Item = Step>) -> Self {
        let server = Server::play(steps).then_always(Step::text("done"));
        Self { workspace: Workspace::without_git().with_server(&server), server }
    }

    fn nibiru(&self, args: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_nibiru"));
        command.args(args).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Gives what it has printed on both streams. It must succeed.
    #[track_caller]
    fn run(&self, args: &[&str]) -> String {
        self.feed(args, "")
    }

    #[track_caller]
    fn feed(&self, args: &[&str], input: &str) -> String {
        let mut child = self.nibiru(args).stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.success(), "{args:?}: {printed}");
        printed
    }

    /// Plays one turn, and gives the results of its calls.
    #[track_caller]
    fn results(&self, flags: &[&str]) -> Vec<String> {
        self.run(&[&["-p", "go"], flags].concat());
        self.server.last_request().results()
    }
}

fn powershell(command: &str) -> Step {
    Step::call("PowerShell", json!({"command": command}))
}

fn read(path: &str) -> Step {
    Step::call("Read", json!({"file_path": path}))
}

fn write(path: &str, content: &str) -> Step {
    Step::call("Write", json!({"file_path": path, "content": content}))
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}
