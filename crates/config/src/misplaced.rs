//! Files that people put where nothing reads them.

use crate::{Config, Layer, Problem};

const SERVERS: &str = "servers go in .mcp.json at the top of the project, or are added with `nibiru mcp add`";
const HOOKS: &str = "outside a plugin, hooks go under `hooks` in settings.json";

/// A name inside a folder such as `.claude`, and the fix.
const MISPLACED: [(&str, &str); 10] = [
    (".mcp.json", SERVERS),
    ("mcp.json", SERVERS),
    ("hooks.json", HOOKS),
    ("hooks/hooks.json", HOOKS),
    ("settings.jsonc", "name it settings.json, which may hold comments"),
    ("setting.json", "name it settings.json"),
    ("skill", "name it `skills`"),
    ("command", "name it `commands`"),
    ("agent", "name it `agents`"),
    ("subagents", "name it `agents`"),
];

impl Config {
    /// Only for reports: a session does not look for these.
    pub fn misplaced_files(&self) -> Vec<Problem> {
        let folders = [Layer::User, Layer::Project].map(|layer| self.extension_folders(layer, false));
        let own_state = crate::mcp::edit::state_file(&self.places);
        let candidates = folders
            .iter()
            .flatten()
            .flat_map(|folder| MISPLACED.iter().map(move |(name, fix)| (folder.path.join(name), fix)));
        candidates
            .filter(|(path, _)| *path != own_state && path.exists())
            .map(|(path, fix)| Problem::new(path, format!("is not read; {fix}")).into_note())
            .collect()
    }
}
