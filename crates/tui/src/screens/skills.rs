//! `/skills`: the skills and custom commands, where each comes from, and who sees it.

use std::convert::identity;
use std::path::PathBuf;

use nibiru_protocol::request::ListSkills;
use nibiru_protocol::{Row, SkillInfo};

use super::facts::facts;
use super::feed::Feed;
use super::{config, editing};
use crate::screen::{Flow, List, Picker};
use crate::ui::Ui;

enum Action {
    Use,
    Edit(PathBuf),
    Show(String),
}

pub(crate) fn open(ui: &mut Ui, _: &str) {
    ui.request(ListSkills, show);
}

fn show(ui: &mut Ui, rows: Vec<Row<SkillInfo>>) {
    let feed = Feed::new();
    let changes = feed.clone();
    let picker = Picker::new("Skills and commands", List::searchable(rows), move |ui, skill: &SkillInfo| {
        offer(ui, skill.clone(), changes.clone());
        Flow::Stay
    });
    ui.open(feed.into_picker(picker).preview(|it, area| facts(&it.facts, area)));
}

fn offer(ui: &mut Ui, SkillInfo { name, file, is_off, visibilities, .. }: SkillInfo, feed: Feed<SkillInfo>) {
    let mut actions = Vec::from_iter((!is_off).then(|| Row::new(Action::Use, "Put it in the prompt")));
    actions.extend(file.map(|file| Row::new(Action::Edit(file), "Open its file in your editor")));
    actions.extend(visibilities.into_iter().map(|row| row.map(Action::Show)));
    ui.open(Picker::new(format!("/{name}"), List::menu(actions), move |ui, action| {
        match action {
            Action::Use => {
                ui.editor.set_text(&format!("/{name} {}", ui.editor.text()));
                return Flow::CloseAll;
            }
            Action::Edit(file) => {
                let feed = feed.clone();
                editing::edit(ui, file.clone(), "", move |ui| feed.reload(ui, ListSkills, identity));
            }
            Action::Show(value) => {
                ui.request(config::saving(&format!("skillOverrides.{name}"), value), Ui::tell);
                feed.reload(ui, ListSkills, identity);
            }
        }
        Flow::Close
    }));
}
