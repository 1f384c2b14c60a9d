//! nibiru's own git calls. A repository's configuration can name programs; none of them is run. The filters of
//! the user's own configuration, such as Git LFS, do run, or files would be checked out and compared as stored.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::{Finished, Spec, find_program, run};
use crate::Env;
use crate::platform::Canonical;

const OUTPUT_LIMIT: usize = 64 << 20;
/// `HEAD`, `commondir` and a `.git` file hold one line.
const POINTER_LIMIT: u64 = 4096;
const SETTINGS_LIMIT: u64 = 1 << 20;
/// The sections of a repository's settings that could give `git status` a program to run, but for those in `OVERRIDES`.
const FILTER_SECTIONS: [&str; 4] = ["[filter", "[hook", "[include", "[lfs"];

const OVERRIDES: &[&str] = &[
    "core.fsmonitor=",
    "core.hooksPath=/dev/null",
    "core.alternateRefsCommand=true",
    "core.quotePath=false",
    "color.ui=never",
    "commit.gpgSign=false",
    "credential.helper=",
    "diff.autoRefreshIndex=false",
    "diff.submodule=short",
    "gc.auto=0",
    "gpg.program=false",
    "gpg.ssh.program=false",
    "gpg.x509.program=false",
    "log.showSignature=false",
    "maintenance.auto=false",
    "status.submoduleSummary=false",
    "submodule.recurse=false",
];

const REPOSITORY_VARIABLES: [&str; 7] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_SHALLOW_FILE",
    "GIT_NAMESPACE",
];

/// The settings that name a program for git, or for Git LFS, which reads the repository's configuration too.
const PROGRAM_SETTINGS: &str = r"^(filter|merge|hook|lfs\.(extension|customtransfer))\.|^credential\.(.*\.)?helper$|^core\.(sshcommand|askpass|gitproxy)$";

/// These read no file's contents from the work tree and fire no hook, so no driver can come into play.
const WITHOUT_DRIVERS: &[&str] =
    &["check-ignore", "config", "for-each-ref", "log", "ls-tree", "merge-base", "rev-list", "rev-parse"];

/// Runs `git ARGS`, which start with the subcommand. No hook, monitor, diff or merge driver, pager, signer or
/// repository's filter runs, submodules are not entered, no remote is contacted, and no optional lock is taken.
/// Fails if git is missing; outside a repository git's own exit code says so.
pub async fn git(cwd: &Path, env: &Env, args: &[&str]) -> io::Result<Finished> {
    run(git_spec(cwd, env, args).await?).await
}

/// As [`git`], for a caller that sets stdin, a timeout or a cancel before it calls [`run`].
pub async fn git_spec(cwd: &Path, env: &Env, args: &[&str]) -> io::Result<Spec> {
    spec_with(Filters::UsersOwn, cwd, env, args).await
}

/// As [`git`], for a caller that blocks. `adjust` may set stdin or a timeout.
pub fn git_blocking(
    cwd: &Path,
    env: &Env,
    args: &[&str],
    adjust: impl FnOnce(Spec) -> Spec + Send,
) -> io::Result<Finished> {
    let call = async { run(adjust(git_spec(cwd, env, args).await?)).await };
    let wait = || tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(call);
    // The caller may be on a runtime's thread, where no other can start.
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, wait)?;
        thread.join().map_err(|_| io::Error::other("git's thread crashed"))?
    })
}

/// For a stranger's files, whose `.gitattributes` must not start even the user's own filters.
pub async fn git_spec_without_filters(cwd: &Path, env: &Env, args: &[&str]) -> io::Result<Spec> {
    spec_with(Filters::None, cwd, env, args).await
}

#[derive(Clone, Copy, PartialEq)]
enum Filters {
    UsersOwn,
    None,
}

async fn spec_with(filters: Filters, cwd: &Path, env: &Env, args: &[&str]) -> io::Result<Spec> {
    let program = find_program("git", env)
        .ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "git is not installed, or not on PATH"))?;
    let (subcommand, rest) = args.split_first().ok_or_else(|| io::Error::other("git needs a subcommand"))?;
    let mut env = env.clone();
    env.set("GIT_OPTIONAL_LOCKS", "0");
    env.set("GIT_TERMINAL_PROMPT", "0");
    env.set("GIT_EDITOR", "true");
    // A partial clone would fetch missing objects through a transport that the repository names.
    env.set("GIT_ALLOW_PROTOCOL", "none");
    env.remove("GIT_CONFIG");

    let is_plain_status =
        || *subcommand == "status" && filters == Filters::UsersOwn && names_no_filter(cwd, &env);
    let drivers = if WITHOUT_DRIVERS.contains(subcommand) || is_plain_status() {
        Vec::new()
    } else {
        drivers_off(filters, &program, cwd, &env).await?
    };
    let overrides = OVERRIDES.iter().copied().chain(drivers.iter().map(String::as_str));
    let mut all = vec!["--no-pager"];
    all.extend(overrides.flat_map(|setting| ["-c", setting]));
    all.push(subcommand);
    all.extend(guards(subcommand));
    all.extend(rest);
    Ok(Spec { output_limit: OUTPUT_LIMIT, ..Spec::program(program, all, cwd, &env) })
}

/// `env` without the variables that are set inside a git hook, and would turn each call on that hook's repository.
pub fn without_repository(mut env: Env) -> Env {
    for name in REPOSITORY_VARIABLES {
        env.remove(name);
    }
    env
}

/// Flags for what no setting can switch off.
fn guards(subcommand: &str) -> &'static [&'static str] {
    match subcommand {
        "diff" | "diff-files" | "diff-index" | "diff-tree" | "log" | "show" => {
            &["--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty"]
        }
        "status" => &["--ignore-submodules=dirty"],
        "blame" => &["--no-textconv"],
        _ => &[],
    }
}

/// Whether it is plain, without asking git, that no repository around `cwd` has a filter or a hook in its settings.
/// That saves a process before each session's first request. Any layout but the usual one counts as a no.
fn names_no_filter(cwd: &Path, env: &Env) -> bool {
    let lacks = |dir: &Path, name: &str| dir.join(name).symlink_metadata().is_err();
    let is_plain = |git_dir: &Path| {
        let settings =
            crate::file::read(&git_dir.join("config"), SETTINGS_LIMIT).map(|it| it.to_ascii_lowercase());
        let has = |text: &[u8], section: &str| memchr::memmem::find(text, section.as_bytes()).is_some();
        ["commondir", "config.worktree"].iter().all(|name| lacks(git_dir, name))
            && settings.is_ok_and(|text| !FILTER_SECTIONS.iter().any(|section| has(&text, section)))
    };
    let is_harmless = |dir: &Path| lacks(dir, "HEAD") && (lacks(dir, ".git") || is_plain(&dir.join(".git")));
    REPOSITORY_VARIABLES.iter().all(|name| env.path(name).is_none())
        && cwd.canonical().is_ok_and(|cwd| cwd.ancestors().all(is_harmless))
}

/// Drivers have names of the repository's choosing, so they must be listed before they can be overridden.
async fn drivers_off(filters: Filters, program: &Path, cwd: &Path, env: &Env) -> io::Result<Vec<String>> {
    let list = ["config", "--null", "--show-scope", "--get-regexp", PROGRAM_SETTINGS];
    let listed = run(Spec::program(program, list, cwd, env)).await?;
    let is_complete = matches!(listed.end, super::End::Exited(0 | 1)) && !listed.cut;
    str::from_utf8(&listed.stdout)
        .ok()
        .filter(|_| is_complete)
        .and_then(|it| overrides_for(it, filters))
        .ok_or_else(|| {
            io::Error::other(format!(
                "the git configuration of {} cannot be made safe to use. {}",
                cwd.display(),
                listed.stderr_text()
            ))
        })
}

/// `listed` has a scope, and then a name and a value, for each setting, the weakest first. `None` if a name
/// cannot be given to `-c`.
fn overrides_for(listed: &str, filters: Filters) -> Option<Vec<String>> {
    let fields: Vec<&str> = listed.split('\0').collect();
    let mut users_own = BTreeMap::new();
    let mut overrides = Vec::new();
    for [scope, setting] in fields.as_chunks::<2>().0 {
        let (name, value) = setting.split_once('\n').unwrap_or((setting, "true"));
        let is_users = matches!(*scope, "system" | "global" | "command")
            && (filters == Filters::UsersOwn || !name.starts_with("filter."));
        let is_driver = name.starts_with("merge.") || name.starts_with("hook.");
        let value = match name.rsplit_once('.')?.1 {
            // `OVERRIDES` empties the list. A filter that downloads needs the user's helpers back.
            "helper" if is_users => value,
            "helper" => continue,
            "driver" if is_driver => "false",
            "command" if is_driver => "true",
            _ if is_driver => continue,
            _ if is_users => {
                users_own.insert(name, value);
                continue;
            }
            _ if users_own.contains_key(name) => users_own[name],
            "clean" | "smudge" | "process" | "askpass" => "",
            "required" | "path" | "gitproxy" => "false",
            "sshcommand" => "ssh",
            _ => continue,
        };
        if name.contains('=') {
            return None;
        }
        overrides.push(format!("{name}={value}"));
    }
    Some(overrides)
}

/// Where a repository keeps its parts, found without starting a process.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Repository {
    /// The top of the work tree.
    pub root: PathBuf,
    pub git_dir: PathBuf,
    /// The main checkout's `.git`: the same as `git_dir`, except in a linked work tree.
    pub common_dir: PathBuf,
}

impl Repository {
    /// The repository that holds `dir`.
    pub fn around(dir: &Path) -> Option<Self> {
        dir.ancestors().find_map(Self::at)
    }

    /// The repository whose work tree starts at `root`.
    pub fn at(root: &Path) -> Option<Self> {
        let dot_git = root.join(".git");
        let git_dir = match first_line(&dot_git) {
            Some(line) => root.join(line.strip_prefix("gitdir: ")?),
            None => dot_git,
        };
        let common_dir = first_line(&git_dir.join("commondir"))
            .and_then(|common| git_dir.join(common).canonical().ok())
            .unwrap_or_else(|| git_dir.clone());
        git_dir.join("HEAD").is_file().then(|| Self { root: root.to_owned(), git_dir, common_dir })
    }

    /// Whether this is a work tree that `git worktree add` made.
    pub fn is_linked(&self) -> bool {
        self.git_dir != self.common_dir
    }

    /// The top folders of the repository's linked work trees, as git last knew them.
    pub fn linked_worktrees(&self) -> Vec<PathBuf> {
        let entries = std::fs::read_dir(self.common_dir.join("worktrees")).into_iter().flatten().flatten();
        let root = |entry: std::fs::DirEntry| {
            let dot_git = entry.path().join(first_line(&entry.path().join("gitdir"))?);
            crate::file::real_path(dot_git.parent()?).ok()
        };
        entries.filter_map(root).collect()
    }

    /// `None` on a detached head, and in the reftable format, which only git can read.
    pub fn branch(&self) -> Option<String> {
        let head = first_line(&self.git_dir.join("HEAD"))?;
        let name = head.strip_prefix("ref: refs/heads/")?;
        (name != ".invalid" && !name.contains(char::is_control)).then(|| name.to_owned())
    }
}

fn first_line(path: &Path) -> Option<String> {
    // Opening a FIFO would block.
    let file = path.is_file().then(|| std::fs::File::open(path).ok())??;
    Some(io::read_to_string(file.take(POINTER_LIMIT)).ok()?.lines().next()?.to_owned())
}
