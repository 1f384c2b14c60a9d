//! `/doctor`: all that is loaded, from where, and what is wrong with it.

use nibiru_protocol::Section;
use nibiru_protocol::request::Diagnose;

use crate::screen::Pager;
use crate::text::Line;
use crate::ui::Ui;
use crate::view::Area;

pub(crate) fn open(ui: &mut Ui, _: &str) {
    ui.request(Diagnose, |ui, mut sections| {
        // A pager opens at the top, so here the problems come first.
        sections.rotate_right(1);
        ui.open(Pager::new("Doctor", move |area: &Area| lines(&sections, area)));
    });
}

pub(super) fn lines(sections: &[Section], area: &Area) -> Vec<Line> {
    let section = |section: &Section| {
        let title = area.paragraph(0, &section.title, area.theme.strong);
        [vec![Line::default()], title, area.table(&section.rows, area.theme.dim)].concat()
    };
    sections.iter().flat_map(section).collect()
}
