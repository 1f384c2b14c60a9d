//! Commands that only show something.

use nibiru_host::file::FileChange;
use nibiru_protocol::request::DescribeStatus;
use nibiru_protocol::{ModelCost, Query, Report};

use crate::screen::Sections;
use crate::text::{Line, Style};
use crate::transcript::change_counts;
use crate::ui::Ui;
use crate::view::{Area, indent};
use crate::{format, markdown};

pub(super) fn status(ui: &mut Ui, _: &str) {
    ui.request(DescribeStatus, |ui, rows| print_table(ui, "Status", rows));
}

pub(super) fn cost(ui: &mut Ui, _: &str) {
    ui.query(Query::Cost, |ui, report| {
        let (Report::Cost(spend), Some(status)) = (report, &ui.session.status) else { return };
        let mut rows: Vec<_> = spend.iter().map(|spend| (spend.model.clone(), spent(spend))).collect();
        let (cost, time) = (format::cost(status.cost_usd), format::duration(status.api_time));
        let lines =
            format!("{} added, {} removed", format::count(status.lines_added, "line"), status.lines_removed);
        rows.push(("Session".to_owned(), format!("{cost}; {time} waiting for models; {lines}")));
        print_table(ui, "Cost", rows);
    });
}

fn spent(spend: &ModelCost) -> String {
    let cost = if spend.cost_usd > 0.0 { format::cost(spend.cost_usd) } else { "no known cost".into() };
    let usage = spend.usage;
    let [input, read, written, output] =
        [usage.input, usage.cache_read, usage.cache_write, usage.output].map(format::tokens);
    let requests = format::count(spend.requests as usize, "request");
    format!("{cost}; {requests}; {input} in, {read} from the cache, {written} cached, {output} out")
}

fn print_table(ui: &mut Ui, title: &'static str, rows: Vec<(String, String)>) {
    ui.print(move |area| [area.heading(title), area.table(&rows, area.theme.dim)].concat());
}

pub(crate) struct Diffs(pub(crate) Vec<FileChange>);

impl Sections for Diffs {
    fn count(&self, _: &Ui) -> usize {
        self.0.len()
    }

    fn lines(&self, index: usize, ui: &Ui, area: &Area) -> Vec<Line> {
        let (change, margin) = (&self.0[index], Line::spaces(2));
        let name = Line::new(ui.folders().show(&change.path), area.theme.strong).with("  ", Style::PLAIN);
        let title = name
            .then(&change_counts(&self.0[index..=index], &area.theme))
            .wrap_indented(area.width, &margin, &margin);
        [
            vec![Line::default()],
            title,
            indent(2, markdown::diff(change, area.inside(2), &area.theme, usize::MAX)),
        ]
        .concat()
    }
}
