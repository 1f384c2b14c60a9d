//! CLAUDE.md and its kin: which files apply, in what order, and when they load.

mod reader;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use reader::Reader;

use crate::disk::Watch;
use crate::places::{folders_in, real};
use crate::{Config, Globs, Layer, Problem, Scope, Source, Trust};

/// Whether a deny rule covers a file. It is asked about each file's path and its real path, before the file is
/// opened. It should not refuse nibiru's home as such, where the user's own instructions and memory are.
pub type Hidden<'a> = &'a dyn Fn(&Path) -> bool;

#[derive(Debug, Clone, Default)]
pub struct Instructions {
    /// In the order for the model: the widest scope first, and each import after the file that names it.
    pub files: Vec<InstructionFile>,
    pub problems: Vec<Problem>,
    pub(crate) held_back: Vec<crate::HeldBack>,
    /// Rules with `paths` that no file has matched yet.
    waiting: Vec<WaitingRule>,
    /// The real paths of all that has been read.
    seen: HashSet<PathBuf>,
    visited: HashSet<PathBuf>,
    /// The touches that changed something, to be made again after a reload.
    touched: Vec<PathBuf>,
    uses_agents_md: bool,
    excludes: Globs,
    watch: Watch,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct InstructionFile {
    pub source: Source,
    /// Without frontmatter and block comments.
    pub text: String,
    pub reason: LoadReason,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum LoadReason {
    Start,
    /// It is in a subfolder on the way to a file that was touched.
    Nested {
        trigger: PathBuf,
    },
    /// Its `paths` match a file that was touched.
    Glob {
        trigger: PathBuf,
        globs: Vec<String>,
    },
    Import {
        parent: PathBuf,
    },
}

impl LoadReason {
    /// The InstructionsLoaded hook's `load_reason`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Start => "session_start",
            Self::Nested { .. } => "nested_traversal",
            Self::Glob { .. } => "path_glob_match",
            Self::Import { .. } => "include",
        }
    }
}

#[derive(Debug, Clone)]
struct WaitingRule {
    source: Source,
    text: String,
    /// The folder that its globs start from.
    base: PathBuf,
    globs: Globs,
}

impl Instructions {
    pub fn load(config: &Config, hidden: Hidden<'_>) -> Self {
        let places = &config.places;
        let excludes = config.settings.claude_md_excludes.iter().map(|glob| match glob.starts_with("~/") {
            true => places.resolve(&places.start, glob).to_string_lossy().into_owned(),
            false => glob.clone(),
        });
        let mut all = Self { excludes: Globs::new(excludes.collect()), ..Self::default() };
        let mut reader =
            Reader { all: &mut all, config, hidden, base: places.top(), reason: LoadReason::Start };
        reader.managed();
        if is_switched_off(config) {
            return all;
        }
        if config.flags.discovers(Scope::User) {
            places
                .folders(Scope::User)
                .iter()
                .for_each(|folder| reader.folder(&Source::trusted(Layer::User, folder)));
        }

        let mut dirs: Vec<&Path> = places.start.ancestors().collect();
        dirs.reverse();
        reader.all.uses_agents_md = !dirs.iter().any(|dir| has_claude_md(config, dir));
        for dir in dirs {
            reader.base = dir;
            reader.directory(config.trust == Trust::Trusted || dir == places.home);
        }
        if let Some((checkout, worktree)) = places.checkout_and_worktree()
            && !worktree.starts_with(checkout)
        {
            reader.base = checkout;
            reader.local_file(config.trust == Trust::Trusted);
        }
        if config.env.is_on("CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD") {
            for dir in config.added_directories() {
                Reader { all: &mut all, config, hidden, base: &dir, reason: LoadReason::Start }
                    .directory(config.trusts(&dir));
            }
        }
        all
    }

    /// Call with the absolute path of each file that a tool reads or writes. Returns the files that it brings in:
    /// those of the folders on the way there, and the rules whose `paths` match.
    pub fn touch(&mut self, config: &Config, path: &Path, hidden: Hidden<'_>) -> &[InstructionFile] {
        let (count, visited) = (self.files.len(), self.visited.len());
        if is_switched_off(config) {
            return &[];
        }
        let path =
            if path.starts_with(config.places.top()) { nibiru_policy::normalize(path) } else { real(path) };
        for (dir, trusted) in config.directories_down_to(&path, |dir| !self.visited.contains(dir)) {
            Reader {
                all: self,
                config,
                hidden,
                base: &dir,
                reason: LoadReason::Nested { trigger: path.clone() },
            }
            .directory(trusted);
            self.visited.insert(dir);
        }
        let matching: Vec<_> =
            self.waiting.extract_if(.., |rule| rule.globs.matches(&rule.base, &path)).collect();
        for WaitingRule { source, text, base, globs } in matching {
            let reason = LoadReason::Glob { trigger: path.clone(), globs: globs.patterns().to_vec() };
            if !hidden(&source.path) {
                Reader { all: self, config, hidden, base: &base, reason }.add(source, &text);
            }
        }
        if self.files.len() > count || self.visited.len() > visited {
            self.touched.push(path);
        }
        &self.files[count..]
    }

    /// Whether a file was edited, made or removed since it was looked for.
    pub fn is_stale(&self) -> bool {
        self.watch.changed()
    }

    /// Loads again, with what touches have brought in. Compare `files` to learn what changed.
    pub fn reload(&self, config: &Config, hidden: Hidden<'_>) -> Self {
        let mut all = Self::load(config, hidden);
        self.touched.iter().for_each(|path| _ = all.touch(config, path, hidden));
        all
    }

    /// The rules that load once a file matches them, with their globs.
    pub fn waiting_rules(&self) -> impl Iterator<Item = (&Source, &[String])> {
        self.waiting.iter().map(|rule| (&rule.source, rule.globs.patterns()))
    }
}

fn is_switched_off(config: &Config) -> bool {
    config.flags.bare || config.env.is_on("CLAUDE_CODE_DISABLE_CLAUDE_MDS")
}

fn has_claude_md(config: &Config, dir: &Path) -> bool {
    let folders = folders_in(dir).into_iter().filter(|folder| !config.places.is_user_folder(folder));
    folders.chain([dir.to_owned()]).any(|folder| folder.join("CLAUDE.md").is_file())
        || dir.join("CLAUDE.local.md").is_file()
}
