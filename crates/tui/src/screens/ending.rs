//! Asks before something ends the session's background tasks.

use nibiru_protocol::{Row, TaskState};

use crate::screen::{Flow, List, Picker};
use crate::ui::Ui;
use crate::{Exit, format};

#[derive(Clone, Copy)]
enum Choice {
    End,
    Stay,
    Detach,
}

pub(crate) fn running_tasks(ui: &Ui) -> Vec<String> {
    let running = ui.session.tasks.iter().filter(|task| task.state == TaskState::Running);
    running.map(|task| task.description.clone()).collect()
}

/// `/exit`
pub(crate) fn exit(ui: &mut Ui) {
    if ui.options.is_attached { ui.exit() } else { confirm(ui, ui.options.can_detach, Ui::exit) }
}

/// Runs `then` at once if no task is running.
pub(crate) fn confirm(ui: &mut Ui, may_detach: bool, then: impl Fn(&mut Ui) + 'static) {
    let tasks = running_tasks(ui);
    if tasks.is_empty() {
        return then(ui);
    }
    let mut rows = vec![Row::new(Choice::End, "Yes"), Row::new(Choice::Stay, "No, stay here")];
    rows.extend(may_detach.then(|| Row::new(Choice::Detach, "No, let the session go on in the background")));
    let title = format!("This ends {}. Go ahead?", format::count(tasks.len(), "background task"));
    let picker = Picker::new(title, List::menu(rows), move |ui, choice| {
        match choice {
            Choice::End => then(ui),
            Choice::Detach => ui.leave(Exit::Detached),
            Choice::Stay => {}
        }
        Flow::Close
    });
    ui.open(picker.about(tasks.join("\n")));
}
