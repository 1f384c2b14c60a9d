//! The session's worktree: the line under the banner, and the question at exit.

use nibiru_host::worktree::{Work, Worktree};
use nibiru_protocol::Command;
use nibiru_protocol::{Query, Report, Row, WorktreeChoice};

use crate::screen::{Flow, List, Picker};
use crate::text::{Line, Style};
use crate::ui::Ui;
use crate::view::{Area, SEE_ALL};

pub(crate) fn announce(ui: &mut Ui, worktree: &Worktree) {
    let name = format!("worktree {}", worktree.name);
    let path = crate::format::path(&worktree.path, &ui.folders().launch, &ui.folders().home);
    ui.print(move |area| area.paragraph(2, &format!("{name}{}{path}", area.separator()), area.theme.dim));
}

/// Asks whether to keep the worktree, and then exits.
pub(crate) fn leave(ui: &mut Ui) {
    ui.query(Query::Worktree, |ui, report| match report {
        Report::Worktree(Some(work)) if !work.is_empty() || ui.session.chat.has_prompts => ask(ui, work),
        _ => ui.exit(),
    });
}

fn ask(ui: &mut Ui, work: Vec<Work>) {
    let name = ui
        .session
        .info
        .as_ref()
        .and_then(|info| info.worktree.as_ref())
        .map_or("", |worktree| &worktree.name);
    let title = format!("Keep the worktree {name}?");
    let is_lossy = work.iter().any(|work| *work != Work::Commits);
    let remove = if is_lossy { "Remove it, and lose this work" } else { "Remove it" };
    let rows = [
        Row::new(WorktreeChoice::Keep, "Keep it, to resume there"),
        Row::new(WorktreeChoice::Remove { discarding: work.clone() }, remove),
    ];
    let picker = Picker::new(title, List::menu(rows), |ui, choice| {
        exit_with(ui, choice.clone());
        Flow::Close
    });
    let picker = picker.intro(move |area| describe(&work, area));
    let picker = picker.cancelled(|ui| exit_with(ui, WorktreeChoice::Keep));
    ui.open(picker.hints(&["enter to choose", "esc to keep it and exit"]));
}

fn exit_with(ui: &mut Ui, choice: WorktreeChoice) {
    ui.send(Command::LeaveWorktree(choice));
    ui.exit();
}

fn describe(work: &[Work], area: &Area) -> Vec<Line> {
    let about = if work.is_empty() { "It holds no work." } else { "It holds work that exists nowhere else:" };
    let mut lines = area.paragraph(2, about, Style::PLAIN);
    for item in work {
        let note = if *item == Work::Commits { ", whose branch stays" } else { "" };
        let text = Line::reveal(&format!("{item}{note}"), area.theme.code, &area.theme);
        lines.extend(text.wrap_indented(area.width, &Line::spaces(4), &Line::spaces(4)));
    }
    area.clip(lines, SEE_ALL)
}
