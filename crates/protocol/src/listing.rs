//! What the server lists for a screen to show: settings, memory, skills, providers, plugins and sessions.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::styled;
use crate::words::visible;

/// Names something that the server holds for one client, until that client confirms or discards it.
pub type Token = u64;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Row<T> {
    pub value: T,
    pub label: String,
    pub detail: String,
    /// Searched, but not shown.
    pub keywords: String,
}

impl<T> Row<T> {
    pub fn new(value: T, label: impl Into<String>) -> Self {
        Self { value, label: label.into(), detail: String::new(), keywords: String::new() }
    }

    pub fn detail(self, detail: impl Into<String>) -> Self {
        Self { detail: detail.into(), ..self }
    }

    pub fn keywords(self, keywords: impl Into<String>) -> Self {
        Self { keywords: keywords.into(), ..self }
    }

    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Row<U> {
        Row { value: change(self.value), label: self.label, detail: self.detail, keywords: self.keywords }
    }
}

/// Names, each with its value.
pub type Facts = Vec<(String, String)>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Completions {
    pub paths: Vec<String>,
    /// The project is still being walked, so asking again may find more.
    pub is_partial: bool,
    /// The query itself names a file.
    pub is_file: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    pub key: String,
    pub about: String,
    pub shape: SettingShape,
    /// As text; `None` if it is not set. A table shows only its keys, since its values may be secrets.
    pub value: Option<String>,
    /// Those that set it.
    pub files: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum SettingShape {
    Switch {
        is_on: bool,
    },
    Choice(Vec<String>),
    Text,
    /// A list or a table, which is edited in this file.
    Many(PathBuf),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum MemoryItem {
    Instructions(PathBuf),
    /// A glob of instruction files that are switched off.
    Excluded(String),
    Note(PathBuf),
    KeepNotes(bool),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SkillInfo {
    pub name: String,
    pub facts: Facts,
    pub file: Option<PathBuf>,
    pub is_off: bool,
    /// The other values that its `skillOverrides` setting could have.
    pub visibilities: Vec<Row<String>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AgentInfo {
    pub facts: Facts,
    /// Its file, or why it has none to edit.
    pub file: Result<PathBuf, String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TrustReview {
    pub token: Token,
    pub folder: String,
    /// Otherwise it is a trusted folder that has gained these items.
    pub is_new_folder: bool,
    pub items: Vec<HeldItem>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct HeldItem {
    pub what: String,
    pub detail: String,
    /// It starts a program; any other only sets something.
    pub runs: bool,
}

/// A way to get a model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Provider {
    /// A model that works as things are.
    Ready(String),
    SignIn {
        name: String,
        title: String,
    },
    SetUp(ProviderSetup),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ProviderSetup {
    pub name: String,
    pub title: String,
    pub needs_key: bool,
    /// If the user has to give an address: the variable that it is saved as, and what to start from.
    pub address: Option<(String, String)>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum PluginItem {
    Installed { is_enabled: bool, is_removable: bool },
    Marketplace,
    Offered,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum PluginAction {
    Install,
    Update,
    Uninstall,
    Enable,
    Disable,
    AddMarketplace,
    UpdateMarketplace,
    RemoveMarketplace,
}

impl PluginAction {
    pub fn fetches(self) -> bool {
        matches!(self, Self::Install | Self::Update | Self::AddMarketplace | Self::UpdateMarketplace)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum PluginOutcome {
    Done(String),
    /// The plugin is fetched, and waits for a yes to all that it holds.
    Confirm {
        token: Token,
        title: String,
        sections: Vec<Section>,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredSession {
    pub id: String,
    pub facts: Facts,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Inspected {
    /// The whole session, in sections.
    Timeline(Vec<Vec<styled::Row>>),
    Page {
        title: String,
        rows: Vec<styled::Row>,
    },
    Saved(String),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct UsageTables {
    pub title: String,
    pub notes: Vec<String>,
    /// The lines of each, its heading first.
    pub tables: Vec<Vec<String>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SuggestedRule {
    pub rule: String,
    pub examples: Vec<String>,
    /// Ask rules that go with it.
    pub asks: Vec<String>,
}

/// A titled table. Each cell is one line, with the characters that could steer a terminal spelled out.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Section {
    pub title: String,
    pub rows: Vec<(String, String)>,
}

impl Section {
    pub fn new(title: &str, rows: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Self {
        let rows = rows.into_iter().map(|(name, text)| (visible(name.as_ref()), visible(text.as_ref())));
        Self { title: visible(title), rows: rows.collect() }
    }
}
