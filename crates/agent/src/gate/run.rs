//! The second half of the gate: run an admitted call between its checkpoint and its hooks.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use nibiru_config::HookEvent;
use nibiru_host::file::FileChange;
use nibiru_host::snapshot::Witness;
use nibiru_model::Content;
use nibiru_policy::{CommandFacts, Confine, Decision, Effect, Mode, SandboxSupport, Situation};
use nibiru_session::ResultRecord;
use nibiru_tools::shell::Shell;
use nibiru_tools::{Context, Failure, Output, Tool};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{Admitted, Passed, Proposal};
use crate::agent::Agent;
use crate::rewind::Call;
use crate::secrets::Scan;
use crate::{CallInfo, Event};

/// How long a tool gets to stop by itself after an interrupt.
const GRACE: Duration = Duration::from_secs(5);

impl Agent {
    pub(super) async fn run(self: &Arc<Self>, admitted: Admitted, cancel: &CancellationToken) -> Passed {
        let Admitted { proposal, verdict } = admitted;
        let (call, writes) = (&proposal.call, if verdict.read_only { &[] } else { &proposal.effects[..] });
        let buffers = match cancel.run_until_cancelled(self.save_buffers(&proposal)).await {
            Some(Ok(saved)) => saved,
            Some(Err(failure)) => return Passed::failed(call.clone(), &failure.message),
            None => return Passed::failed(call.clone(), crate::prompts::NOT_RUN),
        };
        let home = &self.shared.setup.places.home;
        let facts = proposal.command().map(|command| CommandFacts::of(command, &proposal.cwd, home));
        let mut facts = facts.unwrap_or_default();
        let read_whole = std::mem::take(&mut facts.read_whole);
        // Before the call too, as it may print a file and then remove it.
        let scan = Scan::of(self).with_files(proposal.files().chain(read_whole.clone()));
        cancel.run_until_cancelled(scan.with_files_in(proposal.command().unwrap_or_default()).run()).await;
        let opening =
            self.open_checkpoint(Call { tool: &call.tool, effects: writes, facts, confine: verdict.confine });
        let Some(checkpoint) = cancel.run_until_cancelled(opening).await else {
            return Passed::failed(call.clone(), crate::prompts::NOT_RUN);
        };
        let started = Instant::now();
        let is_approved = verdict.decision != Decision::Allow || self.mode() == Mode::BypassPermissions;
        let witness = self.shared.checkpoints.witness(&checkpoint, is_approved);
        let ran = match self.tool_context(&call.id, &proposal.cwd, verdict.confine, witness, cancel).await {
            Ok(context) => run_guarded(proposal.tool.clone(), call.input.clone(), context).await,
            Err(failure) => Err(failure),
        };
        let mut passed = match ran {
            Ok(output) => succeeded(&proposal, output),
            Err(Failure { message, saved }) => {
                let mut passed = Passed::failed(call.clone(), &message);
                passed.result.saved = saved;
                passed
            }
        };
        passed.result.duration_ms = started.elapsed().as_millis() as u64;
        let task = passed.structured["backgroundTaskId"].as_str().map(String::from);
        if let Some(id) = &task {
            self.shared.announce_task(id);
        }
        let is_launched = passed.structured["status"] == "async_launched";
        let subagent = passed.structured["agentId"].as_str().filter(|_| is_launched);
        passed.result.task = task.clone().or(subagent.map(String::from));
        self.note_files(&proposal, read_whole, &mut passed.result);
        if self.has_hooks_after(&proposal) {
            checkpoint.expect_hooks();
        }
        cancel.run_until_cancelled(self.tell_hooks(&proposal, &mut passed)).await;
        self.update_buffers(buffers).await;
        // After the hooks, so that what a formatter does to the agent's work is undone with it.
        if let Some(task) = task {
            self.hold_checkpoint(checkpoint, task).await;
        } else {
            let changes = self.close_checkpoint(checkpoint).await;
            self.shared.buffers.overtake(&changes);
            passed.result.changes.extend(changes);
        }
        if !matches!(proposal.effects[..], [Effect::Delegate { .. }]) {
            self.note_changes(&passed.result.changes);
        }
        let is_an_edit = || !passed.result.changes.is_empty() && self.only_handles_files(&proposal);
        passed.ran_a_program =
            proposal.command().is_some() && !verdict.read_only && !cancel.is_cancelled() && !is_an_edit();
        cancel.run_until_cancelled(self.learn_secrets(&proposal, &passed.result)).await;
        self.make_fit(&mut passed);
        passed.ending = passed.ending.or(crate::lock(&self.late_endings).remove(&call.id));
        passed
    }

    /// Runs a Bash call that the user has asked for, by `!` or as a check, and so needs no verdict.
    /// Either way it returns the output.
    pub(crate) async fn run_own_command(
        self: &Arc<Self>,
        shell: &Shell,
        call: &CallInfo,
        confine: Confine,
        witness: Option<Witness>,
        cancel: &CancellationToken,
    ) -> Result<String, String> {
        let run = async {
            let context = self.tool_context(&call.id, &shell.cwd(), confine, witness, cancel).await?;
            let bash = shell
                .tools()
                .into_iter()
                .find(|tool| tool.name() == call.tool)
                .ok_or("There is no shell.")?;
            run_guarded(bash, call.input.clone(), context).await
        };
        let output = run.await;
        let scan = Scan::of(self).with_files_in(call.input["command"].as_str().unwrap_or_default());
        cancel.run_until_cancelled(scan.run()).await;
        let output = output.map_err(|failure| failure.message)?;
        output.structured["backgroundTaskId"]
            .as_str()
            .into_iter()
            .for_each(|id| self.shared.announce_task(id));
        let text = Content::text_of(&output.content);
        // For the model, exit code 1 from `diff` or `test` is an answer. For a check or a `!` it is a failure.
        if output.structured["returnCodeInterpretation"].is_null() {
            Ok(text)
        } else {
            Err(format!("Exit code 1\n{text}"))
        }
    }

    pub(crate) async fn tool_context(
        self: &Arc<Self>,
        call_id: &str,
        cwd: &Path,
        confine: Confine,
        witness: Option<Witness>,
        cancel: &CancellationToken,
    ) -> Result<Context, Failure> {
        let (policy, model) = (self.policy(), self.model());
        let (agent, id) = (Arc::downgrade(self), call_id.to_owned());
        Ok(Context {
            call_id: call_id.to_owned(),
            cwd: cwd.to_owned(),
            output_dir: self.shared.paths.outputs(),
            cancel: cancel.child_token(),
            background: self.shared.background_signal(),
            progress: Arc::new(move |tail| {
                if let Some(agent) = agent.upgrade() {
                    agent.emit(Event::CallOutput { call_id: id.clone(), tail });
                }
            }),
            is_hidden: Arc::new(move |path| policy.hides(path)),
            confinement: self.confinement(confine, witness).await?,
            sees_images: model.info().sees_images,
            reads_pdfs: model.info().reads_pdfs,
            output_limit: self.output_limit(),
        })
    }

    fn note_changes(&self, changes: &[FileChange]) {
        self.shared.ledger.add_changes(changes);
        // A plan, a memory note or a worktree's file is nothing for the project's checks.
        let is_work = |path: &&PathBuf| {
            !self.role.is_isolated() && !path.starts_with(&self.shared.setup.places.nibiru_home)
        };
        crate::lock(&self.shared.unverified)
            .extend(changes.iter().map(|change| &change.path).filter(is_work).cloned());
    }

    /// Whether it is `sed -i`, `mv` or the like: what acceptEdits mode takes for an edit, with no rules at all.
    fn only_handles_files(&self, proposal: &Proposal) -> bool {
        let situation =
            Situation { mode: Mode::AcceptEdits, hook: None, sandbox: &|| SandboxSupport::Missing };
        self.policy().without_rules().judge(&proposal.action(), &situation).decision == Decision::Allow
    }

    /// Notes which files the model now knows, and which folders it has been in.
    fn note_files(&self, proposal: &Proposal, read_whole: Vec<PathBuf>, result: &mut ResultRecord) {
        let mut touched: Vec<_> = proposal.files().collect();
        if proposal.command().is_some() && !result.is_error && result.saved.is_none() {
            touched = read_whole;
            touched.iter().for_each(|path| self.seen.note_read(path));
        }
        result.seen =
            touched.iter().filter_map(|path| Some((path.clone(), self.seen.fingerprint(path)?))).collect();
        self.briefing.touch(touched);
    }

    async fn tell_hooks(self: &Arc<Self>, proposal: &Proposal, passed: &mut Passed) {
        let duration_ms = passed.result.duration_ms;
        let outcome = if passed.result.is_error {
            let fields =
                || json!({"error": passed.result.text(), "is_interrupt": false, "duration_ms": duration_ms});
            self.fire_for(HookEvent::PostToolUseFailure, proposal, fields).await
        } else {
            let fields = || json!({"tool_response": passed.structured, "duration_ms": duration_ms});
            self.fire_for(HookEvent::PostToolUse, proposal, fields).await
        };
        if let Some((blocks, structured)) = outcome.replaced_output() {
            // It is made to fit later, like any result.
            let shaper = nibiru_tools::mcp::Shaper { limit: usize::MAX, ..self.shaper() };
            (passed.result.content, passed.result.saved) = (shaper.shape(blocks).await.content, None);
            passed.structured = structured;
        }
        passed.ending = self.pass_on(&outcome).and_then(|()| outcome.end_if_stopped()).err();
        let now = self.shell.cwd();
        if now != proposal.cwd {
            let fields =
                || json!({"old_cwd": proposal.cwd.to_string_lossy(), "new_cwd": now.to_string_lossy()});
            self.fire(HookEvent::CwdChanged, fields).await;
        }
    }
}

/// A tool that panics or ignores an interrupt costs only its own call.
async fn run_guarded(tool: Arc<dyn Tool>, input: Value, context: Context) -> Result<Output, Failure> {
    let cancel = context.cancel.clone();
    let mut task =
        tokio_util::task::AbortOnDropHandle::new(tokio::spawn(async move { tool.run(input, context).await }));
    let ended = match cancel.run_until_cancelled(&mut task).await {
        Some(ended) => ended,
        None => tokio::time::timeout(GRACE, task).await.map_err(|_| "Interrupted.")?,
    };
    ended.map_err(|error| format!("The tool crashed: {error}"))?
}

fn succeeded(proposal: &Proposal, output: Output) -> Passed {
    let Output { content, structured, summary, changes, saved } = output;
    let call = proposal.call.clone();
    let (call_id, tool, subject) = (call.id, call.tool, call.subject);
    let result =
        ResultRecord { call_id, tool, subject, content, summary, changes, saved, ..ResultRecord::default() };
    Passed { input: call.input, result, structured, refusal: None, ran_a_program: false, ending: None }
}
