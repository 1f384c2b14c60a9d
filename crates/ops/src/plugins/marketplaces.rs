//! Adds, updates and removes marketplaces, and lists what they offer.

use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, bail, ensure};
use nibiru_config::{
    Config, KnownMarketplace, Marketplace, MarketplaceSource, PluginStore, Scope, SettingsFile,
};
use nibiru_protocol::words::counted;
use serde::Serialize;

use super::fetch::{fetch, parse_source};
use super::{DIRECT, remove_copy, switch_key, tree};

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedMarketplace {
    pub name: String,
    pub source: String,
    /// How many plugins it offers, or why it offers none.
    pub state: String,
    pub listed_in: String,
}

/// A plugin that a marketplace lists.
#[derive(Debug, Clone, Serialize)]
pub struct Offer {
    pub id: String,
    pub description: String,
}

pub fn marketplaces(config: &Config) -> Vec<ListedMarketplace> {
    let listed = |known: KnownMarketplace| ListedMarketplace {
        state: match read(config, &known) {
            Ok(marketplace) => plugin_count(&marketplace),
            Err(error) => format!("{error:#}"),
        },
        source: known.source.to_string(),
        listed_in: known.listed_in.to_string_lossy().into_owned(),
        name: known.name,
    };
    known(config).into_iter().map(listed).collect()
}

/// What the marketplaces on this machine list and is not installed. Nothing is fetched.
pub fn offers(config: &Config) -> Vec<Offer> {
    let mut offers = Vec::new();
    for known in known(config) {
        let entries = read(config, &known).map(|marketplace| marketplace.plugins).unwrap_or_default();
        offers.extend(entries.into_iter().map(|entry| Offer {
            id: format!("{}@{}", entry.name, known.name),
            description: entry.manifest.description.unwrap_or_default(),
        }));
    }
    offers.retain(|offer| config.plugins.iter().all(|plugin| plugin.id != offer.id));
    offers
}

/// `typed` is a folder, a JSON file, `owner/repo` or a git URL. Returns what to tell the user.
pub async fn add_marketplace(config: &Config, typed: &str) -> Result<String> {
    let source = parse_source(config, typed)?
        .with_context(|| format!("`{typed}` is not a folder here, nor owner/repo, nor a git URL"))?;
    let (name, marketplace) = take_in(config, &source, None).await?;
    let count = plugin_count(&marketplace);
    Ok(format!("Added the marketplace {name}, with {count}. `nibiru plugin list --available` shows them."))
}

/// Fetches its list again. Installed plugins stay as they are.
pub async fn update_marketplace(config: &Config, name: &str) -> Result<String> {
    let marketplace = open(config, &find(config, name)?, true).await?;
    Ok(format!("The marketplace {name} is up to date, with {}.", plugin_count(&marketplace)))
}

/// Also uninstalls the plugins that nibiru installed from it.
pub fn remove_marketplace(config: &Config, name: &str) -> Result<String> {
    let (store, known) = (PluginStore::of(&config.places), find(config, name)?);
    let listed_in = known.listed_in.display();
    ensure!(known.listed_in.starts_with(&store.folder), "{name} is listed in {listed_in}; remove it there");
    let mut said = format!("Removed the marketplace {name}.");
    for (id, _) in store.installations()?.iter().filter(|(id, _)| id.ends_with(&format!("@{name}"))) {
        store.update_installations(id, |records| Ok(std::mem::take(records)))?;
        remove_copy(config, id)?;
        for scope in Scope::ALL {
            SettingsFile::of(&config.places, scope).unset(&switch_key(id))?;
        }
        said += &format!(" Uninstalled {id}.");
    }
    store.remove_marketplace(name)?;
    tree::remove(&clone_path(&store, name))?;
    Ok(said)
}

pub(super) fn known(config: &Config) -> Vec<KnownMarketplace> {
    KnownMarketplace::all(config, &mut Vec::new())
}

pub(super) fn find(config: &Config, name: &str) -> Result<KnownMarketplace> {
    known(config).into_iter().find(|known| known.name == name).with_context(|| {
        format!("there is no marketplace `{name}`; add it with `nibiru plugin marketplace add`")
    })
}

/// Reads it, after fetching it if `fresh` is set or it is not on this machine yet.
pub(super) async fn open(config: &Config, known: &KnownMarketplace, fresh: bool) -> Result<Marketplace> {
    let is_here = known.location.as_ref().is_some_and(|location| location.exists());
    if is_repository(&known.source) && (fresh || !is_here) {
        return Ok(take_in(config, &known.source, Some(&known.name)).await?.1);
    }
    read(config, known)
}

pub(super) fn is_repository(source: &MarketplaceSource) -> bool {
    matches!(source, MarketplaceSource::Git { .. } | MarketplaceSource::Github { .. })
}

fn read(config: &Config, known: &KnownMarketplace) -> Result<Marketplace> {
    config.check_marketplace(&known.source).map_err(Error::msg)?;
    match &known.location {
        Some(location) => Ok(Marketplace::read(location, &mut Vec::new())?),
        None if is_repository(&known.source) => {
            bail!("not fetched yet; run `nibiru plugin marketplace update {}`", known.name)
        }
        None => bail!("cannot fetch {}: nibiru fetches only folders and git repositories", known.source),
    }
}

/// Fetches and records it, under `name` or else its own.
async fn take_in(
    config: &Config,
    source: &MarketplaceSource,
    name: Option<&str>,
) -> Result<(String, Marketplace)> {
    config.check_marketplace(source).map_err(Error::msg)?;
    let store = PluginStore::of(&config.places);
    let scratch = tree::scratch(&store)?;
    let fetched = fetch(config, source, None, scratch.path()).await?;
    let inner = |path: &Path| path.strip_prefix(&fetched.boundary).unwrap_or(path).to_owned();
    let marketplace = Marketplace::read(&fetched.path, &mut Vec::new()).map_err(|problem| {
        Error::new(nibiru_config::Problem { path: inner(&problem.path), ..problem })
            .context(source.to_string())
    })?;
    if name.is_none() {
        check_name(config, &marketplace.name, source)?;
    }
    let name = name.unwrap_or(&marketplace.name).to_owned();
    let mut location = fetched.path.clone();
    if fetched.commit.is_some() {
        let clone = clone_path(&store, &name);
        tree::swap(&fetched.boundary, &clone, scratch.path())?;
        location = clone.join(inner(&fetched.path)).components().collect();
    }
    store.add_marketplace(&name, source, &location)?;
    Ok((name, Marketplace::read(&location, &mut Vec::new())?))
}

/// A marketplace chooses its own name, and must not get the updates of another's plugins by it.
fn check_name(config: &Config, name: &str, source: &MarketplaceSource) -> Result<()> {
    ensure!(![DIRECT, "inline"].contains(&name), "a marketplace cannot have the name `{name}`");
    match find(config, name) {
        Ok(known) if known.source != *source => {
            bail!("there is already a marketplace `{name}`, from {}; remove that one first", known.source)
        }
        _ => Ok(()),
    }
}

fn clone_path(store: &PluginStore, name: &str) -> PathBuf {
    store.folder.join("marketplaces").join(name)
}

fn plugin_count(marketplace: &Marketplace) -> String {
    counted(marketplace.plugins.len(), "plugin")
}
