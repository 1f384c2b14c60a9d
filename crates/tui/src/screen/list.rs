//! A list to choose from: a numbered menu, or a long list that typing narrows.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use nibiru_protocol::Row;
use nibiru_protocol::fuzzy::filter;

use crate::editor::Field;
use crate::text::{Line, Style, width};
use crate::view::{Area, View};

const PAGE: usize = 10;
/// In a narrow terminal, the details give way to labels up to this wide.
const UNCUT_LABEL: usize = 36;
/// Each row of a menu this short is shown in full.
const SHORT_MENU: usize = 6;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ListKey {
    /// The current row was chosen.
    Chosen,
    Cancelled,
    /// The place or the search changed.
    Moved,
    Ignored,
}

pub(crate) struct List<T> {
    rows: Vec<Row<T>>,
    /// The rows that match the search, best first.
    shown: Vec<usize>,
    at: usize,
    top: usize,
    search: Option<Field>,
}

impl<T> List<T> {
    /// A digit chooses its row.
    pub(crate) fn menu(rows: impl IntoIterator<Item = Row<T>>) -> Self {
        let rows: Vec<_> = rows.into_iter().collect();
        Self { shown: (0..rows.len()).collect(), rows, at: 0, top: 0, search: None }
    }

    pub(crate) fn searchable(rows: impl IntoIterator<Item = Row<T>>) -> Self {
        Self { search: Some(Field::new("")), ..Self::menu(rows) }
    }

    /// Starts on the first row that passes `test`.
    pub(crate) fn starting_at(mut self, test: impl Fn(&T) -> bool) -> Self {
        self.at = self.rows.iter().position(|row| test(&row.value)).unwrap_or(0);
        self
    }

    pub(crate) fn current(&self) -> Option<&T> {
        Some(&self.rows[*self.shown.get(self.at)?].value)
    }

    pub(crate) fn query(&self) -> &str {
        self.search.as_ref().map_or("", Field::text)
    }

    /// Keeps the search and the place.
    pub(crate) fn set_rows(&mut self, rows: impl IntoIterator<Item = Row<T>>) {
        let at = self.at;
        self.rows = rows.into_iter().collect();
        self.narrow();
        self.at = at.min(self.shown.len().saturating_sub(1));
    }

    pub(crate) fn key(&mut self, key: KeyEvent) -> ListKey {
        let (count, is_menu) = (self.shown.len().max(1), self.search.is_none());
        let control = key.modifiers == KeyModifiers::CONTROL;
        match key.code {
            KeyCode::Esc => return ListKey::Cancelled,
            KeyCode::Enter => return ListKey::Chosen,
            KeyCode::Up => self.at = (self.at + count - 1) % count,
            KeyCode::Down => self.at = (self.at + 1) % count,
            KeyCode::Char('p') if control => return self.key(KeyCode::Up.into()),
            KeyCode::Char('n') if control => return self.key(KeyCode::Down.into()),
            KeyCode::PageUp => self.at = self.at.saturating_sub(PAGE),
            KeyCode::PageDown => self.at = (self.at + PAGE).min(count - 1),
            // An input method for Chinese or Japanese sends these.
            KeyCode::Char(digit @ '１'..='９') if is_menu => {
                return self.key(KeyCode::Char(char::from(b'1' + (digit as u32 - '１' as u32) as u8)).into());
            }
            KeyCode::Char(digit @ '1'..='9')
                if is_menu && digit as usize - ('1' as usize) < self.shown.len() =>
            {
                self.at = digit as usize - '1' as usize;
                return ListKey::Chosen;
            }
            _ if is_menu => return ListKey::Ignored,
            _ => self.edit_search(|search| _ = search.key(key)),
        }
        ListKey::Moved
    }

    pub(crate) fn paste(&mut self, text: &str) {
        self.edit_search(|search| search.paste(text));
    }

    /// At most `height` items.
    pub(crate) fn view(&mut self, area: &Area, height: usize) -> View {
        let (mut view, theme) = (View::default(), &area.theme);
        if let Some(search) = &mut self.search {
            view.input(&Line::new("  Search: ", theme.dim), search.view(area.inside(10), theme));
        }
        if self.shown.is_empty() {
            view.push(Line::new(
                if self.rows.is_empty() { "  None yet." } else { "  Nothing matches." },
                theme.dim,
            ));
            return view;
        }
        let room = height.saturating_sub(view.lines.len());
        let room = if self.shown.len() > room { room.saturating_sub(1).max(1) } else { room };
        self.top = self.top.min(self.at).max((self.at + 1).saturating_sub(room));
        let window = self.top..self.shown.len().min(self.top + room);
        let labels = self.shown[window.clone()].iter().map(|index| &self.rows[*index]);
        let column =
            labels.filter(|row| !row.detail.is_empty()).map(|row| width(&row.label)).max().unwrap_or(0);
        for place in window.clone() {
            // A screen reader follows the cursor.
            if theme.plain && place == self.at && self.search.is_none() {
                view.caret = Some((view.lines.len(), 0));
            }
            view.extend(self.row(place, column.min((area.width * 3 / 5).max(UNCUT_LABEL)), area));
        }
        if window.len() < self.shown.len() {
            view.push(Line::new(format!("  {} of {}", self.at + 1, self.shown.len()), theme.dim));
        }
        view
    }

    fn row(&self, place: usize, column: usize, area: &Area) -> Vec<Line> {
        let (row, theme, current) =
            (&self.rows[self.shown[place]], &area.theme, area.focused && place == self.at);
        let mut lead =
            if current { Line::new(area.glyph("❯ ", "> "), theme.accent) } else { Line::spaces(2) };
        if self.search.is_none() {
            lead.push(format!("{}. ", place + 1), theme.dim);
        }
        let mut text = Line::new(&row.label, if current { theme.selected } else { Style::PLAIN });
        if !row.detail.is_empty() {
            let label = if self.search.is_some() { text.truncate(column) } else { text };
            text = label.pad(column, Style::PLAIN).with("  ", Style::PLAIN).with(&row.detail, theme.dim);
        }
        if self.search.is_none() && (current || self.rows.len() <= SHORT_MENU) {
            return text.wrap_indented(area.width, &lead, &Line::spaces(lead.width()));
        }
        vec![lead.then(&text).truncate(area.width)]
    }

    fn edit_search(&mut self, edit: impl FnOnce(&mut Field)) {
        let before = self.query().to_owned();
        self.search.as_mut().map(edit);
        if self.query() != before {
            self.narrow();
        }
    }

    /// Rows that hold every word keep their order; only when there are none is the match fuzzy.
    fn narrow(&mut self) {
        let query = self.query().to_lowercase();
        let holds = |row: &Row<T>| {
            let text = format!("{} {} {}", row.label, row.detail, row.keywords).to_lowercase();
            query.split_whitespace().all(|word| text.contains(word))
        };
        self.shown = (0..self.rows.len()).filter(|index| holds(&self.rows[*index])).collect();
        if self.shown.is_empty() {
            self.shown = filter(&query, &self.rows.iter().map(|row| row.label.as_str()).collect::<Vec<_>>());
        }
        (self.at, self.top) = (0, 0);
    }
}
