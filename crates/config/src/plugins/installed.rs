//! Finds plugins: those of `--plugin-dir`, then nibiru's, then Claude Code's, each loaded where it lies.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use super::store::INSTALLED_FILE;
use super::{ENTRY_FILE, MANIFEST_FILE, Manifest, Plugin, is_plugin_name};
use crate::disk::Watch;
use crate::json::{Document, or_report};
use crate::places::real;
use crate::{
    Config, Flags, Hook, Installation, KnownMarketplace, Marketplace, MarketplaceSource, Problem, Scope,
};

#[derive(Default)]
pub(crate) struct Found {
    pub(crate) plugins: Vec<Plugin>,
    pub(crate) hooks: Vec<Hook>,
    /// The main thread's agent, from a plugin's `settings.json`.
    pub(crate) agent: Option<String>,
    pub(crate) problems: Vec<Problem>,
    marketplaces: HashMap<String, Option<Marketplace>>,
}

pub(crate) fn find(config: &Config, watch: &mut Watch) -> Found {
    let mut found = Found::default();
    for dir in config.flags.plugin_dirs.iter().filter(|_| !config.settings.disable_sideload_flags) {
        let root = real(&config.places.resolve(&config.places.start, &dir.to_string_lossy()));
        found.add(config, None, None, root, &config.places.nibiru_home, watch);
    }
    if !config.flags.bare {
        config
            .places
            .folders(Scope::User)
            .iter()
            .rev()
            .for_each(|home| found.installed_in(config, home, watch));
        found.note_missing(config);
    }
    found
}

impl Config {
    /// What would load from the plugin at `root` if it were switched on, whatever the settings say about hooks.
    /// Its problems are the plugin's alone. With no id it is read as for `--plugin-dir`.
    pub fn with_only_plugin(&self, id: Option<&str>, root: &Path) -> Self {
        let flags = Flags { bare: true, setting_sources: Some(Vec::new()), ..Flags::default() };
        let mut config = Self::load(&self.places, &flags);
        config.is_preview = true;
        config.settings = crate::Settings {
            plugin_configs: self.settings.plugin_configs.clone(),
            enabled_plugins: id.map(|id| (id.to_owned(), true)).into_iter().collect(),
            ..Default::default()
        };
        let mut found = Found::default();
        found.add(&config, id, None, root.into(), &self.places.nibiru_home, &mut Watch::default());
        (config.plugins, config.problems, config.settings.agent) =
            (found.plugins, found.problems, found.agent);
        config.hooks = found.hooks.into_iter().collect();
        config
    }
}

/// Why managed settings rule out a plugin that is installed already.
fn refusal(config: &Config, id: &str, record: &Installation) -> Option<String> {
    if !config.restricts_marketplaces() {
        return None;
    }
    let listed = || {
        let mut all = KnownMarketplace::all(config, &mut Vec::new()).into_iter();
        all.find(|known| id.split_once('@').is_some_and(|(_, name)| name == known.name)).map(|it| it.source)
    };
    let source = record.origin.clone().or_else(listed).unwrap_or(MarketplaceSource::Unsupported);
    config.check_marketplace(&source).err()
}

impl Found {
    fn installed_in(&mut self, config: &Config, home: &Path, watch: &mut Watch) {
        let path = home.join("plugins").join(INSTALLED_FILE);
        watch.add(&path);
        let Some(Some(document)) = or_report(Document::read(&path), &mut self.problems) else { return };
        let Some(table) = document.top().get("plugins") else { return };
        let is_here =
            |path: &PathBuf| config.places.start.starts_with(path) || config.places.project() == path;
        for (id, entries) in table.fields() {
            let entries =
                entries.items().into_iter().map(|entry| entry.parse(&["installPath"], &mut Vec::new()));
            let mut entries: Vec<Installation> =
                entries.filter_map(|entry| or_report(entry, &mut self.problems)).collect();
            // One that settings switch on here loads even if it was installed from another project.
            let is_on = config.settings.enabled_plugins.get(id) == Some(&true);
            entries.retain(|entry| is_on || entry.project_path.as_ref().is_none_or(is_here));
            let nearest = entries.into_iter().max_by_key(|entry| {
                entry.project_path.as_ref().map_or(1, |path| 2 * u8::from(is_here(path)))
            });
            if let Some(entry) = nearest.filter(|_| self.plugins.iter().all(|plugin| plugin.id != id)) {
                let root = home.join("plugins").join(&entry.install_path);
                self.add(config, Some(id), Some(entry), root, home, watch);
            }
        }
    }

    /// A plugin from `--plugin-dir` has no id and no record.
    fn add(
        &mut self,
        config: &Config,
        id: Option<&str>,
        installation: Option<Installation>,
        root: PathBuf,
        home: &Path,
        watch: &mut Watch,
    ) {
        let switch = id.map_or(Some(true), |id| config.settings.enabled_plugins.get(id).copied());
        let mut problems = Vec::new();
        watch.add(&root.join(MANIFEST_FILE));
        let manifest = match Manifest::read(&root, &mut problems) {
            _ if !root.is_dir() => {
                Err(Problem::new(&root, "is not a folder, so no plugin loads from it; install or unpack it"))
            }
            Ok(None) if root.join(ENTRY_FILE).exists() => {
                Document::read(&root.join(ENTRY_FILE)).and_then(|entry| {
                    entry.map_or(Ok(Manifest::default()), |it| it.top().parse(&[], &mut problems))
                })
            }
            Ok(None) if switch == Some(true) && installation.is_some() => {
                Ok(id.and_then(|id| self.marketplace_entry(config, id)).unwrap_or_default())
            }
            other => other.map(Option::unwrap_or_default),
        };
        let mut manifest = match manifest {
            Ok(manifest) => manifest,
            Err(problem) => {
                return self.problems.push(if switch == Some(true) { problem } else { problem.into_note() });
            }
        };
        manifest.version = manifest.version.or_else(|| installation.as_ref()?.version.clone());
        let folder = root.file_name().unwrap_or_default().to_string_lossy();
        let name = manifest
            .name
            .as_deref()
            .or(id.and_then(|id| id.split('@').next()))
            .unwrap_or(&folder)
            .replace(' ', "-");
        if !is_plugin_name(&name) {
            return self.problems.push(Problem::new(
                root,
                format!("`{name}` is not a plugin's name; use letters, digits and `-`"),
            ));
        }
        let id = id.map_or_else(|| format!("{name}@inline"), str::to_owned);
        let winner = self.plugins.iter().find(|plugin| plugin.enabled && plugin.name == name);
        self.problems.extend(
            winner.map(|it| Problem::new(&root, format!("is shadowed by {}", it.root.display())).into_note()),
        );
        let is_wanted = switch.unwrap_or(manifest.default_enabled) && winner.is_none();
        let refusal =
            installation.as_ref().filter(|_| is_wanted).and_then(|record| refusal(config, &id, record));
        self.problems.extend(refusal.iter().map(|why| Problem::new(&root, format!("does not load: {why}"))));
        let mut plugin = Plugin {
            enabled: is_wanted && refusal.is_none(),
            installation,
            data_dir: home
                .join("plugins/data")
                .join(id.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-")),
            id,
            name,
            root,
            manifest,
            bin_dir: None,
            skills: Vec::new(),
            commands: Vec::new(),
            agents: Vec::new(),
            output_styles: Vec::new(),
            lsp_servers: BTreeMap::new(),
            options: BTreeMap::new(),
        };
        if plugin.enabled {
            plugin.open(config, &mut problems);
            plugin.lsp_servers = plugin.read_lsp_servers(watch, &mut problems);
            self.hooks.extend(plugin.hooks(watch, &mut problems));
            let settings =
                or_report(Document::read(&plugin.root.join("settings.json")), &mut problems).flatten();
            self.agent =
                self.agent.take().or_else(|| Some(settings?.top().get("agent")?.value.as_str()?.to_owned()));
            self.problems.append(&mut problems);
        }
        self.plugins.push(plugin);
    }

    /// A plugin with no manifest may be defined by its marketplace.
    fn marketplace_entry(&mut self, config: &Config, id: &str) -> Option<Manifest> {
        let (name, market) = id.split_once('@')?;
        let marketplace = self.marketplaces.entry(market.to_owned()).or_insert_with(|| {
            let known = KnownMarketplace::all(config, &mut Vec::new())
                .into_iter()
                .find(|known| known.name == market)?;
            Marketplace::read(&known.location?, &mut Vec::new()).ok()
        });
        marketplace
            .as_ref()?
            .plugins
            .iter()
            .find(|entry| entry.name == name)
            .map(|entry| entry.manifest.clone())
    }

    fn note_missing(&mut self, config: &Config) {
        let wanted = config.settings.enabled_plugins.iter().filter(|(_, on)| **on).map(|(id, _)| id);
        for id in wanted.filter(|id| self.plugins.iter().all(|plugin| plugin.id != **id)) {
            let file = config.files.iter().rfind(|file| file.value["enabledPlugins"].get(id).is_some());
            let message =
                format!("enabledPlugins: `{id}` is not installed; run `nibiru plugin install {id}`");
            self.problems.extend(file.map(|file| Problem::new(&file.source.path, message).into_note()));
        }
    }
}
