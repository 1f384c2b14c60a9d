//! A question that is answered with one line of text.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use crossterm::event::{KeyCode, KeyEvent};
use nibiru_protocol::TypedRequest;

use super::{Flow, Screen};
use crate::editor::Field;
use crate::text::{Line, Style};
use crate::ui::Ui;
use crate::view::{Area, View};

type Entered = Box<dyn FnMut(&mut Ui, &str) -> Result<Flow, String>>;

pub(crate) struct Entry {
    title: String,
    about: String,
    label: Option<&'static str>,
    field: Field,
    /// Shared with a request that is under way.
    problem: Rc<RefCell<String>>,
    entered: Entered,
    is_over: Box<dyn Fn(&Ui) -> bool>,
    cancelled: Box<dyn Fn(&mut Ui)>,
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
            label: None,
            field,
            problem: Rc::default(),
            entered: Box::new(entered),
            is_over: Box::new(|_| false),
            cancelled: Box::new(|_| {}),
        }
    }

    /// One whose text the server judges. After a refusal the text stays to be fixed.
    pub(crate) fn requesting<R: TypedRequest>(
        title: impl Into<String>,
        about: impl Into<String>,
        field: Field,
        request: impl Fn(&str) -> R + 'static,
        then: impl Fn(&mut Ui, &str, R::Response) -> Flow + 'static,
    ) -> Self {
        let (problem, is_done, then) =
            (Rc::<RefCell<String>>::default(), Rc::new(Cell::new(false)), Rc::new(then));
        let shared = (problem.clone(), is_done.clone());
        let entered = move |ui: &mut Ui, text: &str| {
            let ((problem, is_done), then, typed) = (shared.clone(), then.clone(), text.to_owned());
            ui.try_request(request(text), move |ui, outcome| match outcome {
                Ok(response) => is_done.set(then(ui, &typed, response) == Flow::Close),
                Err(error) => _ = problem.replace(error.to_string()),
            });
            Ok(Flow::Stay)
        };
        Self { problem, ..Self::new(title, about, field, entered).until(move |_| is_done.get()) }
    }

    pub(crate) fn labelled(self, label: &'static str) -> Self {
        Self { label: Some(label), ..self }
    }

    pub(crate) fn cancelled(self, cancelled: impl Fn(&mut Ui) + 'static) -> Self {
        Self { cancelled: Box::new(cancelled), ..self }
    }

    /// Makes it close by itself once the answer is no longer needed.
    pub(crate) fn until(self, is_over: impl Fn(&Ui) -> bool + 'static) -> Self {
        Self { is_over: Box::new(is_over), ..self }
    }
}

impl Screen for Entry {
    fn view(&mut self, _: &Ui, area: &Area) -> View {
        let mut view = View { lines: area.heading(&self.title), caret: None };
        view.extend(area.paragraph(2, &self.about, Style::PLAIN));
        view.gap();
        let label = self.label.unwrap_or(area.glyph("❯ ", "> "));
        view.input(
            &Line::new(label, area.theme.accent),
            self.field.view(area.inside(label.chars().count()), &area.theme),
        );
        view.extend(area.paragraph(2, &self.problem.borrow(), area.theme.error));
        view.gap();
        view.extend(area.hints(&["enter to confirm", "esc to go back"]));
        view
    }

    fn key(&mut self, key: KeyEvent, ui: &mut Ui) -> Flow {
        self.problem.take();
        match key.code {
            KeyCode::Esc => {
                (self.cancelled)(ui);
                return Flow::Close;
            }
            KeyCode::Enter => match (self.entered)(ui, self.field.text().trim()) {
                Ok(flow) => return flow,
                Err(problem) => _ = self.problem.replace(problem),
            },
            _ => _ = self.field.key(key),
        }
        Flow::Stay
    }

    fn field(&mut self) -> Option<&mut Field> {
        Some(&mut self.field)
    }

    fn is_over(&self, ui: &Ui) -> bool {
        (self.is_over)(ui)
    }
}
