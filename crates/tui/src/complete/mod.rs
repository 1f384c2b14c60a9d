//! The menu under the editor: `/` commands and `@` files.

#[cfg(test)]
mod tests;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use nibiru_protocol::Completions;
use nibiru_protocol::fuzzy::filter;
use nibiru_protocol::request::CompletePath;

use crate::editor::{Editor, Outcome, mention};
use crate::text::{Line, Style, Theme, find_all};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Command {
    /// Without the slash.
    pub name: String,
    /// Its arguments: `<path>` if it needs one, `[name]` if it can do without.
    pub hint: String,
    pub description: String,
}

#[derive(Default)]
pub struct Completer {
    commands: Vec<Command>,
    menu: Option<Menu>,
    /// Where the word starts whose menu was closed with Esc.
    dismissed: Option<usize>,
}

struct Menu {
    kind: Kind,
    /// Where the `/` or `@` is.
    start: usize,
    query: String,
    /// Paths, or names of commands. Paths lag behind the query while a search runs.
    items: Vec<String>,
    selected: usize,
    /// The paths are still those of an earlier query.
    is_waiting: bool,
    /// The query itself names a file.
    is_file: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Command,
    File,
}

impl Completer {
    pub fn set_commands(&mut self, commands: Vec<Command>) {
        self.commands = commands;
        self.menu.take_if(|menu| menu.kind == Kind::Command);
    }

    pub fn is_open(&self) -> bool {
        self.menu.as_ref().is_some_and(|menu| menu.kind == Kind::File || !menu.items.is_empty())
    }

    /// Follows the editor. Call it after each key and paste. Gives the search that the menu now needs, if any.
    pub fn update(&mut self, editor: &Editor) -> Option<CompletePath> {
        let word = word_at_caret(editor);
        self.dismissed.take_if(|dismissed| word.is_none_or(|(_, start, _)| start != *dismissed));
        let Some((kind, start, query)) = word.filter(|_| self.dismissed.is_none()) else {
            self.menu = None;
            return None;
        };
        let old = self.menu.take().filter(|menu| menu.kind == kind && menu.start == start);
        if old.as_ref().is_some_and(|menu| menu.query == query) {
            self.menu = old;
            return None;
        }
        let search = (kind == Kind::File).then(|| CompletePath {
            query: query.to_owned(),
            relist: old.is_none(),
            is_repeat: false,
        });
        let items = match kind {
            Kind::Command => self.matching_commands(query),
            Kind::File => old.map(|menu| menu.items).unwrap_or_default(),
        };
        self.menu = Some(Menu {
            kind,
            start,
            query: query.to_owned(),
            items,
            selected: 0,
            is_waiting: search.is_some(),
            is_file: false,
        });
        search
    }

    /// Takes the answer to a search. Returns whether the menu still wanted it.
    pub fn take_paths(&mut self, query: &str, found: Completions) -> bool {
        let Some(menu) = self.menu.as_mut().filter(|menu| menu.kind == Kind::File && menu.query == query)
        else {
            return false;
        };
        // A row that the user moved to stays selected.
        let chosen = menu.items.get(menu.selected).filter(|_| menu.selected > 0);
        menu.selected = found.paths.iter().position(|path| Some(path) == chosen).unwrap_or(0);
        (menu.items, menu.is_file, menu.is_waiting) = (found.paths, found.is_file, false);
        true
    }

    /// Whether this key would pick a path before the last search has been answered.
    pub fn is_too_early(&self, key: KeyEvent) -> bool {
        matches!(key.code, KeyCode::Tab | KeyCode::Enter)
            && self.menu.as_ref().is_some_and(|menu| menu.is_waiting)
    }

    fn matching_commands(&self, query: &str) -> Vec<String> {
        let names: Vec<&str> = self.commands.iter().map(|command| command.name.as_str()).collect();
        let mut found: Vec<&str> = filter(query, &names).into_iter().map(|index| names[index]).collect();
        found.sort_by_key(|name| (*name != query, !name.starts_with(query)));
        found.into_iter().map(str::to_owned).collect()
    }

    /// Offer each key here before the editor. `Submit` means that Enter picked a command.
    pub fn key(&mut self, key: KeyEvent, editor: &mut Editor) -> Outcome {
        let is_too_early = self.is_too_early(key);
        let Some(menu) = &mut self.menu else { return Outcome::Ignored };
        // No paths are better than those of an older query.
        if is_too_early {
            menu.items.clear();
        }
        let count = menu.items.len();
        match (key.code, key.modifiers) {
            _ if count == 0 => return Outcome::Ignored,
            (KeyCode::Up, _) | (KeyCode::Char('p'), KeyModifiers::CONTROL) => {
                menu.selected = (menu.selected + count - 1) % count;
            }
            (KeyCode::Down, _) | (KeyCode::Char('n'), KeyModifiers::CONTROL) => {
                menu.selected = (menu.selected + 1) % count;
            }
            (KeyCode::Esc, _) => self.dismissed = self.menu.take().map(|menu| menu.start),
            (KeyCode::Tab, KeyModifiers::NONE) => menu.accept(editor),
            (KeyCode::Enter, KeyModifiers::NONE) => return self.enter(editor),
            _ => return Outcome::Ignored,
        }
        Outcome::Handled
    }

    fn enter(&mut self, editor: &mut Editor) -> Outcome {
        let Some(menu) = self.menu.take() else { return Outcome::Ignored };
        let item = &menu.items[menu.selected];
        let typed_in_full =
            *item == menu.query || (menu.kind == Kind::File && menu.selected == 0 && menu.is_file);
        if typed_in_full {
            return Outcome::Ignored;
        }
        menu.accept(editor);
        let is_whole = |command: &Command| !command.hint.starts_with('<');
        if menu.kind == Kind::Command && self.command(item).is_some_and(is_whole) {
            return Outcome::Submit;
        }
        Outcome::Handled
    }

    fn command(&self, name: &str) -> Option<&Command> {
        self.commands.iter().find(|command| command.name == name)
    }

    /// No rows when there is nothing to offer.
    pub fn view(&self, width: usize, max_rows: usize, theme: &Theme) -> Vec<Line> {
        let Some(menu) = &self.menu else { return Vec::new() };
        let first = (menu.selected + 1).saturating_sub(max_rows);
        let shown = || menu.items.iter().enumerate().skip(first).take(max_rows);
        let name_width =
            shown().map(|(_, name)| crate::text::width(name) + 5).max().unwrap_or(0).min(width / 2);
        let row = |(index, item): (usize, &String)| {
            let (pointer, style) =
                if index == menu.selected { ("> ", theme.selected) } else { ("  ", Style::PLAIN) };
            let name = Line::new(item, style);
            let name = name.mark(&find_all(&name.text(), &menu.query), theme.strong);
            let Some(command) = self.command(item).filter(|_| menu.kind == Kind::Command) else {
                return Line::new(pointer, style)
                    .then(&name.truncate_start(width.saturating_sub(2)))
                    .truncate(width);
            };
            let about = [command.hint.as_str(), &command.description].join("  ");
            let line = Line::new(pointer, style).with("/", style).then(&name).with("  ", Style::PLAIN);
            line.pad(name_width, Style::PLAIN).with(about.trim(), theme.dim).trim_end().truncate(width)
        };
        shown().map(row).collect()
    }
}

fn word_at_caret(editor: &Editor) -> Option<(Kind, usize, &str)> {
    let text = editor.before_caret();
    let command = text.strip_prefix('/').filter(|name| !name.contains(|c| c == '/' || mention::ends_word(c)));
    let file = || mention::being_typed(text).map(|(start, path)| (Kind::File, start, path));
    command.map(|name| (Kind::Command, 0, name)).or_else(file).filter(|_| editor.is_typing())
}

impl Menu {
    /// Replaces the whole word. A folder stays open, so that its files are offered next.
    fn accept(&self, editor: &mut Editor) {
        let item = &self.items[self.selected];
        let (open, close) =
            if self.kind == Kind::File { mention::spell(item) } else { (format!("/{item}"), "") };
        let is_done = !item.ends_with('/') || *item == self.query;
        let (caret, after) = (editor.before_caret().len(), editor.after_caret());
        let word = after.find(mention::ends_word).unwrap_or(after.len());
        let end = caret + word + usize::from(is_done && after[word..].starts_with(' '));
        editor.replace(self.start..end, &if is_done { format!("{open}{close} ") } else { open });
    }
}
