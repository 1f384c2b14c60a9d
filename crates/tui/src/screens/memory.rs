//! `/memory`: the instructions that the model is given, and the notes that it keeps.

use std::convert::identity;

use crossterm::event::KeyCode;
use nibiru_host::file;
use nibiru_protocol::request::{ListMemory, SwitchMemory};
use nibiru_protocol::{MemoryItem, Row};

use super::editing;
use super::feed::Feed;
use crate::markdown;
use crate::screen::{Flow, List, Picker};
use crate::text::Line;
use crate::ui::Ui;
use crate::view::{Area, indent};

const PREVIEW_LINES: usize = 8;
const MAX_PREVIEWED_BYTES: u64 = 1 << 20;

pub(crate) fn open(ui: &mut Ui, _: &str) {
    ui.request(ListMemory, show);
}

fn show(ui: &mut Ui, rows: Vec<Row<MemoryItem>>) {
    let feed = Feed::new();
    let (edited, switched) = (feed.clone(), feed.clone());
    let picker = Picker::new("Memory", List::searchable(rows), move |ui, item| {
        let feed = edited.clone();
        match item {
            MemoryItem::Instructions(path) | MemoryItem::Note(path) => {
                editing::edit(ui, path.clone(), "", move |ui| feed.reload(ui, ListMemory, identity))
            }
            MemoryItem::Excluded(_) | MemoryItem::KeepNotes(_) => switch(ui, item, &feed),
        }
        Flow::Stay
    });
    let picker = feed.into_picker(picker).shortcut(move |ui, list, key| match (key.code, list.current()) {
        (KeyCode::Tab, Some(item)) => {
            switch(ui, item, &switched);
            Flow::Stay
        }
        _ => Flow::Ignored,
    });
    ui.open(picker.preview(preview).hints(&["enter to edit", "tab to switch on or off", "esc to go back"]));
}

fn switch(ui: &mut Ui, item: &MemoryItem, feed: &Feed<MemoryItem>) {
    ui.request(SwitchMemory { item: item.clone() }, Ui::tell);
    feed.reload(ui, ListMemory, identity);
}

fn preview(item: &MemoryItem, area: &Area) -> Vec<Line> {
    let (MemoryItem::Instructions(path) | MemoryItem::Note(path)) = item else { return Vec::new() };
    let text = file::read_text(path, MAX_PREVIEWED_BYTES).unwrap_or_default();
    let start: String = text.split_inclusive('\n').take(PREVIEW_LINES).collect();
    indent(2, markdown::render(&start, area.inside(2), &area.theme))
}
