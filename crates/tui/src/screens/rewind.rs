//! `/rewind`, `/redo` and `/branches`: going back, after a look at what that would change.

use nibiru_protocol::Command;
use std::rc::Rc;

use nibiru_host::file::ChangeKind;
use nibiru_protocol::{
    FilePlan, Query, Report, Rewind, RewindChoices, RewindPreview, RewindScope, Row, UndoAction,
};

use super::facts::excerpt;
use crate::screen::{Flow, List, Pager, Picker};
use crate::text::{Line, Style};
use crate::transcript::change_counts;
use crate::ui::Ui;
use crate::view::{Area, indent};
use crate::{format, markdown};

/// Each file that would change, with its name as it is shown.
type Files = Rc<[(String, FilePlan)]>;

pub(crate) fn open(ui: &mut Ui, _: &str) {
    // The turn could change files that the preview has not shown.
    if ui.session.chat.is_busy() {
        return ui.complain("A turn is running. Wait for it or end it with Esc, and then go back.");
    }
    ui.query(Query::RewindPoints, |ui, report| {
        let Report::RewindPoints(points) = report else { return };
        if points.is_empty() {
            return ui.say("There is no prompt to go back to yet.");
        }
        let rows = points.into_iter().rev().map(|point| {
            let (text, age) = (excerpt(&point.text), format::ago(point.time.into()));
            let detail = match point.files_changed {
                0 => age,
                files => format!("{age}  {} changed", format::count(files, "file")),
            };
            Row::new((point.prompt_id, point.text), text).detail(detail)
        });
        ui.open(Picker::new("Go back to before which prompt?", List::searchable(rows), |ui, (id, text)| {
            let (id, text) = (id.clone(), text.clone());
            ui.query(Query::RewindPreview(id.clone()), move |ui, report| match report {
                Report::RewindPreview(preview) if preview.prompt_id == id => ask_scope(ui, preview, text),
                _ => {}
            });
            Flow::Stay
        }));
    });
}

/// An answer to "Go back".
#[derive(Clone, Copy, PartialEq)]
enum Way {
    Back(RewindScope),
    SeeChanges,
    IncludeGit,
}

fn ask_scope(ui: &mut Ui, preview: RewindPreview, prompt: String) {
    let RewindPreview { prompt_id, files, not_undone, warning, git, with_git } = preview;
    let files: Files = files.into_iter().map(|plan| (ui.folders().show(&plan.change.path), plan)).collect();
    let (takes_git, changes_something) = (!git.is_empty(), !files.is_empty() || !git.is_empty());
    let rows = [
        (Way::Back(RewindScope::Both), "Files and conversation", changes_something),
        (Way::Back(RewindScope::Files), "Files only", changes_something),
        (Way::Back(RewindScope::Conversation), "Conversation only", !takes_git),
        (Way::SeeChanges, "See the changes first", !files.is_empty()),
        (Way::IncludeGit, "Take back what was done in git too", with_git.is_some()),
    ];
    let rows = rows.into_iter().filter(|(.., applies)| *applies).map(|(way, label, _)| Row::new(way, label));
    let (listed, text, prompt) = (files.clone(), prompt.clone(), excerpt(&prompt));
    let title = if takes_git { "Go back, with git" } else { "Go back" };
    let picker = Picker::new(title, List::menu(rows.collect::<Vec<_>>()), move |ui, way| {
        match (*way, &with_git) {
            (Way::Back(scope), _) => {
                let choices = RewindChoices { overwrite: Some(Vec::new()), git: takes_git };
                let rewind = Rewind { prompt_id: prompt_id.clone(), scope, choices };
                return settle(ui, rewind, text.clone(), files.clone(), 0).unwrap_or(Flow::Stay);
            }
            (Way::IncludeGit, Some(with_git)) => ask_scope(ui, RewindPreview::clone(with_git), text.clone()),
            _ => {
                let files = files.clone();
                ui.open(Pager::new("What going back would change", move |area: &Area| diffs(&files, area)));
            }
        }
        Flow::Stay
    });
    ui.open(picker.intro(move |area| {
        let theme = &area.theme;
        // What stays comes first, so that a long list of files cannot push it out of sight.
        let mut lines: Vec<_> = warning.iter().flat_map(|it| area.paragraph(2, it, theme.warning)).collect();
        lines.push(Line::new("  To before: ", theme.dim).with(&prompt, Style::PLAIN).truncate(area.width));
        lines.extend(
            not_undone.iter().flat_map(|it| area.paragraph(2, &format!("Not undone: {it}"), theme.warning)),
        );
        lines.extend(git.iter().flat_map(|it| area.paragraph(2, &format!("Taken back: {it}"), Style::PLAIN)));
        lines.extend(listed.is_empty().then(|| Line::new("  No file would change.", theme.dim)));
        let (plain, notable): (Vec<_>, Vec<_>) =
            listed.iter().partition(|(_, plan)| plan.action == UndoAction::Restore);
        lines.extend(notable.into_iter().chain(plain).flat_map(|file| file_line(file, area)));
        lines
    }));
}

/// Asks about the next conflict from `first` on. With none left it rewinds, and gives the flow that ends it all.
fn settle(ui: &mut Ui, rewind: Rewind, prompt: String, files: Files, first: usize) -> Option<Flow> {
    let conflict = (first..files.len()).find(|index| files[*index].1.action == UndoAction::Conflict);
    let Some(index) = conflict.filter(|_| rewind.scope != RewindScope::Conversation) else {
        if ui.session.chat.is_busy() {
            ui.say("Going back when this turn ends. Esc ends it now.");
        }
        let leaves_prompt = rewind.scope != RewindScope::Files;
        ui.send_then(Command::Rewind(rewind), move |ui| {
            if leaves_prompt {
                offer_again(ui, &prompt);
            }
        });
        return Some(Flow::CloseAll);
    };
    let (name, plan) = files[index].clone();
    let is_conflict = |(_, plan): &&(String, FilePlan)| plan.action == UndoAction::Conflict;
    let open: Vec<_> =
        files[index..].iter().filter(is_conflict).map(|(_, plan)| plan.change.path.clone()).collect();
    // Each answer says how many files it restores, and where the questions go on.
    let deletes = |plan: &FilePlan| plan.change.kind == ChangeKind::Deleted;
    let mut rows = vec![
        Row::new((0, index + 1), "Leave the file as it is"),
        Row::new(
            (1, index + 1),
            if deletes(&plan) {
                "Delete it, though it may be the only copy"
            } else {
                "Restore it, and lose the change shown"
            },
        ),
    ];
    if open.len() > 1 {
        rows.push(Row::new((0, files.len()), format!("Leave all {} as they are", open.len())));
        let all = Row::new((open.len(), files.len()), format!("Restore all {}", open.len()));
        rows.push(
            match files[index..].iter().filter(is_conflict).filter(|(_, plan)| deletes(plan)).count() {
                0 => all,
                deleted => all.detail(format!("deletes {}", format::count(deleted, "file"))),
            },
        );
    }
    let title = match &plan.doubt {
        Some(doubt) => format!("{name}: {doubt}"),
        None => format!("You changed the same lines of {name}"),
    };
    let picker = Picker::new(title, List::menu(rows), move |ui, &(restored, next)| {
        let mut rewind = rewind.clone();
        rewind.choices.overwrite.get_or_insert_default().extend_from_slice(&open[..restored]);
        settle(ui, rewind, prompt.clone(), files.clone(), next).unwrap_or(Flow::Close)
    });
    ui.open(picker.intro(move |area| {
        indent(2, markdown::diff(&plan.change, area.inside(2), &area.theme, area.height.saturating_sub(1)))
    }));
    None
}

fn offer_again(ui: &mut Ui, prompt: &str) {
    ui.say("Went back to before the prompt below.");
    if prompt.contains("[Image #") {
        ui.say("Its images are not in the draft; attach them again.");
    }
    ui.editor.clear();
    ui.editor.set_text(prompt);
}

fn file_line((name, plan): &(String, FilePlan), area: &Area) -> Vec<Line> {
    let theme = &area.theme;
    let counts = change_counts(std::slice::from_ref(&plan.change), theme);
    let mut line = Line::plain(name).with("  ", Style::PLAIN).then(&counts);
    let notes = [
        (plan.change.kind == ChangeKind::Deleted, "is deleted", theme.dim),
        (plan.change.kind == ChangeKind::Created, "comes back", theme.dim),
        (plan.action == UndoAction::Merge, "your later changes stay", theme.dim),
        (
            plan.action == UndoAction::Conflict && plan.doubt.is_none(),
            "conflicts with your change",
            theme.warning,
        ),
        (plan.doubt.is_some(), plan.doubt.as_deref().unwrap_or_default(), theme.warning),
    ];
    for (_, note, style) in notes.into_iter().filter(|(holds, ..)| *holds) {
        line.push(format!("  {note}"), style);
    }
    line.wrap_indented(area.width, &Line::spaces(2), &Line::spaces(4))
}

fn diffs(files: &Files, area: &Area) -> Vec<Line> {
    let section = |file: &(String, FilePlan)| {
        let diff = markdown::diff(&file.1.change, area.inside(2), &area.theme, usize::MAX);
        [file_line(file, area), indent(2, diff), vec![Line::default()]].concat()
    };
    files.iter().flat_map(section).collect()
}

pub(crate) fn redo(ui: &mut Ui, _: &str) {
    ui.send(Command::Redo);
}

pub(crate) fn branches(ui: &mut Ui, _: &str) {
    ui.query(Query::Branches, |ui, report| {
        let Report::Branches(branches) = report else { return };
        if branches.iter().all(|branch| branch.is_current) {
            return ui.say("This conversation has no other branch. /rewind leaves one behind.");
        }
        let rows = branches.into_iter().map(|branch| {
            let (age, here) =
                (format::ago(branch.time.into()), if branch.is_current { "  this one" } else { "" });
            let detail = format!("{age}  {}{here}", format::count(branch.prompts, "prompt"));
            let label =
                if branch.prompts == 0 { "(no prompt yet)".into() } else { excerpt(&branch.last_prompt) };
            Row::new(branch, label).detail(detail)
        });
        let list = List::searchable(rows).starting_at(|branch| !branch.is_current);
        let picker = Picker::new("Go on from which branch?", list, |ui, branch| {
            if !branch.is_current {
                ui.send(Command::SwitchBranch(branch.leaf));
            }
            Flow::Close
        });
        ui.open(picker.about("The files stay as they are."));
    });
}

#[cfg(test)]
mod tests {
    use nibiru_protocol::request::Run;
    use nibiru_protocol::{Client, Envelope, FileChange, Hunk, Request, Response, RewindPoint};
    use tokio::sync::mpsc::{UnboundedReceiver, channel, unbounded_channel};

    use super::*;
    use crate::editor::tests::keys;
    use crate::screen::Screen;
    use crate::text::tests::{dark, texts};
    use crate::ui::Effect;

    fn answer(ui: &mut Ui, sent: &mut UnboundedReceiver<Envelope>, report: Report) {
        ui.take_response(sent.try_recv().unwrap().id, Ok(Response::Run(Some(report))));
    }

    /// The screen that was opened last, and what it shows.
    fn opened(ui: &mut Ui) -> (Box<dyn Screen>, String) {
        let Some(Effect::Open(mut screen)) = ui.effects.pop_back() else { panic!("no screen was opened") };
        let view = screen.view(ui, &Area { width: 80, height: 24, theme: dark(), focused: true });
        (screen, texts(&view.lines).join("\n"))
    }

    #[test]
    fn each_conflict_is_asked_about_before_anything_is_sent() {
        let home = tempfile::tempdir().unwrap();
        let root = home.path().to_owned();
        let mut view = nibiru_protocol::View::default();
        (view.preferences.folders.start, view.preferences.folders.nibiru_home) = (root.clone(), root.clone());
        let (envelopes, mut sent) = unbounded_channel();
        let ui = &mut Ui::new(view, Client::new(envelopes, channel(1).1).requests, Default::default());
        let plan = |(name, action): (&str, UndoAction)| {
            let lines = vec![format!("-mine in {name}"), "+old".into()];
            let hunks = vec![Hunk { old_start: 1, old_lines: 1, new_start: 1, new_lines: 1, lines }];
            let change =
                FileChange { path: root.join(name), kind: ChangeKind::Modified, added: 1, removed: 1, hunks };
            FilePlan { change, action, doubt: (name == "b").then(|| "the change may be your own".into()) }
        };
        let press = |mut screen: Box<dyn Screen>, key: &str, ui: &mut Ui| screen.key(keys(key)[0], ui);

        open(ui, "");
        let point = RewindPoint {
            prompt_id: "p".into(),
            text: "fix it".into(),
            time: jiff::Timestamp::now(),
            files_changed: 3,
        };
        answer(ui, &mut sent, Report::RewindPoints(vec![point]));
        let (points, shown) = opened(ui);
        assert!(shown.contains("fix it  just now  3 files changed"), "{shown}");
        press(points, "<CR>", ui);

        let files = [("a", UndoAction::Conflict), ("b", UndoAction::Conflict), ("c", UndoAction::Merge)]
            .map(plan)
            .into();
        answer(
            ui,
            &mut sent,
            Report::RewindPreview(RewindPreview {
                prompt_id: "p".into(),
                files,
                not_undone: vec!["git push".into()],
                ..RewindPreview::default()
            }),
        );
        let (scope, shown) = opened(ui);
        for fact in [
            "Not undone: git push",
            "conflicts with your change",
            "your later changes stay",
            "the change may be your own",
        ] {
            assert!(shown.contains(fact), "{shown}");
        }
        assert_eq!(press(scope, "2", ui), Flow::Stay);

        for (name, key, flow) in [("a", "<CR>", Flow::Close), ("b", "2", Flow::CloseAll)] {
            assert!(sent.is_empty());
            let (conflict, shown) = opened(ui);
            assert!(shown.contains(&format!("- mine in {name}")), "{shown}");
            assert_eq!(press(conflict, key, ui), flow);
        }
        let choices = RewindChoices { overwrite: Some(vec![root.join("b")]), git: false };
        let expected = Rewind { prompt_id: "p".into(), scope: RewindScope::Files, choices };
        assert_eq!(
            sent.try_recv().unwrap().request,
            Request::Run(Run { command: Command::Rewind(expected) })
        );
    }
}
