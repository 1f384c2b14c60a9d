//! `--step` without the terminal UI: the steps go to stderr, and a pause waits for a line from the terminal.

use std::fs::File;
use std::io;
use std::io::{BufRead, BufReader, IsTerminal, Write};

use nibiru_protocol::{Answer, Ask, Event, Pace, Question, Requests, Step, Subagent};
use serde_json::Value;

use crate::report;

const CHOICES: &str = "Enter goes on, v shows the whole JSON, c goes on without pauses, q stops: ";

pub(super) struct Steps {
    /// Not stdin, which may hold the prompt or a program's messages.
    terminal: Option<File>,
    requests: Requests,
}

impl Steps {
    /// `None` unless they are `wanted`.
    pub(super) fn new(wanted: bool, requests: &Requests) -> Option<Self> {
        // A pause that nobody can see would look like a hang.
        let open =
            || io::stderr().is_terminal().then(|| nibiru_host::terminal::open_controlling().ok()).flatten();
        let steps = wanted.then(|| Self { terminal: open(), requests: requests.clone() })?;
        if steps.terminal.is_none() {
            report("nibiru: --step has no terminal to pause on, so it shows each step and goes straight on.");
        }
        Some(steps)
    }

    /// Passes over any event that is not a step.
    pub(super) fn show(&self, event: &Event) {
        match event {
            Event::Stepped(step) => print(step, None),
            Event::Subagent(who, event) => {
                if let Event::Stepped(step) = &**event {
                    print(step, Some(who));
                }
            }
            Event::Asked(Question { id, asker, ask: Ask::Pause(step), .. }) => {
                print(step, asker.as_ref());
                let (id, json, requests) = (*id, step.json.clone(), self.requests.clone());
                match self.terminal.as_ref().and_then(|terminal| terminal.try_clone().ok()) {
                    // Signals and other agents' events are still served while it waits.
                    Some(terminal) => {
                        drop(std::thread::spawn(move || requests.respond(id, wait(&json, terminal))))
                    }
                    None => _ = requests.respond(id, Answer::Pace(Pace::ToNextPause)),
                }
            }
            _ => {}
        }
    }
}

fn print(Step { title, explanation, abridged, .. }: &Step, who: Option<&Subagent>) {
    let who = who.map(|who| format!("[{}] ", who.agent_type)).unwrap_or_default();
    report(&format!("\n== {who}{title}\n{}\n{explanation}", pretty(abridged)));
}

/// The end of the input stops the turn, as `q` does.
fn wait(json: &Value, terminal: File) -> Answer {
    let mut lines = BufReader::new(terminal).lines();
    loop {
        let _ = write!(io::stderr(), "{CHOICES}");
        match lines.next().and_then(Result::ok).as_deref().map(str::trim) {
            Some("") => return Answer::Pace(Pace::ToNextPause),
            Some("c") => return Answer::Pace(Pace::WithoutPauses),
            Some("v") => report(&pretty(json)),
            Some("q") | None => return Answer::Dismiss,
            Some(_) => {}
        }
    }
}

/// Characters that a terminal would hide or obey are spelled out.
fn pretty(json: &Value) -> String {
    format!("{json:#}").lines().map(nibiru_protocol::words::visible).collect::<Vec<_>>().join("\n")
}
