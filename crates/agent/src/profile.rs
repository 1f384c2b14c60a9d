//! A profile says how one family of models is spoken to. It is a folder of prompt files with a `profile.json`.

use std::collections::BTreeMap;

use nibiru_tools::files::patch;
use serde::Deserialize;

#[derive(Debug, Clone, Default)]
pub struct Profile {
    pub name: String,
    pub description: String,
    /// The starts of words in the ids of the models that it is for. `*` is for any model.
    pub models: Vec<String>,
    /// The built-in tools on offer; `None` is all of them.
    pub tools: Option<Vec<String>>,
    pub edits: EditFormat,
    /// Only the system prompt, short notes, and the required inputs of each tool.
    pub compact: bool,
    /// Its own name, then those of the profiles that it extends.
    pub(crate) lineage: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EditFormat {
    /// The Edit tool.
    #[default]
    Replace,
    /// The `apply_patch` tool.
    Patch,
}

/// A `profile.json`. What it leaves out comes from the profile that it extends.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Manifest {
    #[serde(default)]
    description: String,
    extends: Option<String>,
    #[serde(default)]
    models: Vec<String>,
    tools: Option<Vec<String>>,
    edits: Option<EditFormat>,
    compact: Option<bool>,
}

impl Profile {
    pub(crate) fn resolve(name: &str, manifests: &BTreeMap<String, Manifest>) -> Result<Self, String> {
        let (mut lineage, mut chain, mut next) = (Vec::new(), Vec::new(), Some(name.to_owned()));
        while let Some(name) = next {
            if lineage.contains(&name) {
                return Err(format!("`extends` leads back to {name}"));
            }
            let manifest =
                manifests.get(&name).ok_or_else(|| format!("it extends {name}, which is not a profile"))?;
            next = manifest.extends.clone();
            lineage.push(name);
            chain.push(manifest);
        }
        Ok(Self {
            name: name.to_owned(),
            description: chain[0].description.clone(),
            models: chain[0].models.clone(),
            tools: chain.iter().find_map(|manifest| manifest.tools.clone()),
            edits: chain.iter().find_map(|manifest| manifest.edits).unwrap_or_default(),
            compact: chain.iter().find_map(|manifest| manifest.compact).unwrap_or_default(),
            lineage,
        })
    }

    /// The length of the longest of its patterns that fits the model's id.
    pub(crate) fn fit(&self, id: &str) -> Option<usize> {
        let id = id.to_lowercase();
        let length = |pattern: &String| {
            let pattern = pattern.trim_end_matches('*').to_lowercase();
            let starts_a_word = |(at, _): (usize, &str)| !id[..at].ends_with(char::is_alphanumeric);
            id.match_indices(&pattern).any(starts_a_word).then_some(pattern.len())
        };
        self.models.iter().filter_map(length).max()
    }

    pub(crate) fn lists(&self, tool: &str) -> bool {
        self.tools.as_ref().is_none_or(|names| names.iter().any(|name| known_as(name) == known_as(tool)))
    }

    /// The edit tool that the model is not told of. A call of it still works, as after a change of model.
    pub(crate) fn spare_edit_tool(&self) -> &'static str {
        match self.edits {
            EditFormat::Replace => patch::NAME,
            EditFormat::Patch => "Edit",
        }
    }
}

/// The name by which users' tool lists and rules know a tool.
pub(crate) fn known_as(tool: &str) -> &str {
    if tool == patch::NAME { "Edit" } else { tool }
}
