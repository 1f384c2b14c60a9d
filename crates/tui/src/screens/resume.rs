//! `/resume`: goes on with an earlier session.

use crossterm::event::KeyCode;
use nibiru_protocol::request::{FindSession, ListSessions};
use nibiru_protocol::{Row, StoredSession, Switch};

use super::facts::facts;
use super::feed::Feed;
use crate::screen::{Flow, List, Picker};
use crate::ui::Ui;

pub(crate) fn open(ui: &mut Ui, name: &str) {
    if name.is_empty() {
        return ui.request(ListSessions { everywhere: false }, show);
    }
    ui.request(FindSession { name: name.into() }, |ui, id| ui.switch(Switch::Resume(id)));
}

fn show(ui: &mut Ui, rows: Vec<Row<StoredSession>>) {
    let (feed, mut everywhere) = (Feed::new(), false);
    let picker = Picker::new("Resume a session", List::searchable(rows), |ui, session: &StoredSession| {
        ui.switch(Switch::Resume(session.id.clone()));
        Flow::CloseAll
    });
    let picker = feed.clone().into_picker(picker).shortcut(move |ui, _, key| {
        if key.code != KeyCode::Tab {
            return Flow::Ignored;
        }
        everywhere = !everywhere;
        feed.reload(ui, ListSessions { everywhere }, std::convert::identity);
        Flow::Stay
    });
    ui.open(picker.preview(|session, area| facts(&session.facts, area)).hints(&[
        "enter to resume",
        "tab for all folders, or this one",
        "esc to go back",
    ]));
}
