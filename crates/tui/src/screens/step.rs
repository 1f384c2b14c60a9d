//! `--step` and `/step`: each step goes to the scrollback, and a pause asks how to go on.

use crossterm::event::KeyEvent;
use nibiru_protocol::{Answer, Command, Pace, Piece, QuestionId, Row, Step, Subagent};

use crate::screen::{Flow, List, ListKey, Pager, Screen};
use crate::transcript::json_lines;
use crate::ui::Ui;
use crate::view::{Area, View};

pub(crate) struct Pause {
    id: QuestionId,
    step: Step,
    /// `None` shows the whole JSON.
    list: List<Option<Pace>>,
}

pub(crate) fn toggle(ui: &mut Ui, _: &str) {
    let is_on = !ui.session.preferences.is_stepping;
    ui.send(Command::SetStepping(is_on));
    ui.say(if is_on { "Pausing before each request and each tool run." } else { "No more pauses." });
}

impl Pause {
    pub(crate) fn new(id: QuestionId, step: Step, who: Option<&Subagent>, ui: &mut Ui) -> Self {
        ui.session.chat.push(Piece::step(&step, who));
        let rows = [
            Row::new(Some(Pace::ToNextPause), "Go on to the next pause"),
            Row::new(Some(Pace::WithoutPauses), "Go on without pauses").detail("/step brings them back"),
            Row::new(None, "Show the whole JSON"),
        ];
        Self { id, step, list: List::menu(rows) }
    }
}

impl Screen for Pause {
    fn view(&mut self, _: &Ui, area: &Area) -> View {
        let title = &self.step.title;
        let mut view = View { lines: area.heading(&format!("Paused before: {title}")), caret: None };
        view.append(self.list.view(area, area.height.saturating_sub(2)));
        view.extend(area.hints(&["enter to confirm", "esc to stop"]));
        view
    }

    fn key(&mut self, key: KeyEvent, ui: &mut Ui) -> Flow {
        match (self.list.key(key), self.list.current().copied().flatten()) {
            (ListKey::Chosen, Some(pace)) => ui.answer(self.id, Answer::Pace(pace)),
            (ListKey::Chosen, None) => {
                let Step { title, json, .. } = self.step.clone();
                ui.open(Pager::new(title, move |area: &Area| json_lines(&json, area)));
                Flow::Stay
            }
            (ListKey::Cancelled, _) => {
                ui.send(Command::Interrupt);
                Flow::Close
            }
            (ListKey::Moved, _) => Flow::Stay,
            (ListKey::Ignored, _) => Flow::Ignored,
        }
    }
}
