//! `nibiru config`

use anyhow::{Context, Error, Result, bail};
use nibiru_config::{Entry, Places, Scope, SettingsFile};
use serde_json::Value;

use super::{load_config, say};
use crate::args::ConfigArgs;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Print the value in force, such as permissions.defaultMode
    Get {
        /// A setting, with dots between its levels
        key: String,
        #[command(flatten)]
        config: ConfigArgs,
    },
    /// Write a value to one of nibiru's own settings files
    Set {
        /// A setting, with dots between its levels
        key: String,
        /// JSON, or plain text
        #[arg(allow_hyphen_values = true)]
        value: String,
        #[command(flatten)]
        scope: ScopeArg,
    },
    /// Remove a value from one of nibiru's own settings files
    Unset {
        /// A setting, with dots between its levels
        key: String,
        #[command(flatten)]
        scope: ScopeArg,
    },
    /// Print every value that is set, with its file
    List {
        #[command(flatten)]
        config: ConfigArgs,
    },
    /// Print the JSON Schema of a settings file, for editors
    Schema,
}

#[derive(clap::Args)]
pub(crate) struct ScopeArg {
    /// user, project or local
    #[arg(short, long, default_value = "user")]
    scope: Scope,
}

impl Command {
    pub(super) fn run(self, places: &Places) -> Result<i32> {
        match self {
            Self::Get { key, config } => {
                let entry = load_config(places, &config)?.get(&key);
                match entry
                    .with_context(|| {
                        format!("there is no setting `{key}`; `nibiru config schema` lists them")
                    })?
                    .value
                {
                    Value::String(text) => say(text)?,
                    value => say(value.to_string())?,
                }
            }
            Self::Set { key, value, scope } => {
                let file = SettingsFile::of(places, scope.scope);
                file.set_text(&key, &value).map_err(Error::msg)?;
                say(format!("Set {key} in {}", file.path.display()))?;
            }
            Self::Unset { key, scope } => {
                let file = SettingsFile::of(places, scope.scope);
                if !file.unset(&key).map_err(Error::msg)? {
                    bail!(
                        "{} does not set `{key}`; `nibiru config list` shows which file does",
                        file.path.display()
                    );
                }
                say(format!("Removed {key} from {}", file.path.display()))?;
            }
            Self::List { config } => {
                let entries = load_config(places, &config)?.list();
                if entries.is_empty() {
                    crate::report("Nothing is set. `nibiru config schema` lists every key and its default.");
                }
                for Entry { key, value, sources } in entries {
                    let files: Vec<_> = sources.iter().map(|source| source.path.to_string_lossy()).collect();
                    say(format!("{key} = {value}  ({})", files.join(", ")))?;
                }
            }
            Self::Schema => say(format!("{:#}", nibiru_config::schema()))?,
        }
        Ok(0)
    }
}
