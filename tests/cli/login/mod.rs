//! `nibiru login` and `nibiru logout`, against mocks of the vendors' services.

mod chatgpt;
mod keys;
mod refreshing;

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};

use nibiru_testkit::vendors::{OpenAi, visit};
use nibiru_testkit::{Server, Step, Workspace};
use serde_json::{Value, json};

use crate::support::{Run, Scene, assert_has};

const ACCOUNT: &str = ".nibiru/accounts/chatgpt.json";

/// A `nibiru login` that waits for its approval.
struct Login {
    child: Child,
    stdout: BufReader<ChildStdout>,
    address: String,
}

impl Login {
    fn start(scene: &Scene, args: &[&str], typed: &str) -> Self {
        let mut child = scene.nibiru(args).stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.as_mut().unwrap().write_all(typed.as_bytes()).unwrap();
        let mut stdout = BufReader::new(child.stdout.take().unwrap());
        let address = stdout.by_ref().lines().map(Result::unwrap).find(|line| line.starts_with("http"));
        let Some(address) = address else { panic!("{:?}", child.wait_with_output()) };
        Self { child, stdout, address }
    }

    fn paste(&mut self, text: &str) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{text}").unwrap();
    }

    fn finish(mut self) -> Run {
        let mut stdout = String::new();
        self.stdout.read_to_string(&mut stdout).unwrap();
        Run { stdout, ..Run::from(self.child.wait_with_output().unwrap()) }
    }
}

/// Nothing is set up but the way to OpenAI's mock, whose plan has two models.
fn plan() -> (OpenAi, Scene) {
    let openai = OpenAi::start();
    let model = |slug, visibility| json!({"slug": slug, "visibility": visibility});
    let models =
        [model("gpt-hidden", "hide"), model("gpt-plan-large", "list"), model("gpt-plan-small", "list")];
    let server =
        Server::always(openai.guard(Step::text("done"))).page("/v1/models", json!({"models": models}));
    let workspace = openai.serve(Workspace::without_git(), &server);
    (openai, Scene { server, workspace })
}

fn try_sign_in(openai: &OpenAi, scene: &Scene, flags: &[&str]) -> Run {
    let login = Login::start(scene, &[&["login", "chatgpt"], flags].concat(), "");
    assert_has(&visit(&openai.approve(&login.address)), "200 OK");
    login.finish()
}

fn signed_in() -> (OpenAi, Scene) {
    let (openai, scene) = plan();
    let run = try_sign_in(&openai, &scene, &[]);
    assert_eq!(run.code, Some(0), "{run:?}");
    (openai, scene)
}

fn account(scene: &Scene) -> Value {
    serde_json::from_str(&scene.read(scene.home().join(ACCOUNT))).unwrap()
}
