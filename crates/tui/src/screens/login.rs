//! The first run, `/login` and `/logout`: a sign-in, or a provider with its address, key and model.

use nibiru_protocol::Command;
use nibiru_protocol::request::{
    CheckModel, ChooseModel, ListCredentials, ListProviders, SaveAddress, SaveKey, SignOut,
};
use nibiru_protocol::{Provider, ProviderSetup, Row};

use super::sign_in;
use crate::editor::Field;
use crate::screen::{Entry, Flow, List, Picker};
use crate::ui::{Effect, Ui};

const ABOUT: &str = "Sign in, give an API key, or use a server of your own. \
    A Claude subscription cannot be used: Claude needs an API key.";

/// `why` says what is wrong with the model that the user named, if they named one.
pub(crate) fn first_run(ui: &mut Ui, why: &str) {
    if ui.session.preferences.names_model {
        ui.warn(why);
    }
    choose_or_exit(ui);
}

fn choose_or_exit(ui: &mut Ui) {
    ui.request(ListProviders, |ui, rows| {
        ui.open(providers(rows).cancelled(Ui::exit).hints(&["enter to choose", "esc to exit"]))
    });
}

pub(crate) fn login(ui: &mut Ui, _: &str) {
    ui.request(ListProviders, |ui, rows| ui.open(providers(rows)));
}

pub(crate) fn logout(ui: &mut Ui, _: &str) {
    ui.request(ListCredentials, |ui, rows| {
        if rows.is_empty() {
            return ui.say("No sign-in or key is stored. If a key is in your environment, unset it there.");
        }
        ui.open(Picker::new("Sign out of which?", List::menu(rows), |ui, name: &String| {
            ui.request(SignOut { name: name.clone() }, |ui, done| ui.tell([done]));
            Flow::Close
        }));
    });
}

fn providers(rows: Vec<Row<Provider>>) -> Picker<Provider> {
    let chosen = |ui: &mut Ui, way: &Provider| {
        match way {
            Provider::Ready(model) => finish(ui, model.clone()),
            Provider::SignIn { name, title } => {
                sign_in::start(ui, name.clone(), title.clone(), after_sign_in);
                return Flow::Close;
            }
            Provider::SetUp(host) => ask_address(ui, host.clone()),
        }
        Flow::Stay
    };
    Picker::new("Choose a provider", List::searchable(rows), chosen).about(ABOUT)
}

fn after_sign_in(ui: &mut Ui, provider: Option<String>) {
    match provider {
        Some(provider) => finish(ui, model_in_use(ui, &provider).unwrap_or(provider)),
        None if ui.session.is_running => {}
        None => choose_or_exit(ui),
    }
}

/// The session's model, if it is one of this provider's.
fn model_in_use(ui: &Ui, provider: &str) -> Option<String> {
    let model = &ui.session.status.as_ref()?.model;
    (model.provider == provider).then(|| model.qualified_id())
}

fn ask_address(ui: &mut Ui, host: ProviderSetup) {
    let Some((variable, known)) = &host.address else { return ask_key(ui, host) };
    let (title, about) =
        (format!("Address of {}", host.title), format!("It is saved in your settings as {variable}."));
    let provider = host.name.clone();
    let save = move |address: &str| SaveAddress { provider: provider.clone(), address: address.into() };
    ui.open(Entry::requesting(title, about, Field::new(known), save, move |ui, _, ()| {
        ask_key(ui, host.clone());
        Flow::Stay
    }));
}

fn ask_key(ui: &mut Ui, host: ProviderSetup) {
    if !host.needs_key {
        return ask_model(ui, host);
    }
    let about =
        format!("It is stored in {}, for you alone to read.", ui.folders().show(&ui.folders().nibiru_home));
    let provider = host.name.clone();
    let save = move |key: &str| SaveKey { provider: provider.clone(), key: key.into() };
    ui.open(Entry::requesting(
        format!("API key for {}", host.title),
        about,
        Field::masked(),
        save,
        move |ui, _, warnings| {
            ui.tell(warnings);
            ask_model(ui, host.clone());
            Flow::Stay
        },
    ));
}

/// Asks only where the provider has no default model.
fn ask_model(ui: &mut Ui, ProviderSetup { name, title, .. }: ProviderSetup) {
    if let Some(model) = model_in_use(ui, &name) {
        return finish(ui, model);
    }
    ui.try_request(CheckModel { name: name.clone() }, move |ui, usable| {
        if usable.is_ok() {
            return finish(ui, name);
        }
        let provider = name.clone();
        let check = move |id: &str| CheckModel { name: format!("{provider}/{id}") };
        ui.open(Entry::requesting(
            format!("Model at {title}"),
            "Its name as the server knows it.",
            Field::default(),
            check,
            move |ui, id, ()| {
                finish(ui, format!("{name}/{id}"));
                Flow::Close
            },
        ));
    });
}

fn finish(ui: &mut Ui, model: String) {
    ui.effects.push_back(Effect::CloseAll);
    ui.request(ChooseModel { name: model.clone() }, |ui, saved| ui.tell([saved]));
    if ui.session.is_running {
        ui.send(Command::SetModel(model));
    } else {
        ui.start();
    }
}
