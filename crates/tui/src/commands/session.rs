//! Commands that change the session.

use nibiru_agent::{CloseReason, Command, Destination, PermissionUpdate, SessionChoice};
use nibiru_policy::Mode;

use crate::editor::Field;
use crate::screen::{Entry, Flow, List, Picker, Row};
use crate::ui::Ui;

pub(super) fn clear(ui: &mut Ui, _: &str) {
    ui.head_next_session("New conversation");
    ui.switch(CloseReason::Clear, SessionChoice::New, |_| {});
}

pub(super) fn compact(ui: &mut Ui, focus: &str) {
    let text = format!("/compact {focus}").trim_end().to_owned();
    ui.queue(text.clone(), text, Vec::new());
}

pub(super) fn branch(ui: &mut Ui, title: &str) {
    let this = ui.this_session();
    if this == SessionChoice::New {
        return ui.complain("There is no saved conversation to copy yet.");
    }
    ui.head_next_session("Going on in a copy");
    ui.switch(CloseReason::Resume, this, |setup| {
        setup.fork = true;
        setup.title = Some(title.to_owned()).filter(|title| !title.is_empty());
    });
}

pub(super) fn rename(ui: &mut Ui, title: &str) {
    if !title.is_empty() {
        ui.send(Command::Rename(title.to_owned()));
        return ui.say(format!("This session is now \"{title}\"."));
    }
    let field = Field::new(ui.status.as_ref().and_then(|status| status.title.clone()).unwrap_or_default());
    ui.open(Entry::new("Title", "/resume lists it, and `nibiru -r TITLE` finds it.", field, |ui, title| {
        if !title.is_empty() {
            rename(ui, title);
        }
        Ok(Flow::Close)
    }));
}

pub(super) fn plan(ui: &mut Ui, task: &str) {
    ui.send(Command::Permit(PermissionUpdate::SetMode(Mode::Plan)));
    if !task.is_empty() {
        ui.submit_text(task);
    }
}

pub(super) fn add_dir(ui: &mut Ui, typed: &str) {
    let path = match ui.resolve(typed).canonicalize() {
        _ if typed.is_empty() => return ui.complain("Name a folder: /add-dir ../other"),
        Ok(path) if path.is_dir() => path,
        Ok(_) => return ui.complain(format!("{typed} is a file; name its folder.")),
        Err(error) => return ui.complain(format!("Cannot add {typed}: {error}")),
    };
    let shown = ui.chat.roots.show(&path);
    let rows = [
        Row::new(Destination::Session, "For this session"),
        Row::new(Destination::Local, "Always, in this project"),
    ];
    ui.open(Picker::new(format!("Work in {shown} too?"), List::menu(rows), move |ui, to| {
        ui.send(Command::Permit(PermissionUpdate::AddDirectory { path: path.clone(), to: *to }));
        ui.say(format!("Added {shown}."));
        Flow::Close
    }));
}
