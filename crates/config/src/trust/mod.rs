//! Whether a folder is trusted, and which parts of its set-up the user has seen.

mod held;
mod store;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use nibiru_protocol::words::visible;

use crate::places::real;
use crate::problem::shortened;
use crate::{
    Agents, Config, Hook, Instructions, McpServers, OutputStyles, Places, Problem, Scope, Skills, Source,
    markdown,
};

pub(crate) use held::Fields;
pub use held::HeldBack;
pub use store::remember_trust;
pub(crate) use store::{FolderTrust, file, remember_own_edit};

/// The prompts of the models that judge calls. The others are text for the agent, as CLAUDE.md is.
const JUDGING_PROMPTS: [&str; 2] = ["review.md", "hook.md"];
const PROMPTS_FOLDER: &str = ".nibiru/prompts";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    /// The folder's set-up counts, apart from what it has gained since the user saw it.
    Trusted,
    /// Only the folder's restrictions and its instruction text count.
    Untrusted,
}

impl Config {
    /// What the folder holds that does not count until the user says yes, what would run first.
    /// It reads the folder's skills, agents and instructions.
    pub fn held_back(&self) -> Vec<HeldBack> {
        if self.flags.trust {
            return Vec::new();
        }
        let mut folder = self.clone();
        folder.plugins.clear();
        let scopes = [Scope::Project, Scope::Local].into_iter().filter(|scope| self.flags.chooses(*scope));
        folder.flags.setting_sources = Some(scopes.collect());

        let mut held = self.held_back_settings.clone();
        held.extend(McpServers::load(&folder).held_back);
        held.extend(Skills::load(&folder, &[]).held_back.iter().cloned());
        held.extend(Agents::load(&folder, &[]).held_back);
        held.extend(OutputStyles::load(&folder).held_back);
        held.extend(Instructions::load(&folder, &|_| false).held_back);
        held.extend(JUDGING_PROMPTS.into_iter().filter_map(|name| self.held_back_prompt(name)));
        held.sort_by_key(|item| !item.runs);
        held
    }

    /// What this trusted folder has gained since the user saw it.
    pub fn gained(&self) -> Vec<HeldBack> {
        let mut held = if self.trust == Trust::Trusted { self.held_back() } else { Vec::new() };
        held.retain(|item| item.is_new);
        held
    }

    /// One line on what is held back, for a front end with no question about trust.
    pub fn held_back_notice(&self) -> Option<String> {
        let held = self.held_back();
        let why = match self.trust {
            _ if held.is_empty() => return None,
            Trust::Untrusted => "This folder is not trusted",
            Trust::Trusted if held.iter().any(|item| item.is_new) => {
                "This folder has changed since you trusted it"
            }
            Trust::Trusted => "Your trust does not reach beyond this folder",
        };
        Some(format!(
            "{why}, so this is held back: {}. Use --trust for one run, or review it with /trust in the terminal.",
            HeldBack::summary(&held)
        ))
    }

    /// What to say on saving an allow rule in the folder's own settings.
    pub fn saved_rule_caveat(&self) -> Option<&'static str> {
        (self.trust != Trust::Trusted).then_some(
            "Saved allow rules count only once this folder is trusted. Run `nibiru` here in a terminal to trust it.",
        )
    }

    /// Whether the project's own copy of this prompt waits for a yes.
    pub fn holds_back_prompt(&self, name: &str) -> bool {
        JUDGING_PROMPTS.contains(&name) && self.held_back_prompt(name).is_some()
    }

    fn held_back_prompt(&self, name: &str) -> Option<HeldBack> {
        let path = self.places.start.join(PROMPTS_FOLDER).join(name);
        if self.flags.bare || self.places.start == self.places.home {
            return None;
        }
        let text = markdown::read(&path).ok()??;
        let source = Source { layer: crate::Layer::Project, path, trusted: self.trust == Trust::Trusted };
        self.admit(&source, HeldBack::new(&source.path, format!("prompt {name}"), text)).err()
    }

    /// Whether a directory other than the start directory is trusted.
    pub(crate) fn trusts(&self, dir: &Path) -> bool {
        let Ok(there) = Places::find(&self.places.env, dir) else { return false };
        if there.start.starts_with(self.places.top()) && there.repo_root == self.places.repo_root {
            return self.trust == Trust::Trusted;
        }
        self.flags.trust || self.trust_at(&there).trust == Trust::Trusted
    }

    fn trust_at(&self, there: &Places) -> FolderTrust {
        let there = Places { managed_dir: self.places.managed_dir.clone(), ..there.clone() };
        FolderTrust::find(&there, &self.claude_state, &mut Vec::new())
    }

    /// Gives the item back if it must wait for a yes.
    pub(crate) fn admit(&self, source: &Source, item: HeldBack) -> Result<(), HeldBack> {
        if !source.trusted {
            return Err(item);
        }
        if !source.layer.is_in_folder() || self.flags.trust {
            return Ok(());
        }
        if self.folder_trust.covers(&item.path) {
            return self.folder_trust.admit(item);
        }
        // An added directory or a repository inside this one, which the user has trusted by itself.
        let dir = item.path.parent().unwrap_or(&item.path);
        let there = Places::find(&self.places.env, dir).ok().map(|there| self.trust_at(&there));
        match there {
            Some(there) => there.admit(item).map_err(|item| HeldBack { is_new: false, ..item }),
            None => Err(item),
        }
    }

    /// Takes a skill's or an agent's hooks away if they must wait. A guard stays, marked, so that its calls ask.
    pub(crate) fn hold_back_hooks(&self, hooks: &mut Vec<Hook>) -> Vec<HeldBack> {
        let mut held = Vec::new();
        hooks.retain_mut(|hook| match self.admit(&hook.source, hook.held_back()) {
            Err(item) if !self.runs_unseen => {
                held.push(item);
                hook.is_held_back = true;
                hook.is_guard()
            }
            _ => true,
        });
        held
    }

    /// Refuses a folder's symlink to a file that is not its own, such as a `CLAUDE.md` that leads to a key, until
    /// the user has seen it. A run that starts the folder's hooks anyway follows one to any Markdown file.
    pub(crate) fn check_link(&self, source: &Source) -> Result<(), HeldBack> {
        if source.trusted && !self.may_have_gained(source) {
            return Ok(());
        }
        let target = real(&source.path);
        let is_shared_markdown = self.runs_unseen && target.extension().is_some_and(|it| it == "md");
        let added: Vec<PathBuf> = self.added_directories().map(|dir| real(&dir)).collect();
        let own = added.iter().map(PathBuf::as_path).chain([self.places.top()]).chain(source.path.parent());
        if target == source.path || is_shared_markdown || is_content_of(&target, &own.collect::<Vec<_>>()) {
            return Ok(());
        }
        self.admit(source, HeldBack::new(&source.path, "link", target.display().to_string()))
    }

    /// The same for an import in an instruction file that speaks for `base`.
    pub(crate) fn check_import(&self, parent: &Source, path: &Path, base: &Path) -> Result<(), HeldBack> {
        let target = real(path);
        if parent.trusted && !self.may_have_gained(parent)
            || is_content_of(&target, &[self.places.top(), base])
        {
            return Ok(());
        }
        self.admit(parent, HeldBack::new(&parent.path, "import", target.display().to_string()))
    }

    fn may_have_gained(&self, source: &Source) -> bool {
        source.layer.is_in_folder() && !self.flags.trust && self.folder_trust.covers(&source.path)
    }
}

impl HeldBack {
    /// The kinds of these items, short enough for one line.
    pub fn summary(items: &[Self]) -> String {
        let mut known = BTreeSet::new();
        let kinds: Vec<&str> =
            items.iter().map(|item| &*item.what).filter(|what| known.insert(*what)).collect();
        shortened(&visible(&kinds.join(", ")), 300)
    }

    /// Why a file that lies outside the folder is not read.
    pub(crate) fn reason(&self) -> &'static str {
        match self.is_new {
            true => "outside this folder, and is new since you trusted it; /trust reviews it",
            false => "outside this folder, which is not trusted",
        }
    }

    pub(crate) fn link_problem(&self) -> Problem {
        Problem::new(&self.path, format!("is left out: it links {}", self.reason()))
    }
}

/// Whether a real path is in one of these folders, and not in a `.git`, whose config can hold a token.
fn is_content_of(path: &Path, folders: &[&Path]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder)) && path.iter().all(|part| part != ".git")
}
