//! `/model` and `/effort`. A choice holds for the session, unless the user makes it the default.

use crossterm::event::{KeyCode, KeyEvent};
use nibiru_protocol::request::{ListModels, SaveDefault};
use nibiru_protocol::{Command, Effort, Row};

use crate::screen::{Flow, List, Picker};
use crate::ui::Ui;

const HINTS: &[&str] = &["enter for this session", "tab to make it the default too", "esc to go back"];

pub(crate) fn model(ui: &mut Ui, name: &str) {
    if !name.is_empty() {
        return ui.send(Command::SetModel(name.to_owned()));
    }
    ui.request(ListModels, pick_model);
}

fn pick_model(ui: &mut Ui, rows: Vec<Row<String>>) {
    let current = ui.session.status.as_ref().map(|status| status.model.clone());

    let is_current =
        |name: &String| current.as_ref().is_some_and(|it| *name == it.qualified_id() || *name == it.provider);
    let picker = Picker::new("Model", List::searchable(rows).starting_at(is_current), |ui, name| {
        ui.send(Command::SetModel(name.clone()));
        Flow::Close
    });
    let picker = picker.about("/model NAME takes any other. /login adds a provider.").hints(HINTS);
    ui.open(picker.shortcut(|ui, list, key| match list.current().filter(|_| is_tab(key)) {
        Some(name) => {
            ui.send(Command::SetModel(name.clone()));
            save_default(ui, "model", Some(name));
            Flow::Close
        }
        None => Flow::Ignored,
    }));
}

pub(crate) fn effort(ui: &mut Ui, level: &str) {
    match (level, level.parse()) {
        ("", _) => {}
        ("auto" | "default", _) => return ui.send(Command::SetEffort(None)),
        (_, Ok(effort)) => return ui.send(Command::SetEffort(Some(effort))),
        (_, Err(problem)) => return ui.complain(problem),
    }
    let current = ui.session.status.as_ref().and_then(|status| status.effort);
    let levels = Effort::ALL.map(|effort| Row::new(Some(effort), effort.name()));
    let list = List::menu([Row::new(None, "the model's own")].into_iter().chain(levels));
    let picker = Picker::new("Effort", list.starting_at(|effort| *effort == current), |ui, effort| {
        ui.send(Command::SetEffort(*effort));
        Flow::Close
    });
    let picker =
        picker.about("More effort means more thinking: slower, dearer and more careful.").hints(HINTS);
    ui.open(picker.shortcut(|ui, list, key| match list.current().filter(|_| is_tab(key)) {
        Some(effort) => {
            ui.send(Command::SetEffort(*effort));
            save_default(ui, "effortLevel", effort.map(Effort::name));
            Flow::Close
        }
        None => Flow::Ignored,
    }));
}

fn save_default(ui: &mut Ui, key: &str, value: Option<&str>) {
    ui.request(SaveDefault { key: key.into(), value: value.map(String::from) }, |ui, saved| ui.tell([saved]));
}

fn is_tab(key: KeyEvent) -> bool {
    key.code == KeyCode::Tab
}
