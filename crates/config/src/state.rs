//! State that is not a setting: nibiru's own versioned files, and what is read from Claude Code's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Problem;
use crate::disk::{self, Readers};
use crate::json::{Document, MAX_JSON_BYTES};

const VERSION: u64 = 1;
/// Older releases of Claude Code keep their prompt history in this file.
const MAX_CLAUDE_STATE_BYTES: u64 = 256 * 1024 * 1024;

/// The part of `~/.claude.json` that nibiru uses. Its own `mcp.json` has the same shape.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct UserState {
    pub(crate) mcp_servers: Map<String, Value>,
    pub(crate) projects: BTreeMap<PathBuf, ProjectState>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ProjectState {
    pub(crate) mcp_servers: Map<String, Value>,
    pub(crate) enabled_mcp_servers: Vec<String>,
    pub(crate) disabled_mcp_servers: Vec<String>,
    #[serde(skip_serializing)]
    pub(crate) enabled_mcpjson_servers: Vec<String>,
    #[serde(skip_serializing)]
    pub(crate) disabled_mcpjson_servers: Vec<String>,
    #[serde(skip_serializing)]
    pub(crate) has_trust_dialog_accepted: bool,
}

pub(crate) fn read_claude_state(path: &Path) -> Result<UserState, Problem> {
    let Some(text) = disk::read(path, MAX_CLAUDE_STATE_BYTES)? else { return Ok(UserState::default()) };
    // The file can be megabytes, and the strict parser skips what is not needed without building it.
    serde_json::from_str(&text).or_else(|_| Document::parse(path, &text)?.top().parse(&[], &mut Vec::new()))
}

/// Reads one of nibiru's files, or gives the default where there is none.
pub(crate) fn read<T: DeserializeOwned + Default>(path: &Path) -> Result<T, Problem> {
    read_up_to(path, VERSION)
}

/// For a format whose later versions have only added fields.
pub(crate) fn read_up_to<T: DeserializeOwned + Default>(path: &Path, version: u64) -> Result<T, Problem> {
    disk::read(path, MAX_JSON_BYTES)?.map_or_else(|| Ok(T::default()), |text| decode(path, &text, version))
}

/// Changes one of nibiru's files under a lock. One that cannot be read is left as it is.
pub(crate) fn update<T: Serialize + DeserializeOwned + Default, R>(
    path: &Path,
    change: impl FnOnce(&mut T) -> Result<R, Problem>,
) -> Result<R, Problem> {
    update_to(path, VERSION, change)
}

/// Reads as [`read_up_to`] does, and writes `version`.
pub(crate) fn update_to<T: Serialize + DeserializeOwned + Default, R>(
    path: &Path,
    version: u64,
    change: impl FnOnce(&mut T) -> Result<R, Problem>,
) -> Result<R, Problem> {
    #[derive(Serialize)]
    struct Versioned<T> {
        version: u64,
        #[serde(flatten)]
        state: T,
    }
    disk::update(path, Readers::Owner, |text| {
        let mut state = decode(path, text, version)?;
        let outcome = change(&mut state)?;
        let text = serde_json::to_string_pretty(&Versioned { version, state });
        Ok((text.map_err(|error| Problem::new(path, error))? + "\n", outcome))
    })
}

fn decode<T: DeserializeOwned>(path: &Path, text: &str, newest: u64) -> Result<T, Problem> {
    let document = Document::parse(path, text)?;
    let top = document.top();
    let is_known = |version: u64| (1..=newest).contains(&version);
    if let Some(version) = top.get("version").filter(|version| !version.value.as_u64().is_some_and(is_known))
    {
        return Err(version.problem(format!("this nibiru reads version {newest}; update nibiru")));
    }
    // serde's message would quote the value, which may be a key.
    T::deserialize(top.value).map_err(|_| top.problem("is not as nibiru wrote it; fix or delete the file"))
}
