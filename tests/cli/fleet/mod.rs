//! Background sessions, through the commands that a script would use.

mod crowd;
mod life;
mod merging;
mod ssh;

use std::ops::Deref;

use nibiru_testkit::{Server, Step, wait_until};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::{Run, Scene};

const EDITS: &[&str] = &["--permission-mode", "acceptEdits"];
const ASKS: &[&str] = &["--permission-mode", "default"];

/// Dropping it stops the sessions that are left.
struct Fleet(Scene);

impl Fleet {
    fn new(steps: impl IntoIterator<Item = Step>) -> Self {
        Self::on(Server::play(steps))
    }

    /// Each session plays the script whose word is in its last prompt, and then says "done".
    fn by_prompt(scripts: Vec<(&'static str, Vec<Step>)>) -> Self {
        Self::on(Server::always(Step::from_fn(move |request| {
            let history: Vec<_> = request.history().iter().map(Value::to_string).collect();
            let script_of = |(at, message): (usize, &String)| {
                Some((at, &scripts.iter().find(|(word, _)| message.contains(word))?.1))
            };
            let (at, script) = history.iter().enumerate().rev().find_map(script_of).unwrap();
            script.get((history.len() - at) / 2).cloned().unwrap_or_else(|| Step::text("done"))
        })))
    }

    /// In a repository whose `f.txt` has 30 numbered lines.
    fn on(server: Server) -> Self {
        let scene = Scene::on(server);
        scene.write("f.txt", (0..30).map(|number| format!("line {number}\n")).collect::<String>());
        scene.commit("start");
        Self(scene)
    }

    #[track_caller]
    fn ok(&self, args: &[&str]) -> Run {
        let run = self.run(args);
        assert_eq!(run.code, Some(0), "{args:?}: {run:?}");
        run
    }

    #[track_caller]
    fn start(&self, prompt: &str, flags: &[&str]) -> String {
        let run = self.ok(&[&["--bg", prompt], flags].concat());
        run.stdout.strip_prefix("backgrounded · ").unwrap()[..8].into()
    }

    /// Starts a session and waits for its answer.
    #[track_caller]
    fn complete(&self, prompt: &str, flags: &[&str]) -> String {
        let id = self.start(prompt, flags);
        self.answer_of(&id);
        id
    }

    #[track_caller]
    fn answer_of(&self, id: &str) -> String {
        self.ok(&["wait", id, "--timeout", "120"]).stdout.trim().into()
    }

    fn rows(&self) -> Vec<Value> {
        serde_json::from_value(self.ok(&["agents", "--json", "--all"]).json()).unwrap()
    }

    fn row(&self, id: &str) -> Value {
        self.rows().into_iter().find(|row| row["id"] == id).unwrap_or_default()
    }

    #[track_caller]
    fn reaches(&self, id: &str, state: &str) {
        wait_until(&format!("{id} to be {state}"), || self.row(id)["state"] == state);
    }

    fn pid(&self, id: &str) -> Option<Pid> {
        Pid::from_raw(self.row(id)["pid"].as_i64()? as i32)
    }

    fn kill(&self, id: &str) {
        kill_process(self.pid(id).unwrap(), Signal::KILL).unwrap();
    }
}

impl Deref for Fleet {
    type Target = Scene;

    fn deref(&self) -> &Scene {
        &self.0
    }
}

impl Drop for Fleet {
    fn drop(&mut self) {
        let listed = self.nibiru(&["agents", "--json", "--all"]).output().unwrap().stdout;
        let rows: Vec<Value> = serde_json::from_slice(&listed).unwrap_or_default();
        for row in rows.iter().filter(|row| row["pid"].is_number()) {
            let _ = self.nibiru(&["stop", row["id"].as_str().unwrap()]).output();
        }
    }
}

fn edit(line: u32, new: &str) -> Step {
    let (old, new) = (format!("line {line}\n"), format!("{new}\n"));
    Step::call("Edit", json!({"file_path": "f.txt", "old_string": old, "new_string": new}))
}
