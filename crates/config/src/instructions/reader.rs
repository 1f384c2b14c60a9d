//! Reads the instruction files of one place, and follows their imports.

use std::path::{Path, PathBuf};

use super::{Hidden, InstructionFile, Instructions, LoadReason, WaitingRule, has_claude_md};
use crate::json::or_report;
use crate::places::{CLAUDE_FOLDER, folders_in, real};
use crate::{Config, Frontmatter, Layer, Problem, Scope, Source, markdown};

const MAX_IMPORT_HOPS: usize = 4;
const MAX_FILES: usize = 2000;

pub(super) struct Reader<'a> {
    pub(super) all: &'a mut Instructions,
    pub(super) config: &'a Config,
    pub(super) hidden: Hidden<'a>,
    /// The directory that the files speak for.
    pub(super) base: &'a Path,
    pub(super) reason: LoadReason,
}

impl Reader<'_> {
    pub(super) fn managed(&mut self) {
        let folder = Source::trusted(Layer::Managed, &self.config.places.managed_dir);
        if self.all.watch.add(&folder.path) {
            self.file(folder.join("CLAUDE.md"));
            self.folder(&folder.join(CLAUDE_FOLDER));
        }
        if let Some(text) = &self.config.settings.claude_md
            && let Some(source) = self.config.get("claudeMd").and_then(|mut entry| entry.sources.pop())
        {
            self.add(source, text);
        }
    }

    /// The files of the directory `base`.
    pub(super) fn directory(&mut self, trusted: bool) {
        let dir = Source { layer: Layer::Project, path: self.base.into(), trusted };
        if self.config.flags.chooses(Scope::Project) {
            self.file(dir.join("CLAUDE.md"));
            if self.all.uses_agents_md && !has_claude_md(self.config, self.base) {
                self.file(dir.join("AGENTS.md"));
                self.file(dir.join(CLAUDE_FOLDER).join("AGENTS.md"));
            }
            for path in
                folders_in(self.base).into_iter().filter(|folder| !self.config.places.is_user_folder(folder))
            {
                self.folder(&Source { path, ..dir });
            }
        }
        self.local_file(trusted);
    }

    pub(super) fn local_file(&mut self, trusted: bool) {
        if self.config.flags.chooses(Scope::Local) {
            self.file(Source { layer: Layer::Local, path: self.base.join("CLAUDE.local.md"), trusted });
        }
    }

    /// The files of a folder such as `.claude`.
    pub(super) fn folder(&mut self, folder: &Source) {
        if !folder.path.is_dir() {
            self.all.watch.add(&folder.path);
            return;
        }
        self.file(folder.join("CLAUDE.md"));
        for path in self.all.watch.markdown_files(&folder.path.join("rules"), &mut self.all.problems) {
            self.file(Source { path, ..*folder });
        }
    }

    pub(super) fn add(&mut self, source: Source, text: &str) {
        self.add_with_imports(source, text, self.reason.clone(), 0);
    }

    fn file(&mut self, source: Source) {
        let is_projects = matches!(source.layer, Layer::Project | Layer::Local);
        if !self.all.watch.add(&source.path) || is_projects && self.config.places.is_superseded(&source.path)
        {
            return;
        }
        if let Err(held) = self.config.check_link(&source) {
            self.all.problems.push(held.link_problem());
            return self.all.held_back.push(held);
        }
        let Some(text) = self.read(&source) else { return };
        let (mut front, body) = Frontmatter::parse(&source.path, &text);
        let globs = front.globs("paths");
        let is_rule =
            source.path.strip_prefix(self.base).unwrap_or(&source.path).iter().any(|part| part == "rules");
        if !is_rule {
            return self.add(source, &text);
        }
        self.all.problems.append(&mut front.problems);
        if globs.patterns().iter().all(|glob| glob == "**") {
            return self.add(source, body);
        }
        let base = self.config.places.twin_in_worktree(self.base).unwrap_or_else(|| self.base.into());
        self.all.waiting.push(WaitingRule { source, text: body.to_owned(), base, globs });
    }

    /// `None` for a file that is denied, excluded or already in.
    fn read(&mut self, source: &Source) -> Option<String> {
        let target = real(&source.path);
        let is_excluded = |path: &Path| {
            let is_named = self.all.excludes.patterns().iter().any(|pattern| Path::new(pattern) == path);
            source.layer != Layer::Managed && (is_named || self.all.excludes.matches(Path::new("/"), path))
        };
        if is_excluded(&source.path) || is_excluded(&target) || self.all.seen.len() > MAX_FILES {
            return None;
        }
        if (self.hidden)(&source.path) || (self.hidden)(&target) {
            self.all
                .problems
                .push(Problem::new(&source.path, "is left out, because a deny rule covers it").into_note());
            return None;
        }
        if !self.all.seen.insert(target) {
            return None;
        }
        if self.all.seen.len() > MAX_FILES {
            let message =
                format!("is left out, with all that follow: only {MAX_FILES} instruction files load");
            self.all.problems.push(Problem::new(&source.path, message));
            return None;
        }
        or_report(markdown::read(&source.path), &mut self.all.problems)?
    }

    fn add_with_imports(&mut self, source: Source, text: &str, reason: LoadReason, hops: usize) {
        let text = markdown::without_comments(text).trim().to_owned();
        let mentions = markdown::mentions(&text);
        if !text.is_empty() {
            self.all.files.push(InstructionFile { source: source.clone(), text, reason });
        }
        for mention in mentions {
            let Some(path) = self.import_target(&source, &mention, hops) else { continue };
            let import = Source { path, ..source };
            if let Some(text) = self.read(&import) {
                self.add_with_imports(
                    import,
                    &text,
                    LoadReason::Import { parent: source.path.clone() },
                    hops + 1,
                );
            }
        }
    }

    /// Most mentions that name no file are people or packages, and no problem.
    fn import_target(&mut self, parent: &Source, mention: &str, hops: usize) -> Option<PathBuf> {
        let name = mention.split('#').next().unwrap_or(mention);
        let places = &self.config.places;
        let beside = |file: &Path| places.resolve(file.parent().unwrap_or(file), name);
        // A file that is linked in from elsewhere may mean its neighbours there.
        let path = Some(beside(&parent.path))
            .filter(|path| path.exists())
            .unwrap_or_else(|| beside(&real(&parent.path)));
        let problem = |why: &str| Problem::new(&parent.path, format!("@{name} is not imported: {why}"));
        let is_markdown = name.ends_with(".md");
        if !path.is_file() && !is_markdown {
            return None;
        }
        let problem = if !self.all.watch.add(&path) {
            problem("there is no such file").into_note()
        } else if self.all.seen.contains(&real(&path)) {
            return None;
        } else if hops >= MAX_IMPORT_HOPS {
            problem(&format!("imports go only {MAX_IMPORT_HOPS} deep"))
        } else if let Err(held) = self.config.check_import(parent, &path, self.base) {
            let problem = problem(&format!("it is {}", held.reason()));
            self.all.held_back.push(held);
            problem
        } else {
            return Some(path);
        };
        self.all.problems.push(problem);
        None
    }
}
