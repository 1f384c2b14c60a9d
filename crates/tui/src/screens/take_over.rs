//! Lets the user type in a terminal that the model has opened, as for a password.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use nibiru_protocol::{Command, TaskInfo, TaskState};

use crate::editor::Field;
use crate::screen::{Flow, Screen};
use crate::text::{Line, Style, lines};
use crate::ui::Ui;
use crate::view::{Area, View};

pub(super) struct TakeOver {
    task: TaskInfo,
    /// A paste waits here for the next key.
    pasted: Field,
}

impl TakeOver {
    pub(super) fn new(task: TaskInfo) -> Self {
        Self { task, pasted: Field::default() }
    }
}

impl Screen for TakeOver {
    fn view(&mut self, _: &Ui, area: &Area) -> View {
        let mut view =
            View { lines: area.heading(&format!("Typing in {}", self.task.description)), caret: None };
        let hints = area.hints(&["keys go to the program, and are not logged", "esc to go back"]);
        let (screen, margin) =
            (super::tasks::end_of(&self.task.output_file).unwrap_or_default(), Line::spaces(2));
        let rows: Vec<_> = lines(&screen, Style::PLAIN)
            .iter()
            .flat_map(|line| line.wrap_code(area.width, &margin, &margin, &area.theme))
            .collect();
        let room = area.height.saturating_sub(view.lines.len() + hints.len() + 1);
        view.extend(rows[rows.len().saturating_sub(room)..].to_vec());
        view.gap();
        view.extend(hints);
        view
    }

    fn key(&mut self, key: KeyEvent, ui: &mut Ui) -> Flow {
        let typed = match key.code {
            KeyCode::Esc => return Flow::Close,
            KeyCode::Char(letter)
                if key.modifiers.contains(KeyModifiers::CONTROL) && letter.is_ascii_alphabetic() =>
            {
                char::from(letter as u8 & 0x1f).into()
            }
            KeyCode::Char(character) => character.into(),
            KeyCode::Enter => "\r".into(),
            KeyCode::Tab => "\t".into(),
            KeyCode::Backspace => "\x7f".into(),
            KeyCode::Up => "\x1b[A".into(),
            KeyCode::Down => "\x1b[B".into(),
            KeyCode::Right => "\x1b[C".into(),
            KeyCode::Left => "\x1b[D".into(),
            _ => String::new(),
        };
        let keys = format!("{}{typed}", std::mem::take(&mut self.pasted).text());
        ui.send(Command::Type { task_id: self.task.id.clone(), keys });
        Flow::Stay
    }

    fn is_full_screen(&self) -> bool {
        true
    }

    fn field(&mut self) -> Option<&mut Field> {
        Some(&mut self.pasted)
    }

    fn is_over(&self, ui: &Ui) -> bool {
        !ui.session.tasks.iter().any(|task| task.id == self.task.id && task.state == TaskState::Running)
    }
}
