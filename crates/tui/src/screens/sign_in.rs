//! A sign-in to a provider: the address to open, and room for the one that a browser elsewhere ends at.

use std::cell::Cell;
use std::rc::Rc;

use nibiru_protocol::request::{AwaitSignIn, BeginSignIn, PasteAddress};
use nibiru_protocol::{Notice, RequestError};

use super::mcp_login::{ADVICE, show_address};
use crate::editor::Field;
use crate::screen::{Entry, Flow};
use crate::ui::Ui;

/// `then` gets the provider's name if the user has signed in.
pub(super) fn start(ui: &mut Ui, provider: String, title: String, then: fn(&mut Ui, Option<String>)) {
    let request = BeginSignIn { provider: provider.clone() };
    let ended = move |ui: &mut Ui, outcome: Result<Vec<String>, RequestError>| {
        match &outcome {
            Ok(lines) => ui.tell(lines.iter().map(Notice::info)),
            Err(RequestError::Cancelled) => {}
            Err(error) => ui.complain(error),
        }
        then(ui, outcome.is_ok().then_some(provider));
    };
    ui.try_request(request, |ui, begun| {
        let (token, url) = match begun {
            Ok(begun) => begun,
            Err(error) => return ended(ui, Err(error)),
        };
        show_address(&url, ui);
        // Closing the screen drops this, which cancels the sign-in.
        let held = ui.hold(token);
        let paste = move |address: &str| PasteAddress { token: held.token(), address: address.into() };
        let is_over = Rc::new(Cell::new(false));
        let watched = is_over.clone();
        ui.open(
            Entry::requesting(title, ADVICE, Field::default(), paste, |_, _, ()| Flow::Stay)
                .until(move |_| watched.get()),
        );
        ui.request_in_background(AwaitSignIn { token }, move |ui, outcome| {
            is_over.set(true);
            ended(ui, outcome);
        });
    });
}
