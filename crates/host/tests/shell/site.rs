//! A home, a project and a sandbox around them.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use nibiru_host::Env;
use nibiru_host::process::{Child, Pipe, Program, Spec, null, run};
use nibiru_host::sandbox::{Confinement, Limits, Question, Sandbox, SandboxOptions, TempFolder};
use tempfile::TempDir;

pub(crate) struct Site {
    _root: TempDir,
    pub(crate) home: PathBuf,
    pub(crate) project: PathBuf,
    pub(crate) env: Env,
    pub(crate) limits: Limits,
    pub(crate) sandbox: Sandbox,
    pub(crate) questions: Arc<Mutex<Vec<Question>>>,
    pub(crate) agree: Arc<AtomicBool>,
}

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: i32,
    pub(crate) output: String,
    pub(crate) told: String,
}

impl Site {
    pub(crate) fn new() -> Self {
        Self::with(|_| {})
    }

    pub(crate) fn with(adjust: impl FnOnce(&mut Env)) -> Self {
        let root = tempfile::tempdir().unwrap();
        let [home, project] = ["home", "project"].map(|name| root.path().canonicalize().unwrap().join(name));
        for dir in [&home, &project] {
            std::fs::create_dir(dir).unwrap();
        }
        let mut env = crate::env(&home);
        let (questions, agree) = (Arc::<Mutex<Vec<_>>>::default(), Arc::<AtomicBool>::default());
        let (asked, answer) = (questions.clone(), agree.clone());
        let mut options = SandboxOptions {
            helper: env!("CARGO_BIN_EXE_sandbox-helper").into(),
            env: env.clone(),
            cache_dir: home.join(".nibiru/sandbox"),
            project: project.clone(),
            temp: Arc::new(TempFolder::new(&env)),
            ask: Arc::new(move |question| {
                asked.lock().unwrap().push(question);
                Box::pin(std::future::ready(answer.load(Ordering::SeqCst)))
            }),
        };
        adjust(&mut options.env);
        env.set("LC_ALL", "C");
        let limits = Limits {
            writable: vec![project.clone()],
            protected_names: [".git", ".nibiru", ".claude", ".mcp.json", ".config/git"]
                .map(Into::into)
                .into(),
            hidden: vec![home.join(".nibiru")],
            ..Limits::default()
        };
        Self { _root: root, home, project, env, limits, sandbox: Sandbox::new(options), questions, agree }
    }

    /// Runs a script outside the sandbox.
    pub(crate) async fn prepare(&self, script: &str) -> String {
        let done = run(Spec::shell(&format!("set -e; {script}"), &self.project, &self.env)).await.unwrap();
        assert!(done.succeeded(), "{script}: {}", done.stderr_text());
        done.stdout_text()
    }

    pub(crate) async fn start(&self, script: &str) -> (Child, Pipe, Confinement) {
        let confinement = self.sandbox.confine(self.limits.clone()).await.unwrap();
        let argv = ["/bin/bash", "-c", script].map(OsString::from);
        let (output, end) = Pipe::open().unwrap();
        let stdio = [null().unwrap(), end.try_clone().unwrap().into(), end.into()];
        let child =
            confinement.spawn(Program { argv: &argv, cwd: &self.project, env: &self.env, stdio }).unwrap();
        (child, output, confinement)
    }

    pub(crate) async fn run(&self, script: &str) -> Ran {
        let (mut child, output, confinement) = self.start(script).await;
        let code = child.wait().await.unwrap();
        let output = String::from_utf8_lossy(output.rest().trim_ascii_end()).into_owned();
        Ran { code, told: confinement.explain(&output, code != 0).unwrap_or_default(), output }
    }

    pub(crate) async fn ok(&self, script: &str) -> String {
        let ran = self.run(&format!("set -e; {script}")).await;
        assert!(ran.code == 0 && ran.told.is_empty(), "{script}: {ran:?}");
        ran.output
    }

    /// What the model is told of a script that the sandbox stops.
    pub(crate) async fn refused(&self, script: &str) -> String {
        let ran = self.run(&format!("set -e; {script}")).await;
        assert!(ran.code != 0 && ran.told.contains("dangerouslyDisableSandbox"), "{script}: {ran:?}");
        ran.told
    }

    pub(crate) fn asked(&self) -> Vec<Question> {
        self.questions.lock().unwrap().clone()
    }
}
