//! `/copy` and `/export`. Both take the source, never the wrapped text on the screen.

use nibiru_protocol::Row;
use nibiru_protocol::request::Export;
use nibiru_protocol::words::start_of;
use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use crate::screen::{Flow, List, Picker};
use crate::ui::{Effect, Ui};
use crate::{clipboard, format};

pub(super) fn copy(ui: &mut Ui, which: &str) {
    let Some(back) =
        (if which.is_empty() { Some(0) } else { which.parse::<usize>().ok().and_then(|n| n.checked_sub(1)) })
    else {
        return ui.complain("Give a number: /copy 2 copies the answer before the last.");
    };
    let Some(text) = ui.chat().answers().nth(back).map(|text| text.trim().to_owned()) else {
        return ui.complain("There is no such answer yet.");
    };
    let blocks = code_blocks(&text);
    if blocks.is_empty() {
        return put_on_clipboard(ui, text);
    }
    let lines = |text: &str| format::count(text.lines().count(), "line");
    let row = |code: &String| Row::new(code.clone(), start_of(code, 50)).detail(lines(code));
    let rows = [Row::new(text.clone(), "The whole answer").detail(lines(&text))]
        .into_iter()
        .chain(blocks.iter().map(row));
    ui.open(Picker::new("Copy", List::menu(rows), |ui, text: &String| {
        put_on_clipboard(ui, text.clone());
        Flow::Close
    }));
}

/// Without their last line break, which would run a pasted command.
fn code_blocks(markdown: &str) -> Vec<String> {
    let (mut blocks, mut open) = (Vec::new(), None::<String>);
    for event in Parser::new(markdown) {
        match (event, &mut open) {
            (Event::Start(Tag::CodeBlock(_)), _) => open = Some(String::new()),
            (Event::Text(text), Some(code)) => code.push_str(&text),
            (Event::End(TagEnd::CodeBlock), _) => {
                blocks.extend(open.take().map(|code| code.trim_end().to_owned()))
            }
            _ => {}
        }
    }
    blocks
}

fn put_on_clipboard(ui: &mut Ui, text: String) {
    ui.say(format!("Copied {}.", format::count(text.lines().count(), "line")));
    ui.effects.push_back(Effect::Signal(clipboard::sequence(&text)));
    let env = ui.env.clone();
    ui.spawn(async move { clipboard::write(&text, &env).await }, |_, ()| {});
}

pub(super) fn export(ui: &mut Ui, path: &str) {
    ui.request(Export { path: path.into() }, |ui, saved| ui.tell([saved]));
}
