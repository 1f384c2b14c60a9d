//! Commands that change the session.

use nibiru_protocol::Command;
use std::path::PathBuf;

use nibiru_protocol::request::FindFolder;
use nibiru_protocol::{Destination, Mode, PermissionUpdate, Row, Switch};

use crate::editor::Field;
use crate::screen::{Entry, Flow, List, Picker};
use crate::ui::Ui;

pub(super) fn clear(ui: &mut Ui, _: &str) {
    ui.switch(Switch::Clear);
}

pub(super) fn branch(ui: &mut Ui, title: &str) {
    ui.switch(Switch::Fork { title: Some(title.to_owned()).filter(|title| !title.is_empty()) });
}

pub(super) fn rename(ui: &mut Ui, title: &str) {
    if !title.is_empty() {
        ui.send(Command::Rename(title.to_owned()));
        return ui.say(format!("This session is now \"{title}\"."));
    }
    let field =
        Field::new(ui.session.status.as_ref().and_then(|status| status.title.clone()).unwrap_or_default());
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
    if typed.is_empty() {
        return ui.complain("Name a folder: /add-dir ../other");
    }
    ui.request(FindFolder { typed: typed.into() }, ask_how_long);
}

fn ask_how_long(ui: &mut Ui, path: PathBuf) {
    let shown = ui.folders().show(&path);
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

pub(super) fn background(ui: &mut Ui, prompt: &str) {
    let can_go_on = ui.options.is_attached || ui.options.can_detach && ui.session.is_running;
    if !can_go_on {
        return ui
            .complain("This session cannot go on in the background: it keeps nothing, or has not started.");
    }
    if !prompt.is_empty() {
        ui.submit_text(prompt);
    }
    ui.leave(crate::Exit::Detached);
}

pub(super) fn stop(ui: &mut Ui, _: &str) {
    if ui.options.is_attached { ui.leave(crate::Exit::Ended(0)) } else { ui.exit() }
}
