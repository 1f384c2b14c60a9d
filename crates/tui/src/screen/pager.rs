//! Long text on the alternate screen, with search. Only the sections that are in sight get laid out.

use std::collections::HashMap;
use std::rc::Rc;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::{Flow, Screen};
use crate::editor::Field;
use crate::text::{Depth, Line, Theme, find_all};
use crate::ui::Ui;
use crate::view::{Area, View};

/// The last sections may still be growing, so they are laid out for each frame.
const GROWING: usize = 3;
const CACHED_SECTIONS: usize = 256;

pub(crate) trait Sections {
    fn count(&self, ui: &Ui) -> usize;

    fn lines(&self, index: usize, ui: &Ui, area: &Area) -> Vec<Line>;

    /// Whether the last sections may look different at the next frame.
    fn is_growing(&self, _ui: &Ui) -> bool {
        false
    }

    /// Sees each key first, unless a search is being typed.
    fn key(&self, _key: KeyEvent, _ui: &mut Ui) -> Flow {
        Flow::Ignored
    }

    fn hints(&self) -> &'static str {
        ""
    }
}

/// A text that is one section.
impl<F: Fn(&Area) -> Vec<Line>> Sections for F {
    fn count(&self, _: &Ui) -> usize {
        1
    }

    fn lines(&self, _: usize, _: &Ui, area: &Area) -> Vec<Line> {
        self(area)
    }
}

/// A section and a line in it.
type Place = (usize, usize);

pub(crate) struct Pager {
    title: String,
    sections: Box<dyn Sections>,
    area: Area,
    cache: HashMap<usize, Rc<[Line]>>,
    top: Place,
    /// Keeps the end in sight as the text grows.
    follows: bool,
    grows: bool,
    /// From this section on, what was drawn at the last frame may be out of date.
    unsettled: usize,
    typing: Option<Field>,
    query: String,
    /// `None` when the last search found nothing.
    hit: Option<Place>,
}

impl Pager {
    pub(crate) fn new(title: impl Into<String>, sections: impl Sections + 'static) -> Self {
        Self {
            title: title.into(),
            sections: Box::new(sections),
            area: Area { width: 80, height: 24, theme: Theme::plain(), focused: true },
            cache: HashMap::new(),
            top: (0, 0),
            follows: false,
            grows: false,
            unsettled: 0,
            typing: None,
            query: String::new(),
            hit: None,
        }
    }

    /// Starts at the end of a text that may grow, and searches from there upwards.
    pub(crate) fn following(self) -> Self {
        Self { follows: true, grows: true, ..self }
    }

    fn section(&mut self, index: usize, ui: &Ui) -> Rc<[Line]> {
        self.cache.entry(index).or_insert_with(|| self.sections.lines(index, ui, &self.area).into()).clone()
    }

    fn page(&self) -> usize {
        self.area.height.saturating_sub(2).max(1)
    }

    fn before(&mut self, (mut section, mut line): Place, mut rows: usize, ui: &Ui) -> Place {
        while rows > line && section > 0 {
            rows -= line;
            section -= 1;
            line = self.section(section, ui).len();
        }
        (section, line.saturating_sub(rows))
    }

    fn after(&mut self, (mut section, line): Place, rows: usize, ui: &Ui) -> Place {
        let mut line = line + rows;
        while section < self.sections.count(ui) && line >= self.section(section, ui).len() {
            line -= self.section(section, ui).len();
            section += 1;
        }
        (section, line)
    }

    /// Searches from `from`, which is left out, and around the end.
    fn search(&mut self, from: Place, forward: bool, ui: &Ui) {
        let count = self.sections.count(ui);
        // Without colour no code is highlighted, which makes a first look at a section cheap.
        let colourless = Area { theme: Theme::new(self.area.theme.palette, Depth::None), ..self.area };
        let query = self.query.clone();
        let has_hit = |line: &Line| !find_all(&line.text(), &query).is_empty();
        self.hit = (0..=count).filter(|_| count > 0).find_map(|step| {
            let index = (from.0.min(count - 1) + if forward { step } else { count - step }) % count;
            let known = self.cache.contains_key(&index);
            if !known && !self.sections.lines(index, ui, &colourless).iter().any(has_hit) {
                return None;
            }
            let lines = self.section(index, ui);
            let places = (0..lines.len()).filter(|line| has_hit(&lines[*line])).map(|line| (index, line));
            let mut ahead =
                places.filter(|place| step > 0 || if forward { *place > from } else { *place < from });
            if forward { ahead.next() } else { ahead.next_back() }
        });
        if let Some(hit) = self.hit {
            (self.top, self.follows) = (self.before(hit, self.page() / 3, ui), false);
        }
    }

    fn search_key(&mut self, mut field: Field, key: KeyEvent, ui: &Ui) {
        match key.code {
            KeyCode::Esc => {}
            KeyCode::Enter => {
                self.query = field.text().to_owned();
                let from = if self.grows { self.after(self.top, self.page(), ui) } else { self.top };
                self.search(from, !self.grows, ui);
            }
            _ => {
                field.key(key);
                self.typing = Some(field);
            }
        }
    }

    fn status(&self, at_end: bool) -> Line {
        let (theme, gap) = (&self.area.theme, self.area.separator());
        let search = match (self.query.as_str(), self.hit) {
            ("", _) => Line::new("/ to search", theme.dim),
            (query, None) => Line::new(format!("\"{query}\" is not here"), theme.warning),
            _ => Line::new("n next, N back", theme.dim),
        };
        let more = if at_end { "" } else { "more below" };
        let hints = ["esc to close", self.sections.hints(), "arrows, space, g, G", more];
        hints
            .iter()
            .filter(|hint| !hint.is_empty())
            .fold(search, |line, hint| line.with(format!("{gap}{hint}"), theme.dim))
    }
}

impl Screen for Pager {
    fn view(&mut self, ui: &Ui, area: &Area) -> View {
        let count = self.sections.count(ui);
        if (area.width, area.theme) != (self.area.width, self.area.theme)
            || self.cache.len() > CACHED_SECTIONS
        {
            self.cache.clear();
        }
        self.cache.retain(|index, _| *index < self.unsettled.min(count));
        // Even at rest, the last section makes way for a new one.
        let changing = if self.sections.is_growing(ui) { GROWING } else { usize::from(self.grows) };
        self.unsettled = count.saturating_sub(changing);
        self.area = *area;
        let page = self.page();
        let at_end = self.follows || self.after(self.top, page, ui).0 >= count;
        if at_end {
            (self.top, self.follows) = (self.before((count, 0), page, ui), self.grows);
        }
        let mut view = View::default();
        view.extend(area.heading(&self.title).into_iter().take(1));
        for index in self.top.0..count {
            let (lines, skip) = (self.section(index, ui), if index == self.top.0 { self.top.1 } else { 0 });
            let lines = lines.iter().skip(skip).take(page + 1 - view.lines.len());
            view.extend(lines.map(|line| line.mark(&find_all(&line.text(), &self.query), area.theme.marked)));
            if view.lines.len() > page {
                break;
            }
        }
        view.lines.resize(page + 1, Line::default());
        match &mut self.typing {
            Some(field) => {
                view.input(&Line::new("/", area.theme.accent), field.view(area.inside(1), &area.theme))
            }
            None => view.push(self.status(at_end)),
        }
        view
    }

    fn key(&mut self, key: KeyEvent, ui: &mut Ui) -> Flow {
        if let Some(field) = self.typing.take() {
            self.search_key(field, key, ui);
            return Flow::Stay;
        }
        match self.sections.key(key, ui) {
            Flow::Ignored => {}
            flow => return flow,
        }
        let (page, control) = (self.page(), key.modifiers == KeyModifiers::CONTROL);
        let top = match key.code {
            KeyCode::Esc | KeyCode::Char('q') => return Flow::Close,
            KeyCode::Up | KeyCode::Char('k') => self.before(self.top, 1, ui),
            KeyCode::Down | KeyCode::Enter | KeyCode::Char('j') => self.after(self.top, 1, ui),
            KeyCode::PageUp | KeyCode::Char('b') => self.before(self.top, page, ui),
            KeyCode::PageDown | KeyCode::Char(' ' | 'f') => self.after(self.top, page, ui),
            KeyCode::Char('u') if control => self.before(self.top, page / 2, ui),
            KeyCode::Char('d') if control => self.after(self.top, page / 2, ui),
            KeyCode::Home | KeyCode::Char('g') => (0, 0),
            KeyCode::End | KeyCode::Char('G') => (self.sections.count(ui), 0),
            KeyCode::Char('/') => {
                self.typing = Some(Field::new(""));
                return Flow::Stay;
            }
            KeyCode::Char(letter @ ('n' | 'N')) => {
                self.search(self.hit.unwrap_or(self.top), (letter == 'n') != self.grows, ui);
                return Flow::Stay;
            }
            _ => return Flow::Stay,
        };
        (self.top, self.follows) = (top, false);
        Flow::Stay
    }

    fn field(&mut self) -> Option<&mut Field> {
        self.typing.as_mut()
    }

    fn is_full_screen(&self) -> bool {
        true
    }
}
