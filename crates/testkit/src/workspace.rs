//! A home, a git project and an environment that exist for one test.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::Server;

/// The made-up key that a workspace gives to its server.
pub const API_KEY: &str = "test-key-0123456789abcdef";

const GIT_CONFIG: &str = "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n";

/// Removed when dropped. Of the machine's own environment, only `PATH` gets in, and what Windows cannot do without.
pub struct Workspace {
    _folder: TempDir,
    root: PathBuf,
    variables: BTreeMap<String, String>,
}

impl Workspace {
    /// An empty git repository and, beside it, a home that holds only git's settings.
    #[allow(clippy::new_without_default, reason = "it creates files, which a default should not")]
    pub fn new() -> Self {
        let workspace = Self::without_git();
        workspace.git(&["init", "--quiet", "--template="]);
        workspace
    }

    pub fn without_git() -> Self {
        let folder = tempfile::Builder::new().prefix("nibiru-test-").tempdir().expect("a temporary folder");
        let root = folder.path().canonicalize().expect("the temporary folder's real path");
        let root = root.to_str().and_then(|it| it.strip_prefix(r"\\?\")).map_or(root.clone(), PathBuf::from);
        let inside = |name: &str| {
            fs::create_dir(root.join(name)).expect("a folder in the workspace");
            root.join(name).display().to_string()
        };
        let variables = [
            ("HOME", inside("home")),
            ("PWD", inside("project")),
            ("USERPROFILE", root.join("home").display().to_string()),
            ("TMPDIR", inside("tmp")),
            ("PATH", std::env::var("PATH").unwrap_or_else(|_| "/usr/bin:/bin".into())),
            ("SHELL", "/bin/bash".into()),
            ("LANG", "C.UTF-8".into()),
            // A model server that runs on this machine is not the test's.
            ("NIBIRU_DISABLE_DISCOVERY", "1".into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("GIT_CEILING_DIRECTORIES", root.display().to_string()),
        ];
        let of_windows = ["SystemRoot", "ProgramFiles", "PATHEXT", "ComSpec", "TEMP"]
            .into_iter()
            .filter_map(|name| Some((name, std::env::var(name).ok().filter(|_| cfg!(windows))?)));
        let variables =
            variables.into_iter().chain(of_windows).map(|(name, value)| (name.to_owned(), value)).collect();
        let workspace = Self { _folder: folder, root, variables };
        workspace.write_home(".gitconfig", GIT_CONFIG);
        workspace
    }

    /// Makes `server` the Anthropic API, on the Messages wire.
    pub fn with_server(self, server: &Server) -> Self {
        self.with("ANTHROPIC_BASE_URL", &server.url()).with("ANTHROPIC_API_KEY", API_KEY)
    }

    /// Makes `server` the OpenAI API, on the Chat wire.
    pub fn with_chat_server(self, server: &Server) -> Self {
        self.with("OPENAI_BASE_URL", &format!("{}/v1", server.url()))
            .with("OPENAI_API_KEY", API_KEY)
            .with("ANTHROPIC_DEFAULT_MODEL", "openai")
    }

    /// Makes `server` the OpenAI API, on the Responses wire.
    pub fn with_responses_server(self, server: &Server) -> Self {
        self.with_chat_server(server).with("OPENAI_BASE_URL", &format!("{}/v1/responses", server.url()))
    }

    /// Sets a variable.
    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.variables.insert(name.into(), value.into());
        self
    }

    /// The whole environment of [`command`](Self::command).
    pub fn variables(&self) -> BTreeMap<String, String> {
        self.variables.clone()
    }

    /// The folder that holds both the home and the project.
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn home(&self) -> PathBuf {
        self.root.join("home")
    }

    pub fn project(&self) -> PathBuf {
        self.root.join("project")
    }

    /// A path in the project. Here and below, an absolute path stands for itself.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.project().join(path)
    }

    /// Writes a file in the project, with the folders that it needs.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(path);
        let written =
            path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, content));
        written.unwrap_or_else(|error| panic!("writing {}: {error}", path.display()));
        path
    }

    pub fn write_home(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        self.write(self.home().join(path), content)
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        String::from_utf8(self.read_bytes(path)).expect("a UTF-8 file")
    }

    pub fn read_bytes(&self, path: impl AsRef<Path>) -> Vec<u8> {
        let path = self.path(path);
        fs::read(&path).unwrap_or_else(|error| panic!("reading {}: {error}", path.display()))
    }

    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.path(path).exists()
    }

    /// Runs in the project, with this environment alone and nothing on stdin.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.variables).current_dir(self.project()).stdin(Stdio::null());
        command
    }

    /// Runs git, which must succeed, and returns its output.
    pub fn git(&self, arguments: &[&str]) -> String {
        let output = self.command("git").args(arguments).output().expect("git is installed");
        assert!(output.status.success(), "git {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// Commits everything in the project.
    pub fn commit(&self, message: &str) {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message", message]);
    }
}
