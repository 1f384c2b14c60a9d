//! `/agents`: the kinds of subagent, and making a new one.

use std::path::PathBuf;

use nibiru_protocol::request::ListAgents;
use nibiru_protocol::{AgentInfo, Row};

use super::editing;
use super::facts::facts;
use super::feed::Feed;
use crate::editor::Field;
use crate::screen::{Entry, Flow, List, Picker};
use crate::text::Line;
use crate::ui::Ui;
use crate::view::Area;

const MAX_NAME_BYTES: usize = 64;

enum Item {
    Draft,
    Write,
    Defined(AgentInfo),
}

pub(crate) fn open(ui: &mut Ui, _: &str) {
    ui.request(ListAgents, show);
}

fn show(ui: &mut Ui, agents: Vec<Row<AgentInfo>>) {
    let feed = Feed::new();
    let changes = feed.clone();
    let picker = Picker::new("Subagents", List::searchable(rows(agents)), move |ui, item| {
        match item {
            Item::Draft => ask_job(ui),
            Item::Write => ask_name(ui, changes.clone()),
            Item::Defined(AgentInfo { file: Ok(file), .. }) => edit(ui, file.clone(), "", changes.clone()),
            Item::Defined(AgentInfo { file: Err(why), .. }) => ui.say(why),
        }
        Flow::Stay
    });
    ui.open(feed.into_picker(picker).preview(explain).hints(&["enter to edit", "esc to go back"]));
}

fn rows(agents: Vec<Row<AgentInfo>>) -> Vec<Row<Item>> {
    let defined = agents.into_iter().map(|row| row.map(Item::Defined));
    let new =
        [Row::new(Item::Draft, "Have the model draft one"), Row::new(Item::Write, "Write one yourself")];
    new.into_iter().chain(defined).collect()
}

fn explain(item: &Item, area: &Area) -> Vec<Line> {
    let Item::Defined(agent) = item else { return Vec::new() };
    facts(&agent.facts, area)
}

fn edit(ui: &mut Ui, path: PathBuf, seed: &str, feed: Feed<Item>) {
    editing::edit(ui, path, seed, move |ui| feed.reload(ui, ListAgents, rows));
}

fn ask_name(ui: &mut Ui, feed: Feed<Item>) {
    ui.open(Entry::new(
        "A new subagent",
        "Its name, such as test-writer.",
        Field::default(),
        move |ui, name| {
            let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
            if !name.starts_with(char::is_alphabetic)
                || !name.chars().all(is_allowed)
                || name.len() > MAX_NAME_BYTES
            {
                return Err(format!(
                    "A name is a letter, then letters, digits and dashes: at most {MAX_NAME_BYTES}."
                ));
            }
            ask_place(ui, name.to_owned(), feed.clone());
            Ok(Flow::Close)
        },
    ));
}

fn ask_place(ui: &mut Ui, name: String, feed: Feed<Item>) {
    let places = ui.folders();
    let folders =
        [(places.start.join(".nibiru"), "This project"), (places.nibiru_home.clone(), "All my projects")];
    let rows = folders.map(|(folder, label)| {
        let path = folder.join(format!("agents/{name}.md"));
        Row::new(path.clone(), label).detail(ui.folders().show(path))
    });
    ui.open(Picker::new(format!("Where to keep {name}"), List::menu(rows), move |ui, path: &PathBuf| {
        let seed = format!("---\nname: {name}\ndescription: When to use it.\n---\n\nIts instructions.\n");
        edit(ui, path.clone(), &seed, feed.clone());
        Flow::Close
    }));
}

fn ask_job(ui: &mut Ui) {
    ui.open(Entry::new("A new subagent", "What should it do?", Field::default(), |ui, job| {
        if job.is_empty() {
            return Err("Describe its job in a sentence or two.".to_owned());
        }
        ui.submit_text(&format!("/new-agent {job}"));
        Ok(Flow::CloseAll)
    }));
}
