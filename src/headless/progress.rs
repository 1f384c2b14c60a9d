//! Tells a person on stderr what a headless run is doing. Warnings and retries are always shown; the steps
//! only on a terminal or with `--verbose`.

use std::io;
use std::io::IsTerminal;

use nibiru_model::Delta;
use nibiru_protocol::words::counted;
use nibiru_protocol::{Ending, Event, TurnReport};
use nibiru_session::TodoStatus;

use crate::plain;

const SUBJECT_CHARS: usize = 160;
const FAILURE_LINES: usize = 5;
const BAR_CELLS: u64 = 24;

pub(super) struct Progress {
    is_terminal: bool,
    shows_steps: bool,
    /// The slow work whose bar is on the last line.
    activity: Option<String>,
    unprinted: String,
}

impl Progress {
    pub(super) fn new(verbose: bool) -> Self {
        let is_terminal = io::stderr().is_terminal();
        Self { is_terminal, shows_steps: is_terminal || verbose, activity: None, unprinted: String::new() }
    }

    /// What to print for this event, which is often nothing.
    pub(super) fn of(&mut self, event: &Event) -> String {
        match event {
            Event::Delta(Delta::Preparing { activity, done, total, unit }) => {
                self.draw_bar(activity, *done, *total, unit)
            }
            Event::Subagent(subagent, event) => {
                let step = step(event).filter(|_| self.shows_steps);
                self.say(step.map(|step| format!("  [{}] {step}", subagent.agent_type)));
            }
            _ => self.say(news(event).or_else(|| step(event).filter(|_| self.shows_steps))),
        }
        if let Event::TurnEnded(turn) = event {
            self.say(Some(closing_line(turn)).filter(|_| self.shows_steps && turn.steps > 0));
            self.clear_bar();
        }
        std::mem::take(&mut self.unprinted)
    }

    fn say(&mut self, text: Option<String>) {
        if let Some(text) = text {
            self.clear_bar();
            self.unprinted += &(plain(&text) + "\n");
        }
    }

    fn draw_bar(&mut self, activity: &str, done: u64, total: u64, unit: &str) {
        let is_new = self.activity.replace(activity.to_owned()).as_deref() != Some(activity);
        let amount = match unit {
            "bytes" => format!("{} of {} MB", done / 1_000_000, total / 1_000_000),
            _ => format!("{done} of {total} {unit}"),
        };
        // A download is stated once, where a narrow terminal cannot cut it off and a log will keep it.
        if is_new && unit == "bytes" {
            self.unprinted += &format!("{}: {amount}\n", plain(activity));
        }
        if self.is_terminal {
            let filled = (done.min(total) * BAR_CELLS / total.max(1)) as usize;
            let (bar, width) = ("#".repeat(filled), BAR_CELLS as usize);
            // Wrapping is off while it is drawn, so the bar stays on one line.
            self.unprinted +=
                &format!("\r\x1b[?7l[{bar:<width$}] {amount}  {}\x1b[K\x1b[?7h", plain(activity));
        }
    }

    fn clear_bar(&mut self) {
        if self.activity.take().is_some() && self.is_terminal {
            self.unprinted += "\r\x1b[K";
        }
    }
}

pub(crate) fn news(event: &Event) -> Option<String> {
    Some(match event {
        Event::Notice(notice) => format!("nibiru: {}", notice.text),
        Event::Delta(Delta::Retry { attempt, max_attempts, delay, error }) => {
            format!("nibiru: {error} Retry {attempt} of {max_attempts} in {:.1} s.", delay.as_secs_f64())
        }
        Event::TurnEnded(turn)
            if matches!(
                turn.ending,
                Ending::ChecksFailed
                    | Ending::GoalMissed(_)
                    | Ending::Stopped(_)
                    | Ending::Rejected(_)
                    | Ending::Deferred(_)
            ) =>
        {
            let check = turn.last_check.as_ref().filter(|_| turn.ending == Ending::ChecksFailed);
            let details = check.map(|check| format!("\n$ {}\n{}", check.command, ending_of(&check.output)));
            format!("nibiru: {}{}", turn.ending.describe()?, details.unwrap_or_default())
        }
        _ => return None,
    })
}

fn step(event: &Event) -> Option<String> {
    Some(match event {
        Event::Replied(reply) if reply.calls().next().is_some() => {
            Some(reply.text()).filter(|text| !text.trim().is_empty())?
        }
        Event::CallStarted { call, .. } => format!("> {} {}", call.tool, first_line(&call.subject)),
        Event::CallEnded(finished) => match &finished.result {
            result if result.refused => {
                format!("x {} {}\n    {}", result.tool, first_line(&result.subject), result.summary)
            }
            result if result.is_error => format!("x {} failed\n{}", result.tool, ending_of(&result.text())),
            result if result.summary.is_empty() => return None,
            result => format!("    {}", result.summary),
        },
        Event::Todos(todos) => {
            let mark = |status| match status {
                TodoStatus::Pending => ' ',
                TodoStatus::InProgress => '>',
                TodoStatus::Completed => 'x',
            };
            todos
                .iter()
                .map(|todo| format!("    [{}] {}", mark(todo.status), todo.content))
                .collect::<Vec<_>>()
                .join("\n")
        }
        Event::CheckStarted { command } => format!("> check: {}", first_line(command)),
        Event::CheckEnded(check) if !check.passed => format!("x check failed\n{}", ending_of(&check.output)),
        Event::Compacted(compacted) => {
            format!("Compacted: {} -> {} tokens", compacted.tokens_before, compacted.tokens_after)
        }
        _ => return None,
    })
}

fn closing_line(turn: &TurnReport) -> String {
    let mut facts = Vec::new();
    if !turn.changes.is_empty() {
        let (added, removed) =
            turn.changes.iter().fold((0, 0), |(a, r), change| (a + change.added, r + change.removed));
        let count = turn.changes.len();
        facts.push(format!("{} +{added} -{removed}", counted(count, "file")));
    }
    match &turn.last_check {
        _ if turn.unchecked => facts.push("nothing was run to check it".into()),
        Some(check) => facts.push(format!(
            "`{}` {}",
            first_line(&check.command),
            if check.passed { "passed" } else { "failed" }
        )),
        None => {}
    }
    facts.push(format!("{:.1} s", turn.duration.as_secs_f64()));
    facts.extend((turn.cost_usd > 0.0).then(|| format!("${:.4}", turn.cost_usd)));
    facts.join(" | ")
}

fn first_line(text: &str) -> String {
    let shown: String = text.lines().next().unwrap_or_default().chars().take(SUBJECT_CHARS).collect();
    if shown.len() < text.trim_end().len() { shown + " ..." } else { shown }
}

fn ending_of(output: &str) -> String {
    let lines: Vec<_> =
        output.lines().rev().take(FAILURE_LINES).map(|line| format!("    {}", first_line(line))).collect();
    lines.into_iter().rev().collect::<Vec<_>>().join("\n")
}
