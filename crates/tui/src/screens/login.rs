//! The first run, `/login` and `/logout`: a provider, its address and key where it needs them, and a model.

use nibiru_agent::Command;
use nibiru_config::{Scope, SettingsFile, forget_key, store_key, stored_keys};
use nibiru_model::{Host, ModelInfo, hosts};

use super::model::{catalogue, facts, save_default};
use crate::editor::Field;
use crate::screen::{Entry, Flow, List, Picker, Row};
use crate::transcript::Tone;
use crate::ui::Ui;

const ABOUT: &str = "nibiru needs an API key, a server of your own, or its embedded model. \
    Subscription logins, such as Claude Pro or ChatGPT Plus, are not supported.";

/// `why` says what is wrong with the model that the user named, if they named one.
pub(crate) fn first_run(ui: &mut Ui, why: &str) {
    if ui.setup.model.is_some()
        || ui.config.settings.model.is_some()
        || ui.config.env.get("ANTHROPIC_MODEL").is_some()
    {
        ui.chat.note(Tone::Warning, why);
    }
    with_providers(ui, |picker| picker.cancelled(Ui::exit).hints(&["enter to choose", "esc to exit"]));
}

pub(crate) fn login(ui: &mut Ui, _: &str) {
    with_providers(ui, |picker| picker);
}

pub(crate) fn logout(ui: &mut Ui, _: &str) {
    let variables = match stored_keys(&ui.setup.places) {
        Ok(keys) if keys.is_empty() => {
            return ui.say("No key is stored. One in the environment is yours to unset.");
        }
        Ok(keys) => keys.into_keys(),
        Err(problem) => return ui.complain(problem),
    };
    let list = List::menu(variables.map(|variable| Row::new(variable.clone(), variable)));
    ui.open(Picker::new("Forget which key?", list, |ui, variable| {
        match forget_key(&ui.setup.places, variable) {
            Ok(_) => ui.say(format!("Forgot {variable}. /login stores another.")),
            Err(problem) => ui.complain(problem),
        }
        ui.reload_config();
        Flow::Close
    }));
}

enum Way {
    /// A model that works as things are.
    Ready(String),
    SetUp(&'static Host),
}

/// Opens the list once the local servers have answered.
fn with_providers(ui: &mut Ui, adjust: fn(Picker<Way>) -> Picker<Way>) {
    let catalogue = catalogue(ui);
    ui.spawn(async move { catalogue.running().await }, move |ui, running| {
        ui.open(adjust(providers(ui, &running)))
    });
}

fn providers(ui: &Ui, running: &[ModelInfo]) -> Picker<Way> {
    let row = |host: &'static Host| {
        let detail = match ui.config.env.get(&host.key_variable) {
            _ if !host.needs_key() => "your own server",
            Some(_) => "has a key",
            None => "API key",
        };
        Row::new(Way::SetUp(host), &host.title).detail(detail)
    };
    let mut rows: Vec<_> = hosts().iter().map(row).collect();
    if ui.setup.local.is_some() {
        let embedded = Row::new(Way::Ready(nibiru_model::EMBEDDED.into()), "Embedded model")
            .detail("small, runs here, no key; downloaded once");
        rows.insert(rows.len().min(3), embedded);
    }
    let ready = |model: &ModelInfo| {
        Row::new(Way::Ready(model.qualified_id()), model.qualified_id())
            .detail(format!("running, {}", facts(model)))
    };
    rows.splice(..0, running.iter().map(ready));
    let chosen = |ui: &mut Ui, way: &Way| match way {
        Way::Ready(model) => finish(ui, model),
        Way::SetUp(host) if host.needs_key() && host.base_url.is_some() => ask_key(ui, host),
        Way::SetUp(host) => ask_address(ui, host),
    };
    Picker::new("Choose a provider", List::searchable(rows), chosen).about(ABOUT)
}

fn ask_address(ui: &mut Ui, host: &'static Host) -> Flow {
    let known = ui.config.env.get(&host.base_url_variable).or(host.base_url.as_deref()).unwrap_or("https://");
    let about = format!("It is saved in your settings as {}.", host.base_url_variable);
    ui.open(Entry::new(
        format!("Address of {}", host.title),
        about,
        Field::new(known),
        move |ui, address| {
            if !address
                .split_once("://")
                .is_some_and(|(scheme, rest)| matches!(scheme, "http" | "https") && !rest.is_empty())
            {
                return Err("Write an address that starts with http:// or https://.".to_owned());
            }
            let key = format!("env.{}", host.base_url_variable);
            SettingsFile::of(&ui.setup.places, Scope::User)
                .set(&key, &address.into())
                .map_err(|problem| problem.to_string())?;
            ui.reload_config();
            Ok(if host.needs_key() { ask_key(ui, host) } else { ask_model(ui, host) })
        },
    ));
    Flow::Stay
}

fn ask_key(ui: &mut Ui, host: &'static Host) -> Flow {
    let about = format!(
        "It is stored in {}, for you alone to read.",
        ui.chat.roots.show(&ui.setup.places.nibiru_home)
    );
    ui.open(Entry::new(format!("API key for {}", host.title), about, Field::masked(), move |ui, key| {
        let variable = &host.key_variable;
        // Enter alone keeps the key that is there.
        if !key.is_empty() || ui.config.env.get(variable).is_none() {
            store_key(&ui.setup.places, variable, key).map_err(|problem| problem.to_string())?;
            ui.reload_config();
            if ui.config.env.get(variable) != Some(key) {
                ui.chat.note(
                    Tone::Warning,
                    format!("The key is stored, but {variable} is set and comes first."),
                );
            }
        }
        Ok(ask_model(ui, host))
    }));
    Flow::Stay
}

/// Asks only where the provider has no default model.
fn ask_model(ui: &mut Ui, host: &'static Host) -> Flow {
    let in_use = ui.status.as_ref().map(|status| &status.model).filter(|model| model.provider == host.name);
    if let Some(model) = in_use.map(|model| model.qualified_id()) {
        return finish(ui, &model);
    }
    if catalogue(ui).open(Some(&host.name)).is_ok() {
        return finish(ui, &host.name);
    }
    let about = "Its name as the server knows it.";
    ui.open(Entry::new(format!("Model at {}", host.title), about, Field::default(), move |ui, id| {
        let model = format!("{}/{id}", host.name);
        catalogue(ui).open(Some(&model)).map_err(|error| error.to_string())?;
        Ok(finish(ui, &model))
    }));
    Flow::Stay
}

fn finish(ui: &mut Ui, model: &str) -> Flow {
    save_default(ui, "model", Some(model));
    ui.setup.model = Some(model.to_owned());
    if ui.link.is_running() {
        ui.send(Command::SetModel(model.to_owned()));
    } else {
        ui.start();
    }
    Flow::CloseAll
}
