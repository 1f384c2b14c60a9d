//! The first run, `/login` and `/logout`: a sign-in, or a provider with its address, key and model.

use nibiru_agent::Command;
use nibiru_config::{Scope, SettingsFile};
use nibiru_login::{ChatGpt, Credential, KeySlot, Method};
use nibiru_model::{Host, ModelInfo, hosts};

use super::model::{catalogue, facts, save_default};
use crate::editor::Field;
use crate::screen::{Entry, Flow, List, Picker, Row};
use crate::transcript::Tone;
use crate::ui::Ui;

const ABOUT: &str = "Sign in, give an API key, or use a server of your own. \
    A Claude subscription cannot be used: Claude needs an API key.";

/// `why` says what is wrong with the model that the user named, if they named one.
pub(crate) fn first_run(ui: &mut Ui, why: &str) {
    if ui.setup.model.is_some()
        || ui.config.settings.model.is_some()
        || ui.config.env.get("ANTHROPIC_MODEL").is_some()
    {
        ui.chat.note(Tone::Warning, why);
    }
    choose_or_exit(ui);
}

fn choose_or_exit(ui: &mut Ui) {
    with_providers(ui, |picker| picker.cancelled(Ui::exit).hints(&["enter to choose", "esc to exit"]));
}

pub(crate) fn login(ui: &mut Ui, _: &str) {
    with_providers(ui, |picker| picker);
}

pub(crate) fn logout(ui: &mut Ui, _: &str) {
    let stored = match nibiru_login::stored(&ui.config) {
        Ok(stored) if stored.is_empty() => {
            return ui.say("No sign-in or key is stored. A key in the environment is yours to unset.");
        }
        Ok(stored) => stored,
        Err(error) => return ui.complain(error),
    };
    let row = |it: &Credential| Row::new(it.clone(), &it.name).detail(&it.detail);
    ui.open(Picker::new("Sign out of which?", List::menu(stored.iter().map(row)), |ui, credential| {
        let (credential, config) = (credential.clone(), ui.config.clone());
        ui.spawn(async move { credential.sign_out(&config).await }, |ui, outcome| {
            match outcome {
                Ok(text) => ui.say(text),
                Err(error) => ui.complain(error),
            }
            ui.reload_config();
        });
        Flow::Close
    }));
}

enum Way {
    /// A model that works as things are.
    Ready(String),
    SetUp(&'static Host),
    SignIn(Method),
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
    let mut rows: Vec<_> = hosts().iter().filter(|host| host.name != ChatGpt::PROVIDER).map(row).collect();
    let sign_in = |method: Method| Row::new(Way::SignIn(method), method.label()).detail(method.detail());
    rows.splice(..0, Method::offered(&ui.config).into_iter().map(sign_in));
    if ui.setup.local.is_some() {
        let embedded = Row::new(Way::Ready(nibiru_model::EMBEDDED.into()), "Embedded model")
            .detail("small, runs here, no key; downloaded once");
        rows.insert(rows.len().min(4), embedded);
    }
    let ready = |model: &ModelInfo| {
        Row::new(Way::Ready(model.qualified_id()), model.qualified_id())
            .detail(format!("running, {}", facts(model)))
    };
    rows.splice(..0, running.iter().map(ready));
    let chosen = |ui: &mut Ui, way: &Way| match way {
        Way::Ready(model) => finish(ui, model),
        Way::SignIn(method) => {
            super::sign_in::start(ui, *method, after_sign_in);
            Flow::Close
        }
        Way::SetUp(host) if host.needs_key() && host.base_url.is_some() => ask_key(ui, host),
        Way::SetUp(host) => ask_address(ui, host),
    };
    Picker::new("Choose a provider", List::searchable(rows), chosen).about(ABOUT)
}

fn after_sign_in(ui: &mut Ui, provider: Option<&str>) {
    match provider {
        Some(provider) => {
            let model = model_in_use(ui, provider).unwrap_or_else(|| provider.into());
            finish(ui, &model);
        }
        None if ui.link.is_running() => {}
        None => choose_or_exit(ui),
    }
}

/// The session's model, if it is one of this provider's.
fn model_in_use(ui: &Ui, provider: &str) -> Option<String> {
    let model = &ui.status.as_ref()?.model;
    (model.provider == provider).then(|| model.qualified_id())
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
        // Enter alone keeps the key that is there.
        if !key.is_empty() || ui.config.env.get(&host.key_variable).is_none() {
            let stored = KeySlot::of(&host.name, &ui.config).and_then(|slot| slot.store(key));
            for line in stored.map_err(|error| error.to_string())? {
                ui.chat.note(Tone::Warning, line);
            }
            ui.reload_config();
        }
        Ok(ask_model(ui, host))
    }));
    Flow::Stay
}

/// Asks only where the provider has no default model.
fn ask_model(ui: &mut Ui, host: &'static Host) -> Flow {
    if let Some(model) = model_in_use(ui, &host.name) {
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
