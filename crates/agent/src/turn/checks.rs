//! Runs the user's checks before a turn that changed files may end.

use std::path::Path;
use std::time::{Duration, Instant};

use nibiru_config::{Check, Globs, Trust};
use nibiru_policy::{CommandFacts, Confine, Effect, Mode, SandboxSupport};
use nibiru_protocol::{CallInfo, CheckRun, Ending};
use nibiru_session::Source;
use serde_json::json;

use super::Turn;
use crate::api::Event;
use crate::path_set::PathSet;
use crate::prompts;
use crate::rewind::Call;

/// How often a failure goes back to the model.
const MAX_ROUNDS: u32 = 3;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

impl Turn {
    /// Returns false when a check failed and the model has been told.
    pub(crate) async fn checks_pass(&mut self) -> Result<bool, Ending> {
        let (agent, loaded) = (self.agent.clone(), self.agent.base.config.loaded());
        let root = agent.base.shell.root();
        let applies = |check: &&Check| covers(check, &agent.shared.unverified, &root);
        let due: Vec<_> = loaded.config.settings.checks.iter().filter(applies).collect();
        if due.is_empty() || !agent.base.role.is_main() || agent.base.access.mode() == Mode::Plan {
            return Ok(true);
        }
        // The model has just edited what the checks execute.
        let confine = match (agent.base.access.mode(), loaded.config.trust) {
            (Mode::Auto, _) => Confine::Workspace,
            _ if loaded.config.settings.sandbox.enabled => Confine::Workspace,
            (Mode::BypassPermissions, _) | (_, Trust::Trusted) => Confine::No,
            _ => Confine::Workspace,
        };
        if confine != Confine::No && agent.shared.confiner.support().await != SandboxSupport::Full {
            agent.base.events.warn(
                "The checks were not run: in auto mode and in an untrusted folder they need the sandbox.",
            );
            return Ok(true);
        }
        for check in due {
            let run = self.run_check(&check.command, check.timeout, &root, confine).await?;
            self.tally.add_check(run.clone());
            if run.passed {
                continue;
            }
            let report =
                prompts::fill(prompts::CHECK_FAILED, &[("command", &run.command), ("output", &run.output)]);
            agent.base.journal.remind(Source::Check, &report)?;
            self.retries.checks += 1;
            return if self.retries.checks > MAX_ROUNDS { Err(Ending::ChecksFailed) } else { Ok(false) };
        }
        agent.shared.unverified.take();
        Ok(true)
    }

    pub(super) async fn run_check(
        &self,
        command: &str,
        timeout: Option<Duration>,
        root: &Path,
        confine: Confine,
    ) -> Result<CheckRun, Ending> {
        let (agent, command, started) = (&self.agent, command.to_owned(), Instant::now());
        agent.base.events.emit(Event::CheckStarted { command: command.clone() });
        let timeout = timeout.unwrap_or(DEFAULT_TIMEOUT).as_millis() as u64;
        let input = json!({"command": command, "timeout": timeout});
        let shell = agent.base.shell.fork(root, "check");
        let call = CallInfo {
            id: "check".into(),
            tool: shell.bash().name().into(),
            input,
            subject: command.clone(),
        };
        let effect = Effect::Command { text: command.clone(), cwd: root.into(), leave_sandbox: false };
        let facts = CommandFacts::of(&command, root, &agent.base.config.setup.places.home);
        let checkpoint = agent
            .shared
            .checkpoints
            .open(Call { tool: &call.tool, effects: &[effect], facts, confine })
            .await;
        let witness = agent.shared.checkpoints.witness(&checkpoint, true);
        let ran = agent.gate.runner.run_own_command(&shell, &call, confine, witness, &self.cancel).await;
        agent.shared.checkpoints.close(checkpoint, &agent.base.access.policy(), Default::default()).await;
        let (passed, Ok(output) | Err(output)) = (ran.is_ok(), ran);
        let run = CheckRun { command, passed, output, duration: started.elapsed() };
        agent.base.events.emit(Event::CheckEnded(run.clone()));
        if self.cancel.is_cancelled() { Err(Ending::Interrupted) } else { Ok(run) }
    }
}

fn covers(check: &Check, changed: &PathSet, root: &Path) -> bool {
    let globs = Globs::new(check.paths.clone());
    changed.any(|path| check.paths.is_empty() || globs.matches(root, path))
}
