//! A plugin: its manifest, where its parts are, and its variables.

mod allowed;
mod hooks;
pub(crate) mod installed;
pub(crate) mod marketplace;
pub(crate) mod store;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::disk::Watch;
use crate::json::{Document, or_report};
use crate::settings::view::MASK;
use crate::{Config, Installation, Problem};

const MANIFEST_FILE: &str = ".claude-plugin/plugin.json";
/// In an installed copy with no manifest: its marketplace's entry, as it was when the user agreed.
const ENTRY_FILE: &str = ".claude-plugin/entry.json";
/// A manifest's field, and the file or folder that stands for it.
const UNSUPPORTED: [(&str, &str); 3] =
    [("monitors", "monitors"), ("workflows", "workflows"), ("themes", "themes")];

#[derive(Clone, PartialEq)]
pub struct Plugin {
    /// `name@marketplace`, or `name@inline` from `--plugin-dir`.
    pub id: String,
    /// What its skills, agents and servers are prefixed with.
    pub name: String,
    pub enabled: bool,
    pub root: PathBuf,
    /// For what it keeps across updates. It may not exist yet.
    pub data_dir: PathBuf,
    /// Its `bin` folder, for the shell's `PATH`.
    pub bin_dir: Option<PathBuf>,
    pub manifest: Manifest,
    /// `None` for one from `--plugin-dir`.
    pub installation: Option<Installation>,
    pub(crate) skills: Vec<PathBuf>,
    pub(crate) commands: Vec<PathBuf>,
    pub(crate) agents: Vec<PathBuf>,
    pub(crate) output_styles: Vec<PathBuf>,
    pub(crate) lsp_servers: BTreeMap<String, crate::LspServer>,
    /// The user's values, over the manifest's defaults.
    options: BTreeMap<String, String>,
}

/// `.claude-plugin/plugin.json`, or the same fields in a marketplace's entry.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Manifest {
    pub name: Option<String>,
    pub display_name: Option<String>,
    pub version: Option<String>,
    pub description: Option<String>,
    pub homepage: Option<String>,
    pub license: Option<String>,
    pub keywords: Vec<String>,
    /// Whether it loads when `enabledPlugins` does not name it.
    pub default_enabled: bool,
    pub user_config: BTreeMap<String, PluginOption>,
    /// Names, or objects with `name` and `version`.
    pub dependencies: Vec<Value>,
    /// The other fields, among them the paths of its parts.
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, expecting = "an object")]
pub struct PluginOption {
    pub title: Option<String>,
    pub description: Option<String>,
    /// It is given to hooks and servers, and never put in text for the model.
    pub sensitive: bool,
    pub required: bool,
    pub default: Option<Value>,
}

impl Manifest {
    /// The manifest of the plugin at `root`, which need not have one.
    pub fn read(root: &Path, problems: &mut Vec<Problem>) -> Result<Option<Self>, Problem> {
        Document::read(&root.join(MANIFEST_FILE))?
            .map(|document| document.top().parse(&["name"], problems))
            .transpose()
    }
}

impl Plugin {
    /// Finds the parts of an enabled plugin, and its options.
    fn open(&mut self, config: &Config, problems: &mut Vec<Problem>) {
        self.commands = self.paths("commands", problems).unwrap_or_else(|| vec![self.root.join("commands")]);
        self.agents = self.paths("agents", problems).unwrap_or_else(|| vec![self.root.join("agents")]);
        self.output_styles =
            self.paths("outputStyles", problems).unwrap_or_else(|| vec![self.root.join("output-styles")]);
        self.skills = self.paths("skills", problems).unwrap_or_default();
        // Marketplace entries that share one folder each pick their skills from it.
        let picks_skills = !self.skills.is_empty() && !self.root.join(MANIFEST_FILE).exists();
        let is_one_skill = self.root.join("SKILL.md").is_file() && !self.root.join("skills").exists();
        let default = if is_one_skill { self.root.clone() } else { self.root.join("skills") };
        if !picks_skills && !self.skills.contains(&default) {
            self.skills.retain(|path| path.parent() != Some(&default) || !path.join("SKILL.md").is_file());
            self.skills.insert(0, default);
        }
        self.bin_dir = Some(self.root.join("bin")).filter(|dir| dir.is_dir());

        let chosen =
            config.settings.plugin_configs.get(&self.id).or(config.settings.plugin_configs.get(&self.name));
        for (key, option) in &self.manifest.user_config {
            match chosen.and_then(|chosen| chosen.options.get(key)).or(option.default.as_ref()) {
                Some(value) => _ = self.options.insert(key.clone(), option_text(value)),
                None if option.required => {
                    let message =
                        format!("needs `{key}`; set it under pluginConfigs.\"{}\".options", self.id);
                    problems.push(config.about_the_setup(self.problem(message)));
                }
                None => {}
            }
        }
        for part in ["skills", "commands", "agents", "hooks"] {
            let path = self.root.join(MANIFEST_FILE).with_file_name(part);
            if !self.manifest.rest.contains_key(part) && path.exists() {
                problems.push(Problem::new(path, "is not read; move it up, beside `.claude-plugin`"));
            }
        }
        for (field, file) in UNSUPPORTED {
            if self.manifest.rest.contains_key(field) || self.root.join(file).exists() {
                problems.push(self.problem(format!("its {field} are not supported")).into_note());
            }
        }
    }

    /// `CLAUDE_PLUGIN_ROOT`, `CLAUDE_PLUGIN_DATA` and each `user_config.KEY`.
    pub(crate) fn variables(&self, with_secrets: bool) -> Vec<(String, String)> {
        let folders = [("CLAUDE_PLUGIN_ROOT", &self.root), ("CLAUDE_PLUGIN_DATA", &self.data_dir)];
        let folders = folders.map(|(name, path)| (name.to_owned(), path.to_string_lossy().into_owned()));
        let options = self.options.iter().filter(|(key, _)| with_secrets || !self.is_secret(key));
        folders
            .into_iter()
            .chain(options.map(|(key, value)| (format!("user_config.{key}"), value.clone())))
            .collect()
    }

    fn is_secret(&self, key: &str) -> bool {
        self.manifest.user_config.get(key).is_some_and(|option| option.sensitive)
    }

    /// The default file, and what the manifest's `field` names or holds: a path, an object, or a list of them.
    pub(crate) fn documents(
        &self,
        field: &str,
        default: &str,
        watch: &mut Watch,
        problems: &mut Vec<Problem>,
    ) -> Vec<Document> {
        let default = self.root.join(default);
        let mut paths = self.paths(field, problems).unwrap_or_default();
        paths.retain(|path| *path != default);
        paths.insert(0, default);
        paths.retain(|path| watch.add(path));
        let mut documents: Vec<_> =
            paths.iter().filter_map(|path| or_report(Document::read(path), problems)?).collect();
        let inline = self.items(field).iter().filter_map(Value::as_object);
        documents.extend(inline.map(|fields| Document::of(&self.root.join(MANIFEST_FILE), fields.clone())));
        documents
    }

    /// The paths in a manifest's field, or `None` if it has none.
    fn paths(&self, field: &str, problems: &mut Vec<Problem>) -> Option<Vec<PathBuf>> {
        let written: Vec<&str> = self.items(field).iter().filter_map(Value::as_str).collect();
        let inside = |text: &&str| {
            let path = nibiru_policy::normalize(
                &self.root.join(text.strip_prefix("${CLAUDE_PLUGIN_ROOT}/").unwrap_or(text)),
            );
            let trouble =
                if !path.starts_with(&self.root) { "is outside the plugin" } else { "does not exist" };
            let is_good = path.starts_with(&self.root) && path.exists();
            problems.extend((!is_good).then(|| self.problem(format!("{field}: `{text}` {trouble}"))));
            is_good.then_some(path)
        };
        (!written.is_empty()).then(|| written.iter().filter_map(inside).collect())
    }

    fn items(&self, field: &str) -> &[Value] {
        match self.manifest.rest.get(field) {
            Some(Value::Array(items)) => items,
            other => other.map(std::slice::from_ref).unwrap_or_default(),
        }
    }

    fn problem(&self, message: String) -> Problem {
        Problem::new(
            Some(self.root.join(MANIFEST_FILE)).filter(|path| path.exists()).unwrap_or(self.root.clone()),
            message,
        )
    }
}

/// Leaves out the options, which may hold keys.
impl std::fmt::Debug for Plugin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Plugin").field("id", &self.id).field("root", &self.root).finish_non_exhaustive()
    }
}

impl Config {
    pub fn enabled_plugins(&self) -> impl Iterator<Item = &Plugin> {
        self.plugins.iter().filter(|plugin| plugin.enabled)
    }

    /// For text that is shown, such as a hook's arguments, in which a `sensitive` option may have been filled in.
    pub fn without_plugin_secrets(&self, text: String) -> String {
        let secrets = self.plugins.iter().flat_map(|plugin| {
            plugin.options.iter().filter(|(key, value)| plugin.is_secret(key) && !value.is_empty())
        });
        secrets.fold(text, |text, (_, secret)| text.replace(secret, MASK))
    }

    /// A value that the user has yet to set is no fault of a plugin that is only being looked at.
    pub(crate) fn about_the_setup(&self, problem: Problem) -> Problem {
        if self.is_preview { problem.into_note() } else { problem }
    }

    /// The variables that may be put in text for the model.
    pub(crate) fn text_variables(&self, plugin: Option<&Plugin>) -> Vec<(String, String)> {
        let mut variables = plugin.map(|plugin| plugin.variables(false)).unwrap_or_default();
        variables.push(("CLAUDE_PROJECT_DIR".into(), self.places.start.to_string_lossy().into_owned()));
        variables
    }
}

fn option_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(option_text).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}

/// Such a name is safe as a folder's name and as a prefix.
pub fn is_plugin_name(name: &str) -> bool {
    !name.is_empty()
        && !name.starts_with(['.', '-'])
        && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
}
