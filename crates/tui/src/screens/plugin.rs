//! `/plugin`: what is installed, what is on offer, and the marketplaces.

use std::cell::Cell;

use anyhow::Result;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use nibiru_agent::Query;
use nibiru_config::{Config, Scope};
use nibiru_ops::Section;
use nibiru_ops::plugins::{self, Staged};

use super::doctor;
use super::facts::excerpt;
use crate::editor::Field;
use crate::screen::{Entry, Flow, List, Pager, Picker, Row, Sections};
use crate::text::Line;
use crate::ui::Ui;
use crate::view::Area;

const USAGE: &str = "Write /plugin, /plugin install|uninstall|enable|disable|update NAME, \
    or /plugin marketplace add|update|remove NAME.";

/// Takes the name of a plugin or a marketplace, or a source.
type Action = fn(&mut Ui, &str);

#[derive(Clone)]
enum Item {
    /// A name, and what can be done with it.
    Menu(String, Vec<(&'static str, Action)>),
    Offer(String),
    /// A title, an explanation, and what takes the answer.
    Question(&'static str, &'static str, Action),
}

pub(crate) fn open(ui: &mut Ui, arguments: &str) {
    ui.refresh();
    let (verb, rest) = first_word(arguments);
    let (verb_below, name) = first_word(rest);
    let (action, name): (Action, _) = match (verb, verb_below) {
        ("" | "list", "") | ("marketplace", "" | "list") => return browse(ui),
        ("marketplace", "add") => (add_marketplace, name),
        ("marketplace", "update") => (update_marketplace, name),
        ("marketplace", "remove" | "rm") => (remove_marketplace, name),
        ("install" | "i", _) => (install, rest),
        ("uninstall" | "remove", _) => (uninstall, rest),
        ("enable", _) => (enable, rest),
        ("disable", _) => (disable, rest),
        ("update", _) => (update, rest),
        _ => return ui.complain(USAGE),
    };
    if name.is_empty() { ui.complain(USAGE) } else { action(ui, name) }
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim()))
}

fn browse(ui: &mut Ui) {
    ui.open(Picker::new("Plugins", List::searchable(rows(&ui.config)), |ui, item: &Item| {
        match item.clone() {
            Item::Offer(id) => {
                install(ui, &id);
                return Flow::Close;
            }
            Item::Menu(name, actions) => {
                let list = List::menu(actions.into_iter().map(|(label, action)| Row::new(action, label)));
                ui.open(Picker::new(name.clone(), list, move |ui, action: &Action| {
                    action(ui, &name);
                    Flow::CloseAll
                }));
            }
            Item::Question(title, about, action) => {
                ui.open(Entry::new(title, about, Field::default(), move |ui, answer| {
                    if answer.is_empty() {
                        return Ok(Flow::Stay);
                    }
                    action(ui, answer);
                    Ok(Flow::CloseAll)
                }));
            }
        }
        Flow::Stay
    }));
}

fn rows(config: &Config) -> Vec<Row<Item>> {
    let mut rows = Vec::new();
    for plugin in plugins::list(config) {
        let switch: (_, Action) =
            if plugin.enabled { ("Disable it", disable) } else { ("Enable it", enable) };
        let mut actions = vec![switch, ("Update it", update as Action)];
        actions.extend(plugin.is_own().then_some(("Uninstall it", uninstall as Action)));
        let detail = format!("[{}] {}", plugin.state(), excerpt(&plugin.description));
        rows.push(Row::new(Item::Menu(plugin.id.clone(), actions), plugin.id).detail(detail));
    }
    for market in plugins::marketplaces(config) {
        let actions: Vec<(_, Action)> = vec![
            ("Fetch its list again", update_marketplace),
            ("Remove it, and its plugins", remove_marketplace),
        ];
        let detail = format!("[marketplace] {}: {}", market.source, excerpt(&market.state));
        rows.push(Row::new(Item::Menu(market.name.clone(), actions), market.name).detail(detail));
    }
    let questions: [(_, _, Action); 2] = [
        ("Add a marketplace", "A folder, owner/repo or a git URL.", add_marketplace),
        ("Install from a folder or git", "./folder, owner/repo or a git URL.", install),
    ];
    rows.extend(
        questions.map(|(title, about, action)| Row::new(Item::Question(title, about, action), title)),
    );
    for offer in plugins::offers(config) {
        let detail = format!("[not installed] {}", excerpt(&offer.description));
        rows.push(Row::new(Item::Offer(offer.id.clone()), offer.id).detail(detail));
    }
    rows
}

fn enable(ui: &mut Ui, name: &str) {
    report(ui, plugins::set_enabled(&ui.config, name, None, true));
}

fn disable(ui: &mut Ui, name: &str) {
    report(ui, plugins::set_enabled(&ui.config, name, None, false));
}

fn uninstall(ui: &mut Ui, name: &str) {
    report(ui, plugins::uninstall(&ui.config, name, None));
}

fn remove_marketplace(ui: &mut Ui, name: &str) {
    report(ui, plugins::remove_marketplace(&ui.config, name));
}

fn add_marketplace(ui: &mut Ui, source: &str) {
    let (config, source) = fetching(ui, source);
    ui.spawn(async move { plugins::add_marketplace(&config, &source).await }, report);
}

fn update_marketplace(ui: &mut Ui, name: &str) {
    let (config, name) = fetching(ui, name);
    ui.spawn(async move { plugins::update_marketplace(&config, &name).await }, report);
}

fn install(ui: &mut Ui, name: &str) {
    let (config, name) = fetching(ui, name);
    ui.spawn(async move { plugins::stage(&config, &name).await }, |ui, staged| match staged {
        Ok(staged) => ask(ui, staged, false),
        Err(error) => report(ui, Err(error)),
    });
}

fn update(ui: &mut Ui, name: &str) {
    let (config, name) = fetching(ui, name);
    ui.spawn(async move { plugins::stage_update(&config, &name).await }, |ui, staged| match staged {
        Ok(Some(staged)) => ask(ui, staged, true),
        Ok(None) => ui.say("It is up to date."),
        Err(error) => report(ui, Err(error)),
    });
}

/// Says that a fetch has begun, and gives what its job must own.
fn fetching(ui: &mut Ui, name: &str) -> (Config, String) {
    ui.say(format!("Fetching {name}…"));
    (ui.config.clone(), name.to_owned())
}

fn report(ui: &mut Ui, outcome: Result<String>) {
    ui.reload_config();
    match outcome {
        // The agent takes up changed files before it answers any query, so by then the new commands are listed.
        Ok(message) => ui.query(Query::Tasks, move |ui, _| ui.say(message)),
        Err(error) => ui.complain(format!("{error:#}")),
    }
}

fn ask(ui: &mut Ui, staged: Staged, is_update: bool) {
    let title = format!("{} {}?", if is_update { "Update" } else { "Install" }, staged.id);
    let sections = staged.sections.clone();
    ui.open(Pager::new(title, Question { sections, staged: Cell::new(Some(staged)), is_update }));
}

/// A pager, so that no command is cut off however many there are.
struct Question {
    sections: Vec<Section>,
    staged: Cell<Option<Staged>>,
    is_update: bool,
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
        match self.staged.take() {
            Some(staged) if self.is_update => report(ui, staged.update(&ui.config)),
            Some(staged) => report(ui, staged.install(&ui.config, Scope::User, &[])),
            None => {}
        }
        Flow::Close
    }

    fn hints(&self) -> &'static str {
        "ctrl+y to agree"
    }
}
