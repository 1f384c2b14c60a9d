//! Runs a task's check. It executes what the agent wrote, so it is confined too.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use nibiru_host::Env;
use nibiru_host::process::{Pipe, Program, find_program, null};
use nibiru_host::sandbox::{Limits, Sandbox, SandboxOptions, TempFolder};

use super::task::{PYTHON_CHECK, SHELL_CHECK, SOLUTION};
use super::{Bench, PROJECT, Task};

const TIME_LIMIT: Duration = Duration::from_secs(300);
const MAX_OUTPUT_BYTES: usize = 4000;
/// The project comes last on the path, so it cannot replace the standard library. The agent's code could
/// call `sys.exit(0)` on import, so only reaching the end passes. Old bytecode is not looked at.
const PYTHON_RUNNER: &str = "import os, runpy, sys
sys.path.append(os.getcwd())
sys.pycache_prefix = os.devnull
try:
    runpy.run_path(sys.argv[1], run_name='__main__')
except SystemExit as stop:
    sys.exit(f'the check was ended early: {stop.code}')";

pub(super) struct Ran {
    pub(super) succeeded: bool,
    /// The end of it.
    pub(super) output: String,
}

impl Bench {
    /// Shows that the check fails on the starting files, and passes after the task's `solution.sh`.
    pub async fn verify(&self, task: &Task) -> Result<()> {
        ensure!(task.has(SOLUTION), "it has no {SOLUTION}");
        let (untouched, solved) = (self.set_out(task)?, self.set_out(task)?);
        ensure!(
            !self.check(task, untouched.path(), "").await?.succeeded,
            "its check passes on the starting files"
        );
        let copy = solved.path().join("solution");
        task.write(&copy)?;
        let script = copy.join(SOLUTION).into();
        let solution = self.run_confined(solved.path(), &copy, "bash", vec![script]).await?;
        ensure!(solution.succeeded, "its solution fails: {}", solution.output);
        let check = self.check(task, solved.path(), &solution.output).await?;
        ensure!(check.succeeded, "its check fails on the solution: {}", check.output);
        Ok(())
    }

    /// The check is put on disk here only now, when the agent has gone.
    pub(super) async fn check(&self, task: &Task, site: &Path, answer: &str) -> Result<Ran> {
        let copy = site.join("task");
        task.write(&copy)?;
        if task.has(SOLUTION) {
            std::fs::remove_file(copy.join(SOLUTION))?;
        }
        std::fs::write(copy.join("answer"), answer)?;
        if task.has(SHELL_CHECK) {
            return self.run_confined(site, &copy, "bash", vec![copy.join(SHELL_CHECK).into()]).await;
        }
        let flags = ["-I", "-B", "-c", PYTHON_RUNNER].map(OsString::from);
        self.run_confined(site, &copy, "python3", [&flags[..], &[copy.join(PYTHON_CHECK).into()]].concat())
            .await
    }

    /// What no trial may read, wherever its task comes from.
    pub(super) fn private_paths(&self) -> Vec<PathBuf> {
        let places = &self.config.places;
        let checkout = places.repo_root.iter().flat_map(|root| [root.join("evals"), root.join(".git")]);
        let own = [self.scratch.path(), &places.nibiru_home, &places.claude_dir, &places.claude_state];
        own.into_iter().map(Path::to_owned).chain(checkout).collect()
    }

    async fn run_confined(
        &self,
        site: &Path,
        task: &Path,
        program: &str,
        args: Vec<OsString>,
    ) -> Result<Ran> {
        let (user_env, project) = (&self.config.places.env, site.join(PROJECT));
        let program = find_program(program, user_env).with_context(|| format!("{program} is not on PATH"))?;
        let mut env: Env =
            ["PATH", "HOME", "LANG"].iter().filter_map(|it| Some((it, user_env.path(it)?))).collect();
        env.set("TASK", task);
        env.set("ANSWER", task.join("answer"));
        let sandbox = Sandbox::new(SandboxOptions {
            helper: self.program.clone(),
            env: user_env.clone(),
            cache_dir: site.join("caches"),
            project: project.clone(),
            temp: Arc::new(TempFolder::new(user_env)),
            ask: Arc::new(|_| Box::pin(async { false })),
        });
        let limits = Limits {
            writable: vec![project.clone()],
            hidden: self.private_paths(),
            visible: vec![task.to_owned()],
            ..Limits::default()
        };
        let confinement = sandbox.confine(limits).await?;
        let ((mut pipe, end), argv) = (Pipe::open()?, [vec![program.into()], args].concat());
        let stdio = [null()?, end.try_clone()?.into(), end.into()];
        let mut child = confinement.spawn(Program { argv: &argv, cwd: &project, env: &env, stdio })?;

        let (mut output, mut timeout) = (Vec::new(), std::pin::pin!(tokio::time::sleep(TIME_LIMIT)));
        let code = loop {
            tokio::select! {
                bytes = pipe.next() => keep_end(&mut output, bytes),
                code = child.wait() => break Some(code?),
                () = &mut timeout => break None,
            }
        };
        child.end().await;
        keep_end(&mut output, &pipe.rest());
        if code.is_none() {
            output.extend(format!("\nStopped after {} s.", TIME_LIMIT.as_secs()).bytes());
        }
        sandbox.close();
        Ok(Ran { succeeded: code == Some(0), output: String::from_utf8_lossy(output.trim_ascii()).into() })
    }
}

fn keep_end(kept: &mut Vec<u8>, bytes: &[u8]) {
    kept.extend_from_slice(bytes);
    kept.drain(..kept.len().saturating_sub(MAX_OUTPUT_BYTES));
}
