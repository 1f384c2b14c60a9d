//! Decides which block each source line belongs to, and lays blocks out as early as it can.

use super::highlight::Highlighter;
use super::inline::{self, BREAK};
use super::page::Page;
use super::table::Table;
use super::{MAX_MARKUP_BYTES, syntax};
use crate::text::{Depth, Line, Style, Theme};

const CODE_INDENT: usize = 2;
const MAX_RULE_COLUMNS: usize = 40;

#[derive(Clone)]
pub(super) struct Blocks {
    pub(super) page: Page,
    open: Open,
    /// The last text given was only a piece of its source line.
    mid_line: bool,
}

#[derive(Clone, Default)]
enum Open {
    #[default]
    Nothing,
    Prose(Prose),
    /// Code without a fence is indented.
    Code(Option<Box<Fence>>),
    Table(Table),
}

/// A paragraph or a heading.
#[derive(Clone, Default)]
struct Prose {
    /// Source that the next line may still change: by closing its markup, or by underlining it.
    held: String,
    /// The last row laid out, which the rest of its source line will join.
    row: Option<Line>,
    style: Style,
    is_heading: bool,
    is_first_line: bool,
}

#[derive(Clone)]
struct Fence {
    marks: String,
    indent: usize,
    highlighter: Highlighter,
}

impl Blocks {
    pub(super) fn new(width: usize, theme: Theme) -> Self {
        Self { page: Page::new(width, theme), open: Open::Nothing, mid_line: false }
    }

    /// Takes a source line, or the end of one.
    pub(super) fn line(&mut self, text: &str) {
        self.take(text, true);
        if matches!(&self.open, Open::Prose(prose) if prose.is_heading) {
            self.close();
        }
    }

    /// Takes a piece of a source line that goes on.
    pub(super) fn piece(&mut self, text: &str) {
        self.take(text, false);
        if let Open::Prose(prose) = &mut self.open {
            prose.lay_out(&mut self.page);
        }
    }

    pub(super) fn finish(mut self) -> Vec<Line> {
        self.close();
        self.page.enter(0, "");
        self.page.rows
    }

    /// What `finish` would give after `partial`, less whatever is about to change its looks.
    pub(super) fn preview(mut self, partial: &str) -> Vec<Line> {
        let only_marks = partial.chars().all(|c| " `~#-=*_+>".contains(c));
        let table_row = !self.mid_line && partial.trim_start().starts_with('|');
        if !only_marks && (!table_row || matches!(self.open, Open::Code(_))) {
            self.take(partial, true);
        }
        if let Open::Prose(prose) = &mut self.open {
            if prose.row.is_none() && prose.held.starts_with('|') {
                prose.held.clear();
            }
            inline::close_marks(&mut prose.held);
        }
        self.finish()
    }

    pub(super) fn is_mid_line(&self) -> bool {
        self.mid_line
    }

    /// Whether the current line, of which `text` has come, can be laid out piece by piece.
    pub(super) fn reads_as_prose(&self, text: &str) -> bool {
        match self.open {
            Open::Prose(_) => true,
            Open::Code(Some(_)) | Open::Table(_) => false,
            Open::Code(None) if self.mid_line => false,
            _ => syntax::indent(self.page.continued_by(text, false).1) < 4,
        }
    }

    fn take(&mut self, text: &str, ends_line: bool) {
        if !std::mem::replace(&mut self.mid_line, !ends_line) {
            return self.start_line(text);
        }
        match &mut self.open {
            Open::Prose(prose) => prose.held.push_str(text),
            Open::Code(_) => self.put_code(&Line::plain(text), &Line::continuation(&self.page.theme)),
            _ => self.add_prose(text),
        }
    }

    fn start_line(&mut self, line: &str) {
        let fenced = matches!(self.open, Open::Code(Some(_)));
        let (depth, mut rest) = self.page.continued_by(line, fenced);
        let opens = !fenced && self.page.is_opened_by(rest);
        if opens || depth < self.page.depth() {
            self.close();
            rest = self.page.enter(depth, rest);
        }
        if opens && rest.is_empty() {
            return;
        }
        let (indent, text) = (syntax::indent(rest), rest.trim_start_matches(' '));
        if matches!(self.open, Open::Code(Some(_))) {
            return self.add_fenced(rest);
        }
        if text.is_empty() {
            self.close();
            return self.page.leave_gap();
        }
        if !self.mid_line && self.extend_with(text) {
            return;
        }
        if let Some((marks, info)) = syntax::fence(text) {
            self.close();
            self.put_fence(text);
            let highlighter = Highlighter::for_language(info, &self.page.theme);
            self.open = Open::Code(Some(Box::new(Fence { marks: marks.to_owned(), indent, highlighter })));
        } else if indent >= 4 && !matches!(self.open, Open::Prose(_)) {
            self.close();
            self.open = Open::Code(None);
            self.put_code(&Line::plain(&rest[4..]), &Line::default());
        } else if let Some((level, title)) = syntax::heading(text) {
            self.close();
            self.open_heading(level, title);
        } else if syntax::is_rule(text) {
            self.close();
            let (room, theme) = (self.page.room(), self.page.theme);
            let rule =
                if theme.plain { "-".repeat(room.min(3)) } else { "─".repeat(room.min(MAX_RULE_COLUMNS)) };
            self.page.put(Line::new(rule, theme.dim));
        } else {
            self.add_prose(text);
        }
    }

    /// Handles a line that is a table's next row, or that turns the line above into a header or a heading.
    fn extend_with(&mut self, text: &str) -> bool {
        match &mut self.open {
            Open::Table(table) if text.contains('|') => table.add_row(text, &mut self.page),
            Open::Prose(prose) if prose.row.is_none() => {
                let (before, last) = prose.held.rsplit_once(BREAK).unwrap_or(("", &prose.held));
                if let Some(table) = Table::new(last, text, &self.page.theme) {
                    prose.held.truncate(before.len());
                    self.close();
                    self.page.leave_gap();
                    self.open = Open::Table(table);
                } else if let Some(level) = syntax::underline(text).filter(|_| prose.is_first_line) {
                    let title = std::mem::take(&mut prose.held);
                    self.open_heading(level, &title);
                } else {
                    return false;
                }
            }
            _ => return false,
        }
        true
    }

    fn open_heading(&mut self, level: usize, title: &str) {
        let theme = self.page.theme;
        let style = match level {
            1 => theme.fit(theme.heading.underline()),
            2 => theme.heading,
            _ => theme.strong,
        };
        let held = if theme.plain { format!("{} {title}", "#".repeat(level)) } else { title.to_owned() };
        self.page.leave_gap();
        self.open = Open::Prose(Prose { held, style, is_heading: true, ..Prose::default() });
    }

    fn add_prose(&mut self, text: &str) {
        let Open::Prose(prose) = &mut self.open else {
            self.close();
            self.open = Open::Prose(Prose { held: text.to_owned(), is_first_line: true, ..Prose::default() });
            return;
        };
        // A backslash after a word asks for the line break that every line gets here anyway.
        if prose.held.strip_suffix('\\').is_some_and(|text| text.ends_with(|c: char| !" \\".contains(c))) {
            prose.held.pop();
        }
        if prose.held.len() < MAX_MARKUP_BYTES && !inline::open_marks(&prose.held).is_empty() {
            prose.held.push(BREAK);
        } else {
            prose.end_line(&mut self.page);
        }
        prose.held.push_str(text);
        prose.is_first_line = false;
    }

    fn add_fenced(&mut self, line: &str) {
        let Open::Code(Some(fence)) = &mut self.open else { return };
        let closes = |(marks, info): (&str, &str)| info.is_empty() && marks.starts_with(&fence.marks);
        if syntax::indent(line) < fence.indent + 4 && syntax::fence(line.trim()).is_some_and(closes) {
            self.open = Open::Nothing;
            return self.put_fence(line.trim());
        }
        let code = fence.highlighter.line(syntax::outdent(line, fence.indent), &self.page.theme);
        self.put_code(&code, &Line::default());
    }

    /// Without colour, only the fences tell code from prose.
    fn put_fence(&mut self, text: &str) {
        if self.page.theme.depth == Depth::None {
            self.page.put_all(Line::new(text, self.page.theme.dim).wrap(self.page.room()));
        }
    }

    fn put_code(&mut self, code: &Line, mark: &Line) {
        let indent = Line::spaces(CODE_INDENT);
        let room = if self.page.keeps_code_whole { usize::MAX } else { self.page.room() };
        let rows = code.wrap_code(room, &indent.clone().then(mark), &indent, &self.page.theme);
        self.page.put_all(rows);
    }

    fn close(&mut self) {
        match std::mem::take(&mut self.open) {
            Open::Prose(mut prose) => prose.end_line(&mut self.page),
            Open::Table(table) => table.finish(&mut self.page),
            Open::Nothing | Open::Code(_) => {}
        }
    }
}

impl Prose {
    /// Settles all that is held but its last row.
    fn lay_out(&mut self, page: &mut Page) {
        if self.held.is_empty() {
            return;
        }
        let mut start = self.row.take().unwrap_or_default();
        let mut rows = Vec::new();
        for line in inline::parse(&std::mem::take(&mut self.held), self.style, &page.theme) {
            rows.extend(std::mem::take(&mut start).then(&line).wrap(page.room()));
        }
        self.row = rows.pop();
        page.put_all(rows);
    }

    fn end_line(&mut self, page: &mut Page) {
        self.lay_out(page);
        if let Some(row) = self.row.take() {
            page.put_all(row.wrap(page.room()));
        }
    }
}
