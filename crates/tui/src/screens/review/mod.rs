//! `/diff`: go through a scope's changes, comment on lines, and revert or stage hunks.

mod actions;
mod layout;
mod page;

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;

use crossterm::event::{KeyCode, KeyEvent};
use nibiru_protocol::request::{AskForReview, ListScopes};
use nibiru_protocol::{Comment, CommentAction, Review, ReviewAction, ReviewFile, Row, Scope};

use self::layout::{Item, Layout};
use crate::editor::Field;
use crate::screen::{Flow, List, ListKey, Picker, Screen};
use crate::text::find_all;
use crate::ui::Ui;
use crate::view::{Area, View};

/// What responses change, while the screen is open.
#[derive(Default)]
struct Shared {
    review: Option<Review>,
    /// What the last action has led to.
    message: String,
    /// The layout no longer shows `review`.
    is_new: bool,
    /// Those to choose from, once they have come.
    scopes: Option<Vec<Row<Scope>>>,
    is_over: bool,
}

type Board = Rc<RefCell<Shared>>;

/// What takes the keys for a moment.
enum Prompt {
    Comment(Field, Comment),
    Search(Field),
    Files(List<usize>),
    Scopes(List<Scope>),
}

#[derive(Default)]
struct ReviewScreen {
    board: Board,
    /// By its path too, since files come and go.
    file: (usize, PathBuf),
    layout: Layout,
    /// The index of an item, and of the first that is shown.
    cursor: usize,
    top: usize,
    /// Where the cursor goes once the file is laid out: a hunk, and a line of it.
    target: Option<(usize, usize)>,
    query: String,
    /// `None` leaves it to the width.
    wants_columns: Option<bool>,
    prompt: Option<Prompt>,
    page_rows: usize,
}

pub(crate) fn open(ui: &mut Ui, _: &str) {
    let screen = ReviewScreen::default();
    actions::load(ui, &screen.board, None);
    ui.open(screen);
}

/// `/review`
pub(crate) fn ask_model(ui: &mut Ui, arguments: &str) {
    let send = |ui: &mut Ui, text: String| ui.queue(text.clone(), text, Vec::new());
    if !arguments.is_empty() {
        return send(ui, format!("/review {arguments}"));
    }
    ui.try_request(ListScopes { is_for_model: true }, move |ui, scopes| match scopes.unwrap_or_default() {
        scopes if scopes.is_empty() => send(ui, "/review".into()),
        scopes => {
            let list = List::menu(scopes).starting_at(|scope| *scope == Scope::Uncommitted);
            let picker = Picker::new("What should the model review?", list, |ui, scope| {
                ui.request(AskForReview { scope: scope.clone() }, |_, ()| {});
                Flow::Close
            });
            ui.open(picker.about("Its findings become comments in /diff."));
        }
    });
}

impl ReviewScreen {
    fn item(&self) -> Option<&Item> {
        self.layout.items.get(self.cursor)
    }

    /// Lays the file out again if anything has changed. Keys act on that, so they call it too.
    fn refresh(&mut self, area: Option<&Area>) {
        let shared = &mut *self.board.borrow_mut();
        if let Some(scopes) = shared.scopes.take() {
            let current = shared.review.as_ref().map(|review| &review.scope);
            self.prompt =
                Some(Prompt::Scopes(List::menu(scopes).starting_at(|scope| Some(scope) == current)));
        }
        let Some((review, area)) = shared.review.as_ref().zip(area.copied().or(self.layout.area)) else {
            return;
        };
        let same = review.files.iter().position(|file| file.change.path == self.file.1);
        let at = same.unwrap_or(self.file.0.min(review.files.len().saturating_sub(1)));
        let Some(file) = review.files.get(at) else { return self.layout.items.clear() };
        if same.is_none() {
            (self.cursor, self.top) = (0, 0);
        }
        self.file = (at, file.change.path.clone());
        let has_columns =
            self.wants_columns.unwrap_or(area.width >= layout::TWO_COLUMNS_FROM) && !area.theme.plain;
        if std::mem::take(&mut shared.is_new) || !self.layout.shows(file, &area, has_columns) {
            self.layout = Layout::new(file, &review.comments, area, has_columns);
        }
        if let Some(place) = self.target.take() {
            self.cursor = self.layout.items.iter().position(|item| item.holds(place)).unwrap_or_default();
            self.top = self.cursor.saturating_sub(self.page_rows / 4);
        }
        self.cursor = self.cursor.min(self.layout.items.len().saturating_sub(1));
    }

    fn go_to_file(&mut self, files: &[ReviewFile], at: usize, target: Option<(usize, usize)>) {
        if let Some(file) = files.get(at) {
            (self.file, self.cursor, self.top, self.target) = ((at, file.change.path.clone()), 0, 0, target);
        }
    }

    /// Across files, and to the hunk's first changed line.
    fn go_to_hunk(&mut self, files: &[ReviewFile], forward: bool) {
        let here = (self.file.0, self.item().and_then(|item| item.hunk));
        let all = files
            .iter()
            .enumerate()
            .flat_map(|(at, file)| (0..file.change.hunks.len()).map(move |hunk| (at, Some(hunk))));
        let mut ahead = all.filter(|place| if forward { *place > here } else { *place < here });
        if let Some((at, Some(hunk))) = if forward { ahead.next() } else { ahead.next_back() } {
            let line = files[at].change.hunks[hunk].lines.iter().position(|line| !line.starts_with(' '));
            self.go_to_file(files, at, Some((hunk, line.unwrap_or_default())));
        }
    }

    /// Across files, and around the end. Gives what to say.
    fn search(&mut self, files: &[ReviewFile], forward: bool) -> String {
        let mut hits = Vec::new();
        for (at, file) in files.iter().enumerate() {
            for (number, hunk) in file.change.hunks.iter().enumerate() {
                let has_it = |line: &usize| !find_all(&hunk.lines[*line][1..], &self.query).is_empty();
                hits.extend((0..hunk.lines.len()).filter(has_it).map(|line| (at, (number, line))));
            }
        }
        let here = (
            self.file.0,
            self.item().map_or((0, 0), |item| (item.hunk.unwrap_or_default(), item.line.unwrap_or_default())),
        );
        let next = match forward {
            true => hits.iter().position(|hit| *hit > here).unwrap_or_default(),
            false => hits.iter().rposition(|hit| *hit < here).unwrap_or(hits.len().saturating_sub(1)),
        };
        let Some((at, place)) = hits.get(next) else {
            return format!("\"{}\" is not in these changes.", self.query);
        };
        self.go_to_file(files, *at, Some(*place));
        format!("Match {} of {}", next + 1, hits.len())
    }

    /// Gives what to say.
    fn prompt_key(&mut self, mut prompt: Prompt, key: KeyEvent, review: &Review, ui: &mut Ui) -> String {
        match (&mut prompt, key.code) {
            (_, KeyCode::Esc) => return String::new(),
            (Prompt::Comment(field, comment), KeyCode::Enter) => {
                actions::comment(
                    ui,
                    &self.board,
                    CommentAction::Add(Comment { text: field.text().into(), ..comment.clone() }),
                );
                return String::new();
            }
            (Prompt::Search(field), KeyCode::Enter) => {
                self.query = field.text().into();
                return self.search(&review.files, true);
            }
            (Prompt::Comment(field, _) | Prompt::Search(field), _) => _ = field.key(key),
            (Prompt::Files(list), _) => {
                if let (ListKey::Chosen, Some(at)) = (list.key(key), list.current()) {
                    self.go_to_file(&review.files, *at, None);
                    return String::new();
                }
            }
            (Prompt::Scopes(list), _) => {
                if let (ListKey::Chosen, Some(scope)) = (list.key(key), list.current()) {
                    actions::load(ui, &self.board, Some(scope.clone()));
                    self.file = Default::default();
                    return String::new();
                }
            }
        }
        self.prompt = Some(prompt);
        String::new()
    }

    /// Gives what to say.
    fn command(&mut self, key: KeyCode, review: &Review, ui: &mut Ui) -> String {
        let (files, board, scope) = (&review.files, &self.board.clone(), review.scope.clone());
        let (file, hunk) = (files.get(self.file.0), self.item().and_then(|item| item.hunk));
        let mut change = |action: Option<ReviewAction>| match action {
            Some(action) => {
                actions::change(ui, board, scope.clone(), action);
                String::new()
            }
            None => "There is no hunk here. Press R to revert the whole file, or S to stage it.".into(),
        };
        match key {
            KeyCode::Char('r') => {
                return change(file.zip(hunk).map(|(file, _)| ReviewAction::Revert(file.select(hunk))));
            }
            KeyCode::Char('s') => {
                return change(file.zip(hunk).map(|(file, _)| ReviewAction::Stage(file.select(hunk))));
            }
            KeyCode::Char('R') => return change(file.map(|file| ReviewAction::Revert(file.select(None)))),
            KeyCode::Char('S') => return change(file.map(|file| ReviewAction::Stage(file.select(None)))),
            KeyCode::Char('u') => return change(Some(ReviewAction::Undo)),
            KeyCode::Down | KeyCode::Char('j') => self.cursor += 1,
            KeyCode::Up | KeyCode::Char('k') => self.cursor = self.cursor.saturating_sub(1),
            KeyCode::PageDown | KeyCode::Char(' ') => self.cursor += self.page_rows,
            KeyCode::PageUp | KeyCode::Char('b') => self.cursor = self.cursor.saturating_sub(self.page_rows),
            KeyCode::Home | KeyCode::Char('g') => self.cursor = 0,
            KeyCode::End | KeyCode::Char('G') => self.cursor = usize::MAX / 2,
            KeyCode::Right | KeyCode::Tab => self.go_to_file(files, self.file.0 + 1, None),
            KeyCode::Left | KeyCode::BackTab => self.go_to_file(files, self.file.0.wrapping_sub(1), None),
            KeyCode::Char(bracket @ (']' | '[')) => self.go_to_hunk(files, bracket == ']'),
            KeyCode::Char('/') => self.prompt = Some(Prompt::Search(Field::default())),
            KeyCode::Char(letter @ ('n' | 'N')) if !self.query.is_empty() => {
                return self.search(files, letter == 'n');
            }
            KeyCode::Char('f') => {
                let row = |(at, file): (usize, &ReviewFile)| {
                    Row::new(at, ui.folders().show(&file.change.path))
                        .detail(format!("+{} -{}", file.change.added, file.change.removed))
                };
                self.prompt = Some(Prompt::Files(
                    List::searchable(files.iter().enumerate().map(row)).starting_at(|at| *at == self.file.0),
                ));
            }
            KeyCode::Char('v') => self.wants_columns = Some(!self.layout.has_columns),
            KeyCode::Enter | KeyCode::Char('c') => {
                match self.item().and_then(|item| item.blank_comment.clone()) {
                    Some(comment) => self.prompt = Some(Prompt::Comment(Field::default(), comment)),
                    None => return "Move to a line first.".into(),
                }
            }
            KeyCode::Char('x') => match self.item().and_then(|item| item.comment_id.clone()) {
                Some(id) => actions::comment(ui, board, CommentAction::Remove(id)),
                None => return "Move to a comment first.".into(),
            },
            KeyCode::Char('o') => actions::list_scopes(ui, board),
            KeyCode::Char('p') => actions::finish(ui, board, nibiru_protocol::request::SendComments),
            KeyCode::Char('a') => actions::finish(ui, board, AskForReview { scope }),
            _ => {}
        }
        String::new()
    }
}

impl Screen for ReviewScreen {
    fn view(&mut self, ui: &Ui, area: &Area) -> View {
        self.draw(ui, area)
    }

    fn key(&mut self, key: KeyEvent, ui: &mut Ui) -> Flow {
        self.refresh(None);
        if self.prompt.is_none() && matches!(key.code, KeyCode::Esc | KeyCode::Char('q')) {
            return Flow::Close;
        }
        let board = self.board.clone();
        let shared = &mut *board.borrow_mut();
        if let Some(review) = &shared.review {
            shared.message = match self.prompt.take() {
                Some(prompt) => self.prompt_key(prompt, key, review, ui),
                None => self.command(key.code, review, ui),
            };
        }
        Flow::Stay
    }

    fn field(&mut self) -> Option<&mut Field> {
        match &mut self.prompt {
            Some(Prompt::Comment(field, _) | Prompt::Search(field)) => Some(field),
            _ => None,
        }
    }

    fn is_full_screen(&self) -> bool {
        true
    }

    fn is_over(&self, _: &Ui) -> bool {
        self.board.borrow().is_over
    }
}
