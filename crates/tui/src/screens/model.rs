//! `/model` and `/effort`. A choice holds for the session, unless the user makes it the default.

use crossterm::event::{KeyCode, KeyEvent};
use nibiru_agent::Command;
use nibiru_config::{Scope, SettingsFile};
use nibiru_model::{Effort, ModelInfo, Models};

use crate::format;
use crate::screen::{Flow, List, Picker, Row};
use crate::ui::Ui;

const HINTS: &[&str] = &["enter for this session", "tab to make it the default too", "esc to go back"];

pub(crate) fn model(ui: &mut Ui, name: &str) {
    if !name.is_empty() {
        return ui.send(Command::SetModel(name.to_owned()));
    }
    let catalogue = catalogue(ui);
    ui.spawn(async move { catalogue.available().await }, pick_model);
}

fn pick_model(ui: &mut Ui, mut models: Vec<ModelInfo>) {
    let current = ui.status.as_ref().map(|status| status.model.clone());
    models.splice(
        ..0,
        current.clone().filter(|current| {
            current.provider != nibiru_model::EMBEDDED
                && models.iter().all(|it| it.qualified_id() != current.qualified_id())
        }),
    );
    let mut rows: Vec<_> = models
        .iter()
        .map(|model| Row::new(model.qualified_id(), model.qualified_id()).detail(facts(model)))
        .collect();
    rows.extend(ui.setup.local.is_some().then(|| {
        Row::new(nibiru_model::EMBEDDED.to_owned(), nibiru_model::EMBEDDED).detail("embedded, small, free")
    }));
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
    let current = ui.status.as_ref().and_then(|status| status.effort);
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

/// For looking models up. Nothing is sent through it.
pub(super) fn catalogue(ui: &Ui) -> Models {
    nibiru_agent::models(&ui.config)
}

pub(super) fn save_default(ui: &mut Ui, key: &str, value: Option<&str>) {
    let file = SettingsFile::of(&ui.setup.places, Scope::User);
    match value.map_or_else(|| file.unset(key).map(drop), |value| file.set(key, &value.into())) {
        Ok(()) => ui.say(format!("Saved in your settings: {key} is {}.", value.unwrap_or("unset"))),
        Err(problem) => ui.complain(problem),
    }
    ui.reload_config();
}

fn is_tab(key: KeyEvent) -> bool {
    key.code == KeyCode::Tab
}

pub(super) fn facts(model: &ModelInfo) -> String {
    let price = model.prices.map(|it| format!(", ${} in, ${} out per million", it.input, it.output));
    format!("{} window{}", format::tokens(model.window), price.unwrap_or_default())
}
