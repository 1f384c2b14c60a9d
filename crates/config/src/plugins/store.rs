//! nibiru's records of plugins and marketplaces. They have the shapes of Claude Code's, which are never written.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::disk::{self, Readers};
use crate::json::Document;
use crate::{MarketplaceSource, Places, Problem};

pub(super) const INSTALLED_FILE: &str = "installed_plugins.json";
pub(super) const MARKETPLACES_FILE: &str = "known_marketplaces.json";
const INSTALLED_VERSION: u64 = 2;
const MARKETPLACE_VERSION: u64 = 1;

/// The folder `plugins` in nibiru's home.
#[derive(Debug, Clone)]
pub struct PluginStore {
    pub folder: PathBuf,
}

/// A plugin has one of these for each scope and project that it was installed for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Installation {
    #[serde(default)]
    pub scope: String,
    pub install_path: PathBuf,
    pub version: Option<String>,
    pub git_commit_sha: Option<String>,
    /// It was installed for this project only.
    pub project_path: Option<PathBuf>,
    /// Its marketplace's source, or with no marketplace its own. Claude Code does not record it.
    pub origin: Option<MarketplaceSource>,
}

impl PluginStore {
    pub fn of(places: &Places) -> Self {
        Self { folder: places.nibiru_home.join("plugins") }
    }

    /// Changes the records of one plugin, under a lock.
    pub fn update_installations<R>(
        &self,
        id: &str,
        change: impl FnOnce(&mut Vec<Installation>) -> Result<R, Problem>,
    ) -> Result<R, Problem> {
        let path = self.folder.join(INSTALLED_FILE);
        update(&path, |top| {
            check_version(&path, top.entry("version").or_insert(INSTALLED_VERSION.into()))?;
            let table = top.entry("plugins").or_insert(json!({})).as_object_mut();
            let table = table.ok_or_else(|| damaged(&path))?;
            let mut records = records(&path, table.get(id))?;
            let outcome = change(&mut records)?;
            let stored = serde_json::to_value(&records).map_err(|error| Problem::new(&path, error))?;
            match records.is_empty() {
                true => table.shift_remove(id),
                false => table.insert(id.into(), stored),
            };
            Ok(outcome)
        })
    }

    /// Every plugin's id, with its records.
    pub fn installations(&self) -> Result<Vec<(String, Vec<Installation>)>, Problem> {
        let path = self.folder.join(INSTALLED_FILE);
        let Some(document) = Document::read(&path)? else { return Ok(Vec::new()) };
        let top = document.top();
        top.get("version").map_or(Ok(()), |version| check_version(&path, version.value))?;
        let table = top.value["plugins"].as_object().into_iter().flatten();
        table.map(|(id, list)| Ok((id.clone(), records(&path, Some(list))?))).collect()
    }

    pub fn add_marketplace(
        &self,
        name: &str,
        source: &MarketplaceSource,
        location: &Path,
    ) -> Result<(), Problem> {
        let entry = json!({"version": MARKETPLACE_VERSION, "source": source, "installLocation": location.to_string_lossy()});
        update(&self.folder.join(MARKETPLACES_FILE), |top| Ok(top.insert(name.into(), entry))).map(drop)
    }

    pub fn remove_marketplace(&self, name: &str) -> Result<(), Problem> {
        update(&self.folder.join(MARKETPLACES_FILE), |top| Ok(top.shift_remove(name))).map(drop)
    }
}

fn records(path: &Path, list: Option<&Value>) -> Result<Vec<Installation>, Problem> {
    list.map_or(Ok(Vec::new()), Vec::deserialize).map_err(|_| damaged(path))
}

fn check_version(path: &Path, version: &Value) -> Result<(), Problem> {
    if *version == INSTALLED_VERSION {
        return Ok(());
    }
    Err(Problem::new(path, format!("version: this nibiru reads version {INSTALLED_VERSION}; update nibiru")))
}

fn damaged(path: &Path) -> Problem {
    Problem::new(path, "is not as nibiru wrote it; fix or delete the file")
}

fn update<R>(
    path: &Path,
    change: impl FnOnce(&mut Map<String, Value>) -> Result<R, Problem>,
) -> Result<R, Problem> {
    disk::update(path, Readers::Owner, |text| {
        let mut top = Document::parse(path, text)?.top().value.as_object().cloned().unwrap_or_default();
        let outcome = change(&mut top)?;
        Ok((format!("{:#}\n", Value::from(top)), outcome))
    })
}
