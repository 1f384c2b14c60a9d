//! A question that is answered with one line of text.

use crossterm::event::{KeyCode, KeyEvent};

use super::{Flow, Screen};
use crate::editor::Field;
use crate::text::{Line, Style};
use crate::ui::Ui;
use crate::view::{Area, View};

type Entered = Box<dyn FnMut(&mut Ui, &str) -> Result<Flow, String>>;

pub(crate) struct Entry {
    title: String,
    about: String,
    field: Field,
    problem: String,
    entered: Entered,
    is_over: Box<dyn Fn() -> bool>,
}

impl Entry {
    /// `entered` gets the trimmed text. Its error is shown, and the text stays to be fixed.
    pub(crate) fn new(
        title: impl Into<String>,
        about: impl Into<String>,
        field: Field,
        entered: impl FnMut(&mut Ui, &str) -> Result<Flow, String> + 'static,
    ) -> Self {
        Self {
            title: title.into(),
            about: about.into(),
            field,
            problem: String::new(),
            entered: Box::new(entered),
            is_over: Box::new(|| false),
        }
    }

    /// Makes it close by itself once the answer is no longer needed.
    pub(crate) fn until(self, is_over: impl Fn() -> bool + 'static) -> Self {
        Self { is_over: Box::new(is_over), ..self }
    }
}

impl Screen for Entry {
    fn view(&mut self, _: &Ui, area: &Area) -> View {
        let mut view = View { lines: area.heading(&self.title), caret: None };
        view.extend(area.paragraph(2, &self.about, Style::PLAIN));
        view.gap();
        view.input(
            &Line::new(area.glyph("❯ ", "> "), area.theme.accent),
            self.field.view(area.inside(2), &area.theme),
        );
        view.extend(area.paragraph(2, &self.problem, area.theme.error));
        view.gap();
        view.extend(area.hints(&["enter to confirm", "esc to go back"]));
        view
    }

    fn key(&mut self, key: KeyEvent, ui: &mut Ui) -> Flow {
        self.problem.clear();
        match key.code {
            KeyCode::Esc => return Flow::Close,
            KeyCode::Enter => match (self.entered)(ui, self.field.text().trim()) {
                Ok(flow) => return flow,
                Err(problem) => self.problem = problem,
            },
            _ => _ = self.field.key(key),
        }
        Flow::Stay
    }

    fn field(&mut self) -> Option<&mut Field> {
        Some(&mut self.field)
    }

    fn is_over(&self) -> bool {
        (self.is_over)()
    }
}
