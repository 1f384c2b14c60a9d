//! Marketplaces: lists of plugins, and where each is fetched from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::store::MARKETPLACES_FILE;
use super::{ENTRY_FILE, MANIFEST_FILE, Manifest, is_plugin_name};
use crate::json::{Document, Node, or_report};
use crate::{Config, Problem, Scope};

pub const MARKETPLACE_FILE: &str = ".claude-plugin/marketplace.json";

/// Its name and its plugins' names are safe to use as folders' names.
#[derive(Debug, Clone, PartialEq)]
pub struct Marketplace {
    pub name: String,
    pub plugins: Vec<MarketplaceEntry>,
    pub file: PathBuf,
    /// The folder that its plugins' paths start from.
    pub root: PathBuf,
}

#[derive(Debug, Clone, PartialEq)]
pub struct MarketplaceEntry {
    pub name: String,
    pub source: PluginSource,
    /// If false, this entry is the plugin's whole definition.
    pub strict: bool,
    pub manifest: Manifest,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(tag = "source", rename_all = "kebab-case")]
pub enum PluginSource {
    /// A folder inside the marketplace, by its text; symlinks are not resolved.
    #[serde(skip)]
    Folder(PathBuf),
    Github {
        repo: String,
        r#ref: Option<String>,
        sha: Option<String>,
    },
    /// A git repository, or with `path` a folder in one.
    #[serde(rename = "url", alias = "git", alias = "git-subdir")]
    Git {
        url: String,
        path: Option<String>,
        r#ref: Option<String>,
        sha: Option<String>,
    },
    /// npm, an archive or a command.
    #[serde(other)]
    Unsupported,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "source", rename_all = "lowercase")]
pub enum MarketplaceSource {
    Github {
        repo: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        r#ref: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        path: Option<String>,
    },
    Git {
        url: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        r#ref: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        path: Option<String>,
    },
    /// The JSON file itself.
    Url {
        url: String,
        #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
        headers: BTreeMap<String, String>,
    },
    Directory {
        path: PathBuf,
    },
    File {
        path: PathBuf,
    },
    #[serde(other)]
    Unsupported,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KnownMarketplace {
    pub name: String,
    pub source: MarketplaceSource,
    /// Where [`Marketplace::read`] finds it, unless it has yet to be fetched.
    pub location: Option<PathBuf>,
    /// The file that lists it.
    pub listed_in: PathBuf,
}

impl Marketplace {
    /// `path` is the marketplace's folder, or its JSON file. A bad entry costs only itself.
    pub fn read(path: &Path, problems: &mut Vec<Problem>) -> Result<Self, Problem> {
        let file = if path.is_dir() { path.join(MARKETPLACE_FILE) } else { path.to_owned() };
        let document = Document::read(&file)?
            .ok_or_else(|| Problem::new(&file, "no such file, so this is not a marketplace"))?;
        let top = document.top();
        let root = file.ancestors().skip(1).find(|dir| !dir.ends_with(".claude-plugin")).unwrap_or(path);
        let name = name_of(&top)?;
        let list = top.get("plugins").ok_or_else(|| top.problem("needs a list of `plugins`"))?;
        let plugin_root = top.value["metadata"]["pluginRoot"].as_str().unwrap_or_default();
        let mut plugins = Vec::new();
        for node in list.items() {
            let entry = entry(&node, root, plugin_root, problems);
            plugins.extend(or_report(entry, problems));
        }
        Ok(Self { name, plugins, root: root.into(), file })
    }
}

impl MarketplaceEntry {
    /// Where this entry defines the plugin, writes it into the copy at `root`, so that a later change to the
    /// marketplace cannot change what the plugin runs.
    pub fn pin(&self, root: &Path) -> Result<(), Problem> {
        let (manifest, entry) = (root.join(MANIFEST_FILE), root.join(ENTRY_FILE));
        if self.strict && manifest.exists() {
            return Ok(());
        }
        for old in [&manifest, &entry].into_iter().filter(|old| old.symlink_metadata().is_ok()) {
            std::fs::remove_file(old).map_err(|error| Problem::new(old, error))?;
        }
        let text = format!("{:#}\n", serde_json::json!(self.manifest));
        nibiru_host::file::write_private(&entry, text.as_bytes()).map_err(|error| Problem::new(entry, error))
    }
}

impl KnownMarketplace {
    /// Those in nibiru's `plugins/known_marketplaces.json`, then in Claude Code's, then in `extraKnownMarketplaces`.
    pub fn all(config: &Config, problems: &mut Vec<Problem>) -> Vec<Self> {
        let homes = config.places.folders(Scope::User).into_iter().rev();
        let stored = homes.filter_map(|home| {
            or_report(Document::read(&home.join("plugins").join(MARKETPLACES_FILE)), problems)?
        });
        let extra = config.files.iter().rev().filter_map(|file| {
            Some(Document::of(&file.source.path, file.value["extraKnownMarketplaces"].as_object()?.clone()))
        });
        let documents: Vec<Document> = stored.chain(extra).collect();
        let mut all: Vec<Self> = Vec::new();
        for document in &documents {
            for (name, node) in document.top().fields() {
                if all.iter().all(|known| known.name != name) {
                    all.extend(or_report(Self::parse(config, name, &node), problems));
                }
            }
        }
        all
    }

    fn parse(config: &Config, name: &str, node: &Node<'_>) -> Result<Self, Problem> {
        if !is_plugin_name(name) {
            return Err(node.problem("is not a marketplace's name; use letters, digits and `-`"));
        }
        let written = node.get("source").ok_or_else(|| node.problem("needs a `source`"))?;
        let source =
            MarketplaceSource::deserialize(written.value).map_err(|error| written.mismatch(&error))?;
        let location = match &source {
            MarketplaceSource::Directory { path } | MarketplaceSource::File { path } => path.to_str(),
            _ => None,
        };
        let location = node.value["installLocation"].as_str().or(location);
        let location = location.map(|path| config.places.resolve(&config.places.start, path));
        Ok(Self { name: name.into(), source, location, listed_in: node.path.into() })
    }
}

fn entry(
    node: &Node<'_>,
    root: &Path,
    plugin_root: &str,
    problems: &mut Vec<Problem>,
) -> Result<MarketplaceEntry, Problem> {
    let name = name_of(node)?;
    let written = node.get("source").ok_or_else(|| node.problem("needs a `source`"))?;
    let source = match written.value.as_str() {
        Some(text) => {
            let base = if text.starts_with("./") { root.to_owned() } else { root.join(plugin_root) };
            let folder = Some(nibiru_policy::normalize(&base.join(text)))
                .filter(|folder| folder.starts_with(nibiru_policy::normalize(root)));
            PluginSource::Folder(folder.ok_or_else(|| written.problem("is outside the marketplace"))?)
        }
        None => PluginSource::deserialize(written.value).map_err(|error| written.mismatch(&error))?,
    };
    Ok(MarketplaceEntry {
        name,
        source,
        strict: node.value["strict"] != false,
        manifest: node.parse(&[], problems)?,
    })
}

fn name_of(node: &Node<'_>) -> Result<String, Problem> {
    let name = node.value["name"].as_str().filter(|name| is_plugin_name(name));
    name.map(str::to_owned).ok_or_else(|| node.problem("needs a `name` of letters, digits and `-`"))
}
