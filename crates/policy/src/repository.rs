//! What a git repository on disk would make a read-only git command do.

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::paths::Resolved;
use crate::wildcard::listed_loosely;

/// Settings that make `git status`, `diff`, `log` or `show` start a program, or load more settings.
/// A subsection is left out of the name.
const RUNS_PROGRAMS: &str = "core.fsmonitor core.alternaterefscommand diff.external diff.command diff.textconv \
    filter.* lfs.clean lfs.smudge gpg.program include.* includeif.* merge.driver hook.* remote.uploadpack \
    core.sshcommand core.gitproxy";
/// These are only used to fetch, which a read-only command does only in a partial clone.
const FOR_FETCHING: &str = "remote.uploadpack core.sshcommand core.gitproxy";
const HARMLESS_VALUES: [&str; 5] =
    ["true", "false", "git-lfs clean -- %f", "git-lfs smudge -- %f", "git-lfs filter-process"];
const MAX_FILE_BYTES: u64 = 64 << 20;
const MAX_SUBMODULE_DEPTH: usize = 4;

pub(crate) struct Repository {
    pub root: PathBuf,
    git_directory: PathBuf,
}

impl Repository {
    /// The repository that git would find from this folder.
    pub(crate) fn find(folder: &Path) -> Option<Self> {
        Resolved::new(folder).real.ancestors().find_map(Self::at)
    }

    fn at(root: &Path) -> Option<Self> {
        let dot_git = root.join(".git");
        let linked = text(&dot_git).and_then(|text| Some(root.join(text.strip_prefix("gitdir:")?.trim())));
        // A bare repository can hide among a project's ordinary files.
        let candidates = linked.into_iter().chain([dot_git, root.to_owned()]);
        let is_git_directory = |folder: &PathBuf| {
            folder.join("HEAD").symlink_metadata().is_ok()
                && ["refs", "commondir"].iter().any(|name| folder.join(name).exists())
        };
        Some(Self { root: root.into(), git_directory: candidates.into_iter().find(is_git_directory)? })
    }

    /// Names a setting or hook of the repository or its submodules that would run a program.
    pub(crate) fn runs_programs(&self) -> Option<String> {
        self.hazard(0)
    }

    fn hazard(&self, depth: usize) -> Option<String> {
        let common = text(&self.git_directory.join("commondir")).unwrap_or_default();
        let common = self.git_directory.join(common.trim());
        let files = [common.join("config"), self.git_directory.join("config.worktree")];
        let settings: Vec<_> =
            files.iter().filter_map(|file| text(file)).flat_map(|text| settings(&text)).collect();
        let is_partial =
            settings.iter().any(|(key, _)| key.contains("promisor") || key.contains("partialclone"));
        let runs = |(key, value): &&(String, String)| {
            listed_loosely(RUNS_PROGRAMS, key)
                && !HARMLESS_VALUES.contains(&value.as_str())
                && (is_partial || !listed_loosely(FOR_FETCHING, key))
        };
        if let Some((key, _)) = settings.iter().find(runs) {
            return Some(format!("`{key}`"));
        }
        // `git status` refreshes the index, which fires this hook.
        let moved = settings
            .iter()
            .filter(|(key, _)| key == "core.hookspath")
            .map(|(_, value)| self.root.join(value));
        if moved.chain([common.join("hooks")]).any(|hooks| hooks.join("post-index-change").exists()) {
            return Some("`post-index-change` hook".into());
        }
        let modules = self::settings(&text(&self.root.join(".gitmodules"))?);
        let paths = modules.iter().filter(|(key, _)| key == "submodule.path");
        paths.filter_map(|(_, path)| Self::at(&self.root.join(path))).find_map(|module| {
            match depth < MAX_SUBMODULE_DEPTH {
                true => module.hazard(depth + 1),
                false => Some("deeply nested submodules".into()),
            }
        })
    }

    /// A test for whether git may track a path, or something under it.
    pub(crate) fn tracker(&self) -> impl Fn(&Path) -> bool {
        // Versions 2 and 3 of the index hold each path in full, unless it is split or has submodules.
        let index = bytes(&self.git_directory.join("index")).filter(|index| {
            let is_split = self
                .git_directory
                .read_dir()
                .into_iter()
                .flatten()
                .flatten()
                .any(|entry| entry.file_name().as_encoded_bytes().starts_with(b"sharedindex"));
            matches!(index.get(7), Some(2 | 3)) && !is_split && !self.root.join(".gitmodules").exists()
        });
        let has_index = self.git_directory.join("index").exists();
        move |path| {
            let (Some(index), Ok(name)) = (&index, path.strip_prefix(&self.root)) else { return has_index };
            let name = name.as_os_str().as_encoded_bytes();
            memchr::memmem::find_iter(index, name)
                .any(|at| matches!(index.get(at + name.len()), Some(0 | b'/')))
        }
    }
}

fn bytes(file: &Path) -> Option<Vec<u8>> {
    // Opening a FIFO would block.
    file.is_file().then_some(())?;
    let mut bytes = Vec::new();
    std::fs::File::open(file).ok()?.take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok()?;
    Some(bytes).filter(|bytes| (bytes.len() as u64) < MAX_FILE_BYTES)
}

fn text(file: &Path) -> Option<String> {
    match bytes(file) {
        Some(bytes) => Some(String::from_utf8_lossy(&bytes).into_owned()),
        // Settings that cannot be read here count as ones that load more.
        None => file.is_file().then(|| "[include]\npath".into()),
    }
}

/// Each `section.key` in lower case, with its value.
fn settings(text: &str) -> Vec<(String, String)> {
    let (mut settings, mut section, mut is_continued) = (Vec::new(), String::new(), false);
    for line in text.trim_start_matches('\u{feff}').lines() {
        let mut rest = line.trim();
        while let Some(header) = rest.strip_prefix('[') {
            section = header.chars().take_while(|c| c.is_alphanumeric() || *c == '-').collect();
            // A header on a continued line may be part of a value, which would hide the true section.
            if is_continued || header.contains('\\') {
                section = "include".into();
            }
            let name_end = header
                .split_once('"')
                .filter(|(name, _)| !name.contains(']'))
                .and_then(|(_, quoted)| quoted.split_once('"'));
            rest = name_end
                .map_or(header, |(_, after)| after)
                .split_once(']')
                .map_or("", |(_, after)| after.trim());
        }
        is_continued = line.ends_with('\\');
        let (key, value) = rest.split_once('=').unwrap_or((rest, ""));
        if !rest.is_empty() && !rest.starts_with(['#', ';']) {
            settings.push((
                format!("{section}.{}", key.trim()).to_lowercase(),
                value.trim().trim_matches('"').into(),
            ));
        }
    }
    settings
}
