//! What rules and safety checks say about one command of a line.

use std::path::Path;

use super::effect::path_finding;
use super::{Finding, Judge, Level, removal, suggest};
use crate::matcher::{Fit, Matcher, Scope};
use crate::paths::Resolved;
use crate::programs::{Arg, Kind, Usage};
use crate::repository::Repository;
use crate::shell::Step;
use crate::standing::Standing;
use crate::{Behavior, Mode};

pub(super) struct Assessment<'a> {
    pub step: &'a Step,
    pub finding: Finding,
    /// Why the sandbox would stop it.
    pub needs_host: Option<String>,
    /// It is read-only but for what its repository configures, so the read-only sandbox makes it safe.
    pub is_containable: bool,
    /// It reads in the home's hidden folders, which the sandbox does not prevent. With the reason.
    pub sensitive_read: Option<String>,
    /// The ways in which it may reach a file that is off limits.
    pub exposures: Vec<Exposure>,
    pub suggestions: Vec<String>,
}

pub(super) enum Exposure {
    /// With the reason.
    Certain(String),
    /// It depends on what the folder holds, which is only looked at if it matters.
    Under(Resolved, Usage),
}

/// How an allow rule covers a command.
#[derive(Clone, Copy, PartialEq)]
enum Cover {
    None,
    /// The command, but not where it reads or writes.
    Pattern,
    /// Its paths as well.
    Exact,
}

impl Judge<'_> {
    /// `whole` is a rule that allows the whole line.
    pub(super) fn assess<'s>(&self, step: &'s Step, whole: Option<&Matcher>) -> Assessment<'s> {
        let (finding, cover) = self.program_finding(step, whole);
        let mut assessment = Assessment {
            step,
            needs_host: step.conduct.needs_host.filter(|_| !self.confines_git(step)).map(Into::into),
            is_containable: false,
            sensitive_read: None,
            exposures: Vec::new(),
            suggestions: Vec::new(),
            finding,
        };
        if assessment.finding.level == Level::Open || step.conduct.kind == Kind::Edit && cover == Cover::None
        {
            assessment.suggestions.extend(suggest::for_step(step));
        }
        let own = step.conduct.uses.iter().map(|used| (used, true));
        for ((arg, usage), is_own) in own.chain(step.redirects.iter().map(|used| (used, false))) {
            let cover = if is_own || cover == Cover::Exact { cover } else { Cover::None };
            if let Some(finding) = self.path_use(arg, *usage, cover, is_own, &mut assessment) {
                assessment.finding.raise(finding);
            }
        }
        if assessment.finding.level == Level::Free
            && let Some(hazard) = repository_hazard(step)
        {
            assessment.finding =
                Finding::new(Level::Open, format!("the repository's {hazard} can make git run a program"));
            assessment.is_containable = true;
        }
        if step.carried && assessment.finding.level <= Level::Open {
            assessment.finding = Finding::new(Level::Free, "it is part of another command");
            assessment.suggestions.clear();
        }
        if let Some(finding) = self.restriction(step) {
            assessment.finding.raise(finding);
        }
        if assessment.finding.level < Level::Asked
            && let Some(reason) = self.policy.reached_in_history(step)
        {
            assessment.finding = Finding::new(Level::Asked, reason);
        }
        assessment
    }

    /// Whether the sandbox lets this git command do all that it will try.
    fn confines_git(&self, step: &Step) -> bool {
        let Some(write) =
            step.conduct.git_write.as_ref().filter(|_| self.policy.setup.sandbox.lets_git_write)
        else {
            return false;
        };
        let Some(folder) = step.path_of(&write.folder) else { return false };
        let is_working = |path: &Path| self.policy.is_inside(&Resolved::new(path), true);
        let is_private = |path: &Path| {
            let real = Resolved::new(path).real;
            let is_own = self.policy.setup.temp.as_ref().is_some_and(|temp| real.starts_with(temp));
            is_own
                || is_temporary(&real)
                    && real.ancestors().filter(|it| it.exists()).all(|it| it.iter().count() <= 2)
        };
        match &write.makes {
            Some(made) => made.path_from(Some(&folder)).is_some_and(|made| is_private(&made)),
            None if is_private(&folder) => true,
            None => {
                let is_whole =
                    || Repository::find(&folder).is_some_and(|repository| is_working(&repository.root));
                is_working(&folder) && (!write.checks_out || is_whole())
            }
        }
    }

    fn program_finding(&self, step: &Step, whole: Option<&Matcher>) -> (Finding, Cover) {
        let (tool, kind) = (self.action.tool, &step.conduct.kind);
        let is_exact = |rule: &&Matcher| {
            rule.is_exactly(&step.source, tool)
                || step.redirects.is_empty() && step.names.iter().any(|(name, _)| rule.is_exactly(name, tool))
        };
        let exact = whole.or_else(|| self.allow_rules().find(is_exact)).map(|rule| (rule, Cover::Exact));
        let takes_patterns = !matches!(kind, Kind::Unclear(_) | Kind::Opaque(_));
        let pattern = || self.allow_rules().find(|rule| takes_patterns && rule.allows(step, tool));
        let rule = exact.or_else(|| Some((pattern()?, Cover::Pattern)));
        if let Some((rule, cover)) = rule.filter(|_| self.mode() != Mode::Plan || step.changes_nothing()) {
            return (Finding::by_rule(rule), cover);
        }
        let finding = match kind {
            Kind::ReadOnly => Finding::new(Level::Free, "it is read-only"),
            Kind::Edit => Finding::new(Level::Free, "it changes only this session's own files"),
            Kind::Runs(_) if step.conduct.irreversible && self.mode() == Mode::Plan => {
                Finding::new(Level::Edit, "it makes a lasting change")
            }
            Kind::Runs(reason) | Kind::Opaque(reason) => Finding::new(Level::Open, reason),
            Kind::Unclear(reason) => Finding::new(Level::Open, *reason),
        };
        (finding, Cover::None)
    }

    /// The deny or ask rule that matches the command, or might.
    fn restriction(&self, step: &Step) -> Option<Finding> {
        let tool = self.action.tool;
        let fitting = |fit| self.policy.restrictions().find(|rule| rule.fit(step, tool) == fit);
        if let Some(rule) = fitting(Fit::Yes) {
            return Some(Finding::by_rule(rule));
        }
        if let Kind::Opaque(reason) = &step.conduct.kind {
            if let Some(rule) = self.policy.restrictions().find(|rule| !rule.commands(tool).is_empty()) {
                return Some(Finding::new(
                    Level::Asked,
                    format!("{reason}, so {} might apply", rule.permission),
                ));
            }
            if step.source.split(|c: char| !c.is_alphanumeric()).any(|word| matches!(word, "rm" | "rmdir")) {
                return Some(Finding::new(
                    Level::Critical,
                    format!("{reason}, and it may remove a critical folder"),
                ));
            }
        }
        let reason =
            |rule: &Matcher| format!("it has parts that are not known, so {} might apply", rule.permission);
        fitting(Fit::Maybe).map(|rule| Finding::new(Level::Asked, reason(rule)))
    }

    fn path_use(
        &self,
        arg: &Arg,
        usage: Usage,
        cover: Cover,
        is_own: bool,
        assessment: &mut Assessment,
    ) -> Option<Finding> {
        let (step, writes) = (assessment.step, usage.writes());
        if arg.is_device(usage) {
            return None;
        }
        if usage == Usage::Remove
            && let Some(reason) = removal::critical(self.policy, step, arg)
        {
            assessment.finding.raise(Finding::new(Level::Critical, reason));
        }
        let Some(path) = step.path_of(arg) else { return self.unknown_path(arg, usage, cover, assessment) };
        let resolved =
            if usage == Usage::Remove { Resolved::without_target(&path) } else { Resolved::new(&path) };
        let shown = |reason: &str| format!("{reason} ({})", resolved.real.display());
        let standing = self.policy.standing(&resolved, writes, self.action.tool);
        if matches!(standing, Standing::Outside) && self.is_sensitive_read(&resolved, usage) {
            assessment.sensitive_read =
                Some(shown("it reads in your home's hidden folders, where credentials are kept"));
        }
        let standing = match (standing, usage) {
            (Standing::Denied(_) | Standing::Asked(_), Usage::Mention) if self.is_off_limits(&resolved) => {
                assessment.exposures.push(Exposure::Certain(shown("it names a file that is off limits")));
                return None;
            }
            (standing @ (Standing::Denied(_) | Standing::Asked(_)), Usage::Target) => {
                let finding = path_finding(standing, writes);
                return Some(Finding { reason: shown(&finding.reason), ..finding });
            }
            (_, Usage::Mention | Usage::Target) => return None,
            (Standing::Denied(_) | Standing::Asked(_), Usage::List) if self.is_only_named(&resolved) => {
                return None;
            }
            (Standing::Denied(reason), _)
                if arg.glob.is_some() && !writes && self.policy.is_inside(&resolved, false) =>
            {
                assessment.exposures.push(Exposure::Certain(shown(&format!("{reason} what its glob finds"))));
                return None;
            }
            (standing, _) => standing,
        };
        if matches!(standing, Standing::Outside) {
            assessment.suggestions.extend(suggest::for_path(&resolved.real, writes, &self.policy.home));
        }
        let is_own_file = matches!(standing, Standing::Granted);
        let is_inside = self.policy.is_inside(&resolved, writes);
        if writes && !is_inside && !is_own_file && !is_temporary(&resolved.real) {
            assessment.needs_host = Some(shown("it writes outside the working directories"));
        }
        let mut finding = match standing {
            // An `Edit` rule covers a redirect. It does not make `rm` an allowed command.
            Standing::Allowed(_) if writes && (is_own || self.mode() == Mode::Plan) => {
                Finding::new(Level::Edit, "it changes a file")
            }
            standing => path_finding(standing, writes),
        };
        if usage == Usage::Remove && !is_own_file && resolved.real.join(".git").exists() {
            finding.raise(Finding::new(Level::Protected, "it removes a repository with its history"));
        }
        if usage == Usage::Follow
            && is_inside
            && cover == Cover::None
            && self.approval().is_none()
            && let Some(link) = self.policy.link_leaving(&resolved.real)
        {
            finding.raise(Finding::new(
                Level::Open,
                format!("it may follow {} out of the working directories", link.display()),
            ));
        }
        finding.reason = shown(&finding.reason);
        if !matches!(usage, Usage::List | Usage::Read | Usage::Extend | Usage::Write) {
            assessment.exposures.push(Exposure::Under(resolved, usage));
        }
        match (finding.level, cover) {
            (Level::Edit, Cover::Pattern) | (Level::Edit | Level::Open, Cover::Exact) => None,
            _ => Some(finding),
        }
    }

    fn unknown_path(
        &self,
        arg: &Arg,
        usage: Usage,
        cover: Cover,
        assessment: &mut Assessment,
    ) -> Option<Finding> {
        let (setup, writes) = (&self.policy.setup, usage.writes());
        if matches!(usage, Usage::Mention | Usage::Target) {
            return None;
        }
        let reason = format!("the path `{}` is only known once the line runs", arg.source);
        if if writes { setup.block_writes_outside } else { setup.block_reads_outside } {
            return Some(Finding::new(
                Level::Asked,
                format!("{reason}, and settings block paths outside the working directories"),
            ));
        }
        let rules = self.policy.path_restrictions(writes);
        let rule = rules.iter().find(|(rule, _)| writes != matches!(rule.scope, Scope::Read(_)));
        if let Some((rule, _)) = rule.filter(|_| usage != Usage::List) {
            assessment
                .exposures
                .push(Exposure::Certain(format!("{reason}, so {} might apply", rule.permission)));
        }
        let is_covered = cover == Cover::Exact || cover == Cover::Pattern && !writes;
        (!is_covered).then(|| Finding::new(Level::Open, reason))
    }

    fn is_sensitive_read(&self, path: &Resolved, usage: Usage) -> bool {
        let home = &self.policy.home;
        let is_at_home = path.names.iter().any(|name| name.starts_with(home) || home.starts_with(name));
        let is_read = match usage {
            Usage::Read | Usage::Search | Usage::Follow => true,
            // An unknown program is taken to read a file that it is given.
            Usage::Mention => path.real.is_file(),
            _ => false,
        };
        is_at_home && is_read && self.policy.may_hold_secrets(path)
    }

    fn is_off_limits(&self, path: &Resolved) -> bool {
        let tool = self.action.tool;
        let is_asked = || self.policy.path_rule(Behavior::Ask, path, false, tool).is_some();
        path.real.exists() && (self.policy.denial(path, false, tool).is_some() || is_asked())
    }

    /// A denied file's name and size are no secret, but a denied folder's listing is.
    fn is_only_named(&self, path: &Resolved) -> bool {
        !path.real.is_dir()
            && self.policy.is_inside(path, false)
            && !self.policy.is_private(&path.real, false)
    }
}

fn repository_hazard(step: &Step) -> Option<String> {
    Repository::find(&step.path_of(step.conduct.repository.as_ref()?)?)?.runs_programs()
}

/// The sandbox gives a command temp folders of its own.
fn is_temporary(path: &Path) -> bool {
    ["/tmp", "/private/tmp"].iter().any(|folder| path.starts_with(folder))
}
