//! The prompt files: those that ship, and the user's, which take their place name by name.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use nibiru_config::{Config, Problem, Trust};
use nibiru_host::{file, lock};

use crate::Profile;
use crate::profile::Manifest;

const MAX_PROMPT_BYTES: u64 = 1 << 20;
/// It also ends a loop of symlinks.
const MAX_FOLDER_DEPTH: usize = 4;

macro_rules! embed {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("../../prompts/", $name)))),*] };
}

const BUILT_IN: &[(&str, &str)] = embed![
    "system.md",
    "coding.md",
    "summary.md",
    "review.md",
    "hook.md",
    "web-search.md",
    "subagent.md",
    "notes/memory.md",
    "notes/compacted.md",
    "notes/plan-mode.md",
    "profiles/claude/profile.json",
    "profiles/compact/profile.json",
    "profiles/compact/system.md",
    "profiles/compact/tools/Bash.md",
    "profiles/compact/tools/Edit.md",
    "profiles/compact/tools/Read.md",
    "profiles/compact/tools/Write.md",
    "profiles/gemini/profile.json",
    "profiles/gemini/family.md",
    "profiles/gpt/profile.json",
    "profiles/gpt/family.md",
    "profiles/open/profile.json",
    "profiles/open/family.md",
    "tools/Agent.md",
    "tools/AskUserQuestion.md",
    "tools/CallTool.md",
    "tools/EnterPlanMode.md",
    "tools/ExitPlanMode.md",
    "tools/ListMcpResourcesTool.md",
    "tools/ReadMcpResourceTool.md",
    "tools/Recall.md",
    "tools/SendMessage.md",
    "tools/Skill.md",
    "tools/StructuredOutput.md",
    "tools/TodoWrite.md",
    "tools/ToolSearch.md",
];

/// The prompts in force: `prompts/` in a trusted project's `.nibiru`, then in nibiru's home, then the built-in.
#[derive(Default)]
pub struct Prompts {
    /// By name, with the path.
    own: BTreeMap<String, (PathBuf, String)>,
    profiles: BTreeMap<String, Arc<Profile>>,
    /// By model id. A step asks many times.
    fitted: Mutex<BTreeMap<String, Arc<Profile>>>,
    pub problems: Vec<Problem>,
}

pub struct PromptFile<'a> {
    /// Its place in a `prompts` folder: `tools/Bash.md`.
    pub name: String,
    pub text: &'a str,
    /// `None` for a built-in one.
    pub path: Option<&'a Path>,
}

impl Prompts {
    pub fn new(config: &Config) -> Self {
        let mut prompts = Self::default();
        if !config.flags.bare {
            prompts.read_folder(&config.places.nibiru_home.join("prompts"), "");
        }
        if !config.flags.bare && config.trust == Trust::Trusted {
            let mut project = Self::default();
            project.read_folder(&config.places.start.join(".nibiru/prompts"), "");
            prompts.own.extend(project.own.into_iter().filter(|(name, _)| !config.holds_back_prompt(name)));
            prompts.problems.extend(project.problems);
        }
        prompts.read_profiles();
        prompts
    }

    /// Every file in force, by name.
    pub fn files(&self) -> Vec<PromptFile<'_>> {
        let built_in = BUILT_IN.iter().map(|(name, text)| (name.to_string(), (*text, None)));
        let tools =
            nibiru_tools::DESCRIPTIONS.iter().map(|(tool, text)| (format!("tools/{tool}.md"), (*text, None)));
        let own = self.own.iter().map(|(name, (path, text))| (name.clone(), (&**text, Some(&**path))));
        let mut all = BTreeMap::new();
        all.extend(built_in.chain(tools).chain(own));
        all.into_iter().map(|(name, (text, path))| PromptFile { name, text, path }).collect()
    }

    /// The files that `profile` gives the model, named as in its own folder.
    pub fn files_of(&self, profile: &Profile) -> Vec<PromptFile<'_>> {
        let order = ["system.md", "coding.md", "family.md"];
        let is_used = |name: &str| match name.strip_prefix("tools/").and_then(|name| name.strip_suffix(".md"))
        {
            Some(tool) => profile.lists(tool) && tool != profile.spare_edit_tool(),
            None => order.contains(&name) && !(profile.compact && name == "coding.md"),
        };
        let mut used: Vec<PromptFile> = Vec::new();
        for folder in folders(profile) {
            for file in self.files() {
                let Some(name) = file.name.strip_prefix(&folder).filter(|name| is_used(name)) else {
                    continue;
                };
                if !used.iter().any(|nearer| nearer.name == name) {
                    used.push(PromptFile { name: name.to_owned(), ..file });
                }
            }
        }
        used.sort_by_key(|file| order.iter().position(|name| *name == file.name).unwrap_or(order.len()));
        used
    }

    pub fn profiles(&self) -> impl Iterator<Item = &Arc<Profile>> {
        self.profiles.values()
    }

    pub fn profile(&self, name: &str) -> Result<Arc<Profile>, String> {
        self.profiles.get(name).cloned().ok_or_else(|| {
            let broken = self.problems.iter().find(|problem| problem.path.ends_with(manifest_name(name)));
            let known: Vec<_> = self.profiles.keys().map(String::as_str).collect();
            let unknown = || format!("there is no profile `{name}`; choose one of {}", known.join(", "));
            broken.map_or_else(unknown, ToString::to_string)
        })
    }

    /// The profile with the longest pattern that fits the id. The user's win a tie.
    pub(crate) fn profile_for(&self, id: &str) -> Arc<Profile> {
        let is_own = |profile: &Profile| self.own.contains_key(&manifest_name(&profile.name));
        let find = || {
            let fitting = self.profiles().filter_map(|profile| Some((profile.fit(id)?, profile)));
            let best = fitting.max_by_key(|(length, profile)| (*length, is_own(profile)));
            best.map(|(_, profile)| profile.clone()).unwrap_or_default()
        };
        lock(&self.fitted).entry(id.to_owned()).or_insert_with(find).clone()
    }

    /// A prompt that is the same for all models.
    pub(crate) fn get(&self, name: &str) -> Cow<'_, str> {
        self.text(&format!("{name}.md")).unwrap_or_default().into()
    }

    pub(crate) fn find(&self, profile: &Profile, name: &str) -> Option<&str> {
        folders(profile).find_map(|folder| self.text(&format!("{folder}{name}.md")))
    }

    fn text(&self, name: &str) -> Option<&str> {
        let built_in = || BUILT_IN.iter().find(|(known, _)| *known == name).map(|(_, text)| *text);
        self.own.get(name).map(|(_, text)| text.as_str()).or_else(built_in).map(str::trim)
    }

    fn read_folder(&mut self, folder: &Path, prefix: &str) {
        for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
            let (name, path) = (format!("{prefix}{}", entry.file_name().to_string_lossy()), entry.path());
            if path.is_dir() && prefix.matches('/').count() < MAX_FOLDER_DEPTH {
                self.read_folder(&path, &format!("{name}/"));
            } else if name.ends_with(".md") || profile_name(&name).is_some() {
                match file::read_text(&path, MAX_PROMPT_BYTES) {
                    Ok(text) => drop(self.own.insert(name, (path, text))),
                    Err(error) => self.problems.push(Problem::new(path, error)),
                }
            }
        }
    }

    /// Where the user's `profile.json` is broken, the built-in one of that name stands.
    fn read_profiles(&mut self) {
        let built_in = BUILT_IN.iter().map(|&(name, text)| (name, Path::new(name), text));
        let own = self.own.iter().map(|(name, (path, text))| (&**name, &**path, &**text));
        let (mut manifests, mut paths) = (BTreeMap::new(), BTreeMap::new());
        for (name, path, text) in built_in.chain(own) {
            let Some(name) = profile_name(name) else { continue };
            match nibiru_config::parse_json::<Manifest>(path, text) {
                Ok(manifest) => {
                    manifests.insert(name.to_owned(), manifest);
                    paths.insert(name, path);
                }
                Err(problem) => self.problems.push(problem),
            }
        }
        for (name, path) in paths {
            match Profile::resolve(name, &manifests) {
                Ok(profile) => drop(self.profiles.insert(name.to_owned(), Arc::new(profile))),
                Err(why) => self.problems.push(Problem::new(path, why)),
            }
        }
    }
}

/// Where a profile's files are looked for, nearest first.
fn folders(profile: &Profile) -> impl Iterator<Item = String> {
    profile.lineage.iter().map(|name| format!("profiles/{name}/")).chain([String::new()])
}

fn manifest_name(profile: &str) -> String {
    format!("profiles/{profile}/profile.json")
}

fn profile_name(file: &str) -> Option<&str> {
    file.strip_prefix("profiles/")?.strip_suffix("/profile.json").filter(|name| !name.contains('/'))
}
