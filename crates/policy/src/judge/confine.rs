//! Whether a command line runs in the sandbox, and whether the sandbox stands in for approval.

use super::step::Assessment;
use super::{Finding, Judge, Level, removal};
use crate::matcher::command_patterns;
use crate::shell::{Line, Step};
use crate::wildcard::fits;
use crate::{Confine, Decision, Mode, SandboxSupport};

pub(super) struct Placement {
    pub confine: Confine,
    /// The confinement approves what no rule decides.
    approves: bool,
    /// The line asks to run unconfined, or is excluded from the sandbox.
    pub leaves: bool,
    /// Why auto mode does not rely on the sandbox for this line.
    obstacle: Option<String>,
    /// The git command that would take other programs out of the sandbox with it, and why it must be sent alone.
    pub split: Option<(String, String)>,
}

impl Judge<'_> {
    pub(super) fn place(&self, line: &Line, steps: &[Assessment], leave_sandbox: bool) -> Placement {
        let (settings, mode) = (&self.policy.setup.sandbox, self.mode());
        let leaves = leave_sandbox && settings.allow_unsandboxed || self.is_excluded(line);
        let mut placement =
            Placement { confine: Confine::No, approves: false, leaves, obstacle: None, split: None };
        let worst = steps.iter().map(|step| step.finding.level).max().unwrap_or(Level::Free);
        if leaves || worst == Level::Denied {
            placement.obstacle = Some("it runs outside the sandbox".into());
            return placement;
        }
        if settings.enabled && self.can_enforce(Confine::Workspace) {
            placement.confine = Confine::Workspace;
        }
        if worst <= Level::Allowed || self.approval().is_some() {
            return placement;
        }
        let is_unasked =
            worst <= Level::Open && self.verdict.parts.iter().all(|part| part.decision < Decision::Ask);
        // No sandbox limits reads to the working directories.
        let may_approve = is_unasked && !self.policy.setup.block_reads_outside;
        let only_contained =
            steps.iter().all(|step| step.finding.level <= Level::Allowed || step.is_containable);
        if mode == Mode::Plan || only_contained && line.changes_nothing() {
            if may_approve && self.can_enforce(Confine::ReadOnly) {
                (placement.confine, placement.approves) = (Confine::ReadOnly, true);
            }
        } else if mode == Mode::Auto {
            self.place_in_auto_mode(line, steps, is_unasked, &mut placement);
        } else {
            placement.approves = may_approve && settings.auto_allow && placement.confine != Confine::No;
        }
        placement
    }

    fn place_in_auto_mode(
        &self,
        line: &Line,
        steps: &[Assessment],
        is_unasked: bool,
        placement: &mut Placement,
    ) {
        let setup = &self.policy.setup;
        let needs_host = steps.iter().find(|step| step.needs_host.is_some());
        if let Some(step) = needs_host.filter(|_| setup.sandbox.allow_unsandboxed) {
            placement.confine = Confine::No;
            placement.obstacle =
                Some(format!("it would run outside the sandbox, along with `{}`", short(step.step)));
            placement.split = carried_out_by_git(steps);
            return;
        }
        if !is_unasked {
            return;
        }
        if !self.can_enforce(tightest(line)) {
            placement.obstacle = Some("there is no sandbox to run it in".into());
            return;
        }
        placement.confine = tightest(line);
        placement.obstacle = match () {
            () if !setup.sandbox.auto_allow => Some("`sandbox.autoAllowBashIfSandboxed` is off".into()),
            () if setup.block_reads_outside => {
                Some("the sandbox cannot enforce `blockReadsOutsideWorkingDirectories`".into())
            }
            () => None,
        };
        placement.approves = placement.obstacle.is_none();
    }

    fn can_enforce(&self, confine: Confine) -> bool {
        match self.support() {
            SandboxSupport::Full => true,
            SandboxSupport::ReadOnlyOnly => confine == Confine::ReadOnly,
            SandboxSupport::Missing => false,
        }
    }

    /// An excluded command takes nothing but read-only commands out of the sandbox with it.
    fn is_excluded(&self, line: &Line) -> bool {
        let entries = &self.policy.setup.sandbox.excluded_commands;
        let patterns: Vec<_> = entries
            .iter()
            .flat_map(|entry| [entry.clone(), format!("{entry} *")])
            .flat_map(|entry| command_patterns(&entry))
            .collect();
        let is_listed = |step: &Step| {
            step.names.iter().any(|(name, _)| patterns.iter().any(|pattern| fits(pattern, name)))
        };
        line.steps.iter().any(is_listed)
            && line.steps.iter().all(|step| step.carried || step.changes_nothing() || is_listed(step))
    }

    /// Puts the line in the sandbox to keep files from it, if that can work.
    pub(super) fn mask(&self, line: &Line, steps: &[Assessment], placement: &mut Placement) -> bool {
        let would_fail =
            steps.iter().any(|step| step.needs_host.is_some() || step.finding.level == Level::Protected);
        let can_mask = !placement.leaves && !would_fail && self.can_enforce(tightest(line));
        if can_mask {
            placement.confine = tightest(line);
        }
        can_mask
    }

    pub(super) fn decide_placed(&self, assessment: &Assessment, placement: &Placement) -> (Decision, String) {
        let Finding { level, reason } = assessment.finding.clone();
        let is_auto = self.mode() == Mode::Auto && self.approval().is_none();
        let is_undecided =
            matches!(level, Level::Edit | Level::Open) || assessment.step.carried && level == Level::Free;
        // These are the ways in which a change runs unasked because a rewind can undo it.
        let relies_on_rewind = is_auto
            || placement.approves && placement.confine == Confine::Workspace
            || level == Level::Edit && self.mode() == Mode::AcceptEdits && self.approval().is_none();
        if relies_on_rewind
            && is_undecided
            && let Some(reason) =
                removal::uncovered(self.policy, assessment.step, placement.confine != Confine::No)
        {
            return (if is_auto { Decision::Review } else { Decision::Ask }, reason);
        }
        if placement.approves
            && is_undecided
            && assessment.step.conduct.git_write.as_ref().is_some_and(|it| it.drops_work)
        {
            return self.decide(Finding::new(Level::Open, "it throws work away"));
        }
        if placement.approves
            && is_undecided
            && let Some(reason) = &assessment.sensitive_read
        {
            return self.decide(Finding::new(Level::Open, reason));
        }
        match (level, &placement.obstacle) {
            (Level::Open, _) if placement.approves && placement.confine == Confine::ReadOnly => {
                (Decision::Allow, format!("{reason}, so it runs in the read-only sandbox"))
            }
            (Level::Open | Level::Edit, _)
                if placement.approves && placement.confine == Confine::Workspace =>
            {
                (Decision::Allow, "it runs in the sandbox".into())
            }
            (Level::Open, Some(obstacle)) if is_auto => {
                let own = assessment.needs_host.as_ref().filter(|_| placement.confine == Confine::No);
                let own =
                    own.map(|why| format!("`{}` must leave the sandbox: {why}", short(assessment.step)));
                (Decision::Review, own.unwrap_or_else(|| obstacle.clone()))
            }
            _ => self.decide(Finding { level, reason }),
        }
    }
}

fn carried_out_by_git(steps: &[Assessment]) -> Option<(String, String)> {
    let is_git = |it: &&Assessment| it.step.args.first().is_some_and(|program| program.name() == "git");
    let (git, others): (Vec<_>, Vec<_>) = steps.iter().partition(is_git);
    let leaving = git.iter().find(|it| it.needs_host.is_some())?;
    // A wrapper such as `xargs` is one command with the git that it starts.
    let is_apart = |it: &&&Assessment| it.step.conduct.starts.is_empty() && !it.step.args.is_empty();
    let carried = others
        .iter()
        .filter(is_apart)
        .find(|it| it.finding.level > Level::Allowed && !it.step.changes_nothing())?;
    let reason = format!("it must leave the sandbox, and would take `{}` along", short(carried.step));
    others.iter().all(|it| it.needs_host.is_none()).then(|| (leaving.step.source.clone(), reason))
}

fn tightest(line: &Line) -> Confine {
    if line.changes_nothing() { Confine::ReadOnly } else { Confine::Workspace }
}

/// The program and its first argument.
fn short(step: &Step) -> String {
    let words: Vec<_> = step.source.split_whitespace().take(2).collect();
    words.join(" ")
}
