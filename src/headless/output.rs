//! What a run puts on stdout, in the chosen format.

use std::io;
use std::io::IsTerminal;

use nibiru_protocol::{Ending, Event, Message, TurnReport, Update};
use serde_json::Value;

use super::messages::{Messages, result_text};
use crate::args::{Args, OutputFormat};

pub(super) struct Output {
    format: OutputFormat,
    verbose: bool,
    messages: Messages,
    /// For `json` with `--verbose`, which prints them all at the end.
    held: Vec<Value>,
}

impl Output {
    pub(super) fn new(args: &Args) -> Self {
        Self {
            format: args.output_format,
            verbose: args.verbose,
            messages: Messages::new(args),
            held: Vec::new(),
        }
    }

    /// What to print for this message, which is often nothing.
    pub(super) fn of(&mut self, message: &Message) -> String {
        let ended = match message {
            Message::Update(Update { event: Event::TurnEnded(report), .. }) => Some(report),
            _ => None,
        };
        let is_end = ended.is_some();
        match (self.format, ended) {
            (OutputFormat::Text, Some(report)) => answer(report),
            (OutputFormat::Text, _) => String::new(),
            (OutputFormat::StreamJson, _) => self.messages.of(message).iter().map(line).collect(),
            (OutputFormat::Json, _) if self.verbose => {
                self.held.extend(self.messages.of(message));
                if is_end { line(&std::mem::take(&mut self.held).into()) } else { String::new() }
            }
            (OutputFormat::Json, _) => {
                self.messages.of(message).last().filter(|_| is_end).map(line).unwrap_or_default()
            }
        }
    }
}

fn answer(report: &TurnReport) -> String {
    let text = match (&report.ending, report.ending.describe()) {
        (
            Ending::Completed
            | Ending::ChecksFailed
            | Ending::GoalMissed(_)
            | Ending::Stopped(_)
            | Ending::Rejected(_)
            | Ending::Deferred(_)
            | Ending::ModelFailed(_),
            _,
        )
        | (_, None) => result_text(report),
        (_, Some(why)) => format!("Error: {why}"),
    };
    if text.is_empty() {
        return text;
    }
    let text = if io::stdout().is_terminal() { crate::plain(&text) } else { text };
    format!("{}\n", text.strip_suffix('\n').unwrap_or(&text))
}

fn line(message: &Value) -> String {
    format!("{message}\n")
}
