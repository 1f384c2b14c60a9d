//! `/plugin`: what is installed, what is on offer, and the marketplaces.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use nibiru_protocol::PluginAction::*;
use nibiru_protocol::request::{ChangePlugins, ConfirmPlugin, ListPlugins};
use nibiru_protocol::{PluginAction, PluginItem, PluginOutcome, Query, RequestError, Row, Section};

use super::doctor;
use crate::editor::Field;
use crate::screen::{Entry, Flow, List, Pager, Picker, Sections};
use crate::text::Line;
use crate::ui::{Held, Ui};
use crate::view::Area;

const USAGE: &str = "Write /plugin, /plugin install|uninstall|enable|disable|update NAME, \
    or /plugin marketplace add|update|remove NAME.";

#[derive(Clone)]
enum Item {
    Listed(String, PluginItem),
    /// A title, an explanation, and what is done with the answer.
    Question(&'static str, &'static str, PluginAction),
}

pub(crate) fn open(ui: &mut Ui, arguments: &str) {
    let (verb, rest) = first_word(arguments);
    let (verb_below, name) = first_word(rest);
    let (action, name) = match (verb, verb_below) {
        ("" | "list", "") | ("marketplace", "" | "list") => return ui.request(ListPlugins, browse),
        ("marketplace", "add") => (AddMarketplace, name),
        ("marketplace", "update") => (UpdateMarketplace, name),
        ("marketplace", "remove" | "rm") => (RemoveMarketplace, name),
        ("install" | "i", _) => (Install, rest),
        ("uninstall" | "remove", _) => (Uninstall, rest),
        ("enable", _) => (Enable, rest),
        ("disable", _) => (Disable, rest),
        ("update", _) => (Update, rest),
        _ => return ui.complain(USAGE),
    };
    if name.is_empty() { ui.complain(USAGE) } else { change(ui, action, name) }
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim()))
}

fn browse(ui: &mut Ui, listed: Vec<Row<PluginItem>>) {
    let questions = [
        ("Add a marketplace", "A folder, owner/repo or a git URL.", AddMarketplace),
        ("Install from a folder or git", "./folder, owner/repo or a git URL.", Install),
    ];
    let first_offer = listed.partition_point(|row| row.value != PluginItem::Offered);
    let named = |row: Row<PluginItem>| {
        let name = row.label.clone();
        row.map(|item| Item::Listed(name, item))
    };
    let mut rows: Vec<_> = listed.into_iter().map(named).collect();
    rows.splice(
        first_offer..first_offer,
        questions.map(|(title, about, action)| Row::new(Item::Question(title, about, action), title)),
    );
    ui.open(Picker::new("Plugins", List::searchable(rows), |ui, item: &Item| {
        match item.clone() {
            Item::Listed(name, PluginItem::Offered) => {
                change(ui, Install, &name);
                return Flow::Close;
            }
            Item::Listed(name, item) => {
                ui.open(Picker::new(name.clone(), List::menu(actions(&item)), move |ui, action| {
                    change(ui, *action, &name);
                    Flow::CloseAll
                }));
            }
            Item::Question(title, about, action) => {
                ui.open(Entry::new(title, about, Field::default(), move |ui, answer| {
                    if answer.is_empty() {
                        return Ok(Flow::Stay);
                    }
                    change(ui, action, answer);
                    Ok(Flow::CloseAll)
                }));
            }
        }
        Flow::Stay
    }));
}

fn actions(item: &PluginItem) -> Vec<Row<PluginAction>> {
    let &PluginItem::Installed { is_enabled, is_removable } = item else {
        return vec![
            Row::new(UpdateMarketplace, "Fetch its list again"),
            Row::new(RemoveMarketplace, "Remove it, and its plugins"),
        ];
    };
    let switch = if is_enabled { Row::new(Disable, "Disable it") } else { Row::new(Enable, "Enable it") };
    [switch, Row::new(Update, "Update it")]
        .into_iter()
        .chain(is_removable.then(|| Row::new(Uninstall, "Uninstall it")))
        .collect()
}

fn change(ui: &mut Ui, action: PluginAction, name: &str) {
    if action.fetches() {
        ui.say(format!("Fetching {name}…"));
    }
    ui.request_in_background(ChangePlugins { action, name: name.into() }, report);
}

fn report(ui: &mut Ui, outcome: Result<PluginOutcome, RequestError>) {
    match outcome {
        // The agent takes up changed files before it answers any query, so by then the new commands are listed.
        Ok(PluginOutcome::Done(message)) => ui.query(Query::Tasks, move |ui, _| ui.say(message)),
        Ok(PluginOutcome::Confirm { token, title, sections }) => {
            ui.open(Pager::new(title, Question { sections, held: ui.hold(token) }))
        }
        Err(error) => ui.complain(error),
    }
}

/// A pager, so that no command is cut off however many there are.
struct Question {
    sections: Vec<Section>,
    held: Held,
}

impl Sections for Question {
    fn count(&self, _: &Ui) -> usize {
        1
    }

    fn lines(&self, _: usize, _: &Ui, area: &Area) -> Vec<Line> {
        doctor::lines(&self.sections, area)
    }

    /// It opens when a fetch ends, perhaps in the middle of typing, so no plain letter agrees.
    fn key(&self, key: KeyEvent, ui: &mut Ui) -> Flow {
        if key != KeyEvent::new(KeyCode::Char('y'), KeyModifiers::CONTROL) {
            return Flow::Ignored;
        }
        ui.try_request(ConfirmPlugin { token: self.held.token() }, report);
        Flow::Close
    }

    fn hints(&self) -> &'static str {
        "ctrl+y to agree"
    }
}
