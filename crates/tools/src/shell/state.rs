//! What one agent's commands share: the directory, the environment and the user's set-up.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use nibiru_host::Env;
use nibiru_host::lock;
use nibiru_host::platform::{self, Canonical, windows_path};
use tokio::sync::OnceCell;

use super::Tasks;
use super::call::{CommandTool, Language};
use super::dialect::{Dialect, Interpreter};
use super::monitor::Monitor;
use super::setup::Setup;
use super::standby::Standby;
use super::task_stop::TaskStop;
use super::terminal::{TerminalTool, Terminals};
use super::wait::Wait;
use crate::{Failure, Tool};

/// Nobody can answer a pager, an editor or a password prompt.
const UNATTENDED: &[(&str, &str)] = &[
    ("AWS_PAGER", ""),
    ("GH_PAGER", "cat"),
    ("GIT_EDITOR", "true"),
    ("GIT_PAGER", "cat"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("MANPAGER", "cat"),
    ("PAGER", "cat"),
    ("SYSTEMD_PAGER", "cat"),
];

/// What a session may change while it runs. A shell and its forks share it.
#[derive(Debug, Clone, Default)]
pub struct ShellSettings {
    /// The commands' environment. The `BASH_*` limits and `CLAUDE_CODE_SHELL` are read from it too.
    pub env: Env,
    /// Variables that no command gets, even if the user's rc file exports them.
    pub hidden_variables: Vec<String>,
    /// Where the directory may stay between calls, besides the one that the shell started in.
    pub working_dirs: Vec<PathBuf>,
    /// Scripts to run before each command, after the one that `CLAUDE_ENV_FILE` names. They need not exist.
    pub env_files: Vec<PathBuf>,
}

/// One agent's shell. Making one costs nothing, and clones are the same shell.
#[derive(Clone)]
pub struct Shell {
    settings: Arc<Mutex<ShellSettings>>,
    setup: Arc<OnceCell<Setup>>,
    standby: Standby,
    place: Arc<Mutex<Place>>,
    pub(super) tasks: Tasks,
    pub(super) terminals: Terminals,
    pub(super) owner: Option<String>,
}

struct Place {
    root: PathBuf,
    cwd: PathBuf,
}

/// All that is needed to start one command.
pub(super) struct Launch {
    pub(super) interpreter: Interpreter,
    pub(super) env: Env,
    /// What the user has set up, to be run first.
    pub(super) script: String,
    pub(super) command: String,
    /// Only in the folder that nibiru itself keeps busy: a waiting shell would keep any other from being unmounted.
    pub(super) standby: Option<Standby>,
}

impl Shell {
    pub fn new(cwd: &Path, settings: ShellSettings, tasks: Tasks) -> Self {
        let settings = Arc::new(Mutex::new(settings));
        Self {
            settings,
            setup: Arc::default(),
            standby: Standby::default(),
            place: Place::at(cwd),
            tasks,
            terminals: Terminals::default(),
            owner: None,
        }
    }

    /// A shell for the subagent `owner`. Each of its commands starts in `cwd`.
    pub fn fork(&self, cwd: &Path, owner: &str) -> Self {
        Self { place: Place::at(cwd), owner: Some(owner.to_owned()), ..self.clone() }
    }

    /// The same agent's, in the same folder, but with a place of its own from now on.
    pub fn beside(&self) -> Self {
        Self { place: Place::at(&self.cwd()), ..self.clone() }
    }

    /// Bash, TaskStop, Wait, Monitor and Terminal.
    pub fn tools(&self) -> Vec<Arc<dyn Tool>> {
        vec![
            self.bash(),
            Arc::new(TaskStop(self.tasks.clone())),
            Arc::new(Wait(self.clone())),
            Arc::new(Monitor(self.clone())),
            Arc::new(TerminalTool(self.clone())),
        ]
    }

    /// Passes the user's own keys to the terminal that runs as the task `id`. They are in no log, unless it shows them.
    pub async fn type_in(&self, id: &str, keys: &str) -> Result<(), String> {
        self.terminals.of_task(id).ok_or("That terminal has ended.")?.press(keys).await
    }

    pub(super) fn has_posix_shell(&self) -> bool {
        Interpreter::posix(&self.env()).is_some()
    }

    pub fn bash(&self) -> Arc<dyn Tool> {
        Arc::new(CommandTool { shell: self.clone(), language: Language::Posix })
    }

    /// The PowerShell tool, if it is installed and switched on. On Windows it is on unless switched off.
    pub fn powershell(&self) -> Option<Arc<dyn Tool>> {
        const SWITCH: &str = "CLAUDE_CODE_USE_POWERSHELL_TOOL";
        let env = self.env();
        let is_on = env.is_on(SWITCH) || platform::IS_WINDOWS && env.get(SWITCH).is_none();
        is_on.then(|| Interpreter::powershell(&env))??;
        Some(Arc::new(CommandTool { shell: self.clone(), language: Language::PowerShell }))
    }

    /// Where the next command starts. Pass it as the `cwd` of `intent` and of the `Context`.
    pub fn cwd(&self) -> PathBuf {
        lock(&self.place).cwd.clone()
    }

    /// The directory that the shell started in, or was last moved to.
    pub fn root(&self) -> PathBuf {
        lock(&self.place).root.clone()
    }

    /// Makes `root` the directory that the shell starts in, and gives the one before.
    pub fn move_to(&self, root: &Path) -> PathBuf {
        std::mem::replace(&mut *lock(&self.place), Place { root: root.into(), cwd: root.into() }).root
    }

    /// Takes back a `cd`, given the earlier [`Self::cwd`].
    #[doc(hidden)]
    pub fn return_to(&self, cwd: PathBuf) {
        lock(&self.place).cwd = cwd;
    }

    pub fn update(&self, change: impl FnOnce(&mut ShellSettings)) {
        change(&mut lock(&self.settings));
    }

    /// Captures the user's set-up, which the first command would otherwise wait for. Spawn it once the first
    /// request is on its way. Returns a warning for the user if their start-up files could not be read.
    pub async fn warm_up(&self) -> Option<String> {
        self.setup().await.problem.clone()
    }

    /// After an unconfined command, starts a shell for the next one. Call it as a request goes out.
    pub fn stand_by(&self) {
        self.standby.prepare();
    }

    /// What the user's start-up files export, once they have been read.
    pub fn exported_variables(&self) -> Env {
        self.setup.get().map(|setup| setup.variables.clone()).unwrap_or_default()
    }

    /// The most that a call may ask for as its `timeout`.
    pub fn longest_timeout(&self) -> std::time::Duration {
        super::call::timeout(Some(std::time::Duration::MAX), &self.env())
    }

    /// The commands' variables, with those of the user's start-up files and without the hidden ones.
    pub async fn environment(&self) -> Env {
        let setup = self.setup().await;
        let settings = lock(&self.settings);
        let mut env = setup.extend(&settings.env);
        settings.hidden_variables.iter().for_each(|name| env.remove(name));
        env
    }

    pub(super) fn env(&self) -> Env {
        lock(&self.settings).env.clone()
    }

    async fn setup(&self) -> &Setup {
        let capture = || async {
            let mut env = self.env();
            env.set("CLAUDECODE", "1");
            match Interpreter::posix(&env) {
                Some(shell) => Setup::capture(&shell, &env).await,
                None => Setup::default(),
            }
        };
        self.setup.get_or_init(capture).await
    }

    pub(super) async fn launch(
        &self,
        language: Language,
        command: &str,
        cwd: &Path,
    ) -> Result<Launch, Failure> {
        let setup = self.setup().await;
        let settings = lock(&self.settings).clone();
        let interpreter = match language {
            // The user's own commands and the checks get here without the Bash tool.
            Language::Posix => Interpreter::posix(&settings.env)
                .or_else(|| Interpreter::powershell(&settings.env).filter(|_| platform::IS_WINDOWS))
                .ok_or("Neither bash nor zsh is installed.")?,
            Language::PowerShell => Interpreter::powershell(&settings.env).ok_or("pwsh is not installed.")?,
        };
        let mut env = self.environment().await;
        UNATTENDED.iter().for_each(|(name, value)| env.set(name, value));
        env.set("CLAUDECODE", "1");
        env.set("PWD", cwd);
        // With CDPATH, `cd src` could go somewhere other than where the gate saw it go.
        env.remove("CDPATH");
        if platform::IS_WINDOWS {
            env.set("PYTHONIOENCODING", "utf-8");
            // With it, Git Bash would make links that only it can see.
            env.remove("MSYS");
        }

        let files = env.path("CLAUDE_ENV_FILE").into_iter().chain(settings.env_files);
        let scripts = files.filter(|file| file.is_file()).filter_map(|file| std::fs::read(file).ok());
        let scripts: String =
            scripts.map(|script| String::from_utf8_lossy(&script).into_owned() + "\n").collect();
        let script = setup.script_for(&format!("{scripts}{command}"), &interpreter, &env) + &scripts;
        let command = &*if platform::IS_WINDOWS && interpreter.dialect != Dialect::PowerShell {
            windows_path::without_nul_files(command)
        } else {
            command.into()
        };
        let command = match env.get("CLAUDE_CODE_SHELL_PREFIX") {
            Some(prefix) if interpreter.dialect != Dialect::PowerShell => {
                &format!("{prefix} '{}'", command.replace('\'', r"'\''"))
            }
            _ => command,
        };
        let standby =
            (cwd == self.root() && interpreter.dialect != Dialect::PowerShell).then(|| self.standby.clone());
        Ok(Launch {
            script: script.replace('\0', ""),
            command: command.to_owned(),
            interpreter,
            env,
            standby,
        })
    }

    /// Refuses to run in place of a directory that is gone: `rm *` was not meant for any other.
    pub(super) fn require_directory(&self, cwd: &Path) -> Result<(), Failure> {
        if cwd.is_dir() {
            return Ok(());
        }
        let (gone, now) = (cwd.display(), self.go_back());
        let now = now.display();
        Err(format!("Not run: the working directory {gone} no longer exists. The shell is now in {now}.")
            .into())
    }

    /// Takes note of where a command that started in `from` ended. Returns what the model must be told.
    pub(super) fn arrive(&self, from: &Path, to: &Path) -> Option<String> {
        if to.as_os_str().is_empty() || to.starts_with(from) && !to.is_dir() {
            return Some(format!(
                "The working directory is gone; the shell is now in {}",
                self.go_back().display()
            ));
        }
        let real = |dir: &Path| dir.canonical().unwrap_or_else(|_| dir.to_owned());
        if to == from || to == real(from) {
            return None;
        }
        let settings = lock(&self.settings).clone();
        if self.owner.is_some() || settings.env.is_on("CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR") {
            return Some(format!("The next command starts in {} again", self.go_back().display()));
        }
        let root = lock(&self.place).root.clone();
        if !settings.working_dirs.iter().chain([&root]).any(|dir| to.starts_with(real(dir))) {
            return Some(format!("Shell cwd was reset to {}", self.go_back().display()));
        }
        lock(&self.place).cwd = to.to_owned();
        None
    }

    fn go_back(&self) -> PathBuf {
        let mut place = lock(&self.place);
        place.cwd = place.root.ancestors().find(|dir| dir.is_dir()).unwrap_or(Path::new("/")).to_owned();
        place.cwd.clone()
    }
}

impl Place {
    fn at(root: &Path) -> Arc<Mutex<Self>> {
        Arc::new(Mutex::new(Self { root: root.to_owned(), cwd: root.to_owned() }))
    }
}
