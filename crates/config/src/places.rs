//! The folders that configuration is found in.

use std::path::{Path, PathBuf};

use nibiru_host::Env;
use nibiru_host::platform::Canonical;
use nibiru_policy::normalize;

use crate::{Problem, Scope, disk};

pub(crate) const CLAUDE_FOLDER: &str = ".claude";
pub(crate) const NIBIRU_FOLDER: &str = ".nibiru";

/// All paths are absolute, and the last three have their symlinks resolved.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Places {
    /// The environment as inherited, before settings add to it.
    pub env: Env,
    pub home: PathBuf,
    /// `NIBIRU_HOME`, or `~/.nibiru`, or for a new user the place that the `XDG_*` variables name.
    pub nibiru_home: PathBuf,
    /// `CLAUDE_CONFIG_DIR`, or `~/.claude`.
    pub claude_dir: PathBuf,
    /// Claude Code's `.claude.json`.
    pub claude_state: PathBuf,
    /// No variable moves this, or a user could step around the organisation's policy.
    pub managed_dir: PathBuf,
    pub start: PathBuf,
    /// The top of the work tree that holds `start`.
    pub repo_root: Option<PathBuf>,
    /// The same, unless that is a linked worktree: then the checkout that it belongs to.
    pub main_checkout: Option<PathBuf>,
}

impl Places {
    /// `start` is an absolute path. Fails only where the environment names no home.
    pub fn find(env: &Env, start: &Path) -> Result<Self, Problem> {
        let start = real(start);
        let folder = |name: &str| env.path(name).map(|path| real(&start.join(path)));
        let home = env
            .home()
            .map(|path| real(&start.join(path)))
            .or_else(|| folder("NIBIRU_HOME"))
            .ok_or_else(|| Problem::new("HOME", "is not set; set it, or NIBIRU_HOME, to a folder"))?;
        let claude_dir = folder("CLAUDE_CONFIG_DIR");
        let repo_root = start.ancestors().find(|dir| dir.join(".git").exists()).map(Path::to_owned);
        Ok(Self {
            env: env.clone(),
            nibiru_home: folder("NIBIRU_HOME").unwrap_or_else(|| usual_home(env, &home)),
            claude_state: claude_dir.as_ref().unwrap_or(&home).join(".claude.json"),
            claude_dir: claude_dir.unwrap_or_else(|| home.join(CLAUDE_FOLDER)),
            managed_dir: nibiru_host::platform::MANAGED_DIR.into(),
            main_checkout: repo_root
                .as_ref()
                .map(|root| main_checkout_of(root).unwrap_or_else(|| root.clone())),
            repo_root,
            home,
            start,
        })
    }

    /// What trust, local settings and memory belong to: the main checkout, else the start directory.
    /// A repository at or above the home folder (of dotfiles, say) does not count.
    pub fn project(&self) -> &Path {
        self.main_checkout.as_deref().filter(|root| !self.home.starts_with(root)).unwrap_or(&self.start)
    }

    /// The project's name in the folders that nibiru and Claude Code keep per project.
    pub fn project_key(&self) -> String {
        folder_key(self.project())
    }

    /// The main checkout and the top of the work tree, if the session is in a linked worktree.
    pub(crate) fn checkout_and_worktree(&self) -> Option<(&Path, &Path)> {
        Some((self.project(), self.top()))
            .filter(|(checkout, top)| checkout != top && self.repo_root.as_deref() == Some(*top))
    }

    /// For a path of the main checkout, the same path in the session's worktree.
    pub(crate) fn twin_in_worktree(&self, path: &Path) -> Option<PathBuf> {
        let (checkout, worktree) = self.checkout_and_worktree()?;
        let inner = path.strip_prefix(checkout).ok().filter(|_| !path.starts_with(worktree))?;
        Some(worktree.join(inner))
    }

    /// Whether it is a file of the main checkout that the session's worktree has its own version of.
    pub(crate) fn is_superseded(&self, path: &Path) -> bool {
        self.twin_in_worktree(path).is_some_and(|twin| twin.exists())
    }

    /// Whether `dir` is the top of one of the project's linked worktrees.
    pub(crate) fn is_worktree(&self, dir: &Path) -> bool {
        main_checkout_of(dir).is_some_and(|checkout| checkout == self.project())
    }

    /// Makes a path from a settings file absolute.
    pub(crate) fn resolve(&self, base: &Path, text: &str) -> PathBuf {
        normalize(&nibiru_host::file::located(text, base, &self.home))
    }

    /// Claude Code's folder for a scope, then nibiru's, which wins.
    pub(crate) fn folders(&self, scope: Scope) -> [PathBuf; 2] {
        match scope {
            Scope::User => [self.claude_dir.clone(), self.nibiru_home.clone()],
            Scope::Project => folders_in(&self.start),
            Scope::Local => folders_in(self.project()),
        }
    }

    /// True for `~/.claude` when the start directory is the home folder, where it must not count twice.
    pub(crate) fn is_user_folder(&self, folder: &Path) -> bool {
        folder == self.claude_dir || folder == self.nibiru_home
    }

    /// The top of what the user is asked to trust: the work tree, else the start directory.
    pub(crate) fn top(&self) -> &Path {
        self.repo_root.as_deref().filter(|root| !self.home.starts_with(root)).unwrap_or(&self.start)
    }

    /// The start directory and its parents up to [`Self::top`], nearest first.
    pub(crate) fn up_to_top(&self) -> impl Iterator<Item = &Path> {
        self.start.ancestors().take_while(|dir| dir.starts_with(self.top()))
    }
}

/// A folder that is in use stays where it is.
fn usual_home(env: &Env, home: &Path) -> PathBuf {
    let named = ["XDG_DATA_HOME", "XDG_CONFIG_HOME"].into_iter().filter_map(|name| env.path(name));
    let named: Vec<_> =
        named.filter(|folder| folder.is_absolute()).map(|folder| real(&folder).join("nibiru")).collect();
    let usual = home.join(NIBIRU_FOLDER);
    [&usual]
        .into_iter()
        .chain(&named)
        .find(|folder| folder.exists())
        .or(named.first())
        .unwrap_or(&usual)
        .clone()
}

/// Claude Code's name for the folder that holds the sessions started in `path`.
pub fn folder_key(path: &Path) -> String {
    const MAX_KEY_CHARS: usize = 200;
    let plain = |unit: u16| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from);
    let key: String = path.to_string_lossy().encode_utf16().map(plain).collect();
    if key.len() <= MAX_KEY_CHARS { key } else { format!("{}-{}", &key[..MAX_KEY_CHARS], path_hash(path)) }
}

/// Java's string hash, in base 36.
pub(crate) fn path_hash(path: &Path) -> String {
    let hash = path
        .to_string_lossy()
        .encode_utf16()
        .fold(0i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
    let quotients = std::iter::successors(Some(hash.unsigned_abs()), |n| (*n >= 36).then_some(n / 36));
    let digits: Vec<char> = quotients.filter_map(|n| char::from_digit(n % 36, 36)).collect();
    digits.iter().rev().collect()
}

pub(crate) fn folders_in(dir: &Path) -> [PathBuf; 2] {
    [dir.join(CLAUDE_FOLDER), dir.join(NIBIRU_FOLDER)]
}

/// With symlinks resolved, if the path exists.
pub(crate) fn real(path: &Path) -> PathBuf {
    path.canonical().unwrap_or_else(|_| normalize(path))
}

/// The main checkout must name the worktree in turn, or any folder could borrow its trust with a `.git` file.
fn main_checkout_of(worktree: &Path) -> Option<PathBuf> {
    let pointer = |file: &Path| {
        let text = disk::read(file, 8 * 1024).ok()??;
        Some(real(&file.parent()?.join(text.trim_start_matches("gitdir:").trim())))
    };
    let link = Some(worktree.join(".git")).filter(|link| link.is_file())?;
    let git_dir = pointer(&link)?;
    let common = pointer(&git_dir.join("commondir"))?;
    let genuine = git_dir.parent()? == common.join("worktrees") && pointer(&git_dir.join("gitdir"))? == link;
    (genuine && common.ends_with(".git")).then_some(common.parent()?.to_owned())
}
