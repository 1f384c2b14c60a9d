//! One child, in a session of its own.

use std::ffi::OsString;
use std::io;
use std::os::fd::BorrowedFd;
use std::sync::Arc;

use tokio::sync::oneshot;

use super::exit::Exit;
use super::spawn::spawn;
use super::tree::Tree;
use super::{Program, null};
use crate::Env;

/// Waits for the end of its input, which only nibiru's death brings, and then ends the group `$1`.
const GUARD: &str = r#"read -r _; kill -s TERM -- "-$1" && sleep 1 && kill -s KILL -- "-$1""#;

/// How a sandbox's command has ended.
pub(crate) struct ReportedExit {
    pub code: i32,
    /// Takes over the sandbox's process, if that can serve another command.
    pub heir: Option<Box<dyn FnOnce(Child) + Send + Sync>>,
}

/// A running program with no controlling terminal. Dropping it before it has ended kills its whole tree.
/// What it leaves behind when it exits runs on until [`end_all`](super::end_all).
pub struct Child {
    exit: Exit,
    id: u32,
    tree: Arc<Tree>,
    exited: bool,
    /// A sandbox outlives its command if that leaves something running, so it tells the exit code itself.
    reported_exit: Option<oneshot::Receiver<ReportedExit>>,
    /// The guard is dropped first, so that it does not take the closing of its pipe for a death.
    guard: Option<(Box<Child>, io::PipeWriter)>,
    /// Ends a sandbox's proxy with the command.
    #[cfg(target_os = "macos")]
    held: Option<tokio_util::sync::DropGuard>,
}

impl Child {
    /// Needs a tokio runtime.
    pub fn spawn(program: Program) -> io::Result<Self> {
        Self::inheriting(program, &[])
    }

    /// The program also gets these descriptors, under their present numbers.
    pub(crate) fn inheriting(program: Program, inherited: &[BorrowedFd]) -> io::Result<Self> {
        let mut env = program.env.clone();
        let mark = Tree::mark(&mut env);
        let process = spawn(Program { env: &env, ..program }, inherited)?;
        let id = process.as_raw_nonzero().get().unsigned_abs();
        Ok(Self::running(id, Exit::of(process), Tree::watch(id, mark)))
    }

    fn running(id: u32, exit: Exit, tree: Arc<Tree>) -> Self {
        Self {
            exit,
            id,
            tree,
            exited: false,
            reported_exit: None,
            guard: None,
            #[cfg(target_os = "macos")]
            held: None,
        }
    }

    pub fn id(&self) -> u32 {
        self.id
    }

    /// Sees to it that the program's process group ends even if nibiru is killed. That costs a waiting `sh`,
    /// so it is for programs that would otherwise run for ever.
    pub fn tie_to_this_process(&mut self) {
        let start = || -> io::Result<_> {
            let (input, held) = io::pipe()?;
            let env = Env::from_iter([("PATH", "/usr/bin:/bin")]);
            let argv = ["/bin/sh", "-c", GUARD, "nibiru-guard", &self.id.to_string()].map(OsString::from);
            let stdio = [input.into(), null()?, null()?];
            Ok((Box::new(Self::spawn(Program { argv: &argv, cwd: "/".as_ref(), env: &env, stdio })?), held))
        };
        // Without a guard the program still works, and still ends with any exit but a kill.
        self.guard = start().ok();
    }

    /// The exit code, or 128 plus the signal, as a shell gives it. Safe to cancel.
    pub async fn wait(&mut self) -> io::Result<i32> {
        if let Some(reported) = &mut self.reported_exit {
            let report = reported.await;
            self.reported_exit = None;
            if let Ok(ReportedExit { code, heir }) = report {
                self.exited = true;
                // Only now, and as a whole, so that nothing done to this child can reach a later command.
                if let Some(heir) = heir {
                    heir(Self::running(self.id, self.exit.hand_over(code), std::mem::take(&mut self.tree)));
                }
                return Ok(code);
            }
        }
        let code = self.exit.wait().await?;
        if !std::mem::replace(&mut self.exited, true) {
            self.tree.leader_exited(self.id);
        }
        Ok(code)
    }

    /// Ends the program and all that it started: SIGTERM, then SIGKILL for what is left after a second.
    pub async fn end(&mut self) {
        let tree = self.tree.clone();
        let _ = tokio::task::spawn_blocking(move || tree.end()).await;
        // It is reaped when this is dropped, or later: a process stuck in the kernel cannot be waited for.
        self.exited = true;
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn reporting_exit(mut self, report: oneshot::Receiver<ReportedExit>) -> Self {
        self.reported_exit = Some(report);
        self
    }

    #[cfg(target_os = "macos")]
    pub(crate) fn holding(mut self, guard: tokio_util::sync::DropGuard) -> Self {
        self.held = Some(guard);
        self
    }

    /// For a program that has exited: what it has detached on purpose may [outlive nibiru](super::spare_daemons).
    pub fn allow_daemons(&self, output: &super::Pipe) {
        super::daemons::consider(self.tree.clone(), output.share_if_in_use());
    }

    /// Lets the program, and what it leaves behind, outlive nibiru.
    pub(crate) fn outlive(mut self) {
        self.tree.forget();
        self.exited = true;
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if !self.exited {
            self.tree.kill();
        }
    }
}
