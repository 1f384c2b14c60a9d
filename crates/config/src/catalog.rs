//! What skills, agents, styles and MCP servers share: where to look, and who wins a name.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::disk::Watch;
use crate::places::{CLAUDE_FOLDER, folders_in};
use crate::{Config, HeldBack, Layer, Problem, Scope, Source, Trust};

/// A Markdown file that is compiled in: its name, and its text with the frontmatter.
pub type BuiltIn = (&'static str, &'static str);

/// Named definitions from many places.
#[derive(Debug, Clone)]
pub struct Catalog<T> {
    /// The winner of each name, strongest source first.
    pub all: Vec<T>,
    /// Those that lost their name to another.
    pub shadowed: Vec<T>,
    pub problems: Vec<Problem>,
    pub(crate) held_back: Vec<HeldBack>,
    pub(crate) watch: Watch,
    by_name: HashMap<String, usize>,
}

pub(crate) trait Named {
    fn name(&self) -> &str;
    fn source(&self) -> &Source;
}

macro_rules! named {
    ($($type:ty),*) => {$(
        impl Named for $type {
            fn name(&self) -> &str {
                &self.name
            }

            fn source(&self) -> &Source {
                &self.source
            }
        }
    )*};
}

named!(crate::Skill, crate::AgentDefinition, crate::OutputStyle, crate::McpServer);

impl<T> Catalog<T> {
    /// By its exact name.
    pub fn get(&self, name: &str) -> Option<&T> {
        self.all.get(*self.by_name.get(name)?)
    }

    /// Whether a file was edited, made or removed since the load.
    pub fn is_stale(&self) -> bool {
        self.watch.changed()
    }

    /// The files and folders that make it stale.
    pub fn changed_paths(&self) -> Vec<std::path::PathBuf> {
        self.watch.changed_paths().collect()
    }

    pub(crate) fn new() -> Self {
        let (problems, held_back) = (Vec::new(), Vec::new());
        Self {
            all: Vec::new(),
            shadowed: Vec::new(),
            problems,
            held_back,
            watch: Watch::default(),
            by_name: HashMap::new(),
        }
    }

    /// Takes definitions, strongest first. One from an untrusted folder never displaces a `guarded` one.
    pub(crate) fn fill(&mut self, mut found: Vec<T>, guarded: impl Fn(&T) -> bool)
    where
        T: Named,
    {
        let guarded = found.iter().filter(|item| item.source().trusted && guarded(item));
        let guarded: HashSet<String> = guarded.map(|item| item.name().to_owned()).collect();
        let mut trusted_names = HashSet::new();
        for item in found.iter().filter(|item| guarded.contains(item.name())) {
            if item.source().trusted {
                trusted_names.insert(item.name());
            } else if !trusted_names.contains(item.name()) {
                let message =
                    format!("does not replace `{}`, because this folder is not trusted", item.name());
                self.problems.push(Problem::new(&item.source().path, message));
            }
        }
        found.sort_by_key(|item| !item.source().trusted && guarded.contains(item.name()));
        for item in found {
            if self.by_name.contains_key(item.name()) {
                self.shadowed.push(item);
            } else {
                self.by_name.insert(item.name().to_owned(), self.all.len());
                self.all.push(item);
            }
        }
    }

    /// Finds by name, else by the first test that exactly one definition passes.
    pub(crate) fn find_by(&self, name: &str, tests: &[&dyn Fn(&T) -> bool]) -> Option<&T> {
        let only = |test: &&dyn Fn(&T) -> bool| {
            let mut passing = self.all.iter().filter(|item| test(item));
            passing.next().filter(|_| passing.next().is_none())
        };
        self.get(name).or_else(|| tests.iter().find_map(only))
    }

    /// The Markdown files at or under `root` that may be read.
    pub(crate) fn markdown_files(&mut self, config: &Config, root: &Source) -> Vec<Source> {
        let paths = self.watch.markdown_files(&root.path, &mut self.problems);
        let sources = paths.into_iter().map(|path| Source { path, ..*root });
        sources.filter(|source| self.may_read(config, source)).collect()
    }

    pub(crate) fn may_read(&mut self, config: &Config, source: &Source) -> bool {
        let Err(held) = config.check_link(source) else { return true };
        self.problems.push(held.link_problem());
        self.held_back.push(held);
        false
    }
}

impl Config {
    /// The folders such as `.claude` of one layer, strongest first. `.agents` comes along if it is asked for.
    pub(crate) fn extension_folders(&self, layer: Layer, agents_folder: bool) -> Vec<Source> {
        let places = &self.places;
        let folders = |[claude, nibiru]: [PathBuf; 2], dir: &Path, trusted: bool| {
            let paths = [nibiru, claude].into_iter().chain(agents_folder.then(|| dir.join(".agents")));
            paths.map(move |path| Source { layer, path, trusted })
        };
        match layer {
            Layer::Managed => vec![Source::trusted(layer, places.managed_dir.join(CLAUDE_FOLDER))],
            Layer::User if self.flags.discovers(Scope::User) => {
                folders(places.folders(Scope::User), &places.home, true).collect()
            }
            Layer::Project => {
                let own = places
                    .up_to_top()
                    .filter(|dir| *dir != places.home && self.flags.discovers(Scope::Project));
                let own = own.map(|dir| (dir.to_owned(), self.trust == Trust::Trusted));
                let added = self.added_directories().map(|dir| (dir.clone(), self.trusts(&dir)));
                own.chain(added).flat_map(|(dir, trusted)| folders(folders_in(&dir), &dir, trusted)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The directories below the start directory on the way to `path`, each with whether it is trusted:
    /// a repository inside a trusted one is not.
    pub(crate) fn directories_down_to(
        &self,
        path: &Path,
        is_new: impl Fn(&Path) -> bool,
    ) -> Vec<(PathBuf, bool)> {
        let start = &self.places.start;
        let below = path.ancestors().skip(1).take_while(|dir| dir.starts_with(start) && dir != start);
        // The top of a worktree would repeat what the project's own top has given.
        let new = below.take_while(|dir| is_new(dir) && !self.places.is_worktree(dir));
        let mut found: Vec<_> = new.map(|dir| (dir.to_owned(), self.trusts(dir))).collect();
        found.reverse();
        found
    }
}

impl Source {
    pub(crate) fn join(&self, name: &str) -> Self {
        Self { path: self.path.join(name), ..*self }
    }
}

/// The parts of `file` under `root`, without the extension. A file that is its own root gives its name.
pub(crate) fn name_parts(root: &Path, file: &Path) -> Vec<String> {
    let relative = file.strip_prefix(root).ok().filter(|rest| *rest != Path::new(""));
    let relative = relative.or(file.file_name().map(Path::new)).unwrap_or(file).with_extension("");
    relative.iter().map(|part| part.to_string_lossy().into_owned()).collect()
}
