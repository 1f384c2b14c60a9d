//! One file of a review, as the items that the cursor moves over.

use std::path::PathBuf;

use nibiru_protocol::{Comment, ReviewFile, numbered_lines, side_by_side};

use crate::markdown::{DiffLine, digits_of, hunk_lines};
use crate::text::{Line, Style};
use crate::view::Area;

pub(super) const TWO_COLUMNS_FROM: usize = 130;

#[derive(Default)]
pub(super) struct Layout {
    pub items: Vec<Item>,
    pub area: Option<Area>,
    pub has_columns: bool,
    path: PathBuf,
}

/// A line, a pair of lines, a comment or a heading.
#[derive(Default)]
pub(super) struct Item {
    pub rows: Vec<Line>,
    pub hunk: Option<usize>,
    /// Its index in the hunk. Of a pair, that of the later one.
    pub line: Option<usize>,
    earlier_line: Option<usize>,
    /// What a comment here would be on.
    pub blank_comment: Option<Comment>,
    /// Set if it is a comment.
    pub comment_id: Option<String>,
}

impl Item {
    pub(super) fn holds(&self, (hunk, line): (usize, usize)) -> bool {
        self.hunk == Some(hunk) && [self.line, self.earlier_line].contains(&Some(line))
    }
}

impl Layout {
    pub(super) fn shows(&self, file: &ReviewFile, area: &Area, has_columns: bool) -> bool {
        let is_same = |laid: Area| (laid.width, laid.theme) == (area.width, area.theme);
        self.path == file.change.path && self.has_columns == has_columns && self.area.is_some_and(is_same)
    }

    pub(super) fn new(file: &ReviewFile, comments: &[Comment], area: Area, has_columns: bool) -> Self {
        let (change, theme, mut items) = (&file.change, &area.theme, Vec::new());
        let mut unplaced: Vec<_> = comments.iter().filter(|comment| comment.path == change.path).collect();
        for (number, hunk) in change.hunks.iter().enumerate() {
            let mut heading =
                Line::new(format!("@@ hunk {} of {}", number + 1, change.hunks.len()), theme.dim);
            heading.push(if file.staged.get(number) == Some(&true) { "  staged" } else { "" }, theme.success);
            items.push(Item { rows: vec![heading], hunk: Some(number), ..Item::default() });
            let (drawn, lines) =
                (hunk_lines(change, hunk, usize::MAX, theme), numbered_lines(hunk).collect::<Vec<_>>());
            let pairs = if has_columns {
                side_by_side(hunk)
            } else {
                (0..lines.len()).map(|at| [None, Some(at)]).collect()
            };
            for [left, right] in pairs {
                let Some(at) = right.or(left) else { continue };
                let rows = match has_columns {
                    true => columns(
                        [
                            left.map(|at| (&drawn[at], lines[at].old)),
                            right.map(|at| (&drawn[at], lines[at].new)),
                        ],
                        digits_of(change),
                        &area,
                    ),
                    false => drawn[at].draw(digits_of(change), area.width, theme),
                };
                let here = || Item {
                    hunk: Some(number),
                    line: Some(at),
                    blank_comment: Some(Comment::on(change.path.clone(), lines[at])),
                    ..Item::default()
                };
                items.push(Item { rows, earlier_line: left, ..here() });
                let is_here =
                    |comment: &mut &Comment| left.iter().chain(&right).any(|at| comment.is_on(lines[*at]));
                items.extend(unplaced.extract_if(.., is_here).map(|it| Item {
                    rows: remark(it, "", &area),
                    comment_id: Some(it.id.clone()),
                    ..here()
                }));
            }
        }
        let apart = unplaced.into_iter().map(|comment| {
            let rows = remark(comment, &format!("{}: {}", comment.place(), comment.quote.trim()), &area);
            Item {
                rows,
                comment_id: Some(comment.id.clone()),
                blank_comment: Some(comment.clone()),
                ..Item::default()
            }
        });
        let note = file
            .remark
            .iter()
            .map(|text| Item { rows: area.paragraph(0, text, theme.warning), ..Item::default() });
        Self {
            items: note.chain(apart).chain(items).collect(),
            area: Some(area),
            has_columns,
            path: change.path.clone(),
        }
    }
}

fn columns(sides: [Option<(&DiffLine, Option<usize>)>; 2], digits: usize, area: &Area) -> Vec<Line> {
    let half = area.inside(3) / 2;
    let [left, right] = sides.map(|side| {
        side.map(|(line, number)| line.draw_as(number, digits, half, &area.theme)).unwrap_or_default()
    });
    let cell = |rows: &[Line], row: usize| rows.get(row).cloned().unwrap_or_default();
    let row =
        |row| cell(&left, row).pad(half, Style::PLAIN).with(" │ ", area.theme.dim).then(&cell(&right, row));
    (0..left.len().max(right.len())).map(row).collect()
}

/// `place` is for one that does not stand below its line.
fn remark(comment: &Comment, place: &str, area: &Area) -> Vec<Line> {
    let (who, style) =
        if comment.is_finding { ("finding: ", area.theme.warning) } else { ("you: ", area.theme.accent) };
    let (bar, mut lead) = (
        Line::new(area.glyph("    ┃ ", "    "), style),
        Some(Line::new(who, style.patch(area.theme.strong))),
    );
    let place = (!place.is_empty()).then(|| bar.clone().with(place, area.theme.dim).truncate(area.width));
    let text = comment.text.lines().map(|line| lead.take().unwrap_or_default().with(line, Style::PLAIN));
    place.into_iter().chain(text.flat_map(|line| line.wrap_indented(area.width, &bar, &bar))).collect()
}
