//! What is installed, what is on offer, and the marketplaces.

use super::failed;
use nibiru_config::Scope;
use nibiru_ops::plugins;
use nibiru_ops::plugins::Staged;
use nibiru_protocol::request::{ChangePlugins, ConfirmPlugin, ListPlugins};
use nibiru_protocol::{PluginAction, PluginItem, PluginOutcome, RequestError, Row};

use super::pending::Offer;
use super::{Context, Outcome, excerpt};

pub(crate) fn list(_: ListPlugins, Context { config, .. }: &Context) -> Outcome<ListPlugins> {
    let mut rows = Vec::new();
    for plugin in plugins::list(config) {
        let item = PluginItem::Installed { is_enabled: plugin.enabled, is_removable: plugin.is_own() };
        rows.push(Row::new(item, &plugin.id).detail(format!(
            "[{}] {}",
            plugin.state(),
            excerpt(&plugin.description)
        )));
    }
    for market in plugins::marketplaces(config) {
        rows.push(Row::new(PluginItem::Marketplace, market.name).detail(format!(
            "[marketplace] {}: {}",
            market.source,
            excerpt(&market.state)
        )));
    }
    for offer in plugins::offers(config) {
        rows.push(
            Row::new(PluginItem::Offered, offer.id)
                .detail(format!("[not installed] {}", excerpt(&offer.description))),
        );
    }
    Ok(rows)
}

pub(crate) async fn change(
    ChangePlugins { action, name }: ChangePlugins,
    context: Context,
) -> Outcome<ChangePlugins> {
    let config = &context.config;
    let done = match action {
        PluginAction::Install => {
            return Ok(ask(plugins::stage(config, &name).await.map_err(failed)?, false, &context));
        }
        PluginAction::Update => match plugins::stage_update(config, &name).await.map_err(failed)? {
            Some(staged) => return Ok(ask(staged, true, &context)),
            None => Ok("It is up to date.".into()),
        },
        PluginAction::Uninstall => plugins::uninstall(config, &name, None),
        PluginAction::Enable | PluginAction::Disable => {
            plugins::set_enabled(config, &name, None, action == PluginAction::Enable)
        }
        PluginAction::AddMarketplace => plugins::add_marketplace(config, &name).await,
        PluginAction::UpdateMarketplace => plugins::update_marketplace(config, &name).await,
        PluginAction::RemoveMarketplace => plugins::remove_marketplace(config, &name),
    };
    done.map(PluginOutcome::Done).map_err(failed)
}

pub(crate) fn confirm(
    request: ConfirmPlugin,
    Context { config, pending, .. }: &Context,
) -> Outcome<ConfirmPlugin> {
    let Some(Offer::Plugin { staged, is_update }) = pending.take(request.token) else {
        return Err(RequestError::NotOpen);
    };
    let done = if is_update { staged.update(config) } else { staged.install(config, Scope::User, &[]) };
    done.map(PluginOutcome::Done).map_err(failed)
}

fn ask(staged: Staged, is_update: bool, context: &Context) -> PluginOutcome {
    let title = format!("{} {}?", if is_update { "Update" } else { "Install" }, staged.id);
    let sections = staged.sections.clone();
    PluginOutcome::Confirm {
        token: context.pending.hold(Offer::Plugin { staged: Box::new(staged), is_update }),
        title,
        sections,
    }
}
