//! The second half of the gate: run an admitted call between its checkpoint and its hooks.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use nibiru_config::HookEvent;
use nibiru_host::file::FileChange;
use nibiru_host::snapshot::Witness;
use nibiru_model::Content;
use nibiru_policy::{CommandFacts, Confine, Decision, Effect, Mode, SandboxSupport, Situation};
use nibiru_protocol::{CallInfo, Verdict};
use nibiru_session::ResultRecord;
use nibiru_tools::files::SeenFiles;
use nibiru_tools::shell::{Shell, Tasks};
use nibiru_tools::{Context, Exit, Failure, Output, Tool};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::passed::Passed;
use crate::access::Access;
use crate::api::Event;
use crate::base::Base;
use crate::buffers::Buffers;
use crate::choice::ModelChoice;
use crate::code::Originals;
use crate::events::Events;
use crate::hooks::Hooks;
use crate::journal::Journal;
use crate::ledger::Ledger;
use crate::path_set::PathSet;
use crate::proposal::Proposal;
use crate::rewind::{Call, Checkpoints, OpenCheckpoint};
use crate::role::Role;
use crate::sandbox::Confiner;
use crate::scan::SecretScanner;
use crate::session_config::SessionConfig;
use crate::shared::{BackgroundSignal, Shared};
use crate::tasks;

/// How long a tool gets to stop by itself after an interrupt.
const GRACE: Duration = Duration::from_secs(5);

pub(crate) struct Runner {
    pub(super) config: Arc<SessionConfig>,
    pub(super) events: Events,
    role: Arc<Role>,
    journal: Arc<Journal>,
    pub(super) model: Arc<ModelChoice>,
    pub(super) access: Arc<Access>,
    shell: Shell,
    seen: Arc<SeenFiles>,
    touched: Arc<PathSet>,
    originals: Arc<Originals>,
    pub(super) scanner: SecretScanner,
    ledger: Arc<Ledger>,
    tasks: Tasks,
    hooks: Arc<Hooks>,
    confiner: Arc<Confiner>,
    checkpoints: Arc<Checkpoints>,
    pub buffers: Buffers,
    unverified: Arc<PathSet>,
    background: Arc<BackgroundSignal>,
}

impl Runner {
    pub(crate) fn new(base: &Base, shared: &Shared, hooks: &Arc<Hooks>) -> Self {
        Self {
            config: base.config.clone(),
            events: base.events.clone(),
            role: base.role.clone(),
            journal: base.journal.clone(),
            model: base.model.clone(),
            access: base.access.clone(),
            shell: base.shell.clone(),
            seen: base.seen.clone(),
            touched: base.touched.clone(),
            originals: base.originals.clone(),
            scanner: base.scanner.clone(),
            ledger: base.ledger.clone(),
            tasks: base.tasks.clone(),
            hooks: hooks.clone(),
            confiner: shared.confiner.clone(),
            checkpoints: shared.checkpoints.clone(),
            buffers: Buffers::new(base, shared.buffer_versions.clone()),
            unverified: shared.unverified.clone(),
            background: shared.background.clone(),
        }
    }

    pub(super) async fn run(
        &self,
        proposal: Proposal,
        verdict: &Verdict,
        cancel: &CancellationToken,
    ) -> Passed {
        let (call, writes) = (&proposal.call, if verdict.read_only { &[] } else { &proposal.effects[..] });
        let buffers = match cancel.run_until_cancelled(self.buffers.save_for_edit(&proposal)).await {
            Some(Ok(saved)) => saved,
            Some(Err(failure)) => return Passed::failed(call.clone(), &failure.message),
            None => return Passed::failed(call.clone(), crate::prompts::NOT_RUN),
        };
        let home = &self.config.setup.places.home;
        let facts = proposal.command().map(|command| CommandFacts::of(command, &proposal.cwd, home));
        let mut facts = facts.unwrap_or_default();
        let read_whole = std::mem::take(&mut facts.read_whole);
        // Before the call too, as it may print a file and then remove it.
        let scan = self.scanner.scan().with_files(proposal.files().chain(read_whole.clone()));
        cancel.run_until_cancelled(scan.with_files_in(proposal.command().unwrap_or_default()).run()).await;
        self.prepare_temp_folder(&proposal, verdict, &facts);
        self.tasks.flush().await;
        let opening =
            self.open_checkpoint(Call { tool: &call.tool, effects: writes, facts, confine: verdict.confine });
        let Some(checkpoint) = cancel.run_until_cancelled(opening).await else {
            return Passed::failed(call.clone(), crate::prompts::NOT_RUN);
        };
        for effect in writes {
            if let Effect::Write(path) = effect {
                self.originals.before_write(path);
            }
        }
        let started = Instant::now();
        let is_approved =
            verdict.decision != Decision::Allow || self.access.mode() == Mode::BypassPermissions;
        let witness = self.checkpoints.witness(&checkpoint, is_approved);
        let context = self.tool_context(&call.id, &proposal.cwd, verdict.confine, witness, cancel).await;
        let confinement = context.as_ref().ok().and_then(|context| context.confinement.clone());
        let ran = match context {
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
        self.config.temp.publish();

        passed.kind = proposal.tool.kind();
        passed.result.duration_ms = started.elapsed().as_millis() as u64;
        // A subagent announces itself, and takes its own checkpoints.
        let task = passed.result.task.clone().filter(|_| proposal.command().is_some());
        if let Some(id) = &task {
            tasks::announce(&self.tasks, id, &self.events);
        }
        self.note_files(&proposal, read_whole, &mut passed.result);
        if self.hooks.has_hooks_after(&proposal) {
            checkpoint.expect_hooks();
        }
        cancel.run_until_cancelled(self.tell_hooks(&proposal, &mut passed)).await;
        self.buffers.update_editor(buffers).await;
        // After the hooks, so that what a formatter does to the agent's work is undone with it.
        if let Some(task) = task {
            self.checkpoints.hold(checkpoint, task).await;
        } else {
            let changes =
                self.checkpoints.close(checkpoint, &self.access.policy(), self.originals.clone()).await;
            self.buffers.known.overtake(&changes);
            passed.result.changes.extend(changes);
        }
        if proposal.command().is_some() {
            self.tell_of_sandbox(confinement.as_ref(), verdict, &mut passed.result);
        }
        // These change files only through other calls, which have been counted.
        if !matches!(proposal.effects[..], [] | [Effect::Delegate { .. }]) {
            self.note_changes(&passed.result.changes);
        }
        let is_an_edit = || !passed.result.changes.is_empty() && self.only_handles_files(&proposal);
        passed.ran_a_program =
            proposal.command().is_some() && !verdict.read_only && !cancel.is_cancelled() && !is_an_edit();
        cancel.run_until_cancelled(self.learn_secrets(&proposal, &passed.result)).await;
        self.make_fit(&mut passed);

        passed
    }

    /// A subagent's own worktree is not covered: it starts from a commit, and no rewind enters it.
    async fn open_checkpoint(&self, call: Call<'_>) -> OpenCheckpoint {
        if self.role.is_isolated() { OpenCheckpoint::None } else { self.checkpoints.open(call).await }
    }

    /// Runs a Bash call that the user has asked for, by `!` or as a check, and so needs no verdict.
    /// Either way it returns the output.
    pub(crate) async fn run_own_command(
        &self,
        shell: &Shell,
        call: &CallInfo,
        confine: Confine,
        witness: Option<Witness>,
        cancel: &CancellationToken,
    ) -> Result<String, String> {
        let run = async {
            let context = self.tool_context(&call.id, &shell.cwd(), confine, witness, cancel).await?;
            run_guarded(shell.bash(), call.input.clone(), context).await
        };
        let output = run.await;
        let scan = self.scanner.scan().with_files_in(&call.subject);
        cancel.run_until_cancelled(scan.run()).await;
        let output = output.map_err(|failure| failure.message)?;
        if let Some(id) = &output.task {
            tasks::announce(&self.tasks, id, &self.events);
        }
        let text = Content::text_of(&output.content);
        // For the model, exit code 1 from `diff` or `test` is an answer. For a check or a `!` it is a failure.
        match output.exit {
            Some(Exit { code: code @ 1.., .. }) => Err(format!("Exit code {code}\n{text}")),
            _ => Ok(text),
        }
    }

    pub(crate) async fn tool_context(
        &self,
        call_id: &str,
        cwd: &Path,
        confine: Confine,
        witness: Option<Witness>,
        cancel: &CancellationToken,
    ) -> Result<Context, Failure> {
        let (policy, model) = (self.access.policy(), self.model.current());
        let confinement =
            self.confiner.confinement(confine, witness, &self.access, self.shell.root()).await?;
        let (events, id) = (self.events.clone(), call_id.to_owned());
        Ok(Context {
            call_id: call_id.to_owned(),
            cwd: cwd.to_owned(),
            output_dir: self.config.paths.outputs(),
            cancel: cancel.child_token(),
            background: self.background.next(),
            progress: Arc::new(move |tail| events.emit(Event::CallOutput { call_id: id.clone(), tail })),
            is_hidden: Arc::new(move |path| policy.hides(path)),
            confinement,
            sees_images: model.info().sees_images,
            reads_pdfs: model.info().reads_pdfs,
            output_limit: self.model.output_limit(),
            small_model_task: (self.model.is_compact())
                .then(|| self.journal.view().typed.last().map(|it| it.text.clone()).unwrap_or_default()),
        })
    }

    fn note_changes(&self, changes: &[FileChange]) {
        let own_folder = &self.config.setup.places.nibiru_home;
        self.ledger.add_changes(changes.iter().filter(|change| !change.path.starts_with(own_folder)));
        // A plan, a memory note or a worktree's file is nothing for the project's checks.
        let is_work = |path: &&PathBuf| !self.role.is_isolated() && !path.starts_with(own_folder);
        self.unverified.add(changes.iter().map(|change| &change.path).filter(is_work).cloned());
    }

    /// Whether it is `sed -i`, `mv` or the like: what acceptEdits mode takes for an edit, with no rules at all.
    fn only_handles_files(&self, proposal: &Proposal) -> bool {
        let situation =
            Situation { mode: Mode::AcceptEdits, hook: None, sandbox: &|| SandboxSupport::Missing };
        self.access.policy().without_rules().judge(&proposal.action(), &situation).decision == Decision::Allow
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
        self.touched.add(touched);
    }

    async fn tell_hooks(&self, proposal: &Proposal, passed: &mut Passed) {
        let duration_ms = passed.result.duration_ms;
        let outcome = if passed.result.is_error {
            let fields =
                || json!({"error": passed.result.text(), "is_interrupt": false, "duration_ms": duration_ms});
            self.hooks.fire_for(HookEvent::PostToolUseFailure, proposal, fields).await
        } else {
            let fields = || json!({"tool_response": passed.structured, "duration_ms": duration_ms});
            self.hooks.fire_for(HookEvent::PostToolUse, proposal, fields).await
        };
        if let Some((blocks, structured)) = outcome.replaced_output() {
            // It is made to fit later, like any result.
            let shaper = nibiru_tools::mcp::Shaper { limit: usize::MAX, ..self.model.shaper() };
            (passed.result.content, passed.result.saved) = (shaper.shape(blocks).await.content, None);
            passed.structured = structured;
        }
        passed.ending = self.hooks.pass_on(&outcome).and_then(|()| outcome.end_if_stopped()).err();
        let now = self.shell.cwd();
        if now != proposal.cwd {
            let fields =
                || json!({"old_cwd": proposal.cwd.to_string_lossy(), "new_cwd": now.to_string_lossy()});
            self.hooks.fire(HookEvent::CwdChanged, fields).await;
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
    let Output { content, structured, summary, changes, saved, task, exit } = output;
    let call = proposal.call.clone();
    let (call_id, tool, subject) = (call.id, call.tool, call.subject);
    let result = ResultRecord {
        call_id,
        tool,
        subject,
        content,
        summary,
        changes,
        saved,
        task,
        ..ResultRecord::default()
    };
    Passed {
        input: call.input,
        result,
        structured,
        kind: proposal.tool.kind(),
        exit,
        refusal: None,
        ran_a_program: false,
        ending: None,
    }
}
