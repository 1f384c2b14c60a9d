//! Draws the review screen: a heading, the files, the current file's lines, and the keys.

use nibiru_protocol::words::counted;
use nibiru_protocol::{Review, ReviewFile};

use super::{Prompt, ReviewScreen};
use crate::text::{Line, Style, find_all};
use crate::transcript::change_counts;
use crate::ui::Ui;
use crate::view::{Area, View};

/// A narrower terminal leaves out the list of files.
const LIST_FROM: usize = 110;
const LIST_COLUMNS: usize = 34;
/// For the cursor's mark.
const MARGIN: usize = 2;

impl ReviewScreen {
    pub(super) fn draw(&mut self, ui: &Ui, area: &Area) -> View {
        let has_list = area.width >= LIST_FROM && !area.theme.plain;
        self.refresh(Some(&Area {
            width: area.inside(MARGIN + if has_list { LIST_COLUMNS + 2 } else { 0 }),
            ..*area
        }));
        let board = self.board.clone();
        let shared = board.borrow();
        let mut view = View { lines: vec![heading(shared.review.as_ref(), area)], caret: None };
        let foot = self.foot(shared.review.as_ref(), &shared.message, area);
        let room = area.height.saturating_sub(1 + foot.lines.len());
        match (&mut self.prompt, &shared.review) {
            (Some(Prompt::Files(list)), _) => view.append(list.view(area, room)),
            (Some(Prompt::Scopes(list)), _) => view.append(list.view(area, room)),
            (_, None) => {}
            (_, Some(review)) if review.files.is_empty() => {
                view.gap();
                view.extend(area.paragraph(
                    2,
                    "Nothing has changed here. Press o for another scope.",
                    area.theme.dim,
                ));
            }
            (_, Some(review)) => {
                let mut pane = self.pane(review, room, ui, area);
                if has_list {
                    pane.lines.resize(room, Line::default());
                    let list = self
                        .list(review, room, ui, area)
                        .into_iter()
                        .chain(std::iter::repeat(Line::default()));
                    let beside = |(entry, row): (Line, &Line)| {
                        entry.pad(LIST_COLUMNS, Style::PLAIN).with(" │", area.theme.dim).then(row)
                    };
                    pane.lines = list.zip(&pane.lines).map(beside).collect();
                }
                view.append(pane);
            }
        }
        view.lines.resize(1 + room, Line::default());
        view.append(foot);
        view
    }

    fn pane(&mut self, review: &Review, room: usize, ui: &Ui, area: &Area) -> View {
        let (file, theme, items) = (&review.files[self.file.0], &area.theme, &self.layout.items);
        let facts = counts(file, area)
            .with(format!("  file {} of {}", self.file.0 + 1, review.files.len()), theme.dim);
        let width = self.layout.area.map_or(area.width, |pane| pane.width);
        let name = Line::reveal(&ui.folders().show(&file.change.path), theme.strong, theme)
            .truncate_start(width.saturating_sub(facts.width() + 2).max(8));
        let mut view = View {
            lines: vec![Line::spaces(MARGIN).then(&name).with("  ", Style::PLAIN).then(&facts)],
            caret: None,
        };
        self.page_rows = room.saturating_sub(1).max(1);
        // The cursor's item stays in sight, with the one after it where that fits.
        let mut rows = items.get(self.cursor + 1).map_or(0, |item| item.rows.len());
        let fitting = items.iter().take(self.cursor + 1).rev().take_while(|item| {
            rows += item.rows.len();
            rows <= self.page_rows
        });
        self.top = self.top.clamp(self.cursor + 1 - fitting.count().max(1), self.cursor);
        for (at, item) in items.iter().enumerate().skip(self.top).take(self.page_rows) {
            // A screen reader follows the terminal's cursor.
            view.caret = view.caret.or((at == self.cursor && theme.plain).then_some((view.lines.len(), 0)));
            let mark = Line::new(if at == self.cursor { area.glyph("❯ ", "> ") } else { "  " }, theme.accent);
            let marked =
                item.rows.iter().map(|row| row.mark(&find_all(&row.text(), &self.query), theme.marked));
            view.extend(crate::view::hang(&mark, marked.collect()));
        }
        view.lines.truncate(room);
        view
    }

    fn list(&self, review: &Review, room: usize, ui: &Ui, area: &Area) -> Vec<Line> {
        let first = self.file.0.saturating_sub(room / 2).min(review.files.len().saturating_sub(room));
        let entry = |(at, file): (usize, &ReviewFile)| {
            let has_comment = review.comments.iter().any(|comment| comment.path == file.change.path);
            let is_staged = !file.staged.is_empty() && !file.staged.contains(&false);
            let mark = match () {
                () if has_comment => Line::new("● ", area.theme.warning),
                () if is_staged => Line::new("✓ ", area.theme.success),
                () => Line::spaces(2),
            };
            let (counts, style) =
                (counts(file, area), if at == self.file.0 { area.theme.selected } else { Style::PLAIN });
            let columns = LIST_COLUMNS.saturating_sub(mark.width() + counts.width());
            let name = Line::new(ui.folders().show(&file.change.path), style)
                .truncate_start(columns.saturating_sub(1));
            mark.then(&name.pad(columns, Style::PLAIN)).then(&counts)
        };
        review.files.iter().enumerate().skip(first).take(room).map(entry).collect()
    }

    fn foot(&self, review: Option<&Review>, message: &str, area: &Area) -> View {
        let mut view = View { lines: area.paragraph(2, message, area.theme.warning), caret: None };
        let mut input = |label: String, field: &crate::editor::Field| {
            let label = Line::new(label, area.theme.accent);
            view.input(&label, field.view(area.inside(label.width()), &area.theme));
        };
        match &self.prompt {
            Some(Prompt::Comment(field, comment)) => {
                input(format!("  Comment on {}: ", comment.place()), field)
            }
            Some(Prompt::Search(field)) => input("  Search: ".into(), field),
            _ => {}
        }
        let has_comments = review.is_some_and(|review| !review.comments.is_empty());
        let is_on_comment = self.item().is_some_and(|item| item.comment_id.is_some());
        let hints = [
            if has_comments { "p send comments" } else { "" },
            if is_on_comment { "x drop it" } else { "c comment" },
            area.glyph("←→ f file", "left, right, f file"),
            "[ ] hunk",
            "r R revert",
            "s S stage",
            "u undo",
            if self.query.is_empty() { "/ search" } else { "n N next match" },
            "o scope",
            "v columns",
            "a ask the model",
            "esc close",
        ];
        view.extend(area.hints(if self.prompt.is_some() {
            &["enter to confirm", "esc to go back"]
        } else {
            &hints
        }));
        view
    }
}

fn heading(review: Option<&Review>, area: &Area) -> Line {
    let mut line = area.heading(review.map_or("Review", |review| &review.title)).swap_remove(0);
    if let Some(Review { files, comments, .. }) = review {
        let (added, removed) =
            files.iter().fold((0, 0), |sum, file| (sum.0 + file.change.added, sum.1 + file.change.removed));
        let changed = files.iter().filter(|file| !file.version.is_empty()).count();
        line.push(format!("  {} +{added} -{removed}", counted(changed, "file")), area.theme.dim);
        if !comments.is_empty() {
            line.push(
                format!("{}{}", area.separator(), counted(comments.len(), "comment")),
                area.theme.warning,
            );
        }
    }
    line
}

fn counts(file: &ReviewFile, area: &Area) -> Line {
    change_counts(std::slice::from_ref(&file.change), &area.theme)
}
