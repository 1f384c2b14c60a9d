mod actors;
mod coverage;
mod git;
mod histories;
mod left_out;
mod owners;
mod store;
mod undo;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use nibiru_host::snapshot::{Config, Hints, Origin, Outcome, Resolution, Snapshots, Step};
use tempfile::TempDir;

/// Each path below a folder, with its mode (type included) and its content or target.
type Listing = BTreeMap<PathBuf, (u32, String)>;

struct Project {
    _scratch: TempDir,
    root: PathBuf,
    config: Config,
    snapshots: Snapshots,
}

impl Project {
    /// A project that `script` has set up.
    fn new(script: &str) -> Self {
        Self::with(script, |_| {})
    }

    fn with(script: &str, configure: impl FnOnce(&mut Config)) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let base = scratch.path().canonicalize().unwrap();
        let (root, store) = (base.join("project"), base.join("store"));
        fs::create_dir(&root).unwrap();
        let env = environment().into_iter().collect();
        let mut config =
            Config { shared: store.clone(), store, roots: vec![root.clone()], env, ..Config::default() };
        configure(&mut config);
        let project = Self { _scratch: scratch, root, snapshots: Snapshots::open(config.clone()), config };
        project.user(script);
        project
    }

    /// As a new process would find it.
    fn reopen(&mut self) {
        self.snapshots = Snapshots::open(self.config.clone());
    }

    #[track_caller]
    fn user(&self, script: &str) -> String {
        let mut bash = Command::new("bash");
        bash.env_clear().envs(environment());
        let output = bash.current_dir(&self.root).args(["--norc", "-ec", script]).output().unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// A step, as it comes back from a session's log.
    fn agent(&self, script: &str) -> Step {
        self.agent_with(&Hints { runs_git: script.contains("git "), ..Hints::default() }, script)
    }

    fn agent_with(&self, hints: &Hints, script: &str) -> Step {
        let open = self.snapshots.before_step(hints);
        self.user(script);
        serde_json::from_str(&serde_json::to_string(&self.snapshots.after_step(open)).unwrap()).unwrap()
    }

    fn edit(&self, name: &str, text: &str) -> Step {
        let open = self.snapshots.before_write(&[self.root.join(name)]);
        nibiru_host::file::write(&self.root.join(name), text.as_bytes()).unwrap();
        self.snapshots.after_write(open)
    }

    fn outcomes(&self, steps: &[Step]) -> Vec<(String, Outcome)> {
        self.snapshots
            .plan_undo(steps, Vec::new())
            .files
            .iter()
            .map(|file| (self.name(&file.path), file.outcome))
            .collect()
    }

    #[track_caller]
    fn undo(&self, steps: &[Step], resolution: Resolution) -> Step {
        undo(&self.snapshots, steps, false, resolution)
    }

    #[track_caller]
    fn undo_with_git(&self, steps: &[Step]) -> Step {
        undo(&self.snapshots, steps, true, Resolution::Keep)
    }

    fn origins(&self, step: &Step) -> Vec<(String, Origin)> {
        step.changes.iter().map(|change| (self.name(&change.path), change.origin)).collect()
    }

    fn name(&self, path: &Path) -> String {
        path.strip_prefix(&self.root).unwrap().to_string_lossy().into_owned()
    }

    fn changed(&self, step: &Step) -> Vec<String> {
        step.changes.iter().map(|change| self.name(&change.path)).collect()
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.root.join(name)).unwrap()
    }

    fn listing(&self) -> Listing {
        list(&self.root)
    }
}

fn environment() -> Vec<(&'static str, OsString)> {
    let fixed = [
        ("GIT_CONFIG_NOSYSTEM", "1"),
        ("GIT_AUTHOR_NAME", "a"),
        ("GIT_AUTHOR_EMAIL", "a@example.com"),
        ("GIT_COMMITTER_NAME", "a"),
        ("GIT_COMMITTER_EMAIL", "a@example.com"),
    ];
    let fixed = fixed.map(|(name, value)| (name, value.into()));
    fixed.into_iter().chain([("PATH", std::env::var_os("PATH").unwrap())]).collect()
}

#[track_caller]
fn undo(snapshots: &Snapshots, steps: &[Step], with_git: bool, resolution: Resolution) -> Step {
    let git = if with_git { snapshots.plan_git(steps) } else { Vec::new() };
    let plan = snapshots.plan_undo(steps, git.into_iter().filter_map(|plan| plan.way_back.ok()).collect());
    let applied = snapshots.apply(&plan, |_| resolution, "").unwrap();
    assert_eq!(applied.failed, []);
    let step = applied.step.clone();
    applied.recorded().unwrap();
    step
}

/// Gives each pair an owned name, to compare with what a project reports.
fn named<T, const N: usize>(pairs: [(&str, T); N]) -> Vec<(String, T)> {
    pairs.into_iter().map(|(name, value)| (name.into(), value)).collect()
}

fn list(folder: &Path) -> Listing {
    let mut listing = Listing::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let metadata = path.symlink_metadata().unwrap();
        let content = match fs::read_link(&path) {
            Ok(target) => target.display().to_string(),
            Err(_) if metadata.is_file() => fs::read(&path).unwrap().escape_ascii().to_string(),
            Err(_) => String::new(),
        };
        if metadata.is_dir() {
            listing.extend(list(&path));
        }
        listing.insert(path, (metadata.permissions().mode(), content));
    }
    listing
}
