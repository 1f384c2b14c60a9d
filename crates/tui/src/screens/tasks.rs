//! `/tasks`: background commands and subagents, to watch, steer and stop.

use nibiru_protocol::Command;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use crossterm::event::{KeyCode, KeyEvent};
use nibiru_protocol::{Row, TaskInfo, TaskState};

use crate::editor::Field;
use crate::screen::{Entry, Flow, List, Pager, Picker, Sections};
use crate::text::{Line, Style, lines};
use crate::transcript::Chat;
use crate::ui::Ui;
use crate::view::Area;

/// How much of the end of a command's output is shown.
const OUTPUT_BYTES: u64 = 64 << 10;

pub(crate) fn open(ui: &mut Ui, _: &str) {
    let picker = Picker::new("Tasks", List::menu([]), |ui, task: &TaskInfo| {
        ui.open(
            Pager::new(format!("{}: {}", task.kind(), task.description), Watch(task.clone())).following(),
        );
        Flow::Stay
    });
    let picker =
        picker.refresh(|ui, list| list.set_rows(ui.session.tasks.iter().rev().map(|task| row(task, ui))));
    let picker =
        picker.shortcut(|ui, list, key| list.current().map_or(Flow::Ignored, |task| command(task, key, ui)));
    ui.open(picker.hints(&[
        "enter to watch",
        "m to message a subagent",
        "t to type in a terminal",
        "x to stop",
        "esc to go back",
    ]));
}

pub(crate) fn stop_subagents(ui: &mut Ui) {
    let running =
        ui.session.tasks.iter().filter(|task| task.agent_type.is_some() && task.state == TaskState::Running);
    for id in running.map(|task| task.id.clone()).collect::<Vec<_>>() {
        ui.send(Command::StopTask(id));
    }
}

fn row(task: &TaskInfo, ui: &Ui) -> Row<TaskInfo> {
    let facts =
        [vec![task.kind().into(), task.state.name().into()], ui.session.subagent_facts(&task.id)].concat();
    Row::new(task.clone(), &task.description).detail(facts.join(", "))
}

fn command(task: &TaskInfo, key: KeyEvent, ui: &mut Ui) -> Flow {
    let id = task.id.clone();
    let is_running = ui.session.tasks.iter().any(|task| task.id == id && task.state == TaskState::Running);
    match key.code {
        KeyCode::Char('x') if is_running => ui.send(Command::StopTask(id)),
        KeyCode::Char('t') if is_running && task.takes_keys => {
            ui.open(super::take_over::TakeOver::new(task.clone()))
        }
        KeyCode::Char('m') if is_running && task.agent_type.is_some() => {
            let title = format!("Message to {}", task.kind());
            ui.open(Entry::new(
                title,
                "It arrives at the subagent's next step.",
                Field::default(),
                move |ui, text| {
                    if !text.is_empty() {
                        ui.send(Command::Steer { agent_id: id.clone(), text: text.to_owned() });
                    }
                    Ok(Flow::Close)
                },
            ));
        }
        _ => return Flow::Ignored,
    }
    Flow::Stay
}

/// A subagent's transcript, or a command's output.
struct Watch(TaskInfo);

impl Watch {
    fn transcript<'a>(&self, ui: &'a Ui) -> Option<Chat<'a>> {
        let (_, transcript) = ui.session.subagents.iter().find(|(who, _)| who.id == self.0.id)?;
        Some(Chat { transcript, ..ui.chat() })
    }
}

impl Sections for Watch {
    fn count(&self, ui: &Ui) -> usize {
        self.transcript(ui).map_or(0, |chat| chat.transcript.pieces.len()) + 1
    }

    fn is_growing(&self, _: &Ui) -> bool {
        true
    }

    fn lines(&self, index: usize, ui: &Ui, area: &Area) -> Vec<Line> {
        match self.transcript(ui) {
            Some(chat) if index < chat.transcript.pieces.len() => chat.in_full(index, area),
            Some(chat) => chat.running_calls(area),
            None => {
                let (margin, output) = (Line::spaces(2), end_of(&self.0.output_file).unwrap_or_default());
                let output = lines(if output.is_empty() { "No output yet." } else { &output }, Style::PLAIN);
                output
                    .iter()
                    .flat_map(|line| line.wrap_code(area.width, &margin, &margin, &area.theme))
                    .collect()
            }
        }
    }

    fn key(&self, key: KeyEvent, ui: &mut Ui) -> Flow {
        command(&self.0, key, ui)
    }

    fn hints(&self) -> &'static str {
        if self.0.agent_type.is_some() {
            "m to message, x to stop"
        } else if self.0.takes_keys {
            "t to type, x to stop"
        } else {
            "x to stop"
        }
    }
}

pub(super) fn end_of(path: &Path) -> std::io::Result<String> {
    let mut file = nibiru_host::file::open(path)?;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(OUTPUT_BYTES)))?;
    let mut bytes = Vec::new();
    file.take(OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
