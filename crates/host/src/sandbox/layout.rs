//! Turns limits into real paths, each with what may be done there.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::caches::Caches;
use super::guard::Guard;
use super::survey::Survey;
use super::{Limits, SandboxOptions, TempFolder, secrets};
use crate::Env;
use crate::file::write_private;
use crate::platform::Canonical;
use crate::process::Repository;

/// Each place is a mount, and bubblewrap slows with the square of their number.
const PLACE_LIMIT: usize = 1000;
/// Shown in place of a hidden file. Programs that load `.env` or an rc file take it for a comment.
const STAND_IN: &str = "# nibiru's sandbox hides this file: it is denied by a rule, or holds credentials.\n";
/// nibiru runs these outside the sandbox, so none may appear in a writable folder that is on `PATH`.
const OWN_PROGRAMS: &[&str] = &["bash", "bwrap", "git", "pwsh", "sh", "zsh"];

/// For one path, a later kind wins.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Access {
    /// A build cache: the user's own is read, and changes go to a private copy.
    Cache,
    Write,
    Protect,
    /// This file is read in its place.
    Replace(PathBuf),
    HideFolder,
    Show,
}

pub(super) struct Layout {
    /// Paths that exist, outermost first. Everything else can be read and not written.
    pub(super) places: Vec<(PathBuf, Access)>,
    /// Copies of git's indexes, each with the file that it stands for, where a backend can swap files.
    pub(super) indexes: Vec<(PathBuf, PathBuf)>,
    pub(super) guard: Guard,
    pub(super) limits: Limits,
    pub(super) caches: Caches,
    /// The session's own files. Commands write only to `temp`, which is inside it.
    pub(super) scratch: PathBuf,
    pub(super) temp: PathBuf,
    #[cfg_attr(target_os = "macos", allow(dead_code, reason = "Seatbelt cannot mount it on /tmp"))]
    pub(super) temp_folder: Arc<TempFolder>,
    #[cfg(target_os = "linux")]
    pub(super) user_env: Env,
}

impl Layout {
    pub(super) fn new(mut limits: Limits, options: &SandboxOptions, survey: &mut Survey) -> io::Result<Self> {
        let (scratch, real) = (options.temp.scratch()?, &mut Resolver::default());
        let (temp, stand_in) = (options.temp.path(), scratch.join("hidden"));
        let is_shown = |path: &PathBuf| limits.is_hidden.as_ref().is_none_or(|is_hidden| !is_hidden(path));
        let borrowed: Vec<_> = options.temp.borrowed().into_iter().filter(is_shown).collect();
        limits.searched.extend(borrowed);
        limits.discarded = limits
            .discarded
            .iter()
            .map(|dir| real.resolve(dir))
            .filter(|dir| !has_mounts_below(dir))
            .collect();
        if !stand_in.exists() {
            write_private(&stand_in, STAND_IN.as_bytes())?;
        }
        // Also those that are missing: a link in their place would make any folder writable next time.
        let roots = limits.writable.iter().map(|dir| real.resolve(dir)).collect();
        let mut guard = Guard { roots, names: limits.protected_names.clone(), fixed: Vec::new() };
        let found = survey.find(&limits, &guard)?;
        let mut protected =
            [&limits.protected[..], &found.protected, &obeyed(&guard, &options.env, real)].concat();
        protected.extend(protected.iter().flat_map(|dir| links_in(dir)).collect::<Vec<_>>());
        let hidden = [&limits.hidden[..], &found.hidden, &secrets::files(&options.env)].concat();
        guard.fixed = protected.iter().chain(&hidden).flat_map(|path| real.spellings(path)).collect();
        guard.fixed.retain(|path| guard.roots.iter().any(|root| path.starts_with(root)));
        guard.fixed.sort();
        guard.fixed.dedup();

        let caches = Caches::new(options)?;
        let hide = |path: &PathBuf| {
            if path.is_dir() { Access::HideFolder } else { Access::Replace(stand_in.clone()) }
        };
        let mut wanted = vec![(scratch.to_owned(), Access::Protect), (temp.clone(), Access::Write)];
        wanted.extend(caches.places());
        wanted.extend(limits.discarded.iter().map(|dir| (dir.clone(), Access::Cache)));
        wanted.extend(guard.roots.iter().map(|dir| (dir.clone(), Access::Write)));
        wanted.extend(protected.into_iter().map(|path| (path, Access::Protect)));
        wanted.extend(hidden.iter().map(|path| (path.clone(), hide(path))));
        wanted.extend(limits.visible.iter().map(|path| (path.clone(), Access::Show)));
        let npmrc = secrets::npmrc_without_tokens(&options.env, scratch)?;
        wanted.extend(npmrc.filter(|(path, _)| !hidden.contains(path)));
        Ok(Self {
            places: settle(wanted)?,
            indexes: Vec::new(),
            guard,
            limits,
            caches,
            scratch: scratch.to_owned(),
            temp,
            temp_folder: options.temp.clone(),
            #[cfg(target_os = "linux")]
            user_env: options.env.clone(),
        })
    }

    #[cfg(target_os = "linux")]
    pub(super) fn has_caches(&self) -> bool {
        self.places.iter().any(|(_, access)| *access == Access::Cache)
    }

    pub(super) fn hidden(&self) -> impl Iterator<Item = &PathBuf> {
        self.places.iter().filter(|(_, access)| access.hides()).map(|(path, _)| path)
    }

    /// The command's environment. `overlays` says whether the user's caches can be written in place.
    pub(super) fn environment(&self, env: &Env, overlays: bool) -> Env {
        let mut env = env.clone();
        let hidden = self.limits.hidden_variables.iter().map(String::as_str);
        hidden.chain(secrets::VARIABLES.iter().copied()).for_each(|name| env.remove(name));
        env.set("TMPDIR", &self.temp);
        env.set("TMPPREFIX", self.temp.join("zsh"));
        // Otherwise `git status` would write to the repository.
        env.set("GIT_OPTIONAL_LOCKS", "0");
        // Tidying removes objects, which git may not do in here.
        let count = env.number("GIT_CONFIG_COUNT").unwrap_or_default();
        for (at, (key, value)) in (count..).zip([("gc.auto", "0"), ("maintenance.auto", "false")]) {
            env.set(format!("GIT_CONFIG_KEY_{at}"), key);
            env.set(format!("GIT_CONFIG_VALUE_{at}"), value);
            env.set("GIT_CONFIG_COUNT", (at + 1).to_string());
        }
        self.caches.redirect(&mut env, overlays);
        env
    }
}

impl Access {
    fn hides(&self) -> bool {
        matches!(self, Self::Replace(_) | Self::HideFolder)
    }
}

/// Keeps the places that exist and that differ from what surrounds them.
fn settle(mut wanted: Vec<(PathBuf, Access)>) -> io::Result<Vec<(PathBuf, Access)>> {
    // Most are missing, which one call tells.
    wanted.retain(|(path, _)| path.exists());
    let real = |(path, access): (PathBuf, Access)| Some((path.canonical().ok()?, access));
    let mut wanted: Vec<_> = wanted.into_iter().filter_map(real).collect();
    wanted.sort();
    let mut places: Vec<(PathBuf, Access)> = Vec::new();
    for (path, access) in wanted {
        let around = places.iter().rfind(|(outer, _)| path.starts_with(outer));
        let (is_same, around) =
            (around.is_some_and(|(outer, _)| *outer == path), around.map(|(_, access)| access));
        let differs = match access {
            Access::Cache => matches!(around, None | Some(Access::Write)),
            Access::Write => around != Some(&Access::Write),
            Access::Protect => matches!(around, Some(Access::Write | Access::Cache)),
            Access::Replace(_) | Access::HideFolder => !around.is_some_and(Access::hides),
            Access::Show => around.is_some_and(Access::hides),
        };
        if differs {
            places.pop_if(|_| is_same);
            places.push((path, access));
        }
        if places.len() > PLACE_LIMIT {
            let why = format!(
                "over {PLACE_LIMIT} separate files are protected or denied; deny whole folders instead"
            );
            return Err(io::Error::other(why));
        }
    }
    Ok(places)
}

/// The kernel lays no overlay over such a folder.
fn has_mounts_below(dir: &Path) -> bool {
    let mounts = std::fs::read_to_string("/proc/self/mountinfo").unwrap_or_default();
    let mut places =
        mounts.lines().filter_map(|line| Some(PathBuf::from(line.split(' ').nth(4)?.replace(r"\040", " "))));
    places.any(|place| place != dir && place.starts_with(dir))
}

/// What nibiru or git would run or obey, whatever its name.
fn obeyed(guard: &Guard, env: &Env, real: &mut Resolver) -> Vec<PathBuf> {
    let repositories = guard.roots.iter().filter_map(|root| Repository::around(root));
    let mut paths: Vec<_> = repositories.flat_map(|found| [found.git_dir, found.common_dir]).collect();
    for dir in std::env::split_paths(&env.path("PATH").unwrap_or_default()) {
        if guard.root_of(&real.resolve(&dir)).is_some() {
            paths.extend(OWN_PROGRAMS.iter().map(|name| dir.join(name)));
        }
    }
    paths
}

/// A protected folder's settings and hooks are often links to files that are kept elsewhere.
fn links_in(dir: &Path) -> Vec<PathBuf> {
    let entries =
        [dir.to_owned(), dir.join("hooks")].into_iter().flat_map(std::fs::read_dir).flatten().flatten();
    entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()))
        .map(|link| link.path())
        .collect()
}

/// Follows links. It remembers its answers, since most paths share their folders.
#[derive(Default)]
struct Resolver(HashMap<PathBuf, PathBuf>);

impl Resolver {
    /// The path itself and, if it is a link, where it leads.
    fn spellings(&mut self, path: &Path) -> Vec<PathBuf> {
        let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
            return vec![self.resolve(path)];
        };
        let parent = self.resolve(parent);
        let own = parent.join(name);
        let target = own.read_link().ok().map(|target| self.resolve(&parent.join(target)));
        target.into_iter().chain([own]).collect()
    }

    /// As `canonicalize`, for a path whose end may not exist.
    fn resolve(&mut self, path: &Path) -> PathBuf {
        if let Some(known) = self.0.get(path) {
            return known.clone();
        }
        let real = match (path.exists().then(|| path.canonical()), path.parent(), path.file_name()) {
            (Some(Ok(real)), ..) => real,
            (_, Some(parent), Some(name)) => self.resolve(parent).join(name),
            _ => path.to_owned(),
        };
        self.0.insert(path.to_owned(), real.clone());
        real
    }
}
