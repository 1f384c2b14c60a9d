//! Commands that change the session.

use nibiru_protocol::Command;
use std::path::PathBuf;

use nibiru_protocol::request::{FindFolder, Run};
use nibiru_protocol::{Destination, Mode, PermissionUpdate, Query, Report, Row, Switch};

use crate::editor::Field;
use crate::markdown;
use crate::screen::{Entry, Flow, List, Picker};
use crate::ui::Ui;
use crate::view::indent;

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

pub(super) fn change_folder(ui: &mut Ui, typed: &str) {
    if typed.is_empty() {
        return ui.complain("Name a folder: /cd ../other");
    }
    ui.request(FindFolder { typed: typed.into() }, |ui, folder| ui.switch(Switch::Folder(folder)));
}

pub(super) fn btw(ui: &mut Ui, question: &str) {
    if question.is_empty() {
        return ui.complain("Ask something: /btw why is it changing that file?");
    }
    let (question, command) = (question.to_owned(), Command::Query(Query::Aside(question.into())));
    ui.side_questions += 1;
    ui.request_in_background(Run { command }, move |ui, outcome| {
        ui.side_questions -= 1;
        match outcome {
            Ok(Some(Report::Aside(answer))) => ui.print(move |area| {
                let answer = indent(2, markdown::render(&answer, area.inside(2), &area.theme));
                [
                    area.heading(&format!("By the way: {question}")),
                    answer,
                    area.hints(&["the agent has not seen this"]),
                ]
                .concat()
            }),
            Ok(_) => {}
            Err(error) => ui.complain(error),
        }
    });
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

pub(super) fn open_app(ui: &mut Ui, _: &str) {
    ui.request(nibiru_protocol::request::OpenApp, |ui, address| {
        nibiru_host::open_browser(&address, &ui.env);
        ui.say(format!("This address works once, within five minutes:\n{address}"));
    });
}

pub(super) fn stop(ui: &mut Ui, _: &str) {
    if ui.options.is_attached { ui.leave(crate::Exit::Ended(0)) } else { ui.exit() }
}
