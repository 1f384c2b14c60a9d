//! The models that can be chosen, and the providers that can be set up.

use nibiru_agent::models as catalogue;
use nibiru_config::{Scope, SettingsFile};
use nibiru_login::{ChatGpt, KeySlot, Method};
use nibiru_model::{Host, hosts};
use nibiru_protocol::request::{
    CheckModel, ChooseModel, ListModels, ListProviders, SaveAddress, SaveDefault, SaveKey,
};
use nibiru_protocol::words::tokens;
use nibiru_protocol::{EMBEDDED, ModelInfo, Notice, Provider, ProviderSetup, RequestError, Row, Status};

use super::{Context, Outcome, failed, settings};

/// Where the embedded model stands among the ways to get one.
const EMBEDDED_ROW: usize = 4;

pub(crate) async fn models(_: ListModels, context: Context) -> Outcome<ListModels> {
    let mut models = catalogue(&context.config).available().await;
    if let Some(Status { model: current, .. }) = context.status
        && current.provider != EMBEDDED
        && models.iter().all(|model| model.qualified_id() != current.qualified_id())
    {
        models.insert(0, current);
    }
    let mut rows: Vec<_> = models
        .iter()
        .map(|model| Row::new(model.qualified_id(), model.qualified_id()).detail(describe(model)))
        .collect();
    rows.extend(
        context.setup.local.map(|_| Row::new(EMBEDDED.to_owned(), EMBEDDED).detail("embedded, small, free")),
    );
    Ok(rows)
}

/// It waits for the local servers to answer.
pub(crate) async fn list(_: ListProviders, context: Context) -> Outcome<ListProviders> {
    let env = &context.config.env;
    let sign_in = |method: Method| {
        let way = Provider::SignIn { name: method.provider().into(), title: method.label().into() };
        Row::new(way, method.label()).detail(method.detail())
    };
    let set_up = |host: &Host| {
        let detail = match env.get(&host.key_variable) {
            _ if !host.needs_key() => "your own server",
            Some(_) => "has a key",
            None => "API key",
        };
        let known = env.get(&host.base_url_variable).or(host.base_url.as_deref()).unwrap_or("https://");
        let address = (!host.needs_key() || host.base_url.is_none())
            .then(|| (host.base_url_variable.clone(), known.to_owned()));
        let setup = ProviderSetup {
            name: host.name.clone(),
            title: host.title.clone(),
            needs_key: host.needs_key(),
            address,
        };
        Row::new(Provider::SetUp(setup), &host.title).detail(detail)
    };
    let mut rows: Vec<_> = Method::offered(&context.config).into_iter().map(sign_in).collect();
    rows.extend(hosts().iter().filter(|host| host.name != ChatGpt::PROVIDER).map(set_up));
    if context.setup.local.is_some() {
        let embedded = Row::new(Provider::Ready(EMBEDDED.into()), "Embedded model")
            .detail("small, runs here, no key; downloaded once");
        rows.insert(rows.len().min(EMBEDDED_ROW), embedded);
    }
    let ready = |model: &ModelInfo| {
        Row::new(Provider::Ready(model.qualified_id()), model.qualified_id())
            .detail(format!("running, {}", describe(model)))
    };
    rows.splice(..0, catalogue(&context.config).running().await.iter().map(ready));
    Ok(rows)
}

pub(crate) fn save_address(
    SaveAddress { provider, address }: SaveAddress,
    context: &Context,
) -> Outcome<SaveAddress> {
    if !address
        .split_once("://")
        .is_some_and(|(scheme, rest)| matches!(scheme, "http" | "https") && !rest.is_empty())
    {
        return Err(failed("Write an address that starts with http:// or https://."));
    }
    let key = format!("env.{}", host_named(&provider)?.base_url_variable);
    SettingsFile::of(&context.config.places, Scope::User).set(&key, &address.into()).map_err(failed)
}

pub(crate) fn save_key(
    SaveKey { provider, key }: SaveKey,
    Context { config, .. }: &Context,
) -> Outcome<SaveKey> {
    if key.is_empty() && config.env.get(&host_named(&provider)?.key_variable).is_some() {
        return Ok(Vec::new());
    }
    let warnings = KeySlot::of(&provider, config).and_then(|slot| slot.store(&key)).map_err(failed)?;
    Ok(warnings.into_iter().map(Notice::warning).collect())
}

pub(crate) fn check_model(request: CheckModel, context: &Context) -> Outcome<CheckModel> {
    catalogue(&context.config).open(Some(&request.name)).map(drop).map_err(failed)
}

pub(crate) fn choose_model(request: ChooseModel, context: &Context) -> Outcome<ChooseModel> {
    settings::save_default(SaveDefault { key: "model".into(), value: Some(request.name) }, context)
}

fn host_named(name: &str) -> Result<&'static Host, RequestError> {
    hosts()
        .iter()
        .find(|host| host.name == name)
        .ok_or_else(|| failed(format!("There is no provider named {name}.")))
}

fn describe(model: &ModelInfo) -> String {
    let price = model.prices.map(|it| format!(", ${} in, ${} out per million", it.input, it.output));
    format!("{} window{}", tokens(model.window), price.unwrap_or_default())
}
