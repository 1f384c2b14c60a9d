//! `/copy` and `/export`. Both take the source, never the wrapped text on the screen.

use nibiru_protocol::request::Export;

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
    ui.say(format!("Copied {}.", format::count(text.lines().count(), "line")));
    ui.effects.push_back(Effect::Signal(clipboard::sequence(&text)));
    let env = ui.env.clone();
    ui.spawn(async move { clipboard::write(&text, &env).await }, |_, ()| {});
}

pub(super) fn export(ui: &mut Ui, path: &str) {
    ui.request(Export { path: path.into() }, |ui, saved| ui.tell([saved]));
}
