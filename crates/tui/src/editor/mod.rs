//! The prompt editor and one-line fields. They take keys and give rows; they never touch the terminal.

mod buffer;
mod chips;
mod field;
mod history;
mod layout;
pub(crate) mod mention;
mod readline;
mod recall;
#[cfg(test)]
pub(crate) mod tests;
mod vim;

pub use chips::{Draft, Image};
pub use field::Field;
pub use history::History;

use std::collections::HashMap;
use std::ops::Range;

use crossterm::event::{KeyCode, KeyEvent, KeyEventKind, KeyModifiers};

use crate::text::{Line, Style, Theme};
use buffer::Buffer;
use chips::Chips;
use layout::Layout;
use readline::Readline;
use recall::Recall;
use vim::Vim;

const ALT: KeyModifiers = KeyModifiers::ALT;
const CONTROL: KeyModifiers = KeyModifiers::CONTROL;
const NONE: KeyModifiers = KeyModifiers::NONE;

/// What became of a key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Handled,
    Submit,
    /// It means nothing here, so it is the caller's.
    Ignored,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct View {
    pub lines: Vec<Line>,
    /// Row and column, from 0.
    pub caret: (usize, usize),
}

#[derive(Default)]
pub struct Editor {
    buffer: Buffer,
    chips: Chips,
    readline: Readline,
    vim: Option<Vim>,
    recall: Recall,
    layout: Layout,
    stash: String,
    /// Whether each mentioned path exists.
    resolved: HashMap<String, bool>,
}

impl Editor {
    pub fn new(history: History) -> Self {
        Self { recall: Recall::new(history), ..Self::default() }
    }

    pub fn set_vim(&mut self, on: bool) {
        self.vim = on.then(|| self.vim.take().unwrap_or_default());
    }

    /// `INSERT`, `NORMAL`, `VISUAL` or `VISUAL LINE`.
    pub fn vim_mode(&self) -> Option<&'static str> {
        self.vim.as_ref().map(Vim::mode_name)
    }

    pub fn key(&mut self, key: KeyEvent) -> Outcome {
        if key.kind == KeyEventKind::Release || self.recall.search_key(key, &mut self.buffer, &mut self.chips)
        {
            return Outcome::Handled;
        }
        let key = match &mut self.vim {
            Some(vim) => vim.key(key, &mut self.buffer, &mut self.readline),
            None => Some(key),
        };
        let outcome = key.map_or(Outcome::Handled, |key| self.ordinary_key(key));
        if let Some(vim) = &self.vim {
            vim.keep_caret_on_text(&mut self.buffer);
        }
        outcome
    }

    fn ordinary_key(&mut self, key: KeyEvent) -> Outcome {
        let caret = self.buffer.caret();
        match (key.code, key.modifiers) {
            (KeyCode::Enter, NONE) if self.before_caret().ends_with('\\') => {
                self.replace(caret - 1..caret, "\n")
            }
            (KeyCode::Enter, NONE) => return Outcome::Submit,
            (KeyCode::Enter, _) | (KeyCode::Char('j'), CONTROL) => self.insert("\n"),
            (KeyCode::Up, NONE) | (KeyCode::Char('p'), CONTROL) => self.go(Direction::Back),
            (KeyCode::Down, NONE) | (KeyCode::Char('n'), CONTROL) => self.go(Direction::Forward),
            (KeyCode::Char('r'), CONTROL) => self.recall.start_search(&self.buffer),
            (KeyCode::Char('e'), ALT) => self.open_nearest_paste(),
            _ if self.readline.key(key, &mut self.buffer) => {}
            _ => return Outcome::Ignored,
        }
        Outcome::Handled
    }

    /// A row up or down; past the draft's first or last row lies the history.
    fn go(&mut self, direction: Direction) {
        if !self.layout.move_caret(direction, &mut self.buffer, &self.chips) {
            self.recall.step(direction, &mut self.buffer, &mut self.chips);
        }
    }

    /// A large paste becomes a chip. The same paste again opens that chip.
    pub fn paste(&mut self, text: &str) {
        let text = buffer::unify_breaks(text);
        if self.recall.search_paste(&text, &mut self.buffer, &mut self.chips) {
            return;
        }
        let same = self.chips.pastes_in(self.buffer.text()).find(|(_, pasted)| *pasted == text);
        if let Some((range, _)) = same {
            return self.replace(range, &chips::typed(&text));
        }
        let (caret, folded) = (self.buffer.caret(), self.chips.fold(&text));
        self.replace(caret..caret, &folded);
    }

    fn open_nearest_paste(&mut self) {
        let caret = self.buffer.caret();
        let distance = |range: &Range<usize>| range.start.abs_diff(caret).min(range.end.abs_diff(caret));
        let nearest = self.chips.pastes_in(self.buffer.text()).min_by_key(|(range, _)| distance(range));
        if let Some((range, text)) = nearest {
            self.replace(range, &chips::typed(text));
        }
    }

    /// Adds text at the caret as it is, however large.
    pub fn insert(&mut self, text: &str) {
        let caret = self.buffer.caret();
        self.replace(caret..caret, &chips::typed(text));
    }

    pub fn attach_image(&mut self, image: Image) {
        let (caret, chip) = (self.buffer.caret(), self.chips.add_image(image));
        self.replace(caret..caret, &format!("{chip} "));
    }

    /// One step for undo.
    pub(crate) fn replace(&mut self, range: Range<usize>, text: &str) {
        self.buffer.start_step();
        self.buffer.replace(range, text);
    }

    pub fn is_empty(&self) -> bool {
        self.buffer.text().is_empty()
    }

    /// Whether Ctrl+R's search is open, and wants every key.
    pub fn is_searching(&self) -> bool {
        self.recall.is_searching()
    }

    /// The draft with its pastes unfolded, and `[Image #1]` for an image.
    pub fn text(&self) -> String {
        self.chips.unfold(self.buffer.text()).text
    }

    /// Replaces the draft. Pastes and images that `text` still holds become chips again.
    pub fn set_text(&mut self, text: &str) {
        let folded = self.chips.refold(&buffer::unify_breaks(text), self.buffer.text());
        self.replace(0..self.buffer.text().len(), &folded);
    }

    /// Empties the draft. Undo or Up brings it back.
    pub fn clear(&mut self) {
        self.recall.remember(&self.chips.unfold(self.buffer.text()));
        self.replace(0..self.buffer.text().len(), "");
        self.vim = self.vim.take().map(Vim::restarted);
    }

    /// Swaps the draft with the one that was put aside, at first an empty one.
    pub fn stash(&mut self) {
        let stashed = std::mem::replace(&mut self.stash, self.buffer.text().to_owned());
        self.buffer.reset(stashed);
    }

    pub fn has_stash(&self) -> bool {
        !self.stash.is_empty()
    }

    /// Hands the draft over, adds it to the history and starts a new one.
    pub fn take(&mut self) -> Draft {
        let mut draft = self.chips.unfold(self.buffer.text());
        draft.mentions = self.mentions().map(|mention| mention.path.to_owned()).collect();
        self.recall.remember(&draft);
        self.buffer.reset(String::new());
        self.resolved.clear();
        self.chips.retain(|chip| self.stash.contains(chip) || self.readline.holds(chip));
        self.vim = self.vim.take().map(Vim::restarted);
        draft
    }

    /// Why the history could not be read or saved, once.
    pub fn take_problem(&mut self) -> Option<String> {
        self.recall.history.take_problem()
    }

    /// At most `max_rows` rows around the caret.
    pub fn view(&mut self, width: usize, max_rows: usize, theme: &Theme) -> View {
        let search = self.recall.search_view(width, theme);
        let marks = self.marks(theme);
        let rows = max_rows.saturating_sub(usize::from(search.is_some()));
        let mut view = self.layout.view(&self.buffer, &self.chips, (width, rows), &marks, theme);
        if let Some(search) = search {
            view.caret = (view.lines.len(), search.caret.1);
            view.lines.extend(search.lines);
        }
        view
    }

    fn marks(&self, theme: &Theme) -> Vec<(Range<usize>, Style)> {
        let style_of = |mention: &mention::Mention| match self.resolved.get(mention.path)? {
            true => Some(theme.chip),
            // One that is still being typed is not wrong yet.
            false if (mention.range.start..=mention.range.end).contains(&self.buffer.caret()) => None,
            false => Some(theme.fit(theme.warning.underline())),
        };
        let mentions =
            self.mentions().filter_map(|mention| Some((mention.range.clone(), style_of(&mention)?)));
        let selection = self.vim.as_ref().and_then(|vim| vim.selection(&self.buffer));
        mentions
            .chain(selection.or(self.recall.hit(&self.buffer)).map(|range| (range, theme.marked)))
            .collect()
    }

    /// The mentioned paths that lead nowhere.
    pub fn unresolved(&self) -> Vec<String> {
        let paths = self.mentions().map(|mention| mention.path);
        paths.filter(|path| self.resolved.get(*path) == Some(&false)).map(str::to_owned).collect()
    }

    /// Asks `exists` about each mention that was not in the draft last time.
    pub(crate) fn resolve_mentions(&mut self, mut exists: impl FnMut(&str) -> bool) {
        let mut known = |path: &str| self.resolved.get(path).copied().unwrap_or_else(|| exists(path));
        self.resolved =
            self.mentions().map(|mention| (mention.path.to_owned(), known(mention.path))).collect();
    }

    /// Corrects what `exists` has said.
    pub(crate) fn mark_missing(&mut self, path: &str) {
        if let Some(exists) = self.resolved.get_mut(path) {
            *exists = false;
        }
    }

    fn mentions(&self) -> impl Iterator<Item = mention::Mention<'_>> {
        mention::find_all(self.buffer.text())
    }

    pub(crate) fn before_caret(&self) -> &str {
        &self.buffer.text()[..self.buffer.caret()]
    }

    pub(crate) fn after_caret(&self) -> &str {
        &self.buffer.text()[self.buffer.caret()..]
    }

    /// False while keys mean something other than text: in vim's normal mode, or going through the history.
    pub(crate) fn is_typing(&self) -> bool {
        self.vim.as_ref().is_none_or(Vim::is_inserting) && !self.recall.is_showing(&self.buffer)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Direction {
    Back,
    Forward,
}
