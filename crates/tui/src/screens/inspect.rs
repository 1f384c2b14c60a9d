//! `/inspect`: each request of this session, with what was added, by whom and why.

use nibiru_protocol::Inspected;
use nibiru_protocol::request::Inspect;
use nibiru_protocol::styled::{Row, Tone};

use crate::screen::{Pager, Sections};
use crate::text::{Line, Style};
use crate::ui::Ui;
use crate::view::Area;

const SECTION_ROWS: usize = 100;

pub(crate) fn open(ui: &mut Ui, arguments: &str) {
    ui.request(Inspect { arguments: arguments.into() }, |ui, inspected| match inspected {
        Inspected::Timeline(sections) => ui.open(Pager::new("Inspect", Listing(sections)).following()),
        Inspected::Page { title, rows } => {
            ui.open(Pager::new(title, Listing(rows.chunks(SECTION_ROWS).map(Vec::from).collect())))
        }
        Inspected::Saved(done) => ui.say(done),
    });
}

struct Listing(Vec<Vec<Row>>);

impl Sections for Listing {
    fn count(&self, _: &Ui) -> usize {
        self.0.len()
    }

    fn lines(&self, index: usize, _: &Ui, area: &Area) -> Vec<Line> {
        self.0.get(index).into_iter().flatten().flat_map(|row| draw(row, area)).collect()
    }
}

fn draw(row: &Row, area: &Area) -> Vec<Line> {
    let theme = &area.theme;
    let style = |tone| match tone {
        Tone::Plain => Style::PLAIN,
        Tone::Strong => theme.strong,
        Tone::Dim => theme.dim,
        Tone::Accent => theme.accent,
        Tone::Good => theme.success,
        Tone::Warning => theme.warning,
        Tone::Bad => theme.error,
    };
    let gutter = Line::new(area.glyph("    │ ", "    ").repeat(row.depth), theme.dim);
    let hang = gutter.clone().then(&Line::spaces(row.hang.min(area.width / 3)));
    let line = row.spans.iter().fold(Line::default(), |line, (tone, text)| line.with(text, style(*tone)));
    line.wrap_indented(area.width, &gutter, &hang)
}
