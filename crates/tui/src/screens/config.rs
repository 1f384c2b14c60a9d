//! `/config`: every setting with its value and file.

use super::facts::facts;
use std::convert::identity;

use nibiru_protocol::request::{ListSettings, SaveSetting};
use nibiru_protocol::{Notice, Row, Setting, SettingShape};

use super::editing;
use super::feed::Feed;
use crate::editor::Field;
use crate::screen::{Entry, Flow, List, Picker};
use crate::ui::Ui;

pub(crate) fn open(ui: &mut Ui, arguments: &str) {
    if let Some((key, text)) = arguments.split_once('=').or_else(|| arguments.split_once(' ')) {
        return ui.request(saving(key.trim(), text.trim()), Ui::tell);
    }
    let search = arguments.to_owned();
    ui.request(ListSettings, move |ui, rows| {
        let (feed, mut list) = (Feed::new(), List::searchable(rows));
        list.paste(&search);
        let changes = feed.clone();
        let picker = Picker::new("Settings", list, move |ui, setting: &Setting| {
            change(ui, setting.clone(), changes.clone());
            Flow::Stay
        });
        ui.open(
            feed.into_picker(picker)
                .preview(|it, area| facts(&[("About", &it.about), ("Set in", &it.files)], area))
                .hints(&["enter to change", "esc to go back"]),
        );
    });
}

pub(super) fn saving(key: &str, text: &str) -> SaveSetting {
    SaveSetting { key: key.into(), text: text.into() }
}

fn change(ui: &mut Ui, Setting { key, about, shape, value, .. }: Setting, feed: Feed<Setting>) {
    let saved = move |ui: &mut Ui, notices: Vec<Notice>| {
        ui.tell(notices);
        feed.reload(ui, ListSettings, identity);
    };
    match shape {
        SettingShape::Switch { is_on } => ui.request(saving(&key, &(!is_on).to_string()), saved),
        SettingShape::Choice(choices) => {
            let rows = choices.iter().map(|choice| Row::new(choice.clone(), choice));
            let list = List::menu(rows.chain([Row::new(String::new(), "the default")]));
            let picker = Picker::new(
                key.clone(),
                list.starting_at(|text| Some(text) == value.as_ref()),
                move |ui, text| {
                    ui.request(saving(&key, text), saved.clone());
                    Flow::Close
                },
            );
            ui.open(picker.about(about));
        }
        SettingShape::Text => {
            let (about, field) =
                (format!("{about} Leave it empty for the default."), Field::new(value.unwrap_or_default()));
            ui.open(Entry::requesting(
                key.clone(),
                about.trim(),
                field,
                move |text| saving(&key, text),
                move |ui, _, notices| {
                    saved(ui, notices);
                    Flow::Close
                },
            ));
        }
        SettingShape::Many(file) => editing::edit(ui, file, "{}\n", move |ui| saved(ui, Vec::new())),
    }
}
