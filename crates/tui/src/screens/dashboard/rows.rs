//! Draws the dashboard.

use nibiru_protocol::words::visible;
use nibiru_protocol::{Job, JobState};

use crate::text::{Line, Style};
use crate::ui::Ui;
use crate::view::{Area, View};

const DETAIL_ROWS: usize = 7;
/// A narrower terminal leaves out the branch and the cost.
const WIDE: usize = 100;

pub(super) struct Page<'a> {
    pub jobs: Option<&'a [Job]>,
    pub current: Option<&'a Job>,
    pub message: &'a str,
    pub is_peeking: bool,
}

impl Page<'_> {
    pub(super) fn view(&self, ui: &Ui, area: &Area) -> View {
        let mut view = View { lines: area.heading("Sessions"), caret: None };
        let mut foot = area.paragraph(2, self.message, area.theme.warning);
        foot.extend(area.hints(&self.hints()));
        let room = area.height.saturating_sub(view.lines.len() + foot.len() + 2);
        let detail_rows = if self.is_peeking { room.saturating_sub(2) } else { DETAIL_ROWS.min(room / 2) };
        let detail = self.current.map(|job| detail(job, ui, area)).unwrap_or_default();
        let detail = Area { height: detail_rows, ..*area }.clip(detail, "space shows more");
        view.extend(self.list(area, room.saturating_sub(detail.len())));
        view.gap();
        view.extend(detail);
        view.gap();
        view.extend(foot);
        view
    }

    /// At most `room` rows, with the current one among them.
    fn list(&self, area: &Area, room: usize) -> Vec<Line> {
        let jobs = match self.jobs {
            None => return Vec::new(),
            Some([]) => {
                return area.paragraph(2, "There are no sessions. Press s to start one.", area.theme.dim);
            }
            Some(jobs) => jobs,
        };
        let (mut lines, mut at) = (Vec::new(), 0);
        for group in jobs.chunk_by(|one, other| one.group() == other.group()) {
            lines.push(
                Line::new(format!("  {}", group[0].group().title()), area.theme.strong)
                    .with(format!(" {}", group.len()), area.theme.dim),
            );
            for job in group {
                let is_current = self.current.is_some_and(|current| current.id == job.id);
                at = if is_current { lines.len() } else { at };
                lines.push(row(job, is_current, area));
            }
        }
        let first = (at + 1).saturating_sub(room.div_ceil(2)).min(lines.len().saturating_sub(room));
        lines.into_iter().skip(first).take(room).collect()
    }

    fn hints(&self) -> Vec<&'static str> {
        let mut hints = Vec::new();
        if let Some(job) = self.current {
            let is_blocked = job.state == JobState::Blocked;
            hints.extend((is_blocked && !job.asks_for_a_choice()).then_some("y allow"));
            hints.extend(is_blocked.then_some("n deny"));
            hints.extend(["enter attach", "space peek", "r reply"]);
            hints.extend(["d review", "m merge"].into_iter().filter(|_| job.has_unmerged_work()));
            hints.push(if job.state.is_busy() || is_blocked || !job.is_background {
                "x stop"
            } else {
                "x remove"
            });
        }
        hints.extend(["s start", "esc leave"]);
        hints
    }
}

fn row(job: &Job, is_current: bool, area: &Area) -> Line {
    let theme = &area.theme;
    let cell = |text: &str, columns: usize, style: Style| {
        Line::new(text, style).truncate(columns - 1).pad(columns, Style::PLAIN)
    };
    let state = match job.state {
        JobState::Blocked => theme.warning,
        JobState::Failed => theme.error,
        JobState::Working => theme.accent,
        JobState::Done if job.has_unmerged_work() => theme.success,
        _ => theme.dim,
    };
    let [lines, checks, cost, age] = job.figures();
    let mut figures = cell(job.status(), 9, state);
    if area.width >= WIDE {
        figures.append(&cell(&visible(job.branch.as_deref().unwrap_or_default()), 21, theme.dim));
    }
    if area.width >= WIDE * 2 / 3 {
        figures.append(&cell(&lines, 12, Style::PLAIN));
        figures.append(&cell(
            &checks,
            8,
            if job.checks_passed == Some(false) { theme.error } else { theme.success },
        ));
        figures.append(&cell(&cost, 8, theme.dim));
    }
    figures.append(&cell(&age, 4, theme.dim));
    let mut line = Line::new(if is_current { area.glyph("❯ ", "> ") } else { "  " }, theme.accent);
    line.push(if job.overlaps.is_empty() { "  " } else { "! " }, theme.warning);
    let attempt = job.id.split_once('-').map(|(_, number)| format!("#{number} ")).unwrap_or_default();
    let columns = area.width.saturating_sub(line.width() + figures.width()).max(2);
    line.then(&cell(
        &format!("{attempt}{}", job.label()),
        columns,
        if is_current { theme.selected } else { Style::PLAIN },
    ))
    .then(&figures)
    .trim_end()
}

fn detail(job: &Job, ui: &Ui, area: &Area) -> Vec<Line> {
    let folder = nibiru_host::file::shown_briefly(&job.cwd, None, &ui.folders().home);
    let facts = [
        Some(job.id.clone()),
        Some(folder),
        job.model.clone(),
        (!job.is_background).then(|| "in a terminal".into()),
    ];
    let mut lines = area.paragraph(
        2,
        &facts.into_iter().flatten().collect::<Vec<_>>().join(area.separator()),
        area.theme.dim,
    );
    lines.extend(area.paragraph(2, &job.overlap_warning().unwrap_or_default(), area.theme.warning));
    for text in job.detail.lines() {
        lines.extend(Line::reveal(text, Style::PLAIN, &area.theme).wrap_indented(
            area.width,
            &Line::spaces(2),
            &Line::spaces(2),
        ));
    }
    lines
}
