//! A titled list, with what to do with the chosen row.

use crossterm::event::KeyEvent;

use super::{Flow, List, ListKey, Screen};
use crate::text::{Line, Style};
use crate::ui::Ui;
use crate::view::{Area, View};

const LIST_ROWS: usize = 12;

type Intro = Box<dyn Fn(&Area) -> Vec<Line>>;
type Preview<T> = Box<dyn Fn(&T, &Area) -> Vec<Line>>;
type Chosen<T> = Box<dyn FnMut(&mut Ui, &mut List<T>) -> Flow>;
type Shortcut<T> = Box<dyn FnMut(&mut Ui, &mut List<T>, KeyEvent) -> Flow>;
type Refresh<T> = Box<dyn FnMut(&Ui, &mut List<T>)>;

pub(crate) struct Picker<T> {
    title: String,
    list: List<T>,
    chosen: Chosen<T>,
    cancelled: fn(&mut Ui),
    intro: Intro,
    preview: Preview<T>,
    shortcut: Shortcut<T>,
    refresh: Refresh<T>,
    hints: &'static [&'static str],
}

impl<T: 'static> Picker<T> {
    pub(crate) fn new(
        title: impl Into<String>,
        list: List<T>,
        mut chosen: impl FnMut(&mut Ui, &T) -> Flow + 'static,
    ) -> Self {
        Self {
            title: title.into(),
            list,
            chosen: Box::new(move |ui, list| list.current().map_or(Flow::Stay, |value| chosen(ui, value))),
            cancelled: |_| {},
            intro: Box::new(|_| Vec::new()),
            preview: Box::new(|_, _| Vec::new()),
            shortcut: Box::new(|_, _, _| Flow::Ignored),
            refresh: Box::new(|_, _| {}),
            hints: &["enter to choose", "esc to go back"],
        }
    }

    /// What stands between the title and the list. It is given the rows that the list leaves.
    pub(crate) fn intro(self, intro: impl Fn(&Area) -> Vec<Line> + 'static) -> Self {
        Self { intro: Box::new(intro), ..self }
    }

    /// An intro that is one paragraph.
    pub(crate) fn about(self, text: impl Into<String>) -> Self {
        let text = text.into();
        self.intro(move |area| area.paragraph(2, &text, Style::PLAIN))
    }

    /// What stands below the list for the current row.
    pub(crate) fn preview(self, preview: impl Fn(&T, &Area) -> Vec<Line> + 'static) -> Self {
        Self { preview: Box::new(preview), ..self }
    }

    /// Sees each key first, and returns [`Flow::Ignored`] for those that the list should have.
    pub(crate) fn shortcut(
        self,
        shortcut: impl FnMut(&mut Ui, &mut List<T>, KeyEvent) -> Flow + 'static,
    ) -> Self {
        Self { shortcut: Box::new(shortcut), ..self }
    }

    /// Runs before each frame, for rows that change while the screen is open.
    pub(crate) fn refresh(self, refresh: impl FnMut(&Ui, &mut List<T>) + 'static) -> Self {
        Self { refresh: Box::new(refresh), ..self }
    }

    pub(crate) fn cancelled(self, cancelled: fn(&mut Ui)) -> Self {
        Self { cancelled, ..self }
    }

    pub(crate) fn hints(self, hints: &'static [&'static str]) -> Self {
        Self { hints, ..self }
    }
}

impl<T> Screen for Picker<T> {
    fn view(&mut self, ui: &Ui, area: &Area) -> View {
        (self.refresh)(ui, &mut self.list);
        let (mut view, hints) =
            (View { lines: area.heading(&self.title), caret: None }, area.hints(self.hints));
        let mut room = area.height.saturating_sub(view.lines.len() + hints.len() + 2);
        let list = self.list.view(area, room.min(LIST_ROWS));
        room = room.saturating_sub(list.lines.len());
        // A part and the gap beside it, cut to the rows that are left.
        let mut fitted = |draw: &dyn Fn(&Area) -> Vec<Line>| {
            let area = Area { height: room.saturating_sub(1), ..*area };
            let lines = area.clip(draw(&area), "");
            room -= lines.len() + usize::from(!lines.is_empty());
            lines
        };
        let intro = fitted(&self.intro);
        let preview =
            self.list.current().map_or_else(Vec::new, |value| fitted(&|area| (self.preview)(value, area)));
        for part in [View { lines: intro, caret: None }, list, View { lines: preview, caret: None }] {
            if !part.lines.is_empty() {
                view.gap();
                view.append(part);
            }
        }
        view.gap();
        view.extend(hints);
        view
    }

    fn key(&mut self, key: KeyEvent, ui: &mut Ui) -> Flow {
        match (self.shortcut)(ui, &mut self.list, key) {
            Flow::Ignored => {}
            flow => return flow,
        }
        match self.list.key(key) {
            ListKey::Chosen => (self.chosen)(ui, &mut self.list),
            ListKey::Cancelled => {
                (self.cancelled)(ui);
                Flow::Close
            }
            ListKey::Moved | ListKey::Ignored => Flow::Stay,
        }
    }

    fn paste(&mut self, text: &str) -> Flow {
        self.list.paste(text);
        Flow::Stay
    }
}
