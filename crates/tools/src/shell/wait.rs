//! The Wait tool: one call in place of a loop of sleeping and reading.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::time::Duration;

use async_trait::async_trait;
use regex::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::call::{named_timeout, timeout};
use super::{Shell, Task, TaskStatus};
use crate::{Context, Failure, Intent, Output, Tool, parse_input, schema_of};

/// A task's file is brought up to date about as often.
const LOOK_EVERY: Duration = Duration::from_millis(50);
/// Of each task's new output, this much of the end is returned.
const SHOWN_BYTES: usize = 10_000;
/// `until` is tried on this much output at a time.
const PIECE_BYTES: u64 = 1 << 20;

pub(super) struct Wait(pub(super) Shell);

#[derive(Deserialize, JsonSchema)]
struct Input {
    /// The ID of a background task
    #[serde(alias = "task_id")]
    task: Option<String>,
    /// A regular expression for a line of its output
    until: Option<String>,
    /// A TCP port on this machine
    port: Option<u16>,
    /// Milliseconds; default 120000, 600000 at most
    timeout: Option<f64>,
}

struct Watched {
    task: Task,
    /// Where the first line starts that may yet match.
    searched: u64,
}

#[async_trait]
impl Tool for Wait {
    fn name(&self) -> &str {
        "Wait"
    }

    fn is_rarely_used(&self) -> bool {
        true
    }

    fn description(&self) -> &str {
        include_str!("../../prompts/Wait.md")
    }

    fn schema(&self) -> Value {
        schema_of::<Input>()
    }

    fn intent(&self, input: &Value, _cwd: &Path) -> Result<Intent, Failure> {
        let input: Input = parse_input(input)?;
        pattern(input.until.as_deref())?;
        let parts = [input.task, input.until, input.port.map(|port| format!("port {port}"))];
        Ok(Intent {
            subject: parts.into_iter().flatten().collect::<Vec<_>>().join(", "),
            effects: Vec::new(),
        })
    }

    async fn run(&self, input: Value, context: Context) -> Result<Output, Failure> {
        let input: Input = parse_input(&input)?;
        let (pattern, mut watched) = (pattern(input.until.as_deref())?, self.watched(&input)?);
        let named = named_timeout(input.timeout);
        let limit = timeout(named, &self.0.env());
        let (event, why) = tokio::select! {
            found = self.watch(&mut watched, pattern.as_ref(), input.port) => found,
            () = nibiru_host::time::sleep(limit) => ("timeout", format!("Nothing that you waited for has happened in {limit:?}.")),
            () = context.cancel.cancelled() => return Err("Interrupted by the user".into()),
            () = context.background.cancelled() => ("skipped", "The user ended the wait.".into()),
        };
        let room = SHOWN_BYTES.min(context.output_limit / watched.len().max(1));
        let outputs = watched.iter().filter_map(|one| self.new_output(&one.task, room));
        let text = std::iter::once(why).chain(outputs).collect::<Vec<_>>().join("\n\n");
        Ok(Output::text(text, json!({"event": event})).summarised(event))
    }
}

impl Wait {
    fn watched(&self, input: &Input) -> Result<Vec<Watched>, Failure> {
        let tasks = &self.0.tasks;
        let is_own_command = |task: &Task| {
            task.about.command.is_some() && !task.about.takes_keys && task.about.owner == self.0.owner
        };
        let chosen = match input.task.as_deref().filter(|id| !id.is_empty()) {
            Some(id) => vec![tasks.get(id).ok_or_else(|| tasks.unknown(id))?],
            None => tasks.running().into_iter().filter(is_own_command).collect(),
        };
        if chosen.is_empty() && input.port.is_none() {
            return Err("No background command is running, so there is nothing to wait for.".into());
        }
        Ok(chosen.into_iter().map(|task| Watched { searched: tasks.told(&task.id), task }).collect())
    }

    /// Returns the kind of event, and a sentence about it.
    async fn watch(
        &self,
        watched: &mut [Watched],
        pattern: Option<&Regex>,
        port: Option<u16>,
    ) -> (&'static str, String) {
        loop {
            for one in watched.iter_mut() {
                let ended = self.0.tasks.get(&one.task.id).filter(|task| task.status != TaskStatus::Running);
                if let Some(task) = ended {
                    return ("ended", format!("{}.", task.summary.trim_end_matches('.')));
                }
                if let Some(pattern) = pattern
                    && one.matches(pattern).await.unwrap_or(false)
                {
                    return ("matched", format!("The output of {} matches `until`.", one.task.id));
                }
            }
            if let Some(port) = port.filter(|port| nibiru_host::ports::is_listening(*port)) {
                return ("listening", format!("Port {port} is listening."));
            }
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }

    /// A subagent has none: its report comes as a message.
    fn new_output(&self, task: &Task, room: usize) -> Option<String> {
        task.about.command.as_ref()?;
        let (told, size) = (self.0.tasks.told(&task.id), task.output_file.metadata().ok()?.len());
        let start = told.max(size.saturating_sub(room as u64));
        let bytes = read_from(&task.output_file, start, room as u64).ok()?;
        // An open line may still grow or be redrawn, so it is returned again.
        self.0.tasks.set_told(&task.id, start + whole_lines(&bytes));
        let text = String::from_utf8_lossy(&bytes);
        let (gap, text) = if start == told {
            (String::new(), &*text)
        } else {
            let rest = text.split_once('\n').map_or(&*text, |(_, rest)| rest);
            (format!("[What came before is in {} ]\n", task.output_file.display()), rest)
        };
        Some(match text.trim_end() {
            "" => format!("{} has no new output.", task.id),
            text => format!("New output of {}:\n{gap}{text}", task.id),
        })
    }
}

impl Watched {
    async fn matches(&mut self, pattern: &Regex) -> io::Result<bool> {
        loop {
            let piece = read_from(&self.task.output_file, self.searched, PIECE_BYTES)?;
            if pattern.is_match(&String::from_utf8_lossy(&piece)) {
                return Ok(true);
            }
            let is_last = (piece.len() as u64) < PIECE_BYTES;
            self.searched += match whole_lines(&piece) {
                0 if !is_last => PIECE_BYTES,
                bytes => bytes,
            };
            if is_last {
                return Ok(false);
            }
            tokio::task::yield_now().await;
        }
    }
}

pub(super) fn pattern(until: Option<&str>) -> Result<Option<Regex>, Failure> {
    let built = until
        .filter(|until| !until.is_empty())
        .map(|until| RegexBuilder::new(until).multi_line(true).build());
    Ok(built.transpose().map_err(|error| format!("Invalid input in `until`: {error}"))?)
}

fn read_from(path: &Path, start: u64, most: u64) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(start))?;
    file.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The length up to the last line end.
fn whole_lines(bytes: &[u8]) -> u64 {
    memchr::memrchr(b'\n', bytes).map_or(0, |end| end as u64 + 1)
}
