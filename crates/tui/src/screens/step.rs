//! `--step` and `/step`: each step goes to the scrollback, and a pause asks how to go on.

use crossterm::event::KeyEvent;
use nibiru_agent::{Asking, Command, Pace, Step, Subagent};
use serde_json::Value;

use crate::markdown;
use crate::screen::{Flow, List, Pager, Pick, Row, Screen};
use crate::text::{Line, Style};
use crate::ui::Ui;
use crate::view::{Area, View};

pub(crate) struct Pause {
    asking: super::Open<Step, Pace>,
    /// `None` shows the whole JSON.
    list: List<Option<Pace>>,
}

pub(crate) fn toggle(ui: &mut Ui, _: &str) {
    ui.setup.step = !ui.setup.step;
    ui.send(Command::SetStepping(ui.setup.step));
    ui.say(if ui.setup.step { "Pausing before each request and each tool run." } else { "No more pauses." });
}

pub(crate) fn print(step: &Step, who: Option<&Subagent>, ui: &mut Ui) {
    let title = who.map_or(step.title.clone(), |who| format!("{}: {}", who.agent_type, step.title));
    let (explanation, json) = (step.explanation.clone(), step.abridged.clone());
    ui.print(move |area| {
        // The explanation comes last, so that a long body does not push it off the screen.
        [area.heading(&title), lines(&json, area), area.paragraph(2, &explanation, Style::PLAIN)].concat()
    });
}

fn lines(json: &Value, area: &Area) -> Vec<Line> {
    let wrap = |line: &Line| {
        let depth = line.text().bytes().take_while(|byte| *byte == b' ').count();
        line.wrap_indented(area.width, &Line::spaces(2), &Line::spaces((depth + 4).min(area.width / 2)))
    };
    markdown::highlight(&format!("{json:#}"), "json", &area.theme).iter().flat_map(wrap).collect()
}

impl Pause {
    pub(crate) fn new(asking: Asking<Step, Pace>, who: Option<&Subagent>, ui: &mut Ui) -> Self {
        print(&asking.question, who, ui);
        let rows = [
            Row::new(Some(Pace::ToNextPause), "Go on to the next pause"),
            Row::new(Some(Pace::WithoutPauses), "Go on without pauses").detail("/step brings them back"),
            Row::new(None, "Show the whole JSON"),
        ];
        Self { asking: super::Open::new(asking), list: List::menu(rows) }
    }
}

impl Screen for Pause {
    fn view(&mut self, _: &Ui, area: &Area) -> View {
        let title = self.asking.question().map_or("", |step| &step.title);
        let mut view = View { lines: area.heading(&format!("Paused before: {title}")), caret: None };
        view.append(self.list.view(area, area.height.saturating_sub(2)));
        view.extend(area.hints(&["enter to confirm", "esc to stop"]));
        view
    }

    fn key(&mut self, key: KeyEvent, ui: &mut Ui) -> Flow {
        match (self.list.key(key), self.list.current().copied().flatten()) {
            (Pick::Chosen, Some(pace)) => {
                ui.setup.step &= pace == Pace::ToNextPause;
                self.asking.answer(pace);
                Flow::Close
            }
            (Pick::Chosen, None) => {
                if let Some(Step { title, json, .. }) = self.asking.question().cloned() {
                    ui.open(Pager::new(title, move |area: &Area| lines(&json, area)));
                }
                Flow::Stay
            }
            (Pick::Cancelled, _) => {
                ui.send(Command::Interrupt);
                Flow::Close
            }
            (Pick::Moved, _) => Flow::Stay,
            (Pick::Ignored, _) => Flow::Ignored,
        }
    }

    fn is_over(&self) -> bool {
        self.asking.is_over()
    }
}
