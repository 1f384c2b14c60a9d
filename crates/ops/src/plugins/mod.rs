//! Installs, switches and removes plugins and marketplaces. Nothing that a source holds is ever run here, and
//! apart from settings nothing is written outside nibiru's `plugins` folder.

mod contents;
mod fetch;
mod install;
mod marketplaces;
mod submodules;
mod tree;

use std::path::Path;

use anyhow::{Context, Result, bail};
use nibiru_config::{Config, Plugin, PluginStore, Scope, SettingsFile};
use serde::Serialize;

pub use self::contents::{Validation, validate};
pub use self::install::{Staged, stage, stage_update};
pub use self::marketplaces::{
    ListedMarketplace, Offer, add_marketplace, marketplaces, offers, remove_marketplace, update_marketplace,
};

/// What stands for the marketplace in the id of a plugin that came straight from a folder or a repository.
const DIRECT: &str = "direct";
const SHORT_COMMIT: usize = 12;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Listed {
    pub id: String,
    pub description: String,
    pub version: Option<String>,
    pub commit: Option<String>,
    pub enabled: bool,
    pub path: String,
    /// `nibiru`, `Claude Code` or `--plugin-dir`.
    pub installed_by: &'static str,
}

impl Listed {
    /// Such as `enabled, 1.2.0, commit 0123456789ab`.
    pub fn state(&self) -> String {
        let parts = [
            Some(if self.enabled { "enabled" } else { "disabled" }.to_owned()),
            self.version.clone(),
            self.commit.as_ref().map(|commit| format!("commit {commit:.SHORT_COMMIT$}")),
            (!self.is_own()).then(|| format!("from {}", self.installed_by)),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }

    /// Whether nibiru installed it, and so can remove it.
    pub fn is_own(&self) -> bool {
        self.installed_by == "nibiru"
    }
}

pub fn list(config: &Config) -> Vec<Listed> {
    let store = PluginStore::of(&config.places);
    let listed = |plugin: &Plugin| Listed {
        id: plugin.id.clone(),
        description: plugin.manifest.description.clone().unwrap_or_default(),
        version: plugin.manifest.version.clone(),
        commit: plugin.installation.as_ref().and_then(|record| record.git_commit_sha.clone()),
        enabled: plugin.enabled,
        path: plugin.root.to_string_lossy().into_owned(),
        installed_by: match plugin.installation {
            None => "--plugin-dir",
            Some(_) if plugin.data_dir.starts_with(&store.folder) => "nibiru",
            Some(_) => "Claude Code",
        },
    };
    config.plugins.iter().map(listed).collect()
}

/// With no scope, it goes to the layer that decides now, else to the user's. Returns what to tell the user.
pub fn set_enabled(config: &Config, name: &str, scope: Option<Scope>, on: bool) -> Result<String> {
    let installed = config.plugins.iter().filter(|plugin| plugin.installation.is_some());
    let id = choose(installed.map(|plugin| plugin.id.as_str()), name)?;
    let deciding = config.get(&switch_key(id)).and_then(|entry| entry.sources.into_iter().next());
    let deciding = Scope::ALL.into_iter().find(|scope| deciding.iter().any(|it| it.layer == scope.layer()));
    // The project's file is shared with others, so it changes only when it is named.
    let own = deciding.map(|scope| if scope == Scope::Project { Scope::Local } else { scope });
    let file = SettingsFile::of(&config.places, scope.or(own).unwrap_or(Scope::User));
    file.set(&switch_key(id), &on.into())?;
    let verb = if on { "Enabled" } else { "Disabled" };
    Ok(format!("{verb} {id} in {}.{}", file.path.display(), obstacle(config, id, on, &file.path)))
}

/// Takes it from one scope, or from all that apply here. Its copy goes with its last record; its data stays.
pub fn uninstall(config: &Config, name: &str, scope: Option<Scope>) -> Result<String> {
    let store = PluginStore::of(&config.places);
    let own = store.installations()?;
    let others = config.plugins.iter().map(|plugin| plugin.id.as_str());
    let id = choose(own.iter().map(|(id, _)| id.as_str()).chain(others), name)?;
    if own.iter().all(|(own, _)| own != id) {
        bail!(
            "nibiru did not install {id}, and leaves its files alone; `nibiru plugin disable {id}` switches it off"
        );
    }
    let scopes = scope.map_or(Scope::ALL.to_vec(), |scope| vec![scope]);
    let is_meant = |record: &nibiru_config::Installation| {
        scopes.iter().any(|scope| record.scope == scope.layer().name())
            && record.project_path.as_ref().is_none_or(|path| path == config.places.project())
    };
    let (removed, left) = store.update_installations(id, |records| {
        Ok((records.extract_if(.., |record| is_meant(record)).count(), records.len()))
    })?;
    if removed == 0 {
        bail!("{id} was installed for another scope or project; uninstall it there");
    }
    for scope in scopes {
        SettingsFile::of(&config.places, scope).unset(&switch_key(id))?;
    }
    if left > 0 {
        return Ok(format!("Uninstalled {id} here. Its files stay for another scope or project."));
    }
    remove_copy(config, id)?;
    let data = config.plugins.iter().find(|plugin| plugin.id == id && plugin.data_dir.exists());
    let data = data.map(|plugin| format!(" Its data stays in {}.", plugin.data_dir.display()));
    Ok(format!("Uninstalled {id}.{}", data.unwrap_or_default()))
}

/// The path follows from the id, so that a damaged record cannot name another folder to delete.
fn remove_copy(config: &Config, id: &str) -> Result<()> {
    let copy = install::copy_path(&PluginStore::of(&config.places), id)?;
    tree::remove(&copy).with_context(|| format!("cannot remove {}", copy.display()))?;
    copy.parent().into_iter().for_each(|market| _ = std::fs::remove_dir(market));
    SettingsFile::of(&config.places, Scope::User).unset(&format!("pluginConfigs.{id}"))?;
    Ok(())
}

/// The one id that `name` stands for, with or without its marketplace.
fn choose<'a>(ids: impl Iterator<Item = &'a str>, name: &str) -> Result<&'a str> {
    let mut found: Vec<_> = ids.filter(|id| *id == name || id.split('@').next() == Some(name)).collect();
    found.sort_unstable();
    found.dedup();
    match found[..] {
        [id] => Ok(id),
        [] => bail!("no plugin `{name}` is installed; `nibiru plugin list` shows those that are"),
        _ => bail!("`{name}` could be {}; give the whole name", found.join(" or ")),
    }
}

fn switch_key(id: &str) -> String {
    format!("enabledPlugins.{id}")
}

/// A sentence on why the switch that was just written to `file` has no effect, or else nothing.
fn obstacle(config: &Config, id: &str, on: bool, file: &Path) -> String {
    let now = config.reload();
    let plugin = now.plugins.iter().find(|plugin| plugin.id == id);
    if plugin.is_some_and(|plugin| plugin.enabled) == on {
        return String::new();
    }
    let deciding = now.get(&switch_key(id)).and_then(|entry| entry.sources.into_iter().next());
    let is_held = now.held_back().iter().any(|item| item.path == file);
    let why = match deciding.filter(|source| source.path != file) {
        _ if is_held => "this folder is not trusted".to_owned(),
        Some(source) => format!("{} overrules it", source.path.display()),
        None => "`nibiru doctor` says why".to_owned(),
    };
    format!(" That has no effect here: {why}.")
}
