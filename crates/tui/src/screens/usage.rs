//! `/usage`: what all sessions have spent, by day, project and model.

use nibiru_protocol::UsageTables;
use nibiru_protocol::request::ReadUsage;

use crate::screen::Pager;
use crate::text::{Line, Style};
use crate::ui::Ui;
use crate::view::Area;

/// What the columns of figures take up, with the margin.
const FIGURES_WIDTH: usize = 51;
const NARROWEST_NAME: usize = 10;

pub(crate) fn open(ui: &mut Ui, days: &str) {
    let days = match days.parse() {
        _ if days.is_empty() => None,
        Ok(days @ 1..) => Some(days),
        _ => return ui.complain("Give a number of days, as in /usage 7."),
    };
    let name_width = ui.columns.saturating_sub(FIGURES_WIDTH).max(NARROWEST_NAME);
    ui.request(ReadUsage { days, name_width }, |ui, UsageTables { title, notes, tables }| {
        ui.open(Pager::new(title, move |area: &Area| {
            let mut lines = area.paragraph(2, &notes.join("\n"), area.theme.dim);
            for table in &tables {
                lines.push(Line::default());
                lines.extend(table.iter().enumerate().map(|(at, row)| {
                    let style = if at == 0 { area.theme.strong } else { Style::PLAIN };
                    Line::spaces(2).with(row, style).truncate(area.width)
                }));
            }
            lines
        }));
    });
}
