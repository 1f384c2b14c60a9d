//! A sign-in to a provider: the address to open, and room for the one that a browser elsewhere ends at.

use std::rc::Rc;

use nibiru_login::{Error, Method, Paste, SignIn, SignedIn};

use super::mcp_login::{ADVICE, show_address};
use crate::editor::Field;
use crate::screen::{Entry, Flow};
use crate::ui::Ui;

/// Gets the provider's name if the user has signed in.
type Then = fn(&mut Ui, Option<&str>);

pub(super) fn start(ui: &mut Ui, method: Method, then: Then) {
    let config = ui.config.reload();
    ui.spawn(async move { SignIn::begin(method, &config).await }, move |ui, begun| match begun {
        Ok((sign_in, paste)) => {
            show_address(&sign_in.url, ui);
            ui.open(entry(method, paste));
            ui.spawn(sign_in.finish(), move |ui, outcome| ended(ui, outcome, then));
        }
        Err(error) => ended(ui, Err(error), then),
    });
}

/// Closing it drops `paste`, which cancels the sign-in.
fn entry(method: Method, paste: Paste) -> Entry {
    let paste = Rc::new(paste);
    let watched = paste.clone();
    let entered = move |_: &mut Ui, address: &str| {
        paste.submit(address).map(|()| Flow::Stay).map_err(|error| error.to_string())
    };
    Entry::new(method.label(), ADVICE, Field::default(), entered).until(move || watched.is_over())
}

fn ended(ui: &mut Ui, outcome: Result<SignedIn, Error>, then: Then) {
    match outcome {
        Ok(signed_in) => {
            for line in signed_in.lines {
                ui.say(line);
            }
            ui.reload_config();
            then(ui, Some(signed_in.provider));
        }
        Err(Error::Cancelled) => then(ui, None),
        Err(error) => {
            ui.complain(error);
            then(ui, None);
        }
    }
}
