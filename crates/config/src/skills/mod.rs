//! Finds skills and commands. For one name, managed beats user, which beats project, which beats built-in.

mod skill;
pub(crate) mod template;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use skill::Location;
pub use skill::{Skill, SkillKind};

use crate::catalog::{BuiltIn, Catalog, name_parts};
use crate::json::or_report;
use crate::places::folders_in;
use crate::{Config, Customization, Layer, Plugin, Scope, Source};

const SKILL_FILE: &str = "SKILL.md";

/// Derefs to its [`Catalog`].
#[derive(Debug, Clone)]
pub struct Skills {
    catalog: Catalog<Skill>,
    built_in: Vec<BuiltIn>,
    visited: HashSet<PathBuf>,
    /// The touches that changed something, to be made again after a reload.
    touched: Vec<PathBuf>,
}

impl Skills {
    pub fn load(config: &Config, built_in: &[BuiltIn]) -> Self {
        let mut skills = Self {
            catalog: Catalog::new(),
            built_in: built_in.to_vec(),
            visited: HashSet::new(),
            touched: Vec::new(),
        };
        let mut found = Vec::new();
        let layers = [Layer::Managed, Layer::User, Layer::Project];
        for layer in layers.into_iter().filter(|layer| !config.is_locked(Customization::Skills, *layer)) {
            for folder in config.extension_folders(layer, true) {
                found.extend(skills.skills_in(config, &folder.join("skills"), None));
                found.extend(skills.commands_in(config, &folder.join("commands"), None));
            }
        }
        for plugin in config.enabled_plugins() {
            for root in &plugin.skills {
                found.extend(skills.skills_in(config, &Source::trusted(Layer::Plugin, root), Some(plugin)));
            }
            for root in &plugin.commands {
                found.extend(skills.commands_in(config, &Source::trusted(Layer::Plugin, root), Some(plugin)));
            }
        }
        found.sort_by_key(|it| {
            (it.source.layer != Layer::Managed, !it.source.trusted, it.kind == SkillKind::Command)
        });
        for (name, text) in built_in {
            let source = Source::trusted(Layer::BuiltIn, name);
            let at = Location { name: (*name).to_owned(), kind: SkillKind::Skill, source, plugin: None };
            let mut skill = Skill::parse(config, at, text, &mut skills.catalog.problems);
            skill.built_in = Some(text);
            found.push(skill);
        }
        skills.catalog.fill(found, |skill| skill.built_in.is_some());
        skills
    }

    /// Loads again, with what touches have brought in.
    pub fn reload(&self, config: &Config) -> Self {
        let mut skills = Self::load(config, &self.built_in);
        self.touched.iter().for_each(|path| _ = skills.touch(config, path));
        skills
    }

    /// By name, by alias, or for a plugin's by its bare name if no other has it. A leading `/` is fine.
    pub fn find(&self, name: &str) -> Option<&Skill> {
        let name = name.trim().trim_start_matches('/');
        let is_bare = |full: &String| full.split_once(':').is_some_and(|(_, bare)| bare == name);
        let by_alias = |skill: &Skill| skill.alias.as_deref() == Some(name);
        let in_plugin = |skill: &Skill| {
            skill.source.layer == Layer::Plugin && skill.alias.iter().chain([&skill.name]).any(is_bare)
        };
        self.catalog.find_by(name, &[&|skill| skill.source.trusted && by_alias(skill), &in_plugin, &by_alias])
    }

    /// Those to list for the model.
    pub fn offered(&self) -> impl Iterator<Item = &Skill> {
        self.all.iter().filter(|skill| skill.model_invocable && !skill.waits_for_paths)
    }

    /// Call with the absolute path of each file that a tool reads or writes. It finds the skills of the folders on
    /// the way there, and wakes those whose `paths` match. Returns whether the list may have changed.
    pub fn touch(&mut self, config: &Config, path: &Path) -> bool {
        let (count, visited) = (self.all.len(), self.visited.len());
        for (dir, trusted) in config.directories_down_to(path, |dir| !self.visited.contains(dir)) {
            let is_dependency = dir.iter().any(|part| part == "node_modules");
            let is_locked = config.is_locked(Customization::Skills, Layer::Project);
            if config.flags.discovers(Scope::Project) && !is_dependency && !is_locked {
                self.add_nested(config, &dir, trusted);
            }
            self.visited.insert(dir);
        }
        let mut changed = self.all.len() > count;
        for skill in self.catalog.all.iter_mut().filter(|skill| skill.waits_for_paths) {
            skill.waits_for_paths = !skill
                .source
                .path
                .ancestors()
                .chain([config.places.start.as_path()])
                .any(|base| base.starts_with(config.places.top()) && skill.paths.matches(base, path));
            changed |= !skill.waits_for_paths;
        }
        if changed || self.visited.len() > visited {
            self.touched.push(path.into());
        }
        changed
    }

    /// On a clash, a nested skill is named for its folder too: `apps/web:deploy`.
    fn add_nested(&mut self, config: &Config, dir: &Path, trusted: bool) {
        let [claude, nibiru] = folders_in(dir);
        let mut found = Vec::new();
        for folder in [nibiru, claude, dir.join(".agents")].into_iter().filter(|folder| folder.is_dir()) {
            found.extend(self.skills_in(
                config,
                &Source { layer: Layer::Project, path: folder.join("skills"), trusted },
                None,
            ));
        }
        for skill in found.iter_mut().filter(|skill| self.find(&skill.name).is_some()) {
            skill.name =
                format!("{}:{}", dir.strip_prefix(&config.places.start).unwrap_or(dir).display(), skill.name);
        }
        self.catalog.fill(found, |_| false);
    }

    /// `root` holds a folder for each skill or, in a plugin, may be one itself.
    fn skills_in(&mut self, config: &Config, root: &Source, plugin: Option<&Plugin>) -> Vec<Skill> {
        let is_one = plugin.is_some() && root.path.join(SKILL_FILE).is_file();
        let folders = if is_one { vec![root.path.clone()] } else { self.catalog.watch.list(&root.path) };
        let mut found = Vec::new();
        for folder in folders {
            let source = Source { path: folder.join(SKILL_FILE), ..*root };
            if !self.catalog.watch.add(&source.path) {
                self.catalog.problems.extend(misplaced(&folder));
            } else if self.catalog.may_read(config, &source) {
                let name = match plugin {
                    Some(plugin) if folder == plugin.root => plugin.name.clone(),
                    _ => folder.file_name().unwrap_or_default().to_string_lossy().into_owned(),
                };
                found.extend(self.read(config, Location { name, kind: SkillKind::Skill, source, plugin }));
            }
        }
        found
    }

    fn commands_in(&mut self, config: &Config, root: &Source, plugin: Option<&Plugin>) -> Vec<Skill> {
        let files = self.catalog.markdown_files(config, root);
        let read = |source: Source| {
            let name = name_parts(&root.path, &source.path).join(":");
            self.read(config, Location { name, kind: SkillKind::Command, source, plugin })
        };
        files.into_iter().filter_map(read).collect()
    }

    fn read(&mut self, config: &Config, at: Location<'_>) -> Option<Skill> {
        let head = or_report(skill::read_head(&at.source.path), &mut self.catalog.problems)??;
        let mut skill = Skill::parse(config, at, &head, &mut self.catalog.problems);
        self.catalog.held_back.extend(skill.restrict(config));
        Some(skill)
    }
}

impl std::ops::Deref for Skills {
    type Target = Catalog<Skill>;

    fn deref(&self) -> &Self::Target {
        &self.catalog
    }
}

fn misplaced(entry: &Path) -> Option<crate::Problem> {
    let is_loose_file = entry.extension().is_some_and(|it| it == "md") && !entry.ends_with("README.md");
    let message = "is not a skill; each skill is a folder directly under `skills`, with a SKILL.md in it";
    (is_loose_file || entry.is_dir()).then(|| crate::Problem::new(entry, message).into_note())
}
