//! The types of single settings that take several forms, or one of a few words.

use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::hooks::seconds;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(from = "CheckForm")]
pub struct Check {
    pub command: String,
    /// Globs from the start directory. If there are any, the check runs only when a matching file changed.
    pub paths: Vec<String>,
    pub timeout: Option<std::time::Duration>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected a command, or an object with `command` and perhaps `paths` and `timeout`"
)]
enum CheckForm {
    Command(String),
    Object {
        command: String,
        /// The check runs only when a file that matches one of these globs changed.
        #[serde(default)]
        paths: Vec<String>,
        /// In seconds.
        timeout: Option<f64>,
    },
}

impl From<CheckForm> for Check {
    fn from(form: CheckForm) -> Self {
        match form {
            CheckForm::Command(command) => Self { command, paths: Vec::new(), timeout: None },
            CheckForm::Object { command, paths, timeout } => {
                Self { command, paths, timeout: timeout.and_then(seconds) }
            }
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", expecting = "an object with a `command`")]
pub struct StatusLine {
    pub command: String,
    /// Columns to indent by.
    #[serde(default)]
    pub padding: u16,
    /// Runs it again after this many seconds.
    pub refresh_interval: Option<f64>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected true, false, or an object with `commit` and `pr`")]
pub enum Attribution {
    Switch(bool),
    Lines { commit: Option<String>, pr: Option<String> },
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected true, false, or a list of skills, agents, hooks and mcp")]
pub enum PluginOnly {
    All(bool),
    Listed(Vec<Customization>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Customization {
    Skills,
    Agents,
    Hooks,
    Mcp,
}

/// Picks MCP servers by name, by exact command line, or by a URL in which `*` matches any text.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ServerPattern {
    #[serde(rename = "serverName")]
    Name(String),
    #[serde(rename = "serverCommand")]
    Command(Vec<String>),
    #[serde(rename = "serverUrl")]
    Url(String),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(expecting = "an object with a `path`")]
pub struct CredentialFile {
    pub path: PathBuf,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(expecting = "an object with a `name`")]
pub struct CredentialVariable {
    pub name: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Disable {
    Disable,
}

/// The keys of the prompt's editor.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum EditorMode {
    #[default]
    #[serde(alias = "emacs")]
    Normal,
    Vim,
}

/// `fresh` branches from the remote's default branch, `head` from the current commit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum BaseRef {
    #[default]
    Fresh,
    Head,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SkillOverride {
    On,
    NameOnly,
    UserInvocableOnly,
    Off,
}

/// A name that a process can be given.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
pub(crate) struct VariableName(String);

impl TryFrom<String> for VariableName {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        if is_variable_name(&name) {
            Ok(Self(name))
        } else {
            Err("a variable's name cannot contain `=` or a space")
        }
    }
}

pub(crate) fn is_variable_name(name: &str) -> bool {
    !name.is_empty() && !name.contains(|c: char| c == '=' || c.is_whitespace() || c.is_control())
}

/// Text, which may be written as a number or a boolean.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(extend("type" = ["string", "number", "boolean"]))]
pub(crate) struct Scalar(pub(crate) String);

impl TryFrom<Value> for Scalar {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value {
            Value::String(text) if text.contains('\0') => Err("holds a NUL character; remove it"),
            Value::String(text) => Ok(Self(text)),
            Value::Bool(_) | Value::Number(_) => Ok(Self(value.to_string())),
            _ => Err("expected a string"),
        }
    }
}

/// It may be a key.
impl fmt::Debug for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("…")
    }
}

pub(crate) fn effort_named(name: &str) -> Result<String, String> {
    let efforts = nibiru_model::Effort::ALL.map(nibiru_model::Effort::name);
    let found = efforts.into_iter().find(|effort| name.eq_ignore_ascii_case(effort));
    found.map(str::to_owned).ok_or_else(|| format!("found `{name}`, expected one of {}", efforts.join(", ")))
}

pub(super) fn effort<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let name = Option::<String>::deserialize(deserializer)?;
    name.map(|name| effort_named(&name).map_err(D::Error::custom)).transpose()
}
