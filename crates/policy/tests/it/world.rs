//! A home and a project on disk, and short ways to ask for a verdict.

use std::fs;
use std::path::{Path, PathBuf};

use nibiru_policy::{
    Action, Behavior, Decision, Effect, HookDecision, Mode, Origin, Permission, Places, Policy, Rule,
    SandboxSupport, Setup, Situation, Verdict,
};
use serde_json::Value;

pub(crate) struct World {
    _folder: tempfile::TempDir,
    pub root: PathBuf,
    pub project: PathBuf,
    pub setup: Setup,
    pub mode: Mode,
    pub support: SandboxSupport,
    pub hook: Option<HookDecision>,
}

impl World {
    pub(crate) fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let (home, project) = (root.join("home"), root.join("home/project"));
        let setup = Setup {
            private: Some(home.join(".nibiru")),
            places: Places { home, start: project.clone() },
            coverage: all_but(&["data"]),
            ..Setup::default()
        };
        let world = Self {
            _folder: folder,
            root,
            project,
            setup,
            mode: Mode::Manual,
            support: SandboxSupport::Missing,
            hook: None,
        };
        for file in [
            "README.md",
            "src/a.rs",
            "src/b.rs",
            ".env",
            "../.nibiru/tokens",
            "../notes/todo",
            "../../outside",
        ] {
            world.write(file, "text\n");
        }
        world
    }

    pub(crate) fn mode(mut self, mode: Mode) -> Self {
        self.mode = mode;
        self
    }

    pub(crate) fn sandboxed(mut self) -> Self {
        self.support = SandboxSupport::Full;
        self
    }

    pub(crate) fn allow(self, rules: &[&str]) -> Self {
        self.rules(Behavior::Allow, rules)
    }

    pub(crate) fn ask(self, rules: &[&str]) -> Self {
        self.rules(Behavior::Ask, rules)
    }

    pub(crate) fn deny(self, rules: &[&str]) -> Self {
        self.rules(Behavior::Deny, rules)
    }

    fn rules(mut self, behavior: Behavior, rules: &[&str]) -> Self {
        self.setup.permissions.extend(rules.iter().map(|text| Permission {
            rule: Rule::parse(text).unwrap(),
            behavior,
            origin: Origin::File { path: "settings.json".into(), line: Some(4) },
            anchor: self.project.join("src"),
        }));
        self
    }

    pub(crate) fn write(&self, path: &str, text: &str) {
        let path = self.project.join(path);
        fs::create_dir_all(&self.project).unwrap();
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub(crate) fn link(&self, path: &str, target: impl AsRef<Path>) {
        std::os::unix::fs::symlink(target, self.project.join(path)).unwrap();
    }

    pub(crate) fn git(&self, args: &[&str]) {
        let mut git = std::process::Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", &self.root);
        assert!(git.args(args).current_dir(&self.project).output().unwrap().status.success());
    }

    pub(crate) fn policy(&self) -> Policy {
        Policy::new(self.setup.clone())
    }

    pub(crate) fn call(&self, tool: &str, input: &Value, effects: &[Effect]) -> Verdict {
        let situation = Situation { mode: self.mode, hook: self.hook.as_ref(), sandbox: &|| self.support };
        self.policy().judge(&Action { tool, input, effects }, &situation)
    }

    pub(crate) fn effect(&self, tool: &str, effect: Effect) -> Decision {
        self.call(tool, &Value::Null, &[effect]).decision
    }

    pub(crate) fn reading(&self, path: &str) -> Decision {
        self.effect("Read", Effect::Read(self.project.join(path)))
    }

    pub(crate) fn writing(&self, path: &str) -> Decision {
        self.effect("Write", Effect::Write(self.project.join(path)))
    }

    pub(crate) fn command(&self, text: &str, leave_sandbox: bool) -> Effect {
        Effect::Command { text: text.into(), cwd: self.project.clone(), leave_sandbox }
    }

    pub(crate) fn bash(&self, text: &str) -> Verdict {
        self.call("Bash", &Value::Null, &[self.command(text, false)])
    }

    /// Each line of `table` is a command, with `⏎` for a line end inside one.
    #[track_caller]
    pub(crate) fn expect(&self, decision: Decision, table: &str) {
        self.check(table, |verdict| verdict.decision == decision);
    }

    #[track_caller]
    pub(crate) fn check(&self, table: &str, is_right: impl Fn(&Verdict) -> bool) {
        let commands = table.lines().map(str::trim).filter(|line| !line.is_empty());
        let verdicts = commands.map(|line| (line, self.bash(&line.replace('⏎', "\n"))));
        let wrong: Vec<_> = verdicts
            .filter(|(_, verdict)| !is_right(verdict))
            .map(|(line, verdict)| {
                format!("{line}\n    {:?} {:?} {}", verdict.decision, verdict.confine, verdict.reason())
            })
            .collect();
        assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
    }
}

/// Checkpoints that leave out what has one of these names.
pub(crate) fn all_but(names: &'static [&str]) -> nibiru_policy::Coverage {
    let gap = move |root: &std::path::Path, path: &std::path::Path| {
        let left_out = names.iter().map(|name| root.join(name));
        left_out
            .into_iter()
            .find(|it| path.exists() && (it.starts_with(path) || path.starts_with(it)))
            .map(|it| it.display().to_string())
    };
    nibiru_policy::Coverage { gap: std::sync::Arc::new(gap), keeps_when_confined: true }
}
