//! A login to an MCP server: the address to open, and room for the one that a browser elsewhere ends at.

use nibiru_host::open_browser;
use nibiru_protocol::{Answer, McpLogin, QuestionId};

use crate::editor::Field;
use crate::screen::{Entry, Flow};
use crate::ui::{Effect, Ui};

pub(super) const ADVICE: &str = "Approve in the browser; the address is above, and on the clipboard. If the browser is on \
    another machine, it ends at a page that does not load. Paste that page's address here.";

/// It takes keys at once, so that a pasted code cannot land in the draft.
pub(super) fn open(id: QuestionId, login: &McpLogin, ui: &mut Ui) {
    show_address(&login.url, ui);
    let entered = move |ui: &mut Ui, address: &str| {
        Ok(if address.is_empty() { Flow::Stay } else { ui.answer(id, Answer::Text(address.into())) })
    };
    let entry = Entry::new(format!("Log in to {}", login.server), ADVICE, Field::default(), entered)
        .labelled("  Address: ");
    ui.open(entry.until(move |ui| !ui.is_open(id)).cancelled(move |ui| _ = ui.answer(id, Answer::Dismiss)));
}

pub(super) fn show_address(url: &str, ui: &mut Ui) {
    open_browser(url, &ui.env);
    ui.say(url);
    // It is too long for one row, and so is hard to select.
    ui.effects.push_back(Effect::Signal(crate::clipboard::sequence(url)));
}
